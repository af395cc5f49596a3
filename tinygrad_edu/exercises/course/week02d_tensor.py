"""A Tensor with autograd.

This file is the heart of your framework. It is last week's engine with arrays in place of numbers.

A Value kept a slope for each parent. For arrays the slopes would fill a huge matrix, so a Tensor keeps a
function instead, its `rule`. Given `grad`, which is d loss / d out as an array, the rule returns a tuple with
one gradient for each parent. Every op will look like this one:

    def double(x):
        return record(2 * x.data, [x], lambda grad: (2 * grad,))

A tensor with no parents is a leaf. Weights are leaves with `requires_grad=True`, and data are leaves without.
Write `no_grad`, `record` and `Tensor.backward`. The rest is finished: read it, since you will use it for weeks.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import mytorch as torch
import numpy as np

counter = itertools.count()
recording = True


def is_grad_enabled() -> bool:
    """Whether ops are being recorded."""
    return recording


@contextmanager
def no_grad() -> Iterator[None]:
    """Within `with no_grad():`, `recording` is False. Afterwards it is what it was, even after an error.

    What comes before your `yield` runs on entering the block, and what comes after it on leaving.
    """
    global recording
    # BEGIN SOLUTION
    before, recording = recording, False
    try:
        yield
    finally:
        recording = before
    # END SOLUTION


def record(data: np.ndarray, parents: Sequence[Tensor], rule: Callable) -> Tensor:
    """Wrap an op's result in a Tensor.

    If we are recording and any parent requires grad, then so does the result, and it keeps its parents and rule.
    Otherwise it keeps neither, so that their memory can be freed.
    """
    # BEGIN SOLUTION
    out = Tensor(data)
    if recording and any(parent.requires_grad for parent in parents):
        out.requires_grad, out.parents, out.rule = True, parents, rule
    return out
    # END SOLUTION


class Tensor:
    """An array, and how it was made."""

    def __init__(self, data, requires_grad: bool = False) -> None:
        data = np.asarray(data)
        self.data = data.astype(float, copy=False) if data.dtype.kind == "f" else data
        self.requires_grad = requires_grad
        self.grad: Tensor | None = None
        self.parents: Sequence[Tensor] = ()
        self.rule: Callable | None = None
        self.number = next(counter)  # tensors are numbered as they are made

    def backward(self, gradient: Tensor | None = None) -> None:
        """Add d self / d leaf to the `.grad` of each leaf that requires grad.

        Start from `gradient`, or from ones. Call each rule once, with the whole gradient of its result, and use
        no recursion. Keep the gradients on their way in a dict, so that only leaves get a `.grad`: a Tensor
        with an array of its own. Calling backward again adds to it.
        """
        # BEGIN SOLUTION
        found, unexplored = {self}, [self]
        while unexplored:
            for parent in unexplored.pop().parents:
                if parent.requires_grad and parent not in found:
                    found.add(parent)
                    unexplored.append(parent)

        pending = {self: np.ones(self.shape) if gradient is None else gradient.data}
        for node in sorted(found, key=lambda node: node.number, reverse=True):
            grad = pending.pop(node)
            if node.is_leaf:
                node.grad = Tensor(np.array(grad) if node.grad is None else node.grad.data + grad)
                continue
            for parent, share in zip(node.parents, node.rule(grad), strict=True):
                if parent in found:
                    pending[parent] = pending[parent] + share if parent in pending else share
        # END SOLUTION

    # fmt: off
    # Each of these calls an op that you will write in the next two exercises.
    def __add__(self, other): return torch.add(self, lift(other))
    def __sub__(self, other): return torch.sub(self, lift(other))
    def __mul__(self, other): return torch.mul(self, lift(other))
    def __truediv__(self, other): return torch.div(self, lift(other))
    def __radd__(self, other): return lift(other) + self
    def __rsub__(self, other): return lift(other) - self
    def __rmul__(self, other): return lift(other) * self
    def __rtruediv__(self, other): return lift(other) / self
    def __neg__(self): return self * -1
    def __pow__(self, n): return torch.pow(self, n)
    def __matmul__(self, other): return torch.matmul(self, lift(other))
    def __getitem__(self, index): return torch.getitem(self, plain(index))
    def sqrt(self): return self ** 0.5
    def exp(self): return torch.exp(self)
    def log(self): return torch.log(self)
    def tanh(self): return torch.tanh(self)
    def sigmoid(self): return torch.sigmoid(self)
    def relu(self): return torch.relu(self)
    def sum(self, dim=None, keepdim=False): return torch.sum(self, dim, keepdim)
    def mean(self, dim=None, keepdim=False): return torch.mean(self, dim, keepdim)
    def amax(self, dim=None, keepdim=False): return torch.amax(self, dim, keepdim)
    def reshape(self, *shape): return torch.reshape(self, shape_of(shape))
    def transpose(self, dim0, dim1): return torch.transpose(self, dim0, dim1)
    T = property(lambda self: self.transpose(0, 1))

    # These have no gradient.
    shape = property(lambda self: self.data.shape)
    ndim = property(lambda self: self.data.ndim)
    is_leaf = property(lambda self: self.rule is None)
    def __len__(self): return len(self.data)
    def __repr__(self): return f"tensor({np.array2string(self.data, precision=4, prefix='tensor(')})"
    def __eq__(self, other): return Tensor(self.data == plain(other))
    def __lt__(self, other): return Tensor(self.data < plain(other))
    def __gt__(self, other): return Tensor(self.data > plain(other))
    def __le__(self, other): return Tensor(self.data <= plain(other))
    def __ge__(self, other): return Tensor(self.data >= plain(other))
    def argmax(self, dim=None): return Tensor(self.data.argmax(dim))
    def float(self): return self if self.data.dtype.kind == "f" else Tensor(self.data.astype(float))
    def detach(self): return Tensor(self.data)
    def numpy(self): return self.data
    def item(self): return self.data.item()
    # fmt: on

    __hash__ = object.__hash__  # a set or a dict tells tensors apart by which they are, not by their numbers
    __array_ufunc__ = None  # so that NumPy leaves `array * tensor` to us

    def __bool__(self) -> bool:
        raise TypeError(
            "A Tensor is neither true nor false. Use `is None` or .item(), or a set and not a list"
        )

    def __isub__(self, other) -> Tensor:
        """`p -= step` changes p itself, which is how an optimizer updates a weight."""
        if recording and self.requires_grad:
            raise RuntimeError("`-=` on a tensor that requires grad must be inside `with torch.no_grad():`")
        self.data -= plain(other)
        return self


def lift(value) -> Tensor:
    """A number or an array as a Tensor."""
    return value if isinstance(value, Tensor) else Tensor(value)


def plain(value):
    """A Tensor as its array, and likewise for each in a tuple."""
    if isinstance(value, tuple):
        return tuple(map(plain, value))
    return value.data if isinstance(value, Tensor) else value


def shape_of(sizes: tuple) -> tuple:
    """Both zeros(2, 3) and zeros((2, 3)) are allowed."""
    return sizes[0] if len(sizes) == 1 and isinstance(sizes[0], tuple) else sizes


def tensor(data, requires_grad: bool = False) -> Tensor:
    """A new leaf, with a copy of the numbers."""
    return Tensor(np.array(plain(data)), requires_grad)


def zeros(*shape, requires_grad: bool = False) -> Tensor:
    """All 0."""
    return Tensor(np.zeros(shape_of(shape)), requires_grad)


def zeros_like(other: Tensor) -> Tensor:
    """All 0, in the shape of another tensor."""
    return zeros(other.shape)


def ones(*shape, requires_grad: bool = False) -> Tensor:
    """All 1."""
    return Tensor(np.ones(shape_of(shape)), requires_grad)


def arange(count: int) -> Tensor:
    """The whole numbers from 0 to count - 1."""
    return Tensor(np.arange(count))


def rand(*shape, requires_grad: bool = False) -> Tensor:
    """Random, and uniform between 0 and 1."""
    return Tensor(np.random.random(shape_of(shape)), requires_grad)


def randn(*shape, requires_grad: bool = False) -> Tensor:
    """Random and normal, with mean 0 and standard deviation 1."""
    return Tensor(np.random.standard_normal(shape_of(shape)), requires_grad)


def randperm(count: int) -> Tensor:
    """The whole numbers from 0 to count - 1, shuffled."""
    return Tensor(np.random.permutation(count))


def manual_seed(seed: int) -> None:
    """Make the random numbers the same on every run."""
    np.random.seed(seed)


if __name__ == "__main__":
    x = tensor([1.0, 2.0, 3.0], requires_grad=True)
    square = record(x.data * x.data, [x, x], lambda grad: (grad * x.data, grad * x.data))
    square.backward()
    print(x.grad)  # [2. 4. 6.]


# CHECKS
# ruff: noqa: E402
# mypy: ignore-errors
from contextlib import suppress

from tinygrad_edu.exercises import expect_close

OFF_LIMITS = ["tinygrad_edu"]


def _times(student, a, b):
    return student.record(a.data * b.data, [a, b], lambda grad: (grad * b.data, grad * a.data))


def _plus(student, a, b):
    return student.record(a.data + b.data, [a, b], lambda grad: (grad, grad))


def _leaves(student):
    return student.tensor([2.0, 3.0], requires_grad=True), student.tensor([5.0, -1.0], requires_grad=True)


def check_record(student):
    """Make a Tensor of the data. If any one parent requires grad, set its requires_grad, parents and rule."""
    (a, _), constant = _leaves(student), student.tensor([4.0, 4.0])
    out = _times(student, constant, a)
    expect_close("the result", out, [8, 12])
    assert out.requires_grad, "one of the parents requires grad, and so the result must"
    assert len(out.parents) == 2 and out.rule is not None, "the result has lost its rule or a parent"
    out = _times(student, constant, constant)
    assert not (out.requires_grad or out.parents or out.rule), "an op on constants was recorded"


def check_no_grad(student):
    """Save `recording`, set it to False, and yield. Put the saved value back in a `finally:`."""
    a, b = _leaves(student)
    with student.no_grad():
        assert not _times(student, a, b).requires_grad, "an op was recorded inside no_grad()"
        with student.no_grad():
            pass
        assert not student.is_grad_enabled(), "leaving an inner no_grad() ended the outer one too"
    assert student.is_grad_enabled(), "recording is still off after no_grad()"
    with suppress(KeyError), student.no_grad():
        raise KeyError
    assert student.is_grad_enabled(), "recording is still off after an error inside no_grad()"


def check_one_op(student):
    """Start from ones, or from `gradient`. Call the rule, and give each parent its share, wrapped in a Tensor."""
    a, b = _leaves(student)
    _times(student, a, b).backward()
    assert isinstance(a.grad, student.Tensor), f"a.grad should be a Tensor, not {type(a.grad).__name__}"
    expect_close("for a * b, (a.grad, b.grad)", [a.grad.data, b.grad.data], [[5, -1], [2, 3]])
    a, b = _leaves(student)
    _times(student, a, b).backward(student.tensor([10.0, 100.0]))
    expect_close("after backward([10, 100]), a.grad", a.grad, [50, -100])


def check_constants(student):
    """Leave out any parent that does not require grad."""
    (a, _), constant = _leaves(student), student.tensor([4.0, 4.0])
    middle = _times(student, constant, a)
    _times(student, middle, a).backward()
    assert constant.grad is None, "a tensor that does not require grad was given a .grad"
    assert middle.grad is None, "only leaves should keep a .grad"


def check_branches(student):
    """As in 1c, go from the newest tensor to the oldest, and add up the shares that each one is sent."""
    for swap in (False, True):
        a, _ = _leaves(student)
        b = _times(student, a, a)
        c = _times(student, b, b)
        (_plus(student, c, b) if swap else _plus(student, b, c)).backward()
        expect_close("for b = a * a, loss = b + b * b, a.grad", a.grad, [36, 114])


def check_shared_arrays(student):
    """A rule may give one array to two parents. So never add to a gradient in place, and copy it for a leaf."""
    a, b = _leaves(student)
    _plus(student, _plus(student, a, b), a).backward()
    expect_close("for (a + b) + a, (a.grad, b.grad)", [a.grad.data, b.grad.data], [[2, 2], [1, 1]])
    a, b = _leaves(student)
    _plus(student, a, b).backward()
    assert not np.shares_memory(a.grad.data, b.grad.data), "for a + b, a.grad and b.grad are one array"


def check_a_second_pass(student):
    """A leaf's .grad adds up over calls. Nothing else may be left over from the first pass."""
    a, b = _leaves(student)
    out = _times(student, _times(student, a, b), b)
    out.backward()
    out.backward()
    expect_close("after two calls of backward, a.grad", a.grad, [50, 2])


