"""Runs each line of a program here and in PyTorch, and compares everything that the program could see."""

import contextlib
import warnings

import numpy as np
from pytorch.comparing import builtin_type
from pytorch.fuzz.differences import excuse

import tinygrad_edu

AGREED = [
    "agreed, with no derivative to take or both refusing it",
    "agreed to the first derivative",
    "agreed to the second derivative",
]


class Disagreement(AssertionError):
    """The two frameworks differ in a way that the docs do not list."""


class Stop(Exception):
    """The program cannot be compared any further. The argument says why."""


def values_of(tensor):
    """A copy of the numbers, taken without disturbing the layout that one of our ops chose."""
    if tinygrad_edu.is_tensor(tensor):
        return np.array(tensor._array)
    return (
        tensor.detach().clone().numpy()
    )  # some of PyTorch's zero gradients have no memory until they are cloned


class Run:
    def __init__(self, torch):
        self.torch, self.lines, self.names = torch, [], []
        self.ours, self.theirs = ({"torch": t, "inf": np.inf, "nan": np.nan} for t in (tinygrad_edu, torch))
        self.coarse = False  # whether any float32 has been seen, which sets the tolerance
        self.all_finite = True
        self.replayed = False
        self.orders_compared = 0

    def follow(self, write_program):
        """Run a program to its end. Say how far the two agreed, or which known difference cut it short."""
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                write_program()
        except Stop as stop:
            return str(stop)
        if self.replayed:
            return "known difference: an overwritten value is not needed here"
        return AGREED[self.orders_compared]

    def form(self, name):
        return list(self.theirs[name].shape), str(self.theirs[name].dtype)

    def reach(self, name, index):
        """The shape of `name[index]`, and whether it names an element twice."""
        x = self.theirs[name]
        with contextlib.suppress(Exception):
            places = eval(f"x[{index}]", self.theirs | {"x": self.torch.arange(x.numel()).view(x.shape)})
            return list(places.shape), len(places.unique()) < places.numel()
        return None, False

    def fail(self, kind, detail, **evidence):
        if reason := excuse(self, kind, **evidence):
            raise Stop(f"known difference: {reason}")
        raise Disagreement("\n".join([*self.lines, f"# {kind}: {detail}"]))

    def execute(self, line):
        """Run a line on both sides, and say whether it worked."""
        self.lines.append(line)
        code, errors = compile(line, "<program>", "exec"), []
        for variables in (self.ours, self.theirs):
            try:
                exec(code, variables)
                errors.append(None)
            except Exception as error:
                errors.append(error)
        ours, theirs = errors
        if ours is None and "modified by an inplace operation" in str(theirs) and not self.replayed:
            return self.replay()
        if builtin_type(ours) != builtin_type(theirs):
            self.exceptions_differ(ours, theirs)
        return ours is None

    def replay(self):
        """PyTorch needs a value that was overwritten, and we do not. Have it save copies, and compare with that."""
        self.replayed = True
        with self.torch.autograd.graph.saved_tensors_hooks(lambda x: x.clone(), lambda x: x):
            try:
                exec("\n".join(self.lines), self.theirs)
            except Exception as error:
                self.exceptions_differ(None, error)
        return True

    def exceptions_differ(self, ours, theirs):
        detail = f"ours {builtin_type(ours)}: {ours}\n# PyTorch {builtin_type(theirs)}: {theirs}"
        self.fail("exception", detail, ours=ours, theirs=theirs)

    def assign(self, expression, keep=True):
        """Run `name = expression`, and return the name. With `keep`, later lines may use the result."""
        name = f"t{len(self.lines)}"
        if not self.execute(f"{name} = {expression}"):
            self.lines[-1] = f"# refused by both: {expression}"
            return None
        self.compare(name)
        result = self.theirs[name]
        if keep and isinstance(result, tuple):
            for position in range(len(result))[:2]:
                self.assign(f"{name}[{position}]")
        elif keep and self.torch.is_tensor(result) and result.numel() <= 5000:
            self.names.append(name)
        return name

    def write(self, statement):
        """Run a statement that changes a tensor, which any other tensor might share memory with."""
        if not self.execute(statement):
            raise Stop("agreed, up to a write that both refuse")
        for name in self.names:
            self.compare(name)

    def compare(self, name):
        ours, theirs = self.ours[name], self.theirs[name]
        pairs = [(ours, theirs)]
        if isinstance(theirs, tuple):
            if not isinstance(ours, tuple) or len(ours) != len(theirs):
                self.fail("length", f"{name} is {ours}, PyTorch's is {theirs}")
            pairs = zip(ours, theirs, strict=True)
        for got, wanted in pairs:
            if self.torch.is_tensor(wanted):
                self.compare_tensors("value", name, got, wanted)
                self.compare_state(name, got, wanted)
                # Rounding must not build up: a last digit would tip a later floor() or comparison.
                got._array[...] = values_of(wanted)
            elif not isinstance(wanted, tuple) and got != wanted:
                self.fail("value", f"{name} is {got}, PyTorch's is {wanted}")

    def compare_state(self, name, ours, theirs):
        try:
            got, wanted = ((x.requires_grad, x.is_leaf) for x in (ours, theirs))
        except RuntimeError as error:
            self.exceptions_differ(None, error)
        if got != wanted:
            self.fail(
                "state", f"(requires_grad, is_leaf) of {name} is {got}, PyTorch's is {wanted}", theirs=theirs
            )
        if ours.is_contiguous() != theirs.is_contiguous():
            self.fail(
                "layout", f"{name}.is_contiguous() is {ours.is_contiguous()}, unlike PyTorch's", ours=ours
            )

    def compare_tensors(self, kind, name, ours, theirs):
        got, wanted = values_of(ours), values_of(theirs)
        if (got.shape, got.dtype) != (wanted.shape, wanted.dtype):
            self.fail("form", f"{name} is {got.dtype} {got.shape}, PyTorch's {wanted.dtype} {wanted.shape}")
        self.coarse |= wanted.dtype == np.float32
        self.all_finite &= kind != "value" or bool(np.isfinite(wanted).all())
        if (wrong := ~self.close(got, wanted)).any():
            detail = f"{name} is {got.tolist()}\n# PyTorch's is {wanted.tolist()}"
            self.fail(kind, detail, ours=got[wrong], theirs=wanted[wrong])

    def close(self, got, wanted):
        if wanted.dtype.kind != "f":
            return got == wanted
        tolerance = 2e-4 if self.coarse else 1e-7
        scale = np.abs(wanted[np.isfinite(wanted)]).max(initial=1)
        return np.isclose(got, wanted, rtol=tolerance, atol=tolerance * scale, equal_nan=True)

    def weighted_sum(self, names):
        """A loss with uneven weights: a plain sum would hide a misplaced gradient."""
        return " + ".join(
            f"({name} * (torch.arange({self.theirs[name].numel()}) % 7 * 0.25 - 0.625)"
            f".view({list(self.theirs[name].shape)})).sum()"
            for name in names
        )

    def differentiate(self):
        """Compare first derivatives, then the derivatives of those."""
        tracked = [name for name in self.names if self.theirs[name].requires_grad]
        leaves = [name for name in tracked if self.theirs[name].is_leaf]
        outputs = [name for name in tracked if name not in leaves][-3:]
        if not (leaves and outputs):
            return
        self.execute(f"loss = {self.weighted_sum(outputs)}; leaves = [{', '.join(leaves)}]")
        if not self.gradients(1, "loss.backward(retain_graph=True); grads = [x.grad for x in leaves]"):
            return
        self.orders_compared = 1
        if not self.gradients(1, "grads = torch.autograd.grad(loss, leaves, None, True, True, True, True)"):
            return
        pairs = enumerate(zip(self.ours["grads"], self.theirs["grads"], strict=True))
        names = [f"g{i}" for i, pair in pairs if all(grad is not None for grad in pair)]
        self.execute("; ".join(f"{name} = grads[{name[1:]}]" for name in names))
        # The last term keeps the loss in the graph where the first derivatives are constants.
        self.execute(f"penalty = {self.weighted_sum(names) or 0} + leaves[0].flatten()[:0].sum()")
        if self.gradients(2, "grads = torch.autograd.grad(penalty, leaves, None, True, allow_unused=True)"):
            self.orders_compared = 2

    def gradients(self, order, line):
        if not self.execute(line):
            return False
        for i, (ours, theirs) in enumerate(zip(self.ours["grads"], self.theirs["grads"], strict=True)):
            if ours is not None or theirs is not None:  # no gradient counts as a gradient of zero
                ours = tinygrad_edu.zeros_like(self.ours["leaves"][i]) if ours is None else ours
                theirs = self.torch.zeros_like(self.theirs["leaves"][i]) if theirs is None else theirs
                self.compare_tensors(f"derivative {order}", f"grads[{i}]", ours, theirs)
        return True
