import json
import struct

import numpy as np
import pytest

import tinygrad_edu
from tinygrad_edu import nn
from tinygrad_edu.__main__ import main
from tinygrad_edu.errors import InputError
from tinygrad_edu.zoo.gan import GAN, Settings
from tinygrad_edu.zoo.judge import judge


@pytest.mark.parametrize(
    ("shape", "convolutional"),
    [((1, 8, 8), False), ((1, 28, 28), True), ((3, 16, 20), True), ((1, 27, 27), False), ((2,), False)],
)
def test_it_trains_and_samples_in_any_shape(shape, convolutional):
    gan = GAN(shape, Settings(steps=2, batch_size=4))
    before = [parameter.detach().clone() for parameter in gan.parameters()]
    losses = gan.fit(np.random.default_rng(0).random((5, *shape)), progress=False)
    assert any(isinstance(module, nn.ConvTranspose2d) for module in gan.modules()) == convolutional
    assert len(losses["generator"]) == len(losses["discriminator"]) == 2
    assert not any(old.equal(new) for old, new in zip(before, gan.parameters(), strict=True) if new.ndim > 1)
    for count in 1, 3:
        samples = gan.sample(count)
        assert samples.shape == (count, *shape)
        assert 0 <= samples.min() <= samples.max() <= 1


def test_it_finds_both_modes_of_the_data():
    left = np.tile([1.0, 0.0], 4)
    gan = GAN((8,), Settings(steps=400))
    gan.fit(np.array([left, 1 - left]), progress=False)
    distance = np.abs(gan.sample(500).numpy() - left).mean(1)
    assert min((distance < 0.2).mean(), (distance > 0.8).mean()) > 0.25


@pytest.mark.parametrize(
    ("images", "words"),
    [
        (np.zeros((4, 64)), "shape"),
        (np.zeros((0, 1, 8, 8)), "one or more"),
        (np.full((4, 1, 8, 8), 255), "0 to 1"),
        (np.full((4, 1, 8, 8), np.nan), "0 to 1"),
    ],
)
def test_unsuitable_images_are_refused(images, words):
    with pytest.raises(InputError, match=words):
        GAN().fit(images)


def test_the_judge_counts_a_class_that_never_turns_up():
    logits = tinygrad_edu.tensor([[9.0, 0, 0], [9, 0, 0], [0, 9, 0], [1, 0, 0]])
    assert judge(nn.Identity(), logits, [0, 1, 2]) == {"rarest_class_share": 0, "confident_share": 0.75}
    assert judge(nn.Identity(), logits, [0, 1])["rarest_class_share"] == 0.25


def test_the_command_trains_on_idx_files_and_repeats(tmp_path):
    rng = np.random.default_rng(0)
    for part, count in ("train", 24), ("t10k", 8):
        images = struct.pack(">4I", 0x803, count, 28, 28) + rng.bytes(count * 28 * 28)
        (tmp_path / f"{part}-images-idx3-ubyte").write_bytes(images)
        labels = struct.pack(">2I", 0x801, count) + bytes([0, 1] * (count // 2))
        (tmp_path / f"{part}-labels-idx1-ubyte").write_bytes(labels)
    options = ["--data", str(tmp_path), "--steps", "2", "--samples", "10", "--judge-epochs", "1"]
    for name, extra in ("a", []), ("b", ["--no-plots"]):
        assert main(["train", "gan", *options, "--out", str(tmp_path / name), *extra]) == 0
    first, second = (json.loads((tmp_path / name / "run.json").read_bytes())["metrics"] for name in "ab")
    assert first == second
    assert 0 <= first["rarest_class_share"] <= 0.5
    GAN((1, 28, 28)).load_state_dict(tinygrad_edu.load(tmp_path / "a" / "weights.pt"))
