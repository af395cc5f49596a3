"""Judging a policy by playing whole episodes, with no exploration and no learning."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tinygrad_edu.errors import InputError
from tinygrad_edu.rl.environments import Env, make
from tinygrad_edu.rl.wrappers import Tally, check_separate, task_of

Policy = Callable[[NDArray[Any]], NDArray[Any]]  # observations, one a row -> actions, one a row

SIDE_BY_SIDE = 250  # the most environments that are open at once
LONGEST_EPISODE = 100_000


def evaluate(policy: Policy, env: str | Callable[[], Env], seeds: Sequence[int]) -> NDArray[np.float64]:
    """The return of one episode for each seed. Episodes run side by side, so one forward pass serves all.

    If the policy is an agent's `act`, observations are scaled as they were in its training.
    """
    return np.array([tally.score for tally in tallies(policy, env, seeds)])


def tallies(policy: Policy, env: str | Callable[[], Env], seeds: Sequence[int]) -> list[Tally]:
    """`evaluate`, with each return counted both with and without the wrappers."""
    task, counted = task_of(getattr(policy, "__self__", None)), []
    with ExitStack() as stack:
        envs = [stack.enter_context(closing(make(env))) for _ in seeds[:SIDE_BY_SIDE]]
        check_separate(envs)
        if task is not None and task is not env:
            envs = list(map(task.scale, envs))
        for first in range(0, len(seeds), SIDE_BY_SIDE):
            counted += _play(policy, envs, seeds[first : first + SIDE_BY_SIDE])
    return counted


def _play(policy: Policy, envs: list[Env], seeds: Sequence[int]) -> list[Tally]:
    playing = {index: envs[index].reset(seed=int(seed))[0] for index, seed in enumerate(seeds)}
    episodes = [Tally(envs[index]) for index in playing]
    for _ in range(LONGEST_EPISODE):
        actions = policy(np.array(list(playing.values())))
        for index, action in zip(list(playing), actions, strict=True):
            playing[index], _, terminated, truncated, _ = episodes[index].step(action)
            if terminated or truncated:
                del playing[index]
        if not playing:
            return episodes
    raise InputError(
        f"An episode has not ended after {LONGEST_EPISODE:,} steps. Give the environment a time limit, "
        "as with gymnasium.make(..., max_episode_steps=1000)."
    )
