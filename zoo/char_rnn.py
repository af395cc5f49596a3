"""A language model: a recurrent network that predicts each character from those before it.

The targets are the text itself, moved on by one. To write, draw a character from the predicted probabilities,
feed it back in, and repeat.
"""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tinygrad_edu import Tensor, nn, optim
from tinygrad_edu.training import History, Run, one_cycle, option
from tinygrad_edu.training.options import with_defaults
from tinygrad_edu.training.record import read_run
from tinygrad_edu.training.text import TextTask, characters
from tinygrad_edu.zoo import language
from tinygrad_edu.zoo.language import LanguageModel, next_character_loss

LAYERS = {"lstm": nn.LSTM, "gru": nn.GRU, "rnn": nn.RNN}


class CharRNN(LanguageModel):
    """From positions in `alphabet`, of shape (N, steps), to logits for each next character."""

    def __init__(self, alphabet: str, hidden: int = 128, cell: str = "lstm") -> None:
        super().__init__(alphabet)
        self.embedding = nn.Embedding(len(alphabet), 32)
        self.recurrent = LAYERS[cell](32, hidden, batch_first=True)
        self.output = nn.Linear(hidden, len(alphabet))

    def forward(self, text: Tensor) -> Tensor:
        hidden, _ = self.recurrent(self.embedding(text))
        logits: Tensor = self.output(hidden)
        return logits

    def go_on(self, latest: Tensor, memory: Any) -> tuple[Tensor, Any]:
        """Its memory is the hidden state, so no character is read twice."""
        hidden, memory = self.recurrent(self.embedding(latest), memory)
        return self.output(hidden[:, -1]), memory


def fit(
    model: CharRNN, optimizer: optim.Optimizer, task: TextTask, epochs: int, checkpoint: Path | None = None
) -> History:
    """Raise the probability of each next character, a batch at a time."""
    schedule = one_cycle(optimizer, epochs * len(task.training))

    def step(text: Tensor, following: Tensor) -> Tensor:
        optimizer.zero_grad()
        loss = next_character_loss(model(text), following)
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)  # gradients through time can explode
        optimizer.step()
        return loss

    with language.text_loop(model, optimizer, schedule, task, epochs, checkpoint) as loop:
        for text, following in loop:
            loop.add(step(text, following))
            schedule.step()
    return loop.history


# The commands `train char-rnn` and `predict`.


@dataclass
class Settings(language.TextSettings):
    """The recipe."""

    cell: str = option("lstm", "the kind of recurrent layer", choices=tuple(LAYERS))
    hidden: int = option(128, "numbers in the hidden state", at_least=1, at_most=8192)
    epochs: int | None = option(
        None, "passes (default: enough for 1.6 million characters, at most 30)", at_least=1
    )
    lr: float = option(0.01, "the peak learning rate", above=0)
    weight_decay: float = option(0.1, "AdamW's pull of the weights towards 0", at_least=0)


def train(settings: Settings, run: Run) -> dict[str, float]:
    """Train the language model, print a sample, and return its loss on held-out text."""
    task = settings.read(run)
    epochs = min(max(round(1.6e6 / characters(task.training)), 1), 30)
    recipe = with_defaults(settings, epochs=epochs, batch_size=task.batch_size)
    model = CharRNN(task.alphabet, recipe.hidden, recipe.cell)
    run.note(settings=recipe)
    run.keep(model)

    optimizer = optim.AdamW(model.parameters(), recipe.lr, weight_decay=recipe.weight_decay)
    history = fit(model, optimizer, task, recipe.epochs, run.checkpoint)
    return language.report(model, task, history, recipe, run)


def load(folder: Path) -> CharRNN:
    """A run's model, ready to `sample`."""
    record, weights = read_run(folder)
    recipe = Settings(**record["settings"])
    return CharRNN(record["alphabet"], recipe.hidden, recipe.cell).restored(record, weights)


Options, predict = language.Options, language.predict
