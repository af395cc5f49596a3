"""A write through `.data` to a value that the graph had saved, which PyTorch overlooks."""

from __future__ import annotations

from tinygrad_edu.autograd.op import Op
from tinygrad_edu.autograd.support.source import describe
from tinygrad_edu.autograd.support.storage import Storage
from tinygrad_edu.mistakes.warning import warn_once


def report_bypass(node: Op, storage: Storage) -> None:
    """Warn at the line that wrote."""
    warn_once(
        f"This write through .data changed a value that {type(node).__name__} saved at "
        f"{describe(node.source)}, so backward() uses the new value and the gradient is wrong. "
        "Call backward() before the write, or write to a clone().",
        storage.bypassed_by,
    )
