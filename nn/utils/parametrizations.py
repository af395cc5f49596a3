"""Ready-made parametrizations. `reparametrize.py` has the older forms, whose state dicts have other keys."""

from __future__ import annotations

from typing import Any

from tinygrad_edu.nn.functional import normalize
from tinygrad_edu.nn.modules.module import Module
from tinygrad_edu.nn.utils.parametrize import Layer, register_parametrization
from tinygrad_edu.nn.utils.reparametrize import largest_singular_value, lengths, output_dim
from tinygrad_edu.tensor import Tensor


class _WeightNorm(Module):
    def __init__(self, dim: int | None) -> None:
        super().__init__()
        self.dim = dim

    def forward(self, length: Tensor, direction: Tensor) -> Tensor:
        return direction * (length / lengths(direction, self.dim))

    def right_inverse(self, weight: Tensor) -> tuple[Tensor, Tensor]:
        return lengths(weight, self.dim), weight


def weight_norm(module: Layer, name: str = "weight", dim: int | None = 0) -> Layer:
    """Learn the weight's length and direction separately."""
    module._register_load_state_dict_pre_hook(lambda state, prefix, *rest: _rename_older(state, prefix, name))
    return register_parametrization(module, name, _WeightNorm(dim), unsafe=True)


def _rename_older(state: dict[str, Any], prefix: str, name: str) -> None:
    for position, part in enumerate("gv"):
        if (key := f"{prefix}{name}_{part}") in state:
            state[f"{prefix}parametrizations.{name}.original{position}"] = state.pop(key)


class _SpectralNorm(Module):
    def __init__(self, weight: Tensor, n_power_iterations: int, dim: int, eps: float) -> None:
        super().__init__()
        self.n_power_iterations, self.dim, self.eps = n_power_iterations, dim, eps
        if weight.ndim > 1:
            matrix = weight.detach().movedim(dim, 0).flatten(1)
            for name, size in zip(("_u", "_v"), matrix.shape, strict=True):
                self.register_buffer(name, normalize(matrix.new_empty(size).normal_(), dim=0, eps=eps))
            largest_singular_value(matrix.T, self._v, self._u, 15, eps)

    def forward(self, weight: Tensor) -> Tensor:
        if weight.ndim == 1:
            return normalize(weight, dim=0, eps=self.eps)
        matrix, iterations = weight.movedim(self.dim, 0).flatten(1), self.n_power_iterations * self.training
        return weight / largest_singular_value(matrix.T, self._v, self._u, iterations, self.eps)

    def right_inverse(self, value: Tensor) -> Tensor:
        return value


def spectral_norm(
    module: Layer,
    name: str = "weight",
    n_power_iterations: int = 1,
    eps: float = 1e-12,
    dim: int | None = None,
) -> Layer:
    """Divide the weight by its largest singular value, which steadies a GAN's discriminator."""
    dim = output_dim(module, n_power_iterations, dim)
    return register_parametrization(
        module, name, _SpectralNorm(getattr(module, name), n_power_iterations, dim, eps)
    )
