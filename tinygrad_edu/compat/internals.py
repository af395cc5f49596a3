"""Private names of PyTorch that libraries, and people who write their own layers, use all the same."""

import io
from collections.abc import Iterable
from functools import partial
from typing import Any

from tinygrad_edu.compat.absent import do_nothing
from tinygrad_edu.serialization import load, tensors

_log_api_usage_once = do_nothing
_size_1_t = _size_2_t = _size_3_t = int | tuple[int, ...]


def _repeated(count: int, size: int | Iterable[int]) -> tuple[int, ...]:
    return tuple(size) if isinstance(size, Iterable) else (size,) * count


def _ntuple(count: int, name: str = "") -> Any:
    return partial(_repeated, count)


_single, _pair, _triple, _quadruple = map(_ntuple, (1, 2, 3, 4))


# What the `pickle` module calls for a tensor that it pickled under PyTorch.
_rebuild_tensor_v2 = tensors.rebuild_tensor
_rebuild_parameter = tensors.PYTORCH_NAMES["torch._utils._rebuild_parameter"]


def _load_from_bytes(data: bytes) -> Any:
    return load(io.BytesIO(data))


def consume_prefix_in_state_dict_if_present(state_dict: dict[str, Any], prefix: str) -> None:
    """Take a prefix, such as DataParallel's "module.", off the keys that have it."""
    for key in [key for key in state_dict if key.startswith(prefix)]:
        state_dict[key.removeprefix(prefix)] = state_dict.pop(key)
