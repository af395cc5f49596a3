"""Reading a CSV file or a workbook into named columns of numbers and of text."""

from __future__ import annotations

import os
import re
import sys
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from itertools import repeat
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tinygrad_edu.data.cells import MISSING_TEXT, number, tidy, trim
from tinygrad_edu.data.columns import Reading, decimal_mark, named_as_id, plain_numbers, spellings
from tinygrad_edu.data.sheet import Row, Sheet, first_full_row
from tinygrad_edu.errors import InputError

# A column of numbers is float64, with NaN where missing. A column of text holds str, with None where missing.
Table: TypeAlias = dict[str, NDArray[Any]]

MAX_COLUMNS = 50_000
_SUMMARY = re.compile(r"(grand |sub)?(totals?|sum|average|mean):?")


def read_table(
    path: str | os.PathLike[str],
    *,
    text: Iterable[str] = (),
    ignore_case: Iterable[str] = (),
    drop: Iterable[str] = (),
    decimal: str | None = None,
) -> Table:
    """Read a CSV file or a workbook, with a header, into a dict of columns. Notes go to stderr.

    Each column's kind is judged from its cells. Those named in `text` are kept as typed, and in those named
    in `ignore_case`, AA and aa are one value. One error names every column that cannot be read.
    """
    return TableFile(path).read(text=text, ignore_case=ignore_case, drop=drop, decimal=decimal)


class TableFile:
    """A file's cells under their column names. After `read`, it has the `decimal` mark and the `units`."""

    def __init__(self, path: str | os.PathLike[str], max_columns: int = MAX_COLUMNS) -> None:
        def find_header(rows: list[Row]) -> tuple[Row, int]:
            position = first_full_row(rows)
            if (width := len(rows[position])) > max_columns:
                raise InputError(
                    f"{path} has {width:,} columns, and the limit is {max_columns:,}. Keep fewer."
                )
            return rows[position], position + 1

        self.sheet = Sheet(path, find_header)
        self.index = {name: index for index, name in enumerate(_names(self.sheet))}
        self.decimal = "."
        self.units: dict[str, str] = {}

    def read(
        self, *, text: Iterable[str], ignore_case: Iterable[str], drop: Iterable[str], decimal: str | None
    ) -> Table:
        """The columns, as `read_table` describes them."""
        if decimal not in (None, ".", ","):
            raise InputError(f"The decimal mark is '.' or ',', not {decimal!r}.")
        text, ignore_case, drop = (
            {find_column(self.index, name) for name in ([given] if isinstance(given, str) else given)}
            for given in (text, ignore_case, drop)
        )
        if twice := text & ignore_case | drop & (text | ignore_case):
            raise InputError(f"{min(twice)!r} is in two of --text, --ignore-case and --drop. Keep it in one.")
        judged = [index for name, index in self.index.items() if name not in text and name not in drop]
        self.decimal = decimal or decimal_mark(self.sheet, judged)

        table, problems = {}, []
        for name in (name for name in self.index if name not in drop):
            try:
                if name in text:
                    table[name] = self.as_typed(name)
                elif (values := self.numbers(name)) is not None:
                    table[name] = values
                else:
                    table[name] = self._words(name, name in ignore_case)
            except InputError as problem:
                problems.append(str(problem))
        if problems:
            raise InputError("\n".join(problems).replace(f"\n{self.sheet.path},", "\nAlso"))
        _refuse_footer(self.sheet, table)
        return table

    def as_typed(self, name: str) -> NDArray[Any]:
        """A column as text, in which only a blank is missing."""
        cells = self.sheet.column(self.index[name])
        return _looked_up(cells, {cell: trim(cell) or None for cell in set(cells)})

    def numbers(self, name: str, required: bool = False) -> NDArray[Any] | None:
        """A column as numbers. None if it is text, unless numbers are `required`."""
        index = self.index[name]
        if (values := plain_numbers(self.sheet.joined(index), self.decimal)) is not None:
            return values
        if not required and Reading(self.sheet.sample(index), self.decimal).is_words():
            return None
        cells = self.sheet.column(index)
        reading = Reading(cells, self.decimal)
        if not required and (reading.is_codes() or (reading.strays and named_as_id(name)[0])):
            example = trim((reading.strays or list(reading.values))[0])[:40]
            note(f"Took {name!r} as text: it has codes or levels, such as {example!r}.")
            return None
        if reading.strays:
            advice = "" if required else ", or name the column in --text (categories) or --drop"
            raise self.sheet.error(
                self.sheet.line_of(index, reading.strays[0]),
                f"{reading.strays[0][:40]!r} is not a number like {f'1{self.decimal}5 {reading.unit}'.strip()}, "
                f"as column {name!r} needs. Correct or empty the cell{advice}.",
            )
        if reading.unit:
            self.units[name] = reading.unit
        return np.fromiter(map(reading.values.get, cells, repeat(np.nan)), np.float64, len(cells))

    def _words(self, name: str, ignore_case: bool) -> NDArray[Any]:
        cells = self.sheet.column(self.index[name])
        counts = Counter(cells)
        if trim(together := "|".join(counts)) != together or " |" in together or "| " in together:
            counts = Counter(cells := list(map({cell: trim(cell) for cell in counts}.__getitem__, cells)))
        gaps = {cell: None for cell in counts if len(cell) < 5 and cell.lower() in MISSING_TEXT}
        for gap in gaps:
            del counts[gap]
        usual, rivals = spellings(counts)
        if rivals and not ignore_case:
            forms = ", ".join(f"{value[:40]!r} ({counts[value]:,} times)" for value in rivals[:4])
            raise self.sheet.error(
                self.sheet.lines[cells.index(rivals[1])],
                f"column {name!r} has {forms}. If these are different values, name the column in --text. "
                "If they are one, name it in --ignore-case.",
            )
        if usual and not ignore_case:
            rare, common = next(iter(usual.items()))
            note(
                f"In {name!r}, {len(usual):,} rare spelling(s) joined the usual: {rare[:40]!r} is {common[:40]!r}."
            )
        return _looked_up(cells, dict(zip(counts, counts, strict=True)) | usual | gaps)


