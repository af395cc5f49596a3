"""Peak memory of each op and layer, forward and backward, at about ten times the size that a course gives it.

A case's share is the bytes of its operands, parameters and result. Gradients double that, and a formula needs a few
temporaries, so the peak should stay within `LIMIT` shares.

    python benchmarks/memory.py [part of a name ...]
"""

import re
import sys
import tracemalloc
import warnings

import tinygrad_edu as torch
from tinygrad_edu import distributions, nn

LIMIT = 10

UNARY = """
abs acos acosh asin asinh atan atanh ceil clone cos cosh erf exp exp2 expm1 floor frac log log10 log1p log2 logit
nan_to_num neg reciprocal relu round rsqrt sigmoid sign sin sinh sqrt square tan tanh trunc tril flipud rot90
"""
REDUCTIONS = "sum mean prod amax var std norm max median nansum nanmean argmax count_nonzero"
ALONG_A_DIM = (
    f"{REDUCTIONS} logsumexp softmax log_softmax cumsum cumprod cummax sort argsort mode diff unbind"
)
BINARY = "add sub mul div pow remainder fmod floor_divide maximum minimum atan2 hypot logaddexp xlogy eq isclose dist"
ACTIVATIONS = """
ELU GELU GLU Hardsigmoid Hardswish Hardtanh LeakyReLU LogSigmoid Mish PReLU ReLU6 SELU SiLU Softplus Dropout
"""
LOSSES = "MSELoss L1Loss SmoothL1Loss HuberLoss BCELoss BCEWithLogitsLoss CrossEntropyLoss PairwiseDistance"
IMAGE_LAYERS = """
Conv2d(16,16,3) Conv2d(16,16,5,groups=16) Conv2d(16,32,1) ConvTranspose2d(16,8,4,2) MaxPool2d(2)
MaxPool2d(3,2,1) MaxPool2d(15,1,7) MaxPool2d(2,return_indices=True) AvgPool2d(3,1,1) AdaptiveAvgPool2d(5)
AdaptiveMaxPool2d(5) BatchNorm2d(16) BatchNorm2d(16).eval() InstanceNorm2d(16) GroupNorm(4,16) LayerNorm(56)
RMSNorm(56) LocalResponseNorm(5) Dropout2d() Upsample(scale_factor=2) Upsample(75,mode='bilinear')
Upsample(75,mode='bicubic') ReflectionPad2d(3) ZeroPad2d(3) PixelShuffle(2) Unfold(3)
"""
MATRIX, IMAGES, SOUND = "x(1000, 1000)", "x(32, 16, 56, 56)", "x(8, 1, 32000)"

