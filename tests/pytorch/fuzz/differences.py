"""The differences from PyTorch that are deliberate. docs/trust.md lists each by the name it has here."""

import re

import numpy as np

from tinygrad_edu.autograd.support.around_backward import watchers
from tinygrad_edu.autograd.support.traced import is_traced

# What works here and not in PyTorch, with PyTorch's messages.
ONLY_PYTORCH_REFUSES = {
    "unimplemented in PyTorch": "not implemented|Autograd not support dtype|Unsupported input type",
    "a fault in PyTorch": (
        "INTERNAL ASSERT|setStorage|Negation, the|grad_input must be contiguous|cannot reshape tensor of 0 elements"
    ),
    "a write that PyTorch cannot follow": "is a view and its base|A view was created in no_grad|some elements of",
}
# Messages that show a fault in PyTorch when its backward pass gives them, and are fair anywhere else.
FAULTS_IN_BACKWARD = "Subtraction, the|match the broadcast shape"
BAD_ARGUMENT = (
    "floating point tensor|a bool tensor|needs bools|"
    "out of (bounds|range)|overflow|Kernel size|output padding"
)


def excuse(run, kind, ours=None, theirs=None):
    """The name of the known difference that explains a disagreement, or None."""
    if kind == "exception":
        return _for_exception(run, ours, theirs)
    if kind == "layout" and ours.is_contiguous():
        return "contiguous here"
    if kind == "state" and theirs.requires_grad and not theirs.is_floating_point():
        return "a fault in PyTorch"
    if kind in ("value", "derivative 1", "derivative 2") and ours is not None:
        return _for_numbers(run, kind, ours, theirs)
    return None


def _for_numbers(run, kind, ours, theirs):
    """`ours` and `theirs` are the elements that differ."""
    if kind == "value" and ".topk(" in run.lines[-1] and ours.dtype == np.int64:
        values = [variables[run.lines[-1].split()[0]].values.tolist() for variables in (run.ours, run.theirs)]
        return "the order of ties" if str(values[0]) == str(values[1]) else None
    finite = (np.logical_or if kind == "value" else np.logical_and)(np.isfinite(ours), np.isfinite(theirs))
    if not run.all_finite and not finite.any():
        return "after an infinity or NaN"
    if not (np.isfinite(ours) & np.isfinite(theirs)).any() and (
        _nears_overflow(run) or np.isinf(ours * ours).all()
    ):
        return "after an infinity or NaN"
    if kind == "derivative 1" and np.isinf(ours).all() and np.isinf(theirs).all():
        return "a derivative at a singular point"  # the sign of a zero decides the sign of the infinity
    if kind == "derivative 2":
        kinked = re.search("PReLU|ELU|nonlinearity='relu'", "".join(run.lines))
        if not np.isfinite(theirs).any() or (kinked and any((run.theirs[x] == 0).any() for x in run.names)):
            return "a derivative at a singular point"
    if kind == "value":
        return None
    flowing = _gradients_in_last_pass(run)
    if np.isinf(flowing).any() and not np.isfinite(theirs).any():
        return "a derivative at a singular point"
    if (
        np.abs(ours - theirs).max()
        < (1e-5 if run.coarse else 1e-14) * np.abs(flowing[np.isfinite(flowing)]).max()
    ):
        return "rounding, where huge gradients cancel"
    return None


def _nears_overflow(run):
    """Whether the program holds a float whose square is infinite."""
    floats = [run.theirs[name] for name in run.names if run.theirs[name].is_floating_point()]
    return any(((x * x).isinf() & x.isfinite()).any() for x in floats)


def _gradients_in_last_pass(run):
    """Every number that flows through our last backward pass."""
    seen = []
    watchers.append(
        lambda node, grad, _: seen.append(np.ravel(grad.tensor._array if is_traced(grad) else grad))
    )
    try:
        exec(run.lines[-1], run.ours)
    finally:
        watchers.pop()
    return np.concatenate(seen)


def _for_exception(run, ours, theirs):
    at_positions = re.search(r"masked_fill_|index_\w+_\(|scatter\w*_\(|tril_|> 0\] =|grads =", run.lines[-1])
    if at_positions and "more than one element" in f"{ours} {theirs}":
        return "a write at chosen places of an expanded tensor"
    if ours is None:
        if "grads = " in run.lines[-1] and re.search(FAULTS_IN_BACKWARD, str(theirs)):
            return "a fault in PyTorch"
        target = re.match(r"(t\d+)\[.*\] \+= ", run.lines[-1])
        if target and "leaf Variable" in str(theirs) and not run.ours[target[1]].is_leaf:
            return "a fault in PyTorch"  # it takes a view that has only just joined the graph for a leaf
        return next(
            (name for name, text in ONLY_PYTORCH_REFUSES.items() if re.search(text, str(theirs))), None
        )
    if theirs is None and "Div saved" in str(ours) and re.search(r"= \(\S+\) / t", "".join(run.lines)):
        return "a divisor is needed here"
    if theirs is None:
        return (
            "checked here even when trivial"
            if re.search(BAD_ARGUMENT, str(ours)) and _is_trivial(run)
            else None
        )
    # Both refuse, with different types. Where they name the same everyday fault, that is not excused.
    if re.search("needs a floating point.*\n.*(not implemented|floating point)", f"{ours}\n{theirs}"):
        return None
    names_another = re.search(f"{BAD_ARGUMENT}|step must be|leaf Variable|modified inplace", str(ours))
    return (
        "refused for another reason"
        if names_another or "not implemented" in str(theirs) or _is_trivial(run)
        else None
    )


def _is_trivial(run):
    """Whether the line works on no elements or on a 0-d tensor. PyTorch then skips many of its checks."""
    target = re.search(r"(t\d+)\[(.*)\]( \+?= |$)", run.lines[-1])
    if target and 0 in (run.reach(target[1], target[2])[0] or ()):
        return True
    names = re.findall(r"\bt\d+", run.lines[-1])
    tensors = [run.theirs[name] for name in names if run.torch.is_tensor(run.theirs.get(name))]
    subject = next((run.theirs[name] for name in names if name in run.names), None)
    return any(x.numel() == 0 for x in tensors) or (subject is not None and subject.ndim == 0)
