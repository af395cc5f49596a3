"""Pruning: a layer's `weight` becomes `weight_orig * weight_mask`, which is worked out before each call."""

from __future__ import annotations

import numbers
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeVar

from tinygrad_edu.nn.modules.module import Module
from tinygrad_edu.nn.utils.convert_parameters import parameters_to_vector
from tinygrad_edu.ops.creation import ones_like
from tinygrad_edu.random import rand, rand_like
from tinygrad_edu.tensor import Tensor

Layer = TypeVar("Layer", bound=Module)


class BasePruningMethod:
    """A way to choose what to prune, and the hook that applies the mask. A subclass writes `compute_mask`."""

    PRUNING_TYPE: str  # what a further round chooses among: "unstructured", "structured" or "global"
    _tensor_name: str

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        """`default_mask`, with more zeros where the scores `t` say so."""
        raise NotImplementedError(f"{type(self).__name__} has no compute_mask()")

    def apply_mask(self, module: Module) -> Tensor:
        """The pruned tensor."""
        original, mask = (getattr(module, f"{self._tensor_name}_{part}") for part in ("orig", "mask"))
        return mask.to(original.dtype) * original  # type: ignore[no-any-return]

    def __call__(self, module: Module, inputs: Any = ()) -> None:
        setattr(module, self._tensor_name, self.apply_mask(module))

    @classmethod
    def apply(
        cls, module: Module, name: str, *args: Any, importance_scores: Any = None, **kwargs: Any
    ) -> Any:
        """Prune a parameter of the module, on top of any earlier pruning of it."""
        method: BasePruningMethod = cls(*args, **kwargs)
        method._tensor_name = name
        current, earlier = getattr(module, name), _hook_of(module, name)
        if earlier is None and name not in module._parameters:
            raise TypeError(
                f"{name!r} is not a parameter of this {type(module).__name__}, so it cannot be pruned"
            )
        if earlier is not None:
            before = module._forward_pre_hooks[earlier]
            method = PruningContainer(*(before if isinstance(before, PruningContainer) else [before]), method)
        old_mask = ones_like(current) if earlier is None else getattr(module, f"{name}_mask").clone()
        mask = method.compute_mask(_scores(current, importance_scores), old_mask)
        if earlier is None:
            module.register_parameter(f"{name}_orig", module._parameters.pop(name))
        else:
            del module._forward_pre_hooks[earlier]
        module.register_buffer(f"{name}_mask", mask)
        module.register_forward_pre_hook(method)
        method(module)
        return method

    def prune(self, t: Tensor, default_mask: Tensor | None = None, importance_scores: Any = None) -> Tensor:
        """A pruned copy of a tensor."""
        mask = ones_like(t) if default_mask is None else default_mask
        return t * self.compute_mask(_scores(t, importance_scores), mask)

    def remove(self, module: Module) -> None:
        """Make the pruned values the module's ordinary parameter."""
        name = self._tensor_name
        pruned, parameter = self.apply_mask(module).detach(), module._parameters.pop(f"{name}_orig")
        parameter.data = pruned
        delattr(module, f"{name}_mask")
        setattr(module, name, parameter)


def _scores(tensor: Tensor, given: Tensor | None) -> Tensor:
    if given is not None and given.shape != tensor.shape:
        raise ValueError(f"importance_scores has shape {list(given.shape)}, not {list(tensor.shape)}")
    return (tensor if given is None else given).detach()


def _hook_of(module: Module, name: str) -> int | None:
    hooks = module._forward_pre_hooks.items()
    return next(
        (key for key, hook in hooks if isinstance(hook, BasePruningMethod) and hook._tensor_name == name),
        None,
    )


class PruningContainer(BasePruningMethod):
    """Several rounds of pruning. Each chooses among what the earlier ones left."""

    def __init__(self, *methods: BasePruningMethod) -> None:
        self._pruning_methods = methods
        if methods:
            self._tensor_name = methods[0]._tensor_name

    def __iter__(self) -> Iterator[BasePruningMethod]:
        return iter(self._pruning_methods)

    def __len__(self) -> int:
        return len(self._pruning_methods)

    def __getitem__(self, index: int) -> BasePruningMethod:
        return self._pruning_methods[index]

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        method: Any = self[-1]
        mask = default_mask.to(t.dtype)
        left: Any = ...
        if method.PRUNING_TYPE == "unstructured":
            left = mask == 1
        elif method.PRUNING_TYPE == "structured":
            dim = method.dim % t.ndim
            left = (*[slice(None)] * dim, _slices(mask, dim).sum(1) != 0)
        elif method.PRUNING_TYPE != "global":
            raise ValueError(f"PRUNING_TYPE cannot be {method.PRUNING_TYPE!r}")
        mask[left] = method.compute_mask(t[left], mask[left].clone()).to(mask.dtype)
        return mask


def _slices(tensor: Tensor, dim: int) -> Tensor:
    """One row for each position along `dim`."""
    if tensor.ndim < 2:
        raise ValueError("Structured pruning needs a tensor with at least two dimensions")
    return tensor.movedim(dim, 0).flatten(1)


class _ByAmount(BasePruningMethod):
    def __init__(self, amount: float) -> None:
        if not isinstance(amount, numbers.Real):
            raise TypeError(f"amount must be an int or a float, not {type(amount).__name__}")
        if amount < 0 or (amount > 1 and not isinstance(amount, numbers.Integral)):
            raise ValueError(f"amount must be a count, or a fraction from 0 to 1, not {amount}")
        self.amount: Any = amount

    def _count(self, total: int) -> int:
        count = int(self.amount) if isinstance(self.amount, numbers.Integral) else round(self.amount * total)
        if count > total:
            raise ValueError(f"amount is {count}, and there are only {total} to prune")
        return count


