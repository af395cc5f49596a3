"""Gathering a module's state into a dict, and copying it back."""

from __future__ import annotations

from collections import OrderedDict, defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

from tinygrad_edu.autograd.mode import no_grad
from tinygrad_edu.autograd.support.door import wrap
from tinygrad_edu.autograd.support.views import exposed
from tinygrad_edu.nn.modules.support.hooks import HasHooks, WantsModule, hooks_in
from tinygrad_edu.nn.parameter import Parameter, is_lazy
from tinygrad_edu.tensor import Tensor

_EXTRA = "_extra_state"


class LoadReport(NamedTuple):
    """The names that only the module had, and those that only the state dict had."""

    missing_keys: list[str]
    unexpected_keys: list[str]

    def __repr__(self) -> str:
        if not any(self):
            return "<All keys matched successfully>"
        return f"_IncompatibleKeys(missing_keys={self.missing_keys}, unexpected_keys={self.unexpected_keys})"


class HasState(HasHooks):
    """The part of Module that saves and loads. Each module deals with its own entries, so a subclass can step in."""

    _version = 1  # goes into the state dict's metadata, for a subclass whose layout changes
    _parameters: Any
    _buffers: Any
    _modules: Any
    _non_persistent_buffers_set: set[str]

    def get_extra_state(self) -> Any:
        """Define this and `set_extra_state` to keep any other value in the state dict."""
        raise RuntimeError(f"{type(self).__name__} does not define get_extra_state")

    def set_extra_state(self, state: Any) -> None:
        """Take back what `get_extra_state` gave."""
        raise RuntimeError(f"{type(self).__name__} does not define set_extra_state")

    def state_dict(
        self, destination: Any = None, prefix: str = "", keep_vars: bool = False
    ) -> dict[str, Any]:
        """The parameters and buffers by name. They share the module's memory: deepcopy them for a snapshot."""
        if destination is None:
            destination = OrderedDict()
            destination._metadata = OrderedDict()
        metadata = getattr(destination, "_metadata", {})[prefix[:-1]] = {"version": self._version}
        for _, hook, _ in hooks_in(self, "_state_dict_pre_hooks") if self._has_hook_tables else ():
            hook(self, prefix, keep_vars)
        self._save_to_state_dict(destination, prefix, keep_vars)
        for name, child in self._modules.items():
            if child is not None:
                child.state_dict(destination=destination, prefix=f"{prefix}{name}.", keep_vars=keep_vars)
        for _, hook, _ in hooks_in(self, "_state_dict_hooks") if self._has_hook_tables else ():
            replaced = hook(self, destination, prefix, metadata)
            destination = destination if replaced is None else replaced
        return destination  # type: ignore[no-any-return]

    def _save_to_state_dict(self, destination: Any, prefix: str, keep_vars: bool) -> None:
        for name, tensor in _own_tensors(self).items():
            destination[prefix + name] = tensor if keep_vars else wrap(exposed(tensor), tensor._storage)
        if _defines(self, "get_extra_state"):
            destination[prefix + _EXTRA] = self.get_extra_state()

    def load_state_dict(
        self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
    ) -> LoadReport:
        """Copy saved values into the parameters and buffers, or with `assign`, put the saved tensors in their place.

        If anything does not fit, a strict load changes nothing, unless some module has its own way of loading.
        Without `strict`, all that fits is loaded before the error, which programs catch to keep a new last layer.
        """
        if not isinstance(state_dict, Mapping):
            raise TypeError(f"Expected state_dict to be dict-like, got {type(state_dict).__name__}.")
        if strict and not any(map(_loads_its_own_way, self.modules())):  # type: ignore[attr-defined]
            _load_tree(self, state_dict, strict, {"only_check": True})
        return _load_tree(self, state_dict, strict, {"assign_to_params_buffers": True} if assign else {})

    def _load_from_state_dict(
        self,
        state_dict: dict[str, Any],
        prefix: str,
        local_metadata: dict[str, Any],
        strict: bool,
        missing_keys: list[str],
        unexpected_keys: list[str],
        error_msgs: list[str],
    ) -> None:
        for _, hook, _ in hooks_in(self, "_load_state_dict_pre_hooks") if self._has_hook_tables else ():
            arguments = state_dict, prefix, local_metadata, strict, missing_keys, unexpected_keys, error_msgs
            hook.hook(self, *arguments) if isinstance(hook, WantsModule) else hook(*arguments)
        own: dict[str, Any] = _own_tensors(self)
        if _defines(self, "set_extra_state"):
            own[_EXTRA] = None
        for name, tensor in own.items():
            if (key := prefix + name) not in state_dict:
                if strict and name != "num_batches_tracked":  # which older checkpoints lack
                    missing_keys.append(key)
            elif tensor is None:
                self.set_extra_state(state_dict[key])
            elif problem := _misfit(key, tensor, state_dict[key]):
                error_msgs.append(problem)
            elif local_metadata.get("assign_to_params_buffers"):
                saved = state_dict[key]
                if name in self._parameters:
                    saved = saved if isinstance(saved, Parameter) else Parameter(saved, False)
                    saved.requires_grad_(tensor.requires_grad)
                setattr(self, name, saved)
            elif not local_metadata.get("only_check"):
                with no_grad():
                    tensor.copy_(
                        state_dict[key][0] if state_dict[key].ndim > tensor.ndim == 0 else state_dict[key]
                    )
        for key in state_dict if strict else ():
            if str(key).startswith(prefix):
                name, dot, _ = str(key).removeprefix(prefix).partition(".")
                if (self._modules.get(name) is None) if dot else (name not in own):
                    unexpected_keys.append(key)


