"""Networks against a record of torchvision 0.28's.

To record them again, run this file as a script where torchvision is installed.
"""

import copy
import hashlib
import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import tinygrad_edu as ours
from tinygrad_edu import hub
from tinygrad_edu.vision import models

RECORDED = Path(__file__).with_name("torchvision_models.json")

SEEDED = [
    "resnet18(num_classes=7)",
    "mobilenet_v2()",
    "mobilenet_v2(width_mult=0.35, dropout=0.5)",
    "ResNet(resnet.Bottleneck, [1, 2, 2, 1], 3, True, 2, 4, [False, True, False], lambda n: nn.GroupNorm(2, n))",
    "vgg.make_layers([4, 'M', 6, 6], True)",
]
CASES = SEEDED + [f"{name}()" for name in models.list_models() if name != "mobilenet_v2"]


def digest(value):
    return hashlib.sha256(repr(value).encode()).hexdigest()[:12]


def layout(network):
    return digest([network, [(name, list(x.shape)) for name, x in network.state_dict().items()]])


def numbers(t, network):
    """The output in training mode, and the gradient that reaches the image."""
    images = t.randn(2, 3, 64, 64, requires_grad=True)
    out = network(images)
    out.flatten()[0].backward()
    return [*out.flatten()[:5].tolist(), images.grad.norm().item(), t.rand(1).item()]


def facts(library):
    return {
        f"{weights!r} as {name}": digest(
            [weights.url, weights.transforms()]
            + [weights.meta[key] for key in ("categories", "num_params", "min_size", "_metrics")]
        )
        for network in models.list_models()
        for name, weights in library.get_model_weights(network).__members__.items()
        if name != "IMAGENET1K_FEATURES"
    }


def prepared(t, library):
    image = t.tensor(np.random.RandomState(0).rand(3, 40, 50).astype(np.float32))
    return library.ResNet50_Weights.DEFAULT.transforms()(image)[:, ::100, ::100].flatten().tolist()


def build(t, library, code):
    t.manual_seed(0)
    return eval(code, {**vars(library), "nn": t.nn})


@pytest.fixture(scope="module")
def recorded():
    return json.loads(RECORDED.read_text(encoding="utf-8"))


@pytest.mark.parametrize("code", CASES)
def test_networks_print_and_compute_as_torchvisions(recorded, code, monkeypatch):
    if code not in SEEDED:  # drawing a hundred million weights takes seconds
        for draw in ("uniform_", "normal_"):
            monkeypatch.setattr(ours.Tensor, draw, lambda self, *args, **kwargs: self)
    network = build(ours, models, code)
    assert layout(network) == recorded[code][0]
    if code in SEEDED:
        assert numbers(ours, network) == pytest.approx(recorded[code][1:], rel=1e-2, abs=1e-4)


def test_weights_have_torchvisions_addresses_classes_and_transforms(recorded):
    assert facts(models) == recorded["facts"]
    assert prepared(ours, models) == pytest.approx(recorded["prepared"], abs=1e-4)
    weights = models.get_weight("MobileNet_V2_Weights.DEFAULT")
    assert pickle.loads(pickle.dumps(weights)) is copy.deepcopy(weights) is weights


SMALL = {"inverted_residual_setting": [[1, 8, 1, 1]]}


@pytest.fixture
def published(server, tmp_path, monkeypatch):
    """Serves a small MobileNet in place of each of torchvision's, with its version number as a bias."""
    monkeypatch.setenv("TORCH_HOME", str(tmp_path / "home"))
    network = models.mobilenet_v2(**SMALL)
    for version, weights in enumerate(models.MobileNet_V2_Weights, start=1):
        ours.nn.init.constant_(network.classifier[1].bias, version)
        ours.save(network.state_dict(), path := server.folder / "draft")
        name = f"v{version}-{hashlib.sha256(path.read_bytes()).hexdigest()[:8]}.pth"
        path.rename(path.with_name(name))
        monkeypatch.setattr(weights, "url", server.url + name)
    return tmp_path / "home/hub/checkpoints"


def version(network):
    return network.classifier[1].bias[0].item()


def test_every_way_to_ask_for_weights_downloads_them_once(published, server, capsys):
    choices = models.MobileNet_V2_Weights
    for weights in (choices.DEFAULT, "DEFAULT", "IMAGENET1K_V2", "MobileNet_V2_Weights.DEFAULT"):
        assert version(models.mobilenet_v2(weights=weights, progress=False, **SMALL)) == 2
    assert capsys.readouterr().err == ""
    assert version(models.mobilenet_v2(pretrained=True, **SMALL)) == 1
    assert version(models.mobilenet_v2(True, **SMALL)) == 1
    assert version(models.get_model("mobilenet_v2", pretrained=False, **SMALL)) == 0
    assert (
        version(hub.load("pytorch/vision:v0.10.0", "mobilenet_v2", pretrained=True, verbose=False, **SMALL))
        == 1
    )
    assert len(server.requests) == len(list(published.iterdir())) == 2


def test_weights_with_the_wrong_hash_are_not_kept(published, server):
    for path in server.folder.iterdir():
        path.write_bytes(path.read_bytes() + b"\0")
    with pytest.raises(RuntimeError, match="wrong checksum.*put it in .*checkpoints"):
        models.mobilenet_v2("DEFAULT", **SMALL)
    assert not list(published.iterdir())


def test_half_a_file_in_the_cache_is_fetched_again(published, server):
    published.mkdir(parents=True)
    for path in server.folder.iterdir():
        (published / path.name).write_bytes(path.read_bytes()[:999])
    assert version(models.mobilenet_v2("DEFAULT", **SMALL)) == 2


def test_the_cache_is_pytorchs(torch, monkeypatch, tmp_path):
    for name in ("TORCH_HOME", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    assert hub.get_dir() == torch.hub.get_dir()
    for name in ("XDG_CACHE_HOME", "TORCH_HOME"):
        monkeypatch.setenv(name, str(tmp_path / name))
        assert hub.get_dir() == torch.hub.get_dir()


@pytest.mark.parametrize(
    ("error", "message", "code"),
    [
        (AttributeError, "densenet121.*resnet18", "models.densenet121()"),
        (KeyError, "Choose from IMAGENET1K_V1", "models.resnet18(weights='imagenet')"),
        (TypeError, "ResNet18_Weights.DEFAULT", "models.resnet18(weights=models.ResNet50_Weights.DEFAULT)"),
        (ValueError, "last layer", "models.resnet18(pretrained=True, num_classes=2)"),
        (NotImplementedError, "no downloaded code", "hub.load('someone/something', 'net')"),
    ],
)
def test_misuse_is_explained(error, message, code):
    with pytest.raises(error, match=message):
        eval(code)


if __name__ == "__main__":
    import torch
    from torchvision import models as theirs

    record = {"facts": facts(theirs), "prepared": prepared(torch, theirs)}
    for code in CASES:
        network = build(torch, theirs, code)
        record[code] = [layout(network), *(numbers(torch, network) if code in SEEDED else [])]
    lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in record.items()]
    RECORDED.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
