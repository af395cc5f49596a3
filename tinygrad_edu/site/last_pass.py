"""Keeping the last backward pass of a program, to draw it when the program has ended.

Nobody knows which pass is the last until then, and drawing each would slow a training loop a hundredfold. By then
the graph is freed and the parameters have moved on, so each pass leaves a note of how things stood before it.
"""

from __future__ import annotations

import functools
import sys
from typing import Any

from tinygrad_edu import debug
from tinygrad_edu.autograd.support.door import wrap
from tinygrad_edu.autograd.support.source import is_library_file
from tinygrad_edu.debug import graph
from tinygrad_edu.tensor import Tensor


class Before:
    """A graph, its leaves and the program's variables, just before `loss.backward(gradient)`."""

    def __init__(self, loss: Tensor, gradient: Tensor | None) -> None:
        nodes = list(graph.reachable(root)) if (root := graph.node_of(loss)) else []
        tensors = [
            loss,
            *(leaf for node in nodes if not node.parents and (leaf := graph.leaf_of(node)) is not None),
        ]
        self.loss, self.gradient = loss, gradient
        self.attributes = [(each, vars(each).copy()) for each in (*nodes, *(x._storage for x in tensors))]
        self.tensors = [
            (x, x._node, x._array, x._array.copy(), None if x._grad is None else x._grad._array.copy())
            for x in tensors
        ]
        frame = sys._getframe()
        while is_library_file[frame.f_code.co_filename] and frame.f_back:
            frame = frame.f_back
        self.variables = {**frame.f_globals, **frame.f_locals}

    def draw(self) -> debug.Drawing:
        """Put it all back, and draw it. The program must be over, since this undoes its last update."""
        for each, attributes in self.attributes:
            vars(each).clear()
            vars(each).update(attributes)
        for x, node, array, values, grad in self.tensors:
            if array.flags.writeable:
                array[...] = values  # in place, since the nodes saved this very memory
            x._node, x._array, x._grad = node, array, None if grad is None else wrap(grad)
        # `draw` takes its names from the variables of its caller.
        call = {"_draw": debug.draw, "_loss": self.loss, "_gradient": self.gradient}
        drawing: debug.Drawing = eval("_draw(_loss, _gradient)", {**self.variables, **call})
        return drawing


class Passes:
    """Within a `with` block, counts the calls of `Tensor.backward` that finish, and keeps the last."""

    count = 0
    last: Before | None = None

    def __enter__(self) -> Passes:
        self._backward = backward = Tensor.backward

        @functools.wraps(backward)
        def noted(loss: Tensor, gradient: Tensor | None = None, *arguments: Any, **options: Any) -> None:
            before = Before(loss, gradient)
            backward(loss, gradient, *arguments, **options)
            self.count, self.last = self.count + 1, before

        Tensor.backward = noted
        return self

    def __exit__(self, *exception: object) -> None:
        Tensor.backward = self._backward
