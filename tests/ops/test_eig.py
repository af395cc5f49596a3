import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import linalg

MATRICES = [[[2.0, 1.0], [2.0, 3.0]], [[0.0, -1.0], [1.0, 0.0]], [[1.0, 2.5, 0], [-3, 1, 1], [0, 0.5, 4]]]


@pytest.mark.parametrize("rows", MATRICES)
def test_each_pair_solves_the_equation_and_has_the_right_derivative(rows):
    A = tg.tensor(rows, dtype=tg.float64, requires_grad=True)
    w, V = linalg.eig(A)
    np.testing.assert_allclose(np.array(rows) @ V.numpy(), V.numpy() * w.numpy(), atol=1e-12)

    def parts(A):
        w, V = linalg.eig(A)
        return w.real, w.imag, tg.abs(w), V.real**2 + V.imag**2

    assert tg.autograd.gradcheck(parts, A)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("rows", MATRICES)
def test_eigenvalues_print_as_in_pytorch(torch, rows, dtype):
    ours, theirs = (t.linalg.eigvals(t.tensor(rows, dtype=getattr(t, dtype)) * 1.1) for t in (tg, torch))
    assert repr(ours) == repr(theirs)


def test_what_needs_complex_tensors_is_refused():
    A = tg.tensor(MATRICES[1], requires_grad=True)
    w, V = linalg.eig(A)
    for attempt in (lambda: w * 2, lambda: tg.diag(w), lambda: A @ V):
        with pytest.raises(NotImplementedError, match=r"\.real"):
            attempt()
    with pytest.raises(NotImplementedError, match="first derivative"):
        tg.autograd.grad(w.real.sum(), A, create_graph=True)
