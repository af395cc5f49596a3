"""A language model: a recurrent network that predicts each character from those before it."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import tinygrad_edu as te
from tinygrad_edu import nn, optim, plots
from tinygrad_edu.errors import InputError
from tinygrad_edu.files import write_text
from tinygrad_edu.nn.functional import cross_entropy
from tinygrad_edu.tensor import Tensor
from tinygrad_edu.training import Batches, Run, evaluate, fit, one_cycle, option
from tinygrad_edu.training.display import printable
from tinygrad_edu.training.options import with_defaults
from tinygrad_edu.training.text import PADDING, TextTask, characters, read_text

LAYERS = {"lstm": nn.LSTM, "gru": nn.GRU, "rnn": nn.RNN}


@dataclass
class Settings:
    """The recipe."""

    data: Path | None = option(None, "a UTF-8 text file (default: the start of Python's own help topics)")
    split: str = option(
        "auto", "hold out random lines, or the end of the text", choices=("auto", "lines", "text")
    )
    cell: str = option("lstm", "the kind of recurrent layer", choices=tuple(LAYERS))
    hidden: int = option(128, "numbers in the hidden state", at_least=1, at_most=8192)
    context: int = option(64, "the most characters that a gradient goes back through", at_least=1)
    epochs: int | None = option(
        None, "passes (default: enough for 1.6 million characters, at most 30)", at_least=1
    )
    batch_size: int | None = option(None, "rows in each step (default: 64 lines, or 16 of text)", at_least=1)
    lr: float = option(0.01, "the peak learning rate", above=0)
    weight_decay: float = option(0.1, "AdamW's pull of the weights towards 0", at_least=0)
    prompt: str = option("", "how the sample begins")
    temperature: float = option(0.8, "of the sample: lower is safer, higher is wilder", above=0)
    sample_length: int = option(300, "characters to write after training", at_least=0)


class CharRNN(nn.Module):
    """From positions in `alphabet`, of shape (N, steps), to logits for each next character."""

    def __init__(self, alphabet: str, hidden: int = 128, cell: str = "lstm") -> None:
        super().__init__()
        self.alphabet = alphabet
        self.embedding = nn.Embedding(len(alphabet), 32)
        self.recurrent = LAYERS[cell](32, hidden, batch_first=True)
        self.output = nn.Linear(hidden, len(alphabet))

    def forward(self, text: Tensor) -> Tensor:
        logits: Tensor = self.output(self.recurrent(self.embedding(text))[0])
        return logits

    def encode(self, text: str) -> Tensor:
        """A string as a batch of one row."""
        if unknown := sorted(set(text) - set(self.alphabet)):
            raise InputError(
                f"The prompt has characters that the training text lacks: {unknown}. Leave them out."
            )
        return te.tensor([[self.alphabet.index(character) for character in text]])

    def sample(self, length: int, prompt: str = "", temperature: float = 1.0, by_line: bool = False) -> str:
        """Go on from `prompt`, drawing one character at a time. `by_line` starts afresh on each line."""
        start = self.encode("\n" + prompt)
        latest, state, text = start, None, prompt
        for _ in range(length):
            with te.no_grad():
                hidden, state = self.recurrent(self.embedding(latest), state)
                logits = self.output(hidden[:, -1]).double()
            latest = ((logits - logits.max()) / temperature).softmax(-1).multinomial(1)
            text += self.alphabet[int(latest)]
            if by_line and text.endswith("\n"):
                latest, state, text = start, None, text + prompt
        whole_lines = text[: text.rfind("\n") + 1]
        return whole_lines if by_line and whole_lines else text


def next_character_loss(logits: Tensor, targets: Tensor, reduction: str = "mean") -> Tensor:
    """Minus the log of the probability given to each true character, in nats."""
    return cross_entropy(logits.flatten(0, 1), targets.flatten(), ignore_index=PADDING, reduction=reduction)


def nats_per_character(model: CharRNN, batches: Batches) -> float:
    """The loss with every character counting equally, though batches hold different numbers of them."""
    per_row = evaluate(model, lambda logits, y: next_character_loss(logits, y, "sum") / len(y), batches)
    return per_row * batches.rows / characters(batches)


def python_help() -> str:
    """Prose that every Python has: the first 200,000 characters of what `help()` shows."""
    from pydoc_data.topics import topics

    return "\n".join(topics.values())[:200_000]


def train(settings: Settings, run: Run) -> dict[str, float]:
    """Train the language model, print a sample, and return its loss on held-out text."""
    text = python_help() if settings.data is None else read_text(settings.data)
    task = TextTask(text, settings.context, settings.batch_size, settings.split)
    epochs = min(max(round(1.6e6 / characters(task.training)), 1), 30)
    recipe = with_defaults(settings, epochs=epochs, batch_size=task.batch_size)
    model = CharRNN(task.alphabet, recipe.hidden, recipe.cell)
    model.encode(recipe.prompt)  # a bad prompt is better refused now than after training
    run.note(settings=recipe, alphabet=task.alphabet, held_out="lines" if task.by_line else "text")
    run.uses(task.text)
    run.keep(model)

    optimizer = optim.AdamW(model.parameters(), recipe.lr, weight_decay=recipe.weight_decay)
    history = fit(
        model,
        next_character_loss,
        optimizer,
        task.training,
        epochs=recipe.epochs,
        validation=task.validation,
        scheduler=one_cycle(optimizer, recipe.epochs * len(task.training)),
        patience=5,  # a short text is soon learned by heart
        clip_norm=1.0,
        checkpoint=run.checkpoint,
    )

    sample = model.sample(recipe.sample_length, recipe.prompt, recipe.temperature, task.by_line)
    write_text(run.folder / "sample.txt", sample)
    print(printable(sample))
    run.plot("loss", plots.loss_curve, history)
    return {
        "validation_nll": nats_per_character(model, task.validation),
        "test_nll": nats_per_character(model, task.test),
    }
