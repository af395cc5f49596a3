"""The same seed gives PyTorch's numbers, and leaves the stream where PyTorch's is left."""

import numpy as np
import pytest

import tinygrad_edu

SAMPLERS = {
    "rand": lambda t, x: t.rand(x.shape, dtype=x.dtype),
    "randn": lambda t, x: t.randn(x.shape, dtype=x.dtype),
    "rand_like": lambda t, x: t.rand_like(x),
    "randn_like": lambda t, x: t.randn_like(x),
    "randint": lambda t, x: t.randint(-5, 1000, x.shape, dtype=x.dtype),
    "randint_like": lambda t, x: t.randint_like(x, 7),
    "wide randint": lambda t, x: t.randint(2**40, x.shape),
    "randperm": lambda t, x: t.randperm(x.numel()),
    "normal of means": lambda t, x: t.normal(x, 2.0),
    "normal of deviations": lambda t, x: t.normal(1.0, x),
    "normal of both": lambda t, x: t.normal(x, x),
    "bernoulli": lambda t, x: t.bernoulli(x),
    "poisson": lambda t, x: t.poisson(x * 30),
    "one of multinomial": lambda t, x: t.multinomial(x, 1),
    "multinomial": lambda t, x: t.multinomial(x, x.shape[-1]),
    "multinomial with replacement": lambda t, x: t.multinomial(x, 20, True),
    "uniform_": lambda t, x: x.uniform_(-3, 2),
    "normal_": lambda t, x: x.normal_(1, 3),
    "log_normal_": lambda t, x: x.log_normal_(0, 0.5),
    "bernoulli_": lambda t, x: x.bernoulli_(0.3),
    "exponential_": lambda t, x: x.exponential_(2),
    "random_": lambda t, x: x.random_(3, 50),
}
SHAPES = [(1,), (2,), (15,), (16,), (17,), (31,), (32,), (33,), (3, 5), (4, 4), (7, 9)]


def draws(t, sampler, dtype, transposed):
    t.manual_seed(5)
    for shape in SHAPES:
        x = t.tensor(np.linspace(0.1, 0.9, np.prod(shape), dtype=dtype).reshape(shape))
        yield sampler(t, x.t() if transposed else x).numpy()
    yield t.rand(1).numpy()


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", SAMPLERS)
def test_sampler_matches_pytorch(torch, name, dtype, transposed):
    ours, theirs = (list(draws(t, SAMPLERS[name], dtype, transposed)) for t in (tinygrad_edu, torch))
    for got, wanted in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(
            got, wanted, rtol=0, atol=1e-5 if dtype == "float32" else 1e-12, strict=True
        )


def test_the_numbers_that_every_tutorial_shows(t):
    t.manual_seed(42)
    assert t.rand(3).tolist() == pytest.approx([0.8823, 0.9150, 0.3829], abs=1e-4)
    t.manual_seed(0)
    assert t.randn(3).tolist() == pytest.approx([1.5410, -0.2934, -2.1788], abs=1e-4)
    t.manual_seed(0)
    assert t.randn(16)[:3].tolist() == pytest.approx([-1.1258, -1.1524, -0.2506], abs=1e-4)
    t.manual_seed(0)
    assert t.randperm(5).tolist() == [4, 0, 1, 3, 2]


def test_a_generator_has_a_stream_of_its_own(t):
    t.manual_seed(1)
    own = t.randn(3, generator=t.Generator().manual_seed(1))
    assert own.equal(t.randn(3))


def test_a_saved_state_includes_the_spare_normal(t):
    t.randn(1)
    state = t.get_rng_state()
    with t.random.fork_rng():
        first = t.randn(3)
    assert first.equal(t.randn(3))
    t.set_rng_state(state)
    assert first.equal(t.randn(3))
