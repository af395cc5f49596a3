from itertools import permutations

import numpy as np
import pytest

import tinygrad_edu
from tinygrad_edu import optim
from tinygrad_edu.data import StandardScaler, datasets
from tinygrad_edu.errors import InputError
from tinygrad_edu.training import DivergenceError, descent
from tinygrad_edu.training.explain import linear_shap, rank_features
from tinygrad_edu.zoo import LinearRegression, LogisticRegression
from tinygrad_edu.zoo.logistic import fit_by_lbfgs

OPTIMIZERS = [optim.SGD, optim.Momentum, optim.Adam]


@pytest.fixture
def oracle():
    return pytest.importorskip("sklearn.linear_model")


@pytest.fixture
def houses():
    """Correlated columns of very different sizes, and a target in the hundreds of thousands."""
    rng = np.random.default_rng(0)
    hidden = rng.normal(size=(200, 4)) + 3 * rng.normal(size=(200, 1))
    X = hidden * [1e3, 1, 1e-2, 10] + [5e4, 3, 0, 1990]
    return X, X @ [2, 300, 4e3, -5] + 2e5 + 100 * rng.normal(size=200)


def fitted(model, X, y, Optimizer=optim.Adam, lr=0.1, **options):
    return model.fit(X, y, Optimizer(model.parameters(), lr=lr), **options)


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(descent, "PATIENCE", 100)


X = np.random.default_rng(0).normal(size=(100, 2))
Y = X @ [2, -3] + 7


@pytest.mark.parametrize("kind", [LinearRegression, LogisticRegression])
@pytest.mark.filterwarnings("error")  # a step that is not replayed warns
def test_a_captured_fit_gives_the_same_weights(kind):
    rows, weights = np.random.default_rng(0).normal(size=(30, 2)), []
    for capture in False, True:
        model = kind(2)
        model.fit(rows, 1.0 * (rows[:, 0] > 0), optim.Adam(model.parameters(), 0.1), 250, capture=capture)
        weights.append(model.coef_.tolist())
    assert weights[0] == weights[1]


def test_linear_steps_are_the_hand_calculation():
    x, w, b = X * [1, 7] + 3, np.zeros(2), 0
    for _ in range(3):
        error = x @ w + b - Y
        w, b = w - 0.001 * (2 * x.T @ error + 2 * 5 * w) / 100, b - 0.001 * 2 * error.mean()
    model = fitted(LinearRegression(2, l2=5), x, Y, optim.SGD, lr=0.001, epochs=3)
    assert [*model.coef_, model.intercept_] == pytest.approx([*w, b])
    assert model.linear.weight.tolist() == [model.coef_.tolist()]


def test_logistic_steps_are_the_hand_calculation():
    y, w, b = X[:, 0] > 0.3, np.zeros(2), 0
    for _ in range(3):
        error = 1 / (1 + np.exp(-X @ w - b)) - y
        w, b = w - 0.1 * (X.T @ error + 5 * w) / 100, b - 0.1 * error.mean()
    model = fitted(LogisticRegression(2, l2=5), X, y, optim.SGD, epochs=3)
    assert [*model.coef_[0], *model.intercept_] == pytest.approx([*w, b])


def test_epochs_are_taken_exactly_even_at_the_minimum():
    assert fitted(LinearRegression(2), X, Y, optim.SGD, lr=0.4, epochs=123).history.epochs == 123


@pytest.mark.parametrize("Optimizer", OPTIMIZERS)
@pytest.mark.parametrize("l2", [0, 5])
def test_descent_reaches_the_closed_form(Optimizer, l2):
    y = Y + np.random.default_rng(1).normal(size=100)
    model, exact = fitted(LinearRegression(2, l2), X, y, Optimizer), LinearRegression(2, l2)
    assert np.allclose(model.coef_, exact.fit_closed_form(X, y).coef_, rtol=1e-6)
    assert np.allclose(model.predict(X), X @ model.coef_ + model.intercept_)


