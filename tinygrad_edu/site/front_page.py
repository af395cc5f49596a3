"""Building the playground, which is the site's front page."""

from __future__ import annotations

import json
import re
import shutil
from pathlib import Path

from tinygrad_edu.site.runtime import WEB, run_tool

_EXAMPLE = re.compile(r"^## (.+): (.+)\n+```python\n((?s:.*?))^```$", re.M)


def examples() -> list[dict[str, str]]:
    """The programs in the menu. The page opens on the first."""
    text = (WEB / "examples.md").read_text(encoding="utf-8")
    return [{"group": group, "title": title, "code": code} for group, title, code in _EXAMPLE.findall(text)]


def write_front_page(workshop: Path, site: Path, first_files: list[Path]) -> None:
    """Bundle the editor with our scripts. The progress bar counts the bytes of `first_files`."""
    built = {"examples": examples(), "downloadSize": sum(path.stat().st_size for path in first_files)}
    (workshop / "built.json").write_text(json.dumps(built), encoding="utf-8")
    run_tool(["node", "bundle.js", site / "playground.js"], workshop, "bundle the editor")
    for name in ("index.html", "playground.css", "worker.js"):
        shutil.copy(workshop / name, site)
