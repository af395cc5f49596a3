"""The bookkeeping behind the built-in optimizers, so that each of them need only state its formula.

Those formulas treat every number of every parameter alike. So small parameters are laid end to end and updated
together, which saves NumPy calls, and large ones are updated a block at a time, which keeps them in the cache.
"""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, ClassVar

import numpy as np

from tinygrad_edu.autograd.mode import enable_grad
from tinygrad_edu.autograd.op import Array
from tinygrad_edu.autograd.support import door
from tinygrad_edu.autograd.support.door import wrap
from tinygrad_edu.autograd.support.storage import mark_written
from tinygrad_edu.optim.optimizer import Group, Optimizer, Params
from tinygrad_edu.tensor import Tensor

_SMALL = 16384  # elements in a parameter that is worth joining to others
_BLOCK = 32768  # elements in a block

_form = operator.attrgetter("_array.shape", "_array.dtype")
_values, _grad_values, _storage = map(operator.attrgetter, ("_array", "_grad._array", "_storage"))

State = SimpleNamespace  # `step` counts from 1; the other attributes are the arrays named by `initial_state`


class ElementwiseOptimizer(Optimizer):
    """An optimizer given by two things: the state that it keeps for each number, and its update formula."""

    # Of the options that every optimizer takes, only maximize changes the result.
    options: ClassVar[dict[str, Any]] = dict(
        maximize=False, foreach=None, capturable=False, differentiable=False, fused=None
    )
    counts_steps = True  # whether "step" is part of the saved state

    def initial_state(self, group: Group) -> dict[str, float]:
        """The name and first value of each array of state."""
        raise NotImplementedError

    def update(self, param: Array, grad: Array, state: State, group: Group) -> None:
        """Change `param` and the arrays of `state` in place. `grad` must be left as it is."""
        raise NotImplementedError

    def __init__(self, params: Params, settings: dict[str, Any], options: dict[str, Any]) -> None:
        if unknown := options.keys() - self.options.keys():
            raise TypeError(f"{type(self).__name__} got an unexpected keyword argument {unknown.pop()!r}")
        if options.get("differentiable"):
            raise NotImplementedError("differentiable=True is not supported")
        betas = settings.get("betas", (0, 0))
        if len(betas) != 2 or not all(0 <= beta < 1 for beta in betas):
            raise ValueError(f"Invalid betas: {betas}. Give two numbers from 0 up to, but without, 1.")
        for name, value in settings.items():
            if isinstance(value, int | float) and name != "dampening" and not value >= 0:
                raise ValueError(f"Invalid {name} value: {value}. It must not be negative.")
        super().__init__(params, settings | self.options | options)
        self._plans: dict[int, tuple[list[Any], list[Bundle]]] = {}

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_plans": {}}  # a copy's state is no longer views of its bundles

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({"_plans": {}} | state)

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Update each parameter that has a gradient. `closure`, if given, is called first to compute them."""
        loss = None if closure is None else enable_grad()(closure)()
        groups = self.param_groups
        self._checks.before_step(self)
        for position, group in enumerate(groups):
            params = [param for param in group["params"] if param._grad is not None]
            for part in (params,) if len(set(params)) == len(params) else ([param] for param in params):
                for bundle in self._bundles(position, part, group):  # a parameter listed twice moves twice
                    values, grads = list(map(_values, bundle.params)), list(map(_grad_values, bundle.params))
                    door.write(bundle.update, self.update, group, values, grads)
            mark_written(map(_storage, params))
        self._checks.after_step()
        return loss

    def _bundles(self, position: int, params: list[Tensor], group: Group) -> list[Bundle]:
        """The last step's bundles, unless the parameters or their state have been replaced since."""
        initial = self.initial_state(group)
        fingerprint, bundles = self._plans.get(position, (None, []))
        if fingerprint != self._fingerprint(params, initial) or not all(map(Bundle.in_step, bundles)):
            together: dict[Any, list[Tensor]] = {}
            for param in params:
                entry, alone = self.state.get(param, {}), param._array.size > _SMALL
                age = float(entry.get("step", any(entry.get(name) is not None for name in initial)))
                together.setdefault((param._array.dtype, age, alone and id(param)), []).append(param)
            bundles = [Bundle(members, key[1], initial, self) for key, members in together.items()]
            self._plans[position] = self._fingerprint(params, initial), bundles
        return bundles

    def _fingerprint(self, params: list[Tensor], initial: dict[str, float]) -> list[Any]:
        """Everything that the bundles were made from, in a form that is quick to gather and compare."""
        entries = itertools.chain.from_iterable(map(dict.values, map(self.state.__getitem__, params)))
        return [*initial, *map(id, params), *map(_form, params), *map(id, entries if initial else ())]


class Bundle:
    """Parameters of one dtype and age. Their state lies in flat arrays, and `optimizer.state` has views of those."""

    def __init__(
        self, params: list[Tensor], age: float, initial: dict[str, float], owner: ElementwiseOptimizer
    ) -> None:
        self.params = params
        size, dtype = sum(param._array.size for param in params), params[0]._array.dtype
        self.steps = np.full(len(params), age, np.float32)
        arrays = {name: np.full(size, value, dtype) for name, value in initial.items()}
        self.blocks = [
            (block, State(**{name: array[block] for name, array in arrays.items()}))
            for block in (slice(start, start + _BLOCK) for start in range(0, size, _BLOCK))
        ]
        self.values, self.grad = np.empty((2, size if len(params) > 1 else 0), dtype)
        self.parts = [*self._split(self.values), *self._split(self.grad)] if len(params) > 1 else []
        for i, param in enumerate(params if owner.counts_steps else ()):
            owner.state[param]["step"] = wrap(self.steps[i, ...])
        for name, array in arrays.items():
            for param, part in zip(params, self._split(array), strict=True):
                if (old := owner.state[param].get(name)) is not None:
                    if old.shape != part.shape:
                        raise RuntimeError(
                            f"The optimizer's {name} has shape {list(old.shape)}, but its parameter has shape "
                            f"{list(part.shape)}. Make a new optimizer after changing the model."
                        )
                    part[...] = old._array
                owner.state[param][name] = wrap(part)
        # Kept alive, so that no new object can take an id that is in a fingerprint.
        self.entries = [list(owner.state.get(param, {}).values()) for param in params]

    def _split(self, flat: Array) -> list[Array]:
        ends = np.cumsum([param._array.size for param in self.params])
        return [part.reshape(p.shape) for p, part in zip(self.params, np.split(flat, ends[:-1]), strict=True)]

    def in_step(self) -> bool:
        """Whether all these parameters have had the same number of steps."""
        return len(set(self.steps.tolist())) == 1

    def update(
        self,
        formula: Callable[[Array, Array, State, Group], None],
        group: Group,
        params: list[Array],
        grads: list[Array],
    ) -> None:
        """Run the formula over all the numbers."""
        if type(group["lr"]) is not float:
            group = group | {"lr": float(group["lr"])}
        if self.parts:
            values, grad = self.values, self.grad
            for part, array in zip(self.parts, params + grads):  # noqa: B905
                part[...] = array  # quicker than np.concatenate
        else:
            values, grad = params[0].ravel(), grads[0].ravel()
        if group["maximize"]:
            grad = -grad
        step = self.steps.item(0) + 1
        self.steps.fill(step)
        for block, state in self.blocks:
            state.step = step
            formula(values[block], grad[block], state, group)
        if self.parts:
            for param, part in zip(params, self.parts):  # noqa: B905
                param[...] = part
        elif values.base is None:  # ravel had to copy
            params[0][...] = values.reshape(params[0].shape)
