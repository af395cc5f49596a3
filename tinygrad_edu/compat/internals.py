"""Private names of `torch.nn` that people who write their own layers import all the same."""

from collections.abc import Iterable
from functools import partial

_size_1_t = _size_2_t = _size_3_t = int | tuple[int, ...]


def _repeated(count: int, size: int | Iterable[int]) -> tuple[int, ...]:
    return tuple(size) if isinstance(size, Iterable) else (size,) * count


_single, _pair, _triple, _quadruple = (partial(_repeated, count) for count in (1, 2, 3, 4))
