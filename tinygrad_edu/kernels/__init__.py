"""Steps of the formulas that take arrays and give arrays.

The files in this folder define each in plain NumPy. Those in `tuned/` give the same results faster, and stand
in for the definitions except within `plain()`. So call one as `kernels.matmul(a, b)`, and do not import it.
"""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from tinygrad_edu.kernels import tuned
from tinygrad_edu.kernels.arrays import *
from tinygrad_edu.kernels.conv import *
from tinygrad_edu.kernels.ordering import *
from tinygrad_edu.kernels.pooling import *
from tinygrad_edu.kernels.rnn import *

TUNED: dict[str, Callable[..., Any]] = {name: value for name, value in vars(tuned).items() if callable(value)}
DEFINITIONS: dict[str, Callable[..., Any]] = {name: globals()[name] for name in TUNED}
globals().update(TUNED)
_plain_blocks: list[None] = []


@contextlib.contextmanager
def plain() -> Iterator[None]:
    """Within this block every kernel runs as its definition: slower, and easier to step through."""
    _plain_blocks.append(None)
    globals().update(DEFINITIONS)
    try:
        yield
    finally:
        _plain_blocks.pop()
        globals().update(DEFINITIONS if _plain_blocks else TUNED)
