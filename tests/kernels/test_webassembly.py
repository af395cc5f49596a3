"""The browser's kernels, which are plain NumPy and so can be tried anywhere."""

import itertools

import numpy as np
import pytest

from tinygrad_edu.kernels.tuned import webassembly

rng = np.random.default_rng(0)


def layouts(*shape):
    x = rng.standard_normal(shape).astype(np.float32)
    return [x, np.asfortranarray(x), np.repeat(x, 2, axis=-1)[..., ::2]]


SHAPES = [((m, k), (k, n)) for m, k, n in itertools.product([0, 1, 3, 40, 260], repeat=3)]
SHAPES += [((300,), (300, 70)), ((70, 300), (300,)), ((20000,), (20000,)), ((2, 1, 9, 40), (3, 40, 300))]
SHAPES += [((4, 300, 20), (20, 5)), ((300,), (2, 300, 70)), ((2, 70, 300), (300,))]


def test_a_product_is_numpys_on_each_side_of_every_threshold():
    for left, right in SHAPES:
        for a, b in itertools.product(layouts(*left), layouts(*right)):
            np.testing.assert_allclose(webassembly.matmul(a, b), a @ b, rtol=1e-3, atol=1e-3, strict=True)


def test_a_product_hides_no_nan_and_no_mismatch():
    a, b = np.zeros((40, 300), np.float32), np.zeros((300, 40), np.float32)
    b[7, 3] = np.nan
    assert np.isnan(webassembly.matmul(a, b)).sum(0).nonzero()[0].tolist() == [3]
    with pytest.raises(ValueError):
        webassembly.matmul(a, np.ones((1, 300), np.float32))


@pytest.mark.parametrize("size", [10, 600])
def test_the_maximum_is_numpys(size):
    a, b = rng.choice(np.array([np.nan, -np.inf, -1, 0, 2, np.inf], np.float32), (2, size))
    for other in (b, 0, 0.5):
        np.testing.assert_array_equal(webassembly.maximum(a, other), np.maximum(a, other), strict=True)
