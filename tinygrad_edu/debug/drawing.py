"""The graph as a picture, and as a page on which to step through the backward pass."""

from __future__ import annotations

import functools
import html
import json
import os
import re
from importlib import resources
from itertools import islice
from pathlib import Path
from typing import Any

from tinygrad_edu import files
from tinygrad_edu.debug import graph, graphviz
from tinygrad_edu.debug.dot import to_dot
from tinygrad_edu.debug.explanation import FREED, accounts, root_of
from tinygrad_edu.debug.folding import fold
from tinygrad_edu.debug.naming import GivenNames, Names
from tinygrad_edu.errors import InputError
from tinygrad_edu.tensor import Tensor

# Beyond these a picture cannot be read, and its layout can take minutes.
MAX_NODES = 20_000
MAX_ARROWS = 1_000
MAX_TANGLE = 2_500


def draw(
    loss: Tensor, gradient: Tensor | None = None, *, names: GivenNames = None, max_boxes: int = 50
) -> Drawing:
    """A picture of the graph behind `loss`, folded by module if it needs more than `max_boxes`."""
    nodes = graph.newest_first(islice(graph.reachable(root_of(loss)), MAX_NODES + 1))
    if len(nodes) > MAX_NODES:
        raise InputError(
            f"This graph has more than {MAX_NODES:,} nodes, too many to draw. "
            "Draw a shorter run, such as a few time steps, or use debug.steps(loss)."
        )
    if max_boxes < 1:
        raise InputError(f"max_boxes must be at least 1, not {max_boxes}.")
    known = Names(nodes, names)
    picture = fold(nodes, known, max_boxes)
    if len(picture.arrows) > MAX_ARROWS or picture.tangle() > MAX_TANGLE:
        raise InputError(
            f"With {len(picture.boxes):,} boxes and {len(picture.arrows):,} arrows, this picture is too big "
            "or too tangled to lay out. Lower max_boxes, or draw a part of the graph."
        )
    steps = [  # worked out now, since the caller's backward() is about to free what they need
        {
            **account._asdict(),
            "box": picture.box_of[node],
            "sendsTo": sorted({picture.box_of[parent] for parent in node.parents if parent is not None}),
        }
        for node, account in zip(nodes, accounts(loss, nodes, known, gradient), strict=True)
    ]
    return Drawing(to_dot(picture), {"steps": steps, "notice": FREED if graph.is_freed(nodes) else ""})


class Drawing:
    """What `draw` returns. A notebook shows it as a picture, and `save` writes it to a file."""

    def __init__(self, dot: str, story: dict[str, Any]) -> None:
        self.dot = dot
        self._story = story

    @functools.cached_property
    def svg(self) -> str:
        """The picture as SVG text."""
        text = graphviz.to_svg(self.dot)
        # The titles are ids such as "box3", which a browser would show as tooltips.
        return re.sub(r"<title>[^<]*</title>\s*", "", text[text.index("<svg") :])

    @property
    def html(self) -> str:
        """A page that steps through the backward pass. It is one file, and loads nothing."""
        page = resources.files(__package__).joinpath("viewer.html").read_text(encoding="utf-8")
        parts = {
            "PICTURE": self.svg,
            "STORY": json.dumps(self._story).replace("<", "\\u003c"),  # so that no text can end the script
        }
        return re.sub(r"@(PICTURE|STORY)@", lambda slot: parts[slot[1]], page)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a `.svg` picture, its `.dot` source, or the `.html` page that steps through the pass."""
        form = Path(path).suffix.lower()
        if form not in (".svg", ".dot", ".html"):
            raise InputError(f"Cannot save a drawing as {path}: the name must end in .svg, .dot or .html.")
        files.write_text(path, getattr(self, form[1:]))

    def interactive(self, height: int = 600) -> Embedded:
        """The stepping page, for showing inside a notebook."""
        frame = (
            f'sandbox="allow-scripts" style="width: 100%; height: {int(height)}px; border: 1px solid #ccc"'
        )
        return Embedded(f'<iframe {frame} srcdoc="{html.escape(self.html)}"></iframe>')

    def _repr_svg_(self) -> str:
        return self.svg

    def __repr__(self) -> str:
        return f"<Drawing of {len(self._story['steps']):,} nodes: .save() it as .html, .svg or .dot>"


class Embedded:
    """A piece of HTML that a notebook shows as it is."""

    def __init__(self, markup: str) -> None:
        self._markup = markup

    def _repr_html_(self) -> str:
        return self._markup
