"""What the browser's Python does once, before it runs any of a student's code."""

from __future__ import annotations

import importlib
import sys
from pathlib import Path

from tinygrad_edu.site.on_demand import OnDemand, download

SHIMS = str(Path(__file__).parents[1] / "compat" / "shims")


def prepare() -> None:
    """Let `import torch` give tinygrad_edu, and let matplotlib and Pillow arrive when they are first imported."""
    sys.path.append(SHIMS)
    importlib.import_module("viz_js")  # `start.mjs` offers it, and `debug.graphviz` looks for it
    packages = importlib.import_module("pyodide_js").lockfile.packages
    sys.meta_path.append(OnDemand(packages.as_py_json(), download))
