"""For each NumPy call that a derivative may make, the op that records it under create_graph=True."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from tinygrad_edu.autograd.support import door
from tinygrad_edu.autograd.support.patchwork import Index
from tinygrad_edu.autograd.support.traced import as_tensor_or_number
from tinygrad_edu.ops import arithmetic, choose, elementary, indexing, join, matmul, powers, reduce, views
from tinygrad_edu.ops.more import cumulative, rounding
from tinygrad_edu.ops.operands import promote

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor
from tinygrad_edu.ops import operators
from tinygrad_edu.ops.more import trigonometry


def _axes(axis: Any, x: Tensor) -> tuple[int, ...]:
    return tuple(range(x.ndim)) if axis is None else (axis,) if isinstance(axis, int) else tuple(axis)


def _reduction(op: type[reduce.Reduction]) -> Callable[..., Tensor]:
    def run(x: Tensor, axis: Any = None, keepdims: bool = False) -> Tensor:
        return op(tuple(each % x.ndim for each in _axes(axis, x)), keepdims).apply(x)

    return run


def _expand_dims(x: Tensor, axis: Any) -> Tensor:
    return x.reshape(np.expand_dims(x._array, axis).shape)


def _getitem(x: Tensor, index: Index) -> Tensor:
    has_arrays = any(isinstance(part, np.ndarray | list) for part in index)
    return (indexing.GetItem(index) if has_arrays else views.Slice(index)).apply(x)


RULES: dict[Any, Callable[..., Tensor]] = {
    operator.getitem: _getitem,
    operator.setitem: lambda x, index, value: indexing.SetItem(index).apply(x, value),
    np.add.at: lambda x, index, values: indexing.AddAt(index).apply(x, values),
    np.add: lambda a, b: arithmetic.Add().apply(*promote(a, b)),
    np.subtract: operators.subtract,
    np.multiply: lambda a, b: arithmetic.Mul().apply(*promote(a, b)),
    np.divide: operators.divide,
    np.negative: operators.neg,
    np.power: powers.pow,
    np.square: powers.square,
    np.reciprocal: powers.reciprocal,
    np.absolute: elementary.abs,
    np.sign: rounding.sign,
    np.sqrt: elementary.sqrt,
    np.exp: elementary.exp,
    np.expm1: elementary.expm1,
    np.log: elementary.log,
    np.log1p: elementary.log1p,
    np.sin: elementary.sin,
    np.cos: elementary.cos,
    np.sinh: trigonometry.sinh,
    np.cosh: trigonometry.cosh,
    np.tanh: elementary.tanh,
    np.maximum: choose.larger,
    np.minimum: choose.smaller,
    np.where: lambda condition, a, b: choose.where(condition.bool(), a, b),
    np.tril: choose.tril,
    np.triu: choose.triu,
    np.matmul: matmul.matmul,
    np.dot: matmul.matmul,  # the two agree on vectors and matrices
    np.sum: _reduction(reduce.Sum),
    np.mean: _reduction(reduce.Mean),
    np.max: _reduction(reduce.Amax),
    np.cumsum: lambda x, axis: cumulative.cumsum(x, axis),
    np.reshape: views.reshape,
    np.transpose: lambda x, axes=None: views.permute(
        x, tuple(reversed(range(x.ndim))) if axes is None else axes
    ),
    np.swapaxes: views.transpose,
    np.moveaxis: views.movedim,
    np.expand_dims: _expand_dims,
    np.broadcast_to: views.expand,
    np.flip: lambda x, axis: join.flip(x, _axes(axis, x)),
    np.zeros_like: lambda x: door.compute(np.zeros_like, x._array),
    np.ones_like: lambda x: door.compute(np.ones_like, x._array),
    np.concatenate: lambda parts, axis=0: join.cat([as_tensor_or_number(part) for part in parts], axis),
    np.stack: lambda parts, axis=0: join.stack([as_tensor_or_number(part) for part in parts], axis),
}
