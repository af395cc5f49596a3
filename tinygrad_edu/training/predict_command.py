"""The `predict` command: use the model of a finished run.

Each model's file in the zoo has:

    load(folder)                    the trained model, with its preprocessing, ready for raw input. `zoo.load`
                                    calls it. `training.record.read_run` reads the record and the weights.
    predict(model, input, options)  `input` is the path or prompt as typed, or None. It returns text to print,
                                    or columns {name: values}, which are printed as CSV. Notes go to stderr.
    Options                         if it needs any: a dataclass whose fields become options, as those of
                                    `Settings` do for `train`. Without one, `options` is None.

The generator is seeded with --seed after `load`, and so `initial_seed()` gives that number.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tinygrad_edu.errors import InputError, Parser
from tinygrad_edu.random import manual_seed
from tinygrad_edu.training.catalog import file_of_run, load
from tinygrad_edu.training.display import as_csv, printable
from tinygrad_edu.training.options import add_options, make_settings, option

PROGRAM = "python -m tinygrad_edu predict"


@dataclasses.dataclass
class Common:
    """The options of every model."""

    seed: int = option(0, "the same seed gives the same samples or episodes", at_least=0, below=2**32)


def main(argv: Sequence[str]) -> int:
    """Print what the run's model makes of the input."""
    parser = Parser(
        PROGRAM,
        description="Use a trained model. Name the run first; `predict RUN --help` adds its model's options.",
        allow_abbrev=False,
    )
    parser.add_argument("run", type=Path, metavar="RUN", help="a folder that `train` wrote")
    parser.add_argument(
        "inputs", nargs="*", metavar="INPUT", help="tables, images, folders of images, or one prompt"
    )
    add_options(parser, Common)
    if not argv or argv[0].startswith("-"):
        parser.parse_known_args(argv)  # for --help
        parser.error("name the run first")
    file = file_of_run(argv[0])
    if kind := getattr(file, "Options", None):
        add_options(parser, kind)
    given = vars(parser.parse_intermixed_args(argv))
    options, seed = kind and make_settings(kind, given), make_settings(Common, given).seed

    model = load(given["run"])
    manual_seed(seed)
    result = _together([file.predict(model, each, options) for each in given["inputs"] or [None]])
    print(printable(result if isinstance(result, str) else as_csv(result)).removesuffix("\n"))
    return 0


def _together(results: list[Any]) -> Any:
    """The rows of several inputs, such as those of `*.png`, under one header."""
    first, *rest = results
    if not rest:
        return first
    if isinstance(first, str):
        raise InputError("This model takes one INPUT. Put quotes round a prompt that has spaces.")
    if any(result.keys() != first.keys() for result in rest):
        raise InputError("These inputs have different columns. Give them one at a time.")
    return {name: [cell for result in results for cell in result[name]] for name in first}
