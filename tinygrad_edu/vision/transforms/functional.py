"""The transforms as functions. None of them draws random numbers."""

from tinygrad_edu.vision.transforms.color import (
    adjust_brightness,
    adjust_contrast,
    adjust_hue,
    adjust_saturation,
    erase,
    normalize,
    rgb_to_grayscale,
)
from tinygrad_edu.vision.transforms.conversion import (
    convert_image_dtype,
    get_dimensions,
    get_image_num_channels,
    get_image_size,
    pil_to_tensor,
    to_pil_image,
    to_tensor,
)
from tinygrad_edu.vision.transforms.filters import (
    adjust_sharpness,
    autocontrast,
    equalize,
    gaussian_blur,
    invert,
    posterize,
    solarize,
)
from tinygrad_edu.vision.transforms.framing import center_crop, crop, hflip, pad, vflip
from tinygrad_edu.vision.transforms.resampling import InterpolationMode, affine, resize, resized_crop, rotate

to_grayscale = rgb_to_grayscale

# fmt: off
__all__ = [
    "InterpolationMode", "adjust_brightness", "adjust_contrast", "adjust_hue", "adjust_saturation",
    "adjust_sharpness", "affine", "autocontrast", "center_crop", "convert_image_dtype", "crop", "equalize",
    "erase", "gaussian_blur", "get_dimensions", "get_image_num_channels", "get_image_size", "hflip", "invert",
    "normalize", "pad", "pil_to_tensor", "posterize", "resize", "resized_crop", "rgb_to_grayscale", "rotate",
    "solarize", "to_grayscale", "to_pil_image", "to_tensor", "vflip",
]
