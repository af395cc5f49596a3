import signal

import numpy as np
import pytest

import tinygrad_edu as te
from tinygrad_edu import nn, optim
from tinygrad_edu.errors import InputError
from tinygrad_edu.nn.functional import mse_loss
from tinygrad_edu.optim import lr_scheduler
from tinygrad_edu.training import Batches, DivergenceError, Loop, evaluate, fit, one_cycle, predict, resuming
from tinygrad_edu.utils.data import DataLoader, TensorDataset

X = np.random.default_rng(0).normal(size=(40, 3))
Y = X @ [[1.0], [-2.0], [0.5]] + 3


def linear(lr=0.1):
    te.manual_seed(0)
    model = nn.Linear(3, 1)
    return model, mse_loss, optim.SGD(model.parameters(), lr)


def tensors():
    return te.tensor(X).float(), te.tensor(Y).float()


@pytest.mark.parametrize(
    "data",
    [
        lambda: (X, Y),
        lambda: [X[::-1], Y[::-1]],
        lambda: (X.tolist(), Y.tolist()),
        tensors,
        lambda: TensorDataset(*tensors()),
        lambda: DataLoader(TensorDataset(*tensors()), batch_size=8, shuffle=True),
        lambda: [tensors()],
    ],
)
def test_fit_learns_from_each_form_of_data(data):
    model, loss, optimizer = linear()
    history = fit(model, loss, optimizer, data(), epochs=80, progress=False)
    assert history.epochs == 80 and not model.training
    np.testing.assert_allclose(model.weight.detach(), [[1, -2, 0.5]], atol=1e-3)
    np.testing.assert_allclose(predict(model, X, batch_size=7), Y, atol=1e-2)


def test_fit_takes_the_steps_of_a_hand_written_loop():
    model, loss, optimizer = linear()
    history = fit(model, loss, optimizer, (X, Y), epochs=5, progress=False)
    by_hand, _, optimizer = linear()
    x, y = tensors()
    for recorded in history.train_loss:
        optimizer.zero_grad()
        value = loss(by_hand(x), y)
        value.backward()
        optimizer.step()
        assert recorded == pytest.approx(value.item())
    assert te.equal(model.weight, by_hand.weight)


def test_batches_cover_each_row_once_in_nearly_equal_sizes():
    batches = Batches(np.arange(33), -np.arange(33), batch_size=16, shuffle=True)
    first, second = ([x.tolist() for x, y in batches if te.equal(x, -y)] for _ in range(2))
    assert [len(batch) for batch in first] == [11, 11, 11] and first != second
    assert sorted(sum(first, [])) == list(range(33))


def test_evaluate_weighs_rows_equally_and_restores_the_mode():
    model = nn.Sequential(nn.Linear(3, 1), nn.Dropout(0.5))
    assert evaluate(model, mse_loss, (X, Y), batch_size=7) == pytest.approx(evaluate(model, mse_loss, (X, Y)))
    assert model.training


def test_early_stopping_restores_the_best_weights():
    model, loss, optimizer = linear(0.02)
    halfway = X, Y / 2  # training passes the best weights for these on its way
    history = fit(model, loss, optimizer, (X, Y), epochs=500, validation=halfway, patience=3, progress=False)
    assert history.stopped_early and history.epochs == history.best_epoch + 3
    assert evaluate(model, loss, halfway) == min(history.validation_loss) < history.validation_loss[-1]


def test_stop_ends_training():
    history = fit(*linear(), (X, Y), epochs=500, stop=lambda so_far: so_far.train_loss[-1] < 0.1)
    assert history.train_loss[-1] < 0.1 <= history.train_loss[-2]


@pytest.mark.parametrize(
    ("make", "every", "rates"),
    [
        (lambda o: lr_scheduler.ExponentialLR(o, 0.5), None, [0.1, 0.05, 0.025]),
        (lambda o: lr_scheduler.ExponentialLR(o, 0.5), "batch", [0.05, 0.0125, 0.003125]),
        (lambda o: lr_scheduler.LinearLR(o, 0.5, total_iters=2), None, [0.05, 0.075, 0.1]),
        (lambda o: lr_scheduler.ReduceLROnPlateau(o, "max", patience=0), None, [0.1, 0.1, 0.01]),
    ],
)
def test_schedules(make, every, rates):
    model, loss, optimizer = linear()
    options = {"scheduler": make(optimizer), "schedule_every": every, "batch_size": 20}
    assert fit(model, loss, optimizer, (X, Y), epochs=3, **options).learning_rate == pytest.approx(rates)


