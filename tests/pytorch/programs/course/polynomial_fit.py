"""Fit a cubic to a cosine four ways: by hand, by autograd, with a custom Function, and with nn and optim."""

import math

import torch

torch.manual_seed(1)
x = torch.linspace(0, math.pi, 200) - 1.5
y = torch.cos(2 * x + 1)
powers = x.unsqueeze(-1).pow(torch.arange(4))

w = torch.randn(4)
for step in range(60):
    error = powers.mv(w) - y
    w -= 0.1 * 2 * powers.t().mv(error) / len(x)
    if step % 20 == 19:
        print("by hand", step, error.pow(2).mean().item())

a, b, c, d = (torch.randn((), requires_grad=True) for _ in range(4))
for _ in range(60):
    loss = (a + b * x + c * x**2 + d * x**3 - y).pow(2).mean()
    loss.backward()
    for coefficient in (a, b, c, d):
        coefficient.data -= 0.1 * coefficient.grad.data
        coefficient.grad.data.zero_()
print(f"autograd {loss:.5f}: y = {a.item():.4f} + {b.item():.4f} x + {c.item():.4f} x^2 + {d.item():.4f} x^3")


class Cube(torch.autograd.Function):
    @staticmethod
    def forward(ctx, value):
        ctx.save_for_backward(value)
        return value**3

    @staticmethod
    def backward(ctx, grad):
        (value,) = ctx.saved_tensors
        return 3 * value**2 * grad


scale = torch.full((), 0.3, requires_grad=True)
for _ in range(30):
    loss = (Cube.apply(scale * x) - 1.5 * x - y).square().mean()
    loss.backward()
    with torch.no_grad():
        scale -= 0.01 * scale.grad
        scale.grad = None
print("custom function", loss.item(), scale)

model = torch.nn.Sequential(torch.nn.Linear(3, 1), torch.nn.Flatten(0, 1))
optimizer = torch.optim.RMSprop(model.parameters(), lr=1e-2)
for _ in range(60):
    loss = torch.nn.MSELoss(reduction="sum")(model(powers[:, 1:]), y)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
print(model, loss.item(), model[0].weight, model[0].bias)
