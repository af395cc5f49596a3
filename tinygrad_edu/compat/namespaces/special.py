"""`torch.special`: SciPy's names for functions that are also at the top level."""

from tinygrad_edu import (
    erf,
    erfc,
    erfinv,
    exp2,
    expm1,
    lgamma as gammaln,
    log1p,
    log_softmax,
    logit,
    logsumexp,
    sigmoid as expit,
    softmax,
    xlogy,
)

__all__ = [
    "erf", "erfc", "erfinv", "exp2", "expit", "expm1", "gammaln", "log1p", "log_softmax", "logit",
    "logsumexp", "softmax", "xlogy",
]  # fmt: skip
