"""Why order matters in the backward pass.

The simplest backward pass follows every route from the loss to the leaves, one at a time. But routes
multiply: after `x = x + x` sixty times there are 2 ** 60 of them, through only 61 Values.

The cure is to visit each Value once, and to pass on its whole gradient in one go. That is right only if
its gradient is complete by then. So a Value must wait for every Value that was computed from it.

    b = a * a
    c = b * b
    loss = b + c      # the loss uses b directly, and yet b must wait for c

Find such an order, and then use it. A network unrolled through time makes graphs thousands of Values deep,
and Python allows only about a thousand nested calls, so use loops and not recursion.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence

counter = itertools.count()


class Value:
    """A number, and the Values that it was computed from. This class is finished."""

    def __init__(self, data: float, parents: Sequence[tuple[Value, float]] = ()) -> None:
        self.data = data
        self.parents = parents  # pairs of (parent, d self / d parent)
        self.grad = 0.0  # d loss / d self
        self.number = next(counter)  # Values are numbered as they are made

    def __add__(self, other: Value) -> Value:
        return Value(self.data + other.data, [(self, 1.0), (other, 1.0)])

    def __mul__(self, other: Value) -> Value:
        return Value(self.data * other.data, [(self, other.data), (other, self.data)])


def backward_order(loss: Value) -> list[Value]:
    """The loss and all that it was computed from, once each, with every Value before its parents."""
    # BEGIN SOLUTION
    found, unexplored = {loss}, [loss]
    while unexplored:
        for parent, _ in unexplored.pop().parents:
            if parent not in found:
                found.add(parent)
                unexplored.append(parent)
    return sorted(found, key=lambda value: value.number, reverse=True)  # a parent is older than its child
    # END SOLUTION


def backward(loss: Value) -> None:
    """Fill in `.grad` for the loss and for every Value that it was computed from."""
    # BEGIN SOLUTION
    loss.grad = 1.0
    for value in backward_order(loss):
        for parent, slope in value.parents:
            parent.grad += value.grad * slope
    # END SOLUTION


if __name__ == "__main__":
    a = Value(2.0)
    b = a * a
    loss = b + b * b
    print([value.data for value in backward_order(loss)])  # [20.0, 16.0, 4.0, 2.0]
    backward(loss)
    print(a.grad)  # 36.0


# CHECKS
# ruff: noqa: E402
# mypy: ignore-errors

from tinygrad_edu.exercises import expect_close

OFF_LIMITS = ["tinygrad_edu"]


def shortcut_graphs(student):
    """Graphs in which a value reaches the result by paths of different lengths."""
    for text in ("b + c", "c + b"):
        a = student.Value(2.0)
        b = a * a
        c = b * b
        loss = b + c if text == "b + c" else c + b
        yield f"a = 2, b = a * a, c = b * b, loss = {text}", {"a": a, "b": b, "c": c, "loss": loss}


def expect_order(student, text, graph):
    """Every node must come before the nodes that it was computed from."""
    names = {id(value): name for name, value in graph.items()}
    order = [names.get(id(value), "?") for value in student.backward_order(graph["loss"])]
    said = f"for {text}, the order is [{', '.join(order[:12])}]"
    assert sorted(order) == sorted(graph), f"{said}, but it should have each of {', '.join(graph)} once"
    for name, value in graph.items():
        for parent in (names[id(parent)] for parent, _ in value.parents):
            assert order.index(name) < order.index(parent), f"{said}, but {parent} must wait for {name}"


def check_every_value_once(student):
    """Start at the loss and follow `parents`. Keep a set of what you have found, so as to list nothing twice."""
    a = student.Value(2.0)
    b = a * a
    expect_order(student, "b = a * a, loss = b + b", {"a": a, "b": b, "loss": b + b})


def check_waiting_for_all_uses(student):
    """The order in which a search finds the Values will not do. Which is made first: a Value or its parent?"""
    for text, graph in shortcut_graphs(student):
        expect_order(student, text, graph)


def check_gradients(student):
    """Start with d loss / d loss = 1. Then, in order, add each Value's grad times the slope to its parents."""
    for text, graph in shortcut_graphs(student):
        student.backward(graph["loss"])
        for name, wanted in (("loss", 1), ("c", 1), ("b", 9), ("a", 36)):
            expect_close(f"for {text}, {name}.grad", graph[name].grad, wanted)


def check_each_value_is_visited_once(student):
    """Do not follow every route. Explore a Value only when it is first found, and use backward_order()."""
    looks = itertools.count()

    class Counted(list):
        def __iter__(self):
            next(looks)
            return super().__iter__()

    x = first = student.Value(1.0)
    for _ in range(14):
        x = x + x
        x.parents = Counted(x.parents)
    student.backward(x)
    assert (count := next(looks)) < 1000, (
        f"after x = x + x 14 times, the 15 Values were visited {count} times"
    )
    expect_close("after x = x + x 14 times, the first x.grad", first.grad, 2**14)


def check_a_deep_graph(student):
    """Recursion runs out at a depth of about 1000. Keep a list of Values still to explore, and loop on it."""
    total = x = student.Value(1.0)
    for _ in range(3000):
        total = total + x
    student.backward(total)
    expect_close("after total = total + x 3000 times, x.grad", x.grad, 3001)


# MISTAKES
# reverse=True => reverse=False
# This is the order of the forward pass. The backward pass starts at the loss: reverse it.

# found, unexplored = {loss}, [loss] => found, unexplored = set(), [loss]
# The loss itself belongs in the order, at the front.

# {loss}, [loss] => [loss], [loss]
# found.add(parent) => found.append(parent)
# unexplored.pop() => unexplored.pop(0)
# sorted(found, key=lambda value: value.number, reverse=True) => found
# This is the order of discovery, which reaches b by its short route before c has been visited. Sort by `number`.

# loss.grad = 1.0 => pass
# Nothing starts the pass off, so zeros are passed on. Set loss.grad to 1 first.

# parent.grad += => parent.grad =
# A parent with several children keeps only the last one's share. Add with +=.

# if parent not in found: => if True:
# The search explores a Value again each time that it meets it, so it follows every route. Skip what is found.
