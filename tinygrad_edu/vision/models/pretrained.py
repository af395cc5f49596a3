"""Weights that torchvision trained on ImageNet, and the `weights=` option of every network."""

from __future__ import annotations

import dataclasses
import enum
import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from tinygrad_edu import nn
from tinygrad_edu.autograd.support.door import is_tensor
from tinygrad_edu.tensor import Tensor
from tinygrad_edu.utils.model_zoo import load_state_dict_from_url
from tinygrad_edu.vision.transforms import InterpolationMode, functional as F

__all__ = ["Weights", "WeightsEnum", "get_model", "get_model_weights", "get_weight", "list_models"]

Network = TypeVar("Network", bound=nn.Module)

CATEGORIES = Path(__file__).with_name("imagenet_classes.txt").read_text(encoding="utf-8").splitlines()[1:]
_NETWORKS: dict[str, tuple[Callable[..., nn.Module], type[WeightsEnum]]] = {}


class ImageClassification(nn.Module):
    """Prepares an image as those were on which the weights were scored."""

    def __init__(
        self,
        *,
        crop_size: int = 224,
        resize_size: int = 256,
        mean: Sequence[float] = (0.485, 0.456, 0.406),
        std: Sequence[float] = (0.229, 0.224, 0.225),
        interpolation: InterpolationMode = InterpolationMode.BILINEAR,
        antialias: bool | None = True,
    ) -> None:
        super().__init__()
        self.crop_size, self.resize_size, self.mean, self.std = (
            [crop_size],
            [resize_size],
            list(mean),
            list(std),
        )
        self.interpolation, self.antialias = interpolation, antialias

    def forward(self, img: Any) -> Tensor:
        img = F.resize(img, self.resize_size, self.interpolation, antialias=self.antialias)
        img = F.center_crop(img, self.crop_size)
        img = F.convert_image_dtype(img if is_tensor(img) else F.pil_to_tensor(img))
        return F.normalize(img, self.mean, self.std)

    def __repr__(self) -> str:
        shown = ("crop_size", "resize_size", "mean", "std", "interpolation")
        return "\n    ".join(["ImageClassification(", *(f"{n}={getattr(self, n)}" for n in shown)]) + "\n)"


@dataclasses.dataclass(eq=False)
class Weights:
    """Where a file of weights is published, how it wants its images, and facts about it."""

    url: str
    transforms: Callable[..., ImageClassification]
    meta: dict[str, Any]


def imagenet(
    file: str, num_params: int, top_1: float, top_5: float, least: int = 1, **preset: Any
) -> Weights:
    """One of torchvision's files, with the accuracies that it reports, for images of side `least` or more."""
    meta = {"categories": CATEGORIES, "num_params": num_params, "min_size": (least, least)}
    meta["_metrics"] = {"ImageNet-1K": {"acc@1": top_1, "acc@5": top_5}}
    transforms = functools.partial(ImageClassification, **preset)
    return Weights(f"https://download.pytorch.org/models/{file}.pth", transforms, meta)


class WeightsEnum(enum.Enum):
    """The published weights of one network. `DEFAULT` is the best of them."""

    def __init__(self, weights: Weights) -> None:
        self.url, self.transforms, self.meta = weights.url, weights.transforms, weights.meta

    @classmethod
    def verify(cls, obj: Any) -> Any:
        """A member, from itself or its name. None stays None."""
        if isinstance(obj, str):
            if (name := obj.removeprefix(f"{cls.__name__}.")) not in cls.__members__:
                raise KeyError(f"{cls.__name__} has no {obj!r}. Choose from {', '.join(cls.__members__)}.")
            return cls[name]
        if obj is not None and not isinstance(obj, cls):
            raise TypeError(f"weights should be None or such as {cls.__name__}.DEFAULT, not {obj!r}")
        return obj

    def get_state_dict(self, *args: Any, **kwargs: Any) -> Any:
        """The weights by name. The arguments are those of `hub.load_state_dict_from_url`."""
        return load_state_dict_from_url(self.url, *args, **{"check_hash": True, **kwargs})

    def __repr__(self) -> str:
        return str(self)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return getattr, (type(self), self.name)


def published(
    choices: type[WeightsEnum], **when_loading: Any
) -> Callable[[Callable[..., Network]], Callable[..., Network]]:
    """Give a function that builds a network the options `weights=`, `pretrained=` and `progress=`."""

    def decorate(untrained: Callable[..., Network]) -> Callable[..., Network]:
        def build(
            weights: Any = None, progress: bool = True, *, pretrained: Any = False, **options: Any
        ) -> Network:
            chosen = weights or pretrained or None
            chosen = choices.verify("IMAGENET1K_V1" if chosen is True else chosen)  # the older spelling
            if chosen is None:
                return untrained(**options)
            if options.get("num_classes", len(CATEGORIES)) != len(CATEGORIES):
                raise ValueError(
                    f"{chosen} has {len(CATEGORIES)} classes, not {options['num_classes']}. "
                    "Leave out num_classes, and then replace the network's last layer."
                )
            network = untrained(**options | when_loading)
            network.load_state_dict(chosen.get_state_dict(progress=progress))
            return network

        vars(functools.update_wrapper(build, untrained)).pop("__wrapped__")  # help() shows the new options
        _NETWORKS[untrained.__name__] = build, choices
        return build

    return decorate


def list_models() -> list[str]:
    """The names of the networks."""
    return sorted(_NETWORKS)


def _named(name: str) -> tuple[Callable[..., nn.Module], type[WeightsEnum]]:
    if name.lower() not in _NETWORKS:
        raise ValueError(f"Unknown model {name}. Choose from {', '.join(list_models())}.")
    return _NETWORKS[name.lower()]


def get_model(name: str, **config: Any) -> nn.Module:
    """`get_model("resnet18", weights="DEFAULT")` is `resnet18(weights="DEFAULT")`."""
    return _named(name)[0](**config)


def get_model_weights(name: str | Callable[..., nn.Module]) -> type[WeightsEnum]:
    """The choice of weights for a network."""
    return _named(name if isinstance(name, str) else name.__name__)[1]


def get_weight(name: str) -> Any:
    """The weights with a full name, such as "ResNet18_Weights.DEFAULT"."""
    return get_model_weights(name.partition("_Weights.")[0]).verify(name)
