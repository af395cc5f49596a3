"""Quantisation.

To store numbers in a few bits each, lay an evenly spaced grid over them, and keep only the number of the nearest
grid point:

    value = scale * (whole number - zero)

Activations are often lopsided, as after a ReLU. Their grid runs from the lowest value to the highest, and has the
whole numbers 0 to 2 ** bits - 1. It is stretched if need be to take in 0, and `zero` is rounded to a whole number,
so that the commonest value of all is stored exactly.

Weights lie about evenly on both sides of 0. Their grid has zero = 0, and the whole numbers -top to top, where
top = 2 ** (bits - 1) - 1. Each row gets a scale of its own, so that one large weight spoils only its own row.

At 8 bits you can just round a trained network. At 2, it must be trained to put up with the rounding. Keep float
weights, and round them in each forward pass. Rounding has a slope of 0, so pretend in the backward pass that it was
not there: the straight-through estimator.
"""

import tinygrad_edu as torch
from tinygrad_edu import Tensor, nn
from tinygrad_edu.nn import functional as F


def choose_grid(x: Tensor, bits: int) -> tuple[float, int]:
    """(scale, zero) for these activations. If they are all 0, the scale is 1."""
    # BEGIN SOLUTION
    low, high = min(x.min().item(), 0), max(x.max().item(), 0)
    scale = (high - low) / (2**bits - 1) or 1.0
    return scale, round(-low / scale)
    # END SOLUTION


def quantise(x: Tensor, scale: float, zero: int, bits: int) -> Tensor:
    """The nearest grid points' numbers, as torch.uint8. The grid may have been chosen on other data."""
    # BEGIN SOLUTION
    return ((x / scale).round() + zero).clamp(0, 2**bits - 1).to(torch.uint8)
    # END SOLUTION


def dequantise(whole: Tensor, scale: float, zero: int) -> Tensor:
    """The float32 values that these uint8 numbers stand for."""
    # BEGIN SOLUTION
    return scale * (whole.float() - zero)
    # END SOLUTION


def quantise_rows(weight: Tensor, bits: int) -> tuple[Tensor, Tensor]:
    """The whole numbers, as torch.int8, and the scales, of shape (rows, 1).

    The largest size in each row lands on top or -top. A pruned row, of zeros, may have any scale.
    """
    # BEGIN SOLUTION
    scales = weight.abs().amax(dim=1, keepdim=True).clamp(min=1e-30) / (2 ** (bits - 1) - 1)
    return (weight / scales).round().to(torch.int8), scales
    # END SOLUTION


def integer_linear(
    x: Tensor, scale: float, zero: int, weight: Tensor, scales: Tensor, bias: Tensor
) -> Tensor:
    """A Linear's float output, from uint8 inputs and int8 weights. The bias is float.

    Do the matrix product on whole numbers, as a phone's chip would, and apply the scales to its result.
    """
    # BEGIN SOLUTION
    sums = (x.int() - zero) @ weight.int().T
    return sums * scale * scales.T + bias
    # END SOLUTION


def rounded(weight: Tensor, bits: int) -> Tensor:
    """The float values that `quantise_rows` would leave, but a gradient passes back to `weight` unchanged."""
    # BEGIN SOLUTION
    whole, steps = quantise_rows(weight.detach(), bits)
    return whole * steps + (weight - weight.detach())
    # END SOLUTION


def to_two_bits(model: nn.Sequential, x: Tensor, y: Tensor) -> None:
    """Change this trained digit classifier, of Linears and ReLUs, in place. It must get 94% of new digits right.

    Each row of each weight may hold only three values: -s, 0 and s. The biases stay as floats.
    """
    # BEGIN SOLUTION
    optimizer = torch.optim.Adam(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.005, total_steps=400)
    for _ in range(400):
        rows = torch.randint(len(x), (64,))
        out = x[rows]
        for layer in model:
            is_linear = isinstance(layer, nn.Linear)
            out = F.linear(out, rounded(layer.weight, 2), layer.bias) if is_linear else layer(out)
        optimizer.zero_grad()
        F.cross_entropy(out, y[rows]).backward()
        optimizer.step()
        schedule.step()
    with torch.no_grad():
        for layer in model[::2]:
            layer.weight.copy_(rounded(layer.weight, 2))
    # END SOLUTION


