"""CartPole and Pendulum, with Gymnasium's interface and Gymnasium's numbers for the same seed."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from tinygrad_edu.errors import InputError
from tinygrad_edu.extras import require
from tinygrad_edu.rl.spaces import Box, Discrete, Vector


class Env(Protocol):
    """What an agent asks of an environment. Every Gymnasium environment has it."""

    observation_space: Any
    action_space: Any

    def reset(self, *, seed: int | None = None) -> tuple[Any, dict[str, Any]]:
        """Start an episode. Returns (observation, info)."""

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        """Act once. Returns (observation, reward, terminated, truncated, info)."""

    def close(self) -> None:
        """Release whatever the environment holds."""


@dataclass(frozen=True)
class Spec:
    """A task's name, its time limit, and the return at which it counts as solved."""

    id: str
    max_episode_steps: int
    reward_threshold: float | None = None


class Simulation:
    """Seeding and the time limit. A subclass supplies the physics: `start`, `advance` and `observe`."""

    spec: Spec
    observation_space: Any
    action_space: Any
    state: tuple[float, ...]
    np_random: np.random.Generator
    steps_taken: int | None = None  # None until the first reset

    def start(self) -> None:
        """Draw the first `state` from `np_random`."""
        raise NotImplementedError

    def advance(self, action: Any) -> tuple[float, bool]:
        """Move `state` on by one tick. Returns the reward, and whether the new state is terminal."""
        raise NotImplementedError

    def observe(self) -> Vector:
        """What the agent sees of the state."""
        return np.array(self.state, np.float32)

    def reset(self, *, seed: int | None = None) -> tuple[Vector, dict[str, Any]]:
        """Start an episode. A seed fixes this start and those of the unseeded resets that follow."""
        if seed is not None or self.steps_taken is None:
            self.np_random = np.random.default_rng(seed)
        self.steps_taken = 0
        self.start()
        return self.observe(), {}

    def step(self, action: Any) -> tuple[Vector, float, bool, bool, dict[str, Any]]:
        """Act once. `terminated` means that the task ended, and `truncated` that time ran out."""
        if self.steps_taken is None:
            raise RuntimeError("Call reset() before step()")
        reward, terminated = self.advance(action)
        self.steps_taken += 1
        return self.observe(), reward, terminated, self.steps_taken >= self.spec.max_episode_steps, {}

    def close(self) -> None:
        """There is nothing to release."""


class CartPole(Simulation):
    """Push a cart left (0) or right (1) to balance a pole on it. Each step earns 1, for up to 500 steps.

    The state is the cart's position and speed, and the pole's angle from upright and its rate of turn.
    """

    spec = Spec("CartPole-v1", max_episode_steps=500, reward_threshold=475.0)
    GRAVITY, FORCE, TICK = 9.8, 10.0, 0.02
    CART_MASS, POLE_MASS, HALF_LENGTH = 1.0, 0.1, 0.5
    MAX_POSITION, MAX_ANGLE = 2.4, math.radians(12)

    def __init__(self) -> None:
        limits = np.array([2 * self.MAX_POSITION, np.inf, 2 * self.MAX_ANGLE, np.inf])
        self.observation_space = Box(-limits, limits)
        self.action_space = Discrete(2)

    def start(self) -> None:
        self.state = tuple(self.np_random.uniform(-0.05, 0.05, size=4).tolist())

    def advance(self, action: Any) -> tuple[float, bool]:
        if action not in (0, 1):
            raise ValueError(f"CartPole's action is 0 (left) or 1 (right), not {action!r}")
        position, speed, angle, turn = self.state
        force = self.FORCE if action == 1 else -self.FORCE
        sin, cos = math.sin(angle), math.cos(angle)
        mass, moment = self.CART_MASS + self.POLE_MASS, self.POLE_MASS * self.HALF_LENGTH

        push = (force + moment * turn**2 * sin) / mass
        inertia = self.HALF_LENGTH * (4 / 3 - self.POLE_MASS * cos**2 / mass)
        pole_acceleration = (self.GRAVITY * sin - cos * push) / inertia
        cart_acceleration = push - moment * pole_acceleration * cos / mass

        position, speed = position + self.TICK * speed, speed + self.TICK * cart_acceleration
        angle, turn = angle + self.TICK * turn, turn + self.TICK * pole_acceleration
        self.state = position, speed, angle, turn
        return 1.0, abs(position) > self.MAX_POSITION or abs(angle) > self.MAX_ANGLE


class Pendulum(Simulation):
    """Swing a rod up and hold it there, with a torque between -2 and 2, too weak to lift it directly.

    The state is the angle from upright and the rate of turn. No state is terminal; episodes last 200 steps.
    """

    spec = Spec("Pendulum-v1", max_episode_steps=200)
    GRAVITY, MAX_TORQUE, MAX_TURN, TICK = 10.0, 2.0, 8.0, 0.05

    def __init__(self) -> None:
        self.observation_space = Box([-1, -1, -self.MAX_TURN], [1, 1, self.MAX_TURN])
        self.action_space = Box([-self.MAX_TORQUE], [self.MAX_TORQUE])

    def start(self) -> None:
        self.state = tuple(self.np_random.uniform([-math.pi, -1], [math.pi, 1]).tolist())

    def advance(self, action: Any) -> tuple[float, bool]:
        action = np.asarray(action)
        if action.shape != (1,):
            raise ValueError(f"Pendulum's action is one torque, of shape (1,), not of shape {action.shape}")
        torque = min(max(action[0], -self.MAX_TORQUE), self.MAX_TORQUE)
        angle, turn = self.state
        tilt = (angle + math.pi) % math.tau - math.pi
        cost = tilt**2 + 0.1 * turn**2 + 0.001 * float(torque) ** 2

        # A rod of mass 1 and length 1 has its weight at 1/2, and a moment of inertia of 1/3.
        turn += (1.5 * self.GRAVITY * math.sin(angle) + float(3 * torque)) * self.TICK
        turn = min(max(turn, -self.MAX_TURN), self.MAX_TURN)
        self.state = angle + turn * self.TICK, turn
        return -cost, False

    def observe(self) -> Vector:
        angle, turn = self.state
        return np.array([math.cos(angle), math.sin(angle), turn], np.float32)


BUILT_IN: dict[str, Callable[[], Env]] = {"CartPole": CartPole, "Pendulum": Pendulum}


def make(env: str | Callable[[], Env]) -> Env:
    """A new environment: "CartPole" or "Pendulum", any Gymnasium ID, or whatever a function returns."""
    if callable(env):
        return env()
    if not isinstance(env, str):
        raise TypeError(
            f"Expected a name, or a function that makes an environment, but got a {type(env).__name__}. "
            "Evaluation needs several copies, so pass `lambda: gymnasium.make(...)`."
        )
    if env in BUILT_IN:
        return BUILT_IN[env]()
    gymnasium = require("gymnasium")
    try:
        made: Env = gymnasium.make(env)
    except (gymnasium.error.Error, ImportError) as error:
        raise InputError(f"Gymnasium cannot make the environment {env!r}: {error}") from None
    return made
