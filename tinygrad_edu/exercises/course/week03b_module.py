"""Modules.

A real model has dozens of weight arrays, in layers inside layers. The optimizer needs a list of them all, and
keeping that list by hand goes wrong. So a Module finds its own: it looks through its attributes, with
`vars(self)`, for Parameters and for other Modules.

    class Net(Module):
        def __init__(self):
            super().__init__()
            self.scale = Parameter(ones(3))      # is named "scale"
            self.first = Linear(3, 2)            # has "first.weight" and "first.bias"

A Tensor attribute that is no Parameter is not trained, but is still part of the model's state. Batch norm will
keep its running averages so. Like PyTorch's, your Module does not look inside lists: that is what Sequential is for.
"""

from collections.abc import Iterator

from mytorch import Tensor


class Parameter(Tensor):
    """A tensor that is to be learned. This class is finished."""

    def __init__(self, start: Tensor) -> None:
        super().__init__(start.data.copy(), requires_grad=True)


class Module:
    """A layer, or a model made of layers."""

    def __init__(self) -> None:
        self.training = True

    def __call__(self, *inputs, **options):
        return self.forward(*inputs, **options)

    def named_tensors(self) -> Iterator[tuple[str, Tensor]]:
        """Yield (dotted name, tensor) for each Tensor in this module and those inside it, in order of assignment."""
        # BEGIN SOLUTION
        for name, value in vars(self).items():
            if isinstance(value, Tensor):
                yield name, value
            elif isinstance(value, Module):
                for inner, tensor in value.named_tensors():
                    yield f"{name}.{inner}", tensor
        # END SOLUTION

    def named_parameters(self) -> Iterator[tuple[str, Parameter]]:
        """Likewise for the Parameters alone. One that two layers share comes once, under its first name."""
        # BEGIN SOLUTION
        seen = set()
        for name, tensor in self.named_tensors():
            if isinstance(tensor, Parameter) and tensor not in seen:
                seen.add(tensor)
                yield name, tensor
        # END SOLUTION

    def parameters(self) -> Iterator[Parameter]:
        """What an optimizer is given."""
        return (parameter for _, parameter in self.named_parameters())

    def zero_grad(self) -> None:
        """Forget the gradients."""
        for parameter in self.parameters():
            parameter.grad = None

    def train(self, mode: bool = True) -> "Module":
        """Set `.training` to `mode`, here and in every module inside, and return self."""
        # BEGIN SOLUTION
        self.training = mode
        for value in vars(self).values():
            if isinstance(value, Module):
                value.train(mode)
        return self
        # END SOLUTION

    def eval(self) -> "Module":
        """Some layers, such as dropout, act differently when they are not being trained."""
        return self.train(False)

    def state_dict(self) -> dict[str, Tensor]:
        """A snapshot: a copy of each tensor, by name. (PyTorch's makes no copies, which catches many people out.)"""
        # BEGIN SOLUTION
        return {name: Tensor(tensor.data.copy()) for name, tensor in self.named_tensors()}
        # END SOLUTION

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        """Copy a snapshot's numbers into the tensors that are here, which an optimizer may already hold."""
        # BEGIN SOLUTION
        for name, tensor in self.named_tensors():
            tensor.data = state[name].data.copy()
        # END SOLUTION


class Sequential(Module):
    """Layers that run one after another. They are kept as attributes named "0", "1" and so on: see `setattr`."""

    def __init__(self, *layers: Module) -> None:
        super().__init__()
        self.layers = layers
        # BEGIN SOLUTION
        for number, layer in enumerate(layers):
            setattr(self, str(number), layer)
        # END SOLUTION

    def __iter__(self) -> Iterator[Module]:
        return iter(self.layers)

    def forward(self, x: Tensor) -> Tensor:
        # BEGIN SOLUTION
        for layer in self.layers:
            x = layer(x)
        return x
        # END SOLUTION


class ReLU(Module):
    """An activation as a layer, so that it can go in a Sequential."""

    def forward(self, x: Tensor) -> Tensor:
        return x.relu()


class Tanh(Module):
    """And another."""

    def forward(self, x: Tensor) -> Tensor:
        return x.tanh()


class Flatten(Module):
    """From shape (batch, ...) to one row for each example."""

    def forward(self, x: Tensor) -> Tensor:
        # BEGIN SOLUTION
        return x.reshape(len(x), -1)
        # END SOLUTION


