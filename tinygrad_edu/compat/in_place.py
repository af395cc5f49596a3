"""The in-place methods that PyTorch also has as functions: `torch.sin_(x)` is `x.sin_()`."""

from tinygrad_edu.tensor import Tensor as _Tensor

abs_ = _Tensor.abs_
acos_ = _Tensor.acos_
acosh_ = _Tensor.acosh_
asin_ = _Tensor.asin_
asinh_ = _Tensor.asinh_
atan_ = _Tensor.atan_
atanh_ = _Tensor.atanh_
ceil_ = _Tensor.ceil_
clamp_ = _Tensor.clamp_
clamp_max_ = _Tensor.clamp_max_
clamp_min_ = _Tensor.clamp_min_
clip_ = _Tensor.clip_
cos_ = _Tensor.cos_
cosh_ = _Tensor.cosh_
detach_ = _Tensor.detach_
erf_ = _Tensor.erf_
erfc_ = _Tensor.erfc_
exp_ = _Tensor.exp_
exp2_ = _Tensor.exp2_
expm1_ = _Tensor.expm1_
fill_ = _Tensor.fill_
floor_ = _Tensor.floor_
frac_ = _Tensor.frac_
log_ = _Tensor.log_
log10_ = _Tensor.log10_
log1p_ = _Tensor.log1p_
log2_ = _Tensor.log2_
logit_ = _Tensor.logit_
nan_to_num_ = _Tensor.nan_to_num_
neg_ = _Tensor.neg_
reciprocal_ = _Tensor.reciprocal_
relu_ = _Tensor.relu_
round_ = _Tensor.round_
rsqrt_ = _Tensor.rsqrt_
sigmoid_ = _Tensor.sigmoid_
sin_ = _Tensor.sin_
sinh_ = _Tensor.sinh_
sqrt_ = _Tensor.sqrt_
square_ = _Tensor.square_
tan_ = _Tensor.tan_
tanh_ = _Tensor.tanh_
trunc_ = _Tensor.trunc_
zero_ = _Tensor.zero_
