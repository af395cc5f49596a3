"""An activation applied before a loss that applies its own."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tinygrad_edu.autograd.support.source import describe
from tinygrad_edu.autograd.support.views import behind_views
from tinygrad_edu.mistakes.warning import warn_once
from tinygrad_edu.ops.activations import Sigmoid, Softmax

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor

_PROBLEMS = {
    "cross_entropy": (
        Softmax,
        "applies softmax itself, so here it is applied twice and learning is slow",
        "Pass the raw scores (logits)",
    ),
    "nll_loss": (
        Softmax,
        "expects log-probabilities",
        "Use log_softmax there, or give the raw scores to cross_entropy",
    ),
    "binary_cross_entropy_with_logits": (
        Sigmoid,
        "applies sigmoid itself, so here it is applied twice",
        "Pass the raw scores (logits), or use BCELoss",
    ),
}


def check_loss_input(loss: str, input: Tensor) -> None:
    """Warn if the input of a loss comes straight from the activation that it must not come from."""
    node = behind_views(input._node)
    activation, problem, fix = _PROBLEMS[loss]
    if node is not None and type(node) is activation:
        warn_once(
            f"{loss} was given the output of {activation.__name__.lower()}, from {describe(node.source)}, "
            f"but it {problem}. {fix}.",
            kind="activation",
        )
