"""Empty. Many programs import torchvision's `models` without using one, and those can run."""

from typing import NoReturn


def __getattr__(name: str) -> NoReturn:
    raise AttributeError(
        f"vision.models has no {name!r}: tinygrad_edu has none of torchvision's ready-made networks. "
        "Build one from nn layers. Weights from PyTorch can be loaded from a safetensors file."
    )
