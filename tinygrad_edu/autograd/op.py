"""The node of the graph. Read this first, then `engine.py`, then `ops/arithmetic.py`.

An `Op` is one use of one operation. `forward` computes it on plain NumPy arrays. `backward` is given
`grad`, the derivative of the loss with respect to the result, and returns the derivative of the loss
with respect to each operand. `apply` runs `forward` and links the node into the graph.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias

import numpy as np

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor

Array: TypeAlias = Any  # what a formula works on: an ndarray, or a plain number
Edges: TypeAlias = "tuple[tuple[Op | None, int], ...]"

tick = itertools.count(1).__next__


class Value:
    """An array, and the node that computed it. `Tensor` is this, with methods."""

    __slots__ = ("_array", "_node")

    def __init__(self, array: np.ndarray[Any, Any], node: Op | None = None) -> None:
        self._array, self._node = array, node


class Op:
    """One operation, and its place in the graph.

    A subclass writes `forward` and `backward`. After `grad`, `backward` lists by name the values that it
    wants saved: any of `forward`'s operands, and `out` for the result.
    """

    number: int  # nodes are numbered as they are made, so a node's parents have lower numbers
    parents: Sequence[Op | None]  # the node behind each operand; None where no gradient is wanted
    needs_grad: Sequence[Op | None]  # the same, less any that the current pass can do without
    shape: tuple[int, ...]  # of the result
    saved: Any  # the arguments of backward
    saves: ClassVar[tuple[int, ...]] = ()  # where those stand in [*operands, out]

    def forward(self, *operands: Any, **unused: Any) -> Array:
        """Compute the result from the operands."""
        raise NotImplementedError(f"{type(self).__name__} has no forward()")

    def backward(self, *grad_and_saved: Any, **unused: Any) -> Array:
        """Return one gradient per operand. The engine sums away any axes that broadcasting added."""
        raise NotImplementedError(f"{type(self).__name__} has no backward()")

    def apply(self, *operands: Any) -> Tensor:
        """Run `forward` and, if any operand has a node, join the graph."""
        result, arrays, parents = seams.forward(self, operands)
        if any(parents):
            self.number = tick()
            self.parents = self.needs_grad = parents
            self.shape = result._array.shape
            self.saved = []
            for position in self.saves:
                self.saved.append(result._array if position == -1 else arrays[position])
            result._node = self
        return result

    def __init_subclass__(cls) -> None:
        operands, wanted = _parameters(cls.forward), _parameters(cls.backward)[1:]
        if unknown := set(wanted) - {*operands, "out"}:
            raise TypeError(f"{cls.__name__}.backward asks for {unknown}: choose from {(*operands, 'out')}")
        cls.saves = tuple(-1 if name == "out" else operands.index(name) for name in wanted)

    # The rest of the class belongs to the seams. The chain rule needs none of it.

    keeps: tuple[str, ...] = ()  # attributes that forward leaves for backward, which are freed with `saved`
    careful = owns_grad = False
    dtype: Any = None
    source: Any = None
    scope: Any = None
    storages: Any = None
    hooks: Any = None

    def __call__(self, *operands: Any) -> Any:
        """`forward` for arrays and `apply` for Tensors, so that one op's `backward` can use another op."""
        return seams.call(self, operands)

    def name(self) -> str:
        """What PyTorch calls this node, such as `MulBackward0`."""
        return seams.name(self)

    @property
    def next_functions(self) -> Edges:
        """The parents, in the form PyTorch gives them."""
        return seams.next_functions(self)

    def __repr__(self) -> str:
        return f"<{self.name()} object at {id(self):#x}>"


def _parameters(method: Callable[..., Any]) -> tuple[str, ...]:
    return method.__code__.co_varnames[1 : method.__code__.co_argcount]


class Pointwise(Op):
    """An op that treats each element on its own."""


def plain_forward(op: Op, operands: Sequence[Any]) -> tuple[Any, list[Array], list[Op | None]]:
    """The result of `forward`, the arrays that it was given, and the node behind each."""
    arrays = [x._array if isinstance(x, Value) else x for x in operands]
    parents = [x._node if isinstance(x, Value) else None for x in operands]
    return Value(np.asarray(op.forward(*arrays))), arrays, parents


class Seams:
    """Where the rest of the library attaches. `__init__.py` puts fuller versions in these places."""

    def __init__(self) -> None:
        self.forward: Callable[..., tuple[Tensor, list[Array], Sequence[Op | None]]] = plain_forward
        self.call: Callable[..., Any] = lambda op, arrays: op.forward(*arrays)
        self.sum: Callable[..., Array] = np.sum
        self.name: Callable[[Op], str] = lambda node: type(node).__name__
        self.next_functions: Callable[[Op], Edges] = lambda node: tuple((each, 0) for each in node.parents)
        self.last_event = 0  # a tick: when something last happened that older nodes must be checked for


seams = Seams()
