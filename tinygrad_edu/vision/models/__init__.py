"""Ready-made networks for images, with torchvision's layer names, so that its pretrained weights fit."""

from typing import NoReturn

from tinygrad_edu.vision.models.alexnet import *
from tinygrad_edu.vision.models.mobilenetv2 import *
from tinygrad_edu.vision.models.pretrained import *
from tinygrad_edu.vision.models.pretrained import list_models
from tinygrad_edu.vision.models.resnet import *
from tinygrad_edu.vision.models.vgg import *


def __getattr__(name: str) -> NoReturn:
    raise AttributeError(f"vision.models has no {name!r}. Its networks are {', '.join(list_models())}.")
