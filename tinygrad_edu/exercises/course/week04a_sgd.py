"""Stochastic gradient descent.

After `loss.backward()`, each parameter's `.grad` points the way in which the loss rises fastest. An
optimizer takes a small step the other way. Weight decay also pulls each parameter towards zero:

    g = p.grad + weight_decay * p
    p = p - lr * g

Three things make this harder than it looks:

- The model holds the same tensors as the optimizer, so they must be changed in place.
- The update is not part of the model, so it must not be recorded in the graph: see `torch.no_grad()`.
- A parameter that the loss did not use has None as its `.grad`, and is left alone.

`backward()` adds to `.grad`, and does not replace it. So the optimizer also needs a way to clear it.
"""

from collections.abc import Iterable

import mytorch as torch
from mytorch import Tensor


class SGD:
    """Gradient descent with weight decay."""

    def __init__(self, params: Iterable[Tensor], lr: float, weight_decay: float = 0.0) -> None:
        self.params, self.lr, self.weight_decay = list(params), lr, weight_decay

    def step(self) -> None:
        """Update each parameter that has a gradient. Leave the gradients as they are."""
        # BEGIN SOLUTION
        with torch.no_grad():
            for p in self.params:
                if p.grad is not None:
                    p -= self.lr * (p.grad + self.weight_decay * p)
        # END SOLUTION

    def zero_grad(self) -> None:
        """Forget all the gradients, by setting them to None."""
        # BEGIN SOLUTION
        for p in self.params:
            p.grad = None
        # END SOLUTION


if __name__ == "__main__":
    x = torch.tensor(0.0, requires_grad=True)
    optimizer = SGD([x], lr=0.25)
    for _ in range(4):
        optimizer.zero_grad()
        ((x - 8) ** 2).backward()
        optimizer.step()
        print(x.item())  # 4.0, 6.0, 7.0, 7.5


# CHECKS
# ruff: noqa: E402
# mypy: ignore-errors
from tinygrad_edu import optim
from tinygrad_edu.exercises import expect_same_steps

OFF_LIMITS = ["tinygrad_edu"]


def _expect_steps(student, rates, **settings):
    expect_same_steps(student.SGD, optim.SGD, rates, framework=student.torch, **settings)


def check_steps(student):
    """`p = p - ...` only renames a local variable. Write `p -= ...`, inside `with torch.no_grad():`."""
    _expect_steps(student, [0.1, 0.1, 0.03])


def check_weight_decay(student):
    """The decay is added to the gradient, so lr multiplies it too. Make a new tensor, and keep p.grad as it is."""
    _expect_steps(student, [0.1, 0.1], weight_decay=0.3)


def check_an_unused_parameter(student):
    """Skip a parameter whose .grad is None, decay and all, and go on to the next."""
    _expect_steps(student, [0.1, 0.1], unused_at=[1], weight_decay=0.3)


def check_zero_grad(student):
    """Set every .grad to None. With zeros instead, an unused parameter would go on decaying."""
    params = [student.torch.tensor([1.0, 1.0], requires_grad=True) for _ in range(3)]
    (params[1] * params[2]).sum().backward()
    student.SGD(params, lr=0.1).zero_grad()
    for p in params:
        assert p.grad is None, f"after zero_grad(), a .grad is {p.grad}"


# MISTAKES
# p -= self.lr * => p = p - self.lr *
# The parameters have not moved. `p = p - ...` makes a new tensor, and the model keeps the old one. Use `-=`.

# with torch.no_grad(): => if True:
# The update is no part of the model, and must not be recorded. Put it inside `with torch.no_grad():`.

# p -= self.lr * => p -= -self.lr *
# The step goes uphill. The gradient points to where the loss rises, so subtract it.

# self.lr * (p.grad + self.weight_decay * p) => self.lr * p.grad + self.weight_decay * p
# The decay is outside the brackets, so it is not multiplied by lr.

# (p.grad + self.weight_decay * p) => p.grad
# weight_decay is never used.

# if p.grad is not None: => if True:
# A parameter that the loss did not use has None as its .grad. Skip it.

# p.grad = None => p.grad = torch.zeros_like(p)
# zero_grad() leaves zeros. Use None, which tells step() that there was no gradient at all.
