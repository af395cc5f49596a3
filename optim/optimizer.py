"""What every optimizer shares: its groups of parameters, their state, and saving and loading those."""

from __future__ import annotations

import copy
import inspect
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from tinygrad_edu.autograd.leaf import reset_gradients
from tinygrad_edu.autograd.support.hooks import RemovableHandle
from tinygrad_edu.mistakes.advice import not_parameters
from tinygrad_edu.mistakes.optimizer_step import StepChecks, checked
from tinygrad_edu.optim.more.step_hooks import HookedStep
from tinygrad_edu.tensor import Tensor

Group = dict[str, Any]  # "params", and the settings for them, such as "lr"
Params = Iterable[Tensor] | Iterable[Group] | Iterable[tuple[str, Tensor]]

required = object()  # as a default, it means that every group must give this setting


class Optimizer:
    """The base of all optimizers. A subclass passes its default settings to `__init__`, and writes `step`."""

    def __init_subclass__(cls) -> None:
        if "step" in vars(cls) and not cls.__module__.startswith("tinygrad_edu.optim"):
            cls.step = checked(vars(cls)["step"])  # type: ignore[method-assign]

    def __init__(self, params: Params, defaults: dict[str, Any]) -> None:
        if isinstance(params, Tensor):
            raise TypeError("An optimizer takes a list of tensors, not one tensor. Write [w] instead of w.")
        if not hasattr(params, "__iter__") and (advice := not_parameters(params)):
            raise TypeError(f"An optimizer takes a list of tensors, not a {type(params).__name__}.{advice}")
        self.defaults, self._checks = defaults, StepChecks()
        self.state: dict[Tensor, Any] = defaultdict(dict)
        self.param_groups: list[Group] = []
        if inspect.isgenerator(params) and inspect.getgeneratorstate(params) == inspect.GEN_CLOSED:
            raise ValueError(
                "optimizer got an empty parameter list. This generator has been used up: call parameters() again."
            )
        groups: list[Any] = list(params)
        if not groups:
            raise ValueError(
                "optimizer got an empty parameter list. A model's parameters() finds only layers that are "
                "attributes of it: those in a plain list need nn.ModuleList, and a tensor needs nn.Parameter."
            )
        for group in groups if isinstance(groups[0], dict) else [{"params": groups}]:
            self.add_param_group(group)

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Update the parameters from their gradients."""
        raise NotImplementedError

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Forget the gradients, which `backward` would otherwise add to."""
        for group in self.param_groups:
            reset_gradients(group["params"], set_to_none)
        if checks := vars(self).get("_checks"):  # a wrapper round another optimizer may have none
            checks.after_reset()

    def add_param_group(self, param_group: Group) -> None:
        """Add parameters with settings of their own, as in `{"params": ..., "lr": 0.01}`."""
        if not isinstance(param_group, dict):
            raise TypeError(f"param_group must be a dict, but got {type(param_group).__name__}")
        given = param_group["params"]
        if isinstance(given, set):
            raise TypeError("optimizer parameters need a fixed order, which a set does not have. Use a list.")
        params = [given] if isinstance(given, Tensor) else list(given)
        if params and all(isinstance(entry, tuple) for entry in params):
            param_group["param_names"], params = (list(column) for column in zip(*params, strict=True))
        for param in params:
            if not isinstance(param, Tensor):
                raise TypeError(
                    f"optimizer can only optimize Tensors, but one of the params is {type(param).__name__}."
                    + not_parameters(param)
                )
            if not (param.is_leaf or param.retains_grad):
                raise ValueError(
                    "can't optimize a non-leaf Tensor. This one was computed from another; "
                    "make it a leaf with .detach().requires_grad_()."
                )
        if len(set(params)) < len(params):
            warnings.warn("optimizer contains a parameter group with duplicate parameters", stacklevel=2)
        if any(not set(params).isdisjoint(group["params"]) for group in self.param_groups):
            raise ValueError("some parameters appear in more than one parameter group")
        for param in params:
            param._storage.optimized = self._checks.identity
        param_group["params"] = params
        for name, default in self.defaults.items():
            if param_group.setdefault(name, default) is required:
                raise ValueError(f"a parameter group has no value for the required setting {name}")
        self.param_groups.append(param_group)

    def state_dict(self) -> dict[str, Any]:
        """The settings and state, with each parameter replaced by its number."""
        numbers: dict[Tensor, int] = {}
        groups = [
            {name: value for name, value in group.items() if name != "params"}
            | {"params": [numbers.setdefault(param, len(numbers)) for param in group["params"]]}
            for group in self.param_groups
        ]
        state = {numbers.get(key, key): value for key, value in self.state.items()}
        return {"state": state, "param_groups": groups}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Take over a copy of the settings and state from `state_dict()`."""
        groups, saved = copy.deepcopy((state_dict["param_groups"], state_dict["state"]))
        if [len(group["params"]) for group in groups] != [
            len(group["params"]) for group in self.param_groups
        ]:
            raise ValueError(
                "loaded state dict has parameter groups that do not match this optimizer's in size"
            )
        params: dict[int, Tensor] = {}
        for group, own in zip(groups, self.param_groups, strict=True):
            params.update(zip(group["params"], own["params"], strict=True))
            group["params"] = own["params"]
        state: dict[Any, Any] = defaultdict(dict)
        for number, entry in saved.items():
            param = params.get(number)
            for name, value in entry.items() if param is not None else ():
                if isinstance(value, Tensor) and value.is_floating_point() and name != "step":
                    entry[name] = value.to(param)
            state[number if param is None else param] = entry
        self.__setstate__({"state": state, "param_groups": [self.defaults | group for group in groups]})

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "step"}  # hooks stay behind

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Finish a copy or a load. A subclass extends this to fill in what older checkpoints lack."""
        vars(self).update(state)
        vars(self).setdefault("_checks", StepChecks())

    def register_step_pre_hook(self, hook: Callable[..., Any]) -> RemovableHandle:
        """Call `hook(optimizer, args, kwargs)` before each step."""
        return RemovableHandle(HookedStep.of(self).before, hook)

    def register_step_post_hook(self, hook: Callable[..., Any]) -> RemovableHandle:
        """Call `hook(optimizer, args, kwargs)` after each step."""
        return RemovableHandle(HookedStep.of(self).after, hook)

    def __repr__(self) -> str:
        blocks = [
            f"Parameter Group {i}\n"
            + "".join(f"    {key}: {group[key]}\n" for key in sorted(group) if key != "params")
            for i, group in enumerate(self.param_groups)
        ]
        return f"{type(self).__name__} (\n" + "\n".join(blocks) + ")"
