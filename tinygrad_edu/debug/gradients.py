"""How large each layer's gradient is, which shows at a glance whether gradients vanish or explode."""

from __future__ import annotations

import math
import os
from typing import Any

from tinygrad_edu import extras, plots
from tinygrad_edu.debug import graph
from tinygrad_edu.debug.formatting import magnitude
from tinygrad_edu.debug.stepping import rehearse
from tinygrad_edu.errors import InputError
from tinygrad_edu.nn import Module
from tinygrad_edu.tensor import Tensor


def gradient_sizes(model: Module, loss: Tensor | None = None) -> dict[str, float | None]:
    """The root mean square of each trainable parameter's gradient by name, or None where it has none.

    The gradients are those of `loss` if its `backward()` is still to come, and otherwise those in `.grad`.
    """
    trainable = {name: each for name, each in model.named_parameters() if each.requires_grad}
    if loss is not None and not graph.is_freed(nodes := graph.graph_of(loss)):
        visits = rehearse(loss, nodes) if nodes else ()
        sizes = {visit.node: magnitude(visit.grad) for visit in visits if not visit.node.parents}
        return {name: sizes.get(each._current_node()) for name, each in trainable.items()}
    return {
        name: None if each.grad is None else magnitude(each.grad._array) for name, each in trainable.items()
    }


def plot_gradients(
    model: Module, loss: Tensor | None = None, path: str | os.PathLike[str] | None = None
) -> Any:
    """A matplotlib Figure of `gradient_sizes` as bars on a log scale, saved to `path` if one is given."""
    sizes = gradient_sizes(model, loss)
    if all(size is None for size in sizes.values()):
        raise InputError("No parameter has a gradient. Pass the loss, or call backward() before zero_grad().")
    pyplot = extras.require("matplotlib.pyplot")  # a notebook shows figures only once pyplot has made one
    figure, axes = pyplot.subplots(figsize=(7, 1.2 + 0.24 * len(sizes)), layout="constrained")
    pyplot.close(figure)  # the caller holds it; otherwise a notebook would show it twice
    plotted = [size for size in sizes.values() if size and math.isfinite(size)] or [1.0]
    floor = min(plotted) / 10
    for row, (name, size) in enumerate(sizes.items()):
        has_bar = bool(size and math.isfinite(size))
        if has_bar:
            axes.barh(row, size, color="#93c5fd" if "bias" in name else "#2563eb")
        label = " no gradient" if size is None else f" {size:.2g}"
        color = "#334155" if has_bar else "#dc2626"
        axes.text(size if has_bar else floor, row, label, va="center", fontsize=8, color=color)
    span = max(plotted) / floor
    axes.set(xscale="log", xlim=(floor, max(plotted) * span**0.13), ylim=(len(sizes) - 0.4, -0.6))
    axes.set(xlabel="root mean square of the gradient", title="Gradient size by layer")
    axes.set_yticks(range(len(sizes)), list(sizes), fontsize=9, parse_math=False)
    if path is not None:
        plots.save(figure, path)
    return figure
