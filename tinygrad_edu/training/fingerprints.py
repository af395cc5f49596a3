"""Hashes of what a training is made of: the arrays in its data, and the layers and formulas in its code."""

from __future__ import annotations

import contextlib
import dis
import functools
import hashlib
import inspect
import os
import sysconfig
from collections.abc import Collection, Iterator, Mapping
from itertools import pairwise
from types import CodeType
from typing import Any

import numpy as np

from tinygrad_edu.autograd.support.door import is_tensor
from tinygrad_edu.training.batches import Batches
from tinygrad_edu.utils.data import DataLoader

_DATA = str, int, float, type(None), os.PathLike, np.generic, np.ndarray
_COMPARISONS = "COMPARE_OP", "CONTAINS_OP", "IS_OP"
_CONSTANTS, _PLAIN = ("LOAD_CONST", "LOAD_SMALL_INT"), (int, float, bool, str)


def of_data(data: Any) -> str:
    """The hash of some batches, or of a data set."""
    return _digest(_contents(data, {}))


def of_code(thing: Any) -> str:
    """The hash of a model, a loss or a function."""
    return _digest(_code(thing, set()))


def _digest(pieces: Iterator[Any]) -> str:
    digest = hashlib.sha256()
    for piece in pieces:
        if is_tensor(piece):
            piece = piece.detach().numpy()
        if isinstance(piece, np.ndarray):
            digest.update(str(piece.shape).encode())
            digest.update(np.ascontiguousarray(piece).reshape(-1).view(np.uint8).data)
        else:
            digest.update(f"{piece!r},".encode())
    return f"#{digest.hexdigest()}"


def _contents(data: Any, seen: dict[int, Any]) -> Iterator[Any]:
    """The arrays, numbers and file names that some batches or a data set are made of. None is loaded."""
    if isinstance(data, str | bytes | int | float | None) or is_tensor(data):
        yield data
    elif isinstance(data, os.PathLike):
        yield os.fspath(data)
    elif isinstance(data, np.ndarray | np.generic) or hasattr(data, "to_numpy"):  # the last is pandas
        array = np.asarray(data)
        yield from _contents(array.tolist(), seen) if array.dtype.hasobject else [array]
    elif id(data) not in seen:
        seen[id(data)] = data
        for part in _parts(data):
            yield from _contents(part, seen)
        for function in _makers(data):
            yield from _code(function, set())


def _makers(data: Any) -> list[Any]:
    """The user's code that makes the batches. It may well use arrays that no data set holds."""
    if inspect.isroutine(data) or isinstance(data, functools.partial):
        return [data]
    methods = (getattr(type(data), name, None) for name in ("__getitem__", "__iter__", "__call__"))
    return [method for method in methods if inspect.isfunction(method) and not _is_ours(method)]


def _parts(data: Any) -> Any:
    if isinstance(data, Batches):
        return data.arrays, data.prepare
    if isinstance(data, DataLoader):
        order = data.batch_sampler if data.sampler is None else data.sampler
        return data.dataset, data.drop_last, type(order).__name__, order, data.collate_fn
    if isinstance(data, list | tuple | range):
        return data
    if isinstance(data, Mapping):
        return data.items()
    if inspect.isroutine(data) or inspect.isclass(data) or inspect.ismodule(data):
        return [getattr(data, "__name__", "")]
    if hasattr(data, "tobytes"):  # a Pillow image
        return [hashlib.sha256(data.tobytes()).digest()]
    fields = getattr(data, "__dict__", {})
    return [fields[name] for name in sorted(fields) if not (_is_ours(type(data)) and name.startswith("_"))]


def _code(thing: Any, seen: set[int], names: Collection[str] = ()) -> Iterator[Any]:
    """A model, a loss or a function: its layers, its formulas, and the values that those use.

    Of any other object, only the attributes with these `names` count.
    """
    if isinstance(thing, _DATA) or hasattr(thing, "to_numpy"):
        yield from _contents(thing, {})
    elif is_tensor(thing):
        yield tuple(thing.shape) if thing.requires_grad else thing
    elif isinstance(thing, list | tuple | dict):
        if id(thing) not in seen:
            for part in thing.items() if isinstance(thing, dict) else thing:
                yield from _code(part, seen | {id(thing)}, names)
    elif inspect.ismodule(thing) or inspect.isclass(thing) or id(thing) in seen:
        yield getattr(thing, "__name__", "")
    else:
        seen = seen | {id(thing)}
        if isinstance(thing, functools.partial):
            yield from _code([thing.func, thing.args, thing.keywords], seen)
        elif hasattr(thing, "named_modules"):
            yield from _layers(thing, seen)
        elif inspect.isroutine(thing):
            yield from _function(thing, seen)
        else:
            yield type(thing).__name__
            fields = getattr(thing, "__dict__", {})
            yield from _code([fields[name] for name in names if name in fields], seen, names)
            if callable(thing) and not _is_ours(type(thing)):
                yield from _function(thing.__call__, seen)


