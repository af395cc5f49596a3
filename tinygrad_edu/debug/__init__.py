"""Tools for watching a backward pass: step through it, stop in it, draw it, and ask what went wrong."""

from tinygrad_edu.debug.breakpoints import Breakpoint, break_at
from tinygrad_edu.debug.diagnosis import Diagnosis, diagnose
from tinygrad_edu.debug.drawing import Drawing, draw
from tinygrad_edu.debug.explanation import explain
from tinygrad_edu.debug.gradients import gradient_sizes, plot_gradients
from tinygrad_edu.debug.layers import summary
from tinygrad_edu.debug.no_gradient import why_no_grad
from tinygrad_edu.debug.stepping import Step, steps
from tinygrad_edu.debug.suspicions import Finding
from tinygrad_edu.kernels import plain

__all__ = [
    "Breakpoint",
    "Diagnosis",
    "Drawing",
    "Finding",
    "Step",
    "break_at",
    "diagnose",
    "draw",
    "explain",
    "gradient_sizes",
    "plain",
    "plot_gradients",
    "steps",
    "summary",
    "why_no_grad",
]
