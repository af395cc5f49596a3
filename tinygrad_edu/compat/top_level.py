"""The top-level names that live above the engine. `tinygrad_edu` loads them when one is first asked for."""

from tinygrad_edu.capturing import CaptureError as CaptureError, capture as capture
from tinygrad_edu.compat.aliases import use_as_torch as use_as_torch
from tinygrad_edu.compat.in_place import *
from tinygrad_edu.compat.legacy import *
from tinygrad_edu.compat.namespaces.func import vmap as vmap
from tinygrad_edu.compat.precision import *
from tinygrad_edu.compat.switches import *
from tinygrad_edu.nn.functional import (
    conv1d as conv1d,
    conv2d as conv2d,
    conv_transpose2d as conv_transpose2d,
    cosine_similarity as cosine_similarity,
    max_pool2d as max_pool2d,
)
from tinygrad_edu.serialization import load as load, save as save
