"""The command line: `python -m tinygrad_edu COMMAND ...`, also installed as `tinygrad-edu`."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Sequence

from tinygrad_edu import __version__
from tinygrad_edu.errors import InputError
from tinygrad_edu.extras import MissingExtraError

# Each module has `main(argv) -> int`, and is imported only when its command is run.
COMMANDS = {
    "train": ("tinygrad_edu.training.command", "train a model from the zoo"),
    "predict": ("tinygrad_edu.training.predict_command", "use a trained model"),
    "compare": ("tinygrad_edu.training.compare", "set finished runs side by side"),
    "run": ("tinygrad_edu.compat.launcher", "run a PyTorch script on tinygrad_edu"),
    "exercises": ("tinygrad_edu.exercises.command", "write or grade the exercises"),
    "site": ("tinygrad_edu.site.command", "write the playground and the course as a static site"),
}
USAGE = "usage: python -m tinygrad_edu COMMAND [--help]\n\n" + "\n".join(
    f"  {name:11}{purpose}" for name, (_, purpose) in COMMANDS.items()
)


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    name, *arguments = (sys.argv[1:] if argv is None else argv) or ["--help"]
    if name in ("-h", "--help", "--version"):
        print(__version__ if name == "--version" else USAGE)
        return 0
    if name not in COMMANDS:
        print(f"error: there is no command {name!r}. Choose from {', '.join(COMMANDS)}.", file=sys.stderr)
        return 2
    command = importlib.import_module(COMMANDS[name][0]).main
    if name == "run":  # a script's errors are its own, and keep their tracebacks
        return int(command(arguments))
    try:
        return int(command(arguments))
    except (InputError, MissingExtraError, OSError) as error:
        print("error:", *str(error).splitlines(), file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 130


if __name__ == "__main__":
    sys.exit(main())
