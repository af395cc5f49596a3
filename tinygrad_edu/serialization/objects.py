"""Objects of any class, such as a whole module, by pickle. Their arrays are kept outside the pickle."""

from __future__ import annotations

import io
from typing import Any

import numpy as np

from tinygrad_edu.autograd.op import Array
from tinygrad_edu.serialization.memory import ArrayTable, is_raw
from tinygrad_edu.serialization.moved import find_moved


def encode(root: Any, pickle_module: Any, protocol: int) -> tuple[dict[str, Any], list[Array]]:
    """The header's entries for this object, and its arrays. The pickle itself is the last of them."""
    table, pickled = ArrayTable(), io.BytesIO()

    class Pickler(pickle_module.Pickler):  # type: ignore[misc]
        def persistent_id(self, value: Any) -> str | None:
            return str(table.number(value)) if is_raw(value) else None

    Pickler(pickled, protocol).dump(root)
    return {"pickle": table.number(np.frombuffer(pickled.getvalue(), np.uint8))}, table.arrays


def decode(pickled: Array, arrays: list[Array], pickle_module: Any, options: dict[str, Any]) -> Any:
    """The object that `encode` was given. This runs whatever code the pickle names."""

    class Unpickler(pickle_module.Unpickler):  # type: ignore[misc]
        def persistent_load(self, number: str) -> Array:
            return arrays[int(number)]

        def find_class(self, module: str, name: str) -> Any:
            try:
                return super().find_class(module, name)
            except (ImportError, AttributeError):
                if (found := find_moved(module, name)) is None:
                    raise
                return found

    return Unpickler(io.BytesIO(pickled), **options).load()
