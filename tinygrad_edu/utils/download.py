"""Fetching a published file: a data set, or a network's weights."""

from __future__ import annotations

import hashlib
import http.client
import urllib.request
from collections.abc import Iterator, Sequence
from pathlib import Path

from tinygrad_edu.errors import InputError
from tinygrad_edu.files import atomic_write
from tinygrad_edu.progress import progress_bar

TIMEOUT_SECONDS = 20


class DownloadError(InputError, RuntimeError, OSError):
    """No address gave the file. torchvision raises RuntimeError for this, and `torch.hub` OSError."""


class _Unusable(Exception):
    """This address did not give the file."""


def has_checksum(path: Path, checksum: str, algorithm: str = "md5") -> bool:
    """Whether the file exists, with a hash that starts with `checksum`."""
    if not path.is_file():
        return False
    with open(path, "rb") as file:
        digest = hashlib.file_digest(file, lambda: hashlib.new(algorithm, usedforsecurity=False))
    return digest.hexdigest().startswith(checksum)


def fetch(
    urls: Sequence[str], path: Path, checksum: str, algorithm: str = "md5", progress: bool = True
) -> None:
    """Download from the first address that works. `path` appears only once it is whole and checked."""
    path.parent.mkdir(parents=True, exist_ok=True)
    failures = []
    for url in urls:
        digest = hashlib.new(algorithm, usedforsecurity=False)
        try:
            with atomic_write(path) as file:
                for chunk in _chunks(url, path.name, progress):
                    digest.update(chunk)
                    file.write(chunk)
                if not digest.hexdigest().startswith(checksum):
                    raise _Unusable("what arrived has the wrong checksum")
            return
        except _Unusable as failure:
            failures.append(f"{url} ({failure})")
    damaged = f" The {path.name} that is there now is damaged or incomplete." if path.exists() else ""
    raise DownloadError(
        f"Could not download {' or '.join(failures) or path.name}. If this computer is offline, get "
        f"{path.name} on another and put it in {path.parent}.{damaged}"
    )


def _chunks(url: str, name: str, progress: bool) -> Iterator[bytes]:
    try:
        with (
            urllib.request.urlopen(url, timeout=TIMEOUT_SECONDS) as response,
            progress_bar(
                total=getattr(response, "length", None), desc=name, unit="B", unit_scale=True, shown=progress
            ) as bar,
        ):
            while chunk := response.read(2**16):
                bar.update(len(chunk))
                yield chunk
            if getattr(response, "length", 0):
                raise _Unusable(f"the connection ended with {response.length} bytes to go")
    except (OSError, http.client.HTTPException) as problem:
        raise _Unusable(str(problem)) from problem
