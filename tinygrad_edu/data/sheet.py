"""A CSV file as a grid of text cells: its separator, its header, and the line that each row came from."""

from __future__ import annotations

import csv
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import TypeAlias

from tinygrad_edu.errors import InputError

Row: TypeAlias = list[str]
# Given the top rows, it returns the column names and how many of those rows come before the data.
HeaderFinder: TypeAlias = Callable[[list[Row]], tuple[Row, int]]

TOP_ROWS = 100  # how far down the separator and the header are looked for
JOINER = "\0"  # a column is stored as joined text, a tenth of the size of a list of cells


class Sheet:
    """The cells of a CSV file, by column. Empty rows, and whatever stands above the header, are left out."""

    def __init__(
        self, path: str | os.PathLike[str], find_header: HeaderFinder, *, pad_last_row: bool = False
    ) -> None:
        self.path = Path(path)
        self.lines: list[int] = []
        if not self.path.exists() or self.path.is_dir():
            raise InputError(f"There is no file at {path}. Give the path of a CSV file.")
        # Bytes that are not UTF-8 stay distinct, as \xfc, so other encodings give the same numbers.
        with open(path, encoding="utf-8-sig", errors="backslashreplace") as file:
            start = file.read(1 << 16)
            if JOINER in start:
                raise self.error(start.count("\n", 0, start.index(JOINER)) + 1, _NOT_TEXT)
            head = (start + file.readline()).removesuffix("\n").split("\n")
            head = [line + "\n" for line in head]
            self.separator = _separator(head[:TOP_ROWS])
            rows = self._rows(chain(head, file))
            top = list(islice(rows, TOP_ROWS))
            if not top:
                raise InputError(f"{path} is empty. Export the table again.")
            header, skipped = find_header([row for _, row in top])
            self.header = [name.strip() for name in header[: used_width(header)]]
            self.header_line = top[max(skipped - 1, 0)][0]
            self._store(chain(top[skipped:], rows), pad_last_row)
        if not self.lines:
            raise self.error(self.header_line, "no rows of data follow. Export the table again.")

    def column(self, index: int, rows: int | None = None) -> list[str]:
        """A column's cells, or only the first `rows` of them."""
        if rows is not None:
            return list(islice(chain.from_iterable(b.split(JOINER) for b in self._blocks[index]), rows))
        return JOINER.join(self._blocks[index]).split(JOINER)

    def error(self, line: int, problem: str) -> InputError:
        """An error that names the file and the line."""
        return InputError(f"{self.path}, line {line}: {problem}")

    def _rows(self, lines: Iterable[str]) -> Iterator[tuple[int, Row]]:
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True)
        line = 1
        try:
            for row in reader:
                if row and (row[0].strip() or used_width(row)):
                    yield line, row
                line = reader.line_num + 1
        except csv.Error as error:
            raise self.error(line, f"this is not valid CSV ({error}). Look for an unmatched quote.") from None

    def _store(self, rows: Iterator[tuple[int, Row]], pad_last_row: bool) -> None:
        width = len(self.header)
        self._blocks: list[list[str]] = [[] for _ in range(width)]
        while True:
            block = []
            for line, row in islice(rows, 500):
                if len(row) < width and pad_last_row and next(rows, None) is None:
                    row += [""] * (width - len(row))
                if len(row) != width and (len(row) < width or used_width(row) > width):
                    raise self.error(
                        line,
                        f"the row has {len(row)} cell(s), but line {self.header_line} has {width}. Complete "
                        f"or delete it, and put quotes round any cell that contains {self.separator!r}.",
                    )
                self.lines.append(line)
                block.append(row)
            if not block:
                return
            for blocks, cells in zip(self._blocks, zip(*block, strict=False), strict=False):
                blocks.append(JOINER.join(cells))
                if blocks[-1].count(JOINER) >= len(block):
                    position = next(i for i, cell in enumerate(cells) if JOINER in cell)
                    raise self.error(self.lines[position - len(block)], _NOT_TEXT)


def used_width(row: Row) -> int:
    """The length of a row without its trailing blank cells."""
    width = len(row)
    while width and not row[width - 1].strip():
        width -= 1
    return width


def first_full_row(rows: list[Row]) -> int:
    """The position of the first row that is as wide as the table. Titles and notes fill few cells."""
    # The corner above a column of row names is often blank.
    filled = [1 + sum(bool(cell.strip()) for cell in row[1:]) for row in rows]
    usual = Counter(map(len, reversed(rows))).most_common(1)[0][0]
    full = min(max(filled), usual)
    return next(position for position, count in enumerate(filled) if count > full * 2 / 3)


def _separator(lines: list[str]) -> str:
    """The separator that cuts the most lines into the same number of cells."""

    def agreeing_lines(separator: str) -> int:
        short = (line[: csv.field_size_limit()] for line in lines)
        rows = (next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in short)
        widths = Counter(len(row) for row in rows if len(row) > 1)
        return max(widths.values(), default=0)

    best = max("\t;,|", key=agreeing_lines)
    return " " if agreeing_lines(best) <= 1 and agreeing_lines(" ") > len(lines) / 2 + 1 else best


_NOT_TEXT = "it has NUL bytes, as workbooks, archives and UTF-16 text do. Save the table as 'CSV UTF-8'."
