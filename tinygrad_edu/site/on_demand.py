"""matplotlib and Pillow, which are not in the site. The first import of each fetches it from Pyodide's distribution."""

from __future__ import annotations

import hashlib
import importlib
import io
import sys
import sysconfig
import zipfile
from collections.abc import Callable, Mapping
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any
from urllib.parse import urlsplit

from tinygrad_edu.extras import MissingExtraError
from tinygrad_edu.site.no_plots import BlankLoader

ON_DEMAND = {"matplotlib": "matplotlib", "mpl_toolkits": "matplotlib", "pylab": "matplotlib", "PIL": "pillow"}
PATIENCE = 60  # seconds for one wheel, since a firewall may never answer


class OnDemand:
    """The last finder on `sys.meta_path`, so it hears only of what is not installed."""

    def __init__(self, packages: Mapping[str, Any], download: Callable[[str], bytes]) -> None:
        self.packages = packages  # the entries of the lock file
        self.download = download
        self.folder = sysconfig.get_path("purelib")
        self.installed: set[str] = set()
        self.failures: dict[str, str] = {}

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        """Fetch the package, once. Without matplotlib a program goes on, but nothing can stand in for an image."""
        package = ON_DEMAND.get(name.partition(".")[0])
        if package and path is None and package not in self.failures:
            try:
                self._install(package)
                return PathFinder.find_spec(name)
            except OSError as error:
                self.failures[package] = f"{package} could not be fetched: {error}"
                if package == "matplotlib":
                    print(
                        f"Plots are left out, because {self.failures[package]}. All else works.",
                        file=sys.stderr,
                    )
        if package not in self.failures:
            return None
        if package == "matplotlib":
            return ModuleSpec(name, BlankLoader(), is_package=True)
        raise MissingExtraError(f"{self.failures[package]}. Once you are online, reload the page.", name=name)

    def _install(self, package: str) -> None:
        wheels: dict[str, bytes] = {}
        self._fetch(package, wheels)  # all of them first, so that none is left half installed
        for name, wheel in wheels.items():
            zipfile.ZipFile(io.BytesIO(wheel)).extractall(self.folder)
            self.installed.add(name)
        importlib.invalidate_caches()

    def _fetch(self, name: str, wheels: dict[str, bytes]) -> None:
        entry = self.packages[name]
        host = urlsplit(entry["file_name"]).netloc
        if not host or name in self.installed or name in wheels:
            return
        wheels[name] = self.download(entry["file_name"])
        if hashlib.sha256(wheels[name]).hexdigest() != entry["sha256"]:
            raise OSError(f"{host} sent another file than the one expected")
        for dependency in entry["depends"]:
            self._fetch(dependency, wheels)


def download(url: str) -> bytes:
    """The file at `url`. An import cannot await, so this blocks, which a browser allows in a worker."""
    request = importlib.import_module("js").XMLHttpRequest.new()
    request.open("GET", url, False)
    request.responseType, request.timeout = "arraybuffer", PATIENCE * 1000
    try:
        request.send()
    except importlib.import_module("pyodide.ffi").JsException:
        raise OSError(f"{urlsplit(url).netloc} is out of reach") from None
    if request.status != 200:
        raise OSError(f"{urlsplit(url).netloc} answered with status {request.status}")
    return bytes(request.response.to_bytes())
