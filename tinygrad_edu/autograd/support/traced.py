"""Second derivatives from the same rules as the first.

Each `backward` is written in plain NumPy. Under create_graph=True the engine gives it `Traced` values in
place of arrays. NumPy hands every call on those to this file, which runs the matching op. So the
computation of the gradient is recorded as a graph of its own, and can be differentiated in turn.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tinygrad_edu import dtypes
from tinygrad_edu.autograd.op import Array, Op, Pointwise, Value
from tinygrad_edu.autograd.support import door
from tinygrad_edu.autograd.support.door import wrap

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor


rules: dict[Any, Callable[..., Tensor]] = {}  # the op for each NumPy function, from `ops/more/recording.py`
_NUMPY_VALUES = (np.ndarray, np.generic)


def is_traced(array: Array) -> bool:
    """Whether `backward` is running under create_graph=True, so that `array` is being recorded."""
    return type(array) is Traced


def call(op: Op, operands: Sequence[Any]) -> Any:
    """`op(*operands)`: recorded for stand-ins and Tensors, and only computed for arrays."""
    if op.storages is not None:
        raise TypeError(
            f"This {type(op).__name__} is already a node of a graph, so it cannot be called again."
        )
    for operand in operands:
        if type(operand) is Traced:
            return Traced(op.apply(*map(as_tensor_or_number, operands)))
        if isinstance(operand, Value):
            return op.apply(*operands)
    return op.forward(*operands)


def as_tensor_or_number(value: Any) -> Any:
    """A stand-in or an array as a Tensor."""
    if type(value) is Traced or (type(value) is Mask and value.tensor is not None):
        return value.tensor
    if isinstance(value, _NUMPY_VALUES):
        return wrap(np.asarray(value))
    return value


def values_of(value: Any) -> Any:
    """The array behind a stand-in."""
    return value.tensor._array if type(value) is Traced else value


def as_gradient(grad: Array, dtype: np.dtype[Any]) -> Tensor:
    """A gradient from inside the backward pass, as a Tensor that is safe to hand to the user."""
    if type(grad) is Traced:
        return grad.tensor.to(dtypes.from_numpy_dtype(dtype))
    return door.compute(own_copy, grad, dtype)


def own_copy(grad: Array, dtype: np.dtype[Any]) -> Array:
    """A gradient in memory that nothing else refers to."""
    return np.array(grad, dtype, order="C")


# Their results are constant almost everywhere, so there is nothing to record.
_COMPARISONS = {np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal}
_PIECEWISE_CONSTANT = {
    *(np.floor, np.floor_divide, np.trunc, np.isnan, np.isinf, np.isfinite),
    *(np.argmax, np.all, np.any, np.shape, np.ndim),
}


class Mask(np.ndarray[Any, Any]):
    """A comparison, such as relu's `out > 0`, which remembers the tensor that it was asked of."""

    subject: Tensor | None
    tensor: Tensor | None = None  # these very values, as they came through the door

    def __array_finalize__(self, original: Any) -> None:
        self.subject = getattr(original, "subject", None)


def zeros_as(grad: Array, shape: tuple[int, ...]) -> Array:
    """Zeros of the same dtype as `grad`, and a stand-in if that is one."""
    return (
        Traced(door.compute(np.zeros, shape, grad.dtype))
        if type(grad) is Traced
        else np.zeros(shape, grad.dtype)
    )


class FlatIn(Pointwise):
    """out = value, which depends on x only through a comparison

    grad_value = grad
    grad_x = 0, so that the second derivative of relu is zero instead of missing
    """

    def forward(self, value: Array, x: Array) -> Array:
        self.x_shape = x.shape
        return value.copy("K")

    def backward(self, grad: Array) -> Array:
        return grad, zeros_as(grad, self.x_shape)


