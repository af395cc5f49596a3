"""The record of a run: a folder with `run.json`, the weights and the plots."""

from __future__ import annotations

import contextlib
import dataclasses
import hashlib
import itertools
import json
import math
import os
import platform
import subprocess
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np

import tinygrad_edu
from tinygrad_edu import plots
from tinygrad_edu.errors import HOW_TO_UPGRADE, InputError
from tinygrad_edu.extras import MissingExtraError
from tinygrad_edu.files import write_text
from tinygrad_edu.training.divergence import DivergenceError
from tinygrad_edu.training.interrupts import Interrupts
from tinygrad_edu.training.locks import sole_use

FORMAT = 1
RECORD, WEIGHTS, CHECKPOINT = "run.json", "weights.pt", "checkpoint.pt"


class Run:
    """One training run, in a folder of its own: `out`, or else a new one under `runs/`.

        with Run("mine", settings, seed=0) as run:  # seeds the generator
            run.uses(x, y)
            run.keep(model)
            ...
            run.finish({"test_rmse": rmse})

    The record holds no times, so the same seed gives the same record.
    """

    def __init__(
        self,
        name: str,
        settings: Any,
        *,
        seed: int = 0,
        out: str | os.PathLike[str] | None = None,
        plots: bool = True,
        resume: bool = False,
    ) -> None:
        self.seed, self.draws_plots = seed, plots
        self.record: dict[str, Any] = {
            "format": FORMAT,
            "model": name,
            "status": "started",
            "seed": seed,
            "settings": plain(settings),
            "data_hash": None,
            "versions": {
                "tinygrad_edu": tinygrad_edu.__version__,
                "numpy": np.__version__,
                "python": platform.python_version(),
            },
            "git_commit": git_commit(),
            "metrics": {},
        }
        self._model: Any = None
        self._resumed = resume
        self._made_folder = out is None or not Path(out).exists()
        if resume and out is not None:
            self.folder = Path(out)
            self.record["data_hash"] = read_record(out).get("data_hash")
        else:
            self.folder = _new_folder(name) if out is None else _claim(Path(out))
            self._write()
        self.checkpoint = self.folder / CHECKPOINT  # for `fit`
        self._first_checkpoint = self._stamp()

    def uses(self, *data: Any) -> None:
        """Record a hash of all the run's data, given as arrays or strings. Call it once, before training."""
        fingerprint = data_hash(*data)
        if self._resumed and self.record["data_hash"] not in (None, fingerprint):
            raise InputError(
                f"The data has changed since the run in {self.folder} began. Restore it, or start a new run."
            )
        self.record["data_hash"] = fingerprint
        self._write()

    def keep(self, model: Any) -> None:
        """Name the module, or the dict of tensors, to save as `weights.pt` at the end and on Ctrl-C."""
        self._model = model

    def note(self, **facts: Any) -> None:
        """Add entries to `run.json` that are not metrics, such as the settings that a search chose."""
        self.record.update(facts)

    def plot(self, name: str, draw: Callable[..., Any], *args: Any, **options: Any) -> None:
        """Save the figure `draw(*args, **options)` as NAME.png. If that fails, say so and go on."""
        if self.draws_plots:
            try:
                plots.save(draw(*args, **options), self.folder / f"{name}.png")
            except MissingExtraError:
                self.draws_plots = False
                print(
                    "No plots were drawn, because matplotlib is missing: pip install matplotlib",
                    file=sys.stderr,
                )
            except Exception as error:
                print(f"{name}.png was not drawn: {error}", file=sys.stderr)

    def finish(self, metrics: Mapping[str, Any]) -> None:
        """Save the weights and the metrics."""
        self.record["metrics"] = dict(metrics)
        self._close("finished")
        self.checkpoint.unlink(missing_ok=True)

    def __enter__(self) -> Self:
        self._held = contextlib.ExitStack()
        self._held.enter_context(sole_use(self.folder / RECORD))
        self._held.enter_context(Interrupts())
        tinygrad_edu.manual_seed(self.seed)
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        with self._held:
            if self.record["status"] != "finished":
                self._end(error)
        if self._made_folder and not (self.folder / RECORD).exists():
            with contextlib.suppress(OSError):
                self.folder.rmdir()

    def _end(self, error: BaseException | None) -> None:
        refused = isinstance(error, InputError | MemoryError)
        if error is None:
            self.finish({})
        elif isinstance(error, KeyboardInterrupt):
            self._close("interrupted")
        elif isinstance(error, DivergenceError):
            self.record.update(status="diverged", reason=str(error))
            self._write()
        elif self._resumed and refused:
            return  # the folder stays as it was
        elif self._resumed or self.checkpoint.exists() or (self._model is not None and not refused):
            self._close("failed")
        else:  # nothing was trained, so leave the folder free for another try
            (self.folder / RECORD).unlink(missing_ok=True)

    def _close(self, status: str) -> None:
        # Until its loop has taken up the checkpoint, and so saves one, a resumed model may still be blank.
        blank = status != "finished" and self._first_checkpoint and self._first_checkpoint == self._stamp()
        if self._model is not None and not blank:
            weights = self._model if isinstance(self._model, Mapping) else self._model.state_dict()
            tinygrad_edu.save(weights, self.folder / WEIGHTS)
        self.record["status"] = status
        self._write()

    def _stamp(self) -> tuple[int, int] | None:
        facts = self.checkpoint.stat() if self.checkpoint.exists() else None
        return (facts.st_ino, facts.st_mtime_ns) if facts else None

    def _write(self) -> None:
        write_text(self.folder / RECORD, json.dumps(plain(self.record), indent=2) + "\n")


