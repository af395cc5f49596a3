"""Image data sets, kept in the same folders as torchvision keeps them."""

from tinygrad_edu.vision.datasets.cifar import CIFAR10, CIFAR100
from tinygrad_edu.vision.datasets.fakedata import FakeData
from tinygrad_edu.vision.datasets.folder import DatasetFolder, ImageFolder
from tinygrad_edu.vision.datasets.mnist import KMNIST, MNIST, FashionMNIST
from tinygrad_edu.vision.datasets.vision import VisionDataset

__all__ = [
    "CIFAR10",
    "CIFAR100",
    "KMNIST",
    "MNIST",
    "DatasetFolder",
    "FakeData",
    "FashionMNIST",
    "ImageFolder",
    "VisionDataset",
]
