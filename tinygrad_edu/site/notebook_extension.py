"""An IPython extension, which lets the habits of other notebooks work in the site's."""

from __future__ import annotations

import re
import shlex
import sys
from contextlib import suppress
from typing import Any

from tinygrad_edu.__main__ import main

# Not `run`, which would take the notebook's place as __main__. `%run` does its job here.
_OUR_COMMAND = re.compile(r"\s*(?:python3? +-m +tinygrad_edu|tinygrad-edu)(?! +run\b)( .*|$)")


def load_ipython_extension(shell: Any) -> None:
    """IPython calls this as the kernel starts."""
    shell.system = lambda line: run_command(shell.var_expand(line, depth=1))
    shell.compile.get_code_name = lambda raw, code, number: f"<cell {number}>"  # messages and graphs quote it
    shell.register_magic_function(lambda line: None, magic_name="matplotlib")  # plots are inline as it is


def run_command(line: str) -> None:
    """A line that starts with `!`. There is no shell, but our own commands can run in this process."""
    if command := _OUR_COMMAND.match(line):
        with suppress(SystemExit):  # as after --help
            main(shlex.split(command[1]))
        return
    print(
        f"Passed over, as a browser has no shell: !{line}\n"
        "These work: !python -m tinygrad_edu COMMAND, and %run FILE.py. `import torch` needs no installing.",
        file=sys.stderr,
    )