def test_one_cycle_warms_up_and_decays():
    model, loss, optimizer = linear()
    history = fit(
        model, loss, optimizer, (X, Y), epochs=10, batch_size=20, scheduler=one_cycle(optimizer, 20)
    )
    rates = history.learning_rate
    assert rates[0] < rates[2] == pytest.approx(0.1) and rates[-1] < 1e-5


def test_clipping_limits_the_step():
    model, loss, optimizer = linear(1.0)
    before = te.cat([model.weight[0], model.bias]).detach()
    fit(model, loss, optimizer, (X, Y), epochs=1, clip_norm=0.01)
    assert (te.cat([model.weight[0], model.bias]) - before).norm().item() == pytest.approx(0.01, rel=1e-3)


@pytest.mark.parametrize(
    ("lr", "data", "validation", "cause"),
    [
        (5.0, (X, Y), None, "learning rate, up to 5,"),
        (1e30, (X, Y), None, "learning rate"),
        (0.1, (np.where(X > 2, np.nan, X), Y), None, "data holds NaN"),
        (0.1, (X, Y), (X, Y * np.nan), "data holds NaN"),
        (0.1, (X * 1e30, Y), None, "before its first step"),
    ],
)
def test_divergence_stops_and_says_why(lr, data, validation, cause):
    with pytest.raises(DivergenceError, match=cause):
        fit(*linear(lr), data, epochs=1000, validation=validation, progress=False)


def test_an_easy_first_row_is_not_taken_for_divergence():
    targets = np.r_[0, np.full(39, 1000.0)].astype(np.float32)[:, None]
    history = fit(*linear(0.001), Batches(tensors()[0], targets, batch_size=1), epochs=2)
    assert history.train_loss[1] < history.train_loss[0]


def test_a_last_step_that_ruins_the_weights_is_noticed():
    with pytest.raises(DivergenceError), np.errstate(all="ignore"):
        fit(*linear(1e38), (X, Y * 100), epochs=1)


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        ((X, Y[:5]), {}, "same number of rows"),
        (X, {}, "pair"),
        ((X, Y), {"batch_size": 0}, "at least 1"),
        ([tensors()], {"batch_size": 4}, "DataLoader has its own"),
        (iter([tensors()]), {}, "generator"),
        ((X, Y), {"schedule_every": "step"}, "schedule_every"),
    ],
)
def test_bad_arguments(data, options, cause):
    with pytest.raises(InputError, match=cause):
        fit(*linear(), data, epochs=2, **options)


def noisy_run(path, loader, at_step=None, action=lambda: signal.raise_signal(signal.SIGINT)):
    """Shuffling, dropout, batch norm, Adam, a schedule and early stopping all have state to restore."""
    te.manual_seed(1)
    model = nn.Sequential(nn.Linear(3, 8), nn.BatchNorm1d(8), nn.Dropout(0.3), nn.Linear(8, 1))
    optimizer, steps = optim.Adam(model.parameters(), 0.3), []

    def loss(outputs, targets):
        if model.training:
            steps.append(1)
            if len(steps) == at_step:
                action()
        return mse_loss(outputs, targets)

    data = Batches(*tensors(), batch_size=10, shuffle=True)
    if loader:
        data = DataLoader(TensorDataset(*tensors()), batch_size=10, shuffle=True)
    options = {"validation": (X, Y / 2), "patience": 9, "scheduler": one_cycle(optimizer, 20)}
    history = fit(model, loss, optimizer, data, epochs=5, checkpoint=path, progress=False, **options)
    return [value.tolist() for value in model.state_dict().values()], history, te.rand(1).item(), len(steps)


@pytest.mark.parametrize("loader", [False, True])
@pytest.mark.parametrize("stops", [[1], [4], [6], [20], [5, 1, 2, 7]])
def test_ctrl_c_loses_no_step_and_changes_nothing(tmp_path, ctrl_c, loader, stops):
    for step in stops:
        with pytest.raises(KeyboardInterrupt):
            noisy_run(tmp_path / "state", loader, step)
    *resumed, steps = noisy_run(tmp_path / "state", loader)
    assert steps == 20 - sum(stops)
    assert resumed == list(noisy_run(None, loader)[:3])


