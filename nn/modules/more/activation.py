"""The activations that gate their input, and the cheap ones of networks made for phones."""

from __future__ import annotations

from tinygrad_edu.nn import functional as F
from tinygrad_edu.nn.modules.module import Module
from tinygrad_edu.nn.modules.support.printing import listed
from tinygrad_edu.tensor import Tensor

__all__ = ["GLU", "Hardsigmoid", "Hardswish"]


class GLU(Module):
    """Cuts the input in half along `dim`, and gates the first half by the sigmoid of the second."""

    def __init__(self, dim: int = -1) -> None:
        super().__init__()
        self.dim = dim

    def forward(self, input: Tensor) -> Tensor:
        return F.glu(input, self.dim)

    def extra_repr(self) -> str:
        return listed(self, "dim")


class _Hard(Module):
    def __init__(self, inplace: bool = False) -> None:
        super().__init__()
        self.inplace = inplace


class Hardsigmoid(_Hard):
    """A sigmoid made of three straight lines."""

    def forward(self, input: Tensor) -> Tensor:
        return F.hardsigmoid(input, self.inplace)


class Hardswish(_Hard):
    """input * hardsigmoid(input)"""

    def forward(self, input: Tensor) -> Tensor:
        return F.hardswish(input, self.inplace)
