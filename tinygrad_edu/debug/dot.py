"""A picture in Graphviz's DOT language. Users' text goes only into labels, and always through `_escaped`."""

from __future__ import annotations

import html
from collections.abc import Iterator

from tinygrad_edu.debug.naming import Path
from tinygrad_edu.debug.picture import Box, Picture

_LONGEST_LABEL = 70
_STYLES = {
    "op": 'fillcolor="#ffffff", color="#64748b"',
    "leaf": 'fillcolor="#dbeafe", color="#2563eb"',
    "fold": 'fillcolor="#ede9fe", color="#7c3aed", penwidth=1.8',
    "constant": 'fillcolor="#f1f5f9", color="#94a3b8", style="rounded,filled,dashed"',
}
# viewer.css tells these three kinds of text by their colours.
_SMALL, _VALUE, _GRADIENT = 'point-size="10" color="#475569"', 'color="#1e293b"', 'color="#b45309"'
_FRAME_STYLE = 'style="rounded,filled"; color="#cbd5e1"; fillcolor="#f8fafc";'
_SETTINGS = """\
digraph backward {
  graph [fontname="Helvetica", fontsize=10, fontcolor="#475569", labeljust=l, nodesep=0.25, ranksep=0.25];
  node [fontname="Helvetica", fontsize=12, shape=box, style="rounded,filled", margin="0.08,0.03", height=0.3];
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
    lines = [
        f"<b>{_escaped(box.title)}</b>{'  ' * bool(box.place)}{_text(box.place, _SMALL)}",
        *(_text(each, _SMALL) for each in details),
        _text(box.value, _VALUE),
        _text(box.gradient, _GRADIENT),
    ]
    rows = "".join(f"<tr><td>{line}</td></tr>" for line in lines if line)
    label = f'<table border="0" cellspacing="0" cellpadding="1">{rows}</table>'
    return f'box{number} [id="box{number}", class="{box.kind}", {_STYLES[box.kind]}, label=<{label}>];'


def _text(text: str, font: str) -> str:
    return text and f"<font {font}>{_escaped(text)}</font>"


def _escaped(text: str) -> str:
    if len(text) > _LONGEST_LABEL:
        text = f"{text[: _LONGEST_LABEL // 2]}...{text[-_LONGEST_LABEL // 2 :]}"
    printable = "".join(letter if letter.isprintable() else "?" for letter in text or " ")
    return html.escape(printable.replace("\\", "\\\\"))  # Graphviz gives \N and its kin a meaning
