"""Steps that prepare an image for a model. They take Pillow images, or tensors of shape (..., C, H, W)."""

from tinygrad_edu.module_paths import lend_classes
from tinygrad_edu.vision.transforms import functional
from tinygrad_edu.vision.transforms.augmentation import (
    ColorJitter,
    GaussianBlur,
    RandomAffine,
    RandomApply,
    RandomChoice,
    RandomCrop,
    RandomErasing,
    RandomGrayscale,
    RandomHorizontalFlip,
    RandomResizedCrop,
    RandomRotation,
    RandomVerticalFlip,
)
from tinygrad_edu.vision.transforms.policies import RandAugment, TrivialAugmentWide
from tinygrad_edu.vision.transforms.resampling import InterpolationMode
from tinygrad_edu.vision.transforms.retouching import (
    RandomAdjustSharpness,
    RandomAutocontrast,
    RandomEqualize,
    RandomInvert,
    RandomPosterize,
    RandomSolarize,
)
from tinygrad_edu.vision.transforms.transforms import (
    CenterCrop,
    Compose,
    ConvertImageDtype,
    Grayscale,
    Lambda,
    Normalize,
    Pad,
    PILToTensor,
    Resize,
    ToPILImage,
    ToTensor,
)

lend_classes(__name__, f"{__name__}.transforms")

# fmt: off
__all__ = [
    "CenterCrop", "ColorJitter", "Compose", "ConvertImageDtype", "GaussianBlur", "Grayscale",
    "InterpolationMode", "Lambda", "Normalize", "PILToTensor", "Pad", "RandAugment", "RandomAdjustSharpness",
    "RandomAffine", "RandomApply", "RandomAutocontrast", "RandomChoice", "RandomCrop", "RandomEqualize",
    "RandomErasing", "RandomGrayscale", "RandomHorizontalFlip", "RandomInvert", "RandomPosterize",
    "RandomResizedCrop", "RandomRotation", "RandomSolarize", "RandomVerticalFlip", "Resize", "ToPILImage",
    "ToTensor", "TrivialAugmentWide", "functional",
]
