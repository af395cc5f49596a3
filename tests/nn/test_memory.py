import gc
import runpy
import sys
from pathlib import Path

import pytest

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


BENCHMARK = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "memory.py"))


@pytest.mark.parametrize(
    "case",
    [
        "torch.cdist(x(100, 300), x(400, 300))",
        "torch.cdist(x(100, 300), x(1000, 300), 1)",
        "nn.Upsample(16000, mode='linear')(x(8, 1, 8000))",
        "x(128, 128) @ x(500, 128, 1)",
        "x(100, 1, 4, 64) @ x(8, 64, 64)",
        "torch.linalg.solve(x(32, 32), x(500, 32, 1))",
        "torch.linalg.pinv(x(3000, 10))",
        "torch.linalg.det(x(100, 100) / 1000)",
        "nn.Conv1d(1, 8, 200)(x(4, 1, 16000))",
        "nn.ConvTranspose1d(8, 1, 200, 2)(x(4, 8, 16000))",
        "nn.MaxPool1d(200, 1)(x(8, 1, 16000))",
        "F.adaptive_max_pool1d(x(2, 1, 16000), 3001)",
        "F.cosine_similarity(x(100, 1, 256), x(1, 100, 256), dim=-1)",
        "D.MultivariateNormal(x(2000, 100), (x(100) + 1).diag()).log_prob(x(2000, 100))",
        "F.scaled_dot_product_attention(*[x(2, 3000, 128).detach()] * 3)",
        "nn.AvgPool1d(200, 1)(x(4, 1, 16000))",
        "x(4, 16000).unfold(1, 200, 1).mean(-1)",
        "D.Categorical(logits=x(50, 500)).log_prob(i(500, 200, 50))",
    ],
)
def test_memory_is_a_few_times_the_operands_and_the_result(case):
    share, peak = BENCHMARK["measure"](case)
    assert peak < BENCHMARK["LIMIT"] * share
