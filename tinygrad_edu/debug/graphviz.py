"""The one place where a drawing is laid out."""

from __future__ import annotations

import sys

from tinygrad_edu import extras


def to_svg(dot: str) -> str:
    """The SVG document that Graphviz's `dot` makes of this DOT text."""
    if viz_js := sys.modules.get("viz_js"):  # Graphviz's WebAssembly build, which the site loads
        return str(viz_js.to_svg(dot))
    svg: bytes = extras.require("pygraphviz").AGraph(string=dot).draw(format="svg", prog="dot")
    return svg.decode("utf-8")