def note(message: str) -> None:
    """Tell the user of a choice that was made for them."""
    print(message, file=sys.stderr)


def listed(names: Collection[str]) -> str:
    """Names or values for a message, cut short if they are many or long."""
    return ", ".join(repr(name[:40]) for name in list(names)[:30]) + (", ..." if len(names) > 30 else "")


def find_column(names: Collection[str], wanted: str) -> str:
    """The name that `wanted` stands for, whatever its case and spacing."""
    matches = [wanted] if wanted in names else [name for name in names if tidy(name) == tidy(wanted)]
    if len(matches) != 1:
        raise InputError(f"There is no column {wanted!r}. The columns are {listed(names)}.")
    return matches[0]


def _looked_up(cells: list[str], meaning: Mapping[str, str | None]) -> NDArray[Any]:
    return np.fromiter(map(meaning.get, cells), object, len(cells))


def _names(sheet: Sheet) -> list[str]:
    def numbers_in(row: Iterable[str]) -> list[float]:
        readings = ((number(tidy(cell), "."), number(tidy(cell), ",")) for cell in row)
        return [point or comma or 0.0 for point, comma in readings if (point, comma) != (None, None)]

    above = numbers_in(sheet.header)
    below = numbers_in(sheet.sample(index)[0] for index in range(len(sheet.header)))
    steps = set(np.diff(above).round(6))
    regular = len(steps) == 1 or (len(above) > 7 and not (np.array(above) % 1).any())
    counts_up = steps == {1} or (len(above) > 2 and regular and min(steps) > 0)  # 2019, 2020, ...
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


def _refuse_footer(sheet: Sheet, table: Table) -> None:
    """A row of totals would pass for one huge example."""
    if len(sheet.lines) < 5:
        return
    labelled, sums = False, list[Any]()
    for column in table.values():
        rest, last = column[:-1], column[-1]
        if column.dtype == object:
            labelled |= bool(last and _SUMMARY.fullmatch(tidy(last)) and last not in rest)
        elif all(sums[-1:]) and not np.isnan(last):  # one column that is no sum settles it
            sums.append(
                np.count_nonzero(rest) > 3 and last != 0 and np.isclose(last, np.nansum(rest), 1e-4, 0)
            )
    if labelled or (sums and all(sums)):
        raise sheet.error(sheet.lines[-1], "this row sums up the others, and is not an example. Delete it.")