def _own_tensors(module: HasState) -> dict[str, Tensor]:
    members = (*module._parameters.items(), *module._buffers.items())
    return {
        name: x for name, x in members if x is not None and name not in module._non_persistent_buffers_set
    }


def _defines(module: HasState, method: str) -> bool:
    return getattr(type(module), method) is not getattr(HasState, method)


def _loads_its_own_way(module: HasState) -> bool:
    hooked = hooks_in(module, "_load_state_dict_pre_hooks") or hooks_in(module, "_load_state_dict_post_hooks")
    return bool(hooked) or _defines(module, "_load_from_state_dict") or _defines(module, "set_extra_state")


def _misfit(key: str, own: Tensor, saved: Any) -> str | None:
    if not isinstance(saved, Tensor):
        return f'"{key}" should be a Tensor, but is a {type(saved).__name__}.'
    shapes = saved._array.shape, own._array.shape
    # A lazy layer takes any size.
    if shapes[0] == shapes[1] or shapes == ((1,), ()) or is_lazy(own):
        return None
    return (
        f"size mismatch for {key}: copying a param with shape {saved.shape} from checkpoint, "
        f"the shape in current model is {own.shape}."
    )


def _load_tree(
    model: HasState, state_dict: Mapping[str, Any], strict: bool, options: dict[str, bool]
) -> LoadReport:
    report, errors, metadata = LoadReport([], []), list[str](), getattr(state_dict, "_metadata", None) or {}

    def load(module: HasState, entries: dict[str, Any], prefix: str) -> None:
        local = {**metadata.get(prefix[:-1], {}), **options}
        module._load_from_state_dict(entries, prefix, local, True, *report, errors)
        by_child = defaultdict[str, dict[str, Any]](dict)
        for key, value in entries.items() if module._modules else ():
            name, dot, _ = str(key).removeprefix(prefix).partition(".")
            by_child[name + dot][key] = value
        for name, child in module._modules.items():
            if child is not None:
                load(child, by_child[f"{name}."], f"{prefix}{name}.")
        for _, hook, _ in hooks_in(module, "_load_state_dict_post_hooks") if module._has_hook_tables else ():
            hook(module, report)

    load(model, OrderedDict(state_dict), "")
    problems = [
        f"{kind} key(s) in state_dict: " + ", ".join(f'"{name}"' for name in names) + "."
        for kind, names in zip(("Missing", "Unexpected"), report, strict=True)
        if names and strict
    ]
    if problems or errors:
        title = f"Error(s) in loading state_dict for {type(model).__name__}:"
        raise RuntimeError("\n\t".join([title, *problems, *errors]))
    return report
