"""Replacing a layer's weight by a function of other parameters, which is worked out before each call."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from tinygrad_edu.autograd.mode import no_grad
from tinygrad_edu.nn.functional import normalize
from tinygrad_edu.nn.parameter import Parameter
from tinygrad_edu.tensor import Tensor

if TYPE_CHECKING:
    from tinygrad_edu.nn.modules.module import Module

Layer = TypeVar("Layer", bound="Module")


def lengths(weight: Tensor, dim: int | None) -> Tensor:
    """The length of each slice along `dim`. For None and -1, as in PyTorch, that of the whole weight."""
    if dim in (None, -1):
        return weight.norm()
    others = [axis for axis in range(weight.ndim) if axis != dim % weight.ndim]
    return weight.norm(2, others, keepdim=True) if others else weight.abs()


def _set_normed(name: str, dim: int | None, module: Any, inputs: Any = ()) -> None:
    length, direction = getattr(module, f"{name}_g"), getattr(module, f"{name}_v")
    setattr(module, name, direction * (length / lengths(direction, dim)))


def weight_norm(module: Layer, name: str = "weight", dim: int | None = 0) -> Layer:
    """Learn the weight's length and direction separately: weight = weight_g * weight_v / |weight_v|."""
    weight = module._parameters.pop(name).detach()
    module.register_parameter(f"{name}_g", Parameter(lengths(weight, dim)))
    module.register_parameter(f"{name}_v", Parameter(weight))
    _set_normed(name, dim, module)
    module.register_forward_pre_hook(partial(_set_normed, name, dim))
    return module


def _set_spectral(name: str, dim: int, iterations: int, eps: float, module: Any, inputs: Any) -> None:
    weight, u, v = (getattr(module, f"{name}_{part}") for part in ("orig", "u", "v"))
    matrix = weight.movedim(dim, 0).flatten(1)
    setattr(module, name, weight / largest_singular_value(matrix, u, v, iterations * module.training, eps))


def largest_singular_value(matrix: Tensor, u: Tensor, v: Tensor, iterations: int, eps: float) -> Tensor:
    """An estimate, after power iteration has turned u and v towards the first singular vectors."""
    with no_grad():
        for _ in range(iterations):
            v.copy_(normalize(matrix.T @ u, dim=0, eps=eps))
            u.copy_(normalize(matrix @ v, dim=0, eps=eps))
    # Copies, since the next call may come before this one's backward pass.
    return u.clone() @ matrix @ v.clone()


def output_dim(module: Module, n_power_iterations: int, dim: int | None) -> int:
    """Check the settings of a spectral norm, and give its `dim`: by default, that of the layer's outputs."""
    if n_power_iterations <= 0:
        raise ValueError(f"n_power_iterations must be positive, but is {n_power_iterations}")
    return int(getattr(module, "transposed", False)) if dim is None else dim


def spectral_norm(
    module: Layer,
    name: str = "weight",
    n_power_iterations: int = 1,
    eps: float = 1e-12,
    dim: int | None = None,
) -> Layer:
    """Divide the weight by its largest singular value, which steadies a GAN's discriminator."""
    dim = output_dim(module, n_power_iterations, dim)
    weight = module._parameters.pop(name)
    module.register_parameter(f"{name}_orig", weight)
    for part, size in (("u", weight.shape[dim]), ("v", weight.numel() // weight.shape[dim])):
        module.register_buffer(f"{name}_{part}", normalize(weight.new_empty(size).normal_(), dim=0, eps=eps))
    setattr(module, name, weight.data)
    module.register_forward_pre_hook(partial(_set_spectral, name, dim, n_power_iterations, eps))
    return module


def _make_permanent(module: Layer, name: str, setter: Any, parts: tuple[str, ...]) -> Layer:
    for key, hook in module._forward_pre_hooks.items():
        if isinstance(hook, partial) and hook.func is setter and hook.args[0] == name:
            training, module.training = module.training, False  # so that no power iteration is taken
            module._forward_pre_hooks.pop(key)(module, ())
            module.training = training
            for part in parts:
                delattr(module, f"{name}_{part}")
            setattr(module, name, Parameter(getattr(module, name).detach()))
            return module
    raise ValueError(f"{name!r} of this {type(module).__name__} has no such norm")


def remove_weight_norm(module: Layer, name: str = "weight") -> Layer:
    """Go back to an ordinary weight, with its present value."""
    return _make_permanent(module, name, _set_normed, ("g", "v"))


def remove_spectral_norm(module: Layer, name: str = "weight") -> Layer:
    """Go back to an ordinary weight, with its present value."""
    return _make_permanent(module, name, _set_spectral, ("orig", "u", "v"))
