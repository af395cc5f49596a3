import numpy as np
import pytest

import tinygrad_edu
from tinygrad_edu.errors import InputError
from tinygrad_edu.training import metrics


@pytest.fixture
def oracle():
    return pytest.importorskip("sklearn.metrics")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (metrics.mse, "mean_squared_error"),
        (metrics.rmse, "root_mean_squared_error"),
        (metrics.mae, "mean_absolute_error"),
        (metrics.r2, "r2_score"),
    ],
)
def test_regression_metrics_match_scikit_learn(oracle, rng, ours, theirs):
    truth, predicted = rng.normal(size=(2, 50))
    for pair in (truth, predicted), (truth, predicted[:, None]), ([2, 2], [2, 2]), ([2, 2], [1, 2]):
        assert ours(*pair) == pytest.approx(getattr(oracle, theirs)(*pair))


@pytest.mark.parametrize("name", ["precision", "recall", "f1"])
def test_class_metrics_match_scikit_learn(oracle, rng, name):
    ours, theirs = getattr(metrics, name), getattr(oracle, f"{name}_score")
    for rows in 1, 2, 3, 60:
        truth, predicted = rng.integers(2, size=(2, rows))
        assert ours(truth, predicted) == pytest.approx(theirs(truth, predicted, zero_division=0))
    assert ours(truth, predicted, positive=0) == pytest.approx(theirs(truth, predicted, pos_label=0))
    truth, predicted = rng.choice(list("abc"), 60), rng.choice(list("abd"), 60)
    assert ours(truth, predicted) == pytest.approx(theirs(truth, predicted, average="macro", zero_division=0))


def test_accuracy_and_confusion_matrix_match_scikit_learn(oracle, rng):
    truth, predicted = rng.choice(list("abc"), 60), rng.choice(list("abd"), 60)
    assert metrics.accuracy(truth, predicted) == oracle.accuracy_score(truth, predicted)
    for labels in None, ["c", "z", "a"]:
        expected = oracle.confusion_matrix(truth, predicted, labels=labels)
        assert np.array_equal(metrics.confusion_matrix(truth, predicted, labels), expected)


def test_best_threshold_matches_a_search_with_scikit_learn(oracle, rng):
    truth = rng.integers(2, size=80)
    scores = (truth + rng.normal(size=80)).round(1)  # with ties
    best = max((oracle.f1_score(truth, scores >= cut), cut) for cut in np.unique(scores))
    assert metrics.best_threshold(truth, scores) == pytest.approx(best[::-1])


def test_silhouette_matches_scikit_learn(oracle, rng):
    X = rng.normal(size=(1100, 3))  # more than one block
    labels = (X[:, 0] > 0).astype(int)
    labels[0], X[5] = 7, X[6]  # a cluster of one, and a duplicate
    assert metrics.silhouette(X + 1e8, labels) == pytest.approx(oracle.silhouette_score(X, labels), abs=1e-7)


def test_worked_values_from_tensors_and_lists():
    assert metrics.mse(tinygrad_edu.tensor([[1.0], [3.0]], requires_grad=True), [1, 1]) == 2
    assert metrics.accuracy(tinygrad_edu.tensor([[1], [0]]), [1, 1]) == 0.5
    assert metrics.precision(["no", "yes", "no"], ["yes", "yes", "no"]) == 0.5
    assert metrics.silhouette([0, 0, 5, 5], [0, 0, 1, 1]) == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: metrics.mse([1, 2], [1]), "rows differ"),
        (lambda: metrics.mse([1, 2], [1, np.nan]), "nan"),
        (lambda: metrics.accuracy([0, 1], [0.2, 0.9]), "scores, not classes"),
        (lambda: metrics.accuracy(["0", "1"], [0, 1]), "text"),
        (lambda: metrics.f1([0, 1], [0, 1], positive=5), "not among"),
        (lambda: metrics.f1([0, 1], [0, 1], average="micro"), "average"),
        (lambda: metrics.silhouette([1, 2, 3], [0, 0, 0]), "clusters"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
