"""A small GPT: a transformer that predicts each character from those before it.

A recurrent network squeezes the past into one state. Here each position looks back at the earlier ones directly.
It asks with a query, each of them answers with a key, and it takes their values in proportion to the match:

    attention = softmax(query @ key.T / sqrt(size)) @ value

Several heads do so side by side. Each takes a little off the score for distance, some heads more than others, which
spares a small model a long search for the neighbours (ALiBi: Press, Smith and Lewis, 2022).

A block is attention, where positions talk to each other, and then a small network, where each works alone on what
it heard. (Vaswani and others, 2017; Radford and others, 2019.)
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tinygrad_edu as te
from tinygrad_edu import Tensor, nn, optim, plots
from tinygrad_edu.errors import InputError
from tinygrad_edu.training import History, Run, one_cycle, option
from tinygrad_edu.training.options import with_defaults
from tinygrad_edu.training.record import read_run
from tinygrad_edu.training.text import TextTask, characters
from tinygrad_edu.zoo import language
from tinygrad_edu.zoo.language import LanguageModel, next_character_loss


class SelfAttention(nn.Module):
    """Each position of x, of shape (N, steps, width), gathers from itself and from those before it."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        if width % heads:
            raise InputError(f"A width of {width} cannot be shared among {heads} heads. Make it a multiple.")
        self.heads = heads
        self.query, self.key, self.value = (nn.Linear(width, width, bias=False) for _ in range(3))
        self.output = nn.Linear(width, width)

    def by_head(self, x: Tensor) -> Tensor:
        """(N, steps, width) to (N, heads, steps, size): each head works on its own part of the width."""
        return x.unflatten(2, (self.heads, -1)).transpose(1, 2)

    def weights(self, x: Tensor) -> Tensor:
        """How much each position attends to each other one, of shape (N, heads, steps, steps)."""
        query, key = self.by_head(self.query(x)), self.by_head(self.key(x))
        steps, size = query.shape[-2:]
        scores = query / math.sqrt(size) @ key.transpose(-2, -1)
        distance = te.arange(steps)[:, None] - te.arange(steps)
        slope = 3.0 ** -te.arange(self.heads)[:, None, None]
        bias = (-slope * distance).masked_fill(distance < 0, -math.inf)  # the future gets a weight of 0
        return (scores + bias).softmax(-1)

    def forward(self, x: Tensor) -> Tensor:
        gathered = self.weights(x) @ self.by_head(self.value(x))
        mixed: Tensor = self.output(gathered.transpose(1, 2).flatten(2))
        return mixed


