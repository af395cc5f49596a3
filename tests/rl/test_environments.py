import sys

import numpy as np
import pytest

from tinygrad_edu import rl, tensor
from tinygrad_edu.errors import InputError
from tinygrad_edu.extras import MissingExtraError


@pytest.fixture
def gym():
    return pytest.importorskip("gymnasium")


def balance(observations):
    return (observations @ np.array([0.1, 0.5, 10, 2]) > 0).astype(np.int64)


@pytest.mark.parametrize(
    ("name", "policy", "ending"),
    [
        ("CartPole", lambda observation, rng: rng.integers(2), (True, False)),
        ("CartPole", lambda observation, rng: balance(observation), (False, True)),
        ("CartPole", lambda observation, rng: balance(observation - [9, 0, 0, 0]), (True, False)),
        ("Pendulum", lambda observation, rng: rng.uniform(-3, 3, 1).astype(np.float32), (False, True)),
        ("Pendulum", lambda observation, rng: [rng.uniform(-3, 3)], (False, True)),
        ("Pendulum", lambda observation, rng: 2 * np.sign(observation[2:]), (False, True)),
    ],
    ids=["falls", "balances", "runs off", "float32", "list", "top speed"],
)
def test_every_step_equals_gymnasium(gym, name, policy, ending):
    ours, rng = rl.make(name), np.random.default_rng(0)
    theirs = gym.make(f"{name}-v1", disable_env_checker=True)
    for seed in 0, None, None, 2**40, 0:
        observation, info = ours.reset(seed=seed)
        np.testing.assert_array_equal(observation, theirs.reset(seed=seed)[0], strict=True)
        assert info == {}
        ended = (False, False)
        while not any(ended):
            action = policy(observation, rng)
            step, expected = ours.step(action), theirs.step(action)
            observation, ended = step[0], step[2:4]
            np.testing.assert_allclose(observation, expected[0], atol=1e-6, strict=True)
            assert step[1] == pytest.approx(expected[1], abs=1e-6)
            assert step[2:] == expected[2:]
            assert ours.observation_space.contains(observation)
        assert ended == ending


@pytest.mark.parametrize("name", ["CartPole", "Pendulum"])
def test_spaces_and_spec_equal_gymnasium(gym, name):
    ours, theirs = rl.make(name), gym.make(f"{name}-v1")
    for field in "id", "max_episode_steps", "reward_threshold":
        assert getattr(ours.spec, field) == getattr(theirs.spec, field)
    np.testing.assert_array_equal(ours.observation_space.low, theirs.observation_space.low, strict=True)
    np.testing.assert_array_equal(ours.observation_space.high, theirs.observation_space.high, strict=True)
    assert ours.action_space.shape == theirs.action_space.shape
    ours.action_space.seed(3)
    theirs.action_space.seed(3)
    for _ in range(20):
        action = ours.action_space.sample()
        assert action == theirs.action_space.sample()
        assert ours.action_space.contains(action)


def test_seeded_resets_repeat_and_unseeded_ones_differ():
    env = rl.Pendulum()
    first, second = env.reset(seed=1)[0], env.reset()[0]
    assert not np.array_equal(first, second)
    np.testing.assert_array_equal([env.reset(seed=1)[0], env.reset()[0]], [first, second])


def test_tensors_serve_as_actions():
    for make, action in (rl.CartPole, 1), (rl.Pendulum, [0.5]):
        first, second = make(), make()
        first.reset(seed=0)
        second.reset(seed=0)
        np.testing.assert_array_equal(first.step(tensor(action))[0], second.step(action)[0])


def test_misuse_is_explained():
    with pytest.raises(RuntimeError, match="reset"):
        rl.CartPole().step(0)
    for env, action, words in (rl.CartPole(), 2, "0 .left. or 1"), (rl.Pendulum(), [1.0, 1.0], "shape"):
        env.reset()
        with pytest.raises(ValueError, match=words):
            env.step(action)
    with pytest.raises(TypeError, match="lambda"):
        rl.make(rl.CartPole())


def test_spaces_know_their_members():
    discrete, box = rl.Discrete(3, start=-1), rl.Box([0, -np.inf], [1, 0])
    assert [discrete.contains(value) for value in (-2, -1, 1, 2, 0.5, [0])] == [0, 1, 1, 0, 0, 0]
    assert [box.contains(value) for value in ([1, -9], [2, -9], [1], [np.nan, 0])] == [1, 0, 0, 0]
    assert all(space.contains(space.sample()) for space in (discrete, box) * 20)


@pytest.mark.parametrize("name", ["Nowhere-v0", "CartPole-v9", "not an id", "no_such_module:Env-v0", ""])
def test_an_unknown_id_is_an_input_error(gym, name):
    with pytest.raises(InputError, match="cannot make"):
        rl.make(name)


def test_only_other_environments_need_gymnasium(monkeypatch):
    monkeypatch.setitem(sys.modules, "gymnasium", None)
    assert isinstance(rl.make("CartPole"), rl.CartPole)
    with pytest.raises(MissingExtraError, match="pip install gymnasium"):
        rl.make("Acrobot-v1")


def test_episodes_side_by_side_equal_episodes_one_by_one(monkeypatch):
    monkeypatch.setattr(rl.evaluation, "SIDE_BY_SIDE", 4)
    batch_sizes = []

    def lean(observations):
        batch_sizes.append(len(observations))
        return (observations[:, 2] > 0).astype(int)

    expected, env = [], rl.CartPole()
    for seed in range(10):
        observation, ended = env.reset(seed=seed)[0], False
        while not ended:
            observation, _, ended, _, _ = env.step(int(observation[2] > 0))
        expected.append(env.steps_taken)
    assert len(set(expected)) > 3
    assert rl.evaluate(lean, "CartPole", range(10)).tolist() == expected
    assert max(batch_sizes) == 4
    assert sum(batch_sizes) == sum(expected)


def test_an_endless_episode_is_refused(monkeypatch):
    monkeypatch.setattr(rl.evaluation, "LONGEST_EPISODE", 50)
    with pytest.raises(InputError, match="time limit"):
        rl.evaluate(balance, "CartPole", [0])
