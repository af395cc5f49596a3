"""Published weights, downloaded once into the folder where PyTorch keeps them."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import urlparse

from tinygrad_edu.serialization import load
from tinygrad_edu.utils.download import fetch, has_checksum

_chosen_dir: str | None = None


def get_dir() -> str:
    """The folder from `set_dir`, or `hub` in $TORCH_HOME, which by default is ~/.cache/torch."""
    home = os.getenv("TORCH_HOME", os.path.join(os.getenv("XDG_CACHE_HOME", "~/.cache"), "torch"))
    return _chosen_dir or os.path.join(os.path.expanduser(home), "hub")


def set_dir(d: str | os.PathLike[str]) -> None:
    """Keep downloads in this folder."""
    global _chosen_dir
    _chosen_dir = os.path.expanduser(d)


def download_url_to_file(
    url: str, dst: str | os.PathLike[str], hash_prefix: str | None = None, progress: bool = True
) -> None:
    """Download to `dst`, which is left alone unless the whole file arrives with this start to its SHA-256."""
    fetch([url], Path(dst).expanduser(), hash_prefix or "", "sha256", progress)


def load_state_dict_from_url(
    url: str,
    model_dir: str | os.PathLike[str] | None = None,
    map_location: Any = None,
    progress: bool = True,
    check_hash: bool = False,
    file_name: str | None = None,
    weights_only: bool = True,
) -> Any:
    """The checkpoint at `url`, which is downloaded unless a readable copy is in `model_dir` already.

    With `check_hash`, the SHA-256 of a download must start with the digits in its name: `resnet18-f37072fd.pth`.
    """
    folder = Path(get_dir(), "checkpoints") if model_dir is None else Path(model_dir)
    path = folder / (file_name or os.path.basename(urlparse(url).path))
    named = re.search(r"-([a-f0-9]+)\.", path.name)
    checksum = named[1] if named and check_hash else ""
    if path.exists():
        try:
            return load(path, map_location, weights_only=weights_only)
        except Exception:  # half a file can fail in many ways
            if has_checksum(path, checksum, "sha256"):
                raise
    download_url_to_file(url, path, checksum, progress)
    return load(path, map_location, weights_only=weights_only)


load_url = load_state_dict_from_url
