"""The names that PyTorch prints for graph nodes, as in `grad_fn=<AddmmBackward0>`."""

from __future__ import annotations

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
_INDEX_PARTS = {type(None): "Unsqueeze", type(...): "Alias", slice: "Slice"}


def pytorch_name(node: Any) -> str:
    """What PyTorch calls the node that it would have made here."""
    kind = type(node).__name__
    if kind == "Slice":  # PyTorch makes a node for each part of the index, and the last one shows
        parts = [part for part in node.index if part is not ... and part != slice(None)] or node.index[:1]
        kind = _INDEX_PARTS.get(type(parts[-1]), "Select")
    elif hasattr(node, "own_state"):
        return f"{kind}Backward0"
    elif kind == "MatVec":
        kind = "Dot" if not node.shape else "Mv" if len(node.shape) == 1 else "UnsafeView"
    elif kind == "Linear" and node.storages[2] is not None:
        kind = "Addmm" if len(node.shape) == 2 else "View"
    elif kind in ("Linear", "MatMul"):
        kind = "Mm" if len(node.shape) == 2 else "VecMat" if len(node.shape) == 1 else "UnsafeView"
    return getattr(node, "label", None) or _NAMES.get(kind, f"{kind}Backward0")


def next_functions(node: Any) -> tuple[tuple[Any, int], ...]:
    """A node's parents, in the form and the order that PyTorch gives them."""
    parents = node.parents
    if type(node).__name__ == "Linear" and not hasattr(node, "own_state"):
        x, weight, bias = parents
        parents = (x, weight) if node.storages[2] is None else (bias, x, weight)
    return tuple((parent, 0) for parent in parents)


def named(label: str, result: Tensor) -> Tensor:
    """Give the node that has just made `result` the name that PyTorch prints."""
    if result._node is not None:
        result._node.label = label  # type: ignore[attr-defined]
    return result
