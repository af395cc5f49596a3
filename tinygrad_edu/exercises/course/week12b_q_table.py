"""Q-learning in a table.

With few states there is no need for a network: keep Q in an array, with a row for each state and a column for each
action. After each step, move one entry a fraction `lr` of the way to the target of exercise 12a.

An environment has Gymnasium's interface, which you will use all week:

    state, info = env.reset()
    next_state, reward, terminated, truncated, info = env.step(action)

The table can only learn about actions that are tried. So the agent is epsilon-greedy: with probability epsilon it
picks any action at random, the best included, and otherwise one with the largest Q. At first all are equal, and an
agent that broke ties in favour of the first would walk into the same wall all day.

Draw your random numbers from `np.random`.
"""

import numpy as np


def discounted_returns(rewards: list[float], gamma: float) -> list[float]:
    """For each step t of one episode, rewards[t] + gamma * rewards[t + 1] + gamma ** 2 * rewards[t + 2] + ...

    This is what Q estimates. An episode may be long, so make just one pass over it.
    """
    # BEGIN SOLUTION
    returns, later = [], 0.0
    for reward in reversed(rewards):
        later = reward + gamma * later
        returns.append(later)
    return returns[::-1]
    # END SOLUTION


def epsilon_greedy(values: np.ndarray, epsilon: float) -> int:
    """An action, given one state's row of Q. Equally good actions are equally likely."""
    # BEGIN SOLUTION
    if np.random.random() < epsilon:
        return np.random.randint(len(values))
    return np.random.choice(np.flatnonzero(values == values.max()))
    # END SOLUTION


def update(q: np.ndarray, step: tuple[int, int, float, int, bool], lr: float, gamma: float) -> None:
    """Change q in place, to learn from one `step`: (state, action, reward, next_state, terminated)."""
    # BEGIN SOLUTION
    state, action, reward, next_state, terminated = step
    future = 0 if terminated else q[next_state].max()
    q[state, action] += lr * (reward + gamma * future - q[state, action])
    # END SOLUTION


def run_episode(env, q: np.ndarray, epsilon: float, lr: float, gamma: float) -> list[float]:
    """Reset, and play to the end, updating q after every step. Return the rewards."""
    # BEGIN SOLUTION
    state, _ = env.reset()
    rewards = []
    while True:
        action = epsilon_greedy(q[state], epsilon)
        next_state, reward, terminated, truncated, _ = env.step(action)
        update(q, (state, action, reward, next_state, terminated), lr, gamma)
        rewards.append(reward)
        if terminated or truncated:
            return rewards
        state = next_state
    # END SOLUTION


def train(env, states: int) -> np.ndarray:
    """Return a table whose best actions lead to the treasure by a shortest way, in a Maze that you have not seen.

    You may take 10,000 steps in all, and `env.steps` counts them. A coin near the start will tempt the agent to
    look no further, and random moves seldom get far. What would it do if every untried action looked wonderful?
    """
    # BEGIN SOLUTION
    q = np.full((states, 4), 10.0)
    while env.steps < 9_000:
        run_episode(env, q, epsilon=0.0, lr=1.0, gamma=0.95)
    return q
    # END SOLUTION


class Maze:
    """From S, go up, down, left or right. The coin c pays 1 and the treasure T pays 10, and each ends the episode.

    The same move always has the same result, and time runs out after 60. This class is finished.
    """

    def __init__(self, *rows: str) -> None:
        self.cells, self.width, self.steps = "".join(rows), len(rows[0]), 0

    def reset(self) -> tuple[int, dict]:
        self.state, self.time = self.cells.index("S"), 0
        return self.state, {}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict]:
        ahead = self.state + (-self.width, self.width, -1, 1)[action]
        self.state = self.state if self.cells[ahead] == "#" else ahead
        self.steps, self.time = self.steps + 1, self.time + 1
        reward = {"c": 1.0, "T": 10.0}.get(self.cells[self.state], 0.0)
        return self.state, reward, reward > 0, self.time >= 60, {}


if __name__ == "__main__":
    maze = Maze("#########", "#cS.....#", "#.#####.#", "#...#T..#", "#########")
    best = train(maze, len(maze.cells)).argmax(axis=1)
    arrows = "".join("^v<>"[best[at]] if cell in ".S" else cell for at, cell in enumerate(maze.cells))
    for start in range(0, len(arrows), maze.width):
        print(arrows[start : start + maze.width])  # the top row should point right, away from the coin


