"""A DQN that balances a pole.

Put a network in place of the table. A step of learning is now a step of regression, on a batch from the buffer:

    loss = mean of (Q(observation)[the action that was taken] - target) ** 2

with Double DQN's target from exercise 12a. The target network starts as a copy of the online one, and changes only
when `sync` is called. From here on you may use `rl.ReplayBuffer`, which works as yours does, and `rl.perceptron`.

Then train it on CartPole. Each step that the pole stays up earns 1, to a limit of 500, and random actions earn about
22. The grader's cart reports its four numbers in a secret order and with secret signs, so it has to be learned.

A DQN's returns rise and collapse, so do as in week 4: every so often, score it on some episodes with no exploring,
keep the best weights, and stop once they are good enough. `rl.evaluate(agent.act, make_env, seeds)` gives the return
of one episode for each seed.

Give a `seed` to the buffer and to the first `reset`, and use `np.random`, so that your grade is the same on every run.
"""

import copy
from collections.abc import Callable

import numpy as np

import tinygrad_edu as torch
from tinygrad_edu import Tensor, nn, optim, rl


def epsilon_at(step: int, explore_steps: int, final: float) -> float:
    """The chance of a random action. It falls in a straight line from 1 to `final` at `explore_steps`, and stays."""
    # BEGIN SOLUTION
    return max(final, 1 - (1 - final) * step / explore_steps)
    # END SOLUTION


class DQN:
    """`q` is the online network, from observations of shape (batch, features) to values of shape (batch, actions)."""

    def __init__(self, q: nn.Module, lr: float, gamma: float) -> None:
        self.q, self.gamma = q, gamma
        self.optimizer = optim.Adam(q.parameters(), lr=lr)
        # Make self.target_q. See copy.deepcopy.
        # BEGIN SOLUTION
        self.target_q = copy.deepcopy(q)
        # END SOLUTION

    def sync(self) -> None:
        """Give the target network the numbers that the online one has now."""
        # BEGIN SOLUTION
        self.target_q.load_state_dict(self.q.state_dict())
        # END SOLUTION

    def act(self, observations: np.ndarray) -> np.ndarray:
        """The best action for each row of a float32 array, by the online network."""
        # BEGIN SOLUTION
        with torch.no_grad():
            return self.q(torch.tensor(observations)).argmax(dim=1).numpy()
        # END SOLUTION

    def loss(self, batch: rl.Batch) -> Tensor:
        """The batch has observations, actions, rewards, next_observations, and terminated, which is 1.0 or 0.0."""
        # BEGIN SOLUTION
        rows = torch.arange(len(batch.actions))
        with torch.no_grad():
            chosen = self.q(batch.next_observations).argmax(dim=1)
            future = self.target_q(batch.next_observations)[rows, chosen]
        targets = batch.rewards + self.gamma * (1 - batch.terminated) * future
        values = self.q(batch.observations)[rows, batch.actions]
        return ((values - targets) ** 2).mean()
        # END SOLUTION

    def learn(self, batch: rl.Batch) -> None:
        """One step of self.optimizer."""
        # BEGIN SOLUTION
        self.optimizer.zero_grad()
        self.loss(batch).backward()
        self.optimizer.step()
        # END SOLUTION


def train(make_env: Callable[[], rl.Env]) -> DQN:
    """Return an agent for 4 features and 2 actions. A mean return of 150 earns half of the points, and 400 the rest.

    A start: 64 hidden units, lr 0.002, gamma 0.99, and up to 50,000 steps, of which 8,000 are for epsilon to fall to
    0.05. After the first 1,000, learn from 128 steps at every second one, and sync at every hundredth.
    """
    # BEGIN SOLUTION
    agent, buffer = DQN(rl.perceptron(4, 64, 2), lr=0.002, gamma=0.99), rl.ReplayBuffer(50_000, seed=0)
    env, best_score = make_env(), 0
    observation, _ = env.reset(seed=0)
    for step in range(1, 50_001):
        explore = np.random.random() < epsilon_at(step, 8000, 0.05)
        action = np.random.randint(2) if explore else agent.act(observation[None])[0]
        next_observation, reward, terminated, truncated, _ = env.step(action)
        buffer.add(observation, action, reward, next_observation, terminated)
        observation = env.reset()[0] if terminated or truncated else next_observation
        if step > 1000 and step % 2 == 0:
            agent.learn(buffer.sample(128))
        if step % 100 == 0:
            agent.sync()
        if step % 500 == 0 and (score := rl.evaluate(agent.act, make_env, range(20)).mean()) > best_score:
            best_score, best = score, copy.deepcopy(agent.q.state_dict())
            if score >= 490:
                break
    agent.q.load_state_dict(best)
    return agent
    # END SOLUTION


