"""Agents under Gymnasium's wrappers."""

import numpy as np
import pytest

import tinygrad_edu
from tinygrad_edu import nn, rl, zoo
from tinygrad_edu.__main__ import main
from tinygrad_edu.errors import InputError
from tinygrad_edu.training import Run
from tinygrad_edu.zoo.dqn import DQN, Settings

gymnasium = pytest.importorskip("gymnasium")
wrappers = gymnasium.wrappers
BRIEF = {"steps": 300, "warm_up": 100, "validate_every": 100, "validation_episodes": 3}


def cartpole():
    return gymnasium.make("CartPole-v1", max_episode_steps=30)


def normalized(env=None):
    env = wrappers.NormalizeObservation(env or cartpole())
    return wrappers.TransformObservation(env, lambda observation: observation.clip(-10, 10), None)


def balance(observations):
    return (observations[:, 2] + observations[:, 3] > 0).astype(int)


class Expert(nn.Module):
    """An agent of one's own, which notes what it sees first."""

    first = None

    def act(self, observations):
        self.first = observations if self.first is None else self.first
        return balance(observations)

    def practise(self, env):
        with rl.Practice(self, env, Settings(**BRIEF), progress=False) as practice:
            for _ in practice:
                practice.take(practice.rng.integers(2))
        return practice


def test_evaluation_sees_the_statistics_of_training():
    agent = Expert()
    practice = agent.practise(normalized)
    assert practice.best_step == 300
    learned = practice.env.get_wrapper_attr("obs_rms")
    expected = (cartpole().reset(seed=5)[0] - learned.mean) / np.sqrt(learned.var)
    for env in (normalized, agent.task):
        agent.first = None
        rl.evaluate(agent.act, env, [5])
        np.testing.assert_allclose(agent.first[0], expected, atol=1e-4)
    with pytest.raises(InputError, match="NormalizeObservation"):
        rl.evaluate(agent.act, cartpole, [5])


def test_a_saved_run_has_the_statistics_of_its_best_step(tmp_path, monkeypatch):
    spec = gymnasium.envs.registration.EnvSpec(
        "Normalized-v0", lambda: normalized(), disable_env_checker=True
    )
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    settings = Settings(spec.id, **BRIEF)
    with Run("dqn", settings, out=tmp_path) as run:
        run.keep(agent := DQN(settings=settings))
        practice = agent.fit(progress=False)
    resets = 1 + sum(step <= practice.best_step for step in practice.returns)
    loaded = zoo.load(tmp_path)
    assert loaded.env.normalize_0.count.item() == pytest.approx(practice.best_step + resets, abs=0.01)
    returns = rl.evaluate(loaded.act, loaded.env, practice.validation_seeds)
    assert returns.mean() == practice.validations[practice.best_step]
    env = loaded.env()
    assert env.reset(seed=0)[0].tolist() == env.reset(seed=0)[0].tolist()

    released = {name: x for name, x in agent.state_dict().items() if not name.startswith("env.")}
    tinygrad_edu.save(released, tmp_path / "weights.pt")
    assert main(["predict", str(tmp_path)]) == 0


@pytest.mark.parametrize(("factor", "threshold", "steps"), [(100, 31, 300), (0.01, 30, 100), (None, 30, 100)])
def test_a_task_is_solved_in_its_own_rewards(factor, threshold, steps, tmp_path):
    def make():
        env = cartpole()
        env.unwrapped.spec.reward_threshold = threshold
        return (
            wrappers.TransformReward(env, lambda r: factor * r) if factor else wrappers.NormalizeReward(env)
        )

    with Run("mine", {}, out=tmp_path, plots=False) as run:
        metrics = Expert().practise(make).report(run, 2)
    assert metrics["steps"] == steps
    assert metrics["mean_return"] == pytest.approx(30 * (factor or 1))
    assert metrics.get("mean_unwrapped_return") == (factor and 30)


@pytest.mark.parametrize("wrap", [lambda env: env, normalized])
def test_one_environment_is_not_taken_for_many(wrap):
    env = cartpole()
    with pytest.raises(InputError, match="same environment"):
        rl.evaluate(balance, lambda: wrap(env), range(2))
    with pytest.raises(InputError, match="same environment"):
        DQN(lambda: wrap(env))