# CHECKS
# ruff: noqa: E402
# mypy: ignore-errors
from types import SimpleNamespace

from tinygrad_edu.exercises import expect_close

SLOW = {"check_finding_the_treasure": 60}
POINTS = {
    "check_returns": 2,
    "check_greedy_choices": 2,
    "check_exploring": 2,
    "check_one_update": 3,
    "check_an_episode": 4,
    "check_finding_the_treasure": 7,
}
_MAZES = {  # and the length of the shortest way
    "########### #cS...#..T# #.###.#.### #...#.#...# ###.#.###.# #.........# ###########": 19,
    "########## #T...#...# ####.#.#.# #....#.#.# #.####.#c# #......S.# ##########": 16,
    "########### #.......#T# #.c...#.#.# #.S...#...# #.c...##### ###########": 13,
}


def check_returns(student):
    """Go backwards: each return is that step's reward, plus gamma times the return of the step after it."""
    rewards = [1.0, 0.0, 4.0, 8.0]
    got = student.discounted_returns(rewards, 0.5)
    expect_close("for the rewards 1, 0, 4, 8 and gamma = 0.5, the return", got, [3, 4, 8, 8])
    assert rewards == [1, 0, 4, 8], "the list of rewards was changed"
    got = student.discounted_returns([1.0] * 5000, 0.99)
    expect_close("for 5,000 rewards of 1 and gamma = 0.99, the first return", got[0], 100)


def _shares(student, values, epsilon, draws):
    actions = [student.epsilon_greedy(np.array(values), epsilon) for _ in range(draws)]
    assert all(isinstance(each, int | np.integer) and 0 <= each < len(values) for each in actions), (
        "it should return the position of an action, which is a whole number"
    )
    return np.bincount(actions, minlength=len(values)) / draws


def check_greedy_choices(student):
    """Find all the positions whose value equals the largest, and choose one of those at random."""
    assert _shares(student, [-3.0, -2.0, -1.0, -4.0], 0.0, 50)[2] == 1, (
        "with epsilon 0, it passed over the best action"
    )
    shares = _shares(student, [1.0, 5.0, 0.0, 5.0], 0.0, 300)
    assert np.allclose(shares, [0, 0.5, 0, 0.5], atol=0.14), (
        "of two best actions, each should have half the turns"
    )


def check_exploring(student):
    """Draw one uniform number. If it is below epsilon, choose evenly among all of the actions."""
    shares = _shares(student, [1.0, 5.0, 0.0, 2.0], 1.0, 1000)
    assert shares[1] > 0, "with epsilon 1, the best action is never taken"
    assert shares.min() > 0, "with epsilon 1, some action is never taken"
    assert np.allclose(shares, 0.25, atol=0.065), "with epsilon 1, all four actions should be equally likely"
    shares = _shares(student, [1.0, 5.0, 0.0, 2.0], 0.4, 1000)
    assert np.allclose(shares, [0.1, 0.7, 0.1, 0.1], atol=0.065), (
        "with epsilon 0.4 and four actions, the best should have 70% of the turns"
    )


def check_one_update(student):
    """The target is the reward, plus gamma times the next state's largest Q unless the episode has terminated."""
    for terminated, wanted in ((False, 3.25), (True, 2.25)):
        q = np.array([[1.0, 2.0, 6.0], [8.0, 4.0, -6.0]])
        student.update(q, (0, 1, 3.0, 1, terminated), 0.25, 0.5)
        expect_close(f"after a step with terminated = {terminated}, q", q, [[1, wanted, 6], [8, 4, -6]])


class _Corridor:
    """Goes through the states 0, 1, 2 and 3 whatever is done, and pays 1, 2 and 3."""

    def __init__(self, ending):
        self.ending, self.state, self.actions = ending, None, []

    def reset(self, seed=None):
        self.state = 0
        return 0, {}

    def step(self, action):
        assert self.state is not None, "it took a step before any reset"
        assert self.state < 3, f"it went on after the episode was {self.ending}"
        self.state += 1
        self.actions.append(action)
        over = [self.state == 3 and self.ending == way for way in ("terminated", "truncated")]
        return self.state, float(self.state), *over, {}