def dispatch(function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """Make a NumPy call on stand-ins."""
    if function in _COMPARISONS:
        compared = door.compute(functools.partial(function, **kwargs), *map(values_of, args))
        mask = compared._array.view(Mask)
        mask.tensor = compared
        mask.subject = next(arg.tensor for arg in args if type(arg) is Traced)
        return mask
    if function in _PIECEWISE_CONSTANT:
        if function in (np.all, np.any) and len(args) == 1 and not kwargs:
            return door.read(function, values_of(args[0]))
        return function(*map(values_of, args), **kwargs)
    if function not in rules:
        raise NotImplementedError(
            f"create_graph=True cannot differentiate np.{function.__name__} inside an op's backward. "
            "Write it with other NumPy calls, or make it an Op and call that: MyOp()(x)."
        )
    result = rules[function](*map(as_tensor_or_number, args), **kwargs)
    for arg in args:
        if type(arg) is Mask and arg.subject is not None and arg.subject.requires_grad:
            result = FlatIn().apply(result, arg.subject)
    return Traced(result)


class Traced(np.lib.mixins.NDArrayOperatorsMixin):
    """Looks like an ndarray to a derivative, and records what is done to it."""

    __slots__ = ("tensor",)

    def __init__(self, tensor: Tensor) -> None:
        self.tensor = tensor

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **kwargs: Any) -> Any:
        kwargs.pop("out", None)  # `x *= y` makes a new value, and Python binds it to x
        return dispatch(ufunc if method == "__call__" else getattr(ufunc, method), args, kwargs)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        return dispatch(function, args, kwargs)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        raise NotImplementedError(
            "create_graph=True cannot follow a value that backward turns into an ndarray"
        )

    # The commonest operators skip NumPy's dispatch, which costs more than a small op does.

    def __add__(self, other: Any) -> Any:
        return dispatch(np.add, (self, other), {})

    def __sub__(self, other: Any) -> Any:
        return dispatch(np.subtract, (self, other), {})

    def __rsub__(self, other: Any) -> Any:
        return dispatch(np.subtract, (other, self), {})

    def __mul__(self, other: Any) -> Any:
        return dispatch(np.multiply, (self, other), {})

    def __getitem__(self, index: Any) -> Traced:
        parts = index if isinstance(index, tuple) else (index,)
        return Traced(rules[operator.getitem](self.tensor, parts))

    def __iter__(self) -> Iterator[Traced]:
        return map(self.__getitem__, range(len(self)))

    def __copy__(self) -> Traced:
        return Traced(self.tensor)

    def __setitem__(self, index: Any, value: Any) -> None:
        if self.tensor._view is not None:
            raise NotImplementedError("create_graph=True cannot follow a write to a view inside backward")
        parts = index if isinstance(index, tuple) else (index,)
        self.tensor = rules[operator.setitem](self.tensor, parts, as_tensor_or_number(value))

    def __len__(self) -> int:
        return len(self.tensor)

    def __repr__(self) -> str:
        return f"Traced({self.tensor!r})"

    @property
    def shape(self) -> Any:
        return self.tensor._array.shape

    @property
    def ndim(self) -> int:
        return len(self.tensor._array.shape)

    @property
    def size(self) -> int:
        return self.tensor.numel()

    @property
    def dtype(self) -> Any:
        return self.tensor._array.dtype

    @property
    def T(self) -> Any:
        return Traced(self.tensor.T)

    @property
    def mT(self) -> Any:
        return self.swapaxes(-1, -2)

    def swapaxes(self, first: int, second: int) -> Traced:
        return Traced(self.tensor.transpose(first, second))

    def squeeze(self, axis: Any) -> Traced:
        return Traced(self.tensor.squeeze(axis))

    def transpose(self, *axes: Any) -> Traced:
        return Traced(self.tensor.permute(*axes))

    def reshape(self, *shape: Any) -> Traced:
        return Traced(self.tensor.reshape(*shape))

    def sum(self, axis: Any = None, keepdims: bool = False) -> Any:
        return dispatch(np.sum, (self, axis, keepdims), {})

    def mean(self, axis: Any = None, keepdims: bool = False) -> Any:
        return dispatch(np.mean, (self, axis, keepdims), {})

    def max(self, axis: Any = None, keepdims: bool = False) -> Any:
        return dispatch(np.max, (self, axis, keepdims), {})

    def astype(self, dtype: Any, copy: bool = True) -> Traced:
        return Traced(self.tensor.to(dtypes.from_numpy_dtype(np.dtype(dtype))))

    def copy(self) -> Traced:
        return Traced(self.tensor.clone())

    def dot(self, other: Array) -> Any:
        return dispatch(np.dot, (self, other), {})
