"""format_1_objects.pt and format_1_hooks.pt were written by the first release, and must never be regenerated."""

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


def test_hooks_and_schedules_pickled_by_the_first_release_still_act():
    saved = tg.load(Path(__file__).with_name("format_1_hooks.pt"), weights_only=False)
    model, schedule = saved["model"], saved["schedule"]
    assert type(model(saved["x"])) is slice  # which was the last layer's hook
    saved["handle"].remove()
    assert tg.allclose(model(saved["x"]), saved["output"])
    model(saved["x"]).sum().backward()
    assert model[0].weight_g.grad is not None and model[1].weight_orig.grad is not None
    optimizer = optim.NAdam(model.parameters())
    resumed = optim.lr_scheduler.CyclicLR(optimizer, 0.1, 0.5, 4)
    for part, state in zip((optimizer, resumed), saved["states"], strict=True):
        part.load_state_dict(state)
    for each in (schedule, resumed):
        each.optimizer.step()
        each.step()
        assert round(each.get_last_lr()[0], 6) == 0.3
    assert [x.tolist() for x in nn.utils.rnn.unpack_sequence(saved["packed"])] == [[1], [0, 0]]
