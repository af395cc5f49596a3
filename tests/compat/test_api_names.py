"""Every name in api.txt exists, and takes PyTorch's arguments in PyTorch's order with PyTorch's defaults."""

import ast
import importlib
import inspect
import re
from inspect import Parameter
from pathlib import Path

import pytest

LINES = Path(__file__).with_name("api.txt").read_text(encoding="utf-8").splitlines()
NAMES = [
    f"{line.split(':')[0]}.{name}" for line in LINES if not line.startswith("#") for name in line.split()[1:]
]
POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)

# Where the signature that PyTorch shows is not the one that it runs. The last test calls these.
MISDOCUMENTED = {
    "torch.Size": {"iterable"},
    "torch.enable_grad": {"orig_func"},
    "torch.Tensor.copy_": {"src"},
    "torch.Tensor.cumsum": {"dtype"},
    "torch.Tensor.div": {"value"},
    "torch.Tensor.div_": {"value"},
    "torch.Tensor.matmul": {"tensor2"},
    "torch.Tensor.mul": {"value"},
    "torch.Tensor.mul_": {"value"},
    "torch.Tensor.narrow": {"dimension"},
    "torch.Tensor.sum": {"dtype"},
    "torch.Tensor.type_as": {"tensor"},
    "torch.nn.functional.scaled_dot_product_attention": {"scale", "enable_gqa"},
}
# Defaults that are written differently and mean the same, as (argument, ours, PyTorch's).
SAME_DEFAULTS = [("correction", None, 1), ("dim", (), None), ("dim", -1, None)]
# These are in the list of differences in docs/pytorch.md.
DIFFERENT = {
    "torch.save": {"pickle_protocol"},
    "torch.nn.functional.normalize": {"out"},
    **{
        f"torch.Tensor.{name}": {"memory_format"}
        for name in ("cpu", "float", "double", "long", "int", "bool")
    },
}


def find(library, name):
    namespace, _, attribute = name.replace("torch", library, 1).rpartition(".")
    module, _, owner = namespace.rpartition(".")
    if owner in ("Tensor", "Module"):
        return getattr(getattr(importlib.import_module(module), owner), attribute)
    return getattr(importlib.import_module(namespace), attribute)  # so each namespace is a real module


def documented_signature(function):
    """A function written in C++ has its signature on the first line of its docstring."""
    found = re.match(r"\s*[\w.]+(\(.*?\))\s*(->|$)", (function.__doc__ or "").replace("\\", ""), re.S | re.M)
    if not found:
        return None
    try:
        arguments = ast.parse(f"def f{found[1]}: ...").body[0].args
    except SyntaxError:
        return None
    for defaults in (arguments.defaults, arguments.kw_defaults):  # such as torch.strided
        defaults[:] = [ast.Constant(...) if isinstance(d, ast.Attribute | ast.Name) else d for d in defaults]
    for argument in (*arguments.args, *arguments.kwonlyargs):
        argument.annotation = None
    return inspect.signature(eval(f"lambda {ast.unparse(arguments)}: None"))


def parameters(function, name):
    try:
        signature = inspect.signature(function)
    except (ValueError, TypeError):
        signature = documented_signature(function)
        return signature and list(signature.parameters.values())
    is_method = name.split(".")[-2] in ("Tensor", "Module")
    return list(signature.parameters.values())[is_method:]


def same_default(got, wanted):
    ours, theirs = got.default, wanted.default
    if type(theirs).__name__ in ("function", "Generator"):  # each library has its own
        return getattr(ours, "__name__", type(ours).__name__) == getattr(theirs, "__name__", "Generator")
    return ours == theirs or (got.name, ours, theirs) in SAME_DEFAULTS


def disagreements(name, ours, theirs):
    excused = MISDOCUMENTED.get(name, set()) | DIFFERENT.get(name, set())
    by_name = {parameter.name: parameter for parameter in ours}
    kinds = {parameter.kind for parameter in ours}
    in_order = [parameter.name for parameter in ours if parameter.kind in POSITIONAL]
    for position, wanted in enumerate(theirs):
        if wanted.kind in VARIADIC or wanted.name.startswith("_") or wanted.name in excused:
            continue
        got = by_name.get(wanted.name)
        passed_on = position >= len(in_order) and Parameter.VAR_POSITIONAL in kinds
        if wanted.kind in POSITIONAL and not passed_on and in_order[position : position + 1] != [wanted.name]:
            yield f"{wanted.name} is not argument {position}"
        elif got is None:
            is_added = wanted.name == "out" and hasattr(find("tinygrad_edu", name), "__wrapped__")
            if not (Parameter.VAR_KEYWORD in kinds or is_added or (passed_on and wanted.kind in POSITIONAL)):
                yield f"{wanted.name} is missing"
        elif wanted.default is not Parameter.empty and got.default is Parameter.empty:
            yield f"{wanted.name} has no default"
        elif wanted.default not in (Parameter.empty, ...) and not same_default(got, wanted):
            yield f"{wanted.name} defaults to {got.default!r}, not {wanted.default!r}"


def test_every_name_exists():
    assert len(NAMES) > 400
    for name in NAMES:
        find("tinygrad_edu", name)


def test_arguments_are_pytorchs(torch):
    problems, compared = [], 0
    for name in NAMES:
        ours, theirs = find("tinygrad_edu", name), find("torch", name)
        if not callable(theirs) or (wanted := parameters(theirs, name)) is None:
            continue
        compared += 1
        problems += [f"{name}: {problem}" for problem in disagreements(name, parameters(ours, name), wanted)]
    assert not problems, "\n".join(problems)
    assert compared > 350


@pytest.mark.parametrize("library", ["tinygrad_edu", "torch"])
def test_keywords_that_signatures_do_not_show(library):
    t = pytest.importorskip(library)
    x, two = t.tensor([1.0, 3.0]), t.tensor(2.0)
    assert x.mul(other=two).div(other=two).mul_(other=two).div_(other=two).type_as(other=x).equal(x)
    assert x.clone().copy_(other=two).narrow(dim=0, start=1, length=1).tolist() == [2]
    assert t.no_grad()(t.enable_grad(t.is_grad_enabled))()
    assert x.matmul(other=x) == 10
    assert x.sum(0, dtype=t.float64).dtype == x.cumsum(0, dtype=t.float64).dtype == t.float64
    assert (x.var().item(), t.amax(x).item(), x[None].topk(1).indices.item()) == (2, 3, 1)
    options = {"dtype": t.float64, "device": "cpu", "requires_grad": True, "layout": t.strided}
    made = [t.zeros(2, **options), t.rand(2, **options), t.arange(2, **options), t.eye(2, **options)]
    made += [t.ones_like(x, memory_format=t.preserve_format, **options), x.new_zeros(2, **options)]
    assert all(each.requires_grad and each.dtype == t.float64 for each in made)
    with pytest.raises(TypeError):
        t.zeros(2, no_such_option=1)