@pytest.mark.parametrize(
    ("x", "lr", "options", "cause"),
    [
        (X, 5, {}, "too high"),
        (X, 5, {"epochs": 50}, "too high"),
        (
            StandardScaler().fit_transform(X[:, 0]),
            1,
            {},
            "too high",
        ),  # it swings for ever between equal losses
        (X, 1e-7, {}, "too low"),
        (X * [1, 1e3], 0.1, {}, "unlike scale.*StandardScaler"),
        (X * [1, 1e-9], 0.1, {}, "unlike scale"),  # the gradient is tiny long before the minimum
        (X + [0, 1e3], 1e-7, {}, "unlike scale"),
        (X[:, 0], 0.1, {"batch_size": 10}, "mini-batches.*epochs="),
    ],
)
def test_a_fit_that_misses_the_minimum_gives_the_cause_and_leaves_no_weights(
    impatient, x, lr, options, cause
):
    model = LinearRegression(x.size // 100)
    with pytest.raises(DivergenceError, match=cause):
        fitted(model, x, Y, optim.SGD, lr, **options)
    with pytest.raises(RuntimeError, match="not been trained"):
        model.predict(x)


def test_separable_classes_without_a_penalty_are_named(impatient):
    with pytest.raises(DivergenceError, match="l2 > 0"):
        fitted(LogisticRegression(2, l2=0), X, X[:, 0] > 0, optim.SGD)


def test_only_a_trained_model_predicts():
    model = LogisticRegression(2)
    with pytest.raises(RuntimeError, match="fit"):
        model.predict_proba(X)
    model(tinygrad_edu.ones(1, 2)).sum().backward()
    optim.SGD(model.parameters(), lr=1).step()  # a loop of one's own counts
    assert model.predict([[1, 1]]).tolist() == [0]


def test_a_schedule_is_stepped():
    model = LinearRegression(2)
    optimizer = optim.SGD(model.parameters(), lr=0.2)
    model.fit(X, Y, optimizer, 3, scheduler=optim.lr_scheduler.ExponentialLR(optimizer, 0.5))
    assert model.history.learning_rate == [0.2, 0.1, 0.05]


@pytest.mark.parametrize("l2", [0, 1, 100])
def test_the_closed_form_matches_scikit_learn(oracle, l2):
    table = datasets.breast_cancer()
    for rows in 456, 20:
        x, y = table.x_train[:rows, 1:], table.x_train[:rows, 0]
        ours = LinearRegression(29, l2).fit_closed_form(x, y)
        theirs = (oracle.Ridge(l2, solver="svd") if l2 else oracle.LinearRegression(tol=1e-12)).fit(x, y)
        assert np.allclose([*ours.coef_, ours.intercept_], [*theirs.coef_, theirs.intercept_], 0, 1e-6)


def test_the_closed_form_keeps_small_columns_beside_huge_ones():
    model = LinearRegression(2).fit_closed_form(X * [1e-6, 1e15], Y)
    assert model.coef_ * [1e-6, 1e15] == pytest.approx([2, -3])


@pytest.mark.parametrize("rows", [50, 3])
def test_collinear_and_constant_columns_get_the_shortest_weights(rows):
    rng = np.random.default_rng(0)
    a, b, y = rng.normal(size=(3, rows))
    X = np.column_stack([a, 100 * b, a, 2 * a + b + 273.15, np.full(rows, 0.1)])
    shortest = np.linalg.pinv(X - X.mean(axis=0), rtol=1e-10) @ (y - y.mean())
    assert np.allclose(LinearRegression(5).fit_closed_form(X, y).coef_, shortest, atol=1e-9)


def test_nearly_collinear_powers_are_not_thrown_away():
    years = np.arange(1990.0, 2021)
    X, y = np.column_stack([years, years**2, years**3]), (years - 2005) ** 3
    assert np.allclose(LinearRegression(3).fit_closed_form(X, y).predict(X), y, atol=1e-3)


def test_lists_and_a_constant_target_go_in():
    assert fitted(LinearRegression(1), [1, 2, 3], [5, 7, 9]).predict([10]) == pytest.approx([23], abs=1e-4)
    assert fitted(LinearRegression(1), [1, 2, 3], [4, 4, 4]).predict([10]) == pytest.approx([4])


def test_linear_probabilities_follow_the_errors(houses):
    model, row = LinearRegression(4).fit_closed_form(*houses), houses[0][:1]
    one_sigma_down = model.predict(row)[0] - np.std(houses[1] - model.predict(houses[0]))
    assert model.predict_proba(row, one_sigma_down)[0] == pytest.approx([0.158655, 0.841345], abs=1e-5)


@pytest.mark.parametrize(("load", "classes"), [(datasets.breast_cancer, 2), (datasets.iris, 3)])
def test_logistic_weights_match_scikit_learn_on_the_embedded_data(oracle, load, classes):
    X, y = StandardScaler().fit_transform(load().x_train), load().y_train
    theirs = oracle.LogisticRegression(tol=1e-10, max_iter=1000).fit(X, y)
    for fit in fitted, fit_by_lbfgs:
        model = fit(LogisticRegression(X.shape[1], classes), X, y)
        assert np.allclose(model.coef_, theirs.coef_, atol=1e-3)
        assert np.allclose(model.intercept_, theirs.intercept_, atol=1e-3)


def test_the_first_releases_weights_predict_the_same():
    rng = np.random.default_rng(0)
    old = {"center": rng.normal(size=2), "basis": rng.normal(size=(2, 2))}
    old |= {"linear.weight": rng.normal(size=(1, 2)), "linear.bias": rng.normal(size=1)}
    score = (X - old["center"]) @ old["basis"] @ old["linear.weight"][0] + old["linear.bias"]
    linear, logistic = LinearRegression(2), LogisticRegression(2)
    extras = (
        {"target_mean": 5.0, "target_scale": 3.0, "noise": 1.0},
        {"labels": np.frombuffer(b'["a", "b"]', "u1")},
    )
    for model, extra in zip((linear, logistic), extras, strict=True):
        model.load_state_dict(
            {name: tinygrad_edu.tensor(np.array(value)) for name, value in (old | extra).items()}
        )
    assert np.allclose(linear.predict(X), 3 * score + 5)
    assert np.allclose(logistic.predict_proba(X)[:, 1], 1 / (1 + np.exp(-score)))
    assert logistic.classes_.tolist() == ["a", "b"]


def test_text_labels_thresholds_and_reloading(tmp_path):
    model = fitted(LogisticRegression(1), [1, 2, 3, 7, 8, 9], ["no"] * 3 + ["sí"] * 3)
    assert model.predict([0, 6]).tolist() == ["no", "sí"]
    assert model.predict([6], threshold=0.99).tolist() == ["no"]
    assert model.predict_proba([1e6, -1e6]).tolist() == [[0, 1], [1, 0]]
    tinygrad_edu.save(model.state_dict(), tmp_path / "weights.pt")
    twin = LogisticRegression(1)
    twin.load_state_dict(tinygrad_edu.load(tmp_path / "weights.pt"))
    assert twin.predict([0, 6]).tolist() == ["no", "sí"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fitted(LogisticRegression(1), [1, 2], [1, 1]), "at least two classes"),
        (lambda: fitted(LogisticRegression(1), [1, 2, 3], [0, 1, 2]), r"LogisticRegression\(1, classes=3\)"),
        (lambda: fitted(LinearRegression(1), [1, np.nan], [1, 2]), "is nan"),
        (lambda: fitted(LinearRegression(1), [1], [1]), "too few"),
        (lambda: fitted(LinearRegression(3), np.eye(2), [1, 2]), "2 columns, but 3"),
        (
            lambda: LinearRegression(1).fit([1, 2], [1, 2], optim.Adam(LinearRegression(1).parameters())),
            "this model",
        ),
        (lambda: fitted(LinearRegression(1), [1, 2], [1, 2], validation=([3], [3])), "no validation"),
        (lambda: LinearRegression(1, l2=-1), "l2"),
        (lambda: LinearRegression(0), "feature"),
        (lambda: fitted(LinearRegression(2), X, Y, optim.AdamW), "weight_decay"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_ranking_by_weight_and_by_weight_per_deviation():
    assert rank_features([1, -3, 2], ["a", "b", "c"]) == [("b", -3), ("c", 2), ("a", 1)]
    assert rank_features([[1, 2], [-4, 0]]) == [("x0", -4), ("x1", 2)]
    assert rank_features([1, 2], X=[[0, 0], [20, 2]]) == [("x0", 10), ("x1", 2)]


@pytest.mark.parametrize("outputs", [1, 2])
def test_shap_values_are_the_mean_contribution_over_all_orders(outputs):
    rng = np.random.default_rng(0)
    W, b, x, background = (rng.normal(size=s) for s in [(outputs, 3), outputs, 3, (10, 3)])

    def expected(known):
        return (np.where(np.isin(range(3), known), x, background) @ W.T + b).mean(axis=0)

    orders = list(permutations(range(3)))
    gains = [[expected(o[: o.index(i) + 1]) - expected(o[: o.index(i)]) for i in range(3)] for o in orders]
    shares, base = linear_shap(W, b, [x], background)
    assert np.allclose(shares[0].reshape(3, outputs), np.mean(gains, axis=0))
    assert np.allclose(base + shares[0].sum(axis=0), W @ x + b)
