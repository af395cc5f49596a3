"""L-BFGS, Adam's relatives and the cyclic schedules, against PyTorch."""

import io

import numpy as np
import pytest

import tinygrad_edu

RECIPES = [
    ("Adamax(params, lr=0.05, weight_decay=0.1)", None),
    ("RAdam(params, lr=0.001, betas=(0.8, 0.9), weight_decay=0.1)", None),
    ("RAdam(params, weight_decay=2, decoupled_weight_decay=True)", None),
    ("NAdam(params, lr=0.05, weight_decay=0.1, momentum_decay=0.5)", None),
    ("LBFGS(params, lr=0.1, max_iter=3, history_size=4)", None),
    ("LBFGS(params, max_iter=4, line_search_fn='strong_wolfe')", None),
    ("LBFGS(params, lr=30, max_iter=2, max_eval=20, line_search_fn='strong_wolfe')", None),
    ("LBFGS(params, lr=1e-3, max_iter=2, max_eval=4, line_search_fn='strong_wolfe')", None),
    ("SGD(params, lr=1e-3)", "MultiplicativeLR(optimizer, lambda epoch: 1 - epoch / 20)"),
    ("SGD(params)", "CyclicLR(optimizer, 1e-4, 1e-3, 2, 3, mode='triangular2')"),
    ("Adam(params)", "CyclicLR(optimizer, 0.01, 0.1, 3, mode='exp_range', gamma=0.9)"),
    ("Adagrad(params)", "CyclicLR(optimizer, 0.01, 0.1, 2, scale_fn=lambda n: 1 / n, cycle_momentum=False)"),
]


def descend(t, recipe, schedule, steps=9, reload_at=None):
    """The places tried on the way down Rosenbrock's valley."""
    params = [t.tensor(start, dtype=t.float64, requires_grad=True) for start in ([-1.2, 0.5], 1.0, [3.0])]
    optimizer, visited = eval(recipe, vars(t.optim) | {"params": params}), []
    scheduler = schedule and eval(schedule, vars(t.optim.lr_scheduler) | {"optimizer": optimizer})

    def closure():
        optimizer.zero_grad()
        x, y, _unused = params
        loss = (10 * (y - x**2) ** 2 + (1 - x) ** 2).sum()
        loss.backward()
        visited.append([*x.tolist(), y.item()])
        return loss

    for step in range(steps):
        if step == reload_at:
            t.save(optimizer.state_dict(), file := io.BytesIO())
            optimizer = eval(recipe, vars(t.optim) | {"params": params})
            optimizer.load_state_dict(t.load(io.BytesIO(file.getvalue())))
        optimizer.step(closure)
        if scheduler:
            scheduler.step()
    return np.array(visited)


@pytest.mark.parametrize(("recipe", "schedule"), RECIPES)
def test_same_path_as_pytorch(torch, recipe, schedule):
    ours, theirs = descend(tinygrad_edu, recipe, schedule), descend(torch, recipe, schedule)
    np.testing.assert_allclose(ours, theirs, rtol=1e-6, atol=1e-7, strict=True)


@pytest.mark.parametrize("recipe", [recipe for recipe, schedule in RECIPES if not schedule])
def test_a_checkpoint_resumes_the_same_path(recipe):
    assert np.array_equal(
        descend(tinygrad_edu, recipe, None, reload_at=4), descend(tinygrad_edu, recipe, None)
    )


def test_lbfgs_finds_the_minimum():
    path = descend(tinygrad_edu, "LBFGS(params, line_search_fn='strong_wolfe')", None)
    assert np.abs(path[-1]) == pytest.approx([1, 1, 1], abs=1e-3)
