"""The graph as a picture, and as a page on which to step through the two passes."""

from __future__ import annotations

import functools
import html
import json
import os
import re
from collections.abc import Callable
from importlib import resources
from itertools import islice
from pathlib import Path
from typing import Any

from tinygrad_edu import files
from tinygrad_edu.debug import graph, graphviz
from tinygrad_edu.debug.dot import to_dot
from tinygrad_edu.debug.explanation import FREED, Account, Story, root_of
from tinygrad_edu.debug.folding import Group, foldings
from tinygrad_edu.debug.naming import GivenNames
from tinygrad_edu.debug.picture import Picture
from tinygrad_edu.errors import InputError
from tinygrad_edu.tensor import Tensor

# Beyond these a picture cannot be read, and its layout can take minutes.
MAX_NODES = 20_000
MAX_ARROWS = 1_000
MAX_TANGLE = 2_500

_TANGLE_PER_BOX = 2  # of those that were allowed
_BOXES_UNFOLDED = 50  # at one click
_BOXES_AROUND = 10  # of the picture that was unfolded, which are drawn around those
_MOST_PICTURES, _MOST_BOXES = 120, 2_000  # on one page. Each picture is laid out beforehand


def draw(
    loss: Tensor, gradient: Tensor | None = None, *, names: GivenNames = None, max_boxes: int = 50
) -> Drawing:
    """A picture of the graph behind `loss`, folded if it is tangled or needs more than `max_boxes`."""
    nodes = graph.newest_first(islice(graph.reachable(root_of(loss)), MAX_NODES + 1))
    if len(nodes) > MAX_NODES:
        raise InputError(
            f"This graph has more than {MAX_NODES:,} nodes, too many to draw. "
            "Draw a shorter run, such as a few time steps, or use debug.steps(loss)."
        )
    if max_boxes < 1:
        raise InputError(f"max_boxes must be at least 1, not {max_boxes}.")
    # All is worked out now, since the caller's backward() is about to free what it needs.
    story = Story(loss, gradient, nodes, names)
    accounts = list(story.accounts())
    make = functools.partial(
        Picture, story, {node: each.gradient for node, each in zip(nodes, accounts, strict=True)}
    )
    limit = min(MAX_TANGLE, _TANGLE_PER_BOX * max(max_boxes, 50))
    candidates = (make(groups, set(groups)) for groups in foldings(nodes[::-1], story.names, max_boxes))
    top = next(each for each in candidates if len(each.arrows) <= MAX_ARROWS and each.tangle() <= limit)
    pictures = _unfolded(top, story, make)
    return Drawing([to_dot(picture) for _, picture in pictures], _page_data(story, accounts, pictures))


def _unfolded(top: Picture, story: Story, make: Callable[..., Picture]) -> list[tuple[Group | None, Picture]]:
    """The whole picture, and one for what is inside each folded box, the outer ones first."""
    pictures: list[tuple[Group | None, Picture]] = [(None, top)]
    boxes = 0
    for _, outer in pictures:  # it grows as we go
        for number, fold in enumerate(outer.groups):
            if len(fold.members) == 1 or fold not in outer.focus:
                continue
            if len(pictures) == _MOST_PICTURES or boxes > _MOST_BOXES:
                return pictures
            joined = {box for arrow in outer.arrows if number in arrow for box in arrow}
            few = len(outer.groups) <= _BOXES_AROUND
            around = [each for at, each in enumerate(outer.groups) if at != number and (few or at in joined)]
            for groups in foldings(fold.members, story.names, _BOXES_UNFOLDED):
                if len(groups) > 1:
                    (inner := make([*groups, *around[-_BOXES_AROUND:]], set(groups))).thin()
                    if inner.tangle() <= _TANGLE_PER_BOX * 50:
                        pictures.append((fold, inner))
                        boxes += len(inner.boxes)
                        break
    return pictures


def _page_data(
    story: Story, accounts: list[Account], pictures: list[tuple[Group | None, Picture]]
) -> dict[str, Any]:
    """What `viewer.js` reads. Nodes are numbered as the backward pass visits them, from 0."""
    index = {node: number for number, node in enumerate(story.nodes)}
    opened = {fold: number for number, (fold, _) in enumerate(pictures)}
    homes = {
        group: number
        for number, (_, each) in enumerate(pictures)
        for group in each.groups
        if group in each.focus
    }
    groups = {group: number for number, group in enumerate(homes)}
    trouble = story.trouble
    return {
        "nodes": [
            {
                "title": account.title,
                "place": account.place,
                "line": account.line,
                "sections": account.sections,
                "computes": account.computes,
                "parents": [index[parent] for parent in node.parents if parent is not None],
                "spoiled": bool(trouble and node in trouble.spoiled),
            }
            for node, account in zip(story.nodes, accounts, strict=True)
        ],
        "groups": [
            {
                "nodes": [index[node] for node in group.members],
                "title": pictures[home][1].boxes[pictures[home][1].groups.index(group)].title,
                "home": home,
                "opens": opened.get(group),
            }
            for group, home in homes.items()
        ],
        "views": [
            {"boxes": [groups[group] for group in each.groups], "inside": fold and groups[fold]}
            for fold, each in pictures
        ],
        "trouble": trouble
        and {"node": index[trouble.node], "forward": trouble.in_forward, "message": trouble.message},
        "notice": FREED if graph.is_freed(story.nodes) else "",
    }


def _laid_out(dot: str) -> str:
    text = graphviz.to_svg(dot)
    # The titles are ids such as "box3", which a browser would show as tooltips.
    return re.sub(r"(<title>[^<]*</title>|<!--.*?-->)\s*", "", text[text.index("<svg") :])


class Drawing:
    """What `draw` returns. A notebook shows it as a picture, and `save` writes it to a file."""

    def __init__(self, dots: list[str], data: dict[str, Any]) -> None:
        self.dot, *self._unfolded = dots
        self._data = data

    @functools.cached_property
    def svg(self) -> str:
        """The picture as SVG text."""
        return _laid_out(self.dot)

    @functools.cached_property
    def html(self) -> str:
        """A page that steps through the forward and backward passes. It is one file, and loads nothing."""
        page, style, script = (
            resources.files(__package__).joinpath(f"viewer.{form}").read_text(encoding="utf-8")
            for form in ("html", "css", "js")
        )
        pictures = [self.svg, *map(_laid_out, self._unfolded)]
        parts = {
            "STYLE": style,
            "SCRIPT": script,
            "PICTURES": "".join(f"<template>{picture}</template>" for picture in pictures),
            "STORY": json.dumps(self._data).replace("<", "\\u003c"),  # so that no text can end the script
        }
        return re.sub(f"@({'|'.join(parts)})@", lambda slot: parts[slot[1]], page)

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
        return f"<Drawing of {len(self._data['nodes']):,} nodes: .save() it as .html, .svg or .dot>"


class Embedded:
    """A piece of HTML that a notebook shows as it is."""

    def __init__(self, markup: str) -> None:
        self._markup = markup

    def _repr_html_(self) -> str:
        return self._markup
