"""Adam.

Adam gives every number in the model a step size of its own. For each parameter it keeps a running mean `m`
of the gradient g, and a running mean `v` of its square. Both start at zero. At that parameter's step
t = 1, 2, 3 and so on:

    m = beta1 * m + (1 - beta1) * g
    v = beta2 * v + (1 - beta2) * g ** 2
    m_hat = m / (1 - beta1 ** t)
    v_hat = v / (1 - beta2 ** t)
    p = p - lr * m_hat / (sqrt(v_hat) + eps)

Starting from zero makes the early means too small, and the two divisions correct exactly that. Work out the
first step on paper: how far does p move, and how does that depend on the size of g?

Change the parameters in place, inside `with torch.no_grad():`.
"""

from collections.abc import Iterable

import mytorch as torch
from mytorch import Tensor


class Adam:
    """Gradient descent, scaled by the recent size of each gradient."""

    def __init__(
        self,
        params: Iterable[Tensor],
        lr: float,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
    ) -> None:
        self.params, self.lr, self.eps = list(params), lr, eps
        self.beta1, self.beta2 = betas
        # Set up what has to be remembered from one step to the next.
        # BEGIN SOLUTION
        self.m = [torch.zeros_like(p) for p in self.params]
        self.v = [torch.zeros_like(p) for p in self.params]
        self.t = [0 for _ in self.params]
        # END SOLUTION

    def step(self) -> None:
        """Update each parameter. If its .grad is None, leave it alone, and its m, v and t too."""
        # BEGIN SOLUTION
        with torch.no_grad():
            for i, p in enumerate(self.params):
                if p.grad is None:
                    continue
                self.t[i] += 1
                self.m[i] = self.beta1 * self.m[i] + (1 - self.beta1) * p.grad
                self.v[i] = self.beta2 * self.v[i] + (1 - self.beta2) * p.grad**2
                m_hat = self.m[i] / (1 - self.beta1 ** self.t[i])
                v_hat = self.v[i] / (1 - self.beta2 ** self.t[i])
                p -= self.lr * m_hat / (v_hat.sqrt() + self.eps)
        # END SOLUTION

    def zero_grad(self) -> None:
        """Forget all the gradients."""
        for p in self.params:
            p.grad = None


if __name__ == "__main__":
    x = torch.zeros(3, requires_grad=True)
    x.grad = torch.tensor([0.001, -1.0, 1000.0])
    Adam([x], lr=0.1).step()
    print(x)  # -0.1, 0.1, -0.1


# CHECKS
# ruff: noqa: E402
# mypy: ignore-errors
from tinygrad_edu import optim
from tinygrad_edu.exercises import expect_same_steps

OFF_LIMITS = ["tinygrad_edu"]


def _expect_steps(student, rates, **settings):
    expect_same_steps(student.Adam, optim.Adam, rates, framework=student.torch, **settings)


def check_the_first_step(student):
    """Each number should move by lr. Correct both m and v, with t = 1 on the first step for every parameter."""
    _expect_steps(student, [0.1], eps=1e-12)


def check_later_steps(student):
    """Store m and v for each parameter, and not m_hat and v_hat. The betas are raised to the power t."""
    _expect_steps(student, [0.1, 0.1, 0.1, 0.02], eps=1e-12)
    _expect_steps(student, [0.1] * 4, betas=(0.5, 0.8), eps=1e-12, reuse_grad=True)


def check_tiny_gradients(student):
    """Add self.eps last: after correcting v, and after taking the square root."""
    _expect_steps(student, [0.1] * 3, gradient_size=1e-4, eps=1e-4)
    _expect_steps(student, [0.1], gradient_size=0)


def check_an_unused_parameter(student):
    """Count t separately for each parameter, and only in the steps where it has a gradient."""
    _expect_steps(student, [0.1] * 4, unused_at=[1, 3])


# MISTAKES
# self.m[i] / (1 - self.beta1 ** self.t[i]) => self.m[i]
# self.v[i] / (1 - self.beta2 ** self.t[i]) => self.v[i]
# Neither m nor v is corrected for starting at zero, so the first step is about three times too long.

# self.m[i] / (1 - self.beta1 ** self.t[i]) => self.m[i]
# v is corrected but m is not, so the first step is a tenth of what it should be. Divide m by 1 - beta1 ** t.

# self.v[i] / (1 - self.beta2 ** self.t[i]) => self.v[i]
# m is corrected but v is not, so the first step is about 30 times too long. Divide v by 1 - beta2 ** t.

# self.t = [0 for => self.t = [-1 for
# t is 0 in the first step, so 1 - beta ** t is 0, and you divide by it. Count the step before you use t.

# self.t[i] => self.t[0]
# One count goes up for every parameter, so the second parameter starts at t = 2. Keep a t for each.

# v_hat.sqrt() => v_hat
# The square root is missing. v is the mean of the squared gradient, so its root has the gradient's size.

# * p.grad**2 => * p.grad
# v averages the gradient itself, which can be negative, and has no square root. Average its square.

# (1 - self.beta1) * p.grad => p.grad
# m is a running sum, as in Momentum. Here it is a running mean: multiply the gradient by 1 - beta1.

# p -= self.lr * m_hat => p = p - self.lr * m_hat
# The parameters have not moved: `p = p - ...` makes a new tensor. Use `-=`.

# self.t[i] += 1 => self.t[i] = 1
# The correction is that of step 1 at every step. Count the steps, and raise each beta to the power t.

# m_hat = self.m[i] / => m_hat = self.m[i] = self.m[i] /
# v_hat = self.v[i] / => v_hat = self.v[i] = self.v[i] /
# The corrected values are stored, and so are corrected again in the next step. Store m and v as they were before.

# (v_hat.sqrt() + self.eps) => (v_hat + self.eps).sqrt()
# eps is under the square root, where it counts for far more. Add it afterwards.

# (v_hat.sqrt() + self.eps) => v_hat.sqrt()
# eps is left out, so a gradient of zero would give 0 / 0.

# continue => self.t[i] += 1; continue
# A parameter's t goes up even in a step where it has no gradient.
