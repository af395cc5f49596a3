"""Conv2d, forwards and backwards.

A convolution slides small filters over an image. Each output is the weighted sum of one patch:

    patch = padded[n, :, i * stride : i * stride + kh, j * stride : j * stride + kw]
    out[n, f, i, j] = sum(patch * weight[f]) + bias[f]

    x       (batch, channels, height, width)
    weight  (filters, channels, kh, kw)
    bias    (filters,)
    out     (batch, filters, rows, columns)

`padded` is x with `padding` zeros on each side of its last two axes (see `np.pad`). There is an output for
each position where the filter fits wholly inside it. Unlike in mathematics, the filter is not flipped.

Write it in NumPy. Plain loops are fine. For the backward pass, run the same loops again: each output is a
small dot product, so send its gradient to the patch and to the filter that made it.
"""

import numpy as np


def conv2d(
    x: np.ndarray, weight: np.ndarray, bias: np.ndarray, stride: int = 1, padding: int = 0
) -> np.ndarray:
    """Return out."""
    # BEGIN SOLUTION
    filters, _, kh, kw = weight.shape
    padded = np.pad(x, [(0, 0), (0, 0), (padding, padding), (padding, padding)])
    rows = (padded.shape[2] - kh) // stride + 1
    columns = (padded.shape[3] - kw) // stride + 1
    out = np.zeros((len(x), filters, rows, columns))
    for n, f, i, j in np.ndindex(out.shape):
        patch = padded[n, :, i * stride : i * stride + kh, j * stride : j * stride + kw]
        out[n, f, i, j] = np.sum(patch * weight[f]) + bias[f]
    return out
    # END SOLUTION


def conv2d_backward(
    grad: np.ndarray, x: np.ndarray, weight: np.ndarray, bias: np.ndarray, stride: int = 1, padding: int = 0
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Given `grad`, which is d loss / d out, return (grad_x, grad_weight, grad_bias)."""
    # BEGIN SOLUTION
    kh, kw = weight.shape[2:]
    padded = np.pad(x, [(0, 0), (0, 0), (padding, padding), (padding, padding)])
    grad_padded, grad_weight = np.zeros_like(padded), np.zeros_like(weight)
    for n, f, i, j in np.ndindex(grad.shape):
        where = np.s_[n, :, i * stride : i * stride + kh, j * stride : j * stride + kw]
        grad_padded[where] += grad[n, f, i, j] * weight[f]
        grad_weight[f] += grad[n, f, i, j] * padded[where]
    grad_x = grad_padded[:, :, padding : padding + x.shape[2], padding : padding + x.shape[3]]
    return grad_x, grad_weight, grad.sum(axis=(0, 2, 3))
    # END SOLUTION


if __name__ == "__main__":
    image = np.array([[[[0.0, 0.0, 1.0, 1.0]]]])
    edge_finder, bias = np.array([[[[-1.0, 1.0]]]]), np.zeros(1)
    print(conv2d(image, edge_finder, bias))  # [[[[0. 1. 0.]]]]
    print(conv2d_backward(np.ones((1, 1, 1, 3)), image, edge_finder, bias)[0])  # [[[[-1. 0. 0. 1.]]]]


# CHECKS
# ruff: noqa: E402
# mypy: ignore-errors

from tinygrad_edu import tensor
from tinygrad_edu.exercises import expect_close, random_array, run_on_copies
from tinygrad_edu.nn import functional as F

OFF_LIMITS = ["tinygrad_edu"]


def expect_convolution(student, stride, padding, backward=False):
    """The student's convolution must equal the library's."""
    arrays = [random_array(2, 3, 6, 7), random_array(4, 3, 3, 2), random_array(4)]
    x, weight, bias = (tensor(array, requires_grad=True) for array in arrays)
    out = F.conv2d(x, weight, bias, stride, padding)
    case = f"for 6x7 images, 3x2 filters, stride {stride} and padding {padding},"
    if not backward:
        return expect_close(f"{case} out", run_on_copies(student.conv2d, *arrays, stride, padding), out)
    grad = random_array(*out.shape)
    out.backward(tensor(grad))
    grad_x, grad_weight, grad_bias = run_on_copies(student.conv2d_backward, grad, *arrays, stride, padding)
    expect_close(f"{case} grad_bias", grad_bias, bias.grad)
    expect_close(f"{case} grad_weight", grad_weight, weight.grad)
    expect_close(f"{case} grad_x", grad_x, x.grad)


def check_forward(student):
    """There are height - kh + 1 rows. Sum over all channels, do not flip the filter, and add the bias once."""
    expect_convolution(student, stride=1, padding=0)


def check_stride(student):
    """Patch i starts at i * stride. There are (height - kh) // stride + 1 rows: what is left over is unused."""
    expect_convolution(student, stride=2, padding=0)
    expect_convolution(student, stride=3, padding=0)


def check_padding(student):
    """Pad only the last two axes, with zeros on both sides. Then count the rows and columns of the padded x."""
    expect_convolution(student, stride=1, padding=1)
    expect_convolution(student, stride=2, padding=2)


def check_backward(student):
    """Filters and biases are used at every position, and patches overlap: add with +=. And a[0:-0] is empty."""
    expect_convolution(student, stride=1, padding=0, backward=True)


def check_backward_with_stride(student):
    """Use the very same slices as in the forward pass. Pixels that no patch covers get a gradient of 0."""
    expect_convolution(student, stride=2, padding=0, backward=True)


def check_backward_with_padding(student):
    """Work out the gradient of the padded x, and then cut the border off again."""
    expect_convolution(student, stride=1, padding=1, backward=True)
    expect_convolution(student, stride=2, padding=2, backward=True)


# MISTAKES
# patch * weight[f]) => patch * weight[f, :, ::-1, ::-1])
# The filter is flipped, as in a mathematician's convolution. Here it is laid on the patch as it is.

# weight[f]) + bias[f] => weight[f] + bias[f])
# The bias is inside the sum, so it is added once for each weight. Add it once.

# (padded.shape[2] - kh) // stride + 1 => (padded.shape[2] - kh) // stride
# The last row of positions is missing. A filter as tall as the image still fits once: add 1.

# (padded.shape[2] - kh) // stride + 1 => (padded.shape[2] - kh + 1) // stride
# With a stride, the number of rows is (height - kh) // stride + 1. Add the 1 after dividing.

# (padding, padding)]) => (padding, padding)], "edge")
# The border repeats the edge of the image. Pad with zeros.

# grad_padded[where] += => grad_padded[where] =
# Patches overlap, so a pixel gets a gradient from several outputs. Each has overwritten the last: use +=.

# grad_weight[f] += => grad_weight[f] =
# A filter is used at every position, and you keep only the last. Use +=.

# padding : padding + x.shape[2], padding : padding + x.shape[3] => padding:-padding, padding:-padding
# With no padding, the slice [0:-0] is empty. Count from the start: [padding : padding + height].

# padding : padding + x.shape[2], padding : padding + x.shape[3] => : x.shape[2], : x.shape[3]
# The crop starts at the corner of the border. The image starts `padding` further in.
