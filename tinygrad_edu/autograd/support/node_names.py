"""PyTorch's names for graph nodes, as in `grad_fn=<AddmmBackward0>`, and for their parents and saved values."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor

# Any op that is not listed is its class name followed by Backward0.
_NAMES = {
    "AccumulateGrad": "AccumulateGrad",
    "VecMat": "SqueezeBackward4",
    "Cast": "ToCopyBackward0",
    "Reshape": "ViewBackward0",
    "GetItem": "IndexBackward0",
    "SetItem": "IndexPutBackward0",
    "WriteInPlace": "CopySlices",
    "CrossEntropy": "NllLossBackward0",
    "Solve": "LinalgSolveExBackward0",
    "Norm": "LinalgVectorNormBackward0",
    "Clamp": "ClampBackward1",
    "MaxPool": "MaxPool2DWithIndicesBackward0",
    "BatchNorm": "NativeBatchNormBackward0",
    "LayerNorm": "NativeLayerNormBackward0",
    "Log1p": "Log1PBackward0",
    "FixedBatchNorm": "NativeBatchNormBackward0",
    "AvgPool": "AvgPool2DBackward0",
    "TransposedConvolution": "ConvolutionBackward0",
    "WeightGradient": "ConvolutionBackward0",
    "TanhGelu": "GeluBackward0",
    "Cholesky": "LinalgCholeskyExBackward0",
    "Pinv": "LinalgPinvBackward0",
    "Det": "LinalgDetBackward0",
    "LogAbsDet": "LinalgSlogdetBackward0",
}
_NO_EDGE = ("labels", "indices", "index", "condition", "mask")
_SAVED_BY_OPERAND = {"labels": "target", "low": "min", "high": "max", "gamma": "weight"}
_SAVED_BY_OPERAND |= {name: name for name in ("target", "indices", "index", "condition", "mask")}
_SAVED_BY_KIND = {
    **dict.fromkeys(("Pow", "TensorPow"), ("self", "exponent")),
    **dict.fromkeys(("MatMul", "Linear"), ("self", "mat2")),
    **dict.fromkeys(("Convolution", "TransposedConvolution", "BatchNorm", "LayerNorm"), ("input", "weight")),
    "MatVec": ("self", "vec"),
}
_INDEX_PARTS = {type(None): "Unsqueeze", type(...): "Alias", slice: "Slice"}


def pytorch_name(node: Any) -> str:
    """What PyTorch calls the node that it would have made here."""
    kind = type(node).__name__
    if kind == "Slice":  # PyTorch makes a node for each part of the index, and the last one shows
        parts = [part for part in node.index if part is not ... and part != slice(None)] or node.index[:1]
        kind = _INDEX_PARTS.get(type(parts[-1]), "Select")
    elif hasattr(node, "own_state"):
        return f"{kind}Backward0"
    elif kind == "FunctionOutput":
        return pytorch_name(node.parents[0])
    elif kind == "MatVec":
        kind = "Dot" if not node.shape else "Mv" if len(node.shape) == 1 else "UnsafeView"
    elif kind == "Linear" and node.storages[2] is not None:
        kind = "Addmm" if len(node.shape) == 2 else "View"
    elif kind in ("Linear", "MatMul"):
        kind = "Mm" if len(node.shape) == 2 else "VecMat" if len(node.shape) == 1 else "UnsafeView"
    return getattr(node, "label", None) or _NAMES.get(kind, f"{kind}Backward0")


def operation_name(op: Any, operands: Any, result: Tensor) -> str:
    """The name of an op's node without its "Backward0", whether or not the op has become a node."""
    twin = copy.copy(op)
    twin.shape, twin.storages = result._array.shape, [getattr(x, "_storage", None) for x in operands]
    if library_kind(op) in ("Linear", "MatMul"):  # not the name of the view that follows a batch's product
        twin.shape = 0, 0
    return pytorch_name(twin).partition("Backward")[0]


def library_kind(node: Any) -> str:
    """The name of the node's class, if it is one of ours. A learner's op may have the same name."""
    return "" if node is None or hasattr(node, "own_state") else type(node).__name__


def _operand_names(node: Any) -> list[str]:
    code = type(node).forward.__code__
    return [*code.co_varnames[1 : code.co_argcount], *[""] * len(node.parents)]


def operand_order(node: Any) -> list[int]:
    """The positions of the operands that PyTorch's node has an edge for, in its order."""
    kind, positions = library_kind(node), range(len(node.parents))
    if kind == "Linear":
        return [0, 1] if node.storages[2] is None else [2, 0, 1]
    if kind == "TensorPow" and node.name() == "PowBackward2":  # 2**w
        return [1]
    if kind in ("Add", "Mul", "Div", "Sub") and node.storages[0] is None:  # `3 * w` is `w * 3`
        return [1] if kind == "Sub" else [1, 0]
    if not kind or kind in ("Add", "Mul", "Div", "Sub") or "Convolution" in kind or kind.endswith("Norm"):
        return list(positions)
    names = _operand_names(node)
    return [i for i in positions if node.parents[i] or (node.storages[i] and names[i] not in _NO_EDGE)]


def saved_names(node: Any) -> dict[str, int]:
    """For each of PyTorch's names, as in `_saved_self`, where that value is in `node.saved`."""
    kind, operands = library_kind(node), _operand_names(node)
    names = [*_SAVED_BY_KIND.get(kind, ("self", "other")), *operands[2:]]
    if kind in ("Add", "Mul") and node.storages[0] is None:
        names[:2] = "other", "self"
    elif kind == "Linear" and node.storages[2] is not None:
        names[0] = "mat1"
    return {
        "result" if position == -1 else _SAVED_BY_OPERAND.get(operands[position], names[position]): index
        for index, position in enumerate(node.saves)
    }


def named(label: str, result: Tensor) -> Tensor:
    """Give the node that has just made `result` the name that PyTorch prints."""
    if result._node is not None:
        result._node.label = label  # type: ignore[attr-defined]
    return result