if __name__ == "__main__":
    inner = Module()
    inner.weight = Parameter(Tensor([1.0, 2.0]))
    print(dict(Sequential(ReLU(), Sequential(inner)).named_parameters()))  # one, named "1.0.weight"


# CHECKS
# ruff: noqa: E402
# mypy: ignore-errors
from tinygrad_edu.exercises import expect_close, expect_like_library

OFF_LIMITS = ["tinygrad_edu"]


def _nest(student):
    outer, middle, inner = student.Module(), student.Module(), student.Module()
    outer.a, outer.size, outer.middle = student.Parameter(student.torch.ones(2)), 3, middle
    middle.inner, middle.count = inner, student.torch.zeros(1)
    inner.b = student.Parameter(student.torch.ones(3))
    return outer


def _expect_names(what, pairs, wanted):
    names = [name for name, _ in pairs]
    assert names == wanted, f"{what} gives the names {names}, but should give {wanted}"


def check_finding_tensors(student):
    """Go through vars(self).items(). Yield a Tensor, and ask a Module for its own, with your name for it in front."""
    _expect_names("named_tensors()", _nest(student).named_tensors(), ["a", "middle.inner.b", "middle.count"])


def check_parameters(student):
    """Keep only what is an instance of Parameter."""
    _expect_names("named_parameters()", _nest(student).named_parameters(), ["a", "middle.inner.b"])


def check_a_shared_parameter(student):
    """If it were listed twice, the optimizer would move it twice. Keep a set of those that you have yielded."""
    model = _nest(student)
    model.again = model.middle.inner.b
    _expect_names(
        "with one used twice, named_parameters()", model.named_parameters(), ["a", "middle.inner.b"]
    )


def check_modes(student):
    """Set your own flag, call train(mode) on each attribute that is a Module, and return self."""
    model = _nest(student)
    assert model.eval() is model, "eval() should return the module"
    assert not model.training and not model.middle.inner.training, "after eval(), a module is still training"
    assert model.train().middle.inner.training, "after train(), an inner module is not training"


def check_snapshots(student):
    """Copy the arrays, both on the way out and on the way in. Keep the Parameter objects that the model has."""
    model = _nest(student)
    a, state = model.a, model.state_dict()
    _expect_names("state_dict()", state.items(), ["a", "middle.inner.b", "middle.count"])
    a.data += 5
    expect_close("after more training, the snapshot of a", state["a"], [1, 1])
    model.load_state_dict(state)
    assert model.a is a, (
        "load_state_dict() replaced a Parameter, so the optimizer would go on with the old one"
    )
    expect_close("after loading, a", a, [1, 1])
    a.data += 5
    expect_close("after loading and then more training, the snapshot of a", state["a"], [1, 1])


def check_sequential(student):
    """setattr(self, str(number), layer) lets the layer be found. In forward, give each layer the last one's result."""
    model = student.Sequential(student.Tanh(), _nest(student))
    _expect_names("a Sequential's named_parameters()", model.named_parameters(), ["1.a", "1.middle.inner.b"])
    layer = student.Sequential(student.Tanh(), student.ReLU(), student.Flatten())
    expect_like_library(student, "layer(x)", "x.tanh().relu().flatten(1)", layer=layer, x=(2, 3, 4))


# MISTAKES
# yield f"{name}.{inner}", tensor => yield inner, tensor
# Inner names have lost their path, so two layers' weights would have one name. Put the attribute's name in front.

# for inner, tensor in value.named_tensors(): => for inner, tensor in []:
# The modules inside are not searched. A generator does nothing until you loop over it and yield what it gives.

# isinstance(tensor, Parameter) and tensor not in seen => tensor not in seen
# Plain Tensors are among the parameters, so the optimizer would be given them too.

# isinstance(tensor, Parameter) and tensor not in seen => isinstance(tensor, Parameter)
# A shared Parameter is listed twice, and would be updated twice in each step.

# value.train(mode) => value.training = mode
# The mode reaches only one level down. Call train(mode) on the inner module, so that it passes it on.

# Tensor(tensor.data.copy()) => Tensor(tensor.data)
# The snapshot shares its arrays with the model, so it changes as training goes on. Copy them.

# state[name].data.copy() => state[name].data
# After loading, the model shares its arrays with the snapshot. Copy them on the way in too.

# setattr(self, str(number), layer) => pass
# The layers are only in a tuple, where Module does not look. Make each an attribute too.

# x.reshape(len(x), -1) => x.reshape(-1)
# Flatten has run the examples together. Keep the batch axis.
