"""Pictures for the lessons. Where matplotlib or Graphviz is missing, a lesson says so once and goes on."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np

from tinygrad_edu import debug
from tinygrad_edu.exercises.expect import numbers_of
from tinygrad_edu.extras import MissingExtraError, require
from tinygrad_edu.tensor import Tensor


class _Nothing:
    """Stands in for a panel, and accepts whatever is drawn on it."""

    def __getattr__(self, name: str) -> _Nothing:
        return self

    def __call__(self, *arguments: Any, **keywords: Any) -> _Nothing:
        return self


@cache
def _pyplot() -> Any:
    try:
        return require("matplotlib.pyplot")
    except MissingExtraError:
        print("matplotlib is not to be had here, so this lesson goes on without its pictures.")
        return None


@contextmanager
def panels(*titles: str, x: str = "", y: str = "", height: float = 3.3) -> Iterator[Any]:
    """matplotlib's axes, side by side, one for each title. They are shown when the `with` block ends."""
    if (plt := _pyplot()) is None:
        yield _Nothing() if len(titles) == 1 else [_Nothing()] * len(titles)
        return
    size = min(2 + 3.4 * len(titles), 11), height
    figure, axes = plt.subplots(1, len(titles), figsize=size, squeeze=False, layout="constrained")
    for panel, title in zip(axes[0], titles, strict=True):
        panel.set(xlabel=x, ylabel=y)
        panel.set_title(title, fontsize=11)
        panel.spines[["top", "right"]].set_visible(False)
    yield axes[0, 0] if len(titles) == 1 else list(axes[0])
    for panel in axes[0]:
        if panel.get_legend_handles_labels()[0] and not panel.get_legend():
            panel.legend(fontsize=9)
    plt.show()
    plt.close(figure)


def show_images(rows: dict[str, Any], captions: dict[str, Sequence[Any]] | None = None) -> None:
    """A named row of pictures for each entry. A row with negative numbers is red above zero and blue below."""
    if (plt := _pyplot()) is None:
        return
    stacks = {name: np.array([numbers_of(image).squeeze() for image in row]) for name, row in rows.items()}
    columns = max(map(len, stacks.values()))
    size = 1.6 + 0.85 * columns, 0.1 + 0.85 * len(rows) + 0.22 * len(captions or ())
    figure, axes = plt.subplots(len(rows), columns, figsize=size, squeeze=False, layout="constrained")
    for line, (name, stack) in zip(axes, stacks.items(), strict=True):
        if stack.ndim == 2:  # flat rows of pixels
            stack = stack.reshape(len(stack), round(stack.shape[1] ** 0.5), -1)
        signed, largest = stack.min() < -1e-6, np.abs(stack).max()
        for at, panel in enumerate(line):
            panel.set(xticks=[], yticks=[], visible=at < len(stack))
            if at < len(stack):
                panel.imshow(
                    stack[at], "RdBu_r" if signed else "gray_r", vmin=-largest * signed, vmax=largest
                )
                if captions and name in captions:
                    panel.set_title(str(captions[name][at]), fontsize=9, pad=3)
        line[0].set_ylabel(name, rotation=0, ha="right", va="center", fontsize=10)
    plt.show()
    plt.close(figure)


def show_numbers(tables: dict[str, Any]) -> None:
    """Small named tables side by side, red above zero and blue below. They are printed if they cannot be drawn."""
    grids = {name: np.atleast_2d(numbers_of(table)) + 0.0 for name, table in tables.items()}
    grids = {name: grid.reshape(-1, grid.shape[-1]) for name, grid in grids.items()}
    if (plt := _pyplot()) is None:
        print(*(f"{name}\n{grid.round(2)}" for name, grid in grids.items()), sep="\n")
        return
    widths = [max(grid.shape[1], len(name) / 5) + 1 for name, grid in grids.items()]
    rows = max(map(len, grids.values()))
    size = 0.45 * sum(widths), 0.45 * rows + 0.4
    figure, axes = plt.subplots(1, len(grids), figsize=size, squeeze=False, width_ratios=widths)
    figure.subplots_adjust(left=0, right=1, bottom=0.02, top=1 - 0.35 / size[1], wspace=0)
    for panel, width, (name, grid) in zip(axes[0], widths, grids.items(), strict=True):
        limit = 2 * np.abs(grid).max() or 1  # pale enough for black figures
        panel.pcolormesh(grid, cmap="RdBu_r", vmin=-limit, vmax=limit, edgecolors="0.7", linewidth=0.5)
        for (row, column), value in np.ndenumerate(grid):
            panel.text(column + 0.5, row + 0.5, f"{round(value, 2) + 0.0:g}", ha="center", va="center")
        margin = (width - grid.shape[1]) / 2
        panel.set(xlim=(-margin, width - margin), ylim=(rows + 0.05, -0.05))
        panel.set_title(name, fontsize=10)
        panel.set_axis_off()
    plt.show()
    plt.close(figure)


def stepping_page(loss: Tensor) -> object:
    """`debug.draw(loss).interactive()`, for the last line of a cell. Without Graphviz it prints the same steps."""
    try:
        return debug.draw(loss).interactive()
    except MissingExtraError:
        print(f"Graphviz is not to be had here, so these are the steps in words.\n\n{debug.explain(loss)}")
        return None
