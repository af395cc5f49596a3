"""Each op family, layer and optimizer on its own, forward and backward, at a small and a large size."""

from functools import partial

from steps import labels, normal

SIZES = {"small": (16, 32), "large": (256, 512)}

# An expression in two (rows, columns) tensors a and b, a row-sized index i, and the framework.
OPS = {
    "arithmetic": "(a + b) * a - b / (a * a + 1)",
    "power": "a**2 + b**3",
    "elementary": "a.exp() + (b.abs() + 1).log() + a.sin() + b.tanh()",
    "activations": "a.relu() + b.sigmoid()",
    "softmax": "a.softmax(1) + b.log_softmax(1)",
    "choose": "torch.where(a > 0, a, b).clamp(-1, 1) + torch.maximum(a, b)",
    "reduce": "a.sum(0) + b.mean(0) + a.amax(0) + b.logsumexp(0)",
    "statistics": "a.std(1) + b.norm(dim=1)",
    "scan": "a.cumsum(1) + b.cumsum(0)",
    "order": "a.max(1).values + b.topk(3).values.sum(1) + a.sort(1).values[:, 0]",
    "views": "a.t().reshape(-1)[::2] + b.view(2, -1)[0]",
    "join": "torch.cat([a, b]) + torch.stack([a, b]).flatten(0, 1)",
    "indexing": "a[i] + b.gather(0, i[:, None])",
    "in place": "a.clone().mul_(2).add_(b).index_add_(0, i, b)",
    "matmul": "a @ b.T",
    "einsum": "torch.einsum('ij,kj->ik', a, b)",
    "solve": "torch.linalg.solve(a @ a.T + torch.eye(len(a)), b)",
    "random": "a * torch.randn_like(a) + b * torch.rand_like(b)",
    "cross_entropy": "torch.nn.functional.cross_entropy(a + b, i)",
    "other losses": "torch.nn.functional.mse_loss(a, b) + torch.nn.BCEWithLogitsLoss()(a, b.sigmoid())",
}

# A layer of width w, and the shape of its input for a batch of n.
LAYERS = {
    "Linear": ("Linear(8 * w, 8 * w)", "n, 8 * w"),
    "Embedding": ("Embedding(100 * w, w)", "n, 32"),
    "Conv1d": ("Conv1d(w, w, 3)", "n, w, 32"),
    "Conv2d": ("Conv2d(w, w, 3, padding=1)", "n, w, 12, 12"),
    "ConvTranspose2d": ("ConvTranspose2d(w, w, 4, 2, 1)", "n, w, 6, 6"),
    "MaxPool2d": ("MaxPool2d(2)", "n, w, 12, 12"),
    "AvgPool2d": ("AvgPool2d(2)", "n, w, 12, 12"),
    "Upsample": ("Upsample(scale_factor=2)", "n, w, 6, 6"),
    "BatchNorm2d": ("BatchNorm2d(w)", "n, w, 12, 12"),
    "GroupNorm": ("GroupNorm(2, w)", "n, w, 12, 12"),
    "LayerNorm": ("LayerNorm(2 * w)", "n, 16, 2 * w"),
    "Dropout": ("Dropout()", "n, 16 * w"),
    "GELU": ("GELU()", "n, 16 * w"),
    "LeakyReLU": ("LeakyReLU()", "n, 16 * w"),
    "RNN": ("RNN(w, 2 * w)", "16, n, w"),
    "GRU": ("GRU(w, 2 * w)", "16, n, w"),
    "LSTM": ("LSTM(w, 2 * w)", "16, n, w"),
    "LSTMCell": ("LSTMCell(w, 2 * w)", "n, w"),
    "TransformerEncoderLayer": ("TransformerEncoderLayer(2 * w, 4, 4 * w, 0.0)", "16, n, 2 * w"),
}
LAYER_SIZES = {"small": {"n": 4, "w": 8}, "large": {"n": 64, "w": 32}}

OPTIMIZERS = [
    "SGD(p, 0.01)",
    "SGD(p, 0.01, 0.9)",
    "Adam(p)",
    "AdamW(p)",
    "RMSprop(p)",
    "Adagrad(p)",
    "Adadelta(p)",
]


def _backward(out, leaves):
    for leaf in leaves:
        leaf.grad = None
    loss = (out[0] if isinstance(out, tuple) else out).pow(2).mean()
    loss.backward()
    return loss.item()


def _op(expression, shape, torch):
    a, b = normal(torch, *shape).requires_grad_(), normal(torch, *shape).flip(0).requires_grad_()
    run = eval(
        f"lambda: {expression}", {"torch": torch, "a": a, "b": b, "i": labels(torch, shape[0], shape[0])}
    )
    return lambda: _backward(run(), (a, b))


def _layer(recipe, shape, size, torch):
    layer, shape = eval(f"nn.{recipe}", {"nn": torch.nn} | size), eval(shape, dict(size))
    x = labels(torch, 100, *shape) if "Embedding" in recipe else normal(torch, *shape).requires_grad_()
    leaves = [x, *layer.parameters()]
    return lambda: _backward(layer(x), leaves)


def _optimizer(recipe, shape, torch):
    parameters = [normal(torch, *size).requires_grad_() for size in (shape, shape[:1]) * 3]
    for parameter in parameters:
        parameter.grad = parameter.detach().sin()
    optimizer = eval(f"optim.{recipe}", {"optim": torch.optim, "p": parameters})

    def step():
        optimizer.step()
        return parameters[1].tolist()[0]

    return step


WORKLOADS = {
    **{
        f"{name} {size}": partial(_op, text, shape)
        for name, text in OPS.items()
        for size, shape in SIZES.items()
    },
    **{
        f"{name} {size}": partial(_layer, *spec, n)
        for name, spec in LAYERS.items()
        for size, n in LAYER_SIZES.items()
    },
    **{
        f"{name} {size}": partial(_optimizer, name, shape)
        for name in OPTIMIZERS
        for size, shape in SIZES.items()
    },
}
