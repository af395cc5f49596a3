"""Second derivatives from the same rules as the first.

Each `backward` is written in plain NumPy. Under create_graph=True the engine gives it `Traced` values in
place of arrays. NumPy hands every call on those to this file, which runs the matching op. So the
computation of the gradient is recorded as a graph of its own, and can be differentiated in turn.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tinygrad_edu import dtypes
from tinygrad_edu.autograd.op import Array, Op, Pointwise, wrap
from tinygrad_edu.ops import (
    arithmetic,
    choose,
    elementary,
    items,
    join,
    matmul,
    powers,
    reduce,
    rounding,
    scan,
    views,
)
from tinygrad_edu.ops.operands import promote

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor


_NUMPY_VALUES = (np.ndarray, np.generic)


def _unwrap(value: Any) -> Any:
    if type(value) is Traced:
        return value.tensor
    if isinstance(value, _NUMPY_VALUES):
        return wrap(np.asarray(value))
    return value


def _values(value: Any) -> Any:
    return value.tensor._array if type(value) is Traced else value


def as_gradient(grad: Array, dtype: np.dtype[Any]) -> Tensor:
    """A gradient from inside the backward pass, as a Tensor that is safe to hand to the user."""
    if type(grad) is Traced:
        return grad.tensor.to(dtypes.from_numpy_dtype(dtype))
    return wrap(np.array(grad, dtype, order="C"))


def _axes(axis: Any, x: Tensor) -> tuple[int, ...]:
    return tuple(range(x.ndim)) if axis is None else (axis,) if isinstance(axis, int) else tuple(axis)


def _reduction(op: type[reduce.Reduction]) -> Callable[..., Tensor]:
    def run(x: Tensor, axis: Any = None, keepdims: bool = False) -> Tensor:
        return op(tuple(each % x.ndim for each in _axes(axis, x)), keepdims).apply(x)

    return run


def _expand_dims(x: Tensor, axis: Any) -> Tensor:
    return x.reshape(np.expand_dims(x._array, axis).shape)


_RECORDED: dict[Any, Callable[..., Tensor]] = {
    np.add: lambda a, b: arithmetic.Add().apply(*promote(a, b)),
    np.subtract: arithmetic.subtract,
    np.multiply: lambda a, b: arithmetic.Mul().apply(*promote(a, b)),
    np.divide: arithmetic.divide,
    np.negative: arithmetic.neg,
    np.power: powers.pow,
    np.square: powers.square,
    np.reciprocal: powers.reciprocal,
    np.absolute: elementary.abs,
    np.sign: rounding.sign,
    np.sqrt: elementary.sqrt,
    np.exp: elementary.exp,
    np.expm1: elementary.expm1,
    np.log: elementary.log,
    np.log1p: elementary.log1p,
    np.sin: elementary.sin,
    np.cos: elementary.cos,
    np.sinh: elementary.sinh,
    np.cosh: elementary.cosh,
    np.tanh: elementary.tanh,
    np.maximum: choose.larger,
    np.minimum: choose.smaller,
    np.where: lambda condition, a, b: choose.where(condition.bool(), a, b),
    np.tril: choose.tril,
    np.triu: choose.triu,
    np.matmul: matmul.matmul,
    np.dot: matmul.matmul,  # the two agree on vectors and matrices
    np.sum: _reduction(reduce.Sum),
    np.mean: _reduction(reduce.Mean),
    np.max: _reduction(reduce.Amax),
    np.cumsum: lambda x, axis: scan.cumsum(x, axis),
    np.reshape: views.reshape,
    np.transpose: lambda x, axes=None: views.permute(
        x, tuple(reversed(range(x.ndim))) if axes is None else axes
    ),
    np.swapaxes: views.transpose,
    np.moveaxis: views.movedim,
    np.expand_dims: _expand_dims,
    np.broadcast_to: views.expand,
    np.flip: lambda x, axis: join.flip(x, _axes(axis, x)),
    np.zeros_like: lambda x: wrap(np.zeros_like(x._array)),
    np.ones_like: lambda x: wrap(np.ones_like(x._array)),
    np.concatenate: lambda parts, axis=0: join.cat([_unwrap(part) for part in parts], axis),
    np.stack: lambda parts, axis=0: join.stack([_unwrap(part) for part in parts], axis),
}

# Their results are constant almost everywhere, so there is nothing to record.
_COMPARISONS = {np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal}
_PIECEWISE_CONSTANT = {
    *(np.floor, np.floor_divide, np.trunc, np.isnan, np.isinf, np.isfinite),
    *(np.argmax, np.all, np.any, np.shape, np.ndim),
}


class Mask(np.ndarray[Any, Any]):
    """A comparison, such as relu's `out > 0`, which remembers the tensor that it was asked of."""

    subject: Tensor | None

    def __array_finalize__(self, original: Any) -> None:
        self.subject = getattr(original, "subject", None)


