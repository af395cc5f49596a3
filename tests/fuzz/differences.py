"""The differences from PyTorch that are deliberate. docs/trust.md lists each by the name it has here."""

import re

import numpy as np

# What works here and not in PyTorch, with PyTorch's messages.
ONLY_PYTORCH_REFUSES = {
    "unimplemented in PyTorch": "not implemented|Autograd not support dtype|Unsupported input type",
    "a fault in PyTorch": "INTERNAL ASSERT|setStorage|Negation, the|Subtraction, the|match the broadcast shape",
    "a write that PyTorch cannot follow": "is a view and its base|A view was created in no_grad|some elements of",
}
BAD_DTYPE_OR_INDEX = "needs a floating point|for a bool tensor|needs bools or|out of bounds|without overflow"


def excuse(run, kind, ours=None, theirs=None):
    """The name of the known difference that explains a disagreement, or None."""
    if kind == "exception":
        return _for_exception(run, ours, theirs)
    if kind == "layout" and ours.is_contiguous():
        return "contiguous here"
    if kind == "state" and theirs._base is not None and theirs.requires_grad and theirs.grad_fn is None:
        return "a view that was not recorded"
    if kind == "value" and ".topk(" in run.lines[-1] and ours.dtype == np.int64:
        values = [variables[run.lines[-1].split()[0]].values.tolist() for variables in (run.ours, run.theirs)]
        return "the order of ties" if str(values[0]) == str(values[1]) else None
    if kind in ("value", "derivative 1", "derivative 2") and ours is not None:
        finite = (np.logical_or if kind == "value" else np.logical_and)(
            np.isfinite(ours), np.isfinite(theirs)
        )
        if not run.all_finite and not finite.any():
            return "after an infinity or NaN"
        if kind == "derivative 2" and not np.isfinite(theirs).any():
            return "a second derivative at a singular point"
    return None


def _for_exception(run, ours, theirs):
    line = run.lines[-1]
    operands = [run.theirs[name] for name in re.findall(r"\bt\d+", line) if name in run.names]
    if ours is None:
        reads_own_target = re.search(
            r"^(t\d+)\.(addcmul|lerp)_\(.*\b\1\b", "\n".join(run.lines), re.MULTILINE
        )
        if reads_own_target and "modified by an inplace operation" in str(theirs):
            return "a write that PyTorch cannot follow"
        return next(
            (name for name, text in ONLY_PYTORCH_REFUSES.items() if re.search(text, str(theirs))), None
        )
    if theirs is None:
        return (
            "checked here even when empty"
            if _is_empty(run, operands) and re.search(BAD_DTYPE_OR_INDEX, str(ours))
            else None
        )
    if re.search(f"{BAD_DTYPE_OR_INDEX}|step must be|leaf Variable", str(ours)) or "not implemented" in str(
        theirs
    ):
        return "refused for another reason" if _has_second_fault(ours, theirs) else None
    return "refused for another reason" if any(x.ndim == 0 or not x.numel() for x in operands) else None


def _is_empty(run, operands):
    """Whether the line has no elements to work on. PyTorch then skips most of its checks."""
    if target := re.search(r"(t\d+)\[(.*)\]( \+?= |$)", run.lines[-1]):
        return 0 in (run.reach(target[1], target[2])[0] or ())
    return any(x.numel() == 0 for x in operands)


def _has_second_fault(ours, theirs):
    """If both name the same fault, the types of exception must agree."""
    same_faults = [
        "needs a floating point.*\n.*(not implemented|floating point)",
        "leaf Variable.*\n.*leaf Variable",
    ]
    return not re.search("|".join(same_faults), f"{ours}\n{theirs}")