# `x(...)` is a tensor of floats that requires a gradient, and `i(n, ...)` one of integers below n.
CASES = [
    *(f"{MATRIX}.{name}()" for name in f"{UNARY} {REDUCTIONS} unique nonzero".split()),
    *(f"x(300, 300).{name}()" for name in ("erfc", "erfinv", "lgamma")),
    *(f"{MATRIX}.{name}(dim={dim})" for name in ALONG_A_DIM.split() for dim in (0, 1)),
    *(f"{MATRIX}.{name}(x(1000))" for name in BINARY.split()),
    *(f"nn.{name}()({MATRIX})" for name in ACTIVATIONS.split()),
    *(f"nn.{name}()({MATRIX}, {MATRIX})" for name in LOSSES.split()),
    *(
        f"{MATRIX}.{call}"
        for call in ("topk(5)", "kthvalue(9)", "quantile(0.3, 1)", "roll(3, 1)", "repeat(2, 2)")
    ),
    *(
        f"{MATRIX}.{call}"
        for call in ("repeat_interleave(3, 0)", "clamp(0.2, 0.6)", "renorm(2, 0, 1)", "histc()")
    ),
    *(
        f"{MATRIX}.{call}"
        for call in ("diagonal()", "trace()", "cov()", "corrcoef()", "multinomial(5)", "bernoulli()")
    ),
    f"{MATRIX}[i(1000, 3000)]",
    f"{MATRIX}[:, i(1000, 3000)]",
    f"{MATRIX}[{MATRIX} > 0.5]",
    f"{MATRIX}.gather(1, i(1000, 1000, 500))",
    f"{MATRIX}.scatter_add(1, i(1000, 1000, 500), {MATRIX})",
    f"{MATRIX}.index_add(0, i(1000, 1000), {MATRIX})",
    f"{MATRIX}.clone()[1:].relu_()",
    f"torch.cat([{MATRIX}, {MATRIX}], 1)",
    f"torch.where({MATRIX} > 0.5, {MATRIX}, 0)",
    "torch.isin(i(9000, 100_000), i(9000, 5000))",
    f"torch.bucketize({MATRIX}, torch.linspace(0, 1, 1000))",
    f"{SOUND}.unfold(2, 400, 1).mean(-1)",
    # Products
    f"{MATRIX} @ {MATRIX}",
    "x(256, 256) @ x(2000, 256, 1)",
    "x(2000, 1, 256) @ x(1, 256, 256)",
    "x(200, 1, 4, 128) @ x(8, 128, 128)",
    "x(500, 1, 128) @ x(128, 128)",
    "torch.einsum('bi,ij,bj->b', x(2000, 256), x(256, 256), x(2000, 256))",
    "torch.einsum('ij,bjk->bik', x(256, 256), x(2000, 256, 1))",
    "torch.kron(x(30, 30), x(30, 30))",
    *(f"torch.cdist(x(200, 784), x(1000, 784), {p})" for p in (1, 2, 3, "torch.inf")),
    "torch.cdist(x(8, 300, 64), x(300, 64))",
    "F.cosine_similarity(x(1, 256), x(8000, 256))",
    "F.cosine_similarity(x(500, 1, 256), x(1, 500, 256), dim=-1)",
    *(f"torch.linalg.{name}(x(400, 400))" for name in ("inv", "pinv", "slogdet", "qr", "svd", "eigh")),
    "torch.linalg.det(x(300, 300) / 1000)",
    "torch.linalg.solve(x(128, 128), x(1000, 128, 1))",
    "torch.linalg.lstsq(x(8000, 30), x(8000, 1)).solution",
    "torch.linalg.pinv(x(8000, 30))",
    "torch.linalg.svd(x(8000, 30), full_matrices=False)",
    "D.MultivariateNormal(x(100), scale_tril=(x(100) + 1).diag()).log_prob(x(2000, 100))",
    "D.MultivariateNormal(x(100), scale_tril=(x(100) + 1).diag()).rsample((2000,))",
    "D.MultivariateNormal(x(2000, 100), (x(100) + 1).diag()).log_prob(x(2000, 100))",
    "D.Categorical(logits=x(100, 1000)).log_prob(i(1000, 500, 100))",
    "D.Categorical(logits=x(1000)).sample((100_000,))",
    "D.Multinomial(1000, logits=x(100, 1000)).sample()",
    # Layers
    "nn.Linear(1000, 1000)(x(20, 50, 1000))",
    "nn.Embedding(5000, 256)(i(5000, 64, 128))",
    "nn.CrossEntropyLoss(label_smoothing=0.1)(x(1000, 2000), i(2000, 1000))",
    "nn.CrossEntropyLoss()(x(8, 20, 96, 96), i(20, 8, 96, 96))",
    f"nn.Conv1d(1, 16, 400)({SOUND})",
    f"nn.Conv1d(1, 1, 1000, padding='same')({SOUND})",
    "nn.Conv1d(16, 16, 3, dilation=512)(x(8, 16, 16000))",
    "nn.ConvTranspose1d(16, 1, 400)(x(8, 16, 16000))",
    "nn.Conv2d(1, 4, (400, 1))(x(2, 1, 32000, 2))",
    "nn.Conv2d(3, 3, 31, padding=15, groups=3)(x(1, 3, 512, 512))",
    "nn.Conv2d(3, 64, 7, 2, 3)(x(4, 3, 224, 224))",
    "nn.Conv2d(512, 512, 3, padding=1)(x(16, 512, 14, 14))",
    *(f"nn.{layer}({SOUND})" for layer in ("MaxPool1d(400, 1)", "AvgPool1d(400, 1)", "MaxPool1d(4000)")),
    *(
        f"nn.{layer}({SOUND})"
        for layer in ("AdaptiveAvgPool1d(999)", "AdaptiveMaxPool1d(9999)", "Upsample(64000, mode='linear')")
    ),
    *(f"nn.{layer}({IMAGES})" for layer in IMAGE_LAYERS.split()),
    "F.interpolate(x(1, 3, 1500, 1500), 224, mode='bilinear', antialias=True)",
    f"F.grid_sample({IMAGES}, x(32, 56, 56, 2))",
]

