"""A CSV file or a workbook as a grid of text cells: its header, and the line that each row came from."""

from __future__ import annotations

import csv
import os
import warnings
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from functools import reduce
from itertools import accumulate, chain, islice
from operator import iadd, itemgetter
from pathlib import Path
from typing import TypeAlias

from tinygrad_edu.errors import InputError
from tinygrad_edu.extras import require

Row: TypeAlias = list[str]
# Given the top rows, it returns the column names and how many of those rows come before the data.
HeaderFinder: TypeAlias = Callable[[list[Row]], tuple[Row, int]]
Block: TypeAlias = tuple[Sequence[int], list[Row]]  # some rows, and the lines on which they begin

BLOCK = 200  # rows handled at a time. The header is looked for in the first block
MAX_BYTES = 2**30
JOINER = "\0"  # a column is stored as joined text, a tenth of the size of a list of cells


class Sheet:
    """The cells of a table, by column. Empty rows, and whatever stands above the header, are left out."""

    def __init__(
        self, path: str | os.PathLike[str], find_header: HeaderFinder, *, pad_last_row: bool = False
    ) -> None:
        self.path, self.separator = Path(path), ","
        self.lines: list[int] = []
        if not self.path.exists() or self.path.is_dir():
            raise InputError(f"There is no file at {path}. Give the path of a CSV file or a workbook.")
        if self.path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is larger than the limit of 1 GiB. Give a sample of its rows.")
        is_workbook = self.path.suffix.lower() in (".xlsx", ".xlsm")
        with closing(self._workbook_blocks() if is_workbook else self._csv_blocks()) as read:
            blocks = (block for block in map(_without_empty_rows, read) if block[1])
            lines, top = next(blocks, ([], []))
            if not top:
                raise InputError(f"{path} is empty. Export the table again.")
            header, skipped = find_header(top)
            self.header = [name.strip() for name in header[: used_width(header)]]
            self.header_line = lines[max(skipped - 1, 0)]
            self._store(chain([(lines[skipped:], top[skipped:])], blocks), pad_last_row)
        if not self.lines:
            raise self.error(self.header_line, "no rows of data follow. Export the table again.")

    def joined(self, index: int) -> str:
        """A column's cells, with JOINER between them."""
        return JOINER.join(self._blocks[index])

    def column(self, index: int) -> list[str]:
        """A column's cells."""
        return self.joined(index).split(JOINER)

    def sample(self, index: int) -> list[str]:
        """A column's first, middle and last few hundred cells."""
        blocks = self._blocks[index]
        return JOINER.join(blocks[:: max(1, (len(blocks) - 1) // 2)]).split(JOINER)

    def line_of(self, index: int, cell: str) -> int:
        """The first line on which a column has this cell."""
        return self.lines[self.column(index).index(cell)]

    def error(self, line: int, problem: str) -> InputError:
        """An error that names the file and the line."""
        return InputError(f"{self.path}, line {line}: {problem}")

    def _csv_blocks(self) -> Generator[Block, None, None]:
        # Bytes that are not UTF-8 stay distinct, as \xfc, so other encodings give the same numbers.
        with open(self.path, encoding="utf-8-sig", errors="backslashreplace") as file:
            head = file.readlines(1 << 16)
            if nul := next((line for line, text in enumerate(head, 1) if JOINER in text), 0):
                raise self.error(nul, _NOT_TEXT)
            self.separator = _separator(head[:100])
            reader = csv.reader(
                chain(head, file), delimiter=self.separator, skipinitialspace=True, strict=True
            )
            while True:
                first, rows = reader.line_num + 1, list[Row]()
                try:
                    rows.extend(islice(reader, BLOCK))
                except csv.Error as error:
                    problem = f"this is not valid CSV ({error}). Look for an unmatched quote."
                    raise self.error(_lines(first, rows)[-1], problem) from None
                if not rows:
                    return
                one_line_each = reader.line_num + 1 - first == len(rows)
                yield range(first, first + len(rows)) if one_line_each else _lines(first, rows)[:-1], rows

    def _workbook_blocks(self) -> Generator[Block, None, None]:
        """The rows of the first visible sheet that has any."""
        openpyxl = require("openpyxl")
        try:
            with open(self.path, "rb") as file, warnings.catch_warnings(action="ignore"):  # of styles
                for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
                    sheet.reset_dimensions()  # some programs record a wrong size
                    values = sheet.values if sheet.sheet_state == "visible" else ()
                    rows = [["" if cell is None else str(cell) for cell in row] for row in values]
                    if width := max(map(used_width, rows), default=0):
                        break
        except Exception as error:  # the library has no error type of its own for a damaged file
            raise InputError(f"{self.path} is not a readable workbook ({error}). Save it again.") from None
        for start in range(0, len(rows), BLOCK):
            block = [(row + [""] * width)[:width] for row in rows[start : start + BLOCK]]
            yield range(start + 1, start + 1 + len(block)), block

    def _store(self, blocks: Iterator[Block], pad_last_row: bool) -> None:
        width = len(self.header)
        self._blocks: list[list[str]] = [[] for _ in range(width)]
        for lines, block in blocks:
            for line, row in zip(lines, block, strict=True) if set(map(len, block)) != {width} else ():
                if len(row) < width and pad_last_row and line == lines[-1] and not next(blocks, None):
                    row += [""] * (width - len(row))
                if len(row) < width or used_width(row) > width:
                    raise self.error(
                        line,
                        f"the row has {len(row)} cell(s), but line {self.header_line} has {width}. Complete "
                        f"or delete it, and put quotes round any cell that contains {self.separator!r}.",
                    )
                del row[width:]
            self.lines += lines
            flat: Row = reduce(iadd, block, [])
            for index, column in enumerate(self._blocks if block else ()):
                column.append(JOINER.join(cells := flat[index::width]))
                if column[-1].count(JOINER) >= len(block):
                    raise self.error(lines[[JOINER in cell for cell in cells].index(True)], _NOT_TEXT)


def _lines(first: int, rows: list[Row]) -> list[int]:
    """The line on which each row begins, and the one after them. A quoted cell may hold line breaks."""
    return list(accumulate((1 + "".join(row).count("\n") for row in rows), initial=first))


def _without_empty_rows(block: Block) -> Block:
    lines, rows = block
    if all(rows) and all(map(str.strip, map(itemgetter(0), rows))):
        return block
    kept = [index for index, row in enumerate(rows) if used_width(row)]
    return [lines[index] for index in kept], [rows[index] for index in kept]


def used_width(row: Row) -> int:
    """The length of a row without its trailing blank cells."""
    width = len(row)
    while width and not row[width - 1].strip():
        width -= 1
    return width


def first_full_row(rows: list[Row]) -> int:
    """The position of the first row that is as wide as the table. Titles and notes fill few cells."""
    # The corner above a column of row names is often blank.
    filled = [1 + sum(map(bool, map(str.strip, row[1:]))) for row in rows]
    usual = Counter(map(len, reversed(rows))).most_common(1)[0][0]
    full = min(max(filled), usual)
    return next(position for position, count in enumerate(filled) if count > full * 2 / 3)


def _separator(lines: list[str]) -> str:
    """The separator that cuts the most lines into the same number of cells."""

    def agreeing_lines(separator: str) -> int:
        short = (line[: csv.field_size_limit()] for line in lines if separator in line)
        rows = (next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in short)
        widths = Counter(len(row) for row in rows if len(row) > 1)
        return max(widths.values(), default=0)

    scores = {separator: agreeing_lines(separator) for separator in "\t;,|"}
    best = max(scores, key=scores.__getitem__)
    return " " if scores[best] <= 1 and agreeing_lines(" ") > len(lines) / 2 + 1 else best


_NOT_TEXT = (
    "it has NUL bytes, as archives, old workbooks and UTF-16 text do. Save it as 'CSV UTF-8' or .xlsx."
)
