"""For each Op class, calls that put it in a graph: a function, then the shapes of its inputs.

Inputs are distinct numbers from 0.2 to 0.9, away from every kink and pole.
"""

import tinygrad_edu as t
from tinygrad_edu import linalg, nn
from tinygrad_edu.nn import functional as F

ROWS, LABELS = t.tensor([2, 0, 2]), t.tensor([1, 0, 3])
MASK = t.tensor([True, False, True])
MATRIX = (2, 3)


def signed(x):
    return 4 * x - 2.01


def regular(x):
    return x + 2 * t.eye(x.shape[-1], dtype=x.dtype)


def symmetric(x):
    return regular(x @ x.mT)


def first_derivative(function):
    """Some ops appear only in the graph of another op's derivative."""
    return lambda *inputs: t.autograd.grad(function(*inputs).square().sum(), inputs, create_graph=True)


def written(index, view=lambda x: x):
    def write(x, value):
        x = x.clone()
        view(x)[index] = value
        return x

    return write


def viewed_after_a_write(x, value):
    x = x.clone()
    column = x[:, 1]
    x[0] = value
    return column * column


def detached_part(x):
    part = t.ones(6, dtype=x.dtype)[1:5].detach()
    return part.copy_(x)


def recurrent(layer, **options):
    """A layer's output as a function of its input and of its weights."""
    shapes = [p.shape for p in layer(2, 2, **options).parameters()]

    def run(x, *weights):
        module = layer(2, 2, **options)
        for (name, _), weight in zip(list(module.named_parameters()), weights, strict=True):
            delattr(module, name)
            setattr(module, name, signed(weight))
        return module(x)

    return run, (2, 2) if "Cell" in layer.__name__ else (3, 1, 2), *shapes


class SineAndProduct(t.autograd.Function):
    @staticmethod
    def forward(ctx, a, b):
        ctx.save_for_backward(a, b)
        return a.sin(), a * b

    @staticmethod
    def backward(ctx, grad_sine, grad_product):
        a, b = ctx.saved_tensors
        return grad_sine * a.cos() + grad_product * b, grad_product * a


ELEMENTARY = (
    "Neg Reciprocal Exp Expm1 Log Log1p Log2 Log10 Sqrt Rsqrt Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh"
)

