"""Derive the gradient of a two-layer network by hand, and check it against autograd.

Run it: python examples/gradient_by_hand.py
"""

import tinygrad_edu as torch

torch.manual_seed(0)
x, y = torch.randn(8, 3, dtype=torch.float64), torch.randn(8, 1, dtype=torch.float64)
w1 = torch.randn(3, 5, dtype=torch.float64, requires_grad=True)
b1 = torch.randn(5, dtype=torch.float64, requires_grad=True)
w2 = torch.randn(5, 1, dtype=torch.float64, requires_grad=True)

# Forwards, one step to a line.
z = x @ w1 + b1
h = z.tanh()
error = h @ w2 - y
loss = (error**2).mean()

# Backwards through the same lines, from the last to the first. grad_v stands for d loss / d v.
with torch.no_grad():
    grad_error = 2 * error / error.numel()
    grad_w2 = h.T @ grad_error
    grad_h = grad_error @ w2.T
    grad_z = grad_h * (1 - h**2)  # the slope of tanh, in terms of its result
    grad_w1 = x.T @ grad_z
    grad_b1 = grad_z.sum(dim=0)  # b1 was added to every row, so it gets the sum of their gradients

loss.backward()

for name, by_hand, by_autograd in (
    ("w1", grad_w1, w1.grad),
    ("b1", grad_b1, b1.grad),
    ("w2", grad_w2, w2.grad),
):
    print(f"{name}: by hand and by autograd differ by at most {(by_hand - by_autograd).abs().max():.1e}")
    assert torch.allclose(by_hand, by_autograd)
