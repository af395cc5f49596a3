import copy
import json
import signal

import numpy as np
import pytest

import tinygrad_edu
from tinygrad_edu import rl, tensor, zoo
from tinygrad_edu.__main__ import main
from tinygrad_edu.errors import InputError
from tinygrad_edu.training import DivergenceError
from tinygrad_edu.zoo import ddpg, dqn

QUICK = ["--steps", "150", "--warm-up", "100", "--validation-episodes", "2", "--test-episodes", "2"]
SMALL = {"hidden": 16, "batch_size": 32, "warm_up": 50, "validation_episodes": 1}


class Task(rl.Simulation):
    """One state, and one step to an episode, which ends by termination or by the time limit."""

    spec = rl.Spec("Task", max_episode_steps=1)

    def __init__(self, action_space, reward=lambda action: 1.0, terminal=True):
        self.observation_space, self.action_space = rl.Box([0], [1]), action_space
        self.reward, self.terminal = reward, terminal

    def start(self):
        self.state = (1.0,)

    def advance(self, action):
        assert self.action_space.contains(action)
        return float(self.reward(action)), self.terminal


@pytest.mark.parametrize(("terminal", "value"), [(True, 1), (False, 2)])
def test_dqn_bootstraps_through_a_time_limit(terminal, value):
    settings = dqn.Settings(steps=600, discount=0.5, target_every=20, lr=0.01, **SMALL)
    agent = dqn.DQN(lambda: Task(rl.Discrete(2), terminal=terminal), settings)
    agent.fit(progress=False)
    assert agent(tensor([1.0])).tolist() == pytest.approx([value, value], abs=0.05)


@pytest.mark.parametrize(("terminal", "value"), [(True, 1), (False, 2)])
def test_ddpg_bootstraps_through_a_time_limit(terminal, value):
    settings = ddpg.Settings(steps=400, discount=0.5, tau=0.2, critic_lr=0.01, **SMALL)
    agent = ddpg.DDPG(lambda: Task(rl.Box([-1], [1]), terminal=terminal), settings)
    agent.fit(progress=False)
    state = tensor([[1.0]])
    assert agent.critic(state, agent(state)).item() == pytest.approx(value, abs=0.1)


def test_dqn_learns_actions_that_do_not_start_at_zero():
    task = lambda: Task(rl.Discrete(3, start=-5), reward=lambda action: action == -4)  # noqa: E731
    agent = dqn.DQN(task, dqn.Settings(steps=300, **SMALL))
    agent.fit(progress=False)
    assert agent.act([1.0]) == -4
    assert agent.act([[1.0], [1.0]]).tolist() == [-4, -4]


def test_ddpg_learns_within_asymmetric_bounds():
    space, best, span = rl.Box([100, -0.3, 7], [300, 0.1, 7]), np.array([240, -0.2, 7]), [100, 0.2, 1]
    settings = ddpg.Settings(steps=800, noise=0.5, **SMALL | {"hidden": 32})
    agent = ddpg.DDPG(lambda: Task(space, lambda action: -(((action - best) / span) ** 2).sum()), settings)
    agent.fit(progress=False)
    assert np.abs((agent.act([1.0]) - best) / span).max() < 0.2
    np.testing.assert_allclose(agent.to_bounds(np.array([[-1.0], [1.0]])), [space.low, space.high], rtol=1e-6)


@pytest.mark.parametrize(("double", "future"), [(True, 10), (False, 20)])
def test_double_dqn_chooses_with_one_network_and_values_with_the_other(double, future):
    agent = dqn.DQN(settings=dqn.Settings(double=double, discount=0.5))
    for network, values in (agent.q, [2.0, 1.0]), (agent.target_q, [10.0, 20.0]):
        network[-1].weight.data.zero_()
        network[-1].bias.data = tensor(values)
    states = tinygrad_edu.zeros(2, 4)
    batch = rl.Batch(states, tensor([0, 0]), tensor([1.0, 3.0]), states, tensor([0.0, 1.0]))
    assert agent.targets(batch).tolist() == [1 + future / 2, 3]


