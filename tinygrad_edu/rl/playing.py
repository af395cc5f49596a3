"""Using a trained agent: what `zoo.load` and the `predict` command do for any of them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from tinygrad_edu import initial_seed, nn
from tinygrad_edu.errors import InputError
from tinygrad_edu.rl.evaluation import evaluate
from tinygrad_edu.training.options import make_settings, option
from tinygrad_edu.training.record import read_run

Agent = TypeVar("Agent", bound=nn.Module)


@dataclass
class Options:
    """How an agent plays."""

    episodes: int = option(10, "episodes to play", at_least=1, at_most=1_000_000)


def load_agent(folder: Path, kind: Callable[..., Agent], settings: type[Any]) -> Agent:
    """An agent of this kind, with the settings and the weights of a run."""
    record, weights = read_run(folder)
    agent = kind(settings=make_settings(settings, record["settings"]))
    agent.load_state_dict(weights)
    return agent


def play(agent: Any, input: str | None, options: Options) -> dict[str, Any]:
    """Play whole episodes without exploring, and give the seed and the return of each."""
    if input is not None:
        raise InputError(
            "An agent takes no input: it plays in its own environment. See --episodes and --seed."
        )
    seeds = range(initial_seed(), initial_seed() + options.episodes)
    return {"seed": seeds, "return": evaluate(agent.act, agent.env, seeds).round(4)}
