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
# `tinygrad_edu.cuda` and its kin exist only for PyTorch's sake, so their files are kept out of the way.
__path__.insert(1, _os.path.join(__path__[0], "compat", "namespaces"))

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
newaxis = None

# What surrounds the engine is imported on first use, which keeps `import tinygrad_edu` quick.
_SUBMODULES = (
    "nn", "optim", "utils", "distributions", "serialization",
    "zoo", "data", "training", "plots", "debug", "vision", "rl", "exercises", "compat",
    "accelerator", "amp", "backends", "cuda", "distributed", "jit", "mps", "multiprocessing", "onnx",
    "testing", "version", "xpu",
)  # fmt: skip
_NAMES_IN = {
    "serialization": ("load", "save"),
    "compat.aliases": ("use_as_torch",),
    "compat.legacy": (
        "BoolTensor", "ByteTensor", "CharTensor", "DoubleTensor", "FloatTensor", "HalfTensor", "IntTensor",
        "LongTensor", "ShortTensor", "set_default_tensor_type", "typename",
    ),
    "compat.precision": ("GradScaler", "autocast", "bfloat16"),
    "compat.settings": (
        "are_deterministic_algorithms_enabled", "compile", "get_default_device", "get_num_threads",
        "get_float32_matmul_precision", "set_default_device", "set_float32_matmul_precision",
        "set_num_interop_threads", "set_num_threads", "use_deterministic_algorithms",
    ),
}  # fmt: skip
_HOME_OF = {name: module for module, names in _NAMES_IN.items() for name in names}

if _TYPE_CHECKING:  # the same names, for editors and type checkers
    from tinygrad_edu import compat as compat
    from tinygrad_edu import data as data
    from tinygrad_edu import debug as debug
    from tinygrad_edu import distributions, nn, optim, utils
    from tinygrad_edu import exercises as exercises
    from tinygrad_edu import plots as plots
    from tinygrad_edu import rl as rl
    from tinygrad_edu import serialization as serialization
    from tinygrad_edu import training as training
    from tinygrad_edu import vision as vision
    from tinygrad_edu import zoo as zoo
    from tinygrad_edu.compat.aliases import use_as_torch
    from tinygrad_edu.compat.legacy import (
        BoolTensor,
        ByteTensor,
        CharTensor,
        DoubleTensor,
        FloatTensor,
        HalfTensor,
        IntTensor,
        LongTensor,
        ShortTensor,
        set_default_tensor_type,
        typename,
    )
    from tinygrad_edu.compat.namespaces import (
        accelerator,
        amp,
        backends,
        cuda,
        distributed,
        jit,
        mps,
        multiprocessing,
        onnx,
        testing,
        version,
        xpu,
    )
    from tinygrad_edu.compat.precision import GradScaler, autocast, bfloat16
    from tinygrad_edu.compat.settings import (
        are_deterministic_algorithms_enabled,
        compile,
        get_default_device,
        get_float32_matmul_precision,
        get_num_threads,
        set_default_device,
        set_float32_matmul_precision,
        set_num_interop_threads,
        set_num_threads,
        use_deterministic_algorithms,
    )
    from tinygrad_edu.serialization import load, save
else:

    def __getattr__(name: str) -> _Any:
        if name in _SUBMODULES:
            return _importlib.import_module(f"{__name__}.{name}")
        if name in _HOME_OF:
            globals()[name] = getattr(_importlib.import_module(f"{__name__}.{_HOME_OF[name]}"), name)
            return globals()[name]
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *_SUBMODULES, *_HOME_OF})


