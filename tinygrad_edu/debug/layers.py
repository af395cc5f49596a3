"""A table of a model's layers: what each one puts out, and how many parameters it has."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

from tinygrad_edu.autograd.mode import no_grad
from tinygrad_edu.debug.formatting import Report, shape_text
from tinygrad_edu.generator import default_generator
from tinygrad_edu.nn import Module
from tinygrad_edu.tensor import Tensor


@dataclass
class _Row:
    module: Module
    output: str = "did not finish"
    calls: int = 0


def summary(model: Module, /, *inputs: Any, **keywords: Any) -> Report:
    """Run `model(*inputs)` once, and list its layers in the order they ran, with shapes and parameter counts.

    It runs in evaluation mode. The model's modes, its running statistics and the random numbers are kept.
    """
    if not isinstance(model, Module):
        raise TypeError(f"summary needs an nn.Module, but got {type(model).__name__}")
    rows: dict[str, _Row] = {}

    def started(name: str, module: Module, args: Any) -> None:
        rows.setdefault(name, _Row(module)).calls += 1

    def finished(name: str, module: Module, args: Any, output: Any) -> None:
        rows[name].output = _shapes(output)

    with ExitStack() as undo, no_grad():
        undo.callback(default_generator.set_state, default_generator.get_state())
        for name, module in model.named_modules():
            undo.callback(module.register_forward_pre_hook(functools.partial(started, name)).remove)
            undo.callback(module.register_forward_hook(functools.partial(finished, name)).remove)
            undo.callback(setattr, module, "training", module.training)
            module.training = False
        try:
            model(*inputs, **keywords)
        except Exception as error:
            error.add_note(f"The layers so far:\n{_table(model, rows, inputs)}")
            raise
    for name, module in model.named_modules():
        if name not in rows and _count(module.parameters(recurse=False)):
            rows[name] = _Row(module, "not called")
    return Report(_table(model, rows, inputs))


def _shapes(value: Any) -> str:
    if isinstance(value, Tensor):
        return shape_text(value.shape)
    if isinstance(value, dict):
        return ", ".join(f"{key}: {_shapes(item)}" for key, item in value.items())
    if isinstance(value, tuple | list):
        parts = [
            f"({_shapes(item)})" if isinstance(item, tuple | list) else _shapes(item) for item in value[:4]
        ]
        return ", ".join(parts) + f", ... ({len(value)} in all)" * (len(value) > 4)
    return type(value).__name__


def _count(parameters: Iterable[Tensor]) -> int:
    return sum(parameter.numel() for parameter in parameters)


def _table(model: Module, rows: dict[str, _Row], inputs: tuple[Any, ...]) -> str:
    cells = [("Layer", "Type", "Output shape", "Parameters", ""), ("(input)", "", _shapes(inputs), "", "")]
    counted: set[int] = set()
    for name in sorted(rows, key=lambda name: not name):  # the whole model last, as its output is
        row = rows[name]
        own = list(row.module.parameters(recurse=False))
        notes = {
            f"called {row.calls:,} times": row.calls > 1,
            "shared": not counted.isdisjoint(map(id, own)),
            "frozen": not all(parameter.requires_grad for parameter in own),
        }
        counted.update(map(id, own))
        note = ", ".join(text for text, holds in notes.items() if holds)
        size = f"{_count(own):,}" if own else ""
        cells.append((name or "(model)", type(row.module).__name__, row.output, size, note))
    a, b, c, d, _ = (max(map(len, column)) for column in zip(*cells, strict=True))
    lines = [f"{row[0]:{a}}  {row[1]:{b}}  {row[2]:{c}}  {row[3]:>{d}}  {row[4]}".rstrip() for row in cells]
    total, trainable = _count(model.parameters()), _count(p for p in model.parameters() if p.requires_grad)
    rule = "-" * len(lines[0])
    return "\n".join([lines[0], rule, *lines[1:], rule, f"{total:,} parameters, {trainable:,} trainable"])