class FlatIn(Pointwise):
    """out = value, which depends on x only through a comparison

    grad_value = grad
    grad_x = 0, so that the second derivative of relu is zero instead of missing
    """

    def forward(self, value: Array, x: Array) -> Array:
        self.x_shape = x.shape
        return value.copy("K")

    def backward(self, grad: Array) -> Array:
        zeros = np.zeros(self.x_shape, grad.dtype)
        return grad, Traced(wrap(zeros)) if type(grad) is Traced else zeros


def _dispatch(function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    if function in _COMPARISONS:
        mask = np.asarray(function(*map(_values, args), **kwargs)).view(Mask)
        mask.subject = next(arg.tensor for arg in args if type(arg) is Traced)
        return mask
    if function in _PIECEWISE_CONSTANT:
        return function(*map(_values, args), **kwargs)
    if function not in _RECORDED:
        raise NotImplementedError(
            f"create_graph=True cannot differentiate np.{function.__name__} inside an op's backward. "
            "Write it with other NumPy calls, or make it an Op and call that: MyOp()(x)."
        )
    result = _RECORDED[function](*map(_unwrap, args), **kwargs)
    for arg in args:
        if type(arg) is Mask and arg.subject is not None and arg.subject.requires_grad:
            result = FlatIn().apply(result, arg.subject)
    return Traced(result)


class Traced(np.lib.mixins.NDArrayOperatorsMixin):
    """Looks like an ndarray to a derivative, and records what is done to it."""

    __slots__ = ("tensor",)

    def __init__(self, tensor: Tensor) -> None:
        self.tensor = tensor

    @staticmethod
    def record(op: Op, arrays: Sequence[Array]) -> Traced:
        """Apply an op to stand-ins and arrays."""
        return Traced(op.apply(*map(_unwrap, arrays)))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **kwargs: Any) -> Any:
        kwargs.pop("out", None)  # `x *= y` makes a new value, and Python binds it to x
        return _dispatch(ufunc if method == "__call__" else getattr(ufunc, method), args, kwargs)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        return _dispatch(function, args, kwargs)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        raise NotImplementedError(
            "create_graph=True cannot follow a value that backward turns into an ndarray"
        )

    # The commonest operators skip NumPy's dispatch, which costs more than a small op does.

    def __add__(self, other: Any) -> Any:
        return _dispatch(np.add, (self, other), {})

    def __sub__(self, other: Any) -> Any:
        return _dispatch(np.subtract, (self, other), {})

    def __rsub__(self, other: Any) -> Any:
        return _dispatch(np.subtract, (other, self), {})

    def __mul__(self, other: Any) -> Any:
        return _dispatch(np.multiply, (self, other), {})

    def __getitem__(self, index: Any) -> Traced:
        parts = index if isinstance(index, tuple) else (index,)
        arrays = [part for part in parts if isinstance(part, np.ndarray | list)]
        op = items.GetItem(parts) if arrays else views.Slice(parts)
        return Traced(op.apply(self.tensor))

    def __setitem__(self, index: Any, value: Any) -> None:
        if self.tensor._view is not None:
            raise NotImplementedError("create_graph=True cannot follow a write to a view inside backward")
        parts = index if isinstance(index, tuple) else (index,)
        self.tensor = items.SetItem(parts).apply(self.tensor, _unwrap(value))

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
        return Traced(views.Permute(range(self.ndim)[::-1]).apply(self.tensor))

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
        return _dispatch(np.sum, (self, axis, keepdims), {})

    def mean(self, axis: Any = None, keepdims: bool = False) -> Any:
        return _dispatch(np.mean, (self, axis, keepdims), {})

    def max(self, axis: Any = None, keepdims: bool = False) -> Any:
        return _dispatch(np.max, (self, axis, keepdims), {})

    def astype(self, dtype: Any, copy: bool = True) -> Traced:
        return Traced(self.tensor.to(dtypes.from_numpy_dtype(np.dtype(dtype))))

    def copy(self) -> Traced:
        return Traced(self.tensor.clone())

    def dot(self, other: Array) -> Any:
        return _dispatch(np.dot, (self, other), {})
