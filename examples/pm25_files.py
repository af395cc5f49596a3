"""The homework's files, for `pm25.py`. A row holds one item's hourly readings, for one day or one test id."""

from __future__ import annotations

import re
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tinygrad_edu.data.cells import MISSING_NUMBER, number, tidy
from tinygrad_edu.data.checks import Floats, Indices
from tinygrad_edu.data.columns import decimal_mark
from tinygrad_edu.data.sheet import Row, Sheet, first_full_row
from tinygrad_edu.data.table import find_column, read_table
from tinygrad_edu.errors import InputError
from tinygrad_edu.files import write_text
from tinygrad_edu.training.display import as_csv

TARGET = "PM2.5"
FLAGGED = re.compile(r"[-+\d.,]* ?[#*xa]")  # the agency marked the reading as invalid
HOUR = re.compile(r"(\d+)(?:\.0|:00|:00:00)?")
DATE_FORMATS = ("%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d/%b/%Y", "%d/%m/%y", "%m/%d/%y", "%Y%m%d")


class Readings(NamedTuple):
    """A file's readings, with NaN where one is missing or invalid."""

    keys: list[str]  # the dates, or the test ids
    lines: list[int]  # where each key first appears
    items: list[str]
    values: Floats  # [key, item, hour]


def read_readings(path: Path) -> Readings:
    """Read a training or a test file, with or without a header and a station column."""
    sheet = Sheet(path, _find_header, pad_last_row=True)
    columns = [sheet.column(index) for index in range(len(sheet.header))]
    key_column, item_column, hour_columns = _layout(sheet, columns)

    row_of: dict[tuple[str, str], int] = {}
    first_line: dict[str, int] = {}
    for row, line in enumerate(sheet.lines):
        key, item = columns[key_column][row].strip(), tidy(columns[item_column][row]).upper()
        if not key or not item:
            raise sheet.error(line, "the date (or id) or the item is blank. Fill it in, or delete the row.")
        if row_of.setdefault((key, item), row) != row:
            raise sheet.error(
                line, f"{key!r} has a second {item!r} row. Keep one station, and each day once."
            )
        first_line.setdefault(key, line)
    items = sorted({item for _, item in row_of})
    for key, line in first_line.items():
        if absent := [item for item in items if (key, item) not in row_of]:
            example = next(sheet.lines[row] for (_, item), row in row_of.items() if item == absent[0])
            raise sheet.error(
                line,
                f"{key!r} has no {absent[0]!r} row, like line {example}. Is the file cut short or misspelt?",
            )

    decimal = decimal_mark(sheet, hour_columns)
    grid = np.column_stack([_numbers(sheet, columns[index], decimal) for index in hour_columns])
    values = grid[[[row_of[key, item] for item in items] for key in first_line]]
    pm25 = values[:, items.index(TARGET)]
    pm25[pm25 < 0] = np.nan  # -1 is not a concentration
    return Readings(list(first_line), list(first_line.values()), items, values)


def read_series(path: Path) -> tuple[Floats, Indices, list[str]]:
    """A training file in time order: a row per hour and a column per item, each row's hour, and the items."""
    readings = read_readings(path)
    if (width := readings.values.shape[2]) != 24:
        raise InputError(f"{path} has {width} hours in a row, not 24. A test file goes after --predict.")
    days = _day_numbers(path, readings)
    order = np.argsort(days)
    hours = (24 * days[order, None] + np.arange(24)).ravel()
    return readings.values[order].transpose(0, 2, 1).reshape(len(hours), -1), hours, readings.items


def read_answers(path: Path, ids: list[str]) -> Floats:
    """The true value for each id, from a file with the columns id and value."""
    table = read_table(path, text=["id"])
    if table[find_column(table, "value")].dtype == object:
        raise InputError(f"The value column of {path} holds text. It needs the true readings.")
    keys = [tidy(key or "") for key in table[find_column(table, "id")]]
    answers = dict(zip(keys, table[find_column(table, "value")], strict=True))
    values = np.array([answers.get(tidy(key), np.nan) for key in ids])
    if np.isnan(values).any():
        raise InputError(f"{path} has no value for {ids[np.isnan(values).argmax()]!r}. Add it.")
    return values


