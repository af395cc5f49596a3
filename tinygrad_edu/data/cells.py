"""What a cell means: a number as people write them, a missing value, or a piece of text."""

from __future__ import annotations

import math
import re
import unicodedata

from tinygrad_edu.data.checks import LARGEST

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


def trim(cell: str) -> str:
    """Text in a standard form, so that spacing and the way accents are stored do not matter."""
    return " ".join(unicodedata.normalize("NFC", cell).split())


def tidy(cell: str) -> str:
    """Text in a form for comparing, in which letter case does not matter either."""
    text = " ".join(unicodedata.normalize("NFKC", cell).replace("−", "-").split())
    return text if "\\x" in text else text.casefold()  # among undecoded bytes, A and a are not one letter


def number(text: str, decimal: str) -> float | None:
    """The finite number that a tidy text spells, with `decimal` as its decimal mark, or None."""
    value = float(text.translate(_TO_PLAIN[decimal])) if _NUMBER[decimal].fullmatch(text) else math.nan
    return value if abs(value) <= LARGEST else None


def quantity(text: str, decimal: str) -> tuple[float, str] | None:
    """The number and the unit in a tidy text such as '$1,200', '12 kg' or '7'. None for other text."""
    if (match := _QUANTITY.fullmatch(text)) is None:
        return None
    value = number(match["sign"] + match["digits"], decimal)
    return None if value is None else (value, match["currency"] + match["unit"])
