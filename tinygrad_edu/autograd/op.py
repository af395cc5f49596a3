"""The node of the graph. Read this first, then `engine.py`, then `ops/arithmetic.py`.

An `Op` is one use of one operation. `forward` computes it on plain NumPy arrays. `backward` is given
`grad`, the derivative of the loss with respect to the result, and returns the derivative of the loss
with respect to each operand. `apply` runs `forward` on Tensors and links the node into the graph.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, TypeAlias, TypeGuard

import numpy as np

from tinygrad_edu.autograd import names
from tinygrad_edu.autograd.failures import recover, strictly
from tinygrad_edu.autograd.mode import Scope, mode
from tinygrad_edu.autograd.source import Source, user_source
from tinygrad_edu.autograd.storage import Storage, has_own_layout, pass_on_cut, tick

# An ndarray or a number. Under create_graph=True it is a stand-in that records what NumPy is asked to do.
Array: TypeAlias = Any


class Op:
    """One operation, and its place in the graph.

    A subclass writes `forward`, which returns a new array, and `backward`. After `grad`, `backward`
    lists by name the values it wants saved: any of `forward`'s operands, and `out` for the result.
    """

    saves: ClassVar[tuple[int, ...]] = ()  # where those values stand in [*operands, out]
    read_only_for: ClassVar[dict[int, int]] = {}  # {i: j}: only operand j's gradient reads operand i

    number: int  # nodes are numbered as they are made, so a node's parents have lower numbers
    parents: Sequence[Op | None]  # the node behind each operand; None where no gradient is wanted
    needs_grad: Sequence[Op | None]  # the parents that the current backward pass is heading for
    owns_grad: bool  # whether the `grad` now being given to backward is shared with nothing else
    saved: list[Array] | None  # the arguments of backward; None once a backward pass has freed them
    storages: list[Storage]  # the memory of [*operands, out], which knows if it was overwritten
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    source: Source  # the user's line that made this node
    scope: Scope  # the modules that were running
    kept: Any = None  # intermediate results that forward leaves for backward, freed with `saved`
    hooks: Any = None  # users' functions that want to see the gradient first

    def forward(self, *operands: Any, **unused: Any) -> Array:
        """Compute the result from the operands."""
        raise NotImplementedError(f"{type(self).__name__} has no forward()")

    def backward(self, *grad_and_saved: Any, **unused: Any) -> Array:
        """Return one gradient per operand. The engine sums away any axes that broadcasting added."""
        raise NotImplementedError(f"{type(self).__name__} has no backward()")

    def __init_subclass__(cls) -> None:
        operands, wanted = _parameters(cls.forward), _parameters(cls.backward)[1:]
        if unknown := set(wanted) - {*operands, "out"}:
            raise TypeError(f"{cls.__name__}.backward asks for {unknown}: choose from {(*operands, 'out')}")
        cls.saves = tuple(-1 if name == "out" else operands.index(name) for name in wanted)

    def apply(self, *operands: Any) -> Tensor:
        """Run `forward` on Tensors and, if any of them requires a gradient, join the graph."""
        recording = mode.grad_enabled
        arrays: list[Array] = []
        parents: list[Op | None] = []
        storages: list[Any] = []
        for operand in operands:
            if isinstance(operand, Tensor):
                if operand._view is not None:  # it is part of a tensor that may have been changed in place
                    operand._view.catch_up(operand)
                arrays.append(operand._array)
                parents.append(operand._node)
                storages.append(operand._storage)
            else:  # a plain number, which has no history
                arrays.append(operand)
                parents.append(None)
                storages.append(None)

        # Compute. NumPy raises if the shapes do not fit, and also at an infinity or NaN, whose cause we note.
        try:
            out, storage = np.asarray(strictly().run(self.forward, *arrays)), Storage()
        except (FloatingPointError, ValueError) as problem:
            out, storage = recover(self.forward, type(self).__name__, arrays, problem)
        result = wrap(out, storage)
        if not out.flags.c_contiguous:  # some ops order their memory in a way of their own, for speed
            storage.own_layout = not isinstance(self, Pointwise) or has_own_layout(arrays, storages)

        # Record: become the result's node, and keep what backward asks for.
        if recording and any(parents):
            arrays.append(out)
            storages.append(storage)
            self.saved = saved = []
            for position in self.saves:
                saved.append(arrays[position])
            self.number = tick()
            self.parents = parents
            self.storages = storages
            self.shape = out.shape
            self.dtype = out.dtype
            self.source = user_source()
            self.scope = mode.scope
            result._node = self
        else:
            pass_on_cut(storage, storages, parents)  # lets debug.why_no_grad say why there is no node
        return result

    def __call__(self, *arrays: Array) -> Array:
        """Use this op inside another op's `backward`, in a way that can be differentiated again."""
        for array in arrays:
            if is_traced(array):
                return array.record(self, arrays)
        return self.forward(*arrays)

    def name(self) -> str:
        """What PyTorch calls this node, such as `MulBackward0`."""
        return names.pytorch_name(self)

    @property
    def next_functions(self) -> tuple[tuple[Op | None, int], ...]:
        """The parents, in the form PyTorch gives them."""
        return tuple((parent, 0) for parent in self.parents)

    def __repr__(self) -> str:
        return f"<{self.name()} object at {id(self):#x}>"


def _parameters(method: Callable[..., Any]) -> tuple[str, ...]:
    return method.__code__.co_varnames[1 : method.__code__.co_argcount]


class Pointwise(Op):
    """An op that treats each element on its own, so its result is laid out in memory like its operands."""


def wrap(array: Array, storage: Storage | None = None) -> Tensor:
    """A Tensor on this very ndarray, outside any graph."""
    tensor = _allocate(Tensor)
    tensor._array = array
    tensor._storage = storage or Storage()
    tensor._node = tensor._view = tensor._grad = None
    return tensor


def is_tensor(obj: object) -> TypeGuard[Tensor]:
    """Whether `obj` is a Tensor."""
    return isinstance(obj, Tensor)


def is_traced(array: Array) -> bool:
    """Whether `backward` is running under create_graph=True, so that `array` is being recorded."""
    return hasattr(array, "record")


_allocate = object.__new__

# The package's one import cycle: ops return Tensors, and Tensor's methods name ops.
from tinygrad_edu.tensor import Tensor  # noqa: E402
