"""Adam's forerunners, which scale each number's step by the size of its past gradients."""

from __future__ import annotations

from typing import Any

import numpy as np

from tinygrad_edu.autograd.op import Array
from tinygrad_edu.optim.elementwise import ElementwiseOptimizer, State
from tinygrad_edu.optim.optimizer import Group, Params


def _decayed(grad: Array, param: Array, group: Group) -> Array:
    return grad + group["weight_decay"] * param if group["weight_decay"] else grad


def _blend(average: Array, value: Array, keep: float) -> None:
    """average = keep * average + (1 - keep) * value, in place"""
    average *= keep
    average += (1 - keep) * value


class Adagrad(ElementwiseOptimizer):
    """total = total + grad**2
    param = param - lr * grad / (sqrt(total) + eps)
    """

    def update(self, param: Array, grad: Array, state: State, group: Group) -> None:
        grad = _decayed(grad, param, group)
        state.sum += grad * grad
        lr = group["lr"] / (1 + (state.step - 1) * group["lr_decay"])
        param -= lr * grad / (np.sqrt(state.sum) + group["eps"])

    def initial_state(self, group: Group) -> dict[str, float]:
        return {"sum": group["initial_accumulator_value"]}

    def __init__(
        self,
        params: Params,
        lr: float = 1e-2,
        lr_decay: float = 0,
        weight_decay: float = 0,
        initial_accumulator_value: float = 0,
        eps: float = 1e-10,
        foreach: bool | None = None,
        **options: Any,
    ) -> None:
        settings = dict(lr=lr, lr_decay=lr_decay, eps=eps, weight_decay=weight_decay)
        super().__init__(
            params,
            settings | {"initial_accumulator_value": initial_accumulator_value},
            options | {"foreach": foreach},
        )
        for group in self.param_groups:  # as in PyTorch, this optimizer's state exists before its first step
            for param in group["params"]:
                total = param.new_full(param.shape, group["initial_accumulator_value"])
                self.state[param] = {"step": total.new_zeros(()).float(), "sum": total}


class RMSprop(ElementwiseOptimizer):
    """square = alpha * square + (1 - alpha) * grad**2
    param = param - lr * grad / (sqrt(square) + eps)
    """

    def update(self, param: Array, grad: Array, state: State, group: Group) -> None:
        grad = _decayed(grad, param, group)
        square = state.square_avg
        _blend(square, grad * grad, group["alpha"])
        if group["centered"]:  # the variance, in place of the mean square
            _blend(state.grad_avg, grad, group["alpha"])
            square = square - state.grad_avg * state.grad_avg
        direction = grad / (np.sqrt(square) + group["eps"])
        if group["momentum"]:
            state.momentum_buffer *= group["momentum"]
            state.momentum_buffer += direction
            direction = state.momentum_buffer
        param -= group["lr"] * direction

    def initial_state(self, group: Group) -> dict[str, float]:
        needed = {"square_avg": True, "momentum_buffer": group["momentum"], "grad_avg": group["centered"]}
        return {name: 0 for name, is_needed in needed.items() if is_needed}

    def __init__(
        self,
        params: Params,
        lr: float = 1e-2,
        alpha: float = 0.99,
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum: float = 0,
        centered: bool = False,
        capturable: bool = False,
        foreach: bool | None = None,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        settings = dict(
            lr=lr, momentum=momentum, alpha=alpha, eps=eps, centered=centered, weight_decay=weight_decay
        )
        options = dict(
            capturable=capturable, foreach=foreach, maximize=maximize, differentiable=differentiable
        )
        super().__init__(params, settings, options)


class Adadelta(ElementwiseOptimizer):
    """square = rho * square + (1 - rho) * grad**2
    delta = grad * sqrt(past + eps) / sqrt(square + eps)
    past = rho * past + (1 - rho) * delta**2
    param = param - lr * delta
    """

    def update(self, param: Array, grad: Array, state: State, group: Group) -> None:
        grad = _decayed(grad, param, group)
        _blend(state.square_avg, grad * grad, group["rho"])
        delta = grad * np.sqrt((state.acc_delta + group["eps"]) / (state.square_avg + group["eps"]))
        _blend(state.acc_delta, delta * delta, group["rho"])
        param -= group["lr"] * delta

    def initial_state(self, group: Group) -> dict[str, float]:
        return {"square_avg": 0, "acc_delta": 0}

    def __init__(
        self,
        params: Params,
        lr: float = 1.0,
        rho: float = 0.9,
        eps: float = 1e-6,
        weight_decay: float = 0,
        foreach: bool | None = None,
        **options: Any,
    ) -> None:
        if rho > 1:
            raise ValueError(f"Invalid rho value: {rho}. It must be from 0 to 1.")
        super().__init__(
            params, dict(lr=lr, rho=rho, eps=eps, weight_decay=weight_decay), options | {"foreach": foreach}
        )
