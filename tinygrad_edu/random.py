"""Random tensors. For the same seed they hold the same numbers as PyTorch's on the CPU."""

from __future__ import annotations

import contextlib
import functools
import math
import operator
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from tinygrad_edu import dtypes
from tinygrad_edu.autograd.op import Array
from tinygrad_edu.autograd.support import door
from tinygrad_edu.autograd.support.door import is_tensor
from tinygrad_edu.autograd.support.layout import in_memory_order_of
from tinygrad_edu.autograd.support.views import exposed
from tinygrad_edu.generator import Generator, default_generator, initial_seed, manual_seed, seed
from tinygrad_edu.ops import writes
from tinygrad_edu.ops.creation import as_shape, like, made_like, new_leaf, zeros_like
from tinygrad_edu.ops.more.rounding import Step
from tinygrad_edu.ops.operands import Operand, as_number, floats_only, tensor_only, torch_keywords
from tinygrad_edu.ops.views import broadcast_shapes

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor

__all__ = ["fork_rng", "get_rng_state", "initial_seed", "manual_seed", "seed", "set_rng_state"]


def get_rng_state() -> Tensor:
    """The state of the default generator."""
    return default_generator.get_state()


def set_rng_state(new_state: Tensor) -> None:
    """Put the default generator back in a state from `get_rng_state`."""
    default_generator.set_state(new_state)


@contextlib.contextmanager
def fork_rng(devices: Any = None, enabled: bool = True, *, device_type: Any = None) -> Iterator[None]:
    """Whatever is drawn inside this block, the default generator afterwards goes on as if nothing had been."""
    state = get_rng_state()
    try:
        yield
    finally:
        if enabled:
            set_rng_state(state)


def _float_type(dtype: Any) -> np.dtype[Any]:
    chosen = dtypes.as_dtype(dtype)
    if not chosen.is_floating_point:
        raise NotImplementedError(f"this distribution needs a floating point dtype, not {chosen}")
    return chosen.numpy


def _limits(dtype: np.dtype[Any]) -> tuple[int, int]:
    return (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)


def _drawn(draw: Callable[..., Array], shape: tuple[int, ...], *settings: Any) -> Array:
    return draw(math.prod(shape), *settings).reshape(shape)


def _integers(count: int, generator: Generator | None, low: int, high: int, dtype: np.dtype[Any]) -> Array:
    if dtype != np.int64 and dtype.kind != "f":
        least, most = _limits(dtype)
        if low < least or high - 1 > most:
            raise RuntimeError(f"the integers from {low} to {high - 1} are out of bounds for {dtype}")
    return (generator or default_generator).integers(count, low, high).astype(dtype, copy=False)


@torch_keywords
def rand(
    *sizes: Any, size: Any = None, generator: Generator | None = None, dtype: Any = None, **options: Any
) -> Tensor:
    """Numbers drawn evenly from [0, 1)."""
    source = generator or default_generator
    return new_leaf(
        door.compute(_drawn, source.uniform, as_shape(sizes, size), _float_type(dtype)), **options
    )


@torch_keywords
def randn(
    *sizes: Any, size: Any = None, generator: Generator | None = None, dtype: Any = None, **options: Any
) -> Tensor:
    """Numbers from the standard normal distribution."""
    source = generator or default_generator
    return new_leaf(door.compute(_drawn, source.normal, as_shape(sizes, size), _float_type(dtype)), **options)


@torch_keywords
def randint(
    *args: Any,
    low: Any = 0,
    high: Any = None,
    size: Any = None,
    generator: Generator | None = None,
    dtype: Any = None,
    **options: Any,
) -> Tensor:
    """randint(low=0, high, size): integers from `low` up to, but without, `high`."""
    bounds = list(args)
    size = bounds.pop() if size is None and bounds else size
    high = bounds.pop() if high is None and bounds else high
    low = bounds.pop() if bounds else low
    if bounds or high is None or not isinstance(size, tuple | list):
        raise TypeError("randint takes (high, size) or (low, high, size), where size is a tuple such as (3,)")
    shape, chosen = as_shape((size,)), dtypes.as_dtype(dtype, dtypes.int64).numpy
    return new_leaf(door.compute(_drawn, _integers, shape, generator, low, high, chosen), **options)


@torch_keywords
def randperm(n: int, *, generator: Generator | None = None, dtype: Any = None, **options: Any) -> Tensor:
    """The integers from 0 to n - 1 in random order."""
    source, (count,) = generator or default_generator, as_shape((n,))
    chosen = dtypes.as_dtype(dtype, dtypes.int64).numpy
    return new_leaf(door.compute(lambda: np.array(source.permutation(count), chosen)), **options)


