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

import mytorch as torch
from mytorch import Tensor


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
            for i, p in enumerate(self.params):
                if p.grad is not None:
                    v = self.velocities[i] = self.momentum * self.velocities[i] + p.grad
                    p -= self.lr * (p.grad + self.momentum * v if self.nesterov else v)
        # END SOLUTION

    def zero_grad(self) -> None:
        """Forget all the gradients."""
        for p in self.params:
            p.grad = None


if __name__ == "__main__":
    ball = torch.tensor(0.0, requires_grad=True)
    optimizer = Momentum([ball], lr=1.0, momentum=0.5)
    for _ in range(4):
        ball.grad = torch.tensor(-1.0)  # an even slope
        optimizer.step()
        print(ball.item())  # it gathers speed: 1.0, 2.5, 4.25, 6.125


# CHECKS
# ruff: noqa: E402
# mypy: ignore-errors
from tinygrad_edu import optim
from tinygrad_edu.exercises import expect_same_steps

OFF_LIMITS = ["tinygrad_edu"]


def _expect_steps(student, rates, **settings):
    expect_same_steps(student.Momentum, optim.Momentum, rates, framework=student.torch, **settings)


def check_the_first_step(student):
    """v starts at zero and is updated before p, so this is a step of plain SGD. There is no 1 - momentum."""
    _expect_steps(student, [0.1])


def check_later_steps(student):
    """Keep one velocity for each parameter, and store the new one: `v = ...` in a loop leaves a list as it was."""
    _expect_steps(student, [0.1] * 4)
    _expect_steps(student, [0.1] * 4, momentum=0.5)


def check_a_gradient_that_is_overwritten(student):
    """The next backward() may write into the same .grad. So the velocity must be a tensor of its own."""
    _expect_steps(student, [0.1] * 3, reuse_grad=True)


def check_a_changing_rate(student):
    """Keep lr out of the velocity, and read self.lr at each step."""
    _expect_steps(student, [0.1, 0.1, 0.01, 0.01])


def check_an_unused_parameter(student):
    """When .grad is None, the parameter stays put and its velocity does not fade. The others still move."""
    _expect_steps(student, [0.1] * 4, unused_at=[1, 3])


def check_nesterov(student):
    """Update v first, as before. Then step along p.grad + momentum * v, and do not store that sum."""
    _expect_steps(student, [0.1] * 3, momentum=0.8, nesterov=True)


# MISTAKES
# [i] + p.grad => [i] + (1 - self.momentum) * p.grad
# This is a running mean, as in some books. The form asked for is a running sum, with no 1 - momentum.

# v = self.velocities[i] = => v =
# The new velocity is never stored, so this is plain SGD. `v = ...` in a loop leaves the list as it was.

# self.momentum * self.velocities[i] => 0.9 * self.velocities[i]
# The momentum is fixed at 0.9. Use self.momentum.

# [torch.zeros_like(p) for p in self.params] => [None for p in self.params]
# = self.momentum * self.velocities[i] => = p.grad if (old := self.velocities[i]) is None else self.momentum * old
# The first velocity is the .grad tensor itself, so it changes when that does. Start from zeros, or copy it.

# [i] + p.grad => [i] + self.lr * p.grad
# p -= self.lr * => p -=
# lr is inside the velocity, so old steps keep the old rate after self.lr has changed.

# if self.nesterov => if False
# nesterov=True is ignored.
