"""Making tensors: from data, or filled with a constant or a range."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tinygrad_edu import dtypes
from tinygrad_edu.autograd.op import Array
from tinygrad_edu.autograd.support import door
from tinygrad_edu.autograd.support.door import is_tensor, wrap
from tinygrad_edu.autograd.support.failures import quietly
from tinygrad_edu.autograd.support.layout import contiguous_format, in_memory_order_of, order_of_copy, strided
from tinygrad_edu.autograd.support.views import exposed
from tinygrad_edu.devices import require_cpu
from tinygrad_edu.ops.more.eigen import Complex
from tinygrad_edu.ops.operands import as_number, as_sizes, storable, tensor_only, torch_keywords, with_dtype
from tinygrad_edu.size import Size

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor

__all__ = [
    "arange", "as_tensor", "asarray", "empty", "empty_like", "eye", "from_numpy", "full", "full_like", "linspace",
    "logspace", "ones", "ones_like", "tensor", "tril_indices", "triu_indices", "zeros", "zeros_like",
]  # fmt: skip


def new_leaf(
    made: Tensor,
    device: Any = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
    layout: Any = None,
) -> Tensor:
    """A new tensor, with the options that every function here takes."""
    if device is not None:
        require_cpu(device)
    if layout is not None and layout != strided:
        raise TypeError(f"layout={layout!r} is not supported: every tensor is torch.strided")
    return made.requires_grad_() if requires_grad else made


def as_shape(sizes: Sequence[Any], size: Any = None) -> tuple[int, ...]:
    """The shape of a new tensor, given as `f(2, 3)`, `f((2, 3))` or `f(size=(2, 3))`."""
    if not sizes and size is None:
        raise TypeError("a size is needed, as in zeros(2, 3), or zeros(()) for a single number")
    shape = as_sizes(sizes if size is None else (size,))
    if shape and min(shape) < 0:
        raise RuntimeError(f"Trying to create tensor with negative dimension: {list(shape)}")
    return shape


def _inferred_dtype(data: Any) -> dtypes.dtype:
    if isinstance(data, np.ndarray | np.generic):
        return dtypes.from_numpy_dtype(data.dtype)
    if isinstance(data, int | float):
        return dtypes.of_number(data)
    if is_tensor(data):
        return data.dtype
    if isinstance(data, str):
        raise TypeError(f"a tensor holds numbers, not text such as {data!r}")
    if not hasattr(data, "__len__") or not hasattr(data, "__getitem__") or isinstance(data, dict):
        raise RuntimeError(
            f"Could not infer dtype of {type(data).__name__}: a tensor needs numbers, or lists of them"
        )
    if getattr(data, "ndim", 0) == 1 and data.dtype.kind in "biuf":  # such as a pandas column
        return _inferred_dtype(np.asarray(data))
    samples = {type(item): item for item in data}
    if not all(issubclass(kind, int | float | np.generic) for kind in samples):
        if str in samples:
            raise (ValueError if len(samples) == 1 else TypeError)(
                f"a tensor holds numbers, not text such as {samples[str]!r}"
            )
        samples = dict(enumerate(data))  # type: ignore[arg-type]
    found = {_inferred_dtype(item) for item in samples.values()}
    common = found.pop() if found else dtypes.get_default_dtype()
    for other in found:
        common = dtypes.promote_types(common, other)
    return common


def _without_tensors(data: Any) -> Any:
    if is_tensor(data):
        if data.numel() != 1:
            raise ValueError(
                "only one element tensors can be converted to Python scalars. Use stack() instead."
            )
        return data.item()
    if isinstance(data, list | tuple) and not _NUMBERS.issuperset(map(type, data)):
        return [_without_tensors(item) for item in data]
    return data


_NUMBERS = {bool, int, float}


def to_array(data: Any, dtype: Any = None) -> Array:
    """A copy of a number, nested lists or an array, as an ndarray of PyTorch's choice of dtype."""
    if isinstance(data, np.ndarray):
        converts = dtype is not None and data.dtype.kind in "biuf"
        wanted = (dtypes.as_dtype(dtype) if converts else dtypes.from_numpy_dtype(data.dtype)).numpy
        return quietly().run(np.array, data, wanted, order=order_of_copy(data))
    wanted = dtypes.as_dtype(dtype, _inferred_dtype(data)).numpy
    try:
        return quietly().run(np.array, _without_tensors(data), wanted)
    except OverflowError as error:
        kind = ValueError if wanted == np.int64 else RuntimeError
        raise kind(f"a value cannot be converted to type {wanted} without overflow: {error}") from None


def _copy_of(data: Any, dtype: Any) -> Tensor:
    if not is_tensor(data):
        return wrap(to_array(data, dtype))
    exposed(data)
    return door.compute(to_array, data, dtype, cut_by="tensor(...)")


