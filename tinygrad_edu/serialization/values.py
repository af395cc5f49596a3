"""Tensors and plain values as JSON, which is read back without running any code.

None, numbers and text stand for themselves. Anything else is a list of a tag and its parts, so
`{1: (2, 3)}` is `["dict", 1, ["tuple", 2, 3]]`. Arrays and tensors are given by their number in a table.
"""

from __future__ import annotations

import base64
import itertools
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from tinygrad_edu import dtypes, nn
from tinygrad_edu.autograd.op import Array
from tinygrad_edu.autograd.support.door import wrap
from tinygrad_edu.autograd.support.storage import Storage
from tinygrad_edu.autograd.support.views import exposed
from tinygrad_edu.devices import device
from tinygrad_edu.serialization.container import MAX_NESTING
from tinygrad_edu.serialization.memory import ArrayTable, is_raw
from tinygrad_edu.size import Size
from tinygrad_edu.tensor import Tensor

MAX_DEPTH = MAX_NESTING - 10  # the header has some brackets of its own


def _items(mapping: Any) -> Iterable[Any]:
    return itertools.chain.from_iterable(mapping.items())


def _pairs(parts: list[Any]) -> dict[Any, Any]:
    return dict(zip(parts[::2], parts[1::2], strict=True))


_FACTORIES = {None: None, "list": list, "dict": dict, "set": set, "int": int, "float": float}

# For each type, how to take a value apart and how to rebuild it. The type's name is its tag in the file.
_KINDS: dict[type, tuple[Callable[[Any], Iterable[Any]], Callable[[list[Any]], Any]]] = {
    list: (iter, list),
    tuple: (iter, tuple),
    set: (iter, set),
    frozenset: (iter, frozenset),
    Size: (iter, Size),
    deque: (lambda queue: [queue.maxlen, *queue], lambda parts: deque(parts[1:], parts[0])),
    dict: (_items, _pairs),
    OrderedDict: (_items, lambda parts: OrderedDict(_pairs(parts))),
    Counter: (_items, lambda parts: Counter(_pairs(parts))),
    defaultdict: (
        lambda mapping: [getattr(mapping.default_factory, "__name__", None), *_items(mapping)],
        lambda parts: defaultdict(_FACTORIES[parts[0]], _pairs(parts[1:])),
    ),
    bytes: (lambda data: [base64.b64encode(data).decode()], lambda parts: base64.b64decode(*parts)),
    complex: (lambda number: [number.real, number.imag], lambda parts: complex(*parts)),
    range: (lambda span: [span.start, span.stop, span.step], lambda parts: range(*parts)),
    dtypes.dtype: (lambda dtype: [dtype.name], lambda parts: dtypes.from_numpy_dtype(np.dtype(parts[0]))),
    device: (lambda place: [str(place)], lambda parts: device(*parts)),
}
_BUILDERS = {kind.__name__: build for kind, (_, build) in _KINDS.items()}
_ATOMS = {type(None), bool, int, float, str}


class NotPlain(Exception):
    """The value holds something that only pickle can store. The message says what."""


def encode(root: Any) -> tuple[dict[str, Any], list[Array]]:
    """The header's entries for this value, and the arrays that they refer to."""
    table, seen = ArrayTable(), set[int]()
    tensor_numbers: dict[int, int] = {}

    def visit(value: Any, depth: int) -> Any:
        kind = type(value)
        if kind in _ATOMS:
            return value
        if depth > MAX_DEPTH or id(value) in seen:
            raise NotPlain(f"a value that contains itself or is nested over {MAX_DEPTH} deep")
        if is_raw(value) or (isinstance(value, np.generic) and is_raw(np.asarray(value))):
            return ["ndarray" if kind is np.ndarray else "scalar", table.number(np.asarray(value))]
        if id(value) in tensor_numbers:
            return ["same tensor", tensor_numbers[id(value)]]
        if kind in _KINDS and getattr(value, "default_factory", None) in _FACTORIES.values():
            parts = _KINDS[kind][0](value)
        elif kind is Tensor or kind is nn.Parameter:
            attributes = {name: item for name, item in vars(value).items() if not name.startswith("_")}
            parts = [table.number(exposed(value)), value.requires_grad, *_items(attributes)]
        else:
            raise NotPlain(f"an object of class {kind.__module__}.{kind.__qualname__}")
        seen.add(id(value))
        node = [kind.__name__, *[visit(part, depth + 1) for part in parts]]
        seen.remove(id(value))
        if isinstance(value, Tensor):
            tensor_numbers[id(value)] = len(tensor_numbers)
        return node

    return {"value": visit(root, 1)}, table.arrays


def decode(contents: dict[str, Any], arrays: list[Array]) -> Any:
    """The value that `encode` was given."""
    tensors: list[Tensor] = []
    storages = defaultdict[int, Storage](Storage)  # tensors on one block must see each other's writes

    def visit(node: Any) -> Any:
        if type(node) in _ATOMS:
            return node
        tag, parts = node[0], [visit(part) for part in node[1:]]
        if tag in ("ndarray", "scalar"):
            return arrays[parts[0]] if tag == "ndarray" else arrays[parts[0]][()]
        if tag == "same tensor":
            return tensors[parts[0]]
        if tag not in ("Tensor", "Parameter"):
            return _BUILDERS[tag](parts)
        number, requires_grad, *attributes = parts
        dtypes.from_numpy_dtype(arrays[number].dtype)
        tensor = wrap(arrays[number], storages[contents["arrays"][number][0]])
        tensor = (
            nn.Parameter(tensor, requires_grad)
            if tag == "Parameter"
            else tensor.requires_grad_(requires_grad)
        )
        vars(tensor).update({name: item for name, item in _pairs(attributes).items() if name[0] != "_"})
        tensors.append(tensor)
        return tensor

    return visit(contents["value"])
