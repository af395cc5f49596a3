"""The error for bad input, which the command line shows as one line with no traceback."""

import argparse
from typing import NoReturn


class InputError(ValueError):
    """A file, a data set or an option cannot be used. The message gives the cause and the fix."""


class Parser(argparse.ArgumentParser):
    """An argument parser whose errors are one line."""

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See: {self.prog} --help")