__all__ = [
    "BoolTensor", "ByteTensor", "CharTensor", "DoubleTensor", "FloatTensor", "Generator", "GradScaler",
    "HalfTensor", "IntTensor", "LongTensor", "MistakeWarning", "ShortTensor", "Size", "Tensor", "abs",
    "absolute", "accelerator", "acos", "add", "addcdiv", "addcmul", "addmm", "all", "allclose", "amax",
    "amin", "amp", "any", "arange", "arccos", "arcsin", "arctan", "arctan2", "arctanh",
    "are_deterministic_algorithms_enabled", "argmax", "argmin", "argsort", "as_tensor", "asin", "atan",
    "atan2", "atanh", "autocast", "autograd", "backends", "bernoulli", "bfloat16", "bincount", "bitwise_and",
    "bitwise_not", "bitwise_or", "bitwise_xor", "bmm", "bool", "broadcast_shapes", "broadcast_tensors",
    "broadcast_to", "bucketize", "can_cast", "cat", "cdist", "ceil", "chunk", "clamp", "clamp_max",
    "clamp_min", "clip", "clone", "column_stack", "compile", "concat", "concatenate", "cos", "cosh",
    "count_nonzero", "cuda", "cumprod", "cumsum", "default_generator", "det", "device", "diag", "diagonal",
    "diff", "distributed", "distributions", "div", "divide", "dot", "double", "dtype", "dtypes", "e",
    "einsum", "empty", "empty_like", "enable_grad", "eq", "equal", "erf", "exp", "expm1", "eye", "finfo",
    "flatten", "flip", "float", "float16", "float32", "float64", "floor", "floor_divide", "fmod",
    "from_numpy", "full", "full_like", "gather", "ge", "get_default_device", "get_default_dtype",
    "get_float32_matmul_precision", "get_num_threads", "get_rng_state", "greater", "greater_equal", "gt",
    "half", "histc", "histogram", "hstack", "iinfo", "index_add", "index_fill", "index_select", "inf",
    "inference_mode", "initial_seed", "int", "int16", "int32", "int64", "int8", "inverse",
    "is_floating_point", "is_grad_enabled", "is_tensor", "isclose", "isfinite", "isin", "isinf", "isnan",
    "jit", "le", "lerp", "less", "less_equal", "linalg", "linspace", "load", "log", "log10", "log1p", "log2",
    "log_softmax", "logaddexp", "logical_and", "logical_not", "logical_or", "logical_xor", "logit",
    "logspace", "logsumexp", "long", "lt", "manual_seed", "masked_fill", "masked_select", "matmul", "max",
    "maximum", "mean", "median", "meshgrid", "min", "minimum", "mm", "moveaxis", "movedim", "mps", "mul",
    "multinomial", "multiply", "multiprocessing", "mv", "nan", "nan_to_num", "nanmean", "nansum", "narrow",
    "ne", "neg", "negative", "newaxis", "nn", "no_grad", "nonzero", "norm", "normal", "not_equal", "numel",
    "ones", "ones_like", "onnx", "optim", "outer", "permute", "pi", "pinverse", "pow", "prod",
    "promote_types", "quantile", "rand", "rand_like", "randint", "randint_like", "randn", "randn_like",
    "random", "randperm", "reciprocal", "relu", "remainder", "repeat_interleave", "reshape", "result_type",
    "roll", "round", "rsqrt", "save", "scatter", "scatter_add", "searchsorted", "seed", "select",
    "set_default_device", "set_default_dtype", "set_default_tensor_type", "set_float32_matmul_precision",
    "set_grad_enabled", "set_num_interop_threads", "set_num_threads", "set_printoptions", "set_rng_state",
    "short", "sigmoid", "sign", "sin", "sinh", "softmax", "sort", "split", "sqrt", "square", "squeeze",
    "stack", "std", "sub", "subtract", "sum", "swapaxes", "swapdims", "t", "take", "take_along_dim", "tan",
    "tanh", "tensor", "testing", "tile", "topk", "trace", "transpose", "tril", "triu", "true_divide", "trunc",
    "typename", "uint8", "unbind", "unflatten", "unique", "unsqueeze", "use_as_torch",
    "use_deterministic_algorithms", "utils", "var", "version", "vstack", "where", "xpu", "zeros",
    "zeros_like",
]  # fmt: skip
