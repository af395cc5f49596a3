"""The one place where a drawing is laid out."""

from __future__ import annotations

from tinygrad_edu import extras


def to_svg(dot: str) -> str:
    """The SVG document that Graphviz's `dot` makes of this DOT text."""
    svg: bytes = extras.require("pygraphviz").AGraph(string=dot).draw(format="svg", prog="dot")
    return svg.decode("utf-8")