# These must keep more than their result for the backward pass, so each has its own count of floats to add to its share.
KEEPING = {
    "nn.RNN(64, 128)(x(300, 32, 64))": 300 * 32 * 128,
    "nn.GRU(64, 128)(x(300, 32, 64))": 300 * 32 * 128 * 3,  # the gates
    "nn.LSTM(64, 128)(x(300, 32, 64))": 300 * 32 * 128 * 4,
    "nn.EmbeddingBag(5000, 64)(i(5000, 256, 128))": 256 * 128 * 64,  # the vectors
    "F.scaled_dot_product_attention(x(8, 640, 32), x(8, 640, 32), x(8, 640, 32), is_causal=True)": 8 * 640**2,
    "nn.TransformerEncoderLayer(64, 4, 256)(x(640, 2, 64))": 8 * 640**2,  # the attention weights
}


def tensors_in(value):
    """The tensors in a result, which may be nested tuples."""
    return [x for part in value for x in tensors_in(part)] if isinstance(value, tuple) else [value]


def measure(case):
    """The bytes of the case's share, and the most that were in use beyond its operands."""
    operands, layers = {}, []
    makers = {
        "x": lambda *shape: torch.rand(shape).requires_grad_(),
        "i": lambda n, *shape: torch.randint(n, shape),
    }

    def made_beforehand(call):
        operands[name := f"operand{len(operands)}"] = eval(call[0], makers)
        return name

    code = re.sub(r"\b[xi]\([\d_, ]+\)", made_beforehand, case)
    scope = {"torch": torch, "nn": nn, "F": nn.functional, "D": distributions} | operands
    if code.startswith("nn."):
        recipe, call, code = code.partition("(operand")
        layers.append(eval(recipe, scope))
        code, scope["layer"] = f"layer{call}{code}", layers[0]
    tracemalloc.start()
    try:
        results = tensors_in(eval(code, scope))
        if differentiable := [y for y in results if y.requires_grad]:
            torch.autograd.backward(differentiable, [torch.ones_like(y) for y in differentiable])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    held = [*operands.values(), *results, *(p for layer in layers for p in layer.parameters())]
    return sum(x.nbytes for x in held) + 4 * KEEPING.get(case, 0), peak


def main():
    """Print the cases, worst first. Fail if any is over the limit."""
    warnings.simplefilter("ignore", torch.MistakeWarning)  # some functions are undefined on these operands
    chosen = [case for case in (*CASES, *KEEPING) if any(part in case for part in sys.argv[1:] or [""])]
    rows = sorted(
        ((peak / share, peak, case) for case in chosen for share, peak in [measure(case)]), reverse=True
    )
    for ratio, peak, case in rows:
        print(f"{ratio:6.1f} shares {peak / 1e6:7.0f} MB  {case}")
    print(f"{len(rows)} cases; the median is {rows[len(rows) // 2][0]:.1f} shares")
    return rows[0][0] > LIMIT


if __name__ == "__main__":
    sys.exit(main())
