"""Adam's relatives. Each keeps its running mean of the gradient, and scales the step in another way."""

from __future__ import annotations

from typing import Any

import numpy as np

from tinygrad_edu.autograd.op import Array
from tinygrad_edu.optim.elementwise import ElementwiseOptimizer, State
from tinygrad_edu.optim.optimizer import Group, Params


class _LikeAdam(ElementwiseOptimizer):
    def initial_state(self, group: Group) -> dict[str, float]:
        return {"exp_avg": 0, "exp_avg_sq": 0}

    def average(self, param: Array, grad: Array, state: State, group: Group) -> Array:
        """Decay the weights and move the running averages on. Returns the gradient, with any decay added."""
        (beta1, beta2), decay = group["betas"], group["weight_decay"]
        if group.get("decoupled_weight_decay"):
            param *= 1 - group["lr"] * decay
        elif decay:
            grad = grad + decay * param
        state.exp_avg += (1 - beta1) * (grad - state.exp_avg)
        if hasattr(state, "exp_avg_sq"):
            state.exp_avg_sq += (1 - beta2) * (grad * grad - state.exp_avg_sq)
        return grad


class Adamax(_LikeAdam):
    """Adam, with a slowly fading maximum of |grad| in place of its root mean square."""

    def update(self, param: Array, grad: Array, state: State, group: Group) -> None:
        beta1, beta2 = group["betas"]
        grad = self.average(param, grad, state, group)
        largest = np.maximum(beta2 * state.exp_inf, np.abs(grad) + group["eps"], out=state.exp_inf)
        param -= group["lr"] / (1 - beta1**state.step) * state.exp_avg / largest

    def initial_state(self, group: Group) -> dict[str, float]:
        return {"exp_avg": 0, "exp_inf": 0}

    def __init__(
        self,
        params: Params,
        lr: float = 2e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        **options: Any,
    ) -> None:
        super().__init__(
            params, {"lr": lr, "betas": betas, "eps": eps, "weight_decay": weight_decay}, options
        )


class RAdam(_LikeAdam):
    """Adam with a warm-up built in: it trusts the mean square only as it comes to rest on enough gradients."""

    def update(self, param: Array, grad: Array, state: State, group: Group) -> None:
        beta1, beta2 = group["betas"]
        self.average(param, grad, state, group)
        step = group["lr"] * state.exp_avg / (1 - beta1**state.step)
        # How many gradients the mean square rests on: in the end, and now.
        limit, bias = 2 / (1 - beta2) - 1, 1 - beta2**state.step
        count = limit - 2 * state.step * beta2**state.step / bias
        if count > 5:
            trust = (count - 4) * (count - 2) * limit / ((limit - 4) * (limit - 2) * count)
            step *= (trust * bias) ** 0.5 / (np.sqrt(state.exp_avg_sq) + group["eps"])
        param -= step

    def __init__(
        self,
        params: Params,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        decoupled_weight_decay: bool = False,
        **options: Any,
    ) -> None:
        settings = {"lr": lr, "betas": betas, "eps": eps, "weight_decay": weight_decay}
        super().__init__(params, settings | {"decoupled_weight_decay": decoupled_weight_decay}, options)


class NAdam(_LikeAdam):
    """Adam with Nesterov's look ahead, and a momentum that rises towards beta1."""

    def update(self, param: Array, grad: Array, state: State, group: Group) -> None:
        beta1, beta2 = group["betas"]
        grad = self.average(param, grad, state, group)
        now, ahead = (
            beta1 * (1 - 0.96 ** (t * group["momentum_decay"]) / 2) for t in (state.step, state.step + 1)
        )
        state.mu_product *= now
        direction = (1 - now) * grad / (1 - state.mu_product)
        direction += ahead * state.exp_avg / (1 - ahead * state.mu_product)
        param -= (
            group["lr"] * direction / (np.sqrt(state.exp_avg_sq / (1 - beta2**state.step)) + group["eps"])
        )

    def initial_state(self, group: Group) -> dict[str, float]:
        return {"mu_product": 1} | super().initial_state(group)

    # The product is the same for every number, so a checkpoint holds it once, as PyTorch's does.

    def state_dict(self) -> dict[str, Any]:
        saved = super().state_dict()
        for number, entry in saved["state"].items():
            if "mu_product" in entry:
                saved["state"][number] = entry | {"mu_product": entry["mu_product"].flatten()[:1].sum()}
        return saved

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        for param, entry in self.state.items():
            if "mu_product" in entry:
                entry["mu_product"] = param.new_zeros(param.shape) + entry["mu_product"]

    def __init__(
        self,
        params: Params,
        lr: float = 2e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum_decay: float = 4e-3,
        decoupled_weight_decay: bool = False,
        **options: Any,
    ) -> None:
        settings = {"lr": lr, "betas": betas, "eps": eps, "weight_decay": weight_decay}
        settings |= {"momentum_decay": momentum_decay, "decoupled_weight_decay": decoupled_weight_decay}
        super().__init__(params, settings, options)
