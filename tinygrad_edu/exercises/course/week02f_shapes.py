"""Reductions, shapes and indexing.

A loss is one number, so somewhere an array has to be reduced. And data has to be cut up and rearranged. These ops
do little arithmetic, and their rules all answer one question: where did each element of the result come from?
Its gradient goes back there.

    sum       many elements went into one, so the one gradient is copied back to them all
    amax      only the largest counted
    reshape   the same elements in a new shape, so undo that on the gradient

As in PyTorch, `dim` is an axis, a tuple of axes, or None for all, and a negative one counts from the end. With
`keepdim` a reduced axis stays, with size 1. NumPy calls these `axis` and `keepdims`.
"""

import numpy as np
from mytorch import Tensor, lookup_backward, record


def sum(x: Tensor, dim: int | tuple | None = None, keepdim: bool = False) -> Tensor:
    """Add up along `dim`. For the rule, see `np.broadcast_to`."""
    # BEGIN SOLUTION
    kept = x.data.sum(axis=dim, keepdims=True)
    out = kept if keepdim else kept.squeeze(dim)
    return record(out, [x], lambda grad: (np.broadcast_to(np.reshape(grad, kept.shape), x.shape),))
    # END SOLUTION


def mean(x: Tensor, dim: int | tuple | None = None, keepdim: bool = False) -> Tensor:
    """The average along `dim`. Make it from ops that you have, and it needs no rule of its own."""
    # BEGIN SOLUTION
    total = sum(x, dim, keepdim)
    return total / (x.data.size / total.data.size)
    # END SOLUTION


def amax(x: Tensor, dim: int | tuple | None = None, keepdim: bool = False) -> Tensor:
    """The largest along `dim`. If several tie, they share the gradient equally."""
    # BEGIN SOLUTION
    largest = x.data.max(axis=dim, keepdims=True)

    def rule(grad):
        won = x.data == largest
        return (np.reshape(grad, largest.shape) * won / won.sum(axis=dim, keepdims=True),)

    return record(largest if keepdim else largest.squeeze(dim), [x], rule)
    # END SOLUTION


def reshape(x: Tensor, shape: tuple) -> Tensor:
    """The same elements, in the same order, in another shape."""
    # BEGIN SOLUTION
    return record(x.data.reshape(shape), [x], lambda grad: (np.reshape(grad, x.shape),))
    # END SOLUTION


def transpose(x: Tensor, dim0: int, dim1: int) -> Tensor:
    """Swap two axes, as NumPy's `swapaxes` does."""
    # BEGIN SOLUTION
    return record(x.data.swapaxes(dim0, dim1), [x], lambda grad: (grad.swapaxes(dim0, dim1),))
    # END SOLUTION


def getitem(x: Tensor, index) -> Tensor:
    """x[index], for any index that NumPy takes.

    One way: np.arange(size).reshape(x.shape)[index] says which element each result is. That makes every index a
    lookup in a table of one column, and you have `lookup_backward`.
    """

    # BEGIN SOLUTION
    def rule(grad):
        places = np.arange(x.data.size).reshape(x.shape)[index]
        grad_x = lookup_backward(np.reshape(grad, (-1, 1)), x.data.reshape(-1, 1), np.ravel(places))
        return (grad_x.reshape(x.shape),)

    return record(x.data[index], [x], rule)
    # END SOLUTION


def stack(tensors: list[Tensor], dim: int = 0) -> Tensor:
    """Join tensors of one shape along a new axis. Every one of them is a parent."""
    # BEGIN SOLUTION
    out = np.stack([each.data for each in tensors], axis=dim)
    return record(out, list(tensors), lambda grad: tuple(np.moveaxis(grad, dim, 0)))
    # END SOLUTION


if __name__ == "__main__":
    x = Tensor([[1.0, 5.0], [4.0, 2.0]], requires_grad=True)
    (x.amax(dim=1).mean() + x[0].sum()).backward()
    print(x.grad)  # [[1. 1.5] [0.5 0.]]