def check_an_episode(student):
    """Choose, step, update, and move on to the next state. Stop at either ending, but tell `update` only of
    `terminated`.
    """
    for ending, last in (("terminated", 4.5), ("truncated", 6.5)):
        q = np.array([[0.0, 2.0], [4.0, 0.0], [0.0, 6.0], [8.0, 0.0]])
        rewards = student.run_episode(_Corridor(ending), q, 0.0, 0.5, 0.5)
        expect_close(f"after an episode that is {ending}, q", q, [[0, 2.5], [4.5, 0], [0, last], [8, 0]])
        expect_close("the list of rewards", rewards, [1, 2, 3])
    env = _Corridor("terminated")
    for _ in range(20):
        student.run_episode(env, np.array([[9.0, 0.0]] * 4), 1.0, 0.0, 0.5)
    assert 1 in env.actions, "with epsilon 1, it still takes only the best action"


class _Sealed(SimpleNamespace):
    """A maze without its map."""

    def __init__(self, maze):
        def step(action):
            self.steps += 1
            assert maze.steps < 10_000, "it took more than 10,000 steps. An episode can take up to 60"
            return maze.step(action)

        super().__init__(reset=maze.reset, step=step, steps=0)


def check_finding_the_treasure(student):
    """Start the table high, at 10, and not at 0. Nothing here is random, so lr can be 1. Gamma must be below 1,
    but not far.
    """
    for rows, shortest in _MAZES.items():
        maze = Maze(*rows.split())
        q = student.train(_Sealed(maze), len(maze.cells))
        (state, _), reward, over = maze.reset(), 0, [False]
        while not any(over):
            state, reward, *over, _ = maze.step(np.argmax(q[state]))
        assert reward, "following the best actions, it never arrives anywhere"
        assert reward == 10, "it settles for the coin"
        assert maze.time == shortest, f"it takes {maze.time} steps to the treasure, where {shortest} would do"


# MISTAKES
# return returns[::-1] => return returns
# The returns are right, but last to first. Turn the list round at the end.

# reversed(rewards) => rewards
# returns[::-1] => returns
# These sum the past. A return looks ahead, so work back from the end of the episode.

# later = reward + gamma * later => later = gamma * (reward + later)
# A step's own reward is discounted too. It counts in full.

# later = reward + gamma * later => later = reward + later
# Gamma is not used. A reward counts for less with each step that it lies ahead.

# np.random.choice(np.flatnonzero(values == values.max())) => values.argmax()
# argmax always gives the first of equals. Choose at random among all that equal the maximum.

# np.random.choice(np.flatnonzero(values == values.max())) => values.max()
# That is the best value. The environment needs to be told which action has it.

# np.random.random() < epsilon => np.random.random() > epsilon
# It explores when it should not. Epsilon is the chance of a random action, and not of the best one.

# np.random.random() < epsilon => np.random.randn() < epsilon and epsilon > 0
# It explores, but not with the chance epsilon. Is your random number uniform from 0 to 1? randn is normal.

# np.random.randint(len(values)) => np.random.randint(len(values) - 1)
# An action is left out. NumPy's randint(n) already stops at n - 1.

# np.random.randint(len(values)) => np.random.choice(np.flatnonzero(values < values.max()))
# A random action is any of them. Do not leave the best one out.

# q[next_state].max() => q[next_state, action]
# That supposes that the same action is taken again. Use the best one in the next state.

# q[next_state].max() => q[state].max()
# The future is read from the state that was left. Use the row of next_state.

# 0 if terminated else q => q
# A terminal state has no future. There the target is the reward alone.

# gamma * future - q[state, action]) => gamma * future)
# The target is added on, so Q would grow for ever. Move by lr times the difference between the target and Q.

# += lr * (reward => += (reward
# Q jumps all the way to the target. Go only the fraction lr of the way, so that luck averages out.

# (reward + gamma * future => (reward + future
# The next state's value is not discounted, so a long way round would be as good as a short one.

# state = next_state\n => pass\n
# The agent believes that it never leaves the first state. Set state to next_state at the end of the loop.

# if terminated or truncated: => if terminated:
# The loop must also stop when time runs out.

# next_state, terminated), lr => next_state, terminated or truncated), lr
# A time limit ends the loop, but not the future. Give `update` only `terminated`.

# epsilon_greedy(q[state], epsilon) => q[state].argmax()
# The episode never explores. Choose with your epsilon_greedy.
