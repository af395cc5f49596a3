"""Logs for TensorBoard, written by tensorboardX."""

from __future__ import annotations

import functools
import os
import warnings
from typing import Any

from tinygrad_edu.autograd.support.door import is_tensor
from tinygrad_edu.extras import require

_RENAMED = {"log_dir": "logdir"}  # PyTorch's name for an attribute, and tensorboardX's


class SummaryWriter:
    """Has the methods of `tensorboardX.SummaryWriter` (`add_scalar`, `add_image`, ...), and takes tensors."""

    def __init__(
        self,
        log_dir: str | os.PathLike[str] | None = None,
        comment: str = "",
        purge_step: int | None = None,
        max_queue: int = 10,
        flush_secs: int = 120,
        filename_suffix: str = "",
    ) -> None:
        folder = None if log_dir is None else os.fspath(log_dir)
        self._writer = require("tensorboardX").SummaryWriter(
            folder, comment, purge_step, max_queue, flush_secs, filename_suffix
        )

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(f"'SummaryWriter' object has no attribute {name!r}")
        attribute = getattr(self._writer, _RENAMED.get(name, name))
        if not callable(attribute):
            return attribute

        @functools.wraps(attribute)
        def with_arrays(*args: Any, **options: Any) -> Any:
            return attribute(*_as_arrays(args), **_as_arrays(options))

        return with_arrays

    def add_graph(self, model: Any, input_to_model: Any = None, *args: Any, **options: Any) -> None:
        """Only warns: TensorBoard's graph view needs TorchScript. `debug.draw` draws a graph."""
        warnings.warn("add_graph writes nothing here. To see the graph, use debug.draw(loss).", stacklevel=2)

    def __enter__(self) -> SummaryWriter:
        return self

    def __exit__(self, *exception: object) -> None:
        self._writer.close()


def _as_arrays(value: Any) -> Any:
    if is_tensor(value):
        return value.detach().numpy() if value.ndim else value.item()
    if isinstance(value, dict):
        return {key: _as_arrays(item) for key, item in value.items()}
    return type(value)(map(_as_arrays, value)) if type(value) in (list, tuple) else value
