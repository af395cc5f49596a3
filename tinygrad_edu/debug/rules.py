"""An op's formula and rule, with the student's names or numbers in place of the op's own letters."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from tinygrad_edu.autograd.op import Array, Op
from tinygrad_edu.debug import graph
from tinygrad_edu.debug.formatting import Row, listing, numbers, width
from tinygrad_edu.nn.functional.support.reduction import Loss
from tinygrad_edu.ops.reduce import Reduction

_SYMBOL = re.compile(r"(?<![\w.])([A-Za-z_]\w*)\b(?!\()")  # a word that is no function and no attribute
_PROSE = re.compile(r"\[|, (?!and 0 )[a-z]+ [a-z]|\b(the|at|zeros)\b")  # which numbers would make no clearer
_MOST_PUT_IN = 12  # elements of a value that is written into a formula
_WIDEST = 72  # letters of such a formula
_SETTINGS = ("order", "axis", "correction", "padding_idx")
_SLIDING: dict[str, Any] = {
    "size": None,
    "stride": 1,
    "padding": 0,
    "dilation": 1,
    "groups": 1,
}  # with the usual value


class Rule:
    """One node's formula and derivative, in terms of `names`: one for each operand, and the last for the result."""

    def __init__(self, node: Op, names: list[str | None]) -> None:
        self._node, self._letters = node, graph.operand_names(node)
        formula, rule = graph.formula_and_rule(node)
        # Code, and a formula whose letters change their meaning as it goes, are shown as they are.
        self.is_named = formula.startswith(("out", "x[index]")) and rule.startswith("grad_")
        self.is_named &= all(map(str.isidentifier, self._letters))
        self._formula, self._rules = formula.splitlines(), rule.splitlines()
        self._names = {
            letter: name for letter, name in zip([*self._letters, "out"], names, strict=True) if name
        }
        self._taken = set(self._names.values())
        self._names |= {f"grad_{letter}": f"grad_{name}" for letter, name in self._names.items()}
        self._names["grad"] = self._names["grad_out"]
        if self.is_named:
            self._leave_out_what_is_not_there()

    def _leave_out_what_is_not_there(self) -> None:
        for position, letter in enumerate(self._letters):
            if graph.is_absent(self._node, position):
                term = rf" \+ {letter}\b|\b{letter}(\[\w\])? [+*] "
                self._formula = [re.sub(term, "", line) for line in self._formula]
                self._rules = [
                    re.sub(rf"\b{letter} / ", "1 / ", re.sub(term, "", line)) for line in self._rules
                ]
            if self._node.parents[position] is None:
                own = [line for line in self._rules if re.match(rf"grad_{letter}\b", line)]
                if not any(f"grad_{letter}" in line for line in self._rules if line not in own):
                    self._rules = [line for line in self._rules if line not in own]
        self._formula = [re.sub(r", for a (constant|vector) \w+$", "", line) for line in self._formula]

    def formula(self) -> list[str]:
        """What the node computes, and with which settings."""
        return [*map(self._named, self._formula), *_settings(self._node)]

    def rule(self) -> list[str]:
        """The derivative, for the operands that need one."""
        return list(map(self._named, self._rules))

    def label(self, position: int) -> str:
        """An operand's name, and its letter too where the formula does not show which one it is."""
        letter = self._letters[position]
        name = self._names.get(letter, letter)
        shown = self.is_named and any(letter in _SYMBOL.findall(line) for line in self._formula + self._rules)
        return name if shown or name == letter else f"{name} (as {letter})"

    def with_numbers(self, target: str, values: Mapping[str, Array | None]) -> Row:
        """The right side of the line for `target`, with values for letters. Empty if that would not help."""
        line = next((each for each in self._formula + self._rules if each.startswith(f"{target} = ")), "")
        right = re.sub(r", where .*", "", line.partition(" = ")[2])
        if not self.is_named or right in values or _PROSE.search(right):
            return []
        known, row = {**_kept(self._node), **values}, []
        for number, piece in enumerate(_SYMBOL.split(right)):
            if number % 2 and piece in known:
                if known[piece] is None or np.size(known[piece]) > _MOST_PUT_IN:
                    return []
                # A row's comma would read as the formula's.
                piece = numbers(known[piece]).replace(",\n", "\n")
                row.append(f"({piece})" if piece.startswith("-") else piece)
            elif number % 2 and (piece.startswith("grad_") or piece in self._names):
                return []
            else:
                row.append(piece)
        return row if row != [right] and sum(map(width, row)) <= _WIDEST else []

    def _named(self, line: str) -> str:
        if not self.is_named:
            return line

        def name(word: re.Match[str]) -> str:
            if word[0] == "a" and word[0] not in self._names:  # the article
                return word[0]
            text = self._names.get(word[0], word[0] + "'" * (word[0] in self._taken))
            return f"({text})" if text.startswith("-") else text

        return _SYMBOL.sub(name, line)


def _kept(node: Any) -> dict[str, Array]:
    """The values of the formula's other letters."""
    kept = {
        name: vars(node)[name] for name in ("slope", "alpha") if isinstance(vars(node).get(name), int | float)
    }
    if isinstance(node, Loss):
        kept |= {"n": node.count} | {
            name: value for name in ("p", "beta") if (value := vars(node).get(name)) is not None
        }
        if (weights := vars(node).get("weights")) is not None:
            kept["weight"] = weights
    elif isinstance(node, Reduction) and (parent := node.parents[0]) is not None:
        kept["n"] = math.prod(parent.shape[axis] for axis in node.axes)
    return kept


def _settings(node: Any) -> list[str]:
    """What the formula leaves unsaid."""
    said = [f"{name} = {numbers(value)}" for name, value in _kept(node).items() if np.ndim(value) < 2]
    said = [
        each for each in said if re.search(rf"\b{each.split()[0]}\b", " ".join(graph.formula_and_rule(node)))
    ]
    said += [
        f"{name} = {value}"
        for name in _SETTINGS
        if isinstance(value := vars(node).get(name), int | tuple | list)
    ]
    if (sliding := vars(node).get("geometry") or vars(node).get("window")) is not None:
        given = ((name, getattr(sliding, name, usual), usual) for name, usual in _SLIDING.items())
        said += [f"{name} = {value}" for name, value, usual in given if np.any(np.not_equal(value, usual))]
    if type(index := vars(node).get("index")) is tuple:
        said.append(f"index = [{', '.join(map(_index_text, index[:-1] if index[-1] is ... else index))}]")
    lines = [f"with {listing(said, most=8)}"] if said else []
    axes, parent = vars(node).get("axes"), node.parents[0] if node.parents else None
    if isinstance(axes, tuple) and parent is not None and 0 < len(axes) < len(parent.shape):
        lines.insert(0, f"along dimension{'s' * (len(axes) > 1)} {listing(list(map(str, axes)), most=32)}")
    return [", ".join(lines)] if lines else []


def _index_text(part: Any) -> str:
    if isinstance(part, slice):
        ends = ["" if end is None else str(end) for end in (part.start, part.stop, part.step)]
        return ":".join(ends if ends[2] not in ("", "1") else ends[:2])
    return "..." if part is ... else " ".join(numbers(part).split())