if __name__ == "__main__":
    returns = rl.evaluate(train(rl.CartPole).act, rl.CartPole, range(1000, 1050))
    print(f"on 50 new episodes: mean {returns.mean():.0f}, worst {returns.min():.0f}")


# CHECKS
# ruff: noqa: E402
# mypy: ignore-errors
from tinygrad_edu.exercises import expect_close

OFF_LIMITS = ["tinygrad_edu.zoo", "tinygrad_edu.rl.practice"]
SLOW = {"check_a_return_of_150": 400, "check_a_return_of_400": 10}
POINTS = {
    "check_the_schedule": 1,
    "check_the_target_network": 2,
    "check_acting": 1,
    "check_the_loss": 4,
    "check_learning": 2,
    "check_a_return_of_150": 5,
    "check_a_return_of_400": 5,
}


def check_the_schedule(student):
    """In `explore_steps` steps it must fall by 1 - final. After that, do not let it go lower."""
    got = [student.epsilon_at(step, 100, 0.2) for step in (0, 25, 100, 110, 1000)]
    expect_close(
        "at steps 0, 25, 100, 110 and 1000 of a fall to 0.2 in 100, epsilon", got, [1, 0.8, 0.2, 0.2, 0.2]
    )


def _numbers(network):
    return np.concatenate([p.detach().numpy().ravel() for p in network.parameters()])


def _disturb(network):
    with torch.no_grad():
        for p in network.parameters():
            p += torch.randn(p.shape)


def check_the_target_network(student):
    """It needs parameters of its own. In `sync`, copy numbers into them: see state_dict and load_state_dict."""
    agent = student.DQN(nn.Linear(2, 3), 0.01, 0.9)
    for when in ("at the start", "after sync()"):
        wanted = _numbers(agent.q)
        assert np.array_equal(_numbers(agent.target_q), wanted), f"{when}, the two networks differ"
        _disturb(agent.q)
        assert np.array_equal(_numbers(agent.target_q), wanted), (
            f"{when}, the target network changes whenever the online one does"
        )
        wanted = _numbers(agent.q)
        agent.sync()
        assert np.array_equal(_numbers(agent.q), wanted), "sync() changed the online network"


def _agent_and_batch(student):
    """The two networks differ, as they do between syncs."""
    agent = student.DQN(nn.Linear(2, 3), 0.01, 0.9)
    torch.manual_seed(1)  # the same numbers, however many the student's __init__ drew
    agent.q.load_state_dict(nn.Linear(2, 3).state_dict())
    agent.target_q = nn.Linear(2, 3)
    actions, terminated = torch.tensor([2, 0, 1, 1, 0, 2, 2, 0]), torch.tensor([0.0, 1, 0, 0, 1, 0, 0, 0])
    return agent, rl.Batch(torch.randn(8, 2), actions, torch.randn(8), 3 * torch.randn(8, 2), terminated)


def check_acting(student):
    """Make a Tensor, run self.q, take the argmax of each row, and return it as an array."""
    agent, batch = _agent_and_batch(student)
    got = agent.act(batch.next_observations.numpy())
    assert isinstance(got, np.ndarray), f"it should return a NumPy array, and not a {type(got).__name__}"
    expect_close("the action", got, agent.q(batch.next_observations).argmax(1))


def _wanted_loss(q, target_q, batch):
    total = 0
    for observation, action, reward, after, terminated in zip(*batch, strict=True):
        future = 0 if terminated else target_q(after)[q(after).argmax()].item()
        total = total + (q(observation)[action] - reward - 0.9 * future) ** 2
    return total / len(batch.actions)


def check_the_loss(student):
    """Pick one value from each row, with gather or with [rows, actions]. Keep values and targets both of shape
    (batch,).
    """
    agent, batch = _agent_and_batch(student)
    loss = agent.loss(batch)
    expect_close("the loss", loss, _wanted_loss(agent.q, agent.target_q, batch), 1e-4)
    assert loss.requires_grad, "the loss has no gradient"
    loss.backward()
    assert agent.target_q.weight.grad is None, "a gradient flowed into the target network"


