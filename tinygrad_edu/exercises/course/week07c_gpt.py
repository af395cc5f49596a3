"""A small GPT that beats the bigram.

This is the whole design, the same as that of the large ones:

    x = character embedding + position embedding
    for each block:
        x = x + attention(norm(x))      positions look at earlier ones
        x = x + mlp(norm(x))            each position thinks on its own
    scores = linear(norm(x))

Each part adds to x and does not replace it, so the gradient has a straight road back to the embeddings. Attention
has no sense of order, which is why positions get an embedding too.

Write this file in nothing but PyTorch's names: no `.data`, no NumPy, and none of your own helpers, such as
`split_heads`. Then change its first line to `import tinygrad_edu as torch`, or to `import torch`, and it runs there
too. (Change it back to hand in.)

On "ann has a pink owl. the owl likes ann", a bigram's loss is about 1.4. Perfect spelling with no memory gives
0.225. To get below that a model must look back for the animal and the name, and nothing can do better than 0.131.
"""

import mytorch as torch

nn, F, optim, Tensor = torch.nn, torch.nn.functional, torch.optim, torch.Tensor


class SelfAttention(nn.Module):
    """Causal attention with several heads. From (batch, steps, width) to the same shape."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.key, self.value, self.out = (nn.Linear(width, width) for _ in range(4))

    def forward(self, x: Tensor) -> Tensor:
        """Make q, k and v from x, split their heads, use F.scaled_dot_product_attention, join, and apply `out`."""
        # BEGIN SOLUTION
        batch, steps, width = x.shape
        layers = self.query, self.key, self.value
        q, k, v = (layer(x).reshape(batch, steps, self.heads, -1).transpose(1, 2) for layer in layers)
        found = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        return self.out(found.transpose(1, 2).reshape(batch, steps, width))
        # END SOLUTION


class Block(nn.Module):
    """The two lines inside the loop above."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.norm1, self.attention = nn.LayerNorm(width), SelfAttention(width, heads)
        self.norm2 = nn.LayerNorm(width)
        self.mlp = nn.Sequential(nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width))

    def forward(self, x: Tensor) -> Tensor:
        # BEGIN SOLUTION
        x = x + self.attention(self.norm1(x))
        return x + self.mlp(self.norm2(x))
        # END SOLUTION


class GPT(nn.Module):
    """`size` is the number of characters in the alphabet, and `context` the longest row that it can read."""

    def __init__(self, size: int, context: int, width: int = 32, heads: int = 4, blocks: int = 1) -> None:
        super().__init__()
        # BEGIN SOLUTION
        self.characters, self.positions = nn.Embedding(size, width), nn.Embedding(context, width)
        self.blocks = nn.Sequential(*[Block(width, heads) for _ in range(blocks)])
        self.norm, self.head = nn.LayerNorm(width), nn.Linear(width, size)
        # END SOLUTION

    def forward(self, rows: Tensor) -> Tensor:
        """From characters of shape (batch, steps), to scores of shape (batch, steps, size). See torch.arange."""
        # BEGIN SOLUTION
        x = self.characters(rows) + self.positions(torch.arange(rows.shape[1]))
        return self.head(self.norm(self.blocks(x)))
        # END SOLUTION


def train(rows: Tensor, size: int) -> nn.Module:
    """Return a trained GPT. Beating the bigram earns half of the points for training, and a loss below 0.2 the rest."""
    # BEGIN SOLUTION
    model = GPT(size, context=rows.shape[1] - 1)
    optimizer = optim.Adam(model.parameters(), lr=0.01)
    for _ in range(250):
        batch = rows[torch.randperm(len(rows))[:16]]
        loss = F.cross_entropy(model(batch[:, :-1]).reshape(-1, size), batch[:, 1:].reshape(-1))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    return model
    # END SOLUTION


if __name__ == "__main__":
    from tinygrad_edu.exercises.material import ALPHABET, story_numbers

    model = train(torch.tensor(story_numbers(500)), len(ALPHABET))
    for prompt in ("kim has a teal fox. ", "leo has a gold hen. "):
        text = [ALPHABET.index(character) for character in "\n" + prompt]
        while len(text) < 38:
            text.append(model(torch.tensor([text]))[0, -1].argmax().item())
        print("".join(ALPHABET[number] for number in text[1:]))  # does it remember the animal and the name?


# CHECKS
# ruff: noqa: E402
# mypy: ignore-errors
import sys

import numpy as np

import tinygrad_edu as library
from tinygrad_edu.exercises import expect_close, expect_like_library, material, random_array
from tinygrad_edu.exercises.language import bigram_on_new_stories, expect_language_model, loss_on_new_stories
from tinygrad_edu.exercises.running import on_the_library

