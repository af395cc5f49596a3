"""What a column holds: measurements, or text. And which spellings of a text are one value."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

import numpy as np

from tinygrad_edu.data.cells import MISSING_NUMBER, quantity, tidy
from tinygrad_edu.data.checks import LARGEST, Floats
from tinygrad_edu.data.sheet import JOINER, Sheet

FEW = 20  # a column with at most this many different values may hold levels, such as 0, 1, 2 and 3+
_LEVEL = re.compile(r"[<>≤≥]=? ?\d+|\d+ ?(\+|[-–] ?\d+|(or|and|to) .*)|(over|under|more than|less than) \d+")
_WITH_UNIT = re.compile(r"-?([$€£¥₹₩].*|[\d.,]+( \D+|[%°].?)?)")
# Matched against a column's name in lower-case words. The first kind is always an id, and the second may be.
_ID = re.compile(r"(.* )?(id|uid|uuid|guid)|id .*|row ?names?|unnamed 0( \d)?")
_MAYBE_ID = re.compile(
    r".*(?<!pa)(?<!ac)(?<!b)id|id.*|.*nr|(.* )?(no|num|number|#|key|code|serial)|index|row(no|num)?|order|seq(no)?"
    r"|s ?n|obs|observation|record|case|sample|subject|patient|participant|person|student|customer|ticket"
    r"|respondent|user|employee|child|entry|line|item|ref|reference|instant|instance|example|i|ind|1|.*(编号|序号|番号)"
)
_GAPS, _NAN = ("", "NA", "?", "N/A", "null"), f"{JOINER}nan{JOINER}"


def plain_numbers(joined: str, decimal: str) -> Floats | None:
    """A whole column at once, if it has only ordinary numbers and the usual gaps. Otherwise None."""
    if ("." if decimal == "," else ",") in joined:
        return None
    text = joined.replace(decimal, ".")
    whole = "." not in text and not text.encode().translate(None, b"0123456789\0")
    if whole and (values := _parsed(text, np.int64)) is not None and np.abs(values).max() < 2**53:
        return values  # several times as quick as reading them as floats
    if (values := _parsed(text, np.float64)) is None:
        text = JOINER + text + JOINER
        for gap in (JOINER + gap + JOINER for gap in _GAPS if gap in text):
            text = text.replace(gap, _NAN).replace(gap, _NAN)  # twice, for neighbours
        values = _parsed(text[1:-1], np.float64)
    return None if values is None or (np.abs(values) > LARGEST).any() else values


def _parsed(joined: str, kind: type) -> Floats | None:
    try:
        numbers: Floats = np.loadtxt([joined or JOINER], kind, delimiter=JOINER, comments=None, ndmin=1)
    except ValueError:
        return None
    return numbers.astype(np.float64)


class Reading:
    """The different cells of a column, read as numbers in its commonest unit. `strays` are those that are not."""

    def __init__(self, cells: Iterable[str], decimal: str) -> None:
        counts = Counter(cells)
        self.texts = {cell: text for cell in counts if (text := tidy(cell)) not in MISSING_NUMBER}
        self.counts = {cell: counts[cell] for cell in self.texts}
        self.found = {cell: found for cell, text in self.texts.items() if (found := quantity(text, decimal))}
        self.units = Counter(unit for _, unit in self.found.values())
        self.unit = max(self.units, key=self.units.__getitem__, default="")
        self.values = {cell: value for cell, (value, unit) in self.found.items() if unit == self.unit}
        self.strays = [cell for cell in self.texts if cell not in self.values]

    def is_words(self) -> bool:
        """Whether numbers are under half of the filled cells, and at most half of the different values."""
        if self._only_other_mark():
            return False
        numbers = sum(map(self.counts.__getitem__, self.found))
        return 2 * numbers < sum(self.counts.values()) and 2 * len(self.found) <= len(self.counts)

    def is_codes(self) -> bool:
        """Whether the numbers are names, such as 2Story, 3+ or a ticket's, and do not measure anything."""
        if self._only_other_mark():
            return False
        whole = all(value.is_integer() for value in self.values.values())
        strays = [self.texts[cell] for cell in self.strays]
        stray_cells = sum(map(self.counts.__getitem__, self.strays))
        if len(self.counts) <= FEW:
            if len(self.unit) > 2 and not any(map(_WITH_UNIT.fullmatch, self.texts.values())):
                return True
            all_repeat = stray_cells > 2 and sum(self.counts.values()) >= 3 * len(self.counts)
            if whole and strays and (all_repeat or all(map(_LEVEL.fullmatch, strays))):
                return True
        padded = sum(bool(re.fullmatch(r"0\d+", text)) for text in self.texts.values())  # as in 007
        if whole and padded > 2 and strays and all(re.fullmatch(r"\d+[a-z]", text) for text in strays):
            return True
        if len(self.units) == 2 and len("".join(self.units)) > 2:  # 12kg and 15lb are a mix-up
            strays = [self.texts[cell] for cell in self.strays if cell not in self.found]
        # A slip of the hand, or a word for "not measured", takes few forms. Codes take many.
        codes = [text for text in strays if re.search(r"\d", text) and not _WITH_UNIT.fullmatch(text)]
        return len(self.units) > 4 or len(codes) >= max(3, len(self.counts) * (0.02 if whole else 0.25))

    def _only_other_mark(self) -> bool:
        """A column of 1,5s in a file of 1.5s is not text, but a mistake."""
        return bool(self.strays) and all(
            re.fullmatch(r"-?\d*[.,]\d+", self.texts[cell]) for cell in self.strays
        )


