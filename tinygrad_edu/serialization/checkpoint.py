"""`save` and `load`."""

from __future__ import annotations

import io
import os
import pickle
from contextlib import nullcontext
from typing import IO, Any, TypeAlias

from tinygrad_edu.devices import device
from tinygrad_edu.files import atomic_write
from tinygrad_edu.serialization import container, interchange, memory, objects, values
from tinygrad_edu.serialization.container import CheckpointError

File: TypeAlias = str | os.PathLike[str] | IO[bytes]


def save(
    obj: Any,
    f: File,
    pickle_module: Any = pickle,
    pickle_protocol: int = 4,
    _use_new_zipfile_serialization: bool = True,
) -> None:
    """Write tensors and plain values, nested in any way, to a path or a binary file.

    A path is replaced only once the new file is whole. One that ends in `.safetensors` gets that format,
    which PyTorch can read. Other objects, such as a whole module, are pickled, and `load` then needs
    `weights_only=False`.
    """
    _check_file(f, "write")
    if isinstance(f, str | os.PathLike) and os.fspath(f).lower().endswith(".safetensors"):
        parts = [interchange.to_safetensors(obj)]
    else:
        try:
            contents, arrays = values.encode(obj)
        except values.NotPlain as obstacle:
            contents, arrays = objects.encode(obj, pickle_module, pickle_protocol)
            contents["holds"] = str(obstacle)
        contents["arrays"], blocks = memory.pack(arrays)
        parts = container.assemble(contents, blocks)
    with atomic_write(f) if isinstance(f, str | os.PathLike) else nullcontext(f) as file:
        for part in parts:
            file.write(part)


def load(
    f: File,
    map_location: Any = None,
    pickle_module: Any = None,
    *,
    weights_only: bool | None = None,
    mmap: bool | None = None,
    **pickle_load_args: Any,
) -> Any:
    """Read what `save` wrote, or a safetensors file, from a path or a binary file.

    No code from the file is run unless `weights_only` is False, which is only for files that you trust.
    A file that cannot be used raises `CheckpointError`.
    """
    _check_file(f, "read")
    _check_location(map_location)
    with open(f, "rb") if isinstance(f, str | os.PathLike) else nullcontext(f) as file:
        name = str(getattr(file, "name", "The file"))
        if not file.seekable():
            raise CheckpointError(f"{name} cannot seek. Read it first: load(io.BytesIO(file.read()))")
        start = file.tell()
        opening = file.read(256)
        file.seek(start)
        if not opening.startswith(container.MAGIC):
            return interchange.read_foreign(file, opening, name)
        with container.malformed_as_damage(name):
            contents, blocks = container.read(file, name)
            arrays = memory.unpack(contents["arrays"], blocks)
            if "pickle" not in contents:
                return values.decode(contents, arrays)
            pickled, holds = arrays[contents["pickle"]], ascii(str(contents["holds"])[:200])[1:-1]
    if weights_only is None or weights_only:
        raise CheckpointError(
            f"{name} holds {holds}, and rebuilding that can run any code that the file chooses. If you "
            "trust the file, load it with weights_only=False. A model.state_dict() needs no such trust."
        )
    return objects.decode(pickled, arrays, pickle_module or pickle, pickle_load_args)


def _check_file(f: Any, method: str) -> None:
    if isinstance(f, io.TextIOBase):
        raise TypeError(f"a checkpoint is not text: open the file with mode '{method[0]}b', or give its path")
    if not isinstance(f, str | os.PathLike) and not hasattr(f, method):
        raise AttributeError(
            f"expected a path or a file, not {type(f).__name__}. Write save(obj, path) or load(path)."
        )


def _check_location(map_location: Any) -> None:
    """Everything was saved from the CPU and stays there, so a function that moves it is not called."""
    target = map_location.get("cpu") if isinstance(map_location, dict) else map_location
    if target is not None and not callable(target) and device(target).type != "cpu":
        raise RuntimeError(f"tinygrad_edu runs on the CPU only, not on '{target}'. Use map_location='cpu'.")