OFF_LIMITS = ["tinygrad_edu.zoo", library.nn.MultiheadAttention, library.nn.TransformerEncoderLayer]
SLOW = {"check_it_beats_the_bigram": 240, "check_it_remembers": 10}
POINTS = {
    "check_self_attention": 3,
    "check_the_model": 3,
    "check_the_same_file_on_the_library": 2,
    "check_it_beats_the_bigram": 5,
    "check_it_remembers": 5,
}


def check_self_attention(student):
    """Split and join the heads as in 7a, and pass is_causal=True."""
    layer = student.SelfAttention(6, 2)
    assert student.torch is sys.modules["mytorch"], "hand this in with `import mytorch as torch`"
    heads = [
        f"torch.stack(F.linear(x, {n}_weight, {n}_bias).chunk(2, 2), 1)" for n in ("query", "key", "value")
    ]
    found = f"F.scaled_dot_product_attention({', '.join(heads)}, is_causal=True)"
    reference = f"F.linear(torch.cat({found}.unbind(1), 2), out_weight, out_bias)"
    expect_like_library(student, "layer(x)", reference, layer=layer, x=(2, 4, 6))


def check_the_block(student):
    """Only what goes into attention and into the MLP is normalised. Each result is added to x as it was."""
    block, x = student.Block(6, 2), student.torch.tensor(random_array(2, 3, 6))
    block.norm2.bias.data += 1
    got = block(x)
    x = x + block.attention(block.norm1(x))
    expect_close("the block's result", got, x + block.mlp(block.norm2(x)))


def check_the_model(student):
    """Keep the blocks in an nn.Sequential, so that their parameters are found. A row may be shorter than `context`."""
    model = student.GPT(7, context=9, width=8, heads=2, blocks=2)
    expect_language_model(student.torch, model, size=7)
    count = sum(p.data.size for p in model.parameters())
    assert count == 1407, (
        f"GPT(7, context=9, width=8, heads=2, blocks=2) has {count} parameters, and not 1407"
    )


def check_positions(student):
    """Look up torch.arange(steps) in the position embedding, and add it to every row."""
    scores = student.GPT(7, context=9)(student.torch.tensor([[3, 3, 3]])).data
    assert np.abs(scores[0, 0] - scores[0, 2]).max() > 1e-6, (
        "in the row [3, 3, 3] all positions get the same scores"
    )


def check_the_same_file_on_the_library(student):
    """Use only what PyTorch has too: reshape, transpose, shape, torch.arange, and the layers in nn."""
    own, twin = student.GPT(7, context=9).eval(), on_the_library(student).GPT(7, context=9).eval()
    twin.load_state_dict({name: library.tensor(p.data).float() for name, p in own.named_parameters()})
    rows = [[1, 5, 2, 0], [6, 6, 3, 4]]
    expect_close(
        "on tinygrad_edu, the scores", twin(library.tensor(rows)), own(student.torch.tensor(rows)), 1e-3
    )


def check_it_beats_the_bigram(student):
    """Train as in 6d. If the loss does not fall, look at the rate, and that the targets are one place later."""
    model = student.train(student.torch.tensor(material.story_numbers(500)), len(material.ALPHABET))
    assert isinstance(model, student.GPT), "train should return a GPT"
    student.loss = loss_on_new_stories(student.torch, model)
    rival = bigram_on_new_stories()
    assert student.loss < rival, (
        f"its loss on new rows is {student.loss:.3f}, and the bigram's is {rival:.3f}"
    )


def check_it_remembers(student):
    """The loss rests near 0.23 for a while, until attention finds the earlier words. Try 250 steps of Adam at 0.01."""
    assert student.loss < 0.2, f"its loss on new rows is {student.loss:.3f}"


# MISTAKES
# v, is_causal=True) => v)
# Attention can see the future. The training loss would drop to nothing, and the model would write nonsense.

# steps, self.heads, -1).transpose(1, 2) => self.heads, steps, -1)
# The heads are split by a reshape alone, which mixes up the steps. Split the last axis, and then transpose.

# found.transpose(1, 2).reshape => found.reshape
# The heads are joined without being transposed back.

# x = x + self.attention( => x = self.attention(
# Attention's result replaces x. It should be added to it.

# x = x + self.attention(self.norm1(x)) => x = self.norm1(x)\n        x = x + self.attention(x)
# x itself is normalised. Normalise only the copy that goes into attention.

# self.mlp(self.norm2(x)) => self.mlp(self.norm1(x))
# The first norm is used twice. The MLP has its own.

# [Block(width, heads) for _ in range(blocks)] => [Block(width, heads)] * blocks
# One block's parameters are missing. [Block(...)] * n repeats the same block, so make each afresh.

# nn.Sequential(*[Block(width, heads) for _ in range(blocks)]) => nn.Sequential(*[Block(width, heads)] * 2).forward
# None of the blocks' parameters is found, so they would never be trained. A plain list hides them.

# + self.positions(torch.arange(rows.shape[1])) =>
# The position embedding is not added, so the model cannot tell where it is.
