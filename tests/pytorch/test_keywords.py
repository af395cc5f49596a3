"""Whatever we have of PyTorch's takes each keyword that has a default there."""

import ast
import functools
import inspect
from pathlib import Path

import pytest

import tinygrad_edu

PRIVATE = {"grad_variables", "orig_func", "reverse"}  # deprecated, or not meant for users
STUB_ONLY = {("Tensor", "out"), ("Tensor", "mode")}  # the stub lists them, but the methods refuse them


def declared(torch, stub, inside=None):
    """For each compiled function, the keywords with defaults that its type stub lists."""
    body = ast.parse((Path(torch.__file__).parent / "_C" / stub).read_text(encoding="utf-8")).body
    if inside:
        body = next(node for node in body if getattr(node, "name", None) == inside).body
    found = {}
    for node in body:
        if isinstance(node, ast.FunctionDef):
            args = node.args
            optional = args.args[len(args.args) - len(args.defaults) :]
            optional += [
                arg for arg, default in zip(args.kwonlyargs, args.kw_defaults, strict=True) if default
            ]
            found.setdefault(node.name, set()).update(arg.arg for arg in optional)
    return found


def optional_keywords(function):
    try:
        return {
            name for name, p in inspect.signature(function).parameters.items() if p.default is not p.empty
        }
    except (TypeError, ValueError):
        return set()


def takes(function, keyword):
    if keyword == "out" and "out" in getattr(getattr(function, "__code__", None), "co_varnames", ()):
        return True  # the wrapper from torch_keywords
    parameters = inspect.signature(function).parameters
    return keyword in parameters or any(p.kind is p.VAR_KEYWORD for p in parameters.values())


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("space", ["", "Tensor", "nn", "nn.functional", "nn.init", "distributions", "optim"])
def test_every_keyword_is_taken(torch, space):
    ours, theirs = (
        functools.reduce(getattr, filter(None, space.split(".")), t) for t in (tinygrad_edu, torch)
    )
    stubs = {"": ["_VariableFunctions.pyi"], "Tensor": ["__init__.pyi", "TensorBase"]}
    compiled = declared(torch, *stubs[space]) if space in stubs else {}
    missing = [
        f"{name}({keyword}=)"
        for name in dir(ours)
        if name[0] != "_"
        and name != "Size"
        and callable(function := getattr(ours, name))
        and hasattr(theirs, name)
        for keyword in (optional_keywords(getattr(theirs, name)) or compiled.get(name, set())) - PRIVATE
        if keyword[0] != "_" and (space, keyword) not in STUB_ONLY and not takes(function, keyword)
    ]
    assert missing == []


MAKERS = """
zeros(2) ones(2) empty(2) full((2,),1) eye(2) arange(2) linspace(0,1,2) logspace(0,1,2) rand(2) randn(2)
randint(2,(2,)) randperm(2) normal(0,1,(2,)) tril_indices(2,2) zeros_like(x) ones_like(x) empty_like(x)
full_like(x,1) rand_like(x) randn_like(x) randint_like(x,2) Tensor.new_zeros(x,2) Tensor.new_full(x,(2,),1)
"""


@pytest.mark.parametrize("call", MAKERS.split())
def test_what_makes_a_tensor_takes_the_usual_options(t, call):
    options = "dtype=t.int32" if "_indices" in call else "dtype=t.float64, requires_grad=False"
    options += ", device='cpu', layout=t.strided, pin_memory=False"
    options += ", memory_format=t.preserve_format" * ("_like" in call)
    assert eval(f"t.{call[:-1]}, {options})", {"t": t, "x": t.ones(2)}).dtype in (t.float64, t.int32)
