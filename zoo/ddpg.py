"""Deep deterministic policy gradient (DDPG), for environments whose actions are real numbers.

DQN picks the action with the largest Q by trying them all. With continuous actions it cannot, so a second
network, the actor, learns to propose that action:

    the critic learns   Q(s, a) = reward + discount * Q(s', actor(s'))
    the actor climbs    Q(s, actor(s)), by the gradient that flows back through the critic
"""

from __future__ import annotations

import copy
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tinygrad_edu import Tensor, capture, cat, from_numpy, nn, no_grad, optim, rl
from tinygrad_edu.nn import functional as F
from tinygrad_edu.rl import playing
from tinygrad_edu.training import Run, option


class Critic(nn.Module):
    """Q(s, a): one number for each observation and action."""

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.layers = rl.perceptron(inputs, hidden, 1)

    def forward(self, observations: Tensor, actions: Tensor) -> Tensor:
        values: Tensor = self.layers(cat([observations, actions], dim=1))
        return values.squeeze(1)


class DDPG(nn.Module):
    """An actor, a critic and their training. `env` may be a function that makes an environment of your own.

    Both networks see actions from -1 to 1, whatever the environment's bounds.
    """

    def __init__(
        self, env: str | Callable[[], rl.Env] | None = None, settings: Settings | None = None
    ) -> None:
        super().__init__()
        self.settings = settings = settings or Settings()
        self.env = rl.Task(env or settings.env)
        self.low, self.high = rl.action_bounds(self.env.action_space)
        inputs, outputs = rl.observation_size(self.env.observation_space), len(self.low)
        self.actor = nn.Sequential(*rl.perceptron(inputs, settings.hidden, outputs), nn.Tanh())
        self.critic = Critic(inputs + outputs, settings.hidden)
        # Copies that trail behind, so that the critic's regression does not chase its own output.
        self.target_actor = copy.deepcopy(self.actor).requires_grad_(False)
        self.target_critic = copy.deepcopy(self.critic).requires_grad_(False)
        self.actor_optimizer = optim.Adam(self.actor.parameters(), lr=settings.actor_lr)
        self.critic_optimizer = optim.Adam(self.critic.parameters(), lr=settings.critic_lr)

    def forward(self, observations: Tensor) -> Tensor:
        """The actor's proposal, from -1 to 1."""
        proposal: Tensor = self.actor(observations)
        return proposal

    @no_grad()
    def propose(self, observations: ArrayLike) -> NDArray[Any]:
        """`forward`, on arrays."""
        return np.asarray(self.actor(from_numpy(np.array(observations, np.float32))).numpy())

    def to_bounds(self, proposal: NDArray[Any]) -> NDArray[Any]:
        """Stretch -1..1 to the environment's low..high, which need not be centred on 0."""
        action = self.low + (proposal + 1) / 2 * (self.high - self.low)
        return np.asarray(action, self.low.dtype).clip(self.low, self.high)  # rounding can overshoot

    def act(self, observations: ArrayLike) -> NDArray[Any]:
        """The action for an observation, or for each row of several."""
        return self.to_bounds(self.propose(observations))

    @no_grad()
    def targets(self, batch: rl.Batch) -> Tensor:
        """What the critic should have said. Nothing follows a terminal state."""
        future: Tensor = self.target_critic(
            batch.next_observations, self.target_actor(batch.next_observations)
        )
        return batch.rewards + self.settings.discount * (1 - batch.terminated) * future

    def learn(self, batch: rl.Batch) -> Any:
        """Update the critic, the actor and the targets, and return the critic's loss."""
        critic_loss = F.mse_loss(self.critic(batch.observations, batch.actions), self.targets(batch))
        self.critic_optimizer.zero_grad()
        critic_loss.backward()
        self.critic_optimizer.step()

        actor_loss = -self.critic(batch.observations, self.actor(batch.observations)).mean()
        self.actor_optimizer.zero_grad()
        actor_loss.backward()
        self.actor_optimizer.step()

        with no_grad():  # soft update: target += tau * (network - target)
            for target, network in (self.target_actor, self.actor), (self.target_critic, self.critic):
                for trailing, leading in zip(target.parameters(), network.parameters(), strict=True):
                    trailing.lerp_(leading, self.settings.tau)
        return critic_loss.item()

    def fit(self, progress: bool = True) -> rl.Practice:
        """Learn by trial and error, and keep the weights that did best on the validation episodes."""
        settings = self.settings
        with rl.Practice(self, self.env, settings, progress) as practice:
            for step, observation in practice:
                if step <= settings.warm_up:
                    proposal = practice.rng.uniform(-1, 1, len(self.low))
                else:
                    proposal = practice.rng.normal(self.propose(observation), settings.noise).clip(-1, 1)
                practice.take(self.to_bounds(proposal), remember_as=proposal)

                if step > settings.warm_up and step % settings.learn_every == 0:
                    practice.check(self.learn(practice.replay.sample(settings.batch_size)))
        return practice


@dataclass
class Settings:
    """The recipe."""

    env: str = option("Pendulum", "the built-in Pendulum, or the ID of a Gymnasium environment")
    steps: int = option(12_000, "the most steps to take in the environment", at_least=1)
    hidden: int = option(64, "units in each of the two hidden layers", at_least=1)
    actor_lr: float = option(2e-3, "the actor's learning rate", above=0)
    critic_lr: float = option(3e-3, "the critic's learning rate", above=0)
    batch_size: int = option(128, "replayed steps in an update", at_least=1)
    discount: float = option(0.98, "what a reward one step later is worth", at_least=0, at_most=1)
    tau: float = option(0.03, "how far the targets move at each update", above=0, at_most=1)
    noise: float = option(0.2, "exploration noise, as a share of half the action's range", at_least=0)
    memory: int = option(100_000, "steps kept for replay", at_least=1)
    warm_up: int = option(1000, "random steps before learning starts", at_least=0)
    learn_every: int = option(2, "steps between updates", at_least=1)
    validate_every: int = option(1000, "steps between validations", at_least=1)
    validation_episodes: int = option(100, "episodes that choose the best weights", at_least=1)
    test_episodes: int = option(1000, "fresh episodes behind mean_return", at_least=1)


def train(settings: Settings, run: Run) -> dict[str, float]:
    """Train an agent, and test it on fresh episodes."""
    agent = DDPG(settings=settings)
    run.uses(settings.env)
    run.keep(agent)
    agent.learn = capture(agent.learn)  # type: ignore[method-assign]  # the same numbers, sooner
    return agent.fit().report(run, settings.test_episodes)


def load(folder: Path) -> DDPG:
    """The trained agent of a run. `agent.env()` makes an environment for it to `act` in."""
    return playing.load_agent(folder, DDPG, Settings)


Options, predict = playing.Options, playing.play
