"""Fetching a data set's files."""

from __future__ import annotations

import hashlib
import http.client
import urllib.request
from collections.abc import Sequence
from pathlib import Path

from tqdm import tqdm

from tinygrad_edu.files import atomic_write
from tinygrad_edu.vision.datasets.vision import DatasetError

TIMEOUT_SECONDS = 20


class _Unusable(Exception):
    """This address did not give the file."""


def has_checksum(path: Path, md5: str) -> bool:
    """Whether the file exists, with the published MD5."""
    if not path.is_file():
        return False
    with open(path, "rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest() == md5


def fetch(urls: Sequence[str], path: Path, md5: str) -> None:
    """Download from the first address that works. `path` appears only once it is whole and checked."""
    path.parent.mkdir(parents=True, exist_ok=True)
    failures = []
    for url in urls:
        try:
            return _fetch_from(url, path, md5)
        except _Unusable as failure:
            failures.append(f"{url} ({failure})")
    raise DatasetError(
        f"Could not download {' or '.join(failures) or path.name}. If this computer is offline, get "
        f"{path.name} on another and put it in {path.parent}."
    )


def _fetch_from(url: str, path: Path, md5: str) -> None:
    try:
        with urllib.request.urlopen(url, timeout=TIMEOUT_SECONDS) as response:
            data = bytearray()
            with tqdm(total=response.length, desc=path.name, unit="B", unit_scale=True) as bar:
                while chunk := response.read(2**16):
                    data += chunk
                    bar.update(len(chunk))
    except (OSError, http.client.HTTPException) as problem:
        raise _Unusable(str(problem)) from problem
    if hashlib.md5(data, usedforsecurity=False).hexdigest() != md5:
        raise _Unusable("what arrived has the wrong checksum")
    with atomic_write(path) as file:
        file.write(data)
