"""A deep learning framework to read, step through and teach with. It is used like PyTorch."""

import importlib as _importlib
import os as _os
import typing as _typing
from math import e as e, inf as inf, nan as nan, pi as pi

__version__ = "0.1.0"

# In a checkout nn/, optim/ and zoo/ lie beside this folder. Installing moves them inside it.
if not _os.path.isdir(_os.path.join(__path__[0], "nn")):
    __path__.append(_os.path.dirname(__path__[0]))

from tinygrad_edu.tensor import Tensor as Tensor  # first, so that the function `tensor` replaces the module

# isort: split
from tinygrad_edu import (
    autograd as autograd,
    dtypes as dtypes,
    linalg as linalg,
    mistakes as mistakes,
    module_paths as _module_paths,
    random as random,
)
from tinygrad_edu.autograd.mode import *
from tinygrad_edu.autograd.support.door import is_tensor as is_tensor
from tinygrad_edu.autograd.support.layout import (
    channels_last as channels_last,
    contiguous_format as contiguous_format,
    memory_format as memory_format,
    preserve_format as preserve_format,
    strided as strided,
)
from tinygrad_edu.devices import device as device
from tinygrad_edu.dtypes import *
from tinygrad_edu.generator import (
    Generator as Generator,
    default_generator as default_generator,
    initial_seed as initial_seed,
    manual_seed as manual_seed,
    seed as seed,
)
from tinygrad_edu.mistakes.warning import MistakeWarning as MistakeWarning
from tinygrad_edu.ops.activations import *
from tinygrad_edu.ops.choose import *
from tinygrad_edu.ops.compare import *
from tinygrad_edu.ops.creation import *
from tinygrad_edu.ops.elementary import *
from tinygrad_edu.ops.join import *
from tinygrad_edu.ops.matmul import *
from tinygrad_edu.ops.more import decompositions as _decompositions
from tinygrad_edu.ops.more.composite import *
from tinygrad_edu.ops.more.counting import *
from tinygrad_edu.ops.more.cumulative import *
from tinygrad_edu.ops.more.distances import *
from tinygrad_edu.ops.more.eigen import imag as imag, real as real
from tinygrad_edu.ops.more.einsum import *
from tinygrad_edu.ops.more.gather_scatter import *
from tinygrad_edu.ops.more.matrices import *
from tinygrad_edu.ops.more.products import *
from tinygrad_edu.ops.more.rounding import *
from tinygrad_edu.ops.more.sorting import *
from tinygrad_edu.ops.more.special import *
from tinygrad_edu.ops.more.splitting import *
from tinygrad_edu.ops.more.statistics import *
from tinygrad_edu.ops.more.trigonometry import *
from tinygrad_edu.ops.operands import *
from tinygrad_edu.ops.operators import *
from tinygrad_edu.ops.powers import *
from tinygrad_edu.ops.reduce import *
from tinygrad_edu.ops.views import *
from tinygrad_edu.printing import set_printoptions as set_printoptions
from tinygrad_edu.random import (
    bernoulli as bernoulli,
    get_rng_state as get_rng_state,
    multinomial as multinomial,
    normal as normal,
    poisson as poisson,
    rand as rand,
    rand_like as rand_like,
    randint as randint,
    randint_like as randint_like,
    randn as randn,
    randn_like as randn_like,
    randperm as randperm,
    set_rng_state as set_rng_state,
)
from tinygrad_edu.size import Size as Size

# Other names that PyTorch has for the same things.
bool = dtypes.bool_
svd = _decompositions.svd_with_v
inverse = linalg.inv
pinverse = linalg.pinv
broadcast_to = Tensor.expand
short = int16
int = int32
long = int64
half = float16
float = float32
double = float64
subtract = sub
multiply = mul
negative = neg
clip = clamp
not_equal = ne
less = lt
less_equal = le
greater = gt
greater_equal = ge
absolute = abs
arcsin = asin
arccos = acos
arctan = atan
arctan2 = atan2
arctanh = atanh
concat = concatenate = cat
divide = true_divide = div
swapdims = transpose
arcsinh = asinh
arccosh = acosh
sgn = sign
ger = outer
row_stack = vstack
detach = Tensor.detach
is_complex = Tensor.is_complex
moveaxis = movedim
newaxis = None

# What surrounds the engine is imported on first use, which keeps `import tinygrad_edu` quick.
if _typing.TYPE_CHECKING:
    from tinygrad_edu import (
        compat as compat,
        data as data,
        debug as debug,
        distributions as distributions,
        exercises as exercises,
        nn as nn,
        optim as optim,
        plots as plots,
        rl as rl,
        serialization as serialization,
        training as training,
        utils as utils,
        vision as vision,
        zoo as zoo,
    )
    from tinygrad_edu.compat.namespaces import (
        accelerator as accelerator,
        amp as amp,
        backends as backends,
        cuda as cuda,
        distributed as distributed,
        func as func,
        functional as functional,
        hub as hub,
        jit as jit,
        mps as mps,
        multiprocessing as multiprocessing,
        onnx as onnx,
        special as special,
        testing as testing,
        version as version,
        xpu as xpu,
    )
    from tinygrad_edu.compat.top_level import *
else:

    def _submodules() -> set[str]:
        found = {entry.removesuffix(".py") for entry in (*_os.listdir(__path__[0]), *_module_paths.MOVED)}
        return {"nn", "optim", "zoo", *(name for name in found if name.isidentifier() and name[0] != "_")}

    def _top_level() -> dict[str, _typing.Any]:
        names = vars(_importlib.import_module(f"{__name__}.compat.top_level"))
        return {name: value for name, value in names.items() if name[0] != "_"}

    def __getattr__(name: str) -> _typing.Any:
        if name == "__all__":  # for `from torch import *`, which must not bring the zoo or the course tools
            ours = {"compat", "data", "debug", "exercises", "plots", "rl", "training", "vision", "zoo"}
            return [each for each in __dir__() if each[0] != "_" and each not in ours]
        if name in _submodules() or name in _module_paths.MOVED:
            return _importlib.import_module(f"{__name__}.{name}")
        if name[0] != "_" and name in _top_level():
            return globals().setdefault(name, _top_level()[name])
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*_submodules(), *_top_level(), *globals()})