CASES = {
    **{
        name: [(getattr(t, name.lower()), MATRIX)]
        for name in f"{ELEMENTARY} Asinh Atanh Sigmoid Erf Erfc Erfinv Lgamma".split()
    },
    "Acosh": [(lambda x: (x + 1).acosh(), MATRIX)],
    "Polygamma": [(lambda x: (3 * x - 1.5).digamma(), MATRIX)],
    "Abs": [(lambda x: signed(x).abs(), MATRIX)],
    "Relu": [(lambda x: signed(x).relu(), MATRIX)],
    "Add": [(t.add, (2, 1), (3,))],
    "Sub": [(t.sub, (2, 1), (3,)), (lambda x: 1 - x, ())],
    "Mul": [(t.mul, (2, 1), (3,)), (lambda x: x * x * 2, (0, 2))],
    "Div": [(t.div, (2, 1), (3,)), (lambda x: 2 / x, ())],
    "Pow": [(lambda x, n=n: x**n, MATRIX) for n in (0, 1, 2, 3, 4, -2, 0.5)],
    "TensorPow": [(t.pow, (2, 1), (3,)), (lambda x: 2**x, MATRIX)],
    "Atan2": [(t.atan2, (2, 1), (3,))],
    "Hypot": [(t.hypot, (2, 1), (3,))],
    "Logaddexp": [(t.logaddexp, (2, 1), (3,))],
    "Step": [(lambda x: (5 * x).floor() * x, MATRIX)],
    "Remainder": [(lambda a, b: 5 * a % b, (2, 1), (3,)), (lambda a, b: t.fmod(-5 * a, b), (2, 1), (3,))],
    "Where": [(lambda a, b: t.where(MASK, a, b), (2, 1), (3,))],
    "Maximum": [(t.maximum, (2, 1), (3,))],
    "Minimum": [(t.minimum, (2, 1), (3,))],
    "Clamp": [(lambda x: x.clamp(0.41, 0.71), MATRIX), (t.clamp, (4, 3), (3,), (4, 1))],
    "Softmax": [(lambda x: x.softmax(0), MATRIX)],
    "LogSoftmax": [(lambda x: x.log_softmax(1), MATRIX)],
    "Sum": [(t.sum, MATRIX), (lambda x: x.sum((0, 2), keepdim=True), (2, 3, 2))],
    "Mean": [(t.mean, MATRIX), (lambda x: x.mean(0), MATRIX)],
    "Prod": [(t.prod, MATRIX), (lambda x: (x * MASK).prod(1), MATRIX)],
    "Amax": [(lambda x: x.amax(1), MATRIX)],
    "Amin": [(t.min, MATRIX)],
    "Logsumexp": [(lambda x: x.logsumexp(1), MATRIX)],
    "Var": [(lambda x: x.var(1), MATRIX)],
    "Std": [(lambda x: x.std(correction=0), MATRIX)],
    "Norm": [(lambda x, p=p: signed(x).norm(p, 1), MATRIX) for p in (1, 2, 3, 0.5)],
    "Cdist": [(lambda a, b, p=p: t.cdist(a, b, p), (2, 2, 3), MATRIX) for p in (1, 2, 3, t.inf)],
    "EuclideanDist": [(lambda a, b: t.cdist(a, b, 2, "use_mm_for_euclid_dist"), (2, 2, 3), MATRIX)],
    "Cumsum": [(lambda x: x.cumsum(1), MATRIX)],
    "Cumprod": [(lambda x: x.cumprod(1), MATRIX), (lambda x: (x * MASK).cumprod(1), MATRIX)],
    "Reshape": [(lambda x: x.T.reshape(-1), MATRIX)],
    "Permute": [(lambda x: x.permute(2, 0, 1), (2, 3, 2))],
    "Expand": [(lambda x: x.expand(2, 2, 3), (2, 1))],
    "Slice": [(lambda x: x[1, None, ::2], MATRIX)],
    "Unfold": [(lambda x: x.unfold(0, 3, 2), (5, 2))],
    "Diagonal": [(lambda x: x.diagonal(1), MATRIX)],
    "Surroundings": [(lambda x: detached_part(x).as_strided((3,), (2,), 0), (4,))],
    "Clone": [(t.clone, MATRIX)],
    "GetItem": [(lambda x: x[ROWS], (3, 2)), (lambda x: x[:, MASK], MATRIX)],
    "SetItem": [(t.diag, (3,)), (lambda x, v: x.index_copy(1, ROWS[:2], v), MATRIX, (2, 2))],
    "WriteInPlace": [(written((slice(None), MASK)), MATRIX, (2,)), (written(1, t.t), MATRIX, ())],
    "AddAt": [(lambda x, v: x.index_add(1, ROWS, v), MATRIX, MATRIX)],
    "Gather": [(lambda x: x.gather(1, ROWS[None]), MATRIX), (lambda x: x.sort(1).values, MATRIX)],
    "Cat": [(lambda a, b: t.cat([a, b, a], 1), MATRIX, (2, 1))],
    "Stack": [(lambda a, b: t.stack([a, b], 1), MATRIX, MATRIX)],
    "Flip": [(lambda x: x.flip(1), MATRIX)],
    "MatMul": [
        (t.matmul, MATRIX, (3, 2)),
        (t.matmul, (2, 1, 2, 1), (2, 1, 2)),
        (t.matmul, (2, 2, 3), (3, 2)),
        (t.matmul, (2,), MATRIX),
    ],
    "MatVec": [(t.matmul, MATRIX, (3,)), (t.dot, (3,), (3,)), (t.matmul, (2, 2, 3), (3,))],
    "Solve": [(lambda a, b: linalg.solve(regular(a), b), (2, 2, 2), (2, 1))],
    "Pinv": [(linalg.pinv, MATRIX), (linalg.pinv, (3, 2))],
    "Det": [(t.det, (2, 2, 2)), (lambda x: t.det(x * MASK), (3, 3))],
    "LogAbsDet": [(lambda x: regular(x).logdet(), (2, 2, 2))],
    "Cholesky": [(lambda x: linalg.cholesky(symmetric(x)), (3, 3))],
    "Eigh": [(lambda x: [part**2 for part in linalg.eigh(symmetric(x))], (3, 3))],
    "Svd": [(lambda x: [part**2 for part in linalg.svd(x, False)], shape) for shape in (MATRIX, (3, 2))],
    "Qr": [(linalg.qr, MATRIX), (linalg.qr, (3, 2))],
    "FlatIn": [(first_derivative(lambda x: signed(x).relu()), MATRIX)],
    "FunctionCall": [(SineAndProduct.apply, (3,), (3,))],
    "FunctionOutput": [(lambda a, b: SineAndProduct.apply(a, b)[1], (3,), (3,))],
    "Outputs": [(lambda x: (x.exp(), x.sin()), (3,))],
    "AccumulateGrad": [(t.exp, (3,))],
    # ---- nn
    "LeakyRelu": [(lambda x: F.leaky_relu(signed(x), 0.2), MATRIX)],
    "Elu": [(lambda x: F.elu(signed(x), 0.7), MATRIX)],
    "Hardtanh": [(lambda x: F.hardtanh(signed(x)), MATRIX)],
    "Hardsigmoid": [(lambda x: F.hardsigmoid(3 * signed(x)), MATRIX)],
    "Gelu": [(lambda x: F.gelu(signed(x)), MATRIX)],
    "TanhGelu": [(lambda x: F.gelu(signed(x), approximate="tanh"), MATRIX)],
    "Silu": [(lambda x: F.silu(signed(x)), MATRIX)],
    "Softplus": [(lambda x: F.softplus(signed(x), 2, 1), MATRIX)],
    "LogSigmoid": [(lambda x: F.logsigmoid(signed(x)), MATRIX)],
    "NllLoss": [(lambda x: F.nll_loss(x.log(), LABELS, ignore_index=0), (3, 4))],
    "CrossEntropy": [
        (lambda x: F.cross_entropy(x, LABELS), (3, 4)),
        (lambda x: F.cross_entropy(x, LABELS, t.arange(4, dtype=x.dtype), reduction="none"), (3, 4)),
    ],
    "BinaryCrossEntropy": [(F.binary_cross_entropy, MATRIX, MATRIX)],
    "BinaryCrossEntropyWithLogits": [(F.binary_cross_entropy_with_logits, MATRIX, MATRIX)],
    "MseLoss": [(F.mse_loss, MATRIX, MATRIX)],
    "SmoothL1Loss": [(lambda a, b: F.smooth_l1_loss(a, b, beta=0.27), MATRIX, MATRIX)],
    "ConstantPadNd": [(lambda x: F.pad(x, (1, -1, 0, 2), value=3), MATRIX)],
    "Linear": [(F.linear, (2, 2, 3), MATRIX, (2,)), (F.linear, (3,), MATRIX)],
    "Embedding": [(lambda table: F.embedding(ROWS, table), (3, 2))],
    "Convolution": [(lambda *xwb: F.conv2d(*xwb, (2, 1), 1, (1, 2), 2), (1, 2, 3, 3), (2, 1, 2, 2), (2,))],
    "TransposedConvolution": [
        (lambda *xwb: F.conv_transpose2d(*xwb, 2, 1, 1), (1, 2, 2, 2), (2, 1, 2, 2), (1,))
    ],
    "WeightGradient": [(first_derivative(lambda x, w: F.conv1d(x, w, stride=2)), (2, 1, 5), (2, 1, 2))],
    "BatchNorm": [
        (lambda x, w, b: F.batch_norm(x, None, None, w, b, training=True), (3, 2, 2), (2,), (2,)),
    ],
    "LayerNorm": [(lambda x, w, b: F.layer_norm(x, (3,), w, b), MATRIX, (3,), (3,))],
    "MaxPool": [(lambda x: F.max_pool2d(x, 2, 1), (1, 2, 3, 3))],
    "AvgPool": [(lambda x: F.avg_pool2d(x, 2, 1, 1), (1, 1, 3, 3))],
    "SumUnpool": [(lambda x: F.interpolate(x, scale_factor=2), (1, 2, 2, 3))],
    "FixedBatchNorm": [
        (lambda x, w, b: F.batch_norm(x, x.new_ones(2), x.new_full((2,), 3), w, b), (3, 2, 2), (2,), (2,))
    ],
    "AsStrided": [(viewed_after_a_write, MATRIX, (3,))],
    "MaxUnpool": [(first_derivative(lambda x: F.max_pool2d(x, 2, 1)), (1, 1, 3, 3))],
    "TanhRnn": [recurrent(nn.RNN)],
    "ReluRnn": [recurrent(nn.RNN, nonlinearity="relu")],
    "Lstm": [recurrent(nn.LSTM), recurrent(nn.LSTMCell, bias=False)],
    "Gru": [recurrent(nn.GRU)],
}
