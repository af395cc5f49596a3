"""Write your own op, with its derivative, in two ways. Both compute out = x * sin(y).

Run it: python examples/custom_op.py
"""

from typing import Any

import numpy as np

import tinygrad_edu as torch
from tinygrad_edu import Tensor
from tinygrad_edu.autograd import Function, Op, gradcheck, gradgradcheck
from tinygrad_edu.autograd.op import Array


# As the library's own ops are written, on NumPy arrays. `debug.explain` shows the docstring as the rule.
class Wave(Op):
    """out = x * sin(y)

    grad_x = grad * sin(y)
    grad_y = grad * x * cos(y)
    """

    def forward(self, x: Array, y: Array) -> Array:
        return x * np.sin(y)

    def backward(self, grad: Array, x: Array, y: Array) -> Array:  # naming x and y here gets them saved
        return grad * np.sin(y), grad * x * np.cos(y)


def wave(x: Tensor, y: Tensor) -> Tensor:
    return Wave().apply(x, y)  # each use is a node of the graph, so it needs a new Wave


# As in PyTorch, on Tensors. This version runs there too.
class WaveFunction(Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, y: Tensor) -> Tensor:
        ctx.save_for_backward(x, y)
        return x * y.sin()

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor]:
        x, y = ctx.saved_tensors
        return grad * y.sin(), grad * x * y.cos()


torch.manual_seed(0)
x = torch.randn(2, 3, dtype=torch.float64, requires_grad=True)  # float32 is too coarse for gradcheck
y = torch.randn(3, dtype=torch.float64, requires_grad=True)  # broadcast: the engine sums its gradient

for name, function in (("Op", wave), ("Function", WaveFunction.apply)):
    first, second = gradcheck(function, (x, y)), gradgradcheck(function, (x, y))
    print(f"{name}: first derivatives right: {first}, second derivatives right: {second}")