def rand_like(input: Tensor, **options: Any) -> Tensor:
    """`rand`, with the shape and dtype of `input`."""
    return made_like(rand, input, options)


def randn_like(input: Tensor, **options: Any) -> Tensor:
    """`randn`, with the shape and dtype of `input`."""
    if tensor_only(input).is_contiguous():
        return made_like(randn, input, options)
    generator, requires_grad = options.pop("generator", None), options.pop("requires_grad", False)
    return normal_(zeros_like(input, **options), generator=generator).requires_grad_(requires_grad)


def randint_like(input: Tensor, *bounds: int, **options: Any) -> Tensor:
    """`randint`, with the shape and dtype of `input`."""
    return made_like(functools.partial(randint, *bounds), input, options)


@torch_keywords
def normal(
    mean: Operand = 0.0,
    std: Operand = 1.0,
    size: Any = None,
    *,
    generator: Generator | None = None,
    **options: Any,
) -> Tensor:
    """Normal numbers. Give tensors of means or deviations, or two numbers and a `size`."""
    tensors = [floats_only(value, "normal") for value in (mean, std) if is_tensor(value)]
    center, scale = (value if is_tensor(value) else as_number(value) for value in (mean, std))
    if not door.read(lambda scale: bool(np.all(scale >= 0)), scale):
        raise RuntimeError("normal expects all elements of std >= 0.0")
    if tensors:
        size, options = broadcast_shapes(*(x.shape for x in tensors)), like(tensors[0], options)
    noise = randn(size=size, generator=generator, **options)
    door.write(operator.imul, noise, scale)
    door.write(operator.iadd, noise, center)
    return _without_slope("NormalBackward1", noise, *tensors)


def _without_slope(label: str, sample: Tensor, *parameters: Tensor) -> Tensor:
    """A sample joins the graph of its parameters with a gradient of zero: sampling has no derivative."""
    if not any(parameter.requires_grad for parameter in parameters):
        return sample
    return Step(lambda drawn, *_: drawn, label).apply(sample.detach(), *parameters)


@torch_keywords
def bernoulli(input: Tensor, p: float | None = None, *, generator: Generator | None = None) -> Tensor:
    """1 with the probability in each element of `input` (or with probability `p`), and otherwise 0."""
    hits = bernoulli_(
        tensor_only(input).new_zeros(input.shape), input if p is None else p, generator=generator
    )
    return _without_slope("BernoulliBackward0", hits, input)


def poisson(input: Tensor, generator: Generator | None = None) -> Tensor:
    """Counts of events, at the rate in each element of `input`."""
    floats_only(input, "poisson", NotImplementedError)
    return _without_slope(
        "PoissonBackward0", door.compute(_poisson, input, generator or default_generator), input
    )


def _poisson(rates: Array, source: Generator) -> Array:
    if not np.all((rates >= 0) & (rates < np.inf)):
        raise RuntimeError("invalid Poisson rate, expected rate to be non-negative")
    return np.array([source.poisson(rate) for rate in rates.ravel().tolist()], rates.dtype).reshape(
        rates.shape
    )


@torch_keywords
def multinomial(
    input: Tensor, num_samples: int, replacement: bool = False, *, generator: Generator | None = None
) -> Tensor:
    """Draw positions, in proportion to the weights in each row of `input`."""
    exposed(floats_only(input, "multinomial"))
    return door.compute(_multinomial, input, num_samples, replacement, generator or default_generator)


def _multinomial(weights: Array, num_samples: int, replacement: bool, source: Generator) -> Array:
    if weights.ndim not in (1, 2):
        raise RuntimeError("multinomial: the weights must have 1 or 2 dimensions")
    if num_samples <= 0 or not weights.shape[-1] or (not replacement and num_samples > weights.shape[-1]):
        raise RuntimeError(f"cannot draw {num_samples} samples from {weights.shape[-1]} categories")
    largest = weights.max(axis=-1)
    if weights.size and not (weights.min() >= 0 and largest.max() < np.inf):
        raise RuntimeError("probability tensor contains either `inf`, `nan` or element < 0")
    if not largest.all():
        raise RuntimeError("invalid multinomial distribution (sum of probabilities <= 0)")
    if num_samples == 1 or not replacement:  # a race: each category arrives after an exponential wait
        waits = in_memory_order_of(weights, source.exponential(weights.size).astype(weights.dtype))
        speeds = weights / waits
        if num_samples == 1:
            return speeds.argmax(-1, keepdims=True).astype(np.int64, "C")
        return (-speeds).argsort(-1, kind="stable")[..., :num_samples].astype(np.int64, "C")
    totals = np.atleast_2d(weights).cumsum(-1)
    picks = [np.searchsorted(row / row[-1], source.uniform(num_samples)) for row in totals]
    return np.array(picks, np.int64).reshape(*weights.shape[:-1], num_samples)


