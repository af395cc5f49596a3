"""What a cell means: a number as people write them, a missing value, or a piece of text."""

from __future__ import annotations

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable

import numpy as np

from tinygrad_edu.data.checks import LARGEST, Floats
from tinygrad_edu.data.sheet import JOINER, Sheet

MISSING_TEXT = frozenset({"", "?", "na", "n/a", "#n/a", "<na>", "nan", "null", "\\n"})
MISSING_NUMBER = MISSING_TEXT | {"none", "-", "--", "–", "—", "."}  # among words, these can be answers

# A number for each decimal mark. The other mark, a space or an apostrophe may group the thousands.
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?=[{mark}]?\d)(?:[1-9]\d{{0,2}}(?:[{other} '’]\d{{3}})+|\d*)(?:[{mark}]\d*)?(?:e[+-]?\d+)?"
    )
    for mark, other in (".,", ",.")
}
_TO_PLAIN = {".": str.maketrans("", "", ", '’"), ",": str.maketrans(",", ".", ". '’")}
_QUANTITY = re.compile(
    r"(?P<sign>[+-]?)(?P<currency>[a-z]{0,2}[$€£¥₹₩]|usd|eur|gbp|chf|) ?"
    r"(?P<digits>[+-]?[.,]?\d(?:[\d.,'’]| (?=\d))*(?:e[+-]?\d+)?) ?"
    r"(?P<unit>(?!(?:st|nd|rd|th)\b)[^\d\s.,:_+-]\D{0,11}[23]?|)"
)
_GROUPED = re.compile(r"\d[. '’]\d+[. '’]\d")  # 1.234.567, where the point groups thousands
_AS_NAN = {form: "nan" for word in MISSING_NUMBER for form in (word, word.upper(), word.title())}


def tidy(cell: str) -> str:
    """Text in a standard form, so that case, spacing and the way accents are stored do not matter."""
    text = " ".join(unicodedata.normalize("NFKC", cell).split())
    return text if "\\x" in text else text.casefold()  # among undecoded bytes, A and a are not one letter


def tidy_all(cells: Collection[str]) -> list[str]:
    """`tidy` for many cells in one go."""
    joined = JOINER.join(cells)
    if "\\x" in joined:
        return [tidy(cell) for cell in cells]
    return tidy(joined).replace(f" {JOINER}", JOINER).replace(f"{JOINER} ", JOINER).split(JOINER)


def number(text: str, decimal: str) -> float | None:
    """The finite number that a tidy text spells, with `decimal` as its decimal mark, or None."""
    text = text.replace("−", "-")
    value = float(text.translate(_TO_PLAIN[decimal])) if _NUMBER[decimal].fullmatch(text) else math.nan
    return value if abs(value) <= LARGEST else None


def quantity(text: str) -> tuple[str, str] | None:
    """Part a tidy text such as '$1,200', '12 kg' or '7' into its digits and its unit. None for other text."""
    match = _QUANTITY.fullmatch(text.replace("−", "-"))
    return match and (match["sign"] + match["digits"], match["currency"] + match["unit"])


def plain_numbers(cells: list[str], decimal: str) -> Floats | None:
    """A whole column at once, if it has only ordinary finite numbers and missing values. Otherwise None."""
    joined = JOINER.join(cells)
    if "_" in joined or (decimal == "," and "." in joined):  # float() would misread these
        return None
    if decimal == ",":
        cells = joined.replace(",", ".").split(JOINER)
    for texts in (cells, map(_AS_NAN.get, cells, cells)):
        try:
            values = np.fromiter(map(float, texts), np.float64, len(cells))
        except ValueError:
            continue
        return None if (np.abs(values) > LARGEST).any() else values
    return None


def decimal_mark(sheet: Sheet, columns: Iterable[int]) -> str:
    """Whether the file writes 1.5 or 1,5, judged from the top cells that can be read in only one way."""
    tops = [sheet.column(index, rows=500) for index in columns]
    sample = unicodedata.normalize("NFKC", JOINER.join(map(JOINER.join, tops)))
    if sheet.separator != ";" and "," not in sample and not _GROUPED.search(sample):
        return "."  # nothing could speak for a comma, or be in doubt
    votes: Counter[str] = Counter()
    doubtful = None
    for cells in tops:
        for cell, count in Counter(cells).items():
            if ("." not in cell and "," not in cell) or not (parts := quantity(tidy(cell))):
                continue
            marks = [mark for mark in ".," if number(parts[0], mark) is not None]
            if len(marks) == 1:
                votes[marks[0]] += count
            elif marks and ("," in cell or sheet.separator == ";"):
                doubtful = doubtful or (sheet.lines[cells.index(cell)], cell)
        if votes.total() > 2000:
            break
    if doubtful and not votes:
        raise sheet.error(
            doubtful[0],
            f"{doubtful[1]!r} may be a decimal or a number of thousands. Name the decimal mark: "
            "--decimal . or --decimal ,",
        )
    return "," if votes[","] > votes["."] else "."
