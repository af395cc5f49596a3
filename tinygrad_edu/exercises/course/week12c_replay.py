"""Experience replay.

Gradient descent wants batches of independent examples. An agent's consecutive steps are nearly the same, and a
network that is trained on the latest ones forgets the rest. So the steps go into a buffer, and training draws
from all of it at random. Each step is then used many times, too.

Write the buffer, and the loop that fills it. Most bugs in reinforcement learning live here, at the joins between
episodes, and they raise no error: the agent just learns a little worse.

- The last step of an episode leads to that episode's last observation, and not to the first of the next.
- An episode ends if it is `terminated` or `truncated`, but only `terminated` is stored.
- An environment may write each new observation into the same array. Whatever you keep, copy.

Draw your random numbers from `np.random`.
"""

from collections.abc import Callable

import numpy as np

import tinygrad_edu as torch
from tinygrad_edu import rl


class ReplayBuffer:
    """The latest `capacity` steps. Actions are whole numbers."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        # BEGIN SOLUTION
        self.steps, self.added = [], 0
        # END SOLUTION

    def __len__(self) -> int:
        """How many steps it holds now."""
        # BEGIN SOLUTION
        return len(self.steps)
        # END SOLUTION

    def add(
        self,
        observation: np.ndarray,
        action: int,
        reward: float,
        next_observation: np.ndarray,
        terminated: bool,
    ) -> None:
        """Store a step. Once the buffer is full, it takes the place of the oldest."""
        # BEGIN SOLUTION
        step = observation.copy(), action, reward, next_observation.copy(), terminated
        if len(self.steps) < self.capacity:
            self.steps.append(step)
        else:
            self.steps[self.added % self.capacity] = step
        self.added += 1
        # END SOLUTION

    def sample(self, size: int) -> rl.Batch:
        """`size` steps, drawn evenly and with replacement, as rl.Batch(five Tensors in the order of `add`).

        The actions are int64, and the rest float32. Actions, rewards and terminated have the shape (size,).
        """
        # BEGIN SOLUTION
        drawn = [self.steps[at] for at in np.random.randint(len(self.steps), size=size)]
        columns = [np.array(column) for column in zip(*drawn, strict=True)]
        dtypes = torch.float32, torch.int64, torch.float32, torch.float32, torch.float32
        return rl.Batch(
            *(torch.tensor(each, dtype=dtype) for each, dtype in zip(columns, dtypes, strict=True))
        )
        # END SOLUTION


class Player:
    """Plays a few steps at a time, with training in between. Each call takes up where the last left off."""

    def __init__(self, env: rl.Env, buffer: ReplayBuffer) -> None:
        self.env, self.buffer = env, buffer
        self.observation, _ = env.reset()
        self.earned = 0.0  # so far in this episode

    def play(self, policy: Callable[[np.ndarray], int], steps: int) -> list[float]:
        """Take and store this many steps. Return the total reward of each episode that ended meanwhile."""
        # BEGIN SOLUTION
        totals = []
        for _ in range(steps):
            before = self.observation.copy()
            action = policy(before)
            self.observation, reward, terminated, truncated, _ = self.env.step(action)
            self.buffer.add(before, action, reward, self.observation, terminated)
            self.earned += reward
            if terminated or truncated:
                totals.append(self.earned)
                self.earned = 0.0
                self.observation, _ = self.env.reset()
        return totals
        # END SOLUTION


if __name__ == "__main__":
    buffer = ReplayBuffer(500)
    totals = Player(rl.CartPole(), buffer).play(lambda observation: np.random.randint(2), 2000)
    print(f"{len(totals)} episodes of about {np.mean(totals):.0f} steps, and {len(buffer)} steps kept")
    print(buffer.sample(3))


# CHECKS
# ruff: noqa: E402
# mypy: ignore-errors
from types import SimpleNamespace

from tinygrad_edu.exercises import expect_close

OFF_LIMITS = [rl.ReplayBuffer, "tinygrad_edu.rl.practice", "tinygrad_edu.zoo"]
POINTS = {
    "check_a_batch": 3,
    "check_drawing_evenly": 2,
    "check_a_full_buffer": 3,
    "check_keeping_copies": 2,
    "check_playing": 5,
    "check_the_totals": 3,
    "check_an_environment_that_reuses_its_array": 2,
}


def _filled(student, capacity, count):
    """Step n, from 1 up, has n in all of its parts."""
    buffer = student.ReplayBuffer(capacity)
    for n in range(1, count + 1):
        buffer.add(np.array([n, -n], float), n, n + 0.5, np.array([n + 1, -n], float), n % 2 == 0)
    return buffer


def check_a_batch(student):
    """Draw one array of positions, and use it for all five parts. Give torch.tensor a dtype."""
    for size in (12, 1):
        batch = _filled(student, 20, 20).sample(size)
        assert isinstance(batch, rl.Batch) and all(map(torch.is_tensor, batch)), (
            "return an rl.Batch of Tensors"
        )
        for name, part in batch._asdict().items():
            shape = (size, 2) if "observations" in name else (size,)
            dtype = torch.int64 if name == "actions" else torch.float32
            assert part.shape == shape, f"{name} has shape {tuple(part.shape)}, not {shape}"
            assert part.dtype == dtype, f"{name} is {part.dtype}, not {dtype}"
        n = batch.actions.numpy()
        wanted = np.c_[n, -n], n, n + 0.5, np.c_[n + 1, -n], n % 2 == 0
        assert all(map(np.array_equal, (part.numpy() for part in batch), wanted)), (
            "the parts of one row come from different steps"
        )


def check_drawing_evenly(student):
    """Draw positions below len(self), afresh on each call: np.random.randint(len(self), size=size)."""
    buffer = _filled(student, 50, 4)
    assert len(buffer) == 4, f"after 4 steps, its length is {len(buffer)}"
    counts = np.bincount(buffer.sample(2000).actions.numpy(), minlength=5)
    assert counts[1:].sum() == 2000 == counts[1:5].sum(), "it draws from places that have not been filled yet"
    assert counts[1:].min() > 400, "some steps are drawn less often than others, or never"
    assert buffer.sample(30).actions.tolist() != buffer.sample(30).actions.tolist(), (
        "two batches were the same"
    )


def check_a_full_buffer(student):
    """Count all the steps that were ever added. That count, modulo the capacity, is where the oldest one lies."""
    for count in (4, 6, 11):
        buffer = _filled(student, 4, count)
        assert len(buffer) == 4, f"with a capacity of 4, after {count} steps its length is {len(buffer)}"
        held = sorted(set(buffer.sample(200).actions.tolist()))
        assert held == list(range(count - 3, count + 1)), (
            f"with a capacity of 4, after {count} steps it holds {held}"
        )


def check_keeping_copies(student):
    """Store copies of both observations, or write them into arrays of your own."""
    buffer, before, after = student.ReplayBuffer(3), np.ones(2, np.float32), np.ones(2, np.float32)
    buffer.add(before, 0, 0.0, after, False)
    before[:] = after[:] = 7
    batch = buffer.sample(1)
    assert batch.observations.max() == batch.next_observations.max() == 1, (
        "a stored step changed when the caller reused its array"
    )


class _Counter:
    """Episode e is seen as 10e, 10e + 1 and so on. Odd ones terminate after 2 steps, and even ones are
    truncated at 3.
    """

    def __init__(self, reuse):
        self.reuse, self.array, self.episode = reuse, np.zeros(1), 0

    def observe(self):
        self.array[0] = 10 * self.episode + self.time
        return self.array if self.reuse else self.array.copy()

    def reset(self, seed=None):
        self.episode, self.time, self.ending = self.episode + 1, 0, ""
        return self.observe(), {}

    def step(self, action):
        assert not self.ending, f"it went on with an episode that was {self.ending}"
        self.time += 1
        self.ending = {(1, 2): "terminated", (0, 3): "truncated"}.get((self.episode % 2, self.time), "")
        return self.observe(), float(self.time), self.ending == "terminated", self.ending == "truncated", {}


def _played(student, calls, reuse=False):
    stored = []

    def add(observation, action, reward, next_observation, terminated):
        stored.append([observation[0], action, reward, next_observation[0], terminated])

    player = student.Player(_Counter(reuse), SimpleNamespace(add=add))
    totals = [player.play(lambda observation: int(observation[0]) + 100, steps) for steps in calls]
    return np.array(stored, float), totals


def _expect_six_steps(stored, when):
    assert len(stored) == 6, f"{when}, 6 steps were asked for and {len(stored)} were stored"
    seen = np.array([10, 11, 20, 21, 22, 30])
    wanted = seen, seen + 100, [1, 2, 1, 2, 3, 1], seen + 1, [0, 1, 0, 0, 0, 0]
    names = "observation", "action", "reward", "next observation", "terminated"
    for name, got, column in zip(names, stored.T, wanted, strict=True):
        expect_close(f"{when}, the stored {name}", got, column)


def check_playing(student):
    """Ask the policy, step, and store. Only then, if the episode is over in either way, reset."""
    _expect_six_steps(_played(student, [6])[0], "in one call")
    _expect_six_steps(_played(student, [1, 2, 3])[0], "over three calls")


def check_the_totals(student):
    """Add each reward to self.earned. When an episode ends, note that total and start again from 0."""
    expect_close("the list of totals", _played(student, [8])[1][0], [3, 6, 3])
    totals = _played(student, [1, 2, 3])[1]
    assert totals == [[], [3], [6]], f"calls of 1, 2 and 3 steps gave {totals}, and not [[], [3], [6]]"


def check_an_environment_that_reuses_its_array(student):
    """env.step may overwrite the observation that you are holding, before the buffer can copy it."""
    _expect_six_steps(_played(student, [6], reuse=True)[0], "when the environment reuses its array")


# MISTAKES
# dtypes = torch.float32, torch.int64 => dtypes = None, torch.int64
# NumPy's floats have 64 bits, and a network's weights have 32. Convert the observations to float32.

# torch.float32, torch.int64, => torch.float32, torch.float32,
# The actions will be used as indices, by gather, so they must stay int64.

# torch.float32, torch.float32, torch.float32\n => torch.float32, torch.float32, None\n
# Make `terminated` 1.0 or 0.0, so that the target can use 1 - terminated.

# np.array(column) for => np.array(column).reshape(size, -1) for
# A column of shape (size, 1) would broadcast against one of shape (size,) in the target. Keep one axis.

# np.array(column) for => np.random.permutation(np.array(column)) for
# Each part is drawn on its own, so an action meets another step's reward. Draw the positions once.

# np.random.randint(len(self.steps), size=size) => np.random.choice(len(self.steps), size, replace=False)
# Draw with replacement, so that a batch may be larger than the buffer.

# np.random.randint(len(self.steps), size => np.random.randint(len(self.steps) - 1, size
# The newest step is never drawn. NumPy's randint(n) already stops at n - 1.

# np.random.randint(len(self.steps), size => np.random.randint(self.capacity, size
# Until the buffer is full, there are fewer steps than places. Draw below len(self).

# self.steps, self.added = [], 0 => self.steps, self.added = [(np.zeros(2), 0, 0, np.zeros(2), 0)] * self.capacity, 0
# return len(self.steps) => return min(self.added, self.capacity)
# Rows of zeros are drawn as if they were real steps. Draw only from the part that has been filled.

# np.random.randint(len(self.steps), size => np.random.default_rng(0).integers(len(self.steps), size
# The generator is seeded afresh on each call, so every batch is the same.

# return len(self.steps) => return self.capacity
# The length is how many steps it holds, which at first is less than its capacity.

# return len(self.steps) => return self.added
# The length keeps growing, though old steps have gone. It cannot pass the capacity.

# self.steps[self.added % self.capacity] = step => self.steps[0] = step
# The same place is overwritten every time. The oldest step's place moves round the buffer.

# self.steps[self.added % self.capacity] = step => self.steps[-1] = step
# It drops the newest step to make room. It should drop the oldest.

# self.steps[self.added % self.capacity] = step => pass
# Once it is full it ignores new steps, so the agent would learn only from its clumsy beginnings.

# observation.copy(), action, reward, next_observation.copy() => observation, action, reward, next_observation
# The buffer holds the caller's own arrays, which may change later. Copy them.

# if terminated or truncated: => if terminated:
# An episode that runs out of time needs a reset too.

# self.observation, terminated) => self.observation, terminated or truncated)
# A time limit is stored as if it were terminal. Store only `terminated`.

# self.buffer.add(before, action, reward, self.observation, terminated) => pass
# return totals => \n            self.buffer.add(before, action, reward, self.observation, terminated)
# self.observation, terminated) => self.observation, terminated)\n        return totals
# The last step of an episode leads to the next episode's start. Store the step before you reset.

# self.observation, _ = self.env.reset() => self.env.reset()
# A new episode starts from the old one's last observation. Keep what reset() returns.

# totals = [] => totals = []\n        self.observation, _ = self.env.reset()
# Each call starts a new episode, so a long one could never be finished. Go on from self.observation.

# self.earned = 0.0\n                self.observation => self.observation
# Each total includes the episodes before it. Set self.earned back to 0.

# totals = [] => totals, self.earned = [], 0.0
# An episode that spans two calls loses its earlier rewards. Keep the running total in self.earned.

# before = self.observation.copy() => before = self.observation
# The observation has turned into the next one by the time that it is stored. Copy it before you step.
