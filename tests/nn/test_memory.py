import gc
import sys

import tinygrad_edu as tg
from tinygrad_edu import nn


def test_training_leaves_nothing_behind_even_without_the_cycle_collector():
    features = nn.Sequential(
        nn.Conv1d(1, 2, 3), nn.BatchNorm1d(2), nn.ReLU(True), nn.MaxPool1d(2), nn.Dropout()
    )
    memory = nn.LSTM(2, 3)
    optimizer = tg.optim.Adam([*features.parameters(), *memory.parameters()])

    def blocks_after(steps):
        for _ in range(steps):
            optimizer.zero_grad()
            scores = memory(features(tg.randn(4, 1, 8)).permute(2, 0, 1))[0][-1].clone()
            scores[:, 0] += 1
            nn.functional.cross_entropy(scores, tg.tensor([0, 1, 2, 0])).backward()
            optimizer.step()
        return sys.getallocatedblocks()

    gc.collect()
    gc.disable()
    try:
        settled = blocks_after(1000)  # Python's own free lists take a while to fill
        growth = blocks_after(500) - settled
        unreachable = gc.collect()
    finally:
        gc.enable()
    assert unreachable == 0
    assert growth < 500  # less than one object a step
