from itertools import permutations

import numpy as np
import pytest

import tinygrad_edu
from tinygrad_edu import optim
from tinygrad_edu.data import StandardScaler, datasets
from tinygrad_edu.errors import InputError
from tinygrad_edu.training import DivergenceError
from tinygrad_edu.training.explain import linear_shap, rank_features
from tinygrad_edu.zoo import LinearRegression, LogisticRegression, affine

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


@pytest.mark.parametrize("Optimizer", OPTIMIZERS)
@pytest.mark.parametrize("l2", [0, 5])
def test_descent_reaches_the_closed_form_on_unscaled_columns(houses, Optimizer, l2):
    model, exact = fitted(LinearRegression(4, l2), *houses, Optimizer), LinearRegression(4, l2)
    assert np.allclose(model.coef_, exact.fit_closed_form(*houses).coef_, rtol=1e-5)
    assert np.allclose(model.predict(houses[0]), houses[0] @ model.coef_ + model.intercept_)


@pytest.mark.parametrize("l2", [0, 1, 100])
def test_linear_weights_match_scikit_learn(oracle, l2):
    table = datasets.breast_cancer()
    X, y = table.x_train[:, 1:], table.x_train[:, 0]
    theirs = oracle.Ridge(l2, solver="svd").fit(X, y)
    exact = LinearRegression(29, l2).fit_closed_form(X, y)
    for model in exact, fitted(LinearRegression(29, l2), X, y, optim.Momentum, lr=0.01):
        assert np.allclose([*model.coef_, model.intercept_], [*theirs.coef_, theirs.intercept_], 0, 1e-4)


@pytest.mark.parametrize("rows", [50, 3])
def test_collinear_and_constant_columns_get_the_shortest_weights(rows):
    rng = np.random.default_rng(0)
    a, b, y = rng.normal(size=(3, rows))
    X = np.column_stack([a, 100 * b, a, 2 * a + b + 273.15, np.full(rows, 0.1)])
    shortest = np.linalg.pinv(X - X.mean(axis=0), rtol=1e-10) @ (y - y.mean())
    assert np.allclose(LinearRegression(5).fit_closed_form(X, y).coef_, shortest, atol=1e-9)
    assert np.allclose(fitted(LinearRegression(5), X, y).coef_, shortest, atol=1e-5)


def test_nearly_collinear_powers_are_not_thrown_away():
    years = np.arange(1990.0, 2021)
    X, y = np.column_stack([years, years**2, years**3]), (years - 2005) ** 3
    assert np.allclose(LinearRegression(3).fit_closed_form(X, y).predict(X), y, atol=1e-3)


def test_lists_and_a_constant_target_go_in():
    assert fitted(LinearRegression(1), [1, 2, 3], [5, 7, 9]).predict([10]) == pytest.approx([23], abs=1e-4)
    assert fitted(LinearRegression(1), [1, 2, 3], [4, 4, 4]).predict([10]) == pytest.approx([4])


def test_mini_batches_settle_and_the_rate_is_given_back(houses):
    model = LinearRegression(4)
    optimizer = optim.SGD(model.parameters(), lr=0.05)
    model.fit(*houses, optimizer, batch_size=50)
    assert np.allclose(
        model.predict(houses[0]), LinearRegression(4).fit_closed_form(*houses).predict(houses[0]), 0, 2
    )
    assert optimizer.param_groups[0]["lr"] == 0.05


def test_linear_probabilities_follow_the_errors(houses):
    model, row = LinearRegression(4).fit_closed_form(*houses), houses[0][:1]
    one_sigma_down = model.predict(row)[0] - np.std(houses[1] - model.predict(houses[0]))
    assert model.predict_proba(row, one_sigma_down)[0] == pytest.approx([0.158655, 0.841345], abs=1e-5)


def test_too_high_and_too_low_a_rate_are_both_reported(houses, monkeypatch):
    with pytest.raises(DivergenceError):
        fitted(LinearRegression(4), *houses, optim.SGD, lr=5)
    monkeypatch.setattr(affine, "MAX_EPOCHS", 20)
    with pytest.warns(UserWarning, match="still moving"):
        fitted(LinearRegression(4), *houses, optim.SGD, lr=1e-4)


@pytest.mark.parametrize("Optimizer", OPTIMIZERS)
def test_logistic_weights_match_scikit_learn_on_unscaled_columns(oracle, houses, Optimizer):
    X, y = houses[0], houses[1] + np.random.default_rng(1).normal(0, 5e3, 200) > np.median(houses[1])
    theirs = oracle.LogisticRegression(C=0.5, solver="newton-cholesky", tol=1e-12).fit(X, y)
    model = fitted(LogisticRegression(4, l2=2), X, y, Optimizer)
    assert np.allclose(model.coef_, theirs.coef_, rtol=1e-3, atol=1e-6)
    assert np.allclose(model.predict_proba(X), theirs.predict_proba(X), atol=1e-4)


@pytest.mark.parametrize(("load", "classes"), [(datasets.breast_cancer, 2), (datasets.iris, 3)])
def test_logistic_weights_match_scikit_learn_on_the_embedded_data(oracle, load, classes):
    X, y = StandardScaler().fit_transform(load().x_train), load().y_train
    theirs = oracle.LogisticRegression(tol=1e-10, max_iter=1000).fit(X, y)
    model = fitted(LogisticRegression(X.shape[1], classes), X, y)
    assert np.allclose(model.coef_, theirs.coef_, atol=1e-3)
    assert np.allclose(model.intercept_, theirs.intercept_, atol=1e-3)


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
        (lambda: LinearRegression(10**6), "features"),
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