def _claim(folder: Path) -> Path:
    """Creating the record exclusively keeps out even a run that starts at the same moment."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give a folder for the run's results.")
    folder.mkdir(parents=True, exist_ok=True)
    with contextlib.suppress(FileExistsError):
        if not any((folder / name).exists() for name in (WEIGHTS, CHECKPOINT)):
            (folder / RECORD).touch(exist_ok=False)
            return folder
    raise InputError(
        f"{folder} already holds a run, which is never overwritten. Choose another --out folder."
    )


def _new_folder(name: str) -> Path:
    Path("runs").mkdir(exist_ok=True)
    for number in itertools.count(1):
        folder = Path("runs", f"{name}-{number}")
        with contextlib.suppress(FileExistsError):
            folder.mkdir()
            break
    return folder


def read_record(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Read a `run.json`, given the file or its folder."""
    file = Path(path) if Path(path).is_file() else Path(path, RECORD)
    if not file.is_file():
        raise InputError(f"There is no {RECORD} in {path}. Give a folder that `train` wrote.")
    try:
        record = json.loads(file.read_bytes())
    except (ValueError, RecursionError):
        raise InputError(f"{file} is not valid JSON: it is damaged, or is not the record of a run.") from None
    kinds = {"format": int, "model": str, "status": str, "seed": int, "settings": dict, "metrics": dict}
    for key, kind in kinds.items():
        if not isinstance(record, dict) or not isinstance(record.get(key), kind):
            raise InputError(f"{file} is not the record of a run: it has no valid {key!r}.")
        if record["format"] > FORMAT:
            raise InputError(f"{file} was written by a newer tinygrad_edu. {HOW_TO_UPGRADE}")
    if record["model"] == "cnn" and "channels" in record["settings"]:
        record["settings"].setdefault("depth", 2)  # the first release had no other
    return dict(record)


def run_folder(path: str | os.PathLike[str]) -> Path:
    """The folder of a run, given it or its `run.json`."""
    return Path(path).parent if Path(path).is_file() else Path(path)


def read_run(folder: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """The record and the weights of a run."""
    record = read_record(folder)
    if not (folder / WEIGHTS).is_file():
        raise InputError(
            f"{folder} has no {WEIGHTS}, and its status is {record['status']!r}. Give a run that has finished."
        )
    if record["status"] != "finished":
        print(f"The run in {folder} did not finish, so its model is only partly trained.", file=sys.stderr)
    return record, tinygrad_edu.load(folder / WEIGHTS)


def plain(value: Any) -> Any:
    """A value as JSON can hold it. NaN and infinity, which it cannot, become null."""
    if dataclasses.is_dataclass(value):
        value = vars(value)
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def data_hash(*data: Any) -> str:
    """The SHA-256 of some arrays or strings, with their shapes and types."""
    digest = hashlib.sha256()
    for part in data:
        array = (
            np.frombuffer(part.encode(), np.uint8) if isinstance(part, str) else np.ascontiguousarray(part)
        )
        digest.update(f"{array.dtype}{array.shape}".encode())
        digest.update(
            repr(array.tolist()).encode() if array.dtype.hasobject else array.reshape(-1).view(np.uint8).data
        )
    return digest.hexdigest()


def git_commit() -> str | None:
    """The commit that the package is run from or, when it is installed, that of the working folder."""
    checkout = Path(tinygrad_edu.__file__).parents[1]
    command = ["git", "rev-parse", "--verify", "HEAD"]
    try:
        answer = subprocess.run(
            command, cwd=checkout if (checkout / ".git").exists() else None, capture_output=True
        )
    except OSError:  # git is not installed
        return None
    return answer.stdout.decode().strip() or None
