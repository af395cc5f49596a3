import numpy as np
import pytest

import tinygrad_edu as te
from tinygrad_edu import optim
from tinygrad_edu.data.datasets import Images
from tinygrad_edu.nn import functional as F
from tinygrad_edu.training.baselines import bigram_nll
from tinygrad_edu.training.images import ImageTask
from tinygrad_edu.training.text import TextTask
from tinygrad_edu.zoo import GPT, Diffusion, diffusion, gpt, language


def test_attention_is_the_librarys_with_a_bias_for_distance():
    layer, x = gpt.SelfAttention(8, heads=2), te.randn(3, 5, 8)
    heads = [layer.by_head(part(x)) for part in (layer.query, layer.key, layer.value)]
    bias = [
        [[(j - i) / 3**head if j <= i else -np.inf for j in range(5)] for i in range(5)] for head in (0, 1)
    ]
    expected = layer.output(
        F.scaled_dot_product_attention(*heads, te.tensor(bias)).transpose(1, 2).flatten(2)
    )
    assert te.allclose(layer(x), expected, atol=1e-6)


def test_no_position_sees_the_future():
    model = GPT("\nabc", context=6, width=8, heads=2, layers=2)
    first, second = model(model.encode("abcab")), model(model.encode("abcba"))
    assert te.allclose(first[:, :3], second[:, :3]) and not te.allclose(first[:, 3], second[:, 3])
    weights = model.attention("abca")
    assert weights.shape == (2, 2, 4, 4) and not weights.triu(1).any()
    assert te.allclose(weights.sum(-1), te.ones(2, 2, 4))


def test_gpt_learns_what_needs_attention_and_writes_past_its_context():
    te.manual_seed(0)
    task = TextTask("aab" * 400, context=8)  # after an a, only the character before says what comes next
    model = GPT(task.alphabet, context=8, width=16, heads=2, layers=1)
    gpt.fit(model, optim.AdamW(model.parameters(), 0.02), task, epochs=12)
    assert language.nats_per_character(model, task.test) < 0.25
    assert bigram_nll(task.training.arrays[0], task.test.arrays[0], 3) == pytest.approx(0.462, abs=0.02)
    assert model.sample(21, "aab", temperature=0.05) == "aab" * 8


def test_random_cuts_stay_within_the_training_text():
    text = "".join(map(chr, range(200, 600)))
    task = TextTask(text, context=7)
    task.cut_at_random()
    first, second = (te.cat([following for _, following in task.training]) for _ in range(2))
    assert (
        (first.diff() == 1).all()
        and first.max() <= 340
        and set(first[:, 0].tolist()) != set(second[:, 0].tolist())
    )


def test_indentation_is_kept():
    code = "if a:\n    b = 1\n\tc = 2\n" * 30
    assert not TextTask(code, 64).by_line and TextTask(code, 64).text == code
    assert TextTask(code, 64, split="lines").text == code.rstrip()


def test_the_reverse_process_with_a_perfect_estimate_ends_at_the_image():
    image = te.tensor([0.0, 0.25, 1.0])

    class Oracle(Diffusion):
        def forward(self, noisy, t):
            return 2 * image - 1

    te.manual_seed(0)
    model = Oracle((3,), hidden=2, timesteps=20)
    stages = list(model.reverse_process(4000))
    assert len(stages) == 21 and te.allclose(stages[-1], image.expand(4000, 3), atol=1e-4)
    # On the way back it passes through the forward process's own distributions.
    spread = (2 * stages[-3][:, 1]).std()
    assert spread.item() == pytest.approx((1 - model.alpha_bar[2]).sqrt().item(), rel=0.05)


def test_diffusion_finds_both_modes_of_the_data():
    te.manual_seed(0)
    left = np.array([[[1, 0], [0, 1]]], np.uint8)
    x, y = np.array([left, 1 - left] * 32), np.arange(64) % 2
    model, task = Diffusion((1, 2, 2), hidden=32, timesteps=20), ImageTask(Images(x, y, x, y, 1, 2), 64)
    diffusion.fit(model, optim.AdamW(model.parameters(), 0.02), task, epochs=200)
    distance = np.abs(model.sample(300).numpy() - left).mean((1, 2, 3))
    assert min((distance < 0.15).mean(), (distance > 0.85).mean()) > 0.3
