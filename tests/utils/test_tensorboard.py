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


def test_without_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorboardX", None)
    with pytest.raises(ImportError, match="pip install tensorboardX"):
        SummaryWriter()
