"""Plots of training and its results. Each function returns a matplotlib Figure, which `save` writes."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from tinygrad_edu.autograd.op import Array
from tinygrad_edu.autograd.support.door import is_tensor
from tinygrad_edu.errors import InputError
from tinygrad_edu.extras import require
from tinygrad_edu.files import atomic_write

Figure: TypeAlias = Any  # matplotlib is an extra, so its types cannot be named here


def save(figure: Figure, path: str | os.PathLike[str]) -> None:
    """Write a figure, in the format that the file's ending names."""
    if not figure:  # in a browser that could not fetch matplotlib, which has said so
        return
    with atomic_write(path) as file:
        figure.savefig(file, format=Path(path).suffix[1:] or "png")


def loss_curve(losses: Any, xlabel: str = "epoch") -> Figure:
    """Losses over time, on a log scale if all are positive. Takes a History, a list, or a dict of lists."""
    figure, axes = _figure("Loss", xlabel, "loss")
    curves = losses if isinstance(losses, Mapping) else {"training": losses}
    if hasattr(losses, "train_loss"):
        curves = {"training": losses.train_loss, "validation": losses.validation_loss}
    curves = {name: _array(values) for name, values in curves.items() if len(values)}
    for name, values in curves.items():
        axes.plot(
            np.arange(1, len(values) + 1), values, marker="." if len(values) < 30 else "", label=_text(name)
        )
    if best_epoch := getattr(losses, "best_epoch", None):
        axes.axvline(best_epoch, color="gray", linestyle=":", label="weights kept")
    if curves and all((values > 0).all() for values in curves.values()):
        axes.set_yscale("log")
        ticker = require("matplotlib.ticker")  # plain numbers, which read better and draw faster than powers
        low, high = axes.get_ylim()
        powers = ticker.LogLocator(subs=(1,) if high > 100 * low else (1, 2, 5))
        axes.yaxis.set_major_locator(powers if high > 8 * low else ticker.AutoLocator())
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_locator(ticker.NullLocator())
    axes.xaxis.get_major_locator().set_params(integer=True)
    if curves:
        axes.legend(loc="upper right")
    return figure


def return_curve(returns: Sequence[float], steps: Sequence[int] | None = None, window: int = 20) -> Figure:
    """The return of each episode, and their running mean. `steps` is the step at which each one ended."""
    figure, axes = _figure("Return while training", "episode" if steps is None else "step", "return")
    x = np.arange(1, len(returns) + 1) if steps is None else steps
    means = [np.mean(returns[max(end - window, 0) : end]) for end in range(1, len(returns) + 1)]
    axes.plot(x, returns, ".", alpha=0.4, label="episode")
    axes.plot(x, means, label=f"mean of the last {window}")
    axes.legend()
    return figure