def named_as_id(name: str) -> tuple[bool, bool]:
    """Whether a column's name surely is that of an id, and whether it may be."""
    words = " ".join(re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()
    return bool(sure := _ID.fullmatch(words)), bool(sure or _MAYBE_ID.fullmatch(words))


def decimal_mark(sheet: Sheet, columns: Iterable[int]) -> str:
    """Whether the file writes 1.5 or 1,5, judged by the cells of numeric columns that read in only one way."""
    samples = {index: sheet.sample(index) for index in columns}
    if sheet.separator != ";" and not any("," in "".join(cells) for cells in samples.values()):
        return "."
    votes: Counter[str] = Counter()
    doubts: dict[str, tuple[int, str]] = {}  # a cell such as 1.234, and one such as 1,234
    for index, cells in samples.items():
        if not re.search(r"[.,]\d", "".join(cells)) or (votes.total() > 500 and not votes[","]):
            continue
        point, comma = Reading(cells, "."), Reading(cells, ",")
        if all(reading.is_words() or reading.is_codes() for reading in (point, comma)):
            continue
        for cell in point.texts:
            with_point, with_comma = point.values.get(cell), comma.values.get(cell)
            if (with_point is None) != (with_comma is None):
                mark = "," if with_point is None else "."
                votes[mark] += point.counts[cell] * (mark in cell)  # 555.100.200 has no decimal mark to show
            elif with_point != with_comma:
                doubts.setdefault("," if "," in cell else ".", (index, cell))
    if votes["."] >= max(votes[","], 1):
        return "."
    # Commas between cells speak for a point, and semicolons for a comma, but neither settles it.
    doubt = None if votes[","] else doubts.get(",")
    if sheet.separator == ("," if votes[","] else ";"):
        doubt = doubt or doubts.get(".")
    if doubt:
        raise sheet.error(
            sheet.line_of(*doubt),
            f"{doubt[1]!r} may be a decimal or a number of thousands. Name the decimal mark: "
            "--decimal . or --decimal ,",
        )
    return "," if votes[","] or ("," in votes and sheet.separator == ";") else "."


def spellings(counts: Mapping[str, int]) -> tuple[dict[str, str], list[str]]:
    """For values that differ only in letter case or a full stop: the commonest spelling for the others, and those
    of a value with several common spellings, such as AA, Aa and aa, which may well mean different things.
    """
    if len(set(tidy(JOINER.join(counts)).casefold().replace(".", "").split(JOINER))) == len(counts):
        return {}, []  # as is usual, and found at once
    groups = defaultdict(list)
    for value in sorted(counts, key=counts.__getitem__, reverse=True):
        groups[tidy(value).removesuffix(".")].append(value)
    usual: dict[str, str] = {}
    rivals: list[str] = []
    rows = sum(counts.values())
    for group in (group for group in groups.values() if len(group) > 1):
        usual |= dict.fromkeys(group[1:], group[0])
        if counts[group[1]] > max(2, rows / 100, sum(map(counts.__getitem__, group)) / 10):
            rivals = rivals or group
    return usual, rivals