def test_a_crash_resumes_from_the_last_timed_save(tmp_path, monkeypatch):
    monkeypatch.setattr(resuming, "SECONDS_BETWEEN_SAVES", -1)
    with pytest.raises(ZeroDivisionError):
        noisy_run(tmp_path / "state", False, 7, lambda: 1 / 0)
    *resumed, steps = noisy_run(tmp_path / "state", False)
    assert steps == 14 and resumed == list(noisy_run(None, False)[:3])


def test_a_foreign_checkpoint_is_refused_and_left_alone(tmp_path):
    te.save({"weight": te.ones(2)}, tmp_path / "state")
    with pytest.raises(InputError, match="not a checkpoint of this model"):
        fit(*linear(), (X, Y), epochs=1, checkpoint=tmp_path / "state")
    assert list(te.load(tmp_path / "state")) == ["weight"]


class Rows:
    def __init__(self, rows):
        self.rows = rows

    def __len__(self):
        return len(self.rows)

    def __getitem__(self, index):
        return tuple(part[self.rows[index]] for part in tensors())


def run_with(
    path,
    lr=0.1,
    kind=optim.SGD,
    act=nn.Tanh,
    loss=mse_loss,
    data=(X, Y),
    seed=0,
    decay=0.9,
    schedule=None,
    part=slice(4),
    **options,
):
    te.manual_seed(seed)
    model = nn.Sequential(nn.Linear(3, 2), act(), nn.Linear(2, 1))
    optimizer = kind(list(model.parameters())[part], lr)
    scheduler = (
        lr_scheduler.LambdaLR(optimizer, schedule)
        if schedule
        else lr_scheduler.ExponentialLR(optimizer, decay)
    )
    options = {"epochs": 2, "scheduler": scheduler, **options}
    return fit(model, loss, optimizer, data, checkpoint=path, progress=False, **options)


class Repeated(nn.Module):
    def __init__(self, function, times=1):
        super().__init__()
        self.function, self.times, self.calls = function, times, 0

    def forward(self, x):
        self.calls += 1
        for _ in range(self.times):
            x = self.function(x)
        return x


def from_outside(rows):
    class Fold:
        def __iter__(self):
            yield tuple(part[rows] for part in tensors())

    return Fold()


def scaled(factor):
    return Batches(*tensors(), prepare=lambda x, y: (factor * x, y))


def falling(rate):
    return lambda epoch: rate**epoch


def test_a_counter_in_the_model_does_not_make_it_another(tmp_path):
    def make():
        model = nn.Sequential(nn.Linear(3, 1), Repeated(te.tanh))
        return model, mse_loss, optim.SGD(model.parameters(), 0.1), (X, Y)

    parts = make()
    for epochs, given in enumerate([parts, parts, make()], 1):
        assert fit(*given, epochs=epochs, checkpoint=tmp_path / "state", progress=False).epochs == epochs


def weighted(factor):
    return lambda outputs, targets: factor * mse_loss(outputs, targets)


