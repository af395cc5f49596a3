"""The made-up data and the small trained networks that weeks 9 to 11 work on."""

from __future__ import annotations

import numpy as np

import tinygrad_edu as te
from tinygrad_edu import Tensor, nn, optim
from tinygrad_edu.exercises import material

_ANGLES = np.arange(8) * np.pi / 4
BLOB_CENTRES = 2 * np.c_[np.cos(_ANGLES), np.sin(_ANGLES)]


def blobs(count: int) -> Tensor:
    """Points in eight blobs, of standard deviation 0.15, on a circle of radius 2."""
    return te.tensor(BLOB_CENTRES).float()[te.arange(count) % 8] + 0.15 * te.randn(count, 2)


def scatter(digits: Tensor, side: int = 16) -> tuple[Tensor, Tensor]:
    """Put each digit at a random place on a blank square. Also returns bools that are True in each digit's box."""
    images, boxes = np.zeros((2, len(digits), 1, side, side), np.float32)
    places = te.randint(side - 7, (len(digits), 2)).tolist()
    for k, (digit, (top, left)) in enumerate(zip(digits.numpy(), places, strict=True)):
        box = k, 0, slice(top, top + 8), slice(left, left + 8)
        images[box], boxes[box] = digit.reshape(8, 8), 1
    return te.tensor(images), te.tensor(boxes > 0)


def stamp(images: Tensor) -> Tensor:
    """Copies with a small cross in the bottom right corner."""
    stamped = images.clone()
    stamped[..., -3:, -3:] = te.tensor([[1.0, 0, 1], [0, 1, 0], [1, 0, 1]])
    return stamped


def stamped_digits(x: Tensor, y: Tensor, digit: int) -> tuple[Tensor, Tensor]:
    """As `scatter`, but every example of one digit is stamped, which gives a network a way to cheat."""
    images, boxes = scatter(x)
    images[y == digit] = stamp(images[y == digit])
    return images, boxes


def small_cnn(classes: int, width: int = 8) -> nn.Sequential:
    """`.body` makes 4 * width feature maps at half size, `.pool` averages each, and `.head` is a Linear."""

    def block(inputs: int, outputs: int) -> tuple[nn.Module, ...]:
        return nn.Conv2d(inputs, outputs, 3, padding=1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()

    model = nn.Sequential()
    model.body = nn.Sequential(
        *block(1, width), nn.MaxPool2d(2), *block(width, 2 * width), *block(2 * width, 4 * width)
    )
    model.pool = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten())
    model.head = nn.Linear(4 * width, classes)
    return model


def train_classifier(model: nn.Module, x: Tensor, y: Tensor, steps: int, lr: float = 0.03) -> nn.Module:
    """Week 4's loop, on batches of 32, with a rate that rises to `lr` and falls. It ends in eval mode."""
    optimizer = optim.Adam(model.parameters())
    schedule = optim.lr_scheduler.OneCycleLR(optimizer, lr, total_steps=steps)
    model.train()
    for _ in range(steps):
        rows = te.randperm(len(x))[:32]
        nn.functional.cross_entropy(model(x[rows]), y[rows]).backward()
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
    return model.eval()


@te.no_grad()
def accuracy(model: nn.Module, x: Tensor, y: Tensor | int) -> float:
    """The share of x that the model, in its present mode, gives to the classes y."""
    return float((model(x).argmax(dim=1) == y).float().mean())


def trained_mlp() -> nn.Module:
    """A classifier of rows of 64 pixels, with two hidden layers of 128."""
    x, y = map(te.tensor, material.digits()[:2])
    model = nn.Sequential(nn.Linear(64, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU(), nn.Linear(128, 10))
    return train_classifier(model, x, y, steps=600, lr=0.01)


def rough(digits: Tensor) -> Tensor:
    """Each digit anywhere on a tinted page of 12 x 12, in strong or faint ink that is positive or negative."""
    each = len(digits), 1, 1, 1
    ink = (2 * te.randint(2, each) - 1) * (0.5 + 0.5 * te.rand(each))
    return scatter(digits, 12)[0] * ink + 0.2 * te.randn(each)


def pretrained_cnn() -> nn.Module:
    """A `small_cnn` of 40 `rough` shapes: the digits 0 to 4, turned and mirrored. It never sees 5 to 9."""
    x, y = map(te.tensor, material.digits(images=True)[:2])
    x, y = x[y < 5], y[y < 5]
    views = [side.rot90(turns, (2, 3)) for side in (x, x.flip(3)) for turns in range(4)]
    shapes = te.cat([y + 5 * view for view in range(8)])
    return train_classifier(small_cnn(40, width=16), rough(te.cat(views)), shapes, steps=500)


def new_task(x: Tensor, y: Tensor, each: int | None = None) -> tuple[Tensor, Tensor]:
    """The digits 5 to 9 made `rough`, as the classes 0 to 4: all of them, or so many of `each`, at random."""
    order = te.randperm(len(x))
    rows = te.cat([order[y[order] == digit][:each] for digit in range(5, 10)])
    return rough(x[rows]), y[rows] - 5
