import tracemalloc

import tinygrad_edu as tg
from tinygrad_edu import nn
from tinygrad_edu.utils.checkpoint import checkpoint_sequential


def test_the_same_gradients_and_draws_in_less_memory():
    model = nn.Sequential(
        *(layer for _ in range(12) for layer in (nn.Linear(32, 32), nn.Tanh(), nn.Dropout(0.1)))
    )
    x, results = tg.randn(1000, 32), []
    for run in (model, lambda x: checkpoint_sequential(model, 6, x, use_reentrant=False)):
        tg.manual_seed(1)
        tracemalloc.start()
        loss = run(x).sum()
        held = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        results.append((held, tg.autograd.grad(loss, model[0].weight)[0], tg.rand(1)))
    (plain, *expected), (checkpointed, *found) = results
    assert checkpointed < plain / 2 and all(map(tg.equal, found, expected))