# CHECKS
# ruff: noqa: E402
# mypy: ignore-errors
from tinygrad_edu.exercises import expect_like_library

OFF_LIMITS = ["tinygrad_edu"]


def check_the_sum_of_everything(student):
    """Each element has a slope of 1, so each gets `grad`. The gradient must have the shape of x."""
    expect_like_library(student, "x.sum()", x=(2, 3))


def check_sums_along_axes(student):
    """Give grad its lost axes back, with size 1, before you broadcast it. keepdims=True tells you that shape."""
    for arguments in ("0", "1", "-1, True", "(0, 2)"):
        expect_like_library(student, f"x.sum({arguments})", x=(3, 3, 3))


def check_mean(student):
    """Divide the sum by how many elements went into each result: the size of x over the size of the sum."""
    for arguments in ("", "1", "(0, 2), True"):
        expect_like_library(student, f"x.mean({arguments})", x=(2, 3, 4))


def check_amax(student):
    """Find the largest with keepdims=True. Then `x.data == largest` marks where the gradient goes."""
    for arguments in ("1", "0, True", "(0, 2)", ""):
        expect_like_library(student, f"x.amax({arguments})", x=(3, 3, 2))


def check_ties(student):
    """Divide by the number of winners along `dim`, so that together they get `grad` just once."""
    expect_like_library(student, "x.amax(1)", x=np.array([[2.0, 2, 1], [0, 0, 0], [1, 7, 3]]))


def check_reshape_and_transpose(student):
    """Undo each on the gradient. A transpose moves elements, so a reshape cannot undo it."""
    expect_like_library(student, "x.reshape(3, -1)", x=(2, 3, 2))
    expect_like_library(student, "x.transpose(0, 2)", x=(2, 3, 4))


def check_indexing(student):
    """Start from zeros in the shape of x, and add grad at the places that were read."""
    for index in ("1", "1, 2", ":, 1:3", "..., None", "x > 0", "rows", "rows, columns"):
        expect_like_library(
            student, f"x[{index}]", x=(3, 4), rows=np.array([2, 0, 2]), columns=np.array([1, 3, 1])
        )


def check_stack(student):
    """Tensor i gets slice i of grad along `dim`. See np.moveaxis, or np.take."""
    for dim in (0, 1):
        expect_like_library(student, f"torch.stack([a, b, a], {dim})", a=(3, 3), b=(3, 3))


# MISTAKES
# np.broadcast_to(np.reshape(grad, kept.shape), x.shape) => grad
# The gradient of a sum still has the shape of the sum. Broadcast it to the shape of x.

# np.broadcast_to(np.reshape(grad, kept.shape), x.shape) => np.broadcast_to(grad, x.shape)
# Broadcasting lines axes up from the right, so grad was spread along the wrong one. Put the summed axis back first.

# (x.data.size / total.data.size) => x.data.size
# The mean divides by the size of all of x. Divide by the number of elements along `dim`.

# total / (x.data.size / total.data.size) => Tensor(total.data / (x.data.size / total.data.size))
# Computing with .data leaves the graph. Divide the Tensor itself.

# * won / won.sum(axis=dim, keepdims=True) => * won
# Each of the tied elements gets the whole gradient. Share it among them.

# (grad.swapaxes(dim0, dim1),) => (grad.reshape(x.shape),)
# The gradient of the transpose was reshaped, which gives the right shape with the elements in the wrong places.

# return (grad_x.reshape(x.shape),) => g = np.zeros(x.shape)\n        g[index] = grad\n        return (g,)
# An element that is read twice keeps only one of its gradients. Use lookup_backward, or np.add.at.

# tuple(np.moveaxis(grad, dim, 0)) => tuple(grad)
# The gradient of `stack` is always cut along axis 0. Cut it along `dim`.
