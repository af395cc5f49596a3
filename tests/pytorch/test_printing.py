"""A few reprs, spelt out. `snippets.py` compares many more with PyTorch's."""

import numpy as np
import pytest

import tinygrad_edu

PRINTED = {
    "t.tensor([1.5, -200.25])": "tensor([   1.5000, -200.2500])",
    "t.tensor([1e-5, 1.0])": "tensor([1.0000e-05, 1.0000e+00])",
    "t.tensor([float('nan'), 1.0]).double()": "tensor([nan, 1.], dtype=torch.float64)",
    "t.tensor([[True], [False]])": "tensor([[ True],\n        [False]])",
    "t.zeros(0, 3, dtype=t.long)": "tensor([], size=(0, 3), dtype=torch.int64)",
    "t.arange(2000)": "tensor([   0,    1,    2,  ..., 1997, 1998, 1999])",
    "t.arange(2).view(2, 1, 1)": "tensor([[[0]],\n\n        [[1]]])",
    "t.ones(2, requires_grad=True)": "tensor([1., 1.], requires_grad=True)",
    "t.ones(2, requires_grad=True).mean()": "tensor(1., grad_fn=<MeanBackward0>)",
    "t.ones(14, requires_grad=True)[1:]": f"tensor([{'1., ' * 12}1.],\n       grad_fn=<SliceBackward0>)",
    "t.ones(2).max(0)": "torch.return_types.max(\nvalues=tensor(1.),\nindices=tensor(0))",
    "t.ones(2, 3).shape": "torch.Size([2, 3])",
}


@pytest.mark.parametrize("expression", PRINTED)
def test_repr(t, expression):
    assert repr(eval(expression, {"t": t})) == PRINTED[expression]


def test_random_tensors_print_as_pytorchs_do(torch):
    rng = np.random.default_rng(0)
    for _ in range(300):
        shape = rng.choice([1, 2, 3, 7, 12, 40], rng.integers(0, 4))
        values = np.array(rng.standard_normal(shape) * 10.0 ** rng.integers(-6, 10)).round(rng.integers(0, 8))
        values = np.asarray(values.astype(rng.choice(["float32", "float64", "int64", "bool"])))
        assert repr(tinygrad_edu.tensor(values)) == repr(torch.tensor(values))
