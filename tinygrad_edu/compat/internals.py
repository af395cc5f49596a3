"""Private names of PyTorch that libraries, and people who write their own layers, use all the same."""

from collections.abc import Iterable
from functools import partial

from tinygrad_edu.compat.absent import do_nothing

_log_api_usage_once = do_nothing
_size_1_t = _size_2_t = _size_3_t = int | tuple[int, ...]


def _repeated(count: int, size: int | Iterable[int]) -> tuple[int, ...]:
    return tuple(size) if isinstance(size, Iterable) else (size,) * count


_single, _pair, _triple, _quadruple = (partial(_repeated, count) for count in (1, 2, 3, 4))