def test_epsilon_falls_and_then_stays():
    agent = dqn.DQN(settings=dqn.Settings(explore_steps=100, final_epsilon=0.1))
    assert [agent.epsilon(step) for step in (0, 50, 100, 900)] == pytest.approx([1, 0.55, 0.1, 0.1])


def test_ddpg_targets_trail_by_tau():
    agent, replay = ddpg.DDPG(settings=ddpg.Settings(tau=0.25)), rl.ReplayBuffer(1)
    replay.add([1, 0, 2], [0.5], -1, [0, 1, 2], False)
    before = copy.deepcopy(agent.state_dict())
    agent.learn(replay.sample(4))
    after = agent.state_dict()
    for name in (name for name in after if not name.startswith("target_")):
        assert not after[name].equal(before[name])
        assert after[f"target_{name}"].allclose(0.75 * before[name] + 0.25 * after[name], atol=1e-6)


class Dial(tinygrad_edu.nn.Linear):
    def act(self, observations):
        return np.full((len(observations), 1), self.bias.item())


def practise(values, threshold=None, interrupt_at=None):
    """An agent whose action, and so its return, is each of `values` in turn."""
    seeds = []

    class Logged(Task):
        spec = rl.Spec("Logged", 1, threshold)

        def reset(self, *, seed=None):
            seeds.append(seed)
            return super().reset(seed=seed)

    agent, plan = Dial(1, 1), dqn.Settings(steps=len(values), validate_every=1, validation_episodes=3)
    practice = rl.Practice(agent, lambda: Logged(rl.Box([0], [9]), np.sum), plan, progress=False)
    try:
        with practice:
            for step, _ in practice:
                agent.bias.data.fill_(values[step - 1])
                practice.take([0.0])
                if step == interrupt_at:
                    raise KeyboardInterrupt
    except KeyboardInterrupt:
        assert interrupt_at
    return practice, seeds


def test_the_best_weights_are_kept_and_tested_on_fresh_episodes():
    practice, seeds = practise([1, 5, 2])
    seen = set(seeds) - {None}
    assert (practice.validations, practice.best_step, len(seen)) == ({1: 1, 2: 5, 3: 2}, 2, 4)
    seeds.clear()
    assert practice.test(6).tolist() == [5] * 6
    assert len(set(seeds) - seen) == 6


def test_practice_ends_once_the_task_is_solved():
    assert practise([1, 5, 8], threshold=4)[0].steps_taken == 2


def test_ctrl_c_leaves_the_best_weights():
    assert practise([5, 1, 2, 9], interrupt_at=3)[0].agent.bias.item() == 5


@pytest.mark.filterwarnings("ignore::tinygrad_edu.MistakeWarning")
def test_a_nan_reward_stops_training():
    agent = dqn.DQN(lambda: Task(rl.Discrete(2), lambda action: np.nan), dqn.Settings(**SMALL))
    with pytest.raises(DivergenceError, match="step 5"):
        agent.fit(progress=False)


@pytest.mark.parametrize(
    ("agent", "space", "words"),
    [
        (dqn.DQN, rl.Box([0], [1]), "is Box.*needs a Discrete"),
        (ddpg.DDPG, rl.Discrete(2), r"is Discrete\(2\).*Box"),
        (ddpg.DDPG, rl.Box([0], [np.inf]), "unbounded"),
        (ddpg.DDPG, rl.Box(np.zeros((30, 30)), 1), r"Box of shape \(30, 30\)"),
    ],
)
def test_an_unsuitable_action_space_is_refused_by_name(agent, space, words):
    with pytest.raises(InputError, match=words):
        agent(lambda: Task(space))


