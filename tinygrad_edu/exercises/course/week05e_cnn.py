"""Train a CNN to 97% on the digits.

Design a convolutional network for images of shape (batch, 1, 8, 8), and train it with your own `fit`. A sound
pattern is Conv2d, BatchNorm2d, ReLU, twice over, with pooling, and then Flatten and Linear. `output_size` from 5c
gives the size for the Linear layer.

The last point or two come from the data. A digit that is moved by one pixel is still the same digit, so shifted
copies are free examples. This is augmentation. Only the training images get it.

The accuracy jumps about from epoch to epoch, because every step is noisy. A last epoch at a tenth of the rate lets
the weights settle, so that the result owes less to luck.
"""

import mytorch as torch
import numpy as np
from mytorch import Tensor, accuracy, fit, nn, optim


def shift(images: np.ndarray, down: int, right: int) -> np.ndarray:
    """Move each image, by -1, 0 or 1 pixels each way. What falls off is lost, and zeros come in."""
    # BEGIN SOLUTION
    height, width = images.shape[2:]
    padded = np.pad(images, [(0, 0), (0, 0), (1, 1), (1, 1)])
    return padded[:, :, 1 - down : 1 - down + height, 1 - right : 1 - right + width]
    # END SOLUTION


def augment(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """Five times the examples: all the images as they are, and moved one pixel down, up, right and left."""
    # BEGIN SOLUTION
    moves = (0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)
    return Tensor(np.concatenate([shift(x.data, *move) for move in moves])), Tensor(np.tile(y.data, 5))
    # END SOLUTION


def make_cnn() -> nn.Module:
    """An untrained network with at least two convolutions and at most 15,000 parameters. It gives 10 scores."""
    # BEGIN SOLUTION
    return nn.Sequential(
        *(nn.Conv2d(1, 16, 3, padding=1), nn.BatchNorm2d(16), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(16, 32, 3, padding=1), nn.BatchNorm2d(32), nn.ReLU()),
        *(nn.Flatten(), nn.Linear(32 * 4 * 4, 10)),
    )
    # END SOLUTION


def train(x: Tensor, y: Tensor, x_val: Tensor, y_val: Tensor) -> nn.Module:
    """Return your CNN, trained. A few epochs are enough: aim for well under a minute."""
    # BEGIN SOLUTION
    model, data = make_cnn(), (*augment(x, y), x_val, y_val)
    optimizer = optim.Adam(model.parameters(), lr=0.003)
    fit(model, optimizer, data, epochs=3, patience=3)
    optimizer.lr /= 10
    fit(model, optimizer, data, epochs=1, patience=1)
    return model
    # END SOLUTION


if __name__ == "__main__":
    from tinygrad_edu.exercises.material import digits

    x, y, x_val, y_val, _, _ = map(torch.tensor, digits(images=True))
    print("validation accuracy", accuracy(train(x, y, x_val, y_val), x_val, y_val))


# CHECKS
# ruff: noqa: E402
# mypy: ignore-errors
from tinygrad_edu.exercises import expect_close, material, random_array, run_on_copies

OFF_LIMITS = ["tinygrad_edu"]
SLOW = {"check_97_percent_on_the_digits": 240}
POINTS = {
    "check_shifting": 3,
    "check_augmenting": 3,
    "check_the_network": 4,
    "check_97_percent_on_the_digits": 10,
}


def _expect_small_cnn(model):
    assert sum(p.ndim == 4 for p in model.parameters()) >= 2, "the network needs at least two convolutions"
    count = sum(p.data.size for p in model.parameters())
    assert count <= 15_000, f"the network has {count:,} parameters"


def check_shifting(student):
    """Pad with one pixel of zeros, and cut out a window. To move the picture down, the window moves up."""
    image = np.array([[[[1.0, 2, 3], [4, 5, 6]]]])
    expect_close(
        "moved down 1, the image", run_on_copies(student.shift, image, 1, 0)[0, 0], [[0, 0, 0], [1, 2, 3]]
    )
    expect_close("moved left 1, the image", student.shift(image, 0, -1)[0, 0], [[2, 3, 0], [5, 6, 0]])
    expect_close("not moved, the image", student.shift(image, 0, 0), image)


def check_augmenting(student):
    """Join the five arrays with np.concatenate, and repeat the labels to match."""
    images = np.pad(random_array(3, 1, 1, 1), [(0, 0), (0, 0), (1, 1), (1, 1)])
    x, y = student.augment(student.torch.tensor(images), student.torch.arange(3))
    assert (x.shape, y.shape) == ((15, 1, 3, 3), (15,)), f"3 examples became shapes {x.shape} and {y.shape}"
    assert np.allclose(x.data.sum((1, 2, 3)), images.sum((1, 2, 3))[y.data]), (
        "images have lost their own labels"
    )
    places = sorted(np.abs(x.data).reshape(15, 9).argmax(1))
    assert places == sorted([1, 3, 4, 5, 7] * 3), "each image should be there once in each of the five places"


def check_the_network(student):
    """Follow the shape through each layer. Most parameters are in the Linear layer, so pool before it."""
    model = student.make_cnn()
    scores = model(student.torch.randn(4, 1, 8, 8))
    assert scores.shape == (4, 10), f"4 images give scores of shape {scores.shape}"
    assert scores.data.min() < 0, "no score is below zero"
    _expect_small_cnn(model)


def check_97_percent_on_the_digits(student):
    """Use batch norm, at least 16 channels and your augmentation, and end with an epoch at a tenth of the rate."""
    *data, x_test, y_test = map(student.torch.tensor, material.digits(images=True))
    model = student.train(*data).eval()
    _expect_small_cnn(model)
    accuracy = np.mean(model(x_test).data.argmax(1) == y_test.data)
    assert accuracy >= 0.97, f"it gets {accuracy:.1%} of the test digits right"


# MISTAKES
# 1 - down : 1 - down + height => 1 + down : 1 + down + height
# The picture moves up when it should move down.

# return padded[:, :, 1 - down => return np.roll(images, (down, right), (2, 3))\n    padded[:, :, 1 - down
# What falls off one edge comes back at the other, as with np.roll. Zeros should come in.

# np.tile(y.data, 5) => np.repeat(y.data, 5)
# The labels are in another order than the images. np.repeat gives 0 0 1 1, and np.tile gives 0 1 0 1.

# nn.Linear(32 * 4 * 4, 10)) => nn.Linear(32 * 4 * 4, 10), nn.ReLU())
# The network ends in a ReLU or a softmax. Cross-entropy wants the raw scores of the last Linear layer.