def tensor(data: Any, *, dtype: Any = None, **options: Any) -> Tensor:
    """A tensor holding a copy of `data`. Python floats become float32, and NumPy arrays keep their type."""
    if type(data) is complex and dtype is None:  # one of `eig`'s numbers, whose size is wanted
        return Complex(tensor(data.real), tensor(data.imag))  # type: ignore[return-value]
    return new_leaf(_copy_of(data, dtype), **options)


def from_numpy(ndarray: Any) -> Tensor:
    """A tensor that shares memory with a NumPy array."""
    if not isinstance(ndarray, np.ndarray):
        raise TypeError(f"expected np.ndarray (got {type(ndarray).__name__})")
    dtypes.from_numpy_dtype(ndarray.dtype)
    if not ndarray.flags.c_contiguous and min(ndarray.strides) < 0:
        raise ValueError(
            "At least one stride in the given numpy array is negative. Pass array.copy() instead."
        )
    return door.share(ndarray)


def as_tensor(data: Any, dtype: Any = None, device: Any = None) -> Tensor:
    """`data` as a tensor, sharing its memory where that is possible."""
    require_cpu(device)
    if isinstance(data, np.ndarray):
        data = from_numpy(data)
    return with_dtype(data, dtype) if is_tensor(data) else tensor(data, dtype=dtype)


def asarray(
    obj: Any,
    *,
    dtype: Any = None,
    device: Any = None,
    copy: bool | None = None,
    requires_grad: bool | None = None,
) -> Tensor:
    """`as_tensor`, which with `copy` never shares memory."""
    made = as_tensor(obj, dtype, device)
    return new_leaf(made.clone() if copy else made, requires_grad=bool(requires_grad))


@torch_keywords
def zeros(*sizes: Any, size: Any = None, dtype: Any = None, **options: Any) -> Tensor:
    """A tensor of zeros."""
    return new_leaf(door.compute(np.zeros, as_shape(sizes, size), dtypes.as_dtype(dtype).numpy), **options)


@torch_keywords
def ones(*sizes: Any, size: Any = None, dtype: Any = None, **options: Any) -> Tensor:
    """A tensor of ones."""
    return new_leaf(door.compute(np.ones, as_shape(sizes, size), dtypes.as_dtype(dtype).numpy), **options)


def empty(*sizes: Any, memory_format: Any = None, **options: Any) -> Tensor:
    """A tensor to be filled later. It holds zeros here, but PyTorch's holds whatever was in memory."""
    return zeros(*sizes, **options)


@torch_keywords
def full(size: Sequence[int], fill_value: Any, *, dtype: Any = None, **options: Any) -> Tensor:
    """A tensor with `fill_value` everywhere."""
    if not isinstance(size, tuple | list):
        raise TypeError(f"full(): size must be a tuple of ints, not {type(size).__name__}")
    chosen = dtypes.as_dtype(dtype, dtypes.of_number(as_number(fill_value)))
    return new_leaf(
        door.compute(np.full, as_shape((size,)), storable(fill_value, chosen), chosen.numpy), **options
    )


def like(input: Tensor, options: dict[str, Any]) -> dict[str, Any]:
    """The options for a tensor of the same dtype as `input`, unless they name another."""
    return options | {"dtype": options.get("dtype") or tensor_only(input).dtype}


def made_like(make: Callable[..., Tensor], input: Tensor, options: dict[str, Any]) -> Tensor:
    """`make(size=input.shape)`, with the dtype of `input` and the same order of axes in memory."""
    keeps_order = options.pop("memory_format", None) != contiguous_format
    made = make(size=tensor_only(input)._array.shape, **like(input, options))
    if keeps_order and not input.is_contiguous():
        made._array = door.compute(in_memory_order_of, input._array, made)._array
    return made


def zeros_like(input: Tensor, **options: Any) -> Tensor:
    """Zeros, with the shape and dtype of `input`."""
    return made_like(zeros, input, options)


def ones_like(input: Tensor, **options: Any) -> Tensor:
    """Ones, with the shape and dtype of `input`."""
    return made_like(ones, input, options)


def empty_like(input: Tensor, **options: Any) -> Tensor:
    """A tensor to be filled later, with the shape and dtype of `input`."""
    return zeros_like(input, **options)


def full_like(input: Tensor, fill_value: Any, **options: Any) -> Tensor:
    """`fill_value` everywhere, with the shape and dtype of `input`."""
    return made_like(full, input, options | {"fill_value": fill_value})


def new_zeros(input: Tensor, *sizes: Any, **options: Any) -> Tensor:
    """Zeros with this tensor's dtype."""
    return zeros(*sizes, **like(input, options))


