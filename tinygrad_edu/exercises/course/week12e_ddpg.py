"""DDPG, for actions that are real numbers.

A DQN finds the best action by looking at them all. With a torque to choose there are too many, so a second
network, the actor, learns to propose one. The critic takes an observation and an action, and gives their Q.

    critic's loss = mean of (critic(s, a) - target) ** 2
    target        = reward + gamma * target_critic(s', target_actor(s')), or the reward alone if terminated
    actor's loss  = -mean of critic(s, actor(s))

The actor has no labels. Its gradient comes through the critic, which says which way the action should move. That
backward pass leaves gradients in the critic as well, and the critic must never step on those: it would learn to
flatter the actor.

The target networks are never synced. They trail behind, by a soft update after every step:

    target parameter = (1 - tau) * target parameter + tau * online parameter

Then train it to swing a pendulum up and hold it there. Doing nothing earns about -1200 an episode, and a good
agent about -150. The grader's pendulum is wired differently from rl.Pendulum, and has other bounds for its
action, so read those from `env.action_space.low` and `.high`.
"""

import copy
from collections.abc import Callable

import numpy as np

import tinygrad_edu as torch
from tinygrad_edu import Tensor, nn, optim, rl


class Actor(nn.Module):
    """`low` and `high` are float32 arrays, with the bounds of each element of an action."""

    def __init__(self, features: int, low: np.ndarray, high: np.ndarray, hidden: int = 64) -> None:
        super().__init__()
        self.low, self.high = torch.tensor(low), torch.tensor(high)
        self.layers = rl.perceptron(features, hidden, len(low))

    def forward(self, observations: Tensor) -> Tensor:
        """Squash the layers' output with tanh, and stretch that so that -1 becomes `low` and 1 becomes `high`."""
        # BEGIN SOLUTION
        squashed = self.layers(observations).tanh()
        return self.low + (squashed + 1) / 2 * (self.high - self.low)
        # END SOLUTION


class Critic(nn.Module):
    """Its layers take an observation followed by an action."""

    def __init__(self, features: int, actions: int, hidden: int = 64) -> None:
        super().__init__()
        self.layers = rl.perceptron(features + actions, hidden, 1)

    def forward(self, observations: Tensor, actions: Tensor) -> Tensor:
        """From shapes (batch, features) and (batch, actions), to shape (batch,)."""
        # BEGIN SOLUTION
        return self.layers(torch.cat([observations, actions], dim=1)).squeeze(1)
        # END SOLUTION