@pytest.mark.parametrize(
    ("first", "second", "name"),
    [
        ({}, {"data": (X, -Y)}, "the training data"),
        ({"data": DataLoader(Rows([0, 1]))}, {"data": DataLoader(Rows([0, 2]))}, "the training data"),
        (
            {"data": DataLoader(Rows([0, 1, 2]), sampler=[0, 1])},
            {"data": DataLoader(Rows([0, 1, 2]), sampler=[0, 2])},
            "the training data",
        ),
        ({}, {"validation": (X, Y)}, "the validation data"),
        ({}, {"act": nn.ReLU}, "the model"),
        ({"act": lambda: nn.Dropout(0.1)}, {"act": lambda: nn.Dropout(0.2)}, "the model"),
        ({}, {"loss": nn.functional.l1_loss}, "the loss"),
        ({"loss": nn.HuberLoss(delta=1.0)}, {"loss": nn.HuberLoss(delta=2.0)}, "the loss"),
        ({"loss": weighted(0.5)}, {"loss": weighted(0.25)}, "the loss"),
        ({"loss": weighted(1)}, {"loss": weighted(10)}, "the loss"),
        ({"loss": weighted(te.tensor(1.0))}, {"loss": weighted(te.tensor(2.0))}, "the loss"),
        ({"loss": lambda a, b: (a - b).mean()}, {"loss": lambda a, b: (a + b).mean()}, "the loss"),
        ({"act": lambda: Repeated(te.tanh)}, {"act": lambda: Repeated(te.relu)}, "the model"),
        ({"act": lambda: Repeated(te.tanh)}, {"act": lambda: Repeated(te.tanh, 2)}, "the model"),
        ({"data": from_outside([0, 1])}, {"data": from_outside([0, 2])}, "the training data"),
        ({"data": scaled(1)}, {"data": scaled(2)}, "the training data"),
        ({"schedule": falling(0.9)}, {"schedule": falling(0.5)}, "the scheduler's function"),
        ({"part": slice(2)}, {"part": slice(2, 4)}, "the optimizer's parameters"),
        ({}, {"lr": 0.01}, r"the optimizer's lr \(0.1 then, 0.01 now\)"),
        ({}, {"kind": optim.Adam}, "SGD then, Adam now"),
        ({}, {"decay": 0.5}, "the scheduler's gamma"),
        ({}, {"batch_size": 8}, "the batch size"),
        ({}, {"clip_norm": 1.0}, "clip_norm"),
        ({}, {"patience": 1}, "patience"),
        ({}, {"epochs": 1}, "epochs"),
        ({}, {"seed": 1}, "the seed"),
    ],
)
def test_a_checkpoint_of_another_training_is_refused_by_name(tmp_path, first, second, name):
    history = run_with(tmp_path / "state", **first)
    stored = (tmp_path / "state").read_bytes()
    with pytest.raises(InputError, match=name):
        run_with(tmp_path / "state", **second)
    assert (tmp_path / "state").read_bytes() == stored
    assert run_with(tmp_path / "state", **first) == history


def test_more_epochs_go_on_from_a_checkpoint(tmp_path):
    def loader():
        return DataLoader(Rows(range(40)), 8, shuffle=True, generator=te.Generator().manual_seed(5))

    run_with(tmp_path / "state", data=loader())
    assert run_with(tmp_path / "state", data=loader(), epochs=4) == run_with(None, data=loader(), epochs=4)


@pytest.mark.parametrize(
    "make", [lambda o: one_cycle(o, 9), lambda o: lr_scheduler.ReduceLROnPlateau(o, "max", patience=0)]
)
def test_a_notebook_may_call_fit_again_with_the_same_objects(tmp_path, make):
    model, loss, optimizer = linear()
    options = {"scheduler": make(optimizer), "checkpoint": tmp_path / "state", "progress": False}
    fit(model, loss, optimizer, (X, Y), epochs=3, **options)
    assert fit(model, loss, optimizer, (X, Y), epochs=5, **options).epochs == 5


def test_a_checkpoint_of_the_first_release_opens(tmp_path, capsys):
    run_with(path := tmp_path / "state")
    state = te.load(path)
    del state["identity"], state["seed"], state["progress"]["history"]["curves"]
    te.save(state, path)
    with pytest.raises(InputError, match="lr"):
        run_with(path, lr=0.5)
    assert run_with(path, epochs=3) == run_with(None, epochs=3)
    assert "too old to say which data" in capsys.readouterr().err


def test_a_checkpoint_in_use_is_refused(tmp_path):
    with pytest.raises(InputError, match="still going"):
        run_with(tmp_path / "state", stop=lambda _: run_with(tmp_path / "state"))
    assert list(tmp_path.iterdir()) == []


def test_a_loop_of_ones_own_takes_the_steps_of_fit():
    model, loss, optimizer = linear()
    with Loop(model, optimizer, [tensors()], 3, loss=loss, validation=[tensors()], progress=False) as loop:
        for x, y in loop:
            optimizer.zero_grad()
            value = loss(model(x), y)
            value.backward()
            optimizer.step()
            loop.add(value)
    assert loop.history == fit(*linear(), (X, Y), epochs=3, validation=(X, Y), progress=False)