@pytest.mark.parametrize(
    ("model", "env", "words"),
    [
        ("dqn", "Pendulum-v1", "action space is Box"),
        ("dqn", "FrozenLake-v1", "observation space is Discrete(16)"),
        ("dqn", "Blackjack-v1", "observation space is Tuple"),
        ("ddpg", "Acrobot-v1", "action space is Discrete(3)"),
        ("ddpg", "Nowhere-v0", "Nowhere"),
    ],
)
def test_the_command_refuses_in_one_line(model, env, words, tmp_path, capsys):
    pytest.importorskip("gymnasium")
    assert main(["train", model, "--env", env, "--out", str(tmp_path / "run")]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert words in line


def trained(folder, *arguments):
    assert main(["train", *arguments, *QUICK, "--out", str(folder), "--no-plots"]) == 0
    return json.loads((folder / "run.json").read_bytes()), tinygrad_edu.load(folder / "weights.pt")


@pytest.mark.parametrize(("model", "agent"), [("dqn", dqn.DQN), ("ddpg", ddpg.DDPG)])
def test_the_same_seed_gives_the_same_run(model, agent, tmp_path):
    (record, weights), (again, same), (_, other) = (
        trained(tmp_path / str(number), model, "--seed", seed) for number, seed in enumerate("112")
    )
    assert record["metrics"] == again["metrics"]
    assert record["metrics"]["steps"] == 150
    assert all(weights[name].equal(same[name]) and not weights[name].equal(other[name]) for name in weights)
    agent().load_state_dict(weights)


@pytest.mark.parametrize(("model", "env"), [("dqn", "CartPole-v1"), ("ddpg", "Pendulum-v1")])
def test_gymnasium_gives_the_built_in_result(model, env, tmp_path):
    pytest.importorskip("gymnasium")
    ours, theirs = trained(tmp_path / "ours", model)[0], trained(tmp_path / "theirs", model, "--env", env)[0]
    assert ours["metrics"] == pytest.approx(theirs["metrics"], rel=1e-3)


@pytest.mark.parametrize("model", ["dqn", "ddpg"])
def test_a_trained_agent_plays(model, tmp_path, capsys):
    _, weights = trained(tmp_path, model, "--hidden", "8")
    agent = zoo.load(tmp_path)
    assert all(weights[name].equal(value) for name, value in agent.state_dict().items())
    capsys.readouterr()
    assert main(["predict", str(tmp_path), "--episodes", "3", "--seed", "7"]) == 0
    seeds, returns = np.loadtxt(capsys.readouterr().out.splitlines(), delimiter=",", skiprows=1).T
    assert seeds.tolist() == [7, 8, 9]
    assert returns == pytest.approx(rl.evaluate(agent.act, agent.settings.env, [7, 8, 9]), abs=1e-3)
    assert main(["predict", str(tmp_path), "rows.csv"]) == 2


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("model", ["dqn", "ddpg"])
def test_a_stopped_run_keeps_its_best_weights(model, number, tmp_path, monkeypatch, capsys):
    _, expected = trained(tmp_path / "short", model)
    take = rl.Practice.take

    def take_and_stop(practice, *args, **options):
        if practice.steps_taken == 170:
            signal.raise_signal(number)
        take(practice, *args, **options)

    monkeypatch.setattr(rl.Practice, "take", take_and_stop)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores Ctrl-C
    try:
        longer = ["--steps", "999", "--validate-every", "150", "--out", str(tmp_path / "long")]
        assert main(["train", model, *QUICK, *longer]) == 128 + number
    finally:
        signal.signal(signal.SIGINT, handler)
    assert "resume" not in capsys.readouterr().err
    assert all(expected[name].equal(x) for name, x in zoo.load(tmp_path / "long").state_dict().items())


def test_the_plot_shows_the_returns_that_are_scored():
    pytest.importorskip("matplotlib")
    lines = practise([1, 5, 2])[0].curve(4.5).axes[0].lines
    assert [line.get_xydata().tolist() for line in lines[2:]] == [[[1, 1], [2, 5], [3, 2]], [[2, 4.5]]]


def test_dqn_learns_cartpole():
    practice = dqn.DQN(settings=dqn.Settings(steps=6000, validation_episodes=5)).fit(progress=False)
    assert practice.test(10).mean() > 100  # random play scores about 22