def add_noise(action: np.ndarray, noise: float, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """To explore: a new action, within the bounds. Each element gets normal noise of size noise * (high - low) / 2."""
    # BEGIN SOLUTION
    spread = noise * (high - low) / 2
    return np.clip(action + spread * np.random.randn(*action.shape), low, high)
    # END SOLUTION


def soft_update(target: nn.Module, online: nn.Module, tau: float) -> None:
    """Move all of the target's parameters, in place."""
    # BEGIN SOLUTION
    with torch.no_grad():
        for trailing, leading in zip(target.parameters(), online.parameters(), strict=True):
            trailing += tau * (leading - trailing)
    # END SOLUTION


class DDPG:
    """Four networks and two optimizers. A batch is as in 12d, but its actions are floats of shape (batch, actions)."""

    def __init__(self, actor: Actor, critic: Critic, lr: float, gamma: float, tau: float) -> None:
        self.actor, self.critic, self.gamma, self.tau = actor, critic, gamma, tau
        self.target_actor, self.target_critic = copy.deepcopy(actor), copy.deepcopy(critic)
        self.actor_optimizer = optim.Adam(actor.parameters(), lr=lr)
        self.critic_optimizer = optim.Adam(critic.parameters(), lr=lr)

    def act(self, observations: np.ndarray) -> np.ndarray:
        """The action for each row, with no noise. This method is finished."""
        with torch.no_grad():
            return self.actor(torch.tensor(observations)).numpy()

    def critic_loss(self, batch: rl.Batch) -> Tensor:
        """No gradient may flow into the target."""
        # BEGIN SOLUTION
        after = batch.next_observations
        with torch.no_grad():
            future = self.target_critic(after, self.target_actor(after))
        targets = batch.rewards + self.gamma * (1 - batch.terminated) * future
        return ((self.critic(batch.observations, batch.actions) - targets) ** 2).mean()
        # END SOLUTION

    def actor_loss(self, batch: rl.Batch) -> Tensor:
        """Low when the critic likes what the actor would do now."""
        # BEGIN SOLUTION
        return -self.critic(batch.observations, self.actor(batch.observations)).mean()
        # END SOLUTION

    def learn(self, batch: rl.Batch) -> None:
        """One step for the critic, then one for the actor against that new critic, and then both soft updates."""
        # BEGIN SOLUTION
        self.critic_optimizer.zero_grad()
        self.critic_loss(batch).backward()
        self.critic_optimizer.step()

        self.actor_optimizer.zero_grad()
        self.actor_loss(batch).backward()
        self.actor_optimizer.step()

        soft_update(self.target_critic, self.critic, self.tau)
        soft_update(self.target_actor, self.actor, self.tau)
        # END SOLUTION


def train(make_env: Callable[[], rl.Env]) -> DDPG:
    """Return an agent for 3 features. A mean return of -600 earns half of the points, and -250 the rest.

    A start: lr 0.003, gamma 0.98, tau 0.03 and noise 0.2. Take 1,000 steps at random and then some 10,000 more,
    learning from 128 steps at every second one. As in 12d, use seeds, and keep the best actor.
    """
    # BEGIN SOLUTION
    env, buffer, best_score = make_env(), rl.ReplayBuffer(20_000, seed=0), -np.inf
    low, high = env.action_space.low, env.action_space.high
    agent = DDPG(Actor(3, low, high), Critic(3, len(low)), lr=0.003, gamma=0.98, tau=0.03)
    observation, _ = env.reset(seed=0)
    for step in range(1, 20_001):
        if step <= 1000:
            action = np.random.uniform(low, high)
        else:
            action = add_noise(agent.act(observation[None])[0], 0.2, low, high)
        next_observation, reward, terminated, truncated, _ = env.step(action)
        buffer.add(observation, action, reward, next_observation, terminated)
        observation = env.reset()[0] if terminated or truncated else next_observation
        if step > 1000 and step % 2 == 0:
            agent.learn(buffer.sample(128))
        if step % 1000 == 0 and (score := rl.evaluate(agent.act, make_env, range(20)).mean()) > best_score:
            best_score, best = score, copy.deepcopy(agent.actor.state_dict())
            if score > -190:
                break
    agent.actor.load_state_dict(best)
    return agent
    # END SOLUTION


if __name__ == "__main__":
    returns = rl.evaluate(train(rl.Pendulum).act, rl.Pendulum, range(1000, 1050))
    print(f"on 50 new episodes: mean {returns.mean():.0f}, worst {returns.min():.0f}")


# CHECKS
# ruff: noqa: E402
# mypy: ignore-errors
from tinygrad_edu.exercises import expect_close, run_on_copies

OFF_LIMITS = ["tinygrad_edu.zoo", "tinygrad_edu.rl.practice"]
SLOW = {"check_a_return_above_minus_600": 400, "check_a_return_above_minus_250": 10}
POINTS = {
    "check_the_actor": 1,
    "check_the_critic": 1,
    "check_the_noise": 1,
    "check_the_soft_update": 1,
    "check_the_critics_loss": 2,
    "check_the_actors_loss": 2,
    "check_learning": 2,
    "check_a_return_above_minus_600": 5,
    "check_a_return_above_minus_250": 5,
}
_LOW, _HIGH = np.float32([-2, 1]), np.float32([2, 11])


def check_the_actor(student):
    """(tanh + 1) / 2 runs from 0 to 1. Scale that by the width of the range, and start from `low`."""
    actor = student.Actor(2, _LOW, _HIGH)
    actor.layers = nn.Identity()
    outputs = torch.tensor(
        [[-20.0, 20.0], [20.0, -20.0], [0.0, 0.0], [0.5493062, -0.5493062]], requires_grad=True
    )
    got = actor(outputs)
    expect_close("between [-2, 1] and [2, 11], the action", got, [[-2, 11], [2, 1], [0, 6], [1, 3.5]], 1e-4)
    assert got.requires_grad, "the action has no gradient"


def check_the_critic(student):
    """Join the two along dim 1 with torch.cat, and remove the last axis of the result."""
    critic = student.Critic(3, 2)
    for rows in (4, 1):
        both = torch.randn(rows, 5)
        expect_close(
            f"for a batch of {rows}, Q", critic(both[:, :3], both[:, 3:]), critic.layers(both)[:, 0], 1e-5
        )


def check_the_noise(student):
    """Draw one normal number for each element, scale it, add it, and then clip."""
    middle = (_LOW + _HIGH) / 2
    run_on_copies(student.add_noise, middle, 0.1, _LOW, _HIGH)
    moves = np.array([student.add_noise(middle, 0.1, _LOW, _HIGH) - middle for _ in range(1000)])
    assert moves.shape == (1000, 2), "the result should have the action's shape"
    assert np.all(np.abs(moves.mean(0)) < 0.2 * moves.std(0) + 1e-6), "the noise is not centred on 0"
    assert np.allclose(moves.std(0), [0.2, 0.5], rtol=0.15), (
        "for noise 0.1 and ranges of 4 and 10, the standard deviations should be 0.2 and 0.5"
    )
    assert abs(np.corrcoef(moves.T)[0, 1]) < 0.2, "both elements get the same noise"
    edges = np.array([student.add_noise(_HIGH.copy(), 2.0, _LOW, _HIGH) for _ in range(100)])
    assert np.all((edges >= _LOW) & (edges <= _HIGH)), "an action went out of bounds"


def _numbers(network):
    return np.concatenate([p.detach().numpy().ravel() for p in network.parameters()])


def check_the_soft_update(student):
    """Zip the two networks' parameters, and change each of the target's in place, inside torch.no_grad()."""
    target, online = rl.perceptron(1, 2, 1), rl.perceptron(1, 2, 1)
    trailing, leading = _numbers(target), _numbers(online)
    student.soft_update(target, online, 0.1)
    assert np.array_equal(_numbers(online), leading), "the online network was changed"
    expect_close(
        "with tau = 0.1, the target's parameter", _numbers(target), 0.9 * trailing + 0.1 * leading, 1e-5
    )


class _Judge(nn.Linear):
    """A small critic that is no work of the student's."""

    def forward(self, observations, actions):
        return super().forward(torch.hstack([observations, actions]))[:, 0].tanh()


def _agent_and_batch(student):
    """All four networks differ."""
    agent = student.DDPG(nn.Linear(3, 2), _Judge(5, 1), 0.01, 0.9, 0.25)
    agent.target_actor, agent.target_critic = nn.Linear(3, 2), _Judge(5, 1)
    terminated = torch.tensor([0.0, 1, 0, 0, 1, 0])
    return agent, rl.Batch(
        torch.randn(6, 3), torch.randn(6, 2), torch.randn(6), torch.randn(6, 3), terminated
    )


def _critic_loss(agent, batch):
    future = agent.target_critic(
        batch.next_observations, agent.target_actor(batch.next_observations)
    ).detach()
    targets = torch.where(batch.terminated == 1, batch.rewards, batch.rewards + 0.9 * future)
    return nn.functional.mse_loss(agent.critic(batch.observations, batch.actions), targets)


def _actor_loss(agent, batch):
    return agent.critic(batch.observations, agent.actor(batch.observations)).sum() / -len(batch.rewards)


def check_the_critics_loss(student):
    """The prediction is for the action in the batch. The target uses both target networks, on the next observation."""
    agent, batch = _agent_and_batch(student)
    loss = agent.critic_loss(batch)
    expect_close("the critic's loss", loss, _critic_loss(agent, batch), 1e-4)
    loss.backward()
    assert agent.target_actor.weight.grad is None and agent.target_critic.weight.grad is None, (
        "a gradient flowed into a target network"
    )


def check_the_actors_loss(student):
    """Give the online critic the observations and the online actor's actions for them. Negate the mean."""
    agent, batch = _agent_and_batch(student)
    loss = agent.actor_loss(batch)
    expect_close("the actor's loss", loss, _actor_loss(agent, batch), 1e-4)
    if loss.requires_grad:
        loss.backward()
    assert agent.actor.weight.grad is not None, "no gradient reaches the actor"


def check_learning(student):
    """Clear each optimizer's gradients just before its own backward pass, and step it just after."""
    agent, batch = _agent_and_batch(student)
    twin = copy.deepcopy(agent)
    agent.actor_optimizer = optim.SGD(agent.actor.parameters(), lr=0.1)
    agent.critic_optimizer = optim.SGD(agent.critic.parameters(), lr=0.1)
    for step in (1, 2):
        agent.learn(batch)
        for name, loss in (("critic", _critic_loss), ("actor", _actor_loss)):
            online, target = (list(getattr(twin, each).parameters()) for each in (name, f"target_{name}"))
            for p, trailing, grad in zip(
                online, target, torch.autograd.grad(loss(twin, batch), online), strict=True
            ):
                p.data -= 0.1 * grad
                trailing.data.lerp_(p.data, 0.25)
        for name in ("critic", "actor", "target_critic", "target_actor"):
            got, wanted = (_numbers(getattr(each, name)) for each in (agent, twin))
            expect_close(f"after {step} of its steps, the {name}'s parameter", got, wanted, 1e-4)


class _Rewired(rl.Pendulum):
    def __init__(self):
        super().__init__()
        self.action_space = rl.Box([-1], [3])

    def observe(self):
        return super().observe()[[2, 0, 1]] * np.float32([1, -1, 1])

    def advance(self, action):
        return super().advance(1 - np.asarray(action))


def check_a_return_above_minus_600(student):
    """Print the validation return as you go: it should leave -1200 by step 6,000. Store the action with its
    noise, and use the environment's bounds.
    """
    student.score = -np.inf
    student.score = rl.evaluate(student.train(_Rewired).act, _Rewired, range(10_000, 10_100)).mean()
    assert student.score >= -600, f"its mean return is {student.score:.0f}"


def check_a_return_above_minus_250(student):
    """Train for longer, and end with the actor that did best on the same 20 or so validation episodes."""
    assert student.score >= -250, f"its mean return is {student.score:.0f}"


# MISTAKES
# self.low + (squashed + 1) / 2 * (self.high - self.low) => squashed * self.high
# That is right only for bounds that are centred on 0. Start from `low`, and use the width of the range.

# (squashed + 1) / 2 * => (squashed + 1) *
# tanh + 1 runs from 0 to 2, so the range is twice too wide. Halve it.

# (squashed + 1) / 2 * => squashed *
# tanh runs from -1 to 1, and not from 0 to 1, so half of the actions fall below `low`.

# self.layers(observations).tanh() => self.layers(observations).clamp(-1, 1)
# A clamp has no slope beyond its limits, so an actor that got there could never return. Use tanh.

# dim=1)).squeeze(1) => dim=1))
# Q of shape (batch, 1) would broadcast against the rewards. Remove its last axis.

# dim=1)).squeeze(1) => dim=1)).squeeze()
# A bare squeeze() also removes a batch axis of size 1. Name the axis.

# [observations, actions] => [actions, observations]
# The observation comes first, and then the action.

# noise * (high - low) / 2 => noise
# The noise has the wrong size. It must grow with each element's range: noise times half of high - low.

# np.random.randn(*action.shape) => np.random.rand(*action.shape)
# rand is uniform from 0 to 1, so it only ever pushes one way. Use randn.

# np.random.randn(*action.shape) => np.random.randn()
# One number moves all the elements together, so most directions are never tried. Draw one for each.

# *action.shape), low, high) => *action.shape), -np.inf, np.inf)
# The critic would be told of actions that never happened. Clip after adding the noise.

# trailing += tau * => trailing += (1 - tau) *
# Tau is the share of the online network, and is small. Your target keeps only that share of itself.

# trailing += tau * (leading - trailing) => trailing = trailing + tau * (leading - trailing)
# The target has not moved. `p = ...` only rebinds a name: use += or copy_.

# trailing += tau * (leading - trailing) => trailing += tau * leading
# The target's own share is not scaled by 1 - tau, so it grows without end.

# with torch.no_grad():\n        for trailing => if True:\n        for trailing
# A parameter can be changed in place only inside torch.no_grad().

# self.target_actor(after)) => self.actor(after))
# The next action comes from the online actor. The target uses target_actor.

# future = self.target_critic( => future = self.critic(
# The future comes from the critic that is being trained. The target uses target_critic.

# self.target_actor(after)) => batch.actions)
# The batch's actions belong to this step. The next action is what target_actor would do next.

# (1 - batch.terminated) * future => future
# A pendulum never terminates, but other tasks do. Drop the future where terminated is 1.

# self.critic(batch.observations, batch.actions) => self.critic(batch.observations, self.actor(batch.observations))
# The reward came from the action in the batch, and not from what the actor would do now.

# with torch.no_grad():\n            future => if True:\n            future
# The target is part of the graph. Compute it inside torch.no_grad().

# return -self.critic( => return self.critic(
# An optimizer goes downhill, so this actor would seek the worst action. Negate it.

# self.actor(batch.observations)).mean() => batch.actions).mean()
# The stored actions do not depend on the actor's weights. Ask the actor afresh.

# return -self.critic( => return -self.target_critic(
# The actor should climb the online critic, which is the most up to date.

# self.actor(batch.observations)).mean() => self.actor(batch.observations).detach()).mean()
# The action is cut from the graph, perhaps by act() or no_grad(). The actor's whole gradient comes through it.

# self.critic_optimizer.zero_grad() => pass
# The critic steps on old gradients. Clear them before its backward pass.

# self.critic_optimizer.zero_grad() => pass
# self.critic_optimizer.step() => self.critic_optimizer.step(); self.critic_optimizer.zero_grad()
# The actor's backward pass leaves gradients in the critic after you have cleared them. Clear them just before
# the critic's own.

# self.actor_optimizer.zero_grad() => pass
# The actor's gradients pile up from step to step. Clear them.

# self.critic_optimizer.step() => pass
# self.actor_optimizer.step() => self.actor_optimizer.step(); self.critic_optimizer.step()
# The critic steps on the actor's loss too, and learns to flatter it. Step the critic before the actor's backward pass.

# soft_update(self.target_actor, self.actor, self.tau) => pass
# The target actor never moves. Both target networks need a soft update.

# soft_update(self.target_critic, self.critic, => soft_update(self.critic, self.target_critic,
# The soft update goes the wrong way, and drags the critic back. The target comes first.