if __name__ == "__main__":
    from tinygrad_edu.exercises import material, specimens

    x, y, x_val, y_val, _, _ = map(torch.tensor, material.digits())
    model = specimens.trained_mlp()
    for bits in (8, 4, 3, 2):  # weights and activations alike, with grids chosen on the training digits
        known, out = x, x_val
        for layer in model:
            if isinstance(layer, nn.Linear):
                grid = choose_grid(known, bits)
                out = integer_linear(
                    quantise(out, *grid, bits), *grid, *quantise_rows(layer.weight, bits), layer.bias
                )
            else:
                out = layer(out)
            known = layer(known)
        print(f"just rounded to {bits} bits: {(out.argmax(dim=1) == y_val).float().mean():.1%}")
    to_two_bits(model, x, y)
    print(f"trained for weights of 2 bits: {specimens.accuracy(model, x_val, y_val):.1%}")


# CHECKS
# ruff: noqa: E402
# mypy: ignore-errors
from tinygrad_edu.exercises import expect_close, material, run_on_copies, specimens

OFF_LIMITS = ["tinygrad_edu.zoo"]
SLOW = {"check_two_bits": 120}
POINTS = {
    "check_the_grid": 2,
    "check_quantising": 2,
    "check_dequantising": 1,
    "check_rows": 3,
    "check_the_integer_product": 3,
    "check_straight_through": 3,
    "check_two_bits": 6,
}
_WEIGHT = torch.tensor([[0.3, -0.17, 0.04], [2, 3.5, -6]])


def check_the_grid(student):
    """2 ** bits points have 2 ** bits - 1 gaps between them. `zero` is how many gaps lie below the value 0."""
    for values, wanted in (([-1.4, 0.3, 2.1], [0.5, 3]), ([3.0, 14], [2, 0]), ([0.0, 0], [1, 0])):
        got = student.choose_grid(torch.tensor(values), 3)
        expect_close(f"for {values} and 3 bits, (scale, zero)", [float(each) for each in got], wanted, 1e-5)


def check_quantising(student):
    """Divide by the scale, round, add `zero`, clamp to the grid, and only then convert."""
    got = run_on_copies(student.quantise, torch.tensor([-1.1, 0, 0.4, 1.2, 9, -4]), 0.5, 3, 3)
    assert got.dtype == torch.uint8, f"the result is {got.dtype}, and not torch.uint8"
    expect_close("with a scale of 0.5, zero = 3 and 3 bits, the number", got, [1, 3, 4, 5, 7, 0])


def check_dequantising(student):
    """Convert to float before you subtract."""
    got = run_on_copies(student.dequantise, torch.tensor([1, 3, 7], dtype=torch.uint8), 0.5, 3)
    expect_close("with a scale of 0.5 and zero = 3, the value", got, [-1, 0, 2])


def check_rows(student):
    """A row's scale is its largest absolute value divided by top. Keep it above 0."""
    whole, scales = run_on_copies(student.quantise_rows, _WEIGHT, 3)
    assert whole.dtype == torch.int8, f"the whole numbers are {whole.dtype}, and not torch.int8"
    expect_close("with 3 bits, the scale", scales, [[0.1], [2]], 1e-5)
    expect_close("with 3 bits, the whole number", whole, [[3, -2, 0], [1, 2, -3]])
    whole, scales = student.quantise_rows(torch.zeros(1, 2), 3)
    expect_close("a row of zeros, brought back,", whole * scales, [[0, 0]])


