"""L-BFGS: Newton's method, with the curvature estimated from how the gradient changed over recent steps."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from tinygrad_edu.autograd.mode import enable_grad
from tinygrad_edu.autograd.op import Array
from tinygrad_edu.autograd.support import door
from tinygrad_edu.autograd.support.door import wrap
from tinygrad_edu.optim.more.line_search import Point, strong_wolfe
from tinygrad_edu.optim.optimizer import Optimizer, Params
from tinygrad_edu.tensor import Tensor


def newton_direction(grad: Array, history: Sequence[tuple[Array, Array]]) -> Array:
    """-inv(Hessian) @ grad, estimated from pairs of a step and the change in gradient that it made."""
    direction, shares = -grad, []
    for step, change in reversed(history):
        shares.append(step @ direction / (step @ change))
        direction -= shares[-1] * change
    if history:
        step, change = history[-1]
        direction *= step @ change / (change @ change)
    for step, change in history:
        direction += (shares.pop() - change @ direction / (step @ change)) * step
    return direction


class LBFGS(Optimizer):
    """For smooth, full-batch problems. One `step(closure)` makes up to `max_iter` moves, calling it for each."""

    def __init__(
        self,
        params: Params,
        lr: float = 1,
        max_iter: int = 20,
        max_eval: int | None = None,
        tolerance_grad: float = 1e-7,
        tolerance_change: float = 1e-9,
        history_size: int = 100,
        line_search_fn: str | None = None,
    ) -> None:
        if not lr >= 0:
            raise ValueError(f"Invalid learning rate: {lr}")
        if line_search_fn not in (None, "strong_wolfe"):
            raise RuntimeError(f"line_search_fn must be None or 'strong_wolfe', not {line_search_fn!r}")
        settings = {
            "lr": lr,
            "max_iter": max_iter,
            "max_eval": max_iter * 5 // 4 if max_eval is None else max_eval,
        }
        tolerances = {"tolerance_grad": tolerance_grad, "tolerance_change": tolerance_change}
        super().__init__(
            params, settings | tolerances | {"history_size": history_size, "line_search_fn": line_search_fn}
        )
        if len(self.param_groups) != 1:
            raise ValueError("LBFGS treats all parameters as one vector, so it takes only one group")

    def step(self, closure: Callable[[], Any]) -> Any:  # type: ignore[override]
        """`closure` must reset the gradients, call backward() and return the loss. Returns its first result."""
        closure = enable_grad()(closure)
        first_loss = closure()
        self._descend(closure, float(first_loss))
        return first_loss

    def state_dict(self) -> dict[str, Any]:
        """The history, under PyTorch's names."""
        saved = super().state_dict()
        for number, entry in saved["state"].items():
            if "move" in entry:
                moves, changes = ([pair[i] for pair in entry["history"]] for i in (0, 1))
                saved["state"][number] = {
                    **{name: entry[name] for name in ("func_evals", "n_iter")},
                    **{"d": entry["move"], "t": 1, "prev_flat_grad": entry["grad"]},
                    **{
                        "old_stps": moves,
                        "old_dirs": changes,
                        "ro": [1 / (s @ y) for s, y in entry["history"]],
                    },
                    "H_diag": moves[-1] @ changes[-1] / (changes[-1] @ changes[-1]) if moves else 1,
                }
        return saved

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        for param, entry in self.state.items():
            if entry.get("d") is not None:
                self.state[param] = {
                    **{name: entry[name] for name in ("func_evals", "n_iter")},
                    **{"move": entry["d"] * entry["t"], "grad": entry["prev_flat_grad"]},
                    "history": list(zip(entry["old_stps"], entry["old_dirs"], strict=True)),
                }

    def _descend(self, closure: Callable[[], Any], loss: float) -> None:
        (group,) = self.param_groups
        state = self.state[group["params"][0]]
        state.update({"func_evals": 0, "n_iter": 0, "history": []} | state)
        last_call = state["func_evals"] + group["max_eval"]
        state["func_evals"] += 1

        def look(origin: Array, direction: Array, distance: float) -> Point:
            self._place(origin + distance * direction)
            state["func_evals"] += 1
            loss, grad = float(closure()), self._gradient()
            return Point(distance, loss, float(grad @ direction), grad)

        grad, tiny = self._gradient(), group["tolerance_change"]
        for moves_left in reversed(range(group["max_iter"])):
            if np.abs(grad).max() <= group["tolerance_grad"]:
                break
            direction, distance = self._plan(grad, state)
            origin, start = _joined(group["params"]), Point(0, loss, float(grad @ direction), grad)
            if start.slope > -tiny:
                break
            if group["line_search_fn"]:
                looks, finest = last_call - state["func_evals"], 1e-9 / float(np.abs(direction).max())
                end = strong_wolfe(partial(look, origin, direction), start, distance, looks, finest)
            else:  # the last move needs no new gradient
                end = look(origin, direction, distance) if moves_left else start._replace(distance=distance)
            move = end.distance * direction
            self._place(origin + move)
            state["move"] = wrap(move)
            if state["func_evals"] >= last_call or np.abs(move).max() <= tiny or abs(end.loss - loss) < tiny:
                break
            loss, grad = end.loss, end.grad

    def _plan(self, grad: Array, state: dict[str, Any]) -> tuple[Array, float]:
        """Learn from the last move, and choose the direction and length of the next."""
        (group,) = self.param_groups
        if "move" in state:
            move, change = state["move"], wrap(grad) - state["grad"]
            if move @ change > 1e-10:  # only upward curvature keeps the direction downhill
                state["history"] = [*state["history"], (move, change)][-group["history_size"] :]
        state["grad"] = wrap(grad)
        state["n_iter"] += 1
        caution = min(1, 1 / float(np.abs(grad).sum())) if state["n_iter"] == 1 else 1
        history = [(move._array, change._array) for move, change in state["history"]]
        return newton_direction(grad, history), float(group["lr"]) * caution

    def _gradient(self) -> Array:
        params = self.param_groups[0]["params"]
        return _joined(
            [param.new_zeros(param.shape) if param.grad is None else param.grad for param in params]
        )

    def _place(self, position: Array) -> None:
        params = self.param_groups[0]["params"]
        for param, part in zip(
            params, wrap(position).split([param.numel() for param in params]), strict=True
        ):
            param.detach().copy_(part.view_as(param))


def _joined(tensors: Sequence[Tensor]) -> Array:
    return np.concatenate([door.read(np.ravel, tensor) for tensor in tensors])
