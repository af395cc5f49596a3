"""A dataclass of settings as command-line options, so that each setting is described once."""

from __future__ import annotations

import argparse
import dataclasses
import math
import operator
import typing
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from tinygrad_edu.errors import InputError

T = TypeVar("T")

_BOUNDS = {"at least": operator.ge, "above": operator.gt, "at most": operator.le, "below": operator.lt}


def option(
    default: T,
    help: str,
    *,
    choices: Sequence[str] | None = None,
    at_least: float | None = None,
    above: float | None = None,
    at_most: float | None = None,
    below: float | None = None,
    needs: str | None = None,
    unless: str | None = None,
) -> T:
    """A field of a settings dataclass, with its line of help and the values that it allows.

    `needs` names another field, without which this one would have no effect, and `unless` one that overrides it.
    """
    limits = {"at least": at_least, "above": above, "at most": at_most, "below": below}
    return dataclasses.field(
        default=default,
        metadata={"help": help, "choices": choices, "needs": needs, "unless": unless, **limits},
    )


def add_options(parser: Any, settings: type[Any]) -> None:
    """Give a parser one option for each field. Options that are left out stay out of the parsed result."""
    for field, kind in _typed_fields(settings):
        words, choices = field.metadata.get("help", ""), field.metadata.get("choices")
        if field.default is not None and field.default is not False and field.default != "":
            words += f" (default: {field.default})"
        form: dict[str, Any] = {"type": kind, "choices": choices}
        if kind is bool:
            form = {"action": argparse.BooleanOptionalAction if field.default else "store_true"}
        elif not choices:
            form["metavar"] = {int: "N", float: "X", Path: "PATH"}.get(kind, "TEXT")
        parser.add_argument(
            flag(field.name), default=argparse.SUPPRESS, help=words.replace("%", "%%"), **form
        )


def make_settings(settings: type[T], values: Mapping[str, Any]) -> T:
    """Build settings from whichever of `values` are its fields, checking each."""
    chosen = {}
    for field, kind in _typed_fields(settings):
        value, name = values.get(field.name), flag(field.name)
        if value is None:
            continue
        if not issubclass(type(value), {Path: (Path, str), float: (float, int)}.get(kind, kind)):
            raise InputError(f"{name} must be of type {kind.__name__}, not {value!r}.")
        if isinstance(value, float) and not math.isfinite(value):
            raise InputError(f"{name} must be a finite number, not {value}.")
        if (choices := field.metadata.get("choices")) and value not in choices:
            raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")
        for words, holds in _BOUNDS.items():
            if (limit := field.metadata.get(words)) is not None and not holds(value, limit):
                raise InputError(f"{name} must be {words} {limit}, not {value}.")
        # Paths are made absolute, so that a run can be resumed from another folder.
        chosen[field.name] = Path(value).absolute() if kind is Path else value
    return settings(**chosen)


def refuse_idle_options(settings: type[Any], given: Mapping[str, Any]) -> None:
    """Refuse an option that was given without the one that it needs, or with one that overrides it."""
    for field in dataclasses.fields(settings):
        if field.name in given and given.get(other := field.metadata.get("unless", "")):
            raise InputError(f"{flag(other)} would override {flag(field.name)}. Give only one of them.")
        if field.name in given and (needs := field.metadata.get("needs")) and not given.get(needs):
            raise InputError(
                f"{flag(field.name)} has no effect without {flag(needs)}. Add that, or leave it out."
            )


def with_defaults(settings: Any, **defaults: Any) -> Any:
    """A copy of the settings with those that are None filled in, for defaults that depend on the data."""
    return dataclasses.replace(
        settings, **{k: v for k, v in defaults.items() if getattr(settings, k) is None}
    )


def flag(name: str) -> str:
    """The option for a field: `batch_size` is `--batch-size`."""
    return "--" + name.replace("_", "-")


def _typed_fields(settings: type[Any]) -> list[tuple[dataclasses.Field[Any], type[Any]]]:
    """Each field with its type, which for `int | None` is int."""
    hints = typing.get_type_hints(settings)
    fields = dataclasses.fields(settings)
    return [(field, (*typing.get_args(hints[field.name]), hints[field.name])[0]) for field in fields]