def decision_boundary(
    predict: Callable[[Array], Any],
    x: Any,
    y: Any,
    feature_names: Sequence[str] = ("feature 1", "feature 2"),
    class_names: Sequence[Any] | None = None,
) -> Figure:
    """Points with two features, over the regions that `predict` gives to each class."""
    x, y = _two_columns(x), _array(y).ravel()
    figure, axes = _figure("Decision boundary", feature_names[0], feature_names[1])
    margin = np.where(np.ptp(x, axis=0) > 0, np.ptp(x, axis=0) * 0.05, 1)
    across, up = np.linspace(x.min(0) - margin, x.max(0) + margin, 300).T
    grid = np.stack(np.meshgrid(across, up), axis=-1).reshape(-1, 2)
    predicted = _array(predict(grid.astype(np.result_type(x, np.float32)))).reshape(300, 300)
    for number, label in enumerate(np.union1d(y, predicted)):
        name = label if class_names is None else class_names[int(label)]
        if (predicted == label).any():
            axes.contourf(across, up, predicted == label, levels=[0.5, 1.5], colors=[f"C{number}"], alpha=0.2)
        axes.scatter(*x[y == label].T, s=16, color=f"C{number}", label=_text(name))
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def centroid_paths(x: Any, labels: Any, paths: Any) -> Figure:
    """Clustered points, and how each centre moved. `paths` has shape (iterations, clusters, features).

    More than two features are shown along their first two principal components.
    """
    x, labels, paths = _array(x), _array(labels), _array(paths)
    names = "feature 1", "feature 2"
    if x.shape[1] > 2:
        mean, names = x.mean(0), ("principal component 1", "principal component 2")
        plane = np.linalg.eigh((x - mean).T @ (x - mean))[1][:, :-3:-1]
        x, paths = (x - mean) @ plane, (paths - mean) @ plane
    elif x.shape[1] == 1:
        x, paths, names = x * [1, 0], paths * [1, 0], ("feature", "")
    figure, axes = _figure("Paths of the centres, each ending at a cross", *names)
    for cluster, path in enumerate(paths.swapaxes(0, 1)):
        axes.scatter(*x[labels == cluster].T, s=14, alpha=0.5, linewidths=0, color=f"C{cluster}")
        axes.plot(*path.T, ".-", color="black", linewidth=1, markersize=4)
        axes.plot(*path[-1], "X", color=f"C{cluster}", markersize=12, markeredgecolor="black", zorder=3)
    return figure


def weight_histogram(weights: Any) -> Figure:
    """How the values of an array, or of all a module's parameters, are spread."""
    figure, axes = _figure("Weights", "value", "count")
    parts = weights.parameters() if hasattr(weights, "parameters") else [weights]
    values = np.concatenate([_array(part).ravel() for part in parts])
    axes.stairs(*np.histogram(values, bins=min(max(math.isqrt(values.size), 10), 80)), fill=True)
    return figure


def predicted_against_true(true: Any, predicted: Any, name: str = "value") -> Figure:
    """One point for each prediction. Perfect ones lie on the diagonal."""
    figure, axes = _figure("Predicted against true", f"true {name}", f"predicted {name}")
    true, predicted = _array(true).ravel(), _array(predicted).ravel()
    axes.scatter(true, predicted, s=12, alpha=0.5, linewidths=0)
    axes.axline((true[0], true[0]), slope=1, color="black", linewidth=1)
    axes.set_aspect("equal", adjustable="datalim")
    return figure


def confusion_matrix(counts: Any, class_names: Sequence[Any] | None = None) -> Figure:
    """A matrix of counts, with the true classes down the side and the predicted ones along the bottom."""
    counts = _array(counts)
    figure, axes = _figure("Confusion matrix", "predicted", "true", size=(5.6, 5.2))
    axes.imshow(counts, cmap="Blues", vmin=0, interpolation="nearest")
    if len(counts) <= 26:  # any more would overlap
        names = [_text(name) for name in (range(len(counts)) if class_names is None else class_names)]
        slant = {"rotation": 45, "ha": "right"} if max(map(len, names)) * len(names) > 40 else {}
        axes.set_xticks(range(len(counts)), names, **slant)
        axes.set_yticks(range(len(counts)), names)
        style = {"ha": "center", "va": "center", "size": min(10, 110 / len(counts)), "in_layout": False}
        for row, column in np.argwhere(counts):
            color = "white" if counts[row, column] > counts.max() / 2 else "black"
            axes.text(column, row, f"{counts[row, column]:.9g}", color=color, **style)
    return figure


def reconstructions(originals: Any, rebuilt: Any, count: int = 12) -> Figure:
    """The first images, each above a model's reconstruction of it."""
    top, bottom = _array(originals)[:count], _array(rebuilt)[:count]
    images = np.concatenate([top, bottom.reshape(top.shape).clip(top.min(), top.max())])
    return samples(images, columns=len(top), title="Originals above, reconstructions below")


