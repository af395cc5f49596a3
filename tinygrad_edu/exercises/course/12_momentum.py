"""Momentum.

In a narrow valley, plain gradient descent zigzags between the walls and creeps along the floor. Momentum
steps along a running sum of the gradients, in which the zigzags cancel and the steady part builds up.
Each parameter has a velocity `v` of its own shape, which starts at zero:

    v = momentum * v + p.grad
    p = p - lr * v

Nesterov's variant updates v in the same way, but then looks one step ahead:

    p = p - lr * (p.grad + momentum * v)

Books give several forms. This one is PyTorch's, in which `lr` stays outside the velocity, so that a change
to `self.lr` takes full effect at once. Change the parameters in place, inside `with torch.no_grad():`.
"""

from collections.abc import Iterable

import tinygrad_edu as torch
from tinygrad_edu import Tensor


class Momentum:
    """Gradient descent with momentum."""

    def __init__(
        self, params: Iterable[Tensor], lr: float, momentum: float = 0.9, nesterov: bool = False
    ) -> None:
        self.params, self.lr, self.momentum, self.nesterov = list(params), lr, momentum, nesterov
        # Set up what has to be remembered from one step to the next.
        # BEGIN SOLUTION
        self.velocities = [torch.zeros_like(p) for p in self.params]
        # END SOLUTION

    def step(self) -> None:
        """Update each parameter. If its .grad is None, leave both it and its velocity alone."""
        # BEGIN SOLUTION
        with torch.no_grad():
            for p, v in zip(self.params, self.velocities, strict=True):
                if p.grad is not None:
                    v.copy_(self.momentum * v + p.grad)
                    p -= self.lr * (p.grad + self.momentum * v if self.nesterov else v)
        # END SOLUTION


if __name__ == "__main__":
    ball = torch.tensor(0.0, requires_grad=True)
    optimizer = Momentum([ball], lr=1.0, momentum=0.5)
    for _ in range(4):
        ball.grad = torch.tensor(-1.0)  # an even slope
        optimizer.step()
        print(ball.item())  # it gathers speed: 1.0, 2.5, 4.25, 6.125


# CHECKS
# ruff: noqa: E402
from typing import Any

from tinygrad_edu import optim
from tinygrad_edu.exercises import expect_same_steps

OFF_LIMITS = [optim.SGD, optim.Momentum]


def check_the_first_step(student: Any) -> None:
    """v starts at zero and is updated before p, so this is a step of plain SGD. There is no 1 - momentum."""
    expect_same_steps(student.Momentum, optim.Momentum, [0.1])


def check_later_steps(student: Any) -> None:
    """Keep one velocity for each parameter, and store the new one: `v = ...` in a loop leaves a list as it was."""
    expect_same_steps(student.Momentum, optim.Momentum, [0.1] * 4)
    expect_same_steps(student.Momentum, optim.Momentum, [0.1] * 4, momentum=0.5)


def check_a_gradient_that_is_overwritten(student: Any) -> None:
    """The next backward() may write into the same .grad. So the velocity must be a tensor of its own."""
    expect_same_steps(student.Momentum, optim.Momentum, [0.1] * 3, reuse_grad=True)


def check_a_changing_rate(student: Any) -> None:
    """Keep lr out of the velocity, and read self.lr at each step."""
    expect_same_steps(student.Momentum, optim.Momentum, [0.1, 0.1, 0.01, 0.01])


def check_an_unused_parameter(student: Any) -> None:
    """When .grad is None, the parameter stays put and its velocity does not fade. The others still move."""
    expect_same_steps(student.Momentum, optim.Momentum, [0.1] * 4, unused_at=[1, 3])


def check_nesterov(student: Any) -> None:
    """Update v first, as before. Then step along p.grad + momentum * v, and do not store that sum."""
    expect_same_steps(student.Momentum, optim.Momentum, [0.1] * 3, momentum=0.8, nesterov=True)
