import copy
import math
import pickle

import numpy as np
import pytest

import tinygrad_edu
from tinygrad_edu import distributions as D, tensor

# Each makes a distribution from two (2, 3) tensors of any real numbers.
MAKERS = {
    "categorical probs": lambda d, a, b: d.Categorical(a.exp()),
    "categorical logits": lambda d, a, b: d.Categorical(logits=a),
    "categorical single": lambda d, a, b: d.Categorical(a[0].softmax(0)),
    "normal": lambda d, a, b: d.Normal(a, b.exp()),
    "normal broadcast": lambda d, a, b: d.Normal(a, b[0].exp()),
    "normal number": lambda d, a, b: d.Normal(a[0, 0], 2),
    "bernoulli probs": lambda d, a, b: d.Bernoulli(a.sigmoid()),
    "bernoulli logits": lambda d, a, b: d.Bernoulli(logits=a),
    "uniform": lambda d, a, b: d.Uniform(a, a + b.exp()),
    "exponential": lambda d, a, b: d.Exponential(a.exp()),
    "beta": lambda d, a, b: d.Beta(a.exp(), 2 * b.exp()),
    "binomial": lambda d, a, b: d.Binomial(6, logits=a),
    "binomial of many": lambda d, a, b: d.Binomial(50, a.sigmoid()),
    "poisson": lambda d, a, b: d.Poisson(6 * a.exp()),
    "independent": lambda d, a, b: d.Independent(d.Normal(a, b.exp()), 1),
    "multinomial": lambda d, a, b: d.Multinomial(7, logits=a),
    "one hot": lambda d, a, b: d.OneHotCategorical(a.exp()),
    "covariance": lambda d, a, b: d.MultivariateNormal(a, b.T @ b + a[0].exp().diag()),
    "precision": lambda d, a, b: d.MultivariateNormal(a, precision_matrix=b.T @ b + a[0].exp().diag()),
    "scale_tril": lambda d, a, b: d.MultivariateNormal(a, scale_tril=(b.T @ b).exp().tril()),
}
QUESTIONS = {
    "shapes": lambda t, p, q: t.tensor([*p.batch_shape, -1, *p.event_shape, p.has_rsample]),
    "sample": lambda t, p, q: p.sample(),
    "samples": lambda t, p, q: p.sample((5, 4)),
    "rsample": lambda t, p, q: p.rsample((9,)),
    "log_prob": lambda t, p, q: p.log_prob(p.sample()),
    "log_probs": lambda t, p, q: p.log_prob(p.sample((4,))),
    "entropy": lambda t, p, q: p.entropy(),
    "mean": lambda t, p, q: p.mean,
    "mode": lambda t, p, q: p.mode.detach(),
    "stddev": lambda t, p, q: p.stddev,
    "cdf": lambda t, p, q: p.cdf(p.sample()),
    "icdf": lambda t, p, q: p.icdf(t.tensor(0.3)),
    "enumerate": lambda t, p, q: p.enumerate_support(),
    "enumerate flat": lambda t, p, q: p.enumerate_support(expand=False),
    "expand": lambda t, p, q: (wide := p.expand((4, *p.batch_shape))).log_prob(wide.sample()),
    "kl": lambda t, p, q: t.distributions.kl_divergence(p, q),
}


def answer(t, maker, question):
    t.manual_seed(3)
    a, b = t.randn(2, 3, requires_grad=True), t.randn(2, 3, requires_grad=True)
    try:
        result = question(t, maker(t.distributions, a, b), maker(t.distributions, b, a))
    except NotImplementedError:
        return None
    if result.requires_grad:
        (result * t.randn(result.shape)).nan_to_num(0, 0, 0).sum().backward()
    grads = [np.zeros((2, 3)) if x.grad is None else x.grad.numpy() for x in (a, b)]
    return result.requires_grad, result.detach().numpy(), *grads


@pytest.mark.parametrize("name", MAKERS)
def test_values_samples_and_gradients_are_pytorchs(torch, name):
    for asked, question in QUESTIONS.items():
        if (name, asked) == ("multinomial", "entropy"):
            continue  # listed in docs/pytorch.md
        ours, theirs = (answer(t, MAKERS[name], question) for t in (tinygrad_edu, torch))
        assert (ours is None) == (theirs is None), asked
        if ours is not None:
            assert (ours[0], ours[1].dtype, ours[1].shape) == (theirs[0], theirs[1].dtype, theirs[1].shape), (
                asked
            )
            for got, wanted in zip(ours[1:], theirs[1:], strict=True):
                np.testing.assert_allclose(got, wanted, rtol=5e-4, atol=2e-5, err_msg=asked)


@pytest.mark.parametrize("name", MAKERS)
def test_repr_is_pytorchs(torch, name):
    ours, theirs = (MAKERS[name](t.distributions, t.ones(2, 3), t.ones(2, 3)) for t in (tinygrad_edu, torch))
    assert repr(ours) == repr(theirs)


