"""Getting the arguments of an op into order: types, dimensions, sizes and keyword spellings."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar, cast

import numpy as np

from tinygrad_edu import dtypes
from tinygrad_edu.autograd.op import Array, Pointwise
from tinygrad_edu.autograd.support import door
from tinygrad_edu.autograd.support.door import is_tensor, wrap
from tinygrad_edu.autograd.support.failures import quietly
from tinygrad_edu.autograd.support.layout import order_of_copy
from tinygrad_edu.ops.halves import beside_halves

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor

__all__ = ["result_type"]

Operand: TypeAlias = "Tensor | float"
Dims: TypeAlias = int | Sequence[int] | None
_SEQUENCES = (tuple, list)
F = TypeVar("F", bound=Callable[..., Any])


class Cast(Pointwise):
    """out = x, as another floating-point type

    grad_x = grad, as the type of x
    """

    def __init__(self, to: np.dtype[Any]) -> None:
        self.to = to

    def forward(self, x: Array) -> Array:
        self.original = x.dtype
        return x.astype(self.to, order_of_copy(x))

    def backward(self, grad: Array) -> Array:
        return grad.astype(self.original)


def convert(x: Tensor, dtype: dtypes.dtype) -> Tensor:
    """`x` itself if it has this dtype, or else a converted copy."""
    if x._array.dtype == dtype.numpy:
        return x
    if dtype.is_floating_point:
        return Cast(dtype.numpy).apply(x)
    return door.compute(lambda values: values.astype(dtype.numpy, order_of_copy(values)), x)


def tensor_only(x: Any) -> Tensor:
    """Refuse anything that is not a Tensor."""
    if is_tensor(x):
        return x
    refuse_overriding(type(x))
    if hasattr(type(x), "_refuse_complex"):  # the complex numbers that `eig` returns
        x._refuse_complex()
    raise TypeError(f"expected a Tensor, not {type(x).__name__}.{door.registered.advise_on_type(x)}")


def refuse_overriding(kind: type) -> None:
    """Refuse a class that expects to be asked about each function that is called on its objects."""
    if getattr(kind, "__module__", "").partition(".")[0] == "torch":
        raise TypeError(
            f"This is a {kind.__name__} of the real PyTorch, and the two frameworks cannot be mixed. Pass numbers "
            "through .numpy(), and a model as a saved state_dict()."
        )
    for hook in ("__torch_function__", "__torch_dispatch__"):
        if hasattr(kind, hook):
            raise NotImplementedError(
                f"{kind.__name__} defines {hook}, which tinygrad_edu never calls. To watch a model, use "
                "hooks. For a new operation, write an autograd.Function."
            )


def floating(x: Tensor) -> Tensor:
    """Integers and bools as the default float type, for a function such as exp."""
    if is_tensor(x) and x._array.dtype.kind == "f":
        return x
    return convert(tensor_only(x), dtypes.get_default_dtype())


def floats_only(x: Tensor, name: str, error: type[Exception] = RuntimeError) -> Tensor:
    """Refuse integers and bools, for a function that PyTorch does not convert them for."""
    if is_tensor(x) and x._array.dtype.kind == "f":
        return x
    raise error(
        f"{name}() needs a floating point tensor, but got {tensor_only(x).dtype}. Convert it with .float()."
    )


def no_bools(x: Tensor, name: str, error: type[Exception] = NotImplementedError) -> Tensor:
    """Refuse a bool tensor."""
    if is_tensor(x) and x._array.dtype.kind != "b":
        return x
    tensor_only(x)
    raise error(f"{name}() is not supported for a bool tensor. Use ~, & or |, or convert it with .float().")


def same_dtype(name: str, first: Tensor, *others: Tensor | None) -> None:
    """Refuse mixed dtypes, for a function such as matmul that does not promote them."""
    dtype = tensor_only(first)._array.dtype
    for other in others:
        if other is not None and not (is_tensor(other) and other._array.dtype == dtype):
            tensor_only(other)
            raise RuntimeError(
                f"{name}: the operands must have the same dtype, but got {first.dtype} and {other.dtype}."
                + door.registered.advise_on_dtypes(first, other)
            )


def as_number(value: Any) -> Any:
    """A Python number, from one of those, a NumPy scalar or a 0-d tensor."""
    if type(value) is float or type(value) is int:
        return value
    if isinstance(value, np.generic) or (is_tensor(value) and value.ndim == 0):
        value = value.item()
    if not isinstance(value, int | float):
        refuse_overriding(type(value))
        is_known = callable(value) or value is None or isinstance(value, tuple)
        advice = door.registered.advise_on_type(value) if is_known else ""
        raise TypeError(f"expected a Tensor or a number, not {type(value).__name__}.{advice}")
    return value


def result_type(*operands: Operand) -> dtypes.dtype:
    """The dtype of arithmetic on these operands.

    Tensors with dimensions decide it. A 0-d tensor counts only if it is of a higher kind (a float among
    integers), and a Python number only if it is of a higher kind than those.
    """
    by_rank: list[dtypes.dtype | None] = [None, None, None]
    for operand in operands:
        if is_tensor(operand):
            rank, dtype = int(operand._array.ndim == 0), operand.dtype
        else:
            rank, dtype = 2, dtypes.of_number(as_number(operand))
        by_rank[rank] = dtypes.promote_types(by_rank[rank] or dtype, dtype)
    return max(filter(None, by_rank), key=lambda dtype: dtype.kind)


def promote(a: Any, b: Any, to_float: bool = False) -> tuple[Any, Any]:
    """Two operands, converted to the dtype that their result will have."""
    # The usual cases need no work: a float tensor with a Python number, or two tensors of one dtype.
    first, second = getattr(a, "_array", None), getattr(b, "_array", None)
    if first is not None and second is not None:
        if first.dtype is second.dtype and (not to_float or first.dtype.kind == "f"):
            return a, b
    elif first is not None:
        if (type(b) is float or type(b) is int) and first.dtype.kind == "f":
            return a, b if first.itemsize > 2 else beside_halves(b)
        if isinstance(b, np.ndarray):
            a.numpy()  # PyTorch leaves this case to NumPy, which cannot take a tensor that requires grad
            b = wrap(np.array(b, np.result_type(first.dtype, b)))
            a = convert(a, b.dtype)
    elif second is not None and (type(a) is float or type(a) is int) and second.dtype.kind == "f":
        return a if second.itemsize > 2 else beside_halves(a), b
    common = result_type(a, b)
    if to_float and not common.is_floating_point:
        common = dtypes.get_default_dtype()
    return as_operand(a, common), as_operand(b, common)


def as_operand(value: Operand, dtype: dtypes.dtype) -> Tensor:
    """A tensor or a number as a tensor of this dtype."""
    if is_tensor(value):
        return convert(value, dtype)
    return wrap(quietly().run(np.array(as_number(value)).astype, dtype.numpy))


def storable(value: Any, dtype: dtypes.dtype) -> Any:
    """A number that is to be stored as `dtype`, which must be able to hold it."""
    number = as_number(value)
    if dtype.is_floating_point:
        fits = not _LARGEST[dtype] < abs(number) < np.inf
    elif dtype is dtypes.bool_:
        return bool(number)
    else:
        limits = np.iinfo(dtype.numpy)
        wraps_round = isinstance(number, int) and dtype is dtypes.uint8
        fits = (-limits.max if wraps_round else limits.min) <= number <= limits.max
    if not fits:
        raise RuntimeError(f"value {number} cannot be converted to type {dtype} without overflow")
    return number if dtype.is_floating_point else int(number) % 256 if dtype is dtypes.uint8 else int(number)


_LARGEST = {d: float(np.finfo(d.numpy).max) for d in (dtypes.float16, dtypes.float32, dtypes.float64)}


def as_axis(dim: int, ndim: int) -> int:
    """A dimension that may be negative, as an axis from 0. A 0-d tensor accepts 0 and -1."""
    rank = ndim or 1
    if type(dim) is not int:
        dim = operator.index(dim)
    if not -rank <= dim < rank:
        raise IndexError(
            f"Dimension out of range (expected to be in range of [{-rank}, {rank - 1}], but got {dim})"
        )
    return dim % rank


def as_axes(dim: Dims, ndim: int) -> tuple[int, ...]:
    """The axes that a reduction covers. None, or an empty list, means all of them."""
    if dim is None:
        return tuple(range(ndim))
    if not isinstance(dim, _SEQUENCES):
        axes: tuple[int, ...] = (as_axis(cast(int, dim), ndim),)
    else:
        axes = tuple([as_axis(each, ndim) for each in dim]) or tuple(range(ndim))
        if len(set(axes)) < len(axes):
            raise RuntimeError(f"a dim appears multiple times in the list of dims {list(dim)}")
    return axes if ndim else ()


def keepdim_error(keepdim: Any) -> TypeError:
    """The error for `x.sum(0, 1)`, which looks as if it named two dimensions."""
    return TypeError(
        f"argument 'keepdim' must be bool, not {type(keepdim).__name__}. "
        "To reduce several dimensions, give them as one tuple: x.sum((0, 1))."
    )


def as_sizes(sizes: Sequence[Any]) -> tuple[int, ...]:
    """Sizes given either as `f(2, 3)` or as `f((2, 3))`."""
    if len(sizes) == 1 and isinstance(sizes[0], _SEQUENCES):
        sizes = sizes[0]
    return tuple(map(operator.index, sizes))


def torch_keywords(function: F) -> F:
    """Let a function take PyTorch's `out=`, and NumPy's spellings `axis=` and `keepdims=`."""

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if not kwargs or _EXTRA_KEYWORDS.isdisjoint(kwargs):
            return function(*args, **kwargs)
        out = kwargs.pop("out", None)
        for theirs, ours in (("axis", "dim"), ("keepdims", "keepdim")):
            if theirs in kwargs and ours not in kwargs:
                kwargs[ours] = kwargs.pop(theirs)
        result = function(*args, **kwargs)
        if out is None:
            return result
        if is_tensor(result):
            return _deliver(result, out)
        return type(result)(*(_deliver(*pair) for pair in zip(result, out, strict=True)))

    return cast(F, call)


_EXTRA_KEYWORDS = frozenset(("out", "axis", "keepdims"))


def _deliver(result: Tensor, out: Tensor) -> Tensor:
    if result.requires_grad:
        raise RuntimeError("functions with out=... arguments don't support automatic differentiation")
    if not dtypes.can_cast(result.dtype, tensor_only(out).dtype):
        raise RuntimeError(f"result type {result.dtype} can't be cast to the desired output type {out.dtype}")
    if out.shape != result.shape:
        out.data = out.new_empty(result.shape)
    return out.copy_(result)


def scaled(a: Any, b: Any, alpha: float) -> tuple[Any, Any]:
    """Two promoted operands, with the second multiplied by an `alpha=` argument."""
    alpha = as_number(alpha)
    if isinstance(alpha, float) and not result_type(a, b).is_floating_point:
        raise RuntimeError("For integral input tensors, argument alpha must not be a floating point number.")
    if alpha == 1:
        return a, b
    return a, convert(b * alpha, b.dtype) if is_tensor(b) else b * alpha


def with_dtype(x: Tensor, dtype: Any) -> Tensor:
    """The operand of a function that takes an optional `dtype=` to compute in."""
    return tensor_only(x) if dtype is None else convert(tensor_only(x), dtypes.as_dtype(dtype))


def matrices_only(a: Tensor, name: str, square: bool = True) -> Tensor:
    """Refuse anything but a matrix of floats, or a stack of them."""
    if floats_only(a, name).ndim < 2 or (square and a.shape[-1] != a.shape[-2]):
        raise RuntimeError(f"{name} needs {'square ' * square}matrices, but got shape {list(a.shape)}")
    return a


def scale_first(function: Callable[..., Tensor], keyword: str, operands: int) -> Callable[..., Tensor]:
    """Let a method also take its scale before its operands, as older programs do: `p.add_(-lr, grad)`."""

    @functools.wraps(function)
    def call(input: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        if len(args) > operands:
            kwargs[keyword], args = args[0], args[1:]
        return function(input, *args, **kwargs)

    return call
