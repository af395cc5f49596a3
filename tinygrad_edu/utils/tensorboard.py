"""Logs for TensorBoard, written by tensorboardX."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable
from typing import Any

from tinygrad_edu.autograd.support.door import is_tensor
from tinygrad_edu.extras import require


def _passed_on(name: str) -> Callable[..., Any]:
    def method(self: SummaryWriter, /, *args: Any, **options: Any) -> Any:
        """The method of tensorboardX's writer, which takes the same arguments as PyTorch's."""
        return getattr(self._writer, name)(*_as_arrays(args), **_as_arrays(options))

    return method


class SummaryWriter:
    """Has the methods of PyTorch's writer (`add_scalar`, `add_image`, ...), and tensorboardX's others."""

    def __init__(
        self,
        log_dir: str | os.PathLike[str] | None = None,
        comment: str = "",
        purge_step: int | None = None,
        max_queue: int = 10,
        flush_secs: int = 120,
        filename_suffix: str = "",
    ) -> None:
        folder = os.fspath(log_dir) if log_dir else None
        self._writer = require("tensorboardX").SummaryWriter(
            folder, comment, purge_step, max_queue, flush_secs, filename_suffix
        )
        self.log_dir: str = self._writer.logdir

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(f"'SummaryWriter' object has no attribute {name!r}")
        attribute = getattr(self._writer, name)
        return _passed_on(name).__get__(self) if callable(attribute) else attribute

    add_scalars = _passed_on("add_scalars")
    add_histogram = _passed_on("add_histogram")
    add_image = _passed_on("add_image")
    add_images = _passed_on("add_images")
    add_figure = _passed_on("add_figure")
    add_text = _passed_on("add_text")
    add_embedding = _passed_on("add_embedding")
    add_pr_curve = _passed_on("add_pr_curve")
    flush = _passed_on("flush")
    close = _passed_on("close")

    def get_logdir(self) -> str:
        """The folder that the logs go to."""
        return self.log_dir

    def add_scalar(
        self,
        tag: str,
        scalar_value: Any,
        global_step: Any = None,
        walltime: float | None = None,
        new_style: bool = False,
        double_precision: bool = False,
    ) -> None:
        """Log one number, as a float32."""
        self._writer.add_scalar(tag, *_as_arrays((scalar_value, global_step)), walltime)

    def add_hparams(
        self,
        hparam_dict: dict[str, Any],
        metric_dict: dict[str, Any],
        hparam_domain_discrete: Any = None,
        run_name: str | None = None,
        global_step: Any = None,
    ) -> None:
        """Log settings and the scores that they gave, as a run in a folder below this one."""
        settings = {name: value for name, value in hparam_dict.items() if value is not None}
        self._writer.add_hparams(*_as_arrays((settings, metric_dict, run_name, global_step)))

    def add_image_with_boxes(
        self,
        tag: str,
        img_tensor: Any,
        box_tensor: Any,
        global_step: Any = None,
        walltime: float | None = None,
        rescale: float = 1,
        dataformats: str = "CHW",
        labels: Any = None,
    ) -> None:
        """Log an image with boxes drawn on it, each given as (xmin, ymin, xmax, ymax)."""
        arguments = _as_arrays((img_tensor, box_tensor, global_step))
        self._writer.add_image_with_boxes(tag, *arguments, walltime, dataformats, labels, rescale=rescale)

    def add_graph(self, model: Any, input_to_model: Any = None, *args: Any, **options: Any) -> None:
        """Only warns: TensorBoard's graph view needs TorchScript. `debug.draw` draws a graph."""
        warnings.warn("add_graph writes nothing here. To see the graph, use debug.draw(loss).", stacklevel=2)

    def __enter__(self) -> SummaryWriter:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _as_arrays(value: Any) -> Any:
    if is_tensor(value):
        return value.detach().numpy() if value.ndim else value.item()
    if isinstance(value, dict):
        return {key: _as_arrays(item) for key, item in value.items()}
    return type(value)(map(_as_arrays, value)) if type(value) in (list, tuple) else value