def check_the_integer_product(student):
    """Convert both with .int(), take `zero` off the inputs, and multiply. Each row's scale belongs to one output."""
    x = torch.tensor([[255, 0, 200], [3, 90, 255]], dtype=torch.uint8)
    weight = torch.tensor([[127, -127, 100], [-5, 60, 127]], dtype=torch.int8)
    scales, bias = torch.tensor([[0.01], [0.03]]), torch.tensor([1.0, -2])
    wanted = F.linear(0.1 * (x.float() - 20), weight * scales, bias)
    expect_close(
        "the output", run_on_copies(student.integer_linear, x, 0.1, 20, weight, scales, bias), wanted, 1e-4
    )


def check_straight_through(student):
    """weight - weight.detach() has the value 0 and the slope 1. Or write a torch.autograd.Function."""
    weight, grad = _WEIGHT.clone().requires_grad_(), torch.randn(2, 3)
    got = student.rounded(weight, 3)
    expect_close("with 3 bits, the rounded weight", got, [[0.3, -0.2, 0], [2, 4, -6]], 1e-5)
    expect_close("the float weights must be kept, but the weight", weight, _WEIGHT)
    (got * grad + 0 * weight).sum().backward()
    expect_close("the weight's gradient", weight.grad, grad, 1e-5)


def check_two_bits(student):
    """Train for a few hundred steps with F.linear(x, rounded(weight, 2), bias). Then store the rounded weights."""
    x, y, _, _, x_test, y_test = map(torch.tensor, material.digits())
    model = specimens.trained_mlp()
    student.to_two_bits(model, x, y)
    for layer in model[::2]:
        sizes = layer.weight.detach().abs()
        shares = sizes / sizes.amax(1, keepdim=True).clamp(min=1e-30)
        assert (shares - shares.round()).abs().max() < 1e-4, "some rows hold values other than -s, 0 and s"
    score = specimens.accuracy(model.eval(), x_test, y_test)
    assert score >= 0.94, f"it gets {score:.1%} of the test digits right"


# MISTAKES
# (high - low) / (2**bits - 1) => (high - low) / 2**bits
# With 2 ** bits points there are only 2 ** bits - 1 gaps, so your grid stops short of the highest value.

# round(-low / scale) => int(-low / scale)
# int() cuts the fraction off. Round `zero` to the nearest whole number.

# round(-low / scale) => -low / scale
# `zero` must be a whole number, or the value 0 would fall between two grid points.

# min(x.min().item(), 0), => x.min().item(),
# The grid must take in 0, even if all the values are above it.

# or 1.0 =>
# If all the values are 0, the scale comes out as 0 too. Use 1 then.

# ((x / scale).round() + zero) => (x / scale + zero)
# Converting to an integer type cuts the fraction off, which is a bias downwards. Round first.

# .clamp(0, 2**bits - 1).to(torch.uint8) => .long().to(torch.uint8)
# Values beyond the grid were not clamped, and a negative number wraps round to near 255.

# (whole.float() - zero) => (whole - zero)
# In uint8, 1 - 3 is 254. Convert to float before you subtract.

# weight.abs().amax(dim=1, keepdim=True) => weight.amax(dim=1, keepdim=True)
# A row's largest weight may be a negative one. Take absolute values.

# weight.abs().amax(dim=1, keepdim=True) => weight.abs().max().expand(len(weight), 1)
# One scale serves the whole matrix, so a row of small weights rounds to nothing.

# (2 ** (bits - 1) - 1) => (2**bits - 1)
# One of the bits goes on the sign, so top is 2 ** (bits - 1) - 1.

# (x.int() - zero) @ weight.int().T => (x.short() - zero) @ weight.short().T
# The sums overflowed. Products of 8-bit numbers must be added up in 32 bits: use .int().

# (x.int() - zero) @ => (x - zero).int() @
# `zero` was subtracted in uint8, which wraps round. Convert first.

# (x.int() - zero) @ => x.int() @
# The inputs' `zero` was never taken off.

# scales.T + bias => scales + bias
# The scales were applied to the examples. Row j of the weight makes column j of the output.

# + (weight - weight.detach()) =>
# No gradient gets through the rounding. Add something whose value is 0 and whose slope is 1.
