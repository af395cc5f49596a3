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
    tidy_all,
)
from tinygrad_edu.data.sheet import Row, Sheet, first_full_row
from tinygrad_edu.errors import InputError

# A column of numbers is float64, with NaN where missing. A column of text holds str, with None where missing.
Table: TypeAlias = dict[str, NDArray[Any]]

_SUMMARY = re.compile(r"(grand |sub)?(totals?|sum|average|mean):?")


def read_table(
    path: str | os.PathLike[str],
    *,
    text: Iterable[str] = (),
    drop: Iterable[str] = (),
    decimal: str | None = None,
) -> Table:
    """Read a CSV file with a header into a dict of columns. Text is trimmed and put in lower case.

    Each column's kind is judged from its cells, unless it is named in `text`.
    A cell that does not fit its column is an error that names the line.
    """
    if decimal not in (None, ".", ","):
        raise InputError(f"The decimal mark is '.' or ',', not {decimal!r}.")
    sheet = Sheet(path, _find_header)
    names = _names(sheet)
    text, drop = (
        {find_column(names, name) for name in ([given] if isinstance(given, str) else given)}
        for given in (text, drop)
    )
    kept = {name: index for index, name in enumerate(names) if name not in drop}
    decimal = decimal or decimal_mark(sheet, [index for name, index in kept.items() if name not in text])

    table: Table = {}
    for name, index in kept.items():
        cells = sheet.column(index)
        if name not in text and (values := plain_numbers(cells, decimal)) is not None:
            table[name] = values
        elif name not in text and _mostly_numbers(cells):
            table[name] = _written_numbers(sheet, name, cells, decimal)
        else:
            shared: dict[str, str | None] = dict.fromkeys(MISSING_TEXT)  # equal cells share one string
            words = tidy_all(cells)
            table[name] = np.fromiter(map(shared.setdefault, words, words), object, len(cells))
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


def _mostly_numbers(cells: list[str]) -> bool:
    """Whether numbers are at least half of the filled cells, or half of the different values."""
    numbers, words = [], []
    for cell, count in Counter(cells).most_common(2000):
        parts = quantity(text := tidy(cell))
        if parts and any(number(parts[0], mark) is not None for mark in ".,"):
            numbers.append(count)
        elif text not in MISSING_NUMBER:
            words.append(count)
    return len(numbers) >= len(words) or sum(numbers) >= sum(words)


def _written_numbers(sheet: Sheet, name: str, cells: list[str], decimal: str) -> NDArray[Any]:
    """Numbers with thousands marks, or with one unit throughout."""
    values = dict.fromkeys(cells, np.nan)
    texts = zip(values, tidy_all(values), strict=True)
    parts = {cell: quantity(text) for cell, text in texts if text not in MISSING_NUMBER}
    units = Counter(found[1] for found in map(parts.get, cells) if found)
    unit = max(units, key=units.__getitem__, default="")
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
