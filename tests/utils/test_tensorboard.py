import sys

import pytest

import tinygrad_edu as ours
from tinygrad_edu.utils.tensorboard import SummaryWriter


def logged(folder):
    """The values in an event file: records of a length, a checksum, the event and another checksum."""
    events = pytest.importorskip("tensorboardX.proto.event_pb2")
    (path,) = folder.glob("events.*")
    data, values = path.read_bytes(), {}
    while data:
        end = 12 + int.from_bytes(data[:8], "little")
        event = events.Event.FromString(data[12:end])
        values.update({(value.tag, event.step): value for value in event.summary.value})
        data = data[end + 4 :]
    return values


def test_tensors_are_logged(tmp_path):
    pytest.importorskip("tensorboardX"), pytest.importorskip("PIL")
    weight = ours.tensor([1.0, 2.0, 4.0], requires_grad=True)
    with SummaryWriter(log_dir=tmp_path) as writer:
        writer.add_scalar("loss", weight.sum(), ours.tensor(3))
        writer.add_scalars("both", {"train": weight[0]}, 1)
        writer.add_histogram("weight", values=weight, global_step=1)
        writer.add_image("picture", ours.rand(3, 4, 5), 2)
        with pytest.warns(UserWarning, match="debug.draw"):
            writer.add_graph(None, weight)
        assert writer.log_dir == str(tmp_path)
    values = logged(tmp_path)
    assert values["loss", 3].simple_value == 7
    assert values["weight", 1].histo.max == 4
    assert values["picture", 2].image.width == 5
    assert logged(tmp_path / "both" / "train")["both", 1].simple_value == 1


def test_pytorchs_own_arguments_and_a_subclass(tmp_path):
    pytest.importorskip("tensorboardX"), pytest.importorskip("PIL")

    class Prefixed(SummaryWriter):
        def add_image(self, tag, *args):
            super().add_image(f"train/{tag}", *args)

    with Prefixed(tmp_path) as writer:
        writer.add_scalar("loss", 2.0, 1, new_style=True, double_precision=True)
        writer.add_image("x", ours.rand(1, 4, 4), 1)
        writer.add_image_with_boxes("boxes", ours.rand(3, 8, 8), ours.tensor([[1, 1, 4, 4]]), 1, rescale=2)
        writer.add_hparams(
            {"lr": 0.1, "seed": None}, {"score": ours.tensor(0.5)}, run_name="first", global_step=2
        )
        writer.add_embedding(ours.rand(3, 2), metadata=ours.arange(3), label_img=ours.rand(3, 1, 4, 4))
        assert writer.get_logdir() == str(tmp_path)
    assert logged(tmp_path).keys() == {("loss", 1), ("train/x", 1), ("boxes", 1)}
    assert logged(tmp_path / "first")["score", 2].simple_value == 0.5
    assert (tmp_path / "00000" / "default" / "metadata.tsv").read_text().split() == ["0", "1", "2"]


def test_without_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorboardX", None)
    with pytest.raises(ImportError, match="pip install tensorboardX"):
        SummaryWriter()
