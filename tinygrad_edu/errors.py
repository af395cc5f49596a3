"""The error for bad input, which the command line shows as one line with no traceback."""

import argparse
from typing import NoReturn

# The project is on no package index, where anyone could publish something else under its name.
HOW_TO_UPGRADE = "Upgrade from the project's source: in your checkout, run `git pull`, then `pip install .`"


class InputError(ValueError):
    """A file, a data set or an option cannot be used. The message gives the cause and the fix."""


class Parser(argparse.ArgumentParser):
    """An argument parser whose errors are one line."""

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See: {self.prog} --help")
