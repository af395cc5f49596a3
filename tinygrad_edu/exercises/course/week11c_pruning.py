"""Pruning.

Magnitude pruning sets the weights that are nearest 0 to exactly 0. A mask, of bools with a weight's shape, is True
for those that are kept. `masks` is a dictionary of them, with the names of `model.named_parameters()` as its keys.
In this file a "weight" is a parameter with two or more axes. Biases are few, and are left alone.

Cutting a lot at once does much harm, as the lesson showed. Cutting a little at a time, while training goes on,
lets the other weights take over. But training also makes the cut weights grow back, and zeroing their gradients does
not stop it: the optimizer has momentum. So apply the masks again after every step.

Zeros scattered through a matrix make it smaller to store, but no faster to multiply. For speed, remove whole units,
which leaves smaller matrices. That is called structured pruning.
"""

import tinygrad_edu as torch
from tinygrad_edu import Tensor, nn, optim
from tinygrad_edu.nn import functional as F


def sparsity(model: nn.Module) -> float:
    """The share of all the numbers in the model's weights that are 0."""
    # BEGIN SOLUTION
    zeros = [(p == 0).flatten() for p in model.parameters() if p.ndim > 1]
    return torch.cat(zeros).float().mean().item()
    # END SOLUTION


def choose_masks(model: nn.Module, share: float) -> dict[str, Tensor]:
    """Masks that cut the smallest round(share * n) of the n numbers in all the weights. Do not change the model.

    All layers compete together, so some will lose more than others. Among equal numbers, any may go.
    """
    # BEGIN SOLUTION
    weights = {name: p.detach() for name, p in model.named_parameters() if p.ndim > 1}
    sizes = torch.cat([weight.abs().flatten() for weight in weights.values()])
    keep = torch.ones(len(sizes), dtype=torch.bool)
    keep[sizes.argsort()[: round(share * len(sizes))]] = False
    pieces = keep.split([weight.numel() for weight in weights.values()])
    return {name: piece.reshape(weights[name].shape) for name, piece in zip(weights, pieces, strict=True)}
    # END SOLUTION


def apply_masks(model: nn.Module, masks: dict[str, Tensor]) -> None:
    """Set the cut weights to 0, in place: an optimizer may be holding these very parameters."""
    # BEGIN SOLUTION
    with torch.no_grad():
        for name, mask in masks.items():
            model.get_parameter(name).mul_(mask)
    # END SOLUTION


def masked_step(model: nn.Module, masks: dict, optimizer: optim.Optimizer, x: Tensor, y: Tensor) -> None:
    """One step down the mean cross-entropy, after which the cut weights are still 0."""
    # BEGIN SOLUTION
    optimizer.zero_grad()
    F.cross_entropy(model(x), y).backward()
    optimizer.step()
    apply_masks(model, masks)
    # END SOLUTION


def remove_units(first: nn.Linear, second: nn.Linear, keep: int) -> tuple[nn.Linear, nn.Linear]:
    """Two new layers with only `keep` of the hidden units that lie between these two, which have a ReLU between them.

    Keep the most important. A unit's importance is the Euclidean length of its incoming weights, without the bias,
    times that of its outgoing ones.
    """
    # BEGIN SOLUTION
    importance = first.weight.norm(dim=1) * second.weight.norm(dim=0)
    units = importance.topk(keep).indices
    narrow_first, narrow_second = nn.Linear(first.in_features, keep), nn.Linear(keep, second.out_features)
    narrow_first.load_state_dict({"weight": first.weight[units], "bias": first.bias[units]})
    narrow_second.load_state_dict({"weight": second.weight[:, units], "bias": second.bias})
    return narrow_first, narrow_second
    # END SOLUTION


def prune(model: nn.Module, x: Tensor, y: Tensor) -> None:
    """Bring this trained digit classifier to a sparsity of 95% or more, in place, with 92% of new digits right."""
    # BEGIN SOLUTION
    optimizer = optim.Adam(model.parameters(), lr=0.005)
    for stage in range(1, 21):
        progress = min(stage / 15, 1)  # fast at first, slowly near the end, and then time to recover
        masks = choose_masks(model, 0.95 * (1 - (1 - progress) ** 3))
        for _ in range(50):
            rows = torch.randint(len(x), (64,))
            masked_step(model, masks, optimizer, x[rows], y[rows])
    # END SOLUTION


