"""A deep learning framework to read, step through and teach with. It is used like PyTorch."""

import importlib as _importlib
import os as _os
import typing as _typing
from math import e, inf, nan, pi

__version__ = "0.1.0"

# In a checkout nn/, optim/ and zoo/ lie beside this folder. Installing moves them inside it.
if not _os.path.isdir(_os.path.join(__path__[0], "nn")):
    __path__.append(_os.path.dirname(__path__[0]))
# `tinygrad_edu.cuda` and its kin exist only for PyTorch's sake, so their files are kept out of the way.
__path__.insert(1, _os.path.join(__path__[0], "compat", "namespaces"))

from tinygrad_edu import autograd  # first, because the import cycle of Op and Tensor starts from here

# isort: split
from tinygrad_edu import dtypes, linalg, random
from tinygrad_edu.autograd.mode import (
    enable_grad,
    inference_mode,
    is_anomaly_enabled,
    is_grad_enabled,
    no_grad,
    set_grad_enabled,
)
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
from tinygrad_edu.ops.arithmetic import add, mul, neg, sub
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
    bitwise_left_shift,
    bitwise_not,
    bitwise_or,
    bitwise_right_shift,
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
from tinygrad_edu.ops.composite import (
    addcdiv,
    addcmul,
    deg2rad,
    exp2,
    hypot,
    is_floating_point,
    lerp,
    logaddexp,
    logit,
    numel,
    rad2deg,
    xlogy,
)
from tinygrad_edu.ops.counting import (
    argwhere,
    bincount,
    bucketize,
    count_nonzero,
    histc,
    histogram,
    nonzero,
    searchsorted,
    unique,
    unique_consecutive,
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
    tril_indices,
    triu_indices,
    zeros,
    zeros_like,
)
from tinygrad_edu.ops.decompositions import svd_with_v as svd
from tinygrad_edu.ops.einsum import einsum, inner, tensordot
from tinygrad_edu.ops.elementary import (
    abs,
    acos,
    acosh,
    asin,
    asinh,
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
from tinygrad_edu.ops.join import (
    atleast_1d,
    atleast_2d,
    cartesian_prod,
    cat,
    column_stack,
    dstack,
    flip,
    fliplr,
    flipud,
    hstack,
    meshgrid,
    repeat_interleave,
    roll,
    rot90,
    stack,
    tile,
    vstack,
)
from tinygrad_edu.ops.layout import channels_last, contiguous_format, memory_format, preserve_format, strided
from tinygrad_edu.ops.matmul import addmm, addmv, baddbmm, bmm, cross, dot, kron, matmul, mm, mv, outer
from tinygrad_edu.ops.matrices import block_diag, det, diag, diag_embed, logdet, matrix_power, slogdet, trace
from tinygrad_edu.ops.operands import result_type
from tinygrad_edu.ops.order import (
    argmax,
    argmin,
    argsort,
    cummax,
    cummin,
    kthvalue,
    max,
    median,
    min,
    mode,
    quantile,
    sort,
    topk,
)
from tinygrad_edu.ops.parts import as_strided, chunk, diagonal, narrow, select, split, tensor_split, unbind
from tinygrad_edu.ops.positions import (
    gather,
    index_add,
    index_copy,
    index_fill,
    index_put,
    index_select,
    masked_scatter,
    masked_select,
    scatter,
    scatter_add,
    take,
    take_along_dim,
)
from tinygrad_edu.ops.powers import pow, reciprocal, square
from tinygrad_edu.ops.reduce import amax, amin, aminmax, logsumexp, mean, nanmean, nansum, prod, sum
from tinygrad_edu.ops.rounding import (
    ceil,
    div,
    floor,
    floor_divide,
    fmod,
    frac,
    remainder,
    round,
    sign,
    trunc,
)
from tinygrad_edu.ops.scan import cumprod, cumsum, diff
from tinygrad_edu.ops.special import digamma, erfc, erfinv, lgamma
from tinygrad_edu.ops.statistics import cdist, corrcoef, cov, dist, norm, renorm, std, std_mean, var, var_mean
from tinygrad_edu.ops.views import (
    broadcast_shapes,
    broadcast_tensors,
    clone,
    flatten,
    movedim,
    permute,
    ravel,
    reshape,
    squeeze,
    swapaxes,
    t,
    transpose,
    unflatten,
    unsqueeze,
)
from tinygrad_edu.printing import set_printoptions
from tinygrad_edu.random import (
    bernoulli,
    get_rng_state,
    multinomial,
    normal,
    poisson,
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
swapdims = transpose
arcsinh = asinh
arccosh = acosh
sgn = sign
ger = outer
row_stack = vstack
asarray = as_tensor
detach = Tensor.detach
is_complex = Tensor.is_complex
relu_ = Tensor.relu_
clamp_ = Tensor.clamp_
moveaxis = movedim
newaxis = None

# What surrounds the engine is imported on first use, which keeps `import tinygrad_edu` quick.
_SUBMODULES = (
    "nn", "optim", "utils", "distributions", "serialization",
    "zoo", "data", "training", "plots", "debug", "vision", "rl", "exercises", "compat",
    "accelerator", "amp", "backends", "cuda", "distributed", "hub", "jit", "mps", "multiprocessing", "onnx",
    "special", "testing", "version", "xpu",
)  # fmt: skip
_NAMES_IN = {
    "serialization": ("load", "save"),
    "nn.functional": ("conv1d", "conv2d", "conv_transpose2d", "cosine_similarity", "max_pool2d"),
    "compat.aliases": ("use_as_torch",),
    "compat.legacy": (
        "BoolTensor", "ByteTensor", "CharTensor", "DoubleTensor", "FloatTensor", "HalfTensor", "IntTensor",
        "LongTensor", "ShortTensor", "range", "set_default_tensor_type", "typename",
    ),
    "compat.precision": ("GradScaler", "autocast", "bfloat16"),
    "compat.settings": (
        "are_deterministic_algorithms_enabled", "compile", "get_default_device", "get_num_threads",
        "get_float32_matmul_precision", "set_default_device", "set_float32_matmul_precision",
        "set_num_interop_threads", "set_num_threads", "use_deterministic_algorithms",
    ),
}  # fmt: skip
_HOME_OF = {name: module for module, names in _NAMES_IN.items() for name in names}

if _typing.TYPE_CHECKING:  # the same names, for editors and type checkers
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
        range,
        set_default_tensor_type,
        typename,
    )
    from tinygrad_edu.compat.namespaces import (
        accelerator,
        amp,
        backends,
        cuda,
        distributed,
        hub,
        jit,
        mps,
        multiprocessing,
        onnx,
        special,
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
    from tinygrad_edu.nn.functional import conv1d, conv2d, conv_transpose2d, cosine_similarity, max_pool2d
    from tinygrad_edu.serialization import load, save
else:

    def __getattr__(name: str) -> _typing.Any:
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
    "absolute", "accelerator", "acos", "acosh", "add", "addcdiv", "addcmul", "addmm", "addmv", "all",
    "allclose", "amax", "amin", "aminmax", "amp", "any", "arange", "arccos", "arccosh", "arcsin", "arcsinh",
    "arctan", "arctan2", "arctanh", "are_deterministic_algorithms_enabled", "argmax", "argmin", "argsort",
    "argwhere", "as_strided", "as_tensor", "asarray", "asin", "asinh", "atan", "atan2", "atanh", "atleast_1d",
    "atleast_2d", "autocast", "autograd", "backends", "baddbmm", "bernoulli", "bfloat16", "bincount",
    "bitwise_and", "bitwise_left_shift", "bitwise_not", "bitwise_or", "bitwise_right_shift", "bitwise_xor",
    "block_diag", "bmm", "bool", "broadcast_shapes", "broadcast_tensors", "broadcast_to", "bucketize",
    "can_cast", "cartesian_prod", "cat", "cdist", "ceil", "channels_last", "chunk", "clamp", "clamp_",
    "clamp_max", "clamp_min", "clip", "clone", "column_stack", "compile", "concat", "concatenate",
    "contiguous_format", "conv1d", "conv2d", "conv_transpose2d", "corrcoef", "cos", "cosh",
    "cosine_similarity", "count_nonzero", "cov", "cross", "cuda", "cummax", "cummin", "cumprod", "cumsum",
    "default_generator", "deg2rad", "det", "detach", "device", "diag", "diag_embed", "diagonal", "diff",
    "digamma", "dist", "distributed", "distributions", "div", "divide", "dot", "double", "dstack", "dtype",
    "dtypes", "e", "einsum", "empty", "empty_like", "enable_grad", "eq", "equal", "erf", "erfc", "erfinv",
    "exp", "exp2", "expm1", "eye", "finfo", "flatten", "flip", "fliplr", "flipud", "float", "float16",
    "float32", "float64", "floor", "floor_divide", "fmod", "frac", "from_numpy", "full", "full_like",
    "gather", "ge", "ger", "get_default_device", "get_default_dtype", "get_float32_matmul_precision",
    "get_num_threads", "get_rng_state", "greater", "greater_equal", "gt", "half", "histc", "histogram",
    "hstack", "hub", "hypot", "iinfo", "index_add", "index_copy", "index_fill", "index_put", "index_select",
    "inf", "inference_mode", "initial_seed", "inner", "int", "int16", "int32", "int64", "int8", "inverse",
    "is_anomaly_enabled", "is_complex", "is_floating_point", "is_grad_enabled", "is_tensor", "isclose",
    "isfinite", "isin", "isinf", "isnan", "jit", "kron", "kthvalue", "le", "lerp", "less", "less_equal",
    "lgamma", "linalg", "linspace", "load", "log", "log10", "log1p", "log2", "log_softmax", "logaddexp",
    "logdet", "logical_and", "logical_not", "logical_or", "logical_xor", "logit", "logspace", "logsumexp",
    "long", "lt", "manual_seed", "masked_fill", "masked_scatter", "masked_select", "matmul", "matrix_power",
    "max", "max_pool2d", "maximum", "mean", "median", "memory_format", "meshgrid", "min", "minimum", "mm",
    "mode", "moveaxis", "movedim", "mps", "mul", "multinomial", "multiply", "multiprocessing", "mv", "nan",
    "nan_to_num", "nanmean", "nansum", "narrow", "ne", "neg", "negative", "newaxis", "nn", "no_grad",
    "nonzero", "norm", "normal", "not_equal", "numel", "ones", "ones_like", "onnx", "optim", "outer",
    "permute", "pi", "pinverse", "poisson", "pow", "preserve_format", "prod", "promote_types", "quantile",
    "rad2deg", "rand", "rand_like", "randint", "randint_like", "randn", "randn_like", "random", "randperm",
    "range", "ravel", "reciprocal", "relu", "relu_", "remainder", "renorm", "repeat_interleave", "reshape",
    "result_type", "roll", "rot90", "round", "row_stack", "rsqrt", "save", "scatter", "scatter_add",
    "searchsorted", "seed", "select", "set_default_device", "set_default_dtype", "set_default_tensor_type",
    "set_float32_matmul_precision", "set_grad_enabled", "set_num_interop_threads", "set_num_threads",
    "set_printoptions", "set_rng_state", "sgn", "short", "sigmoid", "sign", "sin", "sinh", "slogdet",
    "softmax", "sort", "special", "split", "sqrt", "square", "squeeze", "stack", "std", "std_mean", "strided",
    "sub", "subtract", "sum", "svd", "swapaxes", "swapdims", "t", "take", "take_along_dim", "tan", "tanh",
    "tensor", "tensor_split", "tensordot", "testing", "tile", "topk", "trace", "transpose", "tril",
    "tril_indices", "triu", "triu_indices", "true_divide", "trunc", "typename", "uint8", "unbind",
    "unflatten", "unique", "unique_consecutive", "unsqueeze", "use_as_torch", "use_deterministic_algorithms",
    "utils", "var", "var_mean", "version", "vstack", "where", "xlogy", "xpu", "zeros", "zeros_like",
]  # fmt: skip
