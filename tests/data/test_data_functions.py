import numpy as np
import pytest

import tinygrad_edu
from tinygrad_edu import data
from tinygrad_edu.errors import InputError

ROWS = [[1.0, 10.0], [2.0, 30.0], [4.0, 20.0], [8.0, 50.0], [9.0, 40.0]]


@pytest.fixture(params=["list", "array", "tensor", "frame"])
def rows(request):
    if request.param == "frame":
        return pytest.importorskip("pandas").DataFrame(ROWS, index=[9, 7, 5, 3, 1])
    makers = {"list": list, "array": np.array, "tensor": lambda r: tinygrad_edu.tensor(r, requires_grad=True)}
    return makers[request.param](ROWS)


def test_every_container_goes_in(rows):
    array = np.array(ROWS)
    assert data.as_matrix(rows).tolist() == ROWS
    assert data.as_matrix(data.chronological_split(rows)[1]).tolist() == ROWS[-1:]
    assert data.as_matrix(data.train_test_split(rows)[0]).tolist() == data.train_test_split(array)[0].tolist()
    for step in data.StandardScaler, data.MedianFiller, data.IQRReplacer:
        assert np.array_equal(step().fit_transform(rows), step().fit_transform(array))
    assert data.sliding_windows(rows, 2).y.tolist() == [4, 8, 9]
    assert data.polynomial_features(rows)[0][1].tolist() == [2, 30, 4, 60, 900]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: data.as_matrix([[1, 2], [3]]), "differ in length"),
        (lambda: data.as_matrix([[1, 2], [3, np.nan]]), r"X\[1, 1\] is nan"),
        (lambda: data.as_matrix([[np.inf]], allow_missing=True), "is inf"),
        (lambda: data.as_matrix([["a"]]), "must hold numbers"),
        (lambda: data.StandardScaler().fit([1, -1e200]), "too large"),
        (lambda: data.as_matrix([]), "empty"),
        (lambda: data.as_matrix(np.ones((2, 2, 2))), "Reshape"),
        (lambda: data.as_matrix(ROWS, columns=3), "2 columns, but 3"),
        (lambda: data.as_vector(ROWS), "one value per example"),
        (lambda: data.as_labels(["a", None]), "missing"),
        (lambda: data.as_labels(["a", float("nan")]), "missing"),
        (lambda: data.train_test_split(ROWS, [1, 2]), "array 1 has 5, array 2 has 2"),
        (lambda: data.train_test_split([1, 2, 3]), "too few rows"),
        (lambda: data.train_test_split(ROWS, test_size=20), "fraction"),
        (lambda: data.train_test_split(ROWS, stratify=range(5)), "too few"),
        (lambda: data.sliding_windows(ROWS, 5), "no unbroken run of 6"),
        (lambda: data.sliding_windows(ROWS, 2, "z"), "no column 'z'"),
        (lambda: data.polynomial_features(np.ones((2, 300)), 9), "limit"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_pandas_own_missing_value():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"a": pandas.array([1, None, 5], dtype="Int64"), "b": [True, False, True]})
    assert data.MedianFiller().fit_transform(frame).tolist() == [[1, 1], [3, 0], [5, 1]]


def test_the_test_part_is_the_start_of_a_seeded_shuffle():
    train, test = data.split_indices(569, seed=42)
    assert [*test, *train] == np.random.default_rng(42).permutation(569).tolist()
    assert len(test) == 113
    assert len(data.split_indices(100, 0.29)[1]) == 29


@pytest.mark.parametrize("seed", range(5))
def test_stratified_split_keeps_shares_and_rare_classes(seed):
    labels = np.repeat(["a", "b", "c", "alone"], [700, 250, 49, 1])
    train, test = data.split_indices(1000, 0.2, seed, labels)
    assert sorted([*train, *test]) == list(range(1000))
    assert [np.sum(labels[test] == name) for name in ("a", "b", "c", "alone")] == [140, 50, 10, 0]


def test_scaler_uses_training_statistics_and_survives_constant_columns():
    train = np.column_stack([np.arange(7.0), np.full(7, 0.1), 1e-20 * np.arange(7)])
    scaler = data.StandardScaler().fit(train)
    assert np.allclose(scaler.transform([[5, 0.1, 1e-20], [3, 1.1, 3e-20]]), [[1, 0, -1], [0, 1, 0]])
    assert np.allclose(scaler.inverse_transform(scaler.transform(train)), train)
    with pytest.raises(RuntimeError, match="fit"):
        data.StandardScaler().transform(train)


def test_median_fill_leaves_its_input_alone():
    train = np.array([[1, np.nan], [np.nan, np.nan], [2, np.nan], [9, np.nan]])
    assert data.MedianFiller().fit_transform(train).tolist() == [[1, 0], [2, 0], [2, 0], [9, 0]]
    assert np.isnan(train[1, 0])


def test_iqr_replaces_outliers_but_spares_a_mostly_constant_column():
    train = np.column_stack([[1, 2, 3, 4, 100], [0, 0, 0, 0, 7]])
    assert data.IQRReplacer().fit_transform(train).T.tolist() == [[1, 2, 3, 4, 3], [0, 0, 0, 0, 7]]


def test_windows_do_not_cross_gaps():
    times = np.array([0, 1, 2, 3, 10, 11, 12, 20, 21])
    windows = data.sliding_windows(np.column_stack([times, -times]), 2, "b", times=times, names=["a", "b"])
    assert windows.X.tolist() == [[0, 1, 0, -1], [1, 2, -1, -2], [10, 11, -10, -11]]
    assert windows.y.tolist() == [-2, -3, -12]
    assert windows.rows.tolist() == [2, 3, 6]
    assert windows.names == ["a[t-2]", "a[t-1]", "b[t-2]", "b[t-1]"]


def test_windows_with_a_longer_horizon():
    X, y, names, _ = data.sliding_windows(range(6), 2, horizon=3)
    assert (X.tolist(), y.tolist(), names) == ([[0, 1], [1, 2]], [4, 5], ["x0[t-4]", "x0[t-3]"])


def test_windows_take_times_as_dates():
    days = np.array(["2020-01-30", "2020-01-31", "2020-02-01", "2020-02-05"], dtype="datetime64[s]")
    assert data.sliding_windows([1, 2, 3, 4], 1, times=days).y.tolist() == [2, 3]


@pytest.mark.parametrize("interaction_only", [False, True])
def test_polynomial_features_match_scikit_learn(interaction_only):
    preprocessing = pytest.importorskip("sklearn.preprocessing")
    X = np.random.default_rng(0).normal(size=(6, 4))
    oracle = preprocessing.PolynomialFeatures(3, interaction_only=interaction_only, include_bias=False)
    features, names = data.polynomial_features(X, 3, interaction_only=interaction_only)
    assert np.allclose(features, oracle.fit_transform(X))
    assert names == [name.replace(" ", "*") for name in oracle.get_feature_names_out()]
