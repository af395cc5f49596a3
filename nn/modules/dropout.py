"""Dropout layers, which are active in training mode only."""

from __future__ import annotations

from tinygrad_edu.nn import functional as F
from tinygrad_edu.nn.functional.dropout import check_probability
from tinygrad_edu.nn.modules.module import Module
from tinygrad_edu.nn.modules.support.printing import listed
from tinygrad_edu.tensor import Tensor

__all__ = ["Dropout", "Dropout1d", "Dropout2d"]


class _DropoutNd(Module):
    def __init__(self, p: float = 0.5, inplace: bool = False) -> None:
        super().__init__()
        self.p, self.inplace = check_probability(p), inplace

    def extra_repr(self) -> str:
        return listed(self, "p", "inplace")


class Dropout(_DropoutNd):
    """Zeros each element with probability `p`, and scales up the rest."""

    def forward(self, input: Tensor) -> Tensor:
        return F.dropout(input, self.p, self.training, self.inplace)


class Dropout1d(_DropoutNd):
    """Zeros each whole channel of a sequence with probability `p`, and scales up the rest."""

    def forward(self, input: Tensor) -> Tensor:
        return F.dropout1d(input, self.p, self.training, self.inplace)


class Dropout2d(_DropoutNd):
    """Zeros each whole channel of an image with probability `p`, and scales up the rest."""

    def forward(self, input: Tensor) -> Tensor:
        return F.dropout2d(input, self.p, self.training, self.inplace)