class Block(nn.Module):
    """Each half adds its result to x, so that gradients have a straight way down through all the blocks."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.norm_1, self.attention = nn.LayerNorm(width), SelfAttention(width, heads)
        self.norm_2 = nn.LayerNorm(width)
        self.network = nn.Sequential(nn.Linear(width, 4 * width), nn.ReLU(), nn.Linear(4 * width, width))

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.attention(self.norm_1(x))
        out: Tensor = x + self.network(self.norm_2(x))
        return out


class GPT(LanguageModel):
    """From positions in `alphabet`, of shape (N, up to `context`), to logits for each next character."""

    def __init__(
        self, alphabet: str, context: int = 64, width: int = 64, heads: int = 4, layers: int = 3
    ) -> None:
        super().__init__(alphabet)
        self.context = context
        self.character = nn.Embedding(len(alphabet), width)
        self.position = nn.Embedding(context, width)  # attention alone is blind to the order
        for embedding in self.character, self.position:
            nn.init.normal_(embedding.weight, std=0.1)  # small, so that what is learned soon outweighs it
        self.blocks = nn.Sequential(*[Block(width, heads) for _ in range(layers)])
        self.norm, self.output = nn.LayerNorm(width), nn.Linear(width, len(alphabet))

    def embed(self, text: Tensor) -> Tensor:
        """For each character, a vector that says what it is and where."""
        x: Tensor = self.character(text) + self.position(te.arange(text.shape[1]))
        return x

    def forward(self, text: Tensor) -> Tensor:
        logits: Tensor = self.output(self.norm(self.blocks(self.embed(text))))
        return logits

    def go_on(self, latest: Tensor, memory: Any) -> tuple[Tensor, Any]:
        """Its memory is the text itself, as far back as the context reaches."""
        text = (latest if memory is None else te.cat([memory, latest], dim=1))[:, -self.context :]
        return self(text)[:, -1], text

    @te.no_grad()
    def attention(self, text: str) -> Tensor:
        """The attention within a text, of shape (layers, heads, steps, steps), for `plots.attention`."""
        x, weights = self.embed(self.encode(text)), []
        for block in self.blocks:
            weights.append(block.attention.weights(block.norm_1(x)))
            x = block(x)
        return te.cat(weights)


def fit(
    model: GPT, optimizer: optim.Optimizer, task: TextTask, epochs: int, checkpoint: Path | None = None
) -> History:
    """Raise the probability of each next character. One pass trains every position of a row at once."""
    schedule = one_cycle(optimizer, epochs * len(task.training))

    def step(text: Tensor, following: Tensor) -> Tensor:
        optimizer.zero_grad()
        loss = next_character_loss(model(text), following)
        loss.backward()
        optimizer.step()
        return loss

    with language.text_loop(model, optimizer, schedule, task, epochs, checkpoint) as loop:
        for text, following in loop:
            loop.add(step(text, following))
            schedule.step()
    return loop.history


# The commands `train gpt` and `predict`.


@dataclass
class Settings(language.TextSettings):
    """The recipe."""

    width: int = option(64, "numbers at each position", at_least=1, at_most=8192)
    heads: int = option(4, "heads of attention in each block", at_least=1)
    layers: int = option(3, "blocks", at_least=1, at_most=96)
    epochs: int | None = option(
        None, "passes (default: enough for 3 million characters, at most 30)", at_least=1
    )
    batch_size: int | None = option(None, "rows in each step (default: 128 lines, or 16 of text)", at_least=1)
    lr: float | None = option(None, "the peak learning rate (default: 0.007; for lines 0.003)", above=0)
    weight_decay: float | None = option(
        None, "AdamW's pull of the weights towards 0 (default: 0.2; for lines 0.3)", at_least=0
    )


TEXT, LINES = {"lr": 0.007, "weight_decay": 0.2}, {"lr": 0.003, "weight_decay": 0.3}


def train(settings: Settings, run: Run) -> dict[str, float]:
    """Train the transformer, print a sample, draw its attention, and return its loss on held-out text."""
    task = settings.read(run, usual_lines=128)
    task.cut_at_random()
    epochs = min(max(round(3e6 / characters(task.training)), 1), 30)
    recipe = with_defaults(
        settings, epochs=epochs, batch_size=task.batch_size, **(LINES if task.by_line else TEXT)
    )
    model = _build(task.alphabet, recipe)
    run.note(settings=recipe)
    run.keep(model)

    optimizer = optim.AdamW(model.parameters(), recipe.lr, weight_decay=recipe.weight_decay)
    history = fit(model, optimizer, task, recipe.epochs, run.checkpoint)
    example = task.example()[: min(recipe.context, 20)]
    run.plot("attention", plots.attention, model.attention(example), example)
    return language.report(model, task, history, recipe, run)


def _build(alphabet: str, recipe: Settings) -> GPT:
    return GPT(alphabet, recipe.context, recipe.width, recipe.heads, recipe.layers)


def load(folder: Path) -> GPT:
    """A run's model, ready to `sample`."""
    record, weights = read_run(folder)
    return _build(record["alphabet"], Settings(**record["settings"])).restored(record, weights)


Options, predict = language.Options, language.predict
