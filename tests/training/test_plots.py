import numpy as np
import pytest

from tinygrad_edu import nn, plots
from tinygrad_edu.errors import InputError
from tinygrad_edu.training import History

pytest.importorskip("matplotlib")

POINTS = np.random.default_rng(0).normal(size=(30, 2))
SIDES = (POINTS[:, 0] > 0).astype(int)


def test_loss_curve_is_logarithmic_only_when_positive():
    (axes,) = plots.loss_curve(History([3, 2, 1], [4, 3, 3.5], best_epoch=2)).axes
    assert axes.get_yscale() == "log"
    assert [line.get_label() for line in axes.lines] == ["training", "validation", "weights kept"]
    assert plots.loss_curve([1, 0, -1]).axes[0].get_yscale() == "linear"


def test_return_curve_has_a_running_mean():
    assert plots.return_curve([0, 2, 4], window=2).axes[0].lines[1].get_ydata().tolist() == [0, 1, 3]


def test_decision_boundary_takes_any_labels_and_keeps_names_as_text(tmp_path):
    names = np.array([r"$\bad{$", "_hidden"])
    figure = plots.decision_boundary(lambda x: names[(x[:, 0] > 0) * 1], POINTS, names[SIDES], names)
    assert len(figure.axes[0].get_legend().texts) == 2
    plots.save(figure, tmp_path / "plot.png")
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(InputError, match="two features"):
        plots.decision_boundary(None, np.ones((3, 3)), [0, 1, 0])


@pytest.mark.parametrize("features", [1, 2, 5])
def test_centroid_paths_draws_a_path_and_an_end_for_each_cluster(features):
    x = np.random.default_rng(0).normal(size=(30, features))
    lines = plots.centroid_paths(x, SIDES, x[:8].reshape(4, 2, features)).axes[0].lines
    assert [len(line.get_xdata()) for line in lines] == [4, 1, 4, 1]


def test_weight_histogram_counts_every_parameter():
    assert plots.weight_histogram(nn.Linear(4, 3)).axes[0].patches[0].get_data().values.sum() == 15


def test_predicted_against_true_has_the_truth_along_the_bottom():
    assert plots.predicted_against_true([1, 2], [3, 4]).axes[0].collections[0].get_offsets().tolist() == [
        [1, 3],
        [2, 4],
    ]


def test_confusion_matrix_has_true_classes_in_rows():
    texts = plots.confusion_matrix([[5, 2], [0, 1234567]], ["a", "b"]).axes[0].texts
    assert {text.get_text(): text.get_position() for text in texts} == {
        "5": (0, 0),
        "2": (1, 0),
        "1234567": (1, 1),
    }


def test_images_are_laid_out_row_by_row():
    images = np.arange(5).reshape(5, 1, 1, 1) * np.ones((1, 1, 2, 3))
    sheet = plots.samples(images, columns=3).axes[0].images[0].get_array()
    assert (sheet[1::4, 1::5] * 4).tolist() == [[0, 1, 2], [3, 4, 4]]
    assert plots.reconstructions(images, images.reshape(5, 6)).axes[0].images[0].get_array().shape == (8, 25)
