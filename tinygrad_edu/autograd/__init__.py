"""Automatic differentiation. Start with `op.py` and `engine.py`; the other files serve those two."""

import importlib
from typing import TYPE_CHECKING, Any

from tinygrad_edu.autograd import functional
from tinygrad_edu.autograd.function import Function
from tinygrad_edu.autograd.gradcheck import GradcheckError, gradcheck, gradgradcheck
from tinygrad_edu.autograd.mode import (
    detect_anomaly,
    enable_grad,
    inference_mode,
    no_grad,
    set_detect_anomaly,
    set_grad_enabled,
)
from tinygrad_edu.autograd.op import Op, seams
from tinygrad_edu.autograd.passes import backward_all as backward, grad
from tinygrad_edu.autograd.support import door, node_extras, node_names, own_ops, traced
from tinygrad_edu.kernels import sum_along
from tinygrad_edu.module_paths import moved_submodule

# What the library puts in the seams of `op.py`.
seams.forward, seams.call, seams.sum = door.run_forward, traced.call, sum_along
seams.name, seams.next_functions = node_names.pytorch_name, node_extras.next_functions
door.registered.run_own_op = own_ops.run_forward

__all__ = [
    "Function",
    "GradcheckError",
    "Op",
    "backward",
    "detect_anomaly",
    "enable_grad",
    "functional",
    "grad",
    "gradcheck",
    "gradgradcheck",
    "inference_mode",
    "no_grad",
    "set_detect_anomaly",
    "set_grad_enabled",
]


if TYPE_CHECKING:
    from tinygrad_edu.autograd.more import forward_ad as forward_ad, graph as graph, profiler as profiler
    from tinygrad_edu.compat.legacy import Variable as Variable
else:

    def __getattr__(name: str) -> Any:  # what exists only for PyTorch's sake is loaded on first use
        if name == "Variable":
            return importlib.import_module("tinygrad_edu.compat.legacy").Variable
        return moved_submodule(__name__, name)
