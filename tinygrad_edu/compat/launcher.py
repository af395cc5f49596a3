"""The `run` command: what `python script.py ARGS` does, with `import torch` giving tinygrad_edu."""

from __future__ import annotations

import builtins
import contextlib
import importlib.util
import os
import runpy
import sys
from collections.abc import Iterator, Sequence
from importlib.machinery import SourceFileLoader
from types import ModuleType, TracebackType

from tinygrad_edu.compat.aliases import use_as_torch
from tinygrad_edu.compat.libraries import explain_failure

USAGE = """usage: python -m tinygrad_edu run [--check] SCRIPT.py [ARGS ...]
       python -m tinygrad_edu run [--check] -m MODULE [ARGS ...]

Run a PyTorch program unchanged: its `import torch` and `import torchvision` give tinygrad_edu.
With --check, a report at the end names what may be a mistake, such as testing with dropout on.
To debug one: python -m tinygrad_edu run -m pdb SCRIPT.py"""


def main(argv: Sequence[str]) -> int:
    """Run the program. Its exceptions, SystemExit among them, pass through to Python or the debugger."""
    if argv and argv[0] in ("-h", "--help"):
        print(USAGE)
        return 0
    checking = bool(argv) and argv[0] == "--check"
    argv = argv[checking:]
    as_module = bool(argv) and argv[0] == "-m"
    arguments = list(argv[as_module:])
    if not arguments:
        return _refuse("name the script to run, as in: python -m tinygrad_edu run train.py --epochs 1")
    target = arguments[0]
    if not as_module and not os.path.isfile(target):
        return _refuse(f"cannot run {target!r}: there is no such file. The script's name comes first.")
    if not as_module and target.endswith(".ipynb"):
        return _refuse(f"{target!r} is a notebook. Call tinygrad_edu.use_as_torch() in its first cell.")

    if not sys.flags.safe_path:
        sys.path[0] = os.getcwd() if as_module else os.path.dirname(os.path.realpath(target))
    use_as_torch()
    if as_module and importlib.util.find_spec(target.partition(".")[0]) is None:
        return _refuse(f"there is no module named {target!r}")
    sys.excepthook = _show_without_launcher
    own_arguments, sys.argv = sys.argv, arguments
    try:
        with _checked() if checking else contextlib.nullcontext():
            if as_module:
                runpy.run_module(target, run_name="__main__", alter_sys=True)
            else:
                _run_script(os.path.abspath(target))
    finally:
        sys.argv = own_arguments  # a debugger starts us again with these
    return 0


@contextlib.contextmanager
def _checked() -> Iterator[None]:
    """Watch the program, and report however it ends."""
    from tinygrad_edu.debug.watching import Watch  # only here, so that a plain run starts sooner

    with Watch() as watch:
        try:
            yield
        finally:
            print(watch.report(), file=sys.stderr)


def _run_script(path: str) -> None:
    loader = SourceFileLoader("__main__", path)
    script = sys.modules["__main__"] = ModuleType("__main__")
    vars(script).update(__file__=path, __loader__=loader, __builtins__=builtins, __cached__=None)
    exec(loader.source_to_code(loader.get_data(path), path), vars(script))


def _show_without_launcher(
    kind: type[BaseException], error: BaseException, trace: TracebackType | None
) -> None:
    """Print a traceback that starts in the program, as it would without us."""
    explain_failure(error)
    entry = trace
    while entry is not None:
        name = entry.tb_frame.f_globals.get("__name__", "")
        if name == __name__ or (entry is trace and name.startswith(("runpy", "importlib"))):
            trace = entry.tb_next
        entry = entry.tb_next
    sys.__excepthook__(kind, error.with_traceback(trace), trace)


def _refuse(reason: str) -> int:
    print("error:", reason, file=sys.stderr)
    return 2