def check_large_graphs(student):
    """Find the tensors with a loop and a set, sort them by `number`, and call each rule once."""
    calls = []
    x = first = student.tensor(1.0, requires_grad=True)
    for _ in range(12):
        x = student.record(2 * x.data, [x, x], lambda grad: calls.append(1) or (grad, grad))
    x.backward()
    assert len(calls) == 12, f"after x = x + x 12 times, the 12 rules were called {len(calls)} times"
    total, first.grad = first, None
    for _ in range(2000):
        total = _plus(student, total, first)
    total.backward()
    expect_close("after total = total + x 2000 times, x.grad", first.grad, 2001)


# MISTAKES
# recording and any( => recording and all(
# One parent that requires grad is enough: use any(), not all().

# if recording and any( => if any(
# `record` does not look at `recording`.

# recording = before => recording = True
# no_grad() always switches recording on again. Put back what was there, so that such blocks can be nested.

# finally: => except ZeroDivisionError:\n        pass\n    else:
# An error in the block skips the code after `yield`. Use try and finally.

# np.ones(self.shape) if gradient is None else gradient.data => np.ones(self.shape)
# The `gradient` that backward was given is not used.

# Tensor(np.array(grad) if node.grad is None else node.grad.data + grad) => grad
# `.grad` is a bare array. Wrap it in a Tensor, so that an optimizer can compute with it.

# parent.requires_grad and parent not in found => parent not in found
# Data gets a gradient too. Do not explore parents that do not require grad.

# pending[parent] + share if parent in pending else share => share
# A tensor that is used twice keeps only its last share. Add the shares.

# pending[parent] + share if => pending[parent].__iadd__(share) if
# `+=` on a pending gradient also changes another parent's, which is the same array. Write x = x + share.

# np.array(grad) if => grad if
# Two leaves hold the same array as their .grad, so clipping one would change both. Copy it.

# np.array(grad) if node.grad is None else node.grad.data + grad => np.array(grad)
# A second backward() replaces .grad. It should add to it.