class L1Unstructured(_ByAmount):
    """Prunes the entries of least magnitude."""

    PRUNING_TYPE = "unstructured"

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        mask = default_mask.flatten().clone()
        if count := self._count(t.numel()):
            mask[self._first_to_go(t, count)] = 0
        return mask.view(t.shape)

    def _first_to_go(self, t: Tensor, count: int) -> Any:
        return t.abs().flatten().topk(count, largest=False).indices


class RandomUnstructured(L1Unstructured):
    """Prunes entries at random."""

    def _first_to_go(self, t: Tensor, count: int) -> Any:
        return rand_like(t).flatten().topk(count).indices


class RandomStructured(_ByAmount):
    """Prunes whole slices along `dim`, such as channels, at random."""

    PRUNING_TYPE = "structured"

    def __init__(self, amount: float, dim: int = -1) -> None:
        super().__init__(amount)
        self.dim = dim

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        mask, rows = default_mask.clone(), _slices(t, self.dim)
        if count := self._count(len(rows)):
            mask.movedim(self.dim, 0)[self._worth(rows).topk(count, largest=False).indices] = 0
        return mask

    def _worth(self, rows: Tensor) -> Tensor:
        return rand(len(rows))


class LnStructured(RandomStructured):
    """Prunes the slices along `dim` whose n-norm is least."""

    def __init__(self, amount: float, n: Any, dim: int = -1) -> None:
        super().__init__(amount, dim)
        self.n = n

    def _worth(self, rows: Tensor) -> Tensor:
        return rows.norm(self.n, 1)


class CustomFromMask(BasePruningMethod):
    """Prunes where a given mask is zero."""

    PRUNING_TYPE = "global"

    def __init__(self, mask: Tensor) -> None:
        self.mask = mask

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        if self.mask.shape != t.shape:
            raise ValueError(f"the mask has shape {list(self.mask.shape)}, not {list(t.shape)}")
        return default_mask * self.mask.to(default_mask.dtype)


class Identity(BasePruningMethod):
    """Prunes nothing."""

    PRUNING_TYPE = "unstructured"

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        return default_mask


def identity(module: Layer, name: str) -> Layer:
    """Add a mask of ones, as a model needs before it can load a pruned one's state."""
    Identity.apply(module, name)
    return module


def random_unstructured(module: Layer, name: str, amount: float) -> Layer:
    """Prune a number or a fraction of the remaining entries, at random."""
    RandomUnstructured.apply(module, name, amount)
    return module


def l1_unstructured(module: Layer, name: str, amount: float, importance_scores: Any = None) -> Layer:
    """Prune a number or a fraction of the remaining entries: those of least magnitude."""
    L1Unstructured.apply(module, name, amount, importance_scores=importance_scores)
    return module


def random_structured(module: Layer, name: str, amount: float, dim: int) -> Layer:
    """Prune a number or a fraction of the remaining slices along `dim`, at random."""
    RandomStructured.apply(module, name, amount, dim)
    return module


def ln_structured(
    module: Layer, name: str, amount: float, n: Any, dim: int, importance_scores: Any = None
) -> Layer:
    """Prune a number or a fraction of the remaining slices along `dim`: those of least n-norm."""
    LnStructured.apply(module, name, amount, n, dim, importance_scores=importance_scores)
    return module


def custom_from_mask(module: Layer, name: str, mask: Tensor) -> Layer:
    """Prune where the mask is zero."""
    CustomFromMask.apply(module, name, mask)
    return module


def global_unstructured(
    parameters: Iterable[tuple[Module, str]],
    pruning_method: Any,
    importance_scores: Mapping[tuple[Module, str], Tensor] | None = None,
    **kwargs: Any,
) -> None:
    """Prune several (module, name) pairs as if they were one tensor, so that some lose more than others."""
    if pruning_method.PRUNING_TYPE != "unstructured":
        raise TypeError(f"global_unstructured needs an unstructured method, not {pruning_method.__name__}")
    pairs, given = [(module, name) for module, name in parameters], importance_scores or {}
    scores = [_scores(getattr(*pair), given.get(pair)) for pair in pairs]
    masks = [getattr(module, f"{name}_mask", ones_like(getattr(module, name))) for module, name in pairs]
    method = pruning_method(**kwargs)
    method._tensor_name = ""
    joint = PruningContainer(method).compute_mask(parameters_to_vector(scores), parameters_to_vector(masks))
    for pair, old, mask in zip(pairs, masks, joint.split([each.numel() for each in masks]), strict=True):
        custom_from_mask(*pair, mask.view_as(old))


def remove(module: Layer, name: str) -> Layer:
    """Make the pruning permanent: the zeros stay in an ordinary parameter, and the mask goes."""
    if (key := _hook_of(module, name)) is None:
        raise ValueError(f"{name!r} of this {type(module).__name__} has not been pruned")
    module._forward_pre_hooks.pop(key).remove(module)
    return module


def is_pruned(module: Module) -> bool:
    """Whether this module or any below it has a pruned parameter."""
    hooks = (hook for each in module.modules() for hook in vars(each).get("_forward_pre_hooks", {}).values())
    return any(isinstance(hook, BasePruningMethod) for hook in hooks)
