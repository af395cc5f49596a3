"""A deep learning framework to read, step through and teach with. It is used like PyTorch."""

import importlib as _importlib
import os as _os
from math import e, inf, nan, pi
from typing import TYPE_CHECKING as _TYPE_CHECKING
from typing import Any as _Any

__version__ = "0.1.0"

# In a checkout nn/, optim/ and zoo/ lie beside this folder. Installing moves them inside it.
if not _os.path.isdir(_os.path.join(__path__[0], "nn")):
    __path__.append(_os.path.dirname(__path__[0]))

from tinygrad_edu import autograd  # first, because the import cycle of Op and Tensor starts from here

# isort: split
from tinygrad_edu import dtypes, linalg, random
from tinygrad_edu.autograd.mode import enable_grad, inference_mode, is_grad_enabled, no_grad, set_grad_enabled
from tinygrad_edu.autograd.op import is_tensor
from tinygrad_edu.devices import device
from tinygrad_edu.dtypes import (
    can_cast,
    dtype,
    finfo,
    float16,
    float32,
    float64,
    get_default_dtype,
    iinfo,
    int8,
    int16,
    int32,
    int64,
    promote_types,
    set_default_dtype,
    uint8,
)
from tinygrad_edu.generator import Generator, default_generator, initial_seed, manual_seed, seed
from tinygrad_edu.mistakes.warning import MistakeWarning
from tinygrad_edu.ops.activations import log_softmax, relu, sigmoid, softmax
from tinygrad_edu.ops.arithmetic import add, mul, neg, pow, reciprocal, square, sub
from tinygrad_edu.ops.choose import (
    clamp,
    clamp_max,
    clamp_min,
    masked_fill,
    maximum,
    minimum,
    nan_to_num,
    tril,
    triu,
    where,
)
from tinygrad_edu.ops.compare import (
    all,
    allclose,
    any,
    bitwise_and,
    bitwise_not,
    bitwise_or,
    bitwise_xor,
    eq,
    equal,
    ge,
    gt,
    isclose,
    isfinite,
    isin,
    isinf,
    isnan,
    le,
    logical_and,
    logical_not,
    logical_or,
    logical_xor,
    lt,
    ne,
)
from tinygrad_edu.ops.composite import addcdiv, addcmul, is_floating_point, lerp, logaddexp, logit, numel
from tinygrad_edu.ops.counting import (
    bincount,
    bucketize,
    count_nonzero,
    histc,
    histogram,
    nonzero,
    searchsorted,
    unique,
)
from tinygrad_edu.ops.creation import (
    arange,
    as_tensor,
    empty,
    empty_like,
    eye,
    from_numpy,
    full,
    full_like,
    linspace,
    logspace,
    ones,
    ones_like,
    tensor,
    zeros,
    zeros_like,
)
from tinygrad_edu.ops.einsum import einsum
from tinygrad_edu.ops.elementary import (
    abs,
    acos,
    asin,
    atan,
    atan2,
    atanh,
    cos,
    cosh,
    erf,
    exp,
    expm1,
    log,
    log1p,
    log2,
    log10,
    rsqrt,
    sin,
    sinh,
    sqrt,
    tan,
    tanh,
)
from tinygrad_edu.ops.indexing import (
    gather,
    index_add,
    index_fill,
    index_select,
    masked_select,
    scatter,
    scatter_add,
    take,
    take_along_dim,
)
from tinygrad_edu.ops.join import (
    cat,
    column_stack,
    flip,
    hstack,
    meshgrid,
    repeat_interleave,
    roll,
    stack,
    tile,
    vstack,
)
from tinygrad_edu.ops.matmul import addmm, bmm, dot, matmul, mm, mv, outer
from tinygrad_edu.ops.matrices import det, diag, trace
from tinygrad_edu.ops.operands import result_type
from tinygrad_edu.ops.order import argmax, argmin, argsort, max, median, min, quantile, sort, topk
from tinygrad_edu.ops.reduce import amax, amin, logsumexp, mean, nanmean, nansum, prod, sum
from tinygrad_edu.ops.rounding import ceil, div, floor, floor_divide, fmod, remainder, round, sign, trunc
from tinygrad_edu.ops.scan import cumprod, cumsum, diff
from tinygrad_edu.ops.statistics import cdist, norm, std, var
from tinygrad_edu.ops.views import (
    broadcast_shapes,
    broadcast_tensors,
    chunk,
    clone,
    diagonal,
    flatten,
    movedim,
    narrow,
    permute,
    reshape,
    select,
    split,
    squeeze,
    t,
    transpose,
    unbind,
    unflatten,
    unsqueeze,
)
from tinygrad_edu.printing import set_printoptions
from tinygrad_edu.random import (
    bernoulli,
    get_rng_state,
    multinomial,
    normal,
    rand,
    rand_like,
    randint,
    randint_like,
    randn,
    randn_like,
    randperm,
    set_rng_state,
)
from tinygrad_edu.size import Size
from tinygrad_edu.tensor import Tensor

# Other names that PyTorch has for the same things.
bool = dtypes.bool_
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
swapaxes = swapdims = transpose
moveaxis = movedim

# What surrounds the engine is imported on first use, which keeps `import tinygrad_edu` quick.
_SUBMODULES = (
    "nn",
    "optim",
    "zoo",
    "utils",
    "distributions",
    "data",
    "training",
    "plots",
    "debug",
    "vision",
    "exercises",
    "compat",
)

if _TYPE_CHECKING:
    from tinygrad_edu import nn, optim
else:

    def __getattr__(name: str) -> _Any:
        if name in _SUBMODULES:
            return _importlib.import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