def new_ones(input: Tensor, *sizes: Any, **options: Any) -> Tensor:
    """Ones with this tensor's dtype."""
    return ones(*sizes, **like(input, options))


def new_full(input: Tensor, size: Sequence[int], fill_value: Any, **options: Any) -> Tensor:
    """`fill_value` everywhere, with this tensor's dtype."""
    return full(size, fill_value, **like(input, options))


def new_tensor(input: Tensor, data: Any, **options: Any) -> Tensor:
    """A copy of `data` with this tensor's dtype."""
    return tensor(data, **like(input, options))


def from_sizes_or_data(args: Sequence[Any], dtype: dtypes.dtype) -> Tensor:
    """What `Tensor(...)` makes. It takes either sizes or data."""
    if all(isinstance(arg, int | np.integer) for arg in args) or isinstance(args[0], Size):
        return zeros(*args or (0,), dtype=dtype)
    if len(args) > 1 or isinstance(args[0], float | np.floating):
        raise TypeError("Tensor() takes sizes, or one sequence of data. For a single number use tensor().")
    if isinstance(args[0], np.ndarray) and args[0].dtype == dtype.numpy:
        return from_numpy(args[0])
    return _copy_of(args[0], dtype)


@torch_keywords
def eye(n: int, m: int | None = None, *, dtype: Any = None, **options: Any) -> Tensor:
    """Ones on the diagonal and zeros elsewhere."""
    rows, columns = as_shape((n, n if m is None else m))
    return new_leaf(wrap(np.eye(rows, columns, dtype=dtypes.as_dtype(dtype).numpy)), **options)


@torch_keywords
def arange(start: Any = None, end: Any = None, step: Any = 1, *, dtype: Any = None, **options: Any) -> Tensor:
    """The numbers from `start` up to, but without, `end`."""
    start, end, step = map(
        as_number, (0, start, step) if end is None else (0 if start is None else start, end, step)
    )
    if step == 0 or (end - start) * step < 0 or not math.isfinite(end - start):
        raise RuntimeError(f"arange cannot get from {start} to {end} in steps of {step}")
    whole = not any(isinstance(number, float) for number in (start, end, step))
    wanted = dtypes.as_dtype(dtype, dtypes.int64 if whole else None).numpy
    if wanted == np.int64 and not whole:  # PyTorch drops the fractions first
        return arange(int(start), int(end), int(step), **options)
    if whole:
        return new_leaf(wrap(np.arange(start, end, step).astype(wanted, copy=False)), **options)
    positions = np.arange(math.ceil((end - start) / step))
    values = start + step * positions if wanted.kind == "f" else int(start) + int(step) * positions
    return new_leaf(wrap(values.astype(wanted)), **options)


def _ends(start: Any, end: Any, dtype: Any) -> tuple[Any, Any]:
    """The ends of a range. For a range of integers they lose their fractions first, as in PyTorch."""
    kind = float if dtypes.as_dtype(dtype).is_floating_point else int
    return kind(as_number(start)), kind(as_number(end))


@torch_keywords
def linspace(start: Any, end: Any, steps: int, *, dtype: Any = None, **options: Any) -> Tensor:
    """`steps` evenly spaced numbers from `start` to `end`, both included."""
    wanted, (count,) = dtypes.as_dtype(dtype).numpy, as_shape((steps,))
    exact = wanted.type if wanted.kind == "f" else np.float64
    first, last = map(exact, _ends(start, end, dtype))
    step, positions = float((last - first) / exact(max(count - 1, 1))), np.arange(count)
    # Each half is measured from its own end, as in PyTorch, so that both ends are exact.
    values = np.where(positions < max(count // 2, 1), first + step * positions, last - step * positions[::-1])
    return new_leaf(wrap(values.astype(wanted)), **options)


@torch_keywords
def logspace(
    start: Any, end: Any, steps: int, base: float = 10.0, *, dtype: Any = None, **options: Any
) -> Tensor:
    """`steps` numbers from base**start to base**end, evenly spaced on a log scale."""
    exponents = linspace(*_ends(start, end, dtype), steps, dtype=dtypes.float64)._array
    return new_leaf(wrap((base**exponents).astype(dtypes.as_dtype(dtype).numpy)), **options)


def tril_indices(row: int, col: int, offset: int = 0, *, dtype: Any = None, **options: Any) -> Tensor:
    """The rows and the columns of the lower triangle of a matrix."""
    return tensor(np.array(np.tril_indices(row, offset, col)), dtype=dtype or dtypes.int64, **options)


def triu_indices(row: int, col: int, offset: int = 0, *, dtype: Any = None, **options: Any) -> Tensor:
    """The rows and the columns of the upper triangle of a matrix."""
    return tensor(np.array(np.triu_indices(row, offset, col)), dtype=dtype or dtypes.int64, **options)