def _layers(model: Any, seen: set[int]) -> Iterator[Any]:
    for name, layer in model.named_modules():
        yield name, type(layer).__name__
        settings = {key: value for key, value in vars(layer).items() if key[0] != "_" and key != "training"}
        if _is_ours(type(layer)):
            yield layer.extra_repr()  # PyTorch's wording, which stays
            if "Loss" in type(layer).__name__:
                yield from _code([sorted(settings.items()), list(layer.buffers())], seen)
        else:
            yield from _function(type(layer).forward, seen, settings, type(layer))
    yield [(tuple(each.shape), str(each.dtype), each.requires_grad) for each in model.parameters()]


def _function(
    routine: Any, seen: set[int], fields: Mapping[str, Any] | None = None, kind: type | None = None
) -> Iterator[Any]:
    """A function's formula and what it takes from outside, with the `fields` of the object that it serves."""
    yield getattr(routine, "__name__", "")
    if inspect.ismethod(routine):
        routine, fields, kind = (
            routine.__func__,
            getattr(routine.__self__, "__dict__", {}),
            type(routine.__self__),
        )
    function = inspect.unwrap(routine)
    if not inspect.isfunction(function) or _is_ours(function) or _is_installed(function):
        return
    seen, steps = seen | {id(routine)}, list(_instructions(function.__code__))
    names = sorted({step.argval for step in steps if step.opcode in dis.hasname})
    # Bytecode changes with Python's version, but its names, numbers and operators do not.
    yield names, [step.argrepr for step in steps if step.opname == "BINARY_OP" and step.argrepr != "[]"]
    yield [step.argval for step in steps if step.opname in _CONSTANTS and type(step.argval) in _PLAIN]

    read = {step.argval for step in steps if step.opname == "LOAD_GLOBAL"}
    outside = {name: function.__globals__[name] for name in read & function.__globals__.keys()}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # it has no value yet
            outside[name] = cell.cell_contents
    for name, parameter in inspect.signature(function).parameters.items():
        outside[name] = parameter.default
    at_work = _at_work(steps)
    for name, value in [*sorted(outside.items()), *sorted((fields or {}).items())]:
        if name in at_work or isinstance(value, float | str):
            yield from _code(value, seen, sorted(at_work))
    for method in (getattr(kind, name, None) for name in sorted(at_work)):
        if inspect.isfunction(method) and id(method) not in seen:
            yield from _function(method, seen, fields, kind)


def _at_work(steps: list[dis.Instruction]) -> set[str]:
    """The names that can enter a result. Those that are only compared, printed or logged may be mere counters."""
    lines = [step.positions and step.positions.lineno for step in steps]
    idle = {
        line
        for line, (before, step) in zip(lines[1:], pairwise(steps), strict=True)
        if step.opname in _COMPARISONS or (step.opname == "POP_TOP" and before.opname.startswith("CALL"))
        if before.opname != "LOAD_COMMON_CONSTANT"  # Python 3.14's own check that `tuple` is the built-in one
    }
    loads = (step for line, step in zip(lines, steps, strict=True) if line not in idle)
    return {step.argval for step in loads if step.opname.startswith("LOAD") and isinstance(step.argval, str)}


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """Those of a function, and of the comprehensions and lambdas in it."""
    for step in dis.get_instructions(code):
        yield from _instructions(step.argval) if isinstance(step.argval, CodeType) else [step]


def _is_installed(function: Any) -> bool:
    """Other libraries' functions keep caches and the like, which say nothing of the training."""
    folders = (sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
    return bool(function.__code__.co_filename.startswith(tuple(folders)))


def _is_ours(thing: Any) -> bool:
    return str(thing.__module__).startswith("tinygrad_edu.")
