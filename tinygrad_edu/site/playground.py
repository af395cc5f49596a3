"""What the playground's Run button does. It runs in a worker, and tells the page of each result by `send`."""

from __future__ import annotations

import base64
import io
import linecache
import os
import sys
import traceback
import warnings
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from types import ModuleType
from typing import Any

from tinygrad_edu.autograd.support.source import is_library_file
from tinygrad_edu.compat.aliases import use_as_torch
from tinygrad_edu.compat.libraries import explain_failure
from tinygrad_edu.site.last_pass import Passes
from tinygrad_edu.site.no_plots import BlankLoader

PROGRAM = "main.py"
Send = Callable[..., None]  # takes the fields of one message, by keyword


def run(code: str, send: Send) -> None:
    """Run a program, and then send its plots and the stepping page for its last backward pass."""
    Path(PROGRAM).write_text(code, encoding="utf-8")  # messages quote its lines
    linecache.clearcache()
    use_as_torch()
    os.environ["MPLBACKEND"] = "agg"
    program = sys.modules["__main__"] = ModuleType("__main__")
    program.__file__, sys.argv, sys.breakpointhook = PROGRAM, [PROGRAM], _no_debugger

    def show(message: Warning | str, category: type[Warning], filename: str, lineno: int, *rest: Any) -> None:
        line = lineno if filename == PROGRAM else _last_line(traceback.extract_stack())
        send(kind="warning", title=category.__name__, text=str(message), line=line)

    with warnings.catch_warnings(), Passes() as passes:
        warnings.showwarning = show  # type: ignore[assignment]
        warnings.filterwarnings("ignore", "FigureCanvasAgg is non-interactive")
        try:
            exec(compile(code, PROGRAM, "exec", dont_inherit=True), vars(program))
        except SystemExit as end:
            if end.code not in (None, 0):
                send(kind="error", title="SystemExit", text=str(end.code))
        except BaseException as error:
            _send_error(error, send)
        finally:
            sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__
            print(end="", flush=True)
    _send_plots(send)
    _send_page(passes, send)


def forget() -> None:
    """Drop the library, so that the next program starts with none of this one's modes, hooks or warnings given."""
    for name in list(sys.modules):
        if name.partition(".")[0] in ("tinygrad_edu", "torch", "torchvision", "__main__"):
            del sys.modules[name]
    sys.meta_path[:] = [
        finder for finder in sys.meta_path if type(finder).__module__ != use_as_torch.__module__
    ]


def _no_debugger() -> None:
    print("breakpoint() is passed over here. The course's notebooks have a debugger.", file=sys.stderr)


def _last_line(frames: traceback.StackSummary) -> int | None:
    return next((frame.lineno for frame in reversed(frames) if frame.filename == PROGRAM), None)


def _send_error(error: BaseException, send: Send) -> None:
    explain_failure(error)
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [
        frame for frame in report.stack if not frame.filename.startswith(os.path.dirname(__file__))
    ]
    line, text = _last_line(report.stack), "".join(report.format_exception_only()).partition(": ")[2].strip()
    if isinstance(error, SyntaxError) and error.filename == PROGRAM:
        line, text = error.lineno, error.msg
    elif isinstance(error, EOFError) and not is_library_file[report.stack[-1].filename]:
        text += ". The playground has no keyboard input: put the value in the program."
    send(kind="error", title=type(error).__name__, text=text, line=line, details="".join(report.format()))


def _send_plots(send: Send) -> None:
    pyplot: Any = sys.modules.get("matplotlib.pyplot")
    if pyplot is None or type(pyplot.__loader__).__name__ == BlankLoader.__name__:
        return
    for number in pyplot.get_fignums():
        try:
            pyplot.figure(number).savefig(image := io.BytesIO(), format="png")
            send(kind="plot", png=base64.b64encode(image.getvalue()).decode())
        except Exception as error:
            _send_error(error, send)
    pyplot.close("all")


def _send_page(passes: Passes, send: Send) -> None:
    if passes.last is None:
        return send(kind="page", text="This run finished no loss.backward(), so there is no pass to show.")
    try:
        # Drawing runs the derivatives again, and those of the program's own may print.
        with warnings.catch_warnings(action="ignore"), redirect_stdout(io.StringIO()):
            page = passes.last.draw().html
        send(kind="page", html=page, count=passes.count)
    except Exception as error:
        send(kind="page", text=f"The last backward pass cannot be drawn. {error}")