@pytest.mark.parametrize("name", MAKERS)
def test_log_prob_passes_gradcheck_and_survives_copying(name):
    a, b = (tinygrad_edu.randn(2, 3, dtype=tinygrad_edu.float64) for _ in range(2))
    made = MAKERS[name](D, a, b)
    value = made.sample((2,))
    for twin in (copy.deepcopy(made), pickle.loads(pickle.dumps(made))):
        assert twin.log_prob(value).equal(made.log_prob(value))
    inputs = a.requires_grad_(), b.requires_grad_()
    assert tinygrad_edu.autograd.gradcheck(lambda a, b: MAKERS[name](D, a, b).log_prob(value), inputs)


BAD = [
    lambda t, d: d.Categorical(),
    lambda t, d: d.Categorical(t.ones(2), t.ones(2)),
    lambda t, d: d.Categorical(t.tensor(1.0)),
    lambda t, d: d.Categorical(t.tensor([2.0, -1.0])),
    lambda t, d: d.Categorical(t.zeros(2)),
    lambda t, d: d.Categorical(logits=t.tensor([0.0, math.nan])),
    lambda t, d: d.Categorical(t.ones(2)).log_prob(t.tensor(2)),
    lambda t, d: d.Categorical(t.ones(2)).log_prob(t.tensor(0.5)),
    lambda t, d: d.Categorical(t.ones(2)).log_prob(1),
    lambda t, d: d.Categorical(t.ones(3, 2)).log_prob(t.zeros(2)),
    lambda t, d: d.Normal(0, 0),
    lambda t, d: d.Normal(math.nan, 1),
    lambda t, d: d.Normal([0.0], [1.0]),
    lambda t, d: d.Normal(0, 1).log_prob(t.tensor(math.nan)),
    lambda t, d: d.Bernoulli(1.5),
    lambda t, d: d.Bernoulli(0.5).log_prob(t.tensor(0.5)),
    lambda t, d: d.Uniform(1, 1),
    lambda t, d: d.Uniform(0, 1).log_prob(t.tensor(2.0)),
    lambda t, d: d.Independent(d.Normal(0, 1), 1),
    lambda t, d: d.OneHotCategorical(t.ones(2)).log_prob(t.ones(2)),
    lambda t, d: d.MultivariateNormal(t.zeros(2), -t.eye(2)),
    lambda t, d: d.MultivariateNormal(t.zeros(2), t.eye(2)).log_prob(t.zeros(1)),
]


@pytest.mark.parametrize("library", ["tinygrad_edu", "torch"])
def test_bad_parameters_and_values_raise_value_error(library):
    t = pytest.importorskip(library)
    for mistake in BAD:
        with pytest.raises(ValueError):
            mistake(t, t.distributions)


def test_validation_can_be_switched_off():
    assert D.Uniform(0, 1, validate_args=False).log_prob(tensor(2.0)) == -math.inf


def test_masked_choices_have_finite_entropy_and_gradients():
    scores = tensor([0.0, 0.0, 5.0], requires_grad=True)
    masked = D.Categorical(logits=scores.masked_fill(tensor([False, False, True]), -math.inf))
    loss = masked.entropy() + D.kl_divergence(masked, D.Categorical(tensor([1.0, 1.0, 2.0])))
    loss.backward()
    assert loss.item() == pytest.approx(2 * math.log(2))
    assert scores.grad.isfinite().all()
    assert masked.sample((200,)).unique().tolist() == [0, 1]


def test_a_subclass_keeps_its_parents_kl_formula():
    class Standard(D.Normal):
        def __init__(self):
            super().__init__(0, 1)

    assert D.kl_divergence(D.Normal(2, 1), Standard()).item() == pytest.approx(2)


@pytest.mark.parametrize("a, b", [(0.3, 0.5), (2.0, 5.0), (400.0, 3.0), (900.0, 700.0)])
def test_the_mean_slope_of_beta_samples_is_the_slope_of_the_mean(a, b):
    both = tensor([a, b], dtype=tinygrad_edu.float64, requires_grad=True)
    (sampled,) = tinygrad_edu.autograd.grad(D.Beta(*both).rsample((3000,)).mean(), both)
    assert sampled.tolist() == pytest.approx([b / (a + b) ** 2, -a / (a + b) ** 2], rel=0.05)


def test_many_seeded_samples_are_pytorchs(torch):
    def draw(t):
        t.manual_seed(5)
        d, sizes = t.distributions, t.logspace(-1, 3, 9)
        makers = d.Beta(sizes, sizes[:, None]), d.Binomial(sizes.round(), t.rand(9, 1)), d.Poisson(sizes)
        return np.concatenate([made.sample((12,)).flatten().numpy() for made in makers])

    np.testing.assert_allclose(draw(tinygrad_edu), draw(torch), rtol=1e-4, atol=1e-30)