if __name__ == "__main__":
    from tinygrad_edu.exercises import material, specimens

    x, y, x_val, y_val, _, _ = map(torch.tensor, material.digits())
    model = specimens.trained_mlp()
    for keep in (128, 64, 32, 16):
        first, second = remove_units(model[0], model[2], keep)
        narrow = nn.Sequential(first, nn.ReLU(), second, *model[3:])
        print(f"with {keep} units in the first layer: {specimens.accuracy(narrow, x_val, y_val):.1%}")
    prune(model, x, y)
    print(f"at a sparsity of {sparsity(model):.1%}: {specimens.accuracy(model, x_val, y_val):.1%}")


# CHECKS
# ruff: noqa: E402
# mypy: ignore-errors
from tinygrad_edu.exercises import expect_close, material, specimens

OFF_LIMITS = ["tinygrad_edu.zoo", "tinygrad_edu.nn.utils.prune"]
SLOW = {"check_95_percent_gone": 120}
POINTS = {
    "check_sparsity": 1,
    "check_choosing": 3,
    "check_ties": 1,
    "check_applying": 2,
    "check_the_step": 3,
    "check_removing_units": 3,
    "check_95_percent_gone": 7,
}
_MASKS = {
    "0.weight": torch.tensor([[1, 0, 1], [0, 1, 1]]).bool(),
    "2.weight": torch.tensor([[1, 0], [1, 1]]).bool(),
}


def _network(first=((1, -8, 2), (3, -0.5, 9)), second=((-5, 6), (4, 7))):
    first, second = torch.tensor(first).float(), torch.tensor(second).float()
    model = nn.Sequential(nn.Linear(*first.T.shape), nn.ReLU(), nn.Linear(*second.T.shape))
    biases = {"0.bias": 0.1 * torch.arange(len(first)), "2.bias": 0.2 * torch.arange(len(second))}
    model.load_state_dict({"0.weight": first, "2.weight": second} | biases)
    return model


def _joined(by_name):
    return torch.cat([by_name[name].flatten() * 1 for name in ("0.weight", "2.weight")])


def check_sparsity(student):
    """Count the zeros in all the parameters with p.ndim > 1, and divide by how many numbers those have."""
    expect_close("the sparsity", student.sparsity(_network(((0, 0, 1), (0, 2, 3)), ((0, 1), (2, 3)))), 0.4)


def check_choosing(student):
    """Join the absolute values of all the weights into one row, and find the smallest there."""
    model = _network()
    masks = student.choose_masks(model, 0.5)
    assert sorted(masks) == ["0.weight", "2.weight"], f"there are masks for {sorted(masks)}"
    assert all(
        mask.dtype == torch.bool and mask.shape == _MASKS[name].shape for name, mask in masks.items()
    ), "a mask must be bools of its weight's shape"
    expect_close(
        "for a share of 0.5, the joined masks' entry", _joined(masks), [0, 1, 0, 0, 0, 1, 1, 1, 0, 1]
    )
    expect_close("the model must not change, but its weight", model[0].weight, _network()[0].weight)


def check_ties(student):
    """A threshold takes all the equal numbers or none. Sort the positions, and cut the first so many."""
    for share in (0.3, 0):
        kept = _joined(student.choose_masks(_network(((1, 1, 1), (1, 1, 1))), share)).sum()
        assert kept == round(10 - 10 * share), (
            f"of 10 numbers, 6 of them equal, a share of {share} keeps {kept}"
        )


def check_applying(student):
    """Under torch.no_grad(), multiply each named parameter by its mask with .mul_ or *=."""
    model = _network()
    held = model[0].weight
    student.apply_masks(model, _MASKS)
    expect_close("the joined weights' entry", _joined(model.state_dict()), [1, 0, 2, 0, -0.5, 9, -5, 0, 4, 7])
    assert model[0].weight is held, "the layer has a new parameter, which an optimizer would know nothing of"


def check_the_step(student):
    """It is the usual step, and then apply_masks."""
    x, y, models = 0.1 * torch.rand(6, 3), torch.arange(6) % 2, (_network(), _network())
    optimizers = [optim.SGD(model.parameters(), lr=0.5, momentum=0.9) for model in models]
    for model, optimizer in zip(models, optimizers, strict=True):  # a step before pruning, to leave momentum
        F.cross_entropy(model(x), y).backward()
        optimizer.step()
        model.load_state_dict({name: p * _MASKS.get(name, 1) for name, p in model.named_parameters()})
    optimizers[1].zero_grad()
    F.cross_entropy(models[1](x), y).backward()
    optimizers[1].step()
    student.masked_step(models[0], _MASKS, optimizers[0], x, y)
    wanted = _joined(models[1].state_dict()) * _joined(_MASKS)
    expect_close("after the step, the joined weights' entry", _joined(models[0].state_dict()), wanted, 1e-5)