def samples(images: Any, columns: int = 10, title: str = "Samples") -> Figure:
    """A grid of images, of shape (N, height, width) or (N, 1 or 3 channels, height, width)."""
    images = _array(images).astype(float)
    images = images[:, None] if images.ndim == 3 else images
    if images.ndim != 4 or images.shape[1] not in (1, 3):
        raise InputError(
            f"Images must have shape (N, H, W), (N, 1, H, W) or (N, 3, H, W), not {images.shape}."
        )
    images = (images - images.min()) / (np.ptp(images) or 1)
    framed = np.pad(images, [(0, -len(images) % columns), (0, 0), (1, 1), (1, 1)], constant_values=1)
    _, channels, height, width = framed.shape
    sheet = framed.reshape(-1, columns, channels, height, width).transpose(0, 3, 1, 4, 2)
    sheet = sheet.reshape(-1, columns * width, channels)
    figure, axes = _figure(title, size=(7, min(7 * sheet.shape[0] / sheet.shape[1] + 0.5, 12)))
    axes.imshow(sheet, cmap="gray", vmin=0, vmax=1, interpolation="nearest")
    axes.set_axis_off()
    return figure


def reverse_process(stages: Any, shown: int = 11) -> Figure:
    """Images emerging from noise, one to a row. `stages` has shape (steps + 1, N, channels, height, width)."""
    stages = _array(stages)
    chosen = np.linspace(0, len(stages) - 1, min(shown, len(stages))).round().astype(int)
    rows = stages[chosen].swapaxes(0, 1).reshape(-1, *stages.shape[2:])
    figure = samples(rows, columns=len(chosen), title="The reverse process, from noise to an image")
    axes = figure.axes[0]
    axes.set_axis_on()
    axes.set(xlabel="step t", yticks=[], frame_on=False)
    axes.set_xticks((np.arange(len(chosen)) + 0.5) * (stages.shape[-1] + 2) - 0.5, len(stages) - 1 - chosen)
    return figure


def attention(weights: Any, text: str) -> Figure:
    """Where each character looks, for each head of each layer. `weights` is (layers, heads, steps, steps)."""
    weights = _array(weights)[:6, :6]  # any more could not be read
    layers, heads = weights.shape[:2]
    figure = require("matplotlib.figure").Figure(
        figsize=(2.7 * heads + 1, 2.7 * layers + 0.8), layout="constrained"
    )
    grid = figure.subplots(layers, heads, squeeze=False)
    labels = [_text({"\n": "¶", " ": "·", "\t": "→"}.get(character, character)) for character in text]
    for (layer, head), axes in np.ndenumerate(grid):
        image = axes.imshow(weights[layer, head], cmap="Blues", vmin=0, vmax=1)
        axes.set_title(f"layer {layer + 1}, head {head + 1}", size=10)
        for axis in axes.xaxis, axes.yaxis:
            axis.set_ticks(range(len(text)), labels, size=8)
        axes.tick_params(length=0)
    figure.colorbar(image, ax=grid, shrink=0.5, label="attention")
    figure.supylabel("the character that looks")
    figure.supxlabel("the character looked at")
    return figure


def _figure(
    title: str, xlabel: str = "", ylabel: str = "", size: tuple[float, float] = (6.4, 4.4)
) -> tuple[Figure, Any]:
    """Made without pyplot, so that no window opens and no figure is left behind."""
    figure = require("matplotlib.figure").Figure(figsize=size, layout="tight")
    return figure, figure.add_subplot(title=_text(title), xlabel=_text(xlabel), ylabel=_text(ylabel))


def _text(name: Any) -> str:
    """A name as plain text. matplotlib reads $...$ as a formula, and hides labels that start with _."""
    text = str(name).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


def _array(values: Any) -> Array:
    return values.detach().numpy() if is_tensor(values) else np.asarray(values)


def _two_columns(values: Any) -> Array:
    array = _array(values)
    if array.ndim != 2 or array.shape[1] != 2:
        raise InputError(f"This plot needs exactly two features, but the data has shape {array.shape}.")
    return array
