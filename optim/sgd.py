"""Gradient descent, plain and with momentum."""

from __future__ import annotations

from typing import Any

from tinygrad_edu.autograd.op import Array
from tinygrad_edu.optim.elementwise import ElementwiseOptimizer, State
from tinygrad_edu.optim.optimizer import Group, Params


class SGD(ElementwiseOptimizer):
    """Stochastic gradient descent.

    velocity = momentum * velocity + grad
    param = param - lr * velocity
    """

    def update(self, param: Array, grad: Array, state: State, group: Group) -> None:
        if group["weight_decay"]:
            grad = grad + group["weight_decay"] * param
        direction = grad
        if momentum := group["momentum"]:
            velocity = state.momentum_buffer
            velocity *= momentum
            velocity += (1 - group["dampening"]) * grad if group["dampening"] and state.step > 1 else grad
            direction = grad + momentum * velocity if group["nesterov"] else velocity
        param -= group["lr"] * direction

    counts_steps = False
    options = dict(maximize=False, foreach=None, differentiable=False, fused=None)

    def initial_state(self, group: Group) -> dict[str, float]:
        return {"momentum_buffer": 0} if group["momentum"] else {}

    def __init__(
        self,
        params: Params,
        lr: float = 1e-3,
        momentum: float = 0,
        dampening: float = 0,
        weight_decay: float = 0,
        nesterov: bool = False,
        **options: Any,
    ) -> None:
        if nesterov and (momentum <= 0 or dampening != 0):
            raise ValueError("Nesterov momentum requires a momentum and zero dampening")
        settings = dict(
            lr=lr, momentum=momentum, dampening=dampening, weight_decay=weight_decay, nesterov=nesterov
        )
        super().__init__(params, settings, options)


class Momentum(SGD):
    """SGD whose momentum is 0.9 unless you choose another."""

    def __init__(
        self, params: Params, lr: float = 1e-3, momentum: float = 0.9, *args: Any, **options: Any
    ) -> None:
        super().__init__(params, lr, momentum, *args, **options)