def write_submission(path: Path, ids: list[str], values: Floats) -> None:
    """Write `id,value` rows. An id that a spreadsheet would run as a formula is marked as text."""
    write_text(path, as_csv({"id": ids, "value": values.round(4)}))


def _find_header(rows: list[Row]) -> tuple[Row, int]:
    """Most words in a row of data come round again in their columns. A header's do not, and its hours count up."""
    position = first_full_row(rows)
    row = [tidy(cell) for cell in rows[position]]
    below = {(index, tidy(cell)) for other in rows[position + 1 :] for index, cell in enumerate(other)}
    words = [(index, cell) for index, cell in enumerate(row) if re.match(r"(?!n[ra]$)[a-z]", cell)]
    hours = [int(match[1]) for match in map(HOUR.fullmatch, row) if match]
    counts_up = len(hours) > 5 and set(np.diff(hours)) == {1}
    if words and not counts_up and sum(word in below for word in words) >= len(words) / 2:
        return [f"column {index}" for index in range(len(row))], position
    return rows[position], position + 1


def _layout(sheet: Sheet, columns: list[list[str]]) -> tuple[int, int, list[int]]:
    """Which columns hold the date or id, the item, and the hours in order."""
    has_target = [tidy(TARGET) in map(tidy, set(column)) for column in columns]
    if not any(has_target):
        raise InputError(
            f"{sheet.path} has no {TARGET} rows. Each row needs a date or id, an item, then hours."
        )
    item = has_target.index(True)
    numbered = sorted((int(m[1]), i) for i, name in enumerate(sheet.header) if (m := HOUR.fullmatch(name)))
    if any(step != 1 for step in np.diff([hour for hour, _ in numbered])):
        raise sheet.error(sheet.header_line, "the hours do not count up by one. Is a column missing?")
    end = max(index for index, column in enumerate(columns) if any(column)) + 1
    hours = [index for _, index in numbered] or list(range(item + 1, end))
    others = [index for index in range(len(columns)) if index != item and index not in hours]
    if not hours or not others:
        raise sheet.error(sheet.lines[0], "each row needs a date or id, an item, then hourly readings.")
    groups = len(columns[item]) / len(set(columns[item]))  # the date changes this often; a station never does
    return min(others, key=lambda index: abs(len(set(columns[index])) - groups)), item, hours


def _numbers(sheet: Sheet, cells: list[str], decimal: str) -> list[float]:
    meaning: dict[str, float] = {}
    for cell in dict.fromkeys(cells):
        text = tidy(cell)
        if text == "nr":  # no rain
            meaning[cell] = 0.0
        elif text in MISSING_NUMBER or FLAGGED.fullmatch(text):
            meaning[cell] = np.nan
        elif (value := number(text, decimal)) is not None:
            meaning[cell] = value
        else:
            line = sheet.lines[cells.index(cell)]
            raise sheet.error(line, f"{cell[:40]!r} is not a reading. Correct the cell, or empty it.")
    return [meaning[cell] for cell in cells]


def _day_numbers(path: Path, readings: Readings) -> Indices:
    """Each date as a count of days, by the one format that fits them all."""
    dates = [re.sub(r"[-./ ]+", "/", re.sub(r"[ t]0?0:00(:00)?$", "", tidy(key))) for key in readings.keys]
    has_leap_day = any(date.endswith("2/29") and "/12/" not in date for date in dates)
    dates = [date.replace("yyyy", "2000" if has_leap_day else "2001") for date in dates]

    parsed = [_leading_days(dates, form) for form in DATE_FORMATS]
    complete = {tuple(days) for days in parsed if len(days) == len(dates)}
    if len(complete) == 1 and len(set(days := complete.pop())) == len(dates):
        return np.array(days)
    at = max(map(len, parsed)) % len(dates)
    raise InputError(
        f"{path}, line {readings.lines[at]}: the dates, such as {readings.keys[at]!r}, cannot be read in "
        "just one way. Write each day once, as 2014/1/31."
    )


def _leading_days(dates: list[str], form: str) -> list[int]:
    days = []
    for date in dates:
        try:
            days.append(datetime.strptime(date, form).toordinal())
        except ValueError:
            break
    return days
