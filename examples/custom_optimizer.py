"""Write your own optimizer. The base class supplies zero_grad(), state_dict() and parameter groups.

Run it: python examples/custom_optimizer.py
"""

from collections.abc import Iterable

import tinygrad_edu as torch
from tinygrad_edu import Tensor, nn, optim


class SignMomentum(optim.Optimizer):
    """Move every number by exactly lr, against the sign of its recent gradients.

    average = beta * average + (1 - beta) * grad
    param = param - lr * sign(average)
    """

    def __init__(self, params: Iterable[Tensor], lr: float, beta: float = 0.9) -> None:
        super().__init__(params, {"lr": lr, "beta": beta})

    @torch.no_grad()  # the update is no part of the model, and stays out of the graph
    def step(self) -> None:
        for group in self.param_groups:  # read the settings from here, where a scheduler changes them
            for param in group["params"]:
                if param.grad is None:
                    continue
                state = self.state[param]  # what is kept here is saved by state_dict()
                state["average"] = group["beta"] * state.get("average", 0) + (1 - group["beta"]) * param.grad
                param -= group["lr"] * state["average"].sign()


torch.manual_seed(0)
x = torch.randn(200, 2)
y = x @ torch.tensor([[2.0], [-3.0]]) + 1
model = nn.Linear(2, 1)
optimizer = SignMomentum(model.parameters(), lr=0.1)
scheduler = optim.lr_scheduler.ExponentialLR(optimizer, gamma=0.98)  # steps of one size would never settle

for _ in range(300):
    optimizer.zero_grad()
    nn.functional.mse_loss(model(x), y).backward()
    optimizer.step()
    scheduler.step()

learned = [round(value, 2) for param in model.parameters() for value in param.flatten().tolist()]
print(f"weights and bias: {learned}, and the truth is [2, -3, 1]")
