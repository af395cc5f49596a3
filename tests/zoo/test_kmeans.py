import numpy as np
import pytest

import tinygrad_edu
from tinygrad_edu.data import datasets
from tinygrad_edu.errors import InputError
from tinygrad_edu.zoo import KMeans, kmeans

BLOBS = np.random.default_rng(0).normal(size=(90, 2)) + np.repeat([[0, 0], [20, 0], [0, 20]], 30, axis=0)


@pytest.mark.parametrize("offset", [0, 1e9])
def test_finds_separate_blobs_even_far_from_the_origin(offset):
    X = BLOBS + offset
    model = KMeans(3).fit(X)
    assert len(set(model.labels_)) == 3
    assert np.array_equal(model.labels_, np.repeat(model.labels_[::30], 30))
    assert np.array_equal(model.predict(X), model.labels_)
    assert np.array_equal(model.predict_proba(X).round(), np.eye(3)[model.labels_])
    assert model.inertia_ == pytest.approx(30 * BLOBS.reshape(3, 30, 2).var(axis=1).sum(), rel=1e-5)


def test_inertia_is_within_one_percent_of_scikit_learns():
    cluster, X = pytest.importorskip("sklearn.cluster"), datasets.digits().x_train
    assert KMeans(10).fit(X).inertia_ == pytest.approx(
        cluster.KMeans(10, n_init=10, random_state=0).fit(X).inertia_, rel=0.01
    )


def test_ends_with_each_centre_at_the_mean_of_its_nearest_points():
    X = np.random.default_rng(0).random((3000, 3))  # more than one block
    model = KMeans(40, restarts=1, tolerance=0).fit(X)
    nearest = np.linalg.norm(X[:, None] - model.cluster_centers_, axis=2).argmin(axis=1)
    assert np.array_equal(model.labels_, nearest)
    assert np.allclose(model.cluster_centers_, [X[nearest == k].mean(axis=0) for k in range(40)])
    assert len(KMeans(40, restarts=1, tolerance=0.5).fit(X).path_) < len(model.path_)


@pytest.mark.parametrize("X", [[0.1] * 6, [0.1, 0.7] * 5])
def test_fewer_different_points_than_clusters(X):
    model = KMeans(4).fit(X)
    assert model.inertia_ == pytest.approx(0)
    assert np.allclose(model.cluster_centers_[model.labels_, 0], X)
    assert np.array_equal(model.predict(X), model.labels_)
    assert np.allclose(model.predict_proba(X).sum(axis=1), 1)


def test_an_empty_cluster_starts_again_from_a_far_point():
    labels = kmeans._lloyd(BLOBS, [np.array([[0.0, 0], [20, 0], [999, 999]])], 20, 0)
    assert np.bincount(labels).tolist() == [30, 30, 30]


def test_follows_manual_seed():
    def centres(seed):
        tinygrad_edu.manual_seed(seed)
        return KMeans(9, restarts=1).fit(BLOBS).cluster_centers_.tolist()

    assert centres(1) == centres(1) != centres(2)


def test_bad_input_is_named():
    with pytest.raises(InputError, match="too few"):
        KMeans(3).fit([1, 2])
    with pytest.raises(InputError, match="at least 1"):
        KMeans(0)
    with pytest.raises(RuntimeError, match="fit"):
        KMeans(2).predict([1])
