"""The README and each page in docs/ must work as printed. The rules for a page:

- Every ```python block is run: in order, in one namespace, in a process of its own that starts in an empty
  temporary folder. A page makes any file that it reads, and may alias torch or change other global state.
- There is no way to opt out. Fence commands as ```sh, and output or fragments as ```text.
- No block may raise. To show an error, catch it and print it.
- A MistakeWarning fails the page, unless the block or the paragraph just before or after it has the word
  `MistakeWarning`.
- `breakpoint()` does nothing, there is no keyboard, and matplotlib opens no window.
- When an extra (see EXTRAS) is not installed, the rest of the page is skipped. So put such blocks last.
- Relative links and their #anchors must exist. So must repository paths, wherever they appear: anything
  that starts with a top-level folder (docs/x.md), and any .py file in a folder of the package (ops/x.py).

To run one page: `pytest tests/test_docs.py -k engine`.
"""

import os
import re
import subprocess
import sys
import textwrap
import types
import warnings
from pathlib import Path
from urllib.parse import unquote

import pytest

ROOT = Path(__file__).resolve().parents[1]
PACKAGE = ROOT / "tinygrad_edu"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXTRAS = {
    *("IPython", "PIL", "dask", "distributed", "gymnasium", "matplotlib", "pandas", "pygraphviz"),
    *("safetensors", "sklearn", "tensorboardX", "torch"),
}
TOP_FOLDERS = (".ci", "benchmarks", "docs", "examples", "nn", "optim", "tests", "tinygrad_edu", "zoo")
SKIPPED = 77  # the exit status of a page that needs a missing extra

FENCE = re.compile(r"^( *)(`{3,})(\w*)[^\n]*\n(.*?)^\1\2 *$", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\(([^)\s]+)[^)]*\)|(?:src|href)=\"([^\"]+)\"|^\[[^\]]+\]: +(\S+)", re.MULTILINE)
PATH = re.compile(r"(?<![\w./*-])([\w.]+)/[\w./*-]*")

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


def python_blocks(text):
    """Each block's code, padded so that its line numbers are the page's, and whether it may warn."""
    for fence in FENCE.finditer(text):
        if fence[3] in ("python", "py"):
            before = text[: fence.start()].rstrip().rpartition("\n\n")[2]
            after = text[fence.end() :].lstrip().partition("\n\n")[0]
            code = "\n" * text.count("\n", 0, fence.start(4)) + textwrap.dedent(fence[4])
            yield code, "MistakeWarning" in before + code + after


def run_blocks(page):
    """Run a page in this process."""
    from tinygrad_edu import MistakeWarning
    from tinygrad_edu.extras import MissingExtraError

    sys.argv = [str(page)]
    namespace = sys.modules["__main__"] = types.ModuleType("__main__")
    for code, may_warn in python_blocks(page.read_text(encoding="utf-8")):
        warnings.simplefilter("default" if may_warn else "error", MistakeWarning)
        try:
            exec(compile(code, str(page), "exec"), vars(namespace))
        except ImportError as error:
            if not (isinstance(error, MissingExtraError) or error.name in EXTRAS):
                raise
            print(error, file=sys.stderr)
            sys.exit(SKIPPED)


def run_page(page, folder):
    """Run a page in a process of its own."""
    settings = {"PYTHONBREAKPOINT": "0", "MPLBACKEND": "Agg", "PYTHONIOENCODING": "utf-8"}
    path = os.pathsep.join(filter(None, [str(ROOT), str(folder), os.environ.get("PYTHONPATH")]))
    return subprocess.run(
        [sys.executable, "-P", __file__, str(page)],
        cwd=folder,
        env={**os.environ, **settings, "PYTHONPATH": path},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=600,
    )


def anchors(page):
    """The anchors that GitHub gives a page's headings."""
    headings = re.findall(r"^#+ +(.*)", FENCE.sub("", page.read_text(encoding="utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.strip().lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    prose = re.sub(r"`[^`\n]*`", "", FENCE.sub("", page.read_text(encoding="utf-8")))
    for link in map("".join, LINK.findall(prose)):
        if not re.match(r"\w+:", link):
            name, _, anchor = unquote(link).partition("#")
            target = page.parent / name if name else page
            if not target.exists() or (anchor and target.suffix == ".md" and anchor not in anchors(target)):
                yield link


def missing_paths(text):
    for match in PATH.finditer(text):
        path, folder = match[0].rstrip("./"), match[1]
        if folder in TOP_FOLDERS:
            base = ROOT
        elif folder.isidentifier() and (PACKAGE / folder).is_dir() and path.endswith(".py"):
            base = PACKAGE
        else:
            continue
        if not any(base.glob(path)):
            yield path


@each_page
def test_code_blocks_run(page, tmp_path):
    if any(python_blocks(page.read_text(encoding="utf-8"))):
        result = run_page(page, tmp_path)
        if result.returncode == SKIPPED:
            pytest.skip(result.stderr.splitlines()[-1])
        assert result.returncode == 0, result.stderr[-4000:]


@each_page
def test_links_lead_somewhere(page):
    assert list(broken_links(page)) == []


@each_page
def test_repository_paths_exist(page):
    assert list(missing_paths(page.read_text(encoding="utf-8"))) == []


WARN = "import warnings, tinygrad_edu; warnings.warn('x', getattr(tinygrad_edu, 'Mistake' + 'Warning'))"


@pytest.mark.parametrize(
    ("text", "status", "complaint"),
    [
        ("```python\nx = 1\n```\n- item\n  ```python\n  assert x == 2\n  ```\n", 1, 'page.md", line 6'),
        ("```python\nimport a_typo\n```\n", 1, "a_typo"),
        ("```python\nfrom tinygrad_edu.extras import require\nrequire('absent')\n```\n", SKIPPED, "absent"),
        (f"```python\n{WARN}\n```\n", 1, "MistakeWarning"),
        (f"A MistakeWarning:\n\n```python\n{WARN}\nbreakpoint()\n```\n```text\n1 / 0\n```\n", 0, ""),
    ],
    ids=["failure", "unknown-module", "missing-extra", "surprise-warning", "announced-warning"],
)
def test_the_rules_are_enforced(text, status, complaint, tmp_path):
    (tmp_path / "page.md").write_text(text, encoding="utf-8")
    result = run_page(tmp_path / "page.md", tmp_path)
    assert result.returncode == status and complaint in result.stderr


def test_bad_links_and_paths_are_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# A `b()`\n[1](#a-b) [2](#c) [3](gone.md) [4](https://x.test) `f[0](x)`", encoding="utf-8"
    )
    assert list(broken_links(page)) == ["#c", "gone.md"]
    text = "`ops/arithmetic.py`, ops/gone.py, tests/*.py and tests/gone. Not runs/cnn or my/docs/x."
    assert list(missing_paths(text)) == ["ops/gone.py", "tests/gone"]


if __name__ == "__main__":
    run_blocks(Path(sys.argv[1]))