def check_removing_units(student):
    """Unit j is row j of the first weight, entry j of the first bias, and column j of the second weight."""
    model = _network(((9, 0), (2, 2), (0.1, 0), (-1, 3)), ((0.1, 1, 9, 2), (0, -2, 0, 1), (0, 1, 0, 0)))
    first, second = student.remove_units(model[0], model[2], 2)
    assert (first.weight.shape, second.weight.shape) == ((2, 2), (3, 2)), (
        "the new layers must have 2 hidden units"
    )
    expect_close(
        "the size of the kept units' weight", first.weight.abs().flatten().sort().values, [1, 2, 2, 3]
    )
    x = torch.rand(5, 2)
    wanted = model[2](model[:2](x) * torch.tensor([0, 1, 0, 1]))
    expect_close("the narrow network's output", second(first(x).relu()), wanted, 1e-5)


def check_95_percent_gone(student):
    """Cut in about 15 stages, much at first and little at the end, with 50 masked steps of Adam after each."""
    x, y, _, _, x_test, y_test = map(torch.tensor, material.digits())
    model = specimens.trained_mlp()
    student.prune(model, x, y)
    left = sum(int((p != 0).sum()) for p in model.parameters() if p.ndim > 1)
    assert left <= 1293, f"{left} of the 25,856 weights are left, and 5% is 1,293"
    score = specimens.accuracy(model.eval(), x_test, y_test)
    assert score >= 0.92, f"it gets {score:.1%} of the test digits right"


# MISTAKES
# for p in model.parameters() if p.ndim > 1] => for p in model.parameters()]
# The biases were counted too. Count only parameters with two or more axes.

# torch.cat(zeros).float().mean() => torch.stack([each.float().mean() for each in zeros]).mean()
# That is the mean of the layers' shares, in which a small layer counts as much as a large one.

# model.named_parameters() if p.ndim > 1} => model.named_parameters()}
# The biases were given masks too. Leave them alone.

# weight.abs().flatten() => weight.flatten()
# The most negative weights were cut, and they matter as much as large positive ones. Rank by absolute value.

# weight.abs().flatten() => weight.abs().flatten().argsort().argsort() / weight.numel()
# Each layer lost the same share. Rank the numbers of all the layers together.

# piece.reshape( => ~piece.reshape(
# The masks are inside out. True means that a weight is kept.

# keep[sizes.argsort()[: round(share * len(sizes))]] = False => keep = sizes > sizes.quantile(share)
# Everything equal to the threshold was cut. Choose exactly so many positions, with argsort or topk.

# model.get_parameter(name).mul_(mask) => model.get_parameter(name) * mask
# The weights did not change: `p = p * mask` makes a new tensor. Use p.mul_(mask).

# model.get_parameter(name).mul_(mask) => model[int(name[0])].weight = nn.Parameter(model.get_parameter(name) * mask)
# The parameters were replaced, so the optimizer would go on training the old ones. Write into them.

# optimizer.step()\n    apply_masks(model, masks) => apply_masks(model, masks)\n    optimizer.step()
# The step moved the cut weights away from 0. Apply the masks after it.

# optimizer.step()\n    apply_masks(model, masks) => MASK_GRADS\n    optimizer.step()
# MASK_GRADS => [model.get_parameter(name).grad.mul_(mask) for name, mask in masks.items()]
# Their gradients are 0, but momentum from before still moves the cut weights. Mask the weights themselves.

# optimizer.zero_grad() => pass
# The last step's gradients were added in. Call zero_grad.

# * second.weight.norm(dim=0) =>
# A unit with large incoming weights is of no use if nothing listens to it. Multiply by the outgoing length.

# "bias": first.bias[units] => "bias": first.bias[:keep]
# The kept units have lost their own biases. Index the bias as you did the rows.

# second.weight[:, units] => second.weight[:, :keep]
# The second layer's columns must be those of the kept units, in the same order.
