"""Each tuned kernel gives what its definition gives."""

import copy

import numpy as np
import pytest
from kernels.kernel_cases import CASES

import tinygrad_edu as tg
from tinygrad_edu import debug, kernels, nn


def outcome(kernel, arguments):
    """The result or, for a kernel that works in place, its first argument."""
    arguments = [copy.copy(x) if isinstance(x, dict) else x for x in arguments]
    if kernel.__name__.startswith("add_"):
        kernel(total := arguments[0].copy("K"), *arguments[1:])
        return total
    if kernel.__name__ == "lstm_gates":  # it may overwrite its argument
        return np.stack(kernel(arguments[0].copy()))
    return kernel(*arguments)


@pytest.mark.filterwarnings("ignore:overflow encountered in exp")
@pytest.mark.parametrize("name", kernels.TUNED)
def test_tuned_equals_plain(name):
    assert ".tuned." not in kernels.DEFINITIONS[name].__module__
    for arguments in CASES[name]:
        got, wanted = (outcome(table[name], arguments) for table in (kernels.TUNED, kernels.DEFINITIONS))
        if np.asarray(wanted).dtype.kind != "f":
            np.testing.assert_array_equal(got, wanted, strict=True)
            continue
        size = np.abs(wanted[np.isfinite(wanted)]).max(initial=1)
        tolerance = 1e-3 if wanted.dtype == np.float16 else 1e-5
        np.testing.assert_allclose(got, wanted, rtol=tolerance, atol=tolerance * size, strict=True)


def test_plain_lasts_for_its_block_even_when_that_fails():
    with pytest.raises(ZeroDivisionError), debug.plain():
        with debug.plain():
            pass
        assert kernels.convolve is kernels.DEFINITIONS["convolve"]
        raise ZeroDivisionError
    assert kernels.convolve is kernels.TUNED["convolve"]


@pytest.mark.parametrize("plain_forward, plain_backward", [(True, True), (True, False), (False, True)])
def test_a_model_gets_the_same_gradients_from_any_mixture(plain_forward, plain_backward):
    layers = [
        nn.Conv2d(2, 4, 3, padding=1),
        nn.BatchNorm2d(4),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.AvgPool2d(2, 1, 1),
    ]
    model = nn.Sequential(
        *layers, nn.ConvTranspose2d(4, 3, 2), nn.GELU(), nn.Flatten(2), nn.LSTM(36, 5)
    ).double()
    x, labels = tg.randn(24, 2, 8, 8).double(), tg.randint(5, (24,))

    def loss():
        return nn.functional.cross_entropy(model(x)[0].sum(1), labels)

    def gradients(loss):
        return tg.autograd.grad(loss, list(model.parameters()))

    def run(function, plain):
        return debug.plain()(function) if plain else function

    got = run(gradients, plain_backward)(run(loss, plain_forward)())
    assert all(map(tg.allclose, got, gradients(loss())))
