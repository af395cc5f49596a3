"""Einstein summation, composed from diagonals, sums and matrix products, which bring their own derivatives."""

from __future__ import annotations

import math
import string
from collections import Counter
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from tinygrad_edu.autograd.support.node_names import named
from tinygrad_edu.ops.operands import as_axes, same_dtype, tensor_only, torch_keywords

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor

__all__ = ["einsum", "inner", "tensordot"]

Labels = list[str]  # one for each dimension. The dimensions under "..." get "-1", "-2", ... from the right


def einsum(equation: str, *operands: Any) -> Tensor:
    """Multiply the operands and sum over the labels that the output lacks, as in "ij,jk->ik"."""
    tensors = list(operands[0] if len(operands) == 1 and isinstance(operands[0], tuple | list) else operands)
    inputs, output = _parse(equation, [tensor_only(x).ndim for x in tensors])
    terms = [_without_repeats(x, labels) for x, labels in zip(tensors, inputs, strict=True)]
    sizes: dict[str, int] = {}
    for x, labels in terms:
        for label, size in zip(labels, x.shape, strict=True):
            if size != 1 and sizes.setdefault(label, size) != size:
                raise RuntimeError(
                    f"einsum(): subscript {label} has size {size}, but {sizes[label]} elsewhere"
                )
    result, labels = terms.pop(0)
    if not terms:
        summed = [label for label in labels if label not in output]
        result = result.permute([labels.index(label) for label in output + summed])
        return result.sum(list(range(len(output), result.ndim))) if summed else result
    while terms:
        other, other_labels = terms.pop(0)
        needed = {*output, *(label for _, later in terms for label in later)}
        result, labels = _contract(result, labels, other, other_labels, needed)
    return named("ViewBackward0", result.permute([labels.index(label) for label in output]).contiguous())


@torch_keywords
def tensordot(a: Tensor, b: Tensor, dims: Any = 2) -> Tensor:
    """Sum over the last `dims` dimensions of `a` and the first of `b`, or over two lists of dimensions."""
    if isinstance(dims, int):
        if not 0 <= dims <= min(a.ndim, b.ndim):
            raise RuntimeError(
                f"tensordot cannot sum over {dims} dimensions of {a.ndim}D and {b.ndim}D tensors"
            )
        dims = list(range(a.ndim - dims, a.ndim)), list(range(dims))
    same_dtype("tensordot", a, b)
    left, right = list(string.ascii_lowercase[: a.ndim]), list(string.ascii_uppercase[: b.ndim])
    a_axes, b_axes = (
        as_axes(each, x.ndim) if each != [] else () for each, x in zip(dims, (a, b), strict=True)
    )
    if len(a_axes) != len(b_axes):
        raise RuntimeError("tensordot: both dimension lists should have the same length")
    for a_axis, b_axis in zip(a_axes, b_axes, strict=True):
        right[b_axis] = left[a_axis]
    kept = [label for label in left + right if (label in left) != (label in right)]
    return einsum(f"{''.join(left)},{''.join(right)}->{''.join(kept)}", a, b).to(a.dtype)


@torch_keywords
def inner(input: Tensor, other: Tensor) -> Tensor:
    """Sum the products along the last dimension of each."""
    if not (input.ndim and other.ndim):
        return input * other
    if input.shape[-1] != other.shape[-1]:
        raise RuntimeError(f"inner(): the last sizes of {list(input.shape)} and {list(other.shape)} differ")
    return tensordot(input, other, ([-1], [-1]))


