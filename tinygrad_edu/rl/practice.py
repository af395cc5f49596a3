"""The bookkeeping of an agent's training: episodes, replay, validation and the best weights so far."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Iterator
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

import tinygrad_edu
from tinygrad_edu import plots
from tinygrad_edu.progress import progress_bar
from tinygrad_edu.rl.environments import Env, make
from tinygrad_edu.rl.evaluation import evaluate, tallies
from tinygrad_edu.rl.replay import ReplayBuffer
from tinygrad_edu.rl.wrappers import Tally, Task, task_of
from tinygrad_edu.training import DivergenceError, Run


class Plan(Protocol):
    """The part of an agent's settings that `Practice` reads."""

    steps: int
    memory: int
    validate_every: int
    validation_episodes: int


class Practice:
    """An agent's time in an environment. The agent is a module whose `act(observations)` is its policy.

        with Practice(agent, "CartPole", settings) as practice:
            for step, observation in practice:
                practice.take(action)
                ...  # learn from practice.replay.sample(64)

    Every `validate_every` steps the agent plays the same validation episodes. The loop ends early once each
    of them reaches the environment's `reward_threshold`, in rewards that no wrapper has changed.
    The agent is left with its best weights.
    All randomness follows from `manual_seed`.
    """

    def __init__(self, agent: Any, env: str | Callable[[], Env], plan: Plan, progress: bool = True) -> None:
        self.agent, self.plan = agent, plan
        self.task = env if isinstance(env, Task) else Task(env)
        if self.task.state_dict() and task_of(agent) is not self.task:
            agent.task = self.task  # so that a wrapper's statistics are saved with the weights
        # Training, validation and testing take their starts from different seeds.
        seed = int(tinygrad_edu.randint(2**31, ()))
        self.validation_seeds = range(seed + 1, seed + 1 + plan.validation_episodes)
        self.rng = np.random.default_rng([seed, 1])
        self.replay = ReplayBuffer(min(plan.memory, plan.steps), self.rng)
        self.env = self.task.scale(make(self.task.maker), keep_learning=True)
        self.observation = np.array(self.env.reset(seed=seed)[0])
        self.steps_taken = 0
        self.returns: dict[int, float] = {}  # of each training episode, by the step at which it ended
        self.validations: dict[int, float] = {}  # the mean return of each validation, by step
        self.best_step: int | None = None
        self._best_weights: dict[str, Any] = {}
        self._episode = Tally(self.env)
        self._bar = progress_bar(total=plan.steps, unit="step", shown=progress)

    def __iter__(self) -> Iterator[tuple[int, NDArray[Any]]]:
        for step in range(1, self.plan.steps + 1):
            yield step, self.observation
            self._bar.update()
            if (step % self.plan.validate_every == 0 or step == self.plan.steps) and self._validate(step):
                return

    def take(self, action: Any, remember_as: Any = None) -> None:
        """Act, and store the step for replay. `remember_as` is the action in the network's own terms."""
        following, reward, terminated, truncated, _ = self._episode.step(action)
        # A time limit is no part of the task, so only `terminated` tells the agent that nothing follows.
        remembered = action if remember_as is None else remember_as
        self.replay.add(self.observation, remembered, reward, following, terminated)
        self.steps_taken += 1
        if terminated or truncated:
            self.returns[self.steps_taken], self._episode = self._episode.score, Tally(self.env)
            following = self.env.reset()[0]
        self.observation = np.array(following)  # a copy, since an environment may reuse its array

    def check(self, loss: float) -> None:
        """Stop, and say why, if the loss is not finite."""
        if not math.isfinite(loss):
            raise DivergenceError(
                f"Training diverged at step {self.steps_taken}: the loss is {loss}. Lower the learning rate, "
                "and check that the environment's observations and rewards are finite and not huge."
            )

    def test(self, episodes: int) -> NDArray[np.float64]:
        """The returns of fresh episodes, which neither training nor validation has seen."""
        return evaluate(self.agent.act, self.task, self._test_seeds(episodes))

    def _test_seeds(self, episodes: int) -> range:
        return range(self.validation_seeds.stop, self.validation_seeds.stop + episodes)

    def report(self, run: Run, episodes: int) -> dict[str, float]:
        """Add the learning curve to a run, and return the metrics of a test."""
        run.note(validation_returns=self.validations, best_step=self.best_step)
        played = tallies(self.agent.act, self.task, self._test_seeds(episodes))
        returns, unwrapped = np.array([(tally.score, tally.unwrapped) for tally in played]).T
        run.plot("returns", self.curve, returns.mean())
        metrics = {"mean_return": returns.mean(), "std_return": returns.std(), "steps": self.steps_taken}
        return (
            metrics
            if np.allclose(returns, unwrapped)
            else metrics | {"mean_unwrapped_return": unwrapped.mean()}
        )

    def curve(self, test_return: float | None = None) -> plots.Figure:
        """A plot of the returns that the agent is scored on, over those that it earned while exploring."""
        figure = plots.return_curve(list(self.returns.values()), list(self.returns))
        (axes,) = figure.axes
        for line in axes.lines:
            line.set(color="silver", label=f"exploring: {line.get_label()}")
        axes.plot(*zip(*self.validations.items(), strict=True), "o-", color="C0", label="validation: mean")
        if test_return is not None:
            label = f"test of the weights kept: {test_return:.4g}"
            axes.plot(self.best_step, test_return, "*", color="C3", markersize=15, label=label)
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.15), ncols=2, frameon=False)
        return figure

    def _validate(self, step: int) -> bool:
        """Copy the weights if they are the best so far, and say whether those solve the task."""
        self.task.remember(self.env)
        played = tallies(self.agent.act, self.task, self.validation_seeds)
        mean = self.validations[step] = float(np.mean([tally.score for tally in played]))
        if self.best_step is None or mean >= self.validations[self.best_step]:
            self._best_weights, self.best_step = copy.deepcopy(self.agent.state_dict()), step
        self._bar.set_postfix(validation=f"{mean:.1f}", best=f"{self.validations[self.best_step]:.1f}")
        threshold = getattr(getattr(self.env, "spec", None), "reward_threshold", None)
        solved = threshold is not None and all(tally.unwrapped >= threshold for tally in played)
        return solved and self.best_step == step

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._best_weights:
            self.agent.load_state_dict(self._best_weights)
        else:
            self.task.remember(self.env)
        self._bar.close()
        self.env.close()
