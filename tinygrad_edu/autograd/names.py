"""The names that PyTorch prints for graph nodes, as in `grad_fn=<AddmmBackward0>`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor

# Any op that is not listed is its class name followed by Backward0.
_NAMES = {
    "AccumulateGrad": "AccumulateGrad",
    "Cast": "ToCopyBackward0",
    "MatMul": "MmBackward0",
    "Reshape": "ViewBackward0",
    "GetItem": "IndexBackward0",
    "SetItem": "IndexPutBackward0",
    "WriteInPlace": "CopySlices",
    "Linear": "AddmmBackward0",
    "CrossEntropy": "NllLossBackward0",
    "Solve": "LinalgSolveExBackward0",
    "Norm": "LinalgVectorNormBackward0",
    "Clamp": "ClampBackward1",
    "MaxPool": "MaxPool2DWithIndicesBackward0",
    "BatchNorm": "NativeBatchNormBackward0",
    "LayerNorm": "NativeLayerNormBackward0",
    "Log1p": "Log1PBackward0",
}
_INDEX_PARTS = {type(None): "Unsqueeze", type(...): "Alias", slice: "Slice"}


def pytorch_name(node: Any) -> str:
    """What PyTorch calls the node that it would have made here."""
    kind = type(node).__name__
    if kind == "Slice":  # PyTorch makes a node for each part of the index, and the last one shows
        parts = [part for part in node.index if part is not ... and part != slice(None)] or node.index[:1]
        kind = _INDEX_PARTS.get(type(parts[-1]), "Select")
    return getattr(node, "label", None) or _NAMES.get(kind, f"{kind}Backward0")


def named(label: str, result: Tensor) -> Tensor:
    """Give the node that has just made `result` the name that PyTorch prints."""
    if result._node is not None:
        result._node.label = label  # type: ignore[attr-defined]
    return result
