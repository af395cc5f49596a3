"""Values and gradients at the edges: huge, tiny, infinite, NaN and zero, in three float types.

Each element is held to a relative tolerance of its own, so a large neighbour cannot hide a wrong small one.
"""

import math

import numpy as np
import pytest

import tinygrad_edu

SIZES = [
    0.0,
    1e-30,
    1e-8,
    1e-3,
    0.5,
    1.0,
    3.0,
    6.5,
    12.0,
    30.0,
    100.0,
    900.0,
    13437.7,
    1e9,
    1e20,
    1e38,
    math.inf,
]
EDGES = [*SIZES, *(-size for size in SIZES[1:]), math.nan]

UNARY = """
abs acos acosh asin asinh atan atanh ceil cos cosh deg2rad digamma erf erfc erfinv exp exp2 expm1 floor frac
lgamma log log10 log1p log2 logit nan_to_num neg rad2deg reciprocal relu round rsqrt sigmoid sign sin sinh sqrt
square tan tanh trunc F.elu F.gelu F.hardsigmoid F.hardswish F.hardtanh F.leaky_relu F.logsigmoid F.mish F.relu6
F.selu F.silu F.softplus
"""
BINARY = "add atan2 div floor_divide fmod hypot logaddexp maximum minimum mul pow remainder sub xlogy"
REDUCTIONS = "sum mean prod amax logsumexp var std softmax log_softmax cumsum cumprod"
EXPRESSIONS = [
    *(f"{name if '.' in name else 'torch.' + name}(x)" for name in UNARY.split()),
    *(f"torch.{name}(a, b)" for name in BINARY.split()),
    *(f"x ** {n}" for n in (0, 0.5, -0.5, -1, -2, 3, 2.5)),
    *("F.gelu(x, approximate='tanh')", "x.logit(1e-3)", "x.clamp(-1, 2)", "x.round(decimals=2)", "2 ** x"),
    *("x * 1e5", "x / 1e5", "x + 1e5", "1e5 / x", "x * 1e-8", "a.lerp(b, 0.3)", "a.addcdiv(a, b, value=0.1)"),
    *(f"rows.{name}(1)" for name in REDUCTIONS.split()),
    *(f"rows.norm({p}, 1)" for p in (1, 2, 3, "math.inf")),
    *("F.normalize(rows)", "F.layer_norm(rows, (2,))", "F.rms_norm(rows, (2,))", "F.glu(rows)"),
    *("F.cosine_similarity(rows, rows.flip(1))", "F.max_pool1d(rows, 2)", "F.avg_pool1d(rows, 2)"),
    *(f"F.{name}_loss(a, b, reduction='none')" for name in ("mse", "l1", "smooth_l1", "huber")),
    "F.cross_entropy(rows, torch.zeros(len(rows)).long(), reduction='none')",
    *(
        f"F.binary_cross_entropy_with_logits(x, torch.full_like(x, {y}), reduction='none')"
        for y in (0, 0.3, 1)
    ),
    *(
        f"F.binary_cross_entropy(x.nan_to_num().clamp(0, 1), torch.full_like(x, {y}), reduction='none')"
        for y in (0, 1)
    ),
    "F.kl_div(a, b.abs(), reduction='none')",
]


def observe(torch, expression, dtype, worked_in=None):
    """The operands, the results and the gradients, with a row for each result."""
    edges = torch.tensor(EDGES, dtype=torch.float64).to(getattr(torch, dtype))
    edges = edges.to(worked_in or edges.dtype)
    x, rows = edges.requires_grad_(), torch.cartesian_prod(edges.detach(), edges.detach()).requires_grad_()
    scope = {"torch": torch, "F": torch.nn.functional, "math": math, "x": x, "rows": rows}
    out = eval(expression, scope | {"a": rows[:, 0], "b": rows[:, 1]})
    (out if out.ndim == 1 else out[:, 0]).sum().backward()
    given = rows if len(out) == len(rows) else x
    return [
        part if part is None else part.detach().numpy().reshape(len(out), -1)
        for part in (given, out, given.grad)
    ]


# For each dtype, the relative and the absolute tolerance.
TOLERANCES = {"float16": (2e-2, 2e-3), "float32": (1e-4, 1e-6), "float64": (1e-7, 2e-8)}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("dtype", TOLERANCES)
def test_edge_values_are_pytorchs(torch, dtype):
    def close(ours, theirs):
        return np.isclose(ours.astype(float), theirs.astype(float), *TOLERANCES[dtype], equal_nan=True)

    wrong = []
    for expression in EXPRESSIONS:
        try:
            given, *wanted = observe(torch, expression, dtype)
        except RuntimeError:  # it has no derivative, or no kernel for this dtype
            continue
        exact = observe(torch, expression, dtype, torch.float64)[1:]
        got = observe(tinygrad_edu, expression, dtype)[1:]
        for label, ours, theirs, true in zip(("value", "gradient"), got, wanted, exact, strict=True):
            # Where PyTorch loses digits or overflows, we may be nearer to what it gives in float64.
            fine = np.isnan(theirs) | close(ours, theirs) | close(ours, true)
            if label == "gradient":
                fine |= ~np.isfinite(wanted[0]).all(1, keepdims=True) | np.isinf(given).any(1, keepdims=True)
            if ours.dtype != theirs.dtype or not fine.all():
                wrong.append((expression, label, given[~fine.all(1)][:2].tolist()))
    assert wrong == []
