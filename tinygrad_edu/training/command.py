"""The `train` command.

Each model's file has a `Settings` dataclass, whose fields become its options, and `train(settings, run)`,
which returns its metrics.
"""

from __future__ import annotations

import argparse
import dataclasses
import os
import shlex
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tinygrad_edu.errors import InputError, Parser
from tinygrad_edu.training.catalog import MODELS, model_file
from tinygrad_edu.training.display import show
from tinygrad_edu.training.interrupts import Terminated
from tinygrad_edu.training.options import add_options, flag, make_settings, option, refuse_idle_options
from tinygrad_edu.training.record import WEIGHTS, Run, plain, read_record, run_folder

PROGRAM = "python -m tinygrad_edu train"
NOT_RESUMABLE = ("kmeans", "dqn", "ddpg")  # they keep no checkpoint


@dataclasses.dataclass
class Common:
    """The options of every model."""

    seed: int = option(0, "the same seed gives the same run", at_least=0, below=2**32)
    out: Path | None = option(None, "the folder for run.json, weights and plots (default: runs/NAME-NUMBER)")
    resume: Path | None = option(None, "go on with the interrupted run in this folder")
    no_plots: bool = option(False, "draw no plots")


def main(argv: Sequence[str]) -> int:
    """Train the model that the arguments name, and print its metrics."""
    name, given = _parse(list(argv))
    refuse_idle_options(model_file(name).Settings, given if "resume" not in given else {})
    if "resume" in given:
        record = read_record(given["resume"])
        given = _resumed_options(name, given, record)
        if record["status"] == "finished":
            print(f"The run in {show(given['out'])} has already finished.")
            return 0
    model, common = model_file(name), make_settings(Common, given)
    settings = make_settings(model.Settings, given)
    run = Run(
        name,
        settings,
        seed=common.seed,
        out=given.get("out"),
        plots=not common.no_plots,
        resume="resume" in given,
    )
    try:
        with run:
            run.finish(model.train(settings, run))
    except KeyboardInterrupt as interrupt:
        print(f"Interrupted. {_what_is_kept(name, run)}", file=sys.stderr)
        return 143 if isinstance(interrupt, Terminated) else 130
    except MemoryError:
        raise InputError("There is not enough memory for this run. Use smaller sizes or less data.") from None
    for key, value in plain(run.record["metrics"]).items():
        print(f"{key.replace('_', ' ')}: {show(value)}")
    print(f"saved in {show(run.folder)}")
    return 0


def _what_is_kept(name: str, run: Run) -> str:
    if run.checkpoint.exists() and name not in NOT_RESUMABLE:
        folder = subprocess.list2cmdline([run.folder]) if os.name == "nt" else shlex.quote(str(run.folder))
        return f"The progress is kept. To go on: {PROGRAM} {name} --resume {folder}"
    if (run.folder / WEIGHTS).exists():
        return f"The weights so far are kept in {run.folder}."
    return "Nothing had been trained yet."


def _parse(argv: list[str]) -> tuple[str, dict[str, Any]]:
    """The model's name, and the options that were given."""
    first = Parser(PROGRAM, add_help=False, allow_abbrev=False)
    first.add_argument("-h", "--help", action="store_true")
    add_options(first, Common)
    common, rest = first.parse_known_args(argv)
    if rest and not rest[0].startswith("-"):
        name = rest.pop(0)
    elif common.help:
        print(_overview())
        raise SystemExit(0)
    elif "resume" in common:
        name = read_record(common.resume)["model"]
    else:
        raise InputError(f"Name the model first, as in `train cnn`. Choose from {', '.join(MODELS)}.")
    settings = model_file(name).Settings
    parser = Parser(f"{PROGRAM} {name}", description=f"Train {MODELS[name]}.", allow_abbrev=False)
    add_options(parser, settings)
    add_options(parser, Common)
    return name, vars(parser.parse_args(["--help"] if common.help else rest, common))


def _overview() -> str:
    models = "\n".join(f"  {name:13}{purpose}" for name, purpose in MODELS.items())
    parser = Parser(
        PROGRAM,
        usage=f"{PROGRAM} NAME [options]",
        description=f"models:\n{models}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        add_help=False,
    )
    add_options(parser.add_argument_group("options of every model"), Common)
    sections = [parser.format_help()]
    for name in MODELS:
        parser = Parser(usage=argparse.SUPPRESS, add_help=False)
        add_options(parser.add_argument_group(f"options of {name}"), model_file(name).Settings)
        sections.append(parser.format_help())
    return "\n".join(sections)


def _resumed_options(name: str, given: dict[str, Any], record: dict[str, Any]) -> dict[str, Any]:
    """The options of the recorded run. Those given again must agree with them."""
    folder = run_folder(given["resume"])
    if record["model"] != name:
        raise InputError(f"{folder} holds a run of {record['model']}, not of {name}.")
    if name in NOT_RESUMABLE:
        raise InputError(f"A run of {name} keeps no checkpoint, and cannot be resumed. Start a new run.")
    if record["status"] == "diverged":
        raise InputError(f"The run in {folder} diverged, and would again. Start a new one with a lower --lr.")
    if given.get("out", folder).resolve() != folder.resolve():
        raise InputError("A resumed run stays in its folder. Leave out --out.")
    recorded = {**record["settings"], "seed": record["seed"]}
    for key, value in given.items():
        if key in recorded and plain(value.absolute() if isinstance(value, Path) else value) != recorded[key]:
            raise InputError(
                f"The run in {folder} has {flag(key)} {recorded[key]}, which cannot change. Leave it out."
            )
    return {**given, **recorded, "out": folder}