def _fill(x: Tensor, draw: Callable[[int], Array]) -> Tensor:
    """Store `draw(count)` in the order that the elements lie in memory, as PyTorch does."""
    writes.check_no_overlap(x)
    return writes.write(x, (...,), door.compute(_drawn_like, exposed(x), x.numel(), draw))


def _drawn_like(x: Array, count: int, draw: Callable[[int], Array]) -> Array:
    return in_memory_order_of(x, draw(count)).astype(x.dtype, copy=False)


def _from(given: Any, keywords: dict[str, Any]) -> Any:
    """PyTorch calls a lower limit `from`, which in Python can only arrive in **keywords."""
    if unknown := keywords.keys() - {"from"}:
        raise TypeError(f"unexpected keyword arguments {sorted(unknown)}: the limits are called from and to")
    return keywords.get("from", given)


def uniform_(
    self: Tensor, low: float = 0, /, to: float = 1, *, generator: Generator | None = None, **keywords: Any
) -> Tensor:
    """uniform_(from=0, to=1): fill with numbers drawn evenly from that range."""
    dtype = np.promote_types(_float_type(self.dtype), np.float32)
    low, high = dtype.type(as_number(_from(low, keywords))), dtype.type(as_number(to))
    if not low <= high:
        raise RuntimeError(f"uniform_ expects to return a [from, to) range, but found from={low} > to={high}")
    source, span = generator or default_generator, float(high - low)
    # In float64, so that it is rounded once, at the end.
    return _fill(self, lambda count: source.uniform(count, dtype).astype(np.float64) * span + float(low))


def normal_(self: Tensor, mean: float = 0, std: float = 1, *, generator: Generator | None = None) -> Tensor:
    """Fill with normal numbers."""
    if std < 0:
        raise RuntimeError(f"normal expects std >= 0.0, but found std {std}")
    source, dtype = generator or default_generator, _float_type(self.dtype)
    center, scale, in_blocks = as_number(mean), as_number(std), self.is_contiguous()
    return _fill(self, lambda count: source.normal(count, dtype, in_blocks) * scale + center)


def bernoulli_(self: Tensor, p: Operand = 0.5, *, generator: Generator | None = None) -> Tensor:
    """Fill with 1 with probability `p`, and otherwise 0."""
    source = generator or default_generator
    if not is_tensor(p):
        return _fill(self, lambda count: _hits(np.broadcast_to(np.float64(p), count), source))
    chances = floats_only(p, "bernoulli", NotImplementedError).detach().expand(self.shape)
    return self.copy_(door.compute(_hits, chances, source))


def _hits(chances: Array, source: Generator) -> Array:
    if not np.all((chances >= 0) & (chances <= 1)):
        raise RuntimeError("bernoulli expects every probability to be in [0, 1]")
    return _drawn(source.uniform, chances.shape, np.promote_types(chances.dtype, np.float32)) < chances


def exponential_(self: Tensor, lambd: float = 1, *, generator: Generator | None = None) -> Tensor:
    """Fill with exponential waiting times at rate `lambd`."""
    if not lambd > 0:
        raise RuntimeError(f"exponential_ expects lambda > 0.0, but found lambda={lambd}")
    source = generator or default_generator
    return _fill(floats_only(self, "exponential_"), lambda count: source.exponential(count) / lambd)


def log_normal_(
    self: Tensor, mean: float = 1, std: float = 2, *, generator: Generator | None = None
) -> Tensor:
    """Fill with numbers whose logarithms are normal."""
    if not std > 0:
        raise RuntimeError(f"log_normal_ expects std > 0.0, but found std={std}")
    source = generator or default_generator
    floats_only(self, "log_normal_", NotImplementedError)
    return _fill(self, lambda count: np.exp(mean + std * source.normal(count, np.dtype(np.float64), False)))


def random_(
    self: Tensor, *bounds: int, to: int | None = None, generator: Generator | None = None, **keywords: Any
) -> Tensor:
    """random_(from=0, to): fill with integers, by default up to the largest that the dtype holds exactly."""
    source, dtype = generator or default_generator, self._array.dtype
    if limits := [*bounds] if to is None else [*bounds, to]:
        low, high = [_from(0, keywords), *limits][-2:]
        return _fill(self, lambda count: _integers(count, source, low, high, dtype))
    largest = 2 ** (np.finfo(dtype).nmant + 1) if dtype.kind == "f" else _limits(dtype)[1]
    words = source.double_words if dtype.itemsize == 8 else source.words
    return _fill(self, lambda count: words(count) % np.uint64(largest + 1))
