"""A picture in Graphviz's DOT language. Users' text goes only into labels, and always through `_escaped`."""

from __future__ import annotations

import html
from collections.abc import Iterator

from tinygrad_edu.debug.folding import Box, Picture
from tinygrad_edu.debug.naming import Path

_LONGEST_LABEL = 70
_STYLES = {
    "op": 'fillcolor="#ffffff", color="#64748b"',
    "leaf": 'fillcolor="#dbeafe", color="#2563eb"',
    "fold": 'fillcolor="#ede9fe", color="#7c3aed", penwidth=1.8',
    "constant": 'fillcolor="#f1f5f9", color="#94a3b8", style="rounded,filled,dashed"',
}
_FRAME_STYLE = 'style="rounded,filled"; color="#cbd5e1"; fillcolor="#f8fafc";'
_SETTINGS = """\
digraph backward {
  graph [fontname="Helvetica", fontsize=10, fontcolor="#475569", labeljust=l, nodesep=0.25, ranksep=0.3];
  node [fontname="Helvetica", fontsize=12, shape=box, style="rounded,filled", margin="0.14,0.05", height=0.3];
  edge [color="#64748b", arrowsize=0.7];"""


def to_dot(picture: Picture) -> str:
    """The DOT text. Box 3 has the id `box3`, and an arrow from it to box 5 has the id `arrow3-5`."""
    boxes, arrows = picture.boxes, []
    has_parameters = {
        end for start, end in picture.arrows if boxes[start].kind == "leaf" and boxes[start].inside
    }
    for start, end in picture.arrows:
        # Leave a row for a layer's parameters, so that layers stack up instead of spreading sideways.
        rows = 2 if end in has_parameters and boxes[start].inside != boxes[end].inside else 1
        arrows.append(f'  box{start} -> box{end} [id="arrow{start}-{end}", minlen={rows}];')
    return "\n".join([_SETTINGS, *_frame(picture, (), list(enumerate(boxes))), *arrows, "}", ""])


def _frame(picture: Picture, path: Path, boxes: list[tuple[int, Box]]) -> Iterator[str]:
    indent = "  " * (len(path) + 1)
    inner: dict[Path, list[tuple[int, Box]]] = {}
    for number, box in boxes:
        if box.inside == path:
            yield indent + _box(number, box, box.details)
        else:
            inner.setdefault(box.inside[: len(path) + 1], []).append((number, box))
    for module, contents in inner.items():
        (number, box), caption = contents[0], picture.frames.get(module, module[-1])
        if len(contents) == 1 and box.inside == module:  # a frame round one box is only clutter
            yield indent + _box(number, box, [f"in {caption}", *box.details])
            continue
        yield f"{indent}subgraph cluster{number}_{len(module)} {{"
        yield f"{indent}  {_FRAME_STYLE} label=<{_escaped(caption)}>;"
        yield from _frame(picture, module, contents)
        yield f"{indent}}}"


def _box(number: int, box: Box, details: list[str]) -> str:
    small = [f'<font point-size="10" color="#475569">{_escaped(each)}</font>' for each in details]
    label = "<br/>".join([_escaped(box.title), *small])
    return f'box{number} [id="box{number}", {_STYLES[box.kind]}, label=<{label}>];'


def _escaped(text: str) -> str:
    if len(text) > _LONGEST_LABEL:
        text = f"{text[: _LONGEST_LABEL // 2]}...{text[-_LONGEST_LABEL // 2 :]}"
    printable = "".join(letter if letter.isprintable() else "?" for letter in text or " ")
    return html.escape(printable.replace("\\", "\\\\"))  # Graphviz gives \N and its kin a meaning
