"""The fully connected layer and the embedding, which is the same thing for one-hot inputs."""

from __future__ import annotations

import math

import numpy as np

from tinygrad_edu import dtypes, kernels
from tinygrad_edu.autograd.op import Array, Op
from tinygrad_edu.autograd.support import door
from tinygrad_edu.autograd.support.patchwork import zeros_except
from tinygrad_edu.kernels.arrays import as_rows
from tinygrad_edu.mistakes.shape_advice import for_linear
from tinygrad_edu.ops.operands import same_dtype, tensor_only
from tinygrad_edu.tensor import Tensor

__all__ = ["embedding", "linear", "one_hot"]


class Linear(Op):
    """out = x @ W.T + b

    grad_x = grad @ W
    grad_W = grad.T @ x
    grad_b = grad, summed over the batch
    """

    def forward(self, x: Array, W: Array, b: Array) -> Array:
        out = kernels.matmul(x, W.T)
        if b is not None:
            kernels.add_to_rows(out, b)
        return out

    def backward(self, grad: Array, x: Array, W: Array) -> Array:
        grad_x = kernels.matmul(grad, W) if self.needs_grad[0] else None
        if x.ndim != 2:  # any leading axes count as one batch
            grad, x = as_rows(grad), as_rows(x)
        grad_W = kernels.matmul(grad.T, x) if self.needs_grad[1] else None
        grad_b = kernels.sum_of_rows(grad) if self.needs_grad[2] else None
        return grad_x, grad_W, grad_b


def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """input @ weight.T + bias"""
    x, w = tensor_only(input)._array, weight._array
    if w.ndim != 2 or (bias is not None and bias._array.shape != (len(w),)):
        plain = input @ weight.t()
        return plain if bias is None else plain + bias.expand_as(plain)
    if not x.ndim or x.shape[-1] != w.shape[1]:
        raise _size_error(x.shape, w.shape)
    if x.dtype is not w.dtype or (bias is not None and x.dtype is not bias._array.dtype):
        same_dtype("linear", input, weight, bias)
    return Linear().apply(input, weight, bias)


def _size_error(shape: tuple[int, ...], weight: tuple[int, ...]) -> RuntimeError:
    rows = "x".join(map(str, (math.prod(shape[:-1]), *shape[-1:])))
    return RuntimeError(
        f"mat1 and mat2 shapes cannot be multiplied ({rows} and {weight[1]}x{weight[0]}): the layer expects "
        f"{weight[1]} input features, but got {shape[-1] if shape else 'none'} in an input of shape {list(shape)}."
        + for_linear(shape, weight[1])
    )


class Embedding(Op):
    """out = weight[indices]

    grad_weight = zeros, with each row of grad added at its index (but for the padding index)
    """

    def __init__(self, padding_idx: int | None) -> None:
        self.padding_idx = padding_idx

    def forward(self, weight: Array, indices: Array) -> Array:
        self.weight_shape = weight.shape
        return weight.take(indices, axis=0)

    def backward(self, grad: Array, indices: Array) -> Array:
        if self.padding_idx is not None:
            grad = kernels.keep_where((indices != self.padding_idx)[..., None], grad)
        return zeros_except(self.weight_shape, (indices,), grad), None


def embedding(
    input: Tensor,
    weight: Tensor,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> Tensor:
    """Look up a row of `weight` for each index in `input`."""
    if scale_grad_by_freq or sparse:
        raise NotImplementedError(
            f"embedding: {'sparse' if sparse else 'scale_grad_by_freq'}=True is not supported"
        )
    indices, count = tensor_only(input)._array, len(weight)
    if indices.dtype.kind != "i" or indices.itemsize < 4 or weight.ndim != 2:
        raise RuntimeError(
            f"embedding needs a 2-D weight and int64 indices, but got {input.dtype}. Use .long()."
        )
    door.read(_check_rows, input, count)
    if max_norm is not None:
        used, table = input.unique(), weight.detach()
        lengths = table[used].norm(norm_type, dim=1, keepdim=True)
        table[used] *= (max_norm / (lengths + 1e-7)).where(lengths > max_norm, 1.0)
    return Embedding(padding_row(padding_idx, count)).apply(weight, input)


def _check_rows(indices: Array, count: int) -> None:
    if indices.size and (wrong := kernels.first_outside(indices, count)) is not None:
        raise IndexError(
            f"index out of range in self: there are {count} embeddings, but the input holds {wrong}"
        )


def padding_row(padding_idx: int | None, count: int) -> int | None:
    """A padding index that may be negative, as a row number."""
    if padding_idx is not None and not -count <= padding_idx < count:
        raise AssertionError("Padding_idx must be within num_embeddings")
    return None if padding_idx is None else padding_idx % count


def one_hot(tensor: Tensor, num_classes: int = -1) -> Tensor:
    """For each label, a row of zeros with a 1 at that label."""
    labels = tensor_only(tensor)._array
    if labels.dtype not in dtypes.LONGS:
        raise RuntimeError(
            f"one_hot is only applicable to int64 labels, but got {tensor.dtype}. Use .long()."
        )
    count = int(tensor.max()) + 1 if num_classes == -1 else num_classes
    return door.compute(_one_hot, tensor, count)


def _one_hot(labels: Array, count: int) -> Array:
    if count <= 0 or (labels.size and kernels.first_outside(labels, count) is not None):
        raise RuntimeError(f"Class values must be non-negative and smaller than num_classes ({count}).")
    out = np.zeros((labels.size, count), np.int64)
    out[np.arange(labels.size), labels.ravel()] = 1
    return out.reshape(*labels.shape, count)
