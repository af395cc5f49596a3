"""format_1_objects.pt was written by the first release, and must never be regenerated."""

from pathlib import Path

import tinygrad_edu as tg
from tinygrad_edu import nn, optim


def test_objects_pickled_by_the_first_release_open_though_their_files_have_moved():
    saved = tg.load(Path(__file__).with_name("format_1_objects.pt"), weights_only=False)
    model, optimizer = saved["model"], saved["optimizer"]
    assert [type(model[name]) for name in ("bag", "unfold", "lazy")] == [
        nn.EmbeddingBag,
        nn.Unfold,
        nn.LazyLinear,
    ]
    assert saved["loss"] is nn.functional.smooth_l1_loss and type(optimizer) is optim.RMSprop
    output = model["block"](model["rnn"](saved["x"])[0])
    assert tg.allclose(output, saved["output"], atol=1e-5)
    output[0, 0, 0].backward()
    optimizer.step()
    assert optimizer.state[model["rnn"].weight_ih_l0]["step"] == 2