def check_learning(student):
    """Clear the gradients, call backward on the loss, and step. Leave the target network alone."""
    agent, batch = _agent_and_batch(student)
    twin, frozen = copy.deepcopy(agent.q), _numbers(agent.target_q)
    agent.optimizer, optimizer = (optim.SGD(each.parameters(), lr=0.1) for each in (agent.q, twin))
    for step in (1, 2):
        agent.learn(batch)
        assert np.array_equal(_numbers(agent.target_q), frozen), "learn() changed the target network"
        optimizer.zero_grad()
        _wanted_loss(twin, agent.target_q, batch).backward()
        optimizer.step()
        expect_close(
            f"after {step} of its steps, the online network's weight", agent.q.weight, twin.weight, 1e-4
        )


class _Rewired(rl.CartPole):
    def observe(self):
        return super().observe()[[2, 0, 3, 1]] * np.float32([-1, 1, -1, -1])


def check_a_return_of_150(student):
    """Print the validation return as you go. If it stays near 10, is epsilon high at first, is `sync` called,
    and does `observation` move on?
    """
    student.score = 0
    student.score = rl.evaluate(student.train(_Rewired).act, _Rewired, range(10_000, 10_050)).mean()
    assert student.score >= 150, f"its mean return is {student.score:.0f}"


def check_a_return_of_400(student):
    """Validate often, on 20 episodes or so, and end with the best weights. state_dict() makes no copies, so
    deepcopy it.
    """
    assert student.score >= 400, f"its mean return is {student.score:.0f}"


# MISTAKES
# max(final, 1 - (1 - final) * step / explore_steps) => 1 - (1 - final) * step / explore_steps
# Epsilon goes on falling, and the agent stops exploring altogether. Hold it at `final`.

# 1 - (1 - final) * step / explore_steps => 1 - step / explore_steps
# It falls too fast, as if towards 0. The whole fall is 1 - final.

# copy.deepcopy(q) => q
# Both names are one network, so the target moves with every step. Make a deep copy.

# copy.deepcopy(q) => nn.Linear(2, 3)
# The target network starts with other numbers. It should start as a copy of the online one.

# self.target_q.load_state_dict(self.q.state_dict()) => self.target_q = self.q
# After one sync there is only one network. Copy the numbers, and not the name.

# self.target_q.load_state_dict(self.q.state_dict()) => self.q.load_state_dict(self.target_q.state_dict())
# The copy goes the wrong way, and undoes all that was learned.

# self.q(torch.tensor(observations)) => self.target_q(torch.tensor(observations))
# The target network is out of date. Act with the online one.

# .argmax(dim=1).numpy() => .argmax(dim=1)
# An environment knows nothing of Tensors. Finish with .numpy().

# .argmax(dim=1).numpy() => .argmax(dim=0).numpy()
# That is the best observation for each action. Take the argmax along dim 1.

# self.q(batch.observations)[rows, batch.actions] => self.q(batch.observations).amax(dim=1)
# The reward came from the action that was taken, which may not be the best. Train that action's value.

# [rows, batch.actions] => .gather(1, batch.actions[:, None])
# Values of shape (N, 1) less targets of shape (N,) compare all pairs. Squeeze the values first.

# [rows, batch.actions] => [:, batch.actions]
# [:, actions] takes every listed column from every row. Index with torch.arange(N) in place of the colon.

# chosen = self.q( => chosen = self.target_q(
# That is plain DQN's target. Here the online network chooses the next action.

# future = self.target_q( => future = self.q(
# The target comes from the online network alone, so the regression chases itself. Let target_q give the value.

# (1 - batch.terminated) * future => future
# Every step earns 1, so a fall is the only bad news that there is. Drop the future where terminated is 1.

# (1 - batch.terminated) * future => batch.terminated * future
# The future is kept only where there is none. Multiply it by 1 - terminated.

# self.gamma * (1 => (1
# The future is not discounted. Multiply it by self.gamma.

# ** 2).mean() => ** 2).sum()
# The squared errors are summed. Take their mean.

# with torch.no_grad():\n            chosen => if True:\n            chosen
# The target is part of the graph. Compute it inside torch.no_grad().

# values = self.q(batch.observations) => values = self.q(batch.observations).detach()
# The values are outside the graph as well. Only the target belongs inside torch.no_grad().

# self.optimizer.zero_grad() => pass
# The second step uses the first one's gradient too. Call zero_grad().

# self.optimizer.step() => self.optimizer.step(); self.sync()
# Syncing after every step leaves nothing to hold the target still. `train` decides when to sync.
