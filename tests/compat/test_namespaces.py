"""The package's public names, and those that exist only for PyTorch's sake."""

import ast
import importlib
import inspect
import warnings
from pathlib import Path

import numpy as np
import pytest

import tinygrad_edu


def test_every_name_that_is_listed_or_promised_to_type_checkers_exists():
    tree = ast.parse(Path(tinygrad_edu.__file__).read_text(encoding="utf-8"))
    (guarded,) = (node for node in tree.body if isinstance(node, ast.If) and node.orelse)
    typed = {alias.name for node in guarded.body for alias in node.names} - {"*"}
    public = {name for name in dir(tinygrad_edu) if not name.startswith("_")}
    exported = set(tinygrad_edu.__all__)
    assert {"save", "FloatTensor", "compile", "nn", "cuda", "exp"} <= exported and "zoo" not in exported
    assert typed | exported <= public
    assert all(inspect.ismodule(getattr(tinygrad_edu, name)) for name in public - exported)
    for name in public:
        getattr(tinygrad_edu, name)


def test_a_missing_name_is_an_attribute_error():
    for name in ("", ".nn", ".autograd", ".cuda", ".distributions"):
        assert not hasattr(importlib.import_module(f"tinygrad_edu{name}"), "no_such_name")


def test_there_is_no_accelerator():
    t = tinygrad_edu
    assert not any(kind.is_available() for kind in (t.cuda, t.accelerator, t.backends.mps, t.distributed))
    assert (t.cuda.device_count(), t.accelerator.current_accelerator(), t.version.cuda) == (0, None, None)
    x = t.ones(1)
    for asks in (
        x.cuda,
        t.cuda.get_device_name,
        t.nn.Linear(1, 1).cuda,
        lambda: x.to("cuda:0"),
        lambda: x.type(t.cuda.FloatTensor),
        lambda: t.cuda.LongTensor([1]),
        lambda: t.zeros(1, device="mps"),
        lambda: t.set_default_device("cuda"),
    ):
        with pytest.raises((AssertionError, RuntimeError), match="runs on the CPU"):
            asks()


def test_typed_constructors(t):
    assert t.FloatTensor(2, 3).shape == t.FloatTensor(t.Size([2, 3])).shape == (2, 3)
    assert t.LongTensor([1.7]).tolist() == [1] and t.FloatTensor(np.ones(2)).dtype == t.float32
    assert type(t.DoubleTensor([1])) is t.Tensor and repr(t.FloatTensor) == "<class 'torch.FloatTensor'>"
    assert isinstance(t.ones(1), t.FloatTensor) and not isinstance(
        t.ones(1), t.LongTensor | t.cuda.FloatTensor
    )
    assert t.ones(1).type(t.LongTensor).dtype == t.int64 and t.typename(t.ones(1)) == "torch.FloatTensor"
    with pytest.raises(TypeError):
        t.FloatTensor(t.arange(2))


def test_variable_is_a_new_leaf_on_the_same_memory(t):
    x = t.ones(2)
    variable = t.autograd.Variable(x, requires_grad=True)
    x += 1
    assert variable.tolist() == [2, 2] and variable.requires_grad and not x.requires_grad
    assert not t.autograd.Variable(variable * 2).requires_grad and isinstance(x, t.autograd.Variable)
    with pytest.raises(TypeError):
        t.autograd.Variable([1.0])
    with pytest.warns(UserWarning, match="volatile"):
        t.autograd.Variable(x, volatile=True)


@pytest.mark.filterwarnings("ignore")
def test_other_old_spellings(t):
    assert t.range(1, 4).tolist() == [1, 2, 3, 4] and t.range(1, 0, -0.5).tolist() == [1, 0.5, 0]
    assert t.range(0, 5, 2, dtype=t.long).tolist() == [0, 2, 4] and t.range(0, 1).dtype == t.float32
    try:
        t.set_default_tensor_type("torch.DoubleTensor")
        assert t.ones(1).dtype == t.float64
    finally:
        t.set_default_tensor_type(t.FloatTensor)
    assert t.ones(1).dtype == t.float32


def test_a_loop_written_for_a_gpu_trains_without_one(t):
    model = t.nn.DataParallel(t.nn.Linear(1, 1, bias=False))
    t.nn.init.ones_(model.module.weight)
    optimizer = t.optim.SGD(model.parameters(), lr=0.25)
    with warnings.catch_warnings(action="ignore"):
        scaler, precision = t.amp.GradScaler("cuda"), t.autocast("cuda", dtype=t.float16)
    with precision:
        loss = model(t.ones(1)).square().sum()
    scaler.scale(loss).backward()
    scaler.step(optimizer)
    scaler.update()
    assert loss.dtype == t.float32 and model.state_dict()["module.weight"].item() == 0.5


def test_assert_close(t):
    x, nan = t.tensor([1.0, 100.0]), t.tensor(float("nan"))
    close = t.testing.assert_close
    close(x + 5e-6, x)
    close({"a": [x, 1, None]}, {"a": (x, 1.0, None)}, check_dtype=False)
    close(x.numpy(), x.numpy())
    close(x * 1.01, x.double(), rtol=0.02, atol=0, check_dtype=False)
    close(nan, nan, equal_nan=True)
    for got, wanted in [
        (x + 1e-4, x),
        (x.double(), x),
        (x[None], x),
        (nan, nan),
        ([x], [x, x]),
        ({"a": x}, {"b": x}),
        (1.0, 1.001),
        (t.tensor(2**60), t.tensor(2**60 + 1)),
    ]:
        with pytest.raises(AssertionError):
            close(got, wanted)
    with pytest.raises(AssertionError, match="^why$"):
        close(x, -x, msg="why")
    with pytest.raises(ValueError):
        close(x, x, rtol=1)
    with pytest.raises(TypeError):
        close(x, [1.0, 100.0])
