"""The one error for a file that cannot be loaded."""

from __future__ import annotations

import pickle
from collections.abc import Iterator
from contextlib import contextmanager

from tinygrad_edu.errors import InputError


class CheckpointError(InputError, pickle.UnpicklingError, RuntimeError):
    """A file cannot be loaded. It is also of the types that PyTorch raises, so handlers for those work."""


class Damage(Exception):
    """What is wrong with the file, in words that follow "is damaged:"."""


class Refusal(Exception):
    """Why a sound file is not loaded, in words that follow its name."""


@contextmanager
def malformed_as_damage(kinds: tuple[type[Exception], ...] = (Exception,)) -> Iterator[None]:
    """Whatever a malformed file makes its reader trip over counts as damage."""
    try:
        yield
    except (Damage, Refusal, MemoryError):
        raise
    except kinds as problem:
        raise Damage("it is cut short" if isinstance(problem, EOFError) else "it is malformed") from problem


def untrusted(what: str, remedy: str = "") -> Refusal:
    """The refusal of something that only `weights_only=False` may rebuild."""
    return Refusal(
        f"holds {ascii(what[:200])[1:-1]}, and rebuilding that can run any code that the file chooses. If you "
        f"trust the file, load it with weights_only=False{remedy}. A model.state_dict() needs no such trust."
    )
