"""Adam, and AdamW, which differs only in how it decays the weights."""

from __future__ import annotations

from typing import Any

import numpy as np

from tinygrad_edu.autograd.op import Array
from tinygrad_edu.optim.elementwise import ElementwiseOptimizer, State
from tinygrad_edu.optim.optimizer import Group, Params


class Adam(ElementwiseOptimizer):
    """Steps along a running mean of the gradient, scaled for each number by its running root mean square.

    mean = beta1 * mean + (1 - beta1) * grad
    square = beta2 * square + (1 - beta2) * grad**2
    param = param - lr * (mean / (1 - beta1**step)) / (sqrt(square / (1 - beta2**step)) + eps)
    """

    def update(self, param: Array, grad: Array, state: State, group: Group) -> None:
        lr, (beta1, beta2), decay = group["lr"], group["betas"], group["weight_decay"]
        if decay and group["decoupled_weight_decay"]:
            param *= 1 - lr * decay
        elif decay:
            grad = grad + decay * param

        mean, square = state.exp_avg, state.exp_avg_sq
        mean *= beta1
        mean += (1 - beta1) * grad
        square *= beta2
        square += (1 - beta2) * grad * grad
        if group["amsgrad"]:
            square = np.maximum(state.max_exp_avg_sq, square, out=state.max_exp_avg_sq)

        # Both averages start from zero, so at first they are too small by these factors.
        mean_bias, root_bias = 1 - beta1**state.step, (1 - beta2**state.step) ** 0.5
        param -= (lr * root_bias / mean_bias) * mean / (np.sqrt(square) + group["eps"] * root_bias)

    options = ElementwiseOptimizer.options | {"decoupled_weight_decay": False}

    def initial_state(self, group: Group) -> dict[str, float]:
        return {"exp_avg": 0, "exp_avg_sq": 0} | ({"max_exp_avg_sq": 0} if group["amsgrad"] else {})

    def __init__(
        self,
        params: Params,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        amsgrad: bool = False,
        **options: Any,
    ) -> None:
        settings = dict(lr=lr, betas=betas, eps=eps, weight_decay=weight_decay, amsgrad=amsgrad)
        super().__init__(params, settings, options)


class AdamW(Adam):
    """Adam that shrinks the weights directly, instead of adding the decay to the gradient."""

    def __init__(
        self,
        params: Params,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
        amsgrad: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(
            params, lr, betas, eps, weight_decay, amsgrad, decoupled_weight_decay=True, **options
        )
