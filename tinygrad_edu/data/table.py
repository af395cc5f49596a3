"""Reading a CSV file into named columns of numbers and of text."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tinygrad_edu.data.cells import (
    MISSING_NUMBER,
    MISSING_TEXT,
    decimal_mark,
    number,
    plain_numbers,
    quantity,
    tidy,
)
from tinygrad_edu.data.sheet import Row, Sheet, first_full_row
from tinygrad_edu.errors import InputError

# A column of numbers is float64, with NaN where missing. A column of text holds str, with None where missing.
Table: TypeAlias = dict[str, NDArray[Any]]

_SUMMARY = re.compile(r"(grand |sub)?(totals?|sum|average|mean):?")


def read_table(
    path: str | os.PathLike[str],
    *,
    numeric: Iterable[str] = (),
    text: Iterable[str] = (),
    drop: Iterable[str] = (),
    decimal: str | None = None,
) -> Table:
    """Read a CSV file with a header into a dict of columns. Text is trimmed and put in lower case.

    Each column's kind is judged from its cells, unless it is named in `numeric` or `text`.
    A cell that does not fit its column is an error that names the line.
    """
    if decimal not in (None, ".", ","):
        raise InputError(f"The decimal mark is '.' or ',', not {decimal!r}.")
    sheet = Sheet(path, _find_header)
    names = _names(sheet)
    numeric, text, drop = (
        {find_column(names, name) for name in ([given] if isinstance(given, str) else given)}
        for given in (numeric, text, drop)
    )
    kept = {name: index for index, name in enumerate(names) if name not in drop}
    decimal = decimal or decimal_mark(sheet, [index for name, index in kept.items() if name not in text])

    table: Table = {}
    for name, index in kept.items():
        cells = sheet.column(index)
        values = None if name in text else plain_numbers(cells, decimal)
        if values is None:
            tidied = {cell: tidy(cell) for cell in dict.fromkeys(cells)}
            if name in numeric or (name not in text and _mostly_numbers(cells, tidied)):
                values = _written_numbers(sheet, name, cells, tidied, decimal)
            else:
                words = {cell: None if word in MISSING_TEXT else word for cell, word in tidied.items()}
                table[name] = np.fromiter(map(words.get, cells), object, len(cells))
                continue
        table[name] = values
    _refuse_footer(sheet, table)
    return table


def find_column(names: Iterable[str], wanted: str) -> str:
    """The name that `wanted` stands for, whatever its case and spacing."""
    names = list(names)
    matches = [wanted] if wanted in names else [name for name in names if tidy(name) == tidy(wanted)]
    if len(matches) != 1:
        listed = ", ".join(repr(name[:40]) for name in names[:30]) + (", ..." if len(names) > 30 else "")
        raise InputError(f"There is no column {wanted!r}. The columns are {listed}.")
    return matches[0]


def _find_header(rows: list[Row]) -> tuple[Row, int]:
    position = first_full_row(rows)
    return rows[position], position + 1


def _names(sheet: Sheet) -> list[str]:
    def numbers_in(row: Iterable[str]) -> list[float]:
        readings = ((number(tidy(cell), "."), number(tidy(cell), ",")) for cell in row)
        return [point or comma or 0.0 for point, comma in readings if (point, comma) != (None, None)]

    above = numbers_in(sheet.header)
    below = numbers_in(sheet.column(index, rows=1)[0] for index in range(len(sheet.header)))
    steps = set(np.diff(above).round(6))
    counts_up = len(steps) == 1 and (steps == {1} or (len(above) > 2 and min(steps) > 0))  # 2019, 2020, ...
    if len(above) > len(below) / 2 and not counts_up:
        raise sheet.error(
            sheet.header_line, "this is data, not a header. Add a row of column names above it."
        )

    names = [name or f"unnamed: {index}" for index, name in enumerate(sheet.header)]
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise sheet.error(
            sheet.header_line, f"{count} columns are named {name!r}. Keep one header row, of different names."
        )
    return names


def _mostly_numbers(cells: list[str], tidied: dict[str, str]) -> bool:
    """Whether numbers are at least half of the filled cells, or half of the different values."""
    numbers = {cell for cell, text in tidied.items() if _is_quantity(text)}
    words = {cell for cell, text in tidied.items() if cell not in numbers and text not in MISSING_NUMBER}
    return bool(numbers) and (
        len(numbers) >= len(words)
        or sum(map(numbers.__contains__, cells)) >= sum(map(words.__contains__, cells))
    )


def _is_quantity(text: str) -> bool:
    parts = quantity(text)
    return parts is not None and any(number(parts[0], mark) is not None for mark in ".,")


def _written_numbers(
    sheet: Sheet, name: str, cells: list[str], tidied: dict[str, str], decimal: str
) -> NDArray[Any]:
    """Numbers with thousands marks, or with one unit throughout."""
    parts = {cell: quantity(text) for cell, text in tidied.items() if text not in MISSING_NUMBER}
    units = Counter(found[1] for found in map(parts.get, cells) if found)
    unit = max(units, key=units.__getitem__, default="")
    values = dict.fromkeys(tidied, np.nan)
    for cell, found in parts.items():
        value = number(found[0], decimal) if found and found[1] == unit else None
        if value is None:
            raise sheet.error(
                sheet.lines[cells.index(cell)],
                f"{cell[:40]!r} is not a number like 1{decimal}5{unit and ' ' + unit}, as column {name!r} "
                "needs. Correct or empty the cell, or name the column in --text (categories) or --drop.",
            )
        values[cell] = value
    return np.fromiter(map(values.get, cells), np.float64, len(cells))


def _refuse_footer(sheet: Sheet, table: Table) -> None:
    """A row of totals would pass for one huge example."""
    if len(sheet.lines) < 5:
        return
    labelled, sums = False, []
    for column in table.values():
        rest, last = column[:-1], column[-1]
        if column.dtype == object:
            labelled |= bool(last and _SUMMARY.fullmatch(last) and last not in rest)
        elif not np.isnan(last):
            sums.append(
                np.count_nonzero(rest) > 3 and last != 0 and np.isclose(last, np.nansum(rest), 1e-4, 0)
            )
    if labelled or (sums and all(sums)):
        raise sheet.error(sheet.lines[-1], "this row sums up the others, and is not an example. Delete it.")
