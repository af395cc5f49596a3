"""Deep Q-learning (DQN), for environments with a few actions to choose between.

Q(s, a) is the discounted return to expect from taking action a in state s, and acting well from then on.
It obeys Bellman's equation,

    Q(s, a) = reward + discount * max over a' of Q(s', a')

so a network can learn it by regression on the right-hand side. Acting is then picking the largest Q.
"""

from __future__ import annotations

import copy
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tinygrad_edu import Tensor, capture, from_numpy, nn, no_grad, optim, rl
from tinygrad_edu.nn import functional as F
from tinygrad_edu.rl import playing
from tinygrad_edu.training import Run, option


class DQN(nn.Module):
    """A Q-network and its training. `env` may be a function that makes an environment of your own."""

    def __init__(
        self, env: str | Callable[[], rl.Env] | None = None, settings: Settings | None = None
    ) -> None:
        super().__init__()
        self.settings = settings = settings or Settings()
        self.env = rl.Task(env or settings.env)
        self.actions = rl.discrete_actions(self.env.action_space)
        inputs = rl.observation_size(self.env.observation_space)
        self.q = rl.perceptron(inputs, settings.hidden, len(self.actions))
        # A copy that changes only now and then, so that the regression does not chase its own output.
        self.target_q = copy.deepcopy(self.q).requires_grad_(False)
        self.optimizer = optim.Adam(self.q.parameters(), lr=settings.lr)

    def forward(self, observations: Tensor) -> Tensor:
        """Q of each action, with one row for each observation."""
        values: Tensor = self.q(observations)
        return values

    @no_grad()
    def act(self, observations: ArrayLike) -> NDArray[Any]:
        """The best action for an observation, or for each row of several."""
        values = self.q(from_numpy(np.array(observations, np.float32)))
        return np.asarray(self.actions.start + values.numpy().argmax(-1))[()]

    def epsilon(self, step: int) -> float:
        """The chance of a random action. It falls in a straight line, and then stays."""
        done = min(step / self.settings.explore_steps, 1)
        return 1 + done * (self.settings.final_epsilon - 1)

    @no_grad()
    def targets(self, batch: rl.Batch) -> Tensor:
        """The right-hand side of Bellman's equation. Nothing follows a terminal state."""
        next_values = self.target_q(batch.next_observations)
        # The largest of several noisy estimates is too large. Double DQN lets one network choose the
        # action and the other value it.
        chooser = self.q(batch.next_observations) if self.settings.double else next_values
        future: Tensor = next_values.gather(1, chooser.argmax(1, keepdim=True)).squeeze(1)
        return batch.rewards + self.settings.discount * (1 - batch.terminated) * future

    def learn(self, batch: rl.Batch) -> Any:
        """Move Q of the actions that were taken towards their targets, and return the loss."""
        values = self.q(batch.observations).gather(1, batch.actions.unsqueeze(1)).squeeze(1)
        loss = F.mse_loss(values, self.targets(batch))
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        return loss.item()

    def fit(self, progress: bool = True) -> rl.Practice:
        """Learn by trial and error, and keep the weights that did best on the validation episodes."""
        settings = self.settings
        with rl.Practice(self, self.env, settings, progress) as practice:
            for step, observation in practice:
                if practice.rng.random() < self.epsilon(step):
                    action = self.actions[practice.rng.integers(len(self.actions))]
                else:
                    action = int(self.act(observation))
                practice.take(action, remember_as=self.actions.index(action))

                if step > settings.warm_up and step % settings.learn_every == 0:
                    practice.check(self.learn(practice.replay.sample(settings.batch_size)))
                if step % settings.target_every == 0:
                    self.target_q.load_state_dict(self.q.state_dict())
        return practice


@dataclass
class Settings:
    """The recipe."""

    env: str = option("CartPole", "the built-in CartPole, or a Gymnasium ID such as Acrobot-v1")
    steps: int = option(50_000, "the most steps to take in the environment", at_least=1)
    hidden: int = option(64, "units in each of the two hidden layers", at_least=1)
    lr: float = option(2e-3, "learning rate", above=0)
    batch_size: int = option(128, "replayed steps in an update", at_least=1)
    discount: float = option(0.99, "what a reward one step later is worth", at_least=0, at_most=1)
    memory: int = option(50_000, "steps kept for replay", at_least=1)
    warm_up: int = option(1000, "steps before learning starts", at_least=0)
    learn_every: int = option(2, "steps between updates", at_least=1)
    target_every: int = option(100, "steps between copies to the target network", at_least=1)
    explore_steps: int = option(8000, "steps over which epsilon falls from 1", at_least=1)
    final_epsilon: float = option(0.05, "the chance of a random action after that", at_least=0, at_most=1)
    double: bool = option(True, "use Double DQN's target")
    validate_every: int = option(1000, "steps between validations", at_least=1)
    validation_episodes: int = option(100, "episodes that choose the best weights", at_least=1)
    test_episodes: int = option(100, "fresh episodes behind mean_return", at_least=1)


def train(settings: Settings, run: Run) -> dict[str, float]:
    """Train an agent, and test it on fresh episodes."""
    agent = DQN(settings=settings)
    run.uses(settings.env)
    run.keep(agent)
    agent.learn = capture(agent.learn)  # type: ignore[method-assign]  # the same numbers, sooner
    return agent.fit().report(run, settings.test_episodes)


def load(folder: Path) -> DQN:
    """The trained agent of a run. `agent.env()` makes an environment for it to `act` in."""
    return playing.load_agent(folder, DQN, Settings)


Options, predict = playing.Options, playing.play
