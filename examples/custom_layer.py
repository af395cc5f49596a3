"""Write your own layer. It needs only a forward pass: the ops that it is made of know their derivatives.

Run it: python examples/custom_layer.py
"""

import tinygrad_edu as torch
from tinygrad_edu import Tensor, nn, optim


class Bumps(nn.Module):
    """Radial basis functions: output j is 1 at the point centers[j], and fades to 0 away from it."""

    def __init__(self, in_features: int, count: int) -> None:
        super().__init__()
        # A Parameter kept as an attribute is found by parameters() and state_dict().
        self.centers = nn.Parameter(torch.randn(count, in_features))
        self.log_width = nn.Parameter(torch.zeros(count))  # its exp is positive, whatever is learned

    def forward(self, x: Tensor) -> Tensor:
        offsets = x.unsqueeze(-2) - self.centers  # (batch, count, in_features)
        return torch.exp(-(offsets**2).sum(dim=-1) / self.log_width.exp())


torch.manual_seed(0)
x = torch.randn(600, 2)
y = ((x.norm(dim=1) - 1.2).abs() < 0.4).long()  # is the point on a ring?
model = nn.Sequential(Bumps(2, 16), nn.Linear(16, 2))
print({name: tuple(param.shape) for name, param in model.named_parameters()})

optimizer = optim.Adam(model.parameters(), lr=0.05)
for _ in range(200):
    optimizer.zero_grad()
    nn.functional.cross_entropy(model(x[:400]), y[:400]).backward()
    optimizer.step()

accuracy = (model(x[400:]).argmax(dim=1) == y[400:]).float().mean().item()
print(f"accuracy on 200 new points: {accuracy:.3f}")
