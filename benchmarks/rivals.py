"""One MLP step with Adam in other frameworks. Each starts from the same weights, and must give the same losses."""

import os
from functools import partial

import numpy as np
from steps import descend, labels, mlp, normal

SIZES = {"64-32-10, batch 32": (32, 64, 32, 10), "784-256-128-10, batch 128": (128, 784, 256, 128, 10)}
SIZES["784-1024-1024-10, batch 64"] = (64, 784, 1024, 1024, 10)


def _problem(torch, batch, *widths):
    return mlp(torch.nn, *widths), normal(torch, batch, widths[0]), labels(torch, widths[-1], batch)


def _as_arrays(torch, sizes):
    model, x, y = _problem(torch, *sizes)
    return [p.detach().numpy().T.copy() for p in model.parameters()], x.numpy().copy(), y.numpy().copy()


def _forward(weights, x, relu):
    for w, b in zip(weights[:-2:2], weights[1:-2:2], strict=True):
        x = relu(x @ w + b)
    return x @ weights[-2] + weights[-1]


def _adam(weight, grad, mean, square, step):
    mean, square = 0.9 * mean + 0.1 * grad, 0.999 * square + 0.001 * grad * grad
    return weight - 1e-3 / (1 - 0.9**step) * mean / ((square / (1 - 0.999**step)) ** 0.5 + 1e-8), mean, square


def _pytorch(sizes, torch, **options):
    model, x, y = _problem(torch, *sizes)
    optimizer = torch.optim.Adam(model.parameters(), **options)
    return lambda: descend(optimizer, torch.nn.functional.cross_entropy(model(x), y))


def _compiled(sizes, torch):
    model, x, y = _problem(torch, *sizes)
    optimizer = torch.optim.Adam(model.parameters())
    loss_of = torch.compile(lambda: torch.nn.functional.cross_entropy(model(x), y))
    optimizer.step = torch.compile(optimizer.step)
    return lambda: descend(optimizer, loss_of())


def _mygrad(sizes, torch):
    import mygrad
    from mygrad.nnet import relu, softmax_crossentropy

    arrays, x, y = _as_arrays(torch, sizes)
    state, count = [(w, 0 * w, 0 * w) for w in arrays], iter(range(1, 10**9))

    def step():
        weights, t = [mygrad.Tensor(w, copy=False) for w, _, _ in state], next(count)
        loss = softmax_crossentropy(_forward(weights, x, relu), y)
        loss.backward()
        state[:] = [_adam(w.data, w.grad, *old[1:], t) for w, old in zip(weights, state, strict=True)]
        return loss.item()

    return step


def _jax(sizes, torch):
    threads = int(os.environ["OMP_NUM_THREADS"])
    if hasattr(os, "sched_setaffinity"):  # XLA sizes its thread pool by the cores that it may use
        cores = os.sched_getaffinity(0)
        os.sched_setaffinity(0, sorted(cores)[:threads])
    try:
        import jax

        arrays, x, y = jax.device_put(_as_arrays(torch, sizes))
    finally:
        if hasattr(os, "sched_setaffinity"):
            os.sched_setaffinity(0, cores)

    def loss_of(weights, x, y):
        return -jax.nn.log_softmax(_forward(weights, x, jax.nn.relu))[np.arange(len(y)), y].mean()

    @partial(jax.jit, donate_argnums=0)
    def update(state, t, x, y):
        loss, grads = jax.value_and_grad(loss_of)([w for w, _, _ in state], x, y)
        return [_adam(w, grad, *old, t) for (w, *old), grad in zip(state, grads, strict=True)], loss

    state, count = [(w, 0 * w, 0 * w) for w in arrays], iter(range(1, 10**9))

    def step():
        state[:], loss = update(state, float(next(count)), x, y)
        return float(loss)

    return step


RIVALS = {
    "PyTorch": _pytorch,
    "PyTorch, fused Adam": partial(_pytorch, fused=True),
    "torch.compile": _compiled,
    "MyGrad": _mygrad,
    "JAX, jitted": _jax,
}
WORKLOADS = {
    f"{rival} {name}": partial(work, sizes) for rival, work in RIVALS.items() for name, sizes in SIZES.items()
}