def _parse(equation: str, ranks: list[int]) -> tuple[list[Labels], Labels]:
    left, arrow, right = equation.replace(" ", "").partition("->")
    terms = left.split(",")
    if len(terms) != len(ranks):
        raise RuntimeError(f"einsum(): the equation has {len(terms)} operands, but {len(ranks)} were given")
    inputs = [
        _labels(term, rank - len(term.replace("...", ""))) for term, rank in zip(terms, ranks, strict=True)
    ]
    for term, labels, rank in zip(terms, inputs, ranks, strict=True):
        if len(labels) != rank:
            raise RuntimeError(
                f"einsum(): the subscripts '{term}' do not fit an operand with {rank} dimensions"
            )
    counts = Counter(label for labels in inputs for label in labels)
    if not arrow:
        right = "..." + "".join(sorted(label for label, n in counts.items() if n == 1 and label.isalpha()))
    output = _labels(right, sum(not label.isalpha() for label in counts))
    if len(set(output)) < len(output) or not counts.keys() >= set(output):
        raise RuntimeError(f"einsum(): each output subscript in '{right}' must appear once, and in an input")
    return inputs, output


def _labels(term: str, hidden: int) -> Labels:
    before, dots, after = term.partition("...")
    if not all(letter.isascii() and letter.isalpha() for letter in before + after):
        raise RuntimeError(f"einsum(): subscripts must be letters, with at most one '...', but got '{term}'")
    return [*before, *(map(str, range(-hidden, 0)) if dots else ()), *after]


def _without_repeats(x: Tensor, labels: Labels) -> tuple[Tensor, Labels]:
    for second, label in enumerate(labels):
        if (first := labels.index(label)) != second:
            if x.shape[first] != x.shape[second]:
                raise RuntimeError(
                    f"einsum(): subscript {label} is repeated for dimensions of different sizes"
                )
            rest = [other for i, other in enumerate(labels) if i not in (first, second)]
            return _without_repeats(x.diagonal(0, first, second), [*rest, label])
    return x, labels


def _sum_unless(x: Tensor, labels: Labels, needed: Collection[str]) -> tuple[Tensor, Labels]:
    axes = [axis for axis, label in enumerate(labels) if label not in needed]
    return x.sum(axes) if axes else x, [label for label in labels if label in needed]


def _contract(
    a: Tensor, a_labels: Labels, b: Tensor, b_labels: Labels, needed: set[str]
) -> tuple[Tensor, Labels]:
    """Arrange two operands as (batch, rows, inner) and (batch, inner, columns), and multiply."""
    stretched = {label for label in a_labels if label in b_labels}
    stretched = {s for s in stretched if a.shape[a_labels.index(s)] != b.shape[b_labels.index(s)]}
    a, a_labels = _without_stretched(a, a_labels, stretched)
    b, b_labels = _without_stretched(b, b_labels, stretched)
    a, a_labels = _sum_unless(a, a_labels, needed.union(b_labels))
    b, b_labels = _sum_unless(b, b_labels, needed.union(a_labels))
    batch = [label for label in a_labels if label in b_labels and label in needed]
    inner = [label for label in a_labels if label in b_labels and label not in needed]
    rows = [label for label in a_labels if label not in b_labels]
    columns = [label for label in b_labels if label not in a_labels]
    sizes = dict(zip(a_labels + b_labels, a.shape + b.shape, strict=True))

    def grouped(x: Tensor, labels: Labels, *groups: Labels) -> Tensor:
        ordered = x.permute([labels.index(label) for group in groups for label in group])
        return ordered.reshape([math.prod(sizes[label] for label in group) for group in groups])

    left, right = grouped(a, a_labels, batch, rows, inner), grouped(b, b_labels, batch, inner, columns)
    if inner:
        same_dtype("einsum", left, right)
    product = left @ right if inner else left * right
    return product.reshape([sizes[label] for label in batch + rows + columns]), batch + rows + columns


def _without_stretched(x: Tensor, labels: Labels, stretched: set[str]) -> tuple[Tensor, Labels]:
    """Drop the dimensions of size 1 that broadcast against the other operand."""
    kept = [label for label, size in zip(labels, x.shape, strict=True) if size != 1 or label not in stretched]
    return _sum_unless(x, labels, kept)
