"""Seeing through Gymnasium's wrappers, which can change what an agent observes and what it earns."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from tinygrad_edu import float64, nn, tensor, zeros
from tinygrad_edu.errors import InputError
from tinygrad_edu.rl.environments import Env, make


class Task(nn.Module):
    """An agent's environment. Calling it makes a copy in which observations are scaled as they were in training.

    `NormalizeObservation` learns a mean and a variance, without which the agent's weights mean nothing. They are
    buffers here, so they are saved and restored with those weights.
    """

    def __init__(self, env: str | Callable[[], Env]) -> None:
        super().__init__()
        self.maker = env
        example, other = make(env), make(env)
        example.close()
        other.close()
        check_separate([example, other])
        self.observation_space, self.action_space = example.observation_space, example.action_space
        for number, wrapper in enumerate(_having("obs_rms", example)):
            self.add_module(f"normalize_{number}", _Statistics(np.shape(wrapper.obs_rms.mean)))

    def forward(self) -> Env:
        return self.scale(make(self.maker))

    def scale(self, env: Env, keep_learning: bool = False) -> Env:
        """Give an environment the statistics of training, if there has been any."""
        for statistics, wrapper in self._pairs(env):
            if statistics.count > 0:
                if not keep_learning:
                    wrapper.obs_rms = SimpleNamespace(update=lambda observations: None)
                for name, values in statistics.named_buffers():
                    setattr(wrapper.obs_rms, name, values.numpy().copy())
        return env

    def remember(self, env: Env) -> None:
        """Take the statistics from the environment of training."""
        for statistics, wrapper in self._pairs(env):
            for name, values in statistics.named_buffers():
                values.copy_(tensor(np.array(getattr(wrapper.obs_rms, name), np.float64)))

    def _pairs(self, env: Env) -> list[tuple[Any, Any]]:
        ours, theirs = list(self.children()), _having("obs_rms", env)
        if len(ours) > len(theirs):
            raise InputError(
                "This agent was trained under NormalizeObservation, which this environment lacks. Use agent.env."
            )
        return list(zip(ours, theirs, strict=False))

    def extra_repr(self) -> str:
        return self.maker if isinstance(self.maker, str) else ""


def task_of(agent: object) -> Task | None:
    """The Task that an agent holds, if any."""
    parts = agent.children() if isinstance(agent, nn.Module) else ()
    return next((part for part in parts if isinstance(part, Task)), None)


class _Statistics(nn.Module):
    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__()
        for name, size in (("mean", shape), ("var", shape), ("count", ())):
            self.register_buffer(name, zeros(size, dtype=float64))

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *rest: Any) -> None:
        if f"{prefix}count" in state_dict:  # version 0.1 saved none, and each copy then learns its own
            super()._load_from_state_dict(state_dict, prefix, *rest)


class Tally:
    """Counts the return of an episode as the wrappers give it, and `unwrapped`, as the task's own rules do."""

    def __init__(self, env: Env) -> None:
        self.wrapped = self.unwrapped = 0.0
        self._env, self._core = env, _core(env)
        self._core_step = self._core.step
        # NormalizeReward's scale drifts, and differs in each copy, so its returns cannot be compared.
        self._drifts = bool(_having("return_rms", env))

    @property
    def score(self) -> float:
        """The return that the agent is judged by."""
        return self.unwrapped if self._drifts else self.wrapped

    def step(self, action: Any) -> Any:
        """The environment's `step`, with its reward counted."""
        if self._core is self._env:
            result = self._step_core(action)
        else:  # listen in as the innermost wrapper calls the environment
            self._core.step = self._step_core
            try:
                result = self._env.step(action)
            finally:
                self._core.step = self._core_step
        self.wrapped += float(result[1])
        return result

    def _step_core(self, action: Any) -> Any:
        result = self._core_step(action)
        self.unwrapped += float(result[1])
        return result


def check_separate(envs: Sequence[Env]) -> None:
    """Refuse environments that are one and the same, inside whatever wrappers."""
    if len({id(_core(env)) for env in envs}) < len(envs):
        raise InputError(
            "The function gives the same environment each time, but episodes are played side by side. "
            "Make a new one inside it, as in `lambda: gymnasium.make(...)`."
        )


def _core(env: Any) -> Any:
    return getattr(env, "unwrapped", env)


def _having(name: str, env: Any) -> list[Any]:
    """The wrappers with this attribute of their own, outermost first."""
    found = []
    while hasattr(env, "step"):
        if name in getattr(env, "__dict__", ()):
            found.append(env)
        env = getattr(env, "env", None)
    return found
