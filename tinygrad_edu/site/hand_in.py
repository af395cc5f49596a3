"""Getting a student's work out of the browser, whose file list can download only one file at a time."""

from __future__ import annotations

import base64
import html
import io
import os
import zipfile
from pathlib import Path

from tinygrad_edu.errors import InputError

LARGEST = 50_000_000  # bytes of files. The link holds them all, and is saved with the notebook
_OWN_PAGE = "start.ipynb"  # it holds the last link, so each zip would hold the one before


class Download:
    """A zip file, which a notebook shows as a link."""

    def __init__(self, name: str, content: bytes, count: int) -> None:
        self.name, self.content, self.count = name, content, count

    def _repr_html_(self) -> str:
        address = f"data:application/zip;base64,{base64.b64encode(self.content).decode()}"
        name = html.escape(self.name)
        return f'<a download="{name}" href="{address}">Download {name}</a> ({self.count} files, as saved just now)'


def hand_in(name: str = "my_work", folder: str | os.PathLike[str] = ".") -> Download:
    """A link to NAME.zip, with the files in the folder as they were last saved. Training runs are left out."""
    sizes: dict[Path, int] = {}
    for inside, folders, names in os.walk(folder):
        folders[:] = [
            each for each in folders if not each.startswith(".") and each not in ("__pycache__", "runs")
        ]
        for path in (Path(inside, each) for each in names if not each.startswith(".") and each != _OWN_PAGE):
            sizes[path] = path.stat().st_size
    if not sizes:
        raise InputError(f"There are no files in {folder} to hand in.")
    if sum(sizes.values()) > LARGEST:
        raise InputError(
            f"These files come to over {LARGEST // 10**6} MB, and the largest is {max(sizes, key=sizes.__getitem__)}. "
            "Delete what you need not hand in."
        )
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for path in sorted(sizes):
            archive.writestr(path.relative_to(folder).as_posix(), path.read_bytes())
    return Download(f"{name.removesuffix('.zip')}.zip", content.getvalue(), len(sizes))
