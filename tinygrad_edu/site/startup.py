"""What the browser's Python does once, before it runs any of a student's code."""

from __future__ import annotations

import importlib
import json
import sys
import warnings
from pathlib import Path

from tinygrad_edu.site.on_demand import OnDemand, download

SHIMS = str(Path(__file__).parents[1] / "compat" / "shims")
IPYTHON_SETTINGS = Path("/etc/ipython/ipython_config.json")  # in the page's own memory


def prepare() -> None:
    """Let `import torch` give tinygrad_edu, and let matplotlib and Pillow arrive when they are first imported."""
    sys.path.append(SHIMS)
    warnings.filterwarnings("ignore", "tqdm:disabling monitor support")  # for a student's own progress bars
    importlib.import_module("viz_js")  # `start.mjs` offers it, and `debug.graphviz` looks for it
    packages = importlib.import_module("pyodide_js").lockfile.packages
    sys.meta_path.append(OnDemand(packages.as_py_json(), download))
    IPYTHON_SETTINGS.parent.mkdir(parents=True, exist_ok=True)
    settings = {"InteractiveShellApp": {"extensions": ["tinygrad_edu.site.notebook_extension"]}}
    IPYTHON_SETTINGS.write_text(json.dumps(settings), encoding="utf-8")
