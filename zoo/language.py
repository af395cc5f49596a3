"""What the two language models share: the loss, writing a character at a time, and their commands."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import tinygrad_edu as te
from tinygrad_edu import Tensor, nn, plots
from tinygrad_edu.errors import InputError
from tinygrad_edu.files import write_text
from tinygrad_edu.nn.functional import cross_entropy
from tinygrad_edu.training import Batches, History, Loop, Run, baselines, evaluate, option
from tinygrad_edu.training.display import printable
from tinygrad_edu.training.evaluation import evaluating
from tinygrad_edu.training.record import data_hash
from tinygrad_edu.training.text import PADDING, TextTask, characters, read_text


def next_character_loss(logits: Tensor, targets: Tensor, reduction: str = "mean") -> Tensor:
    """Minus the log of the probability given to each true character, in nats."""
    return cross_entropy(logits.flatten(0, 1), targets.flatten(), ignore_index=PADDING, reduction=reduction)


class LanguageModel(nn.Module):
    """From positions in `alphabet`, of shape (N, steps), to logits for each next character."""

    def __init__(self, alphabet: str) -> None:
        super().__init__()
        self.alphabet = alphabet
        self.by_line = False  # whether it learned a list of separate lines, such as names

    def go_on(self, latest: Tensor, memory: Any) -> tuple[Tensor, Any]:
        """Read the `latest` characters. Returns the logits for the next, and the memory for the next call."""
        raise NotImplementedError

    def encode(self, text: str) -> Tensor:
        """A string as a batch of one row."""
        if unknown := sorted(set(text) - set(self.alphabet)):
            raise InputError(
                f"The prompt has characters that the training text lacks: {unknown}. Leave them out."
            )
        return te.tensor([[self.alphabet.index(character) for character in text]])

    def sample(
        self, length: int = 300, prompt: str = "", temperature: float = 1.0, by_line: bool | None = None
    ) -> str:
        """Go on from `prompt`, drawing one character at a time. `by_line` starts afresh on each line."""
        by_line = self.by_line if by_line is None else by_line
        start = self.encode("\n" + prompt)
        latest, memory, text = start, None, prompt
        with evaluating(self):
            for _ in range(length):
                logits, memory = self.go_on(latest, memory)
                latest = ((logits - logits.max()).double() / temperature).softmax(-1).multinomial(1)
                text += self.alphabet[int(latest)]
                if by_line and text.endswith("\n"):
                    latest, memory, text = start, None, text + prompt
        whole_lines = text[: text.rfind("\n") + 1]
        return whole_lines if by_line and whole_lines else text

    def restored(self, record: Mapping[str, Any], weights: Mapping[str, Tensor]) -> Self:
        """This model, as a run left it."""
        self.load_state_dict(weights)
        self.by_line = record["held_out"] == "lines"
        return self.eval()


def text_loop(
    model: LanguageModel, optimizer: Any, schedule: Any, task: TextTask, epochs: int, checkpoint: Path | None
) -> Loop:
    """A Loop that keeps the weights that did best in validation, since a short text is soon learned by heart."""
    return Loop(
        model,
        optimizer,
        task.training,
        epochs,
        scheduler=schedule,
        loss=next_character_loss,
        validation=task.validation,
        patience=5,
        checkpoint=checkpoint,
    )


def nats_per_character(model: LanguageModel, batches: Batches) -> float:
    """The loss with every character counting equally, though batches hold different numbers of them."""
    per_row = evaluate(model, lambda logits, y: next_character_loss(logits, y, "sum") / len(y), batches)
    return per_row * batches.rows / characters(batches)


@dataclass
class Options:
    """How to write a sample."""

    temperature: float = option(0.8, "of the sample: lower is safer, higher is wilder", above=0)
    sample_length: int = option(300, "characters to write", at_least=0)


@dataclass
class TextSettings(Options):
    """The text, how it is cut up, and the sample to write after training."""

    prompt: str = option("", "how the sample begins")
    data: Path | None = option(None, "a UTF-8 text file (default: the start of Python's own help topics)")
    split: str = option(
        "auto", "hold out random lines, or the end of the text", choices=("auto", "lines", "text")
    )
    context: int = option(64, "the most characters in a row of a batch", at_least=1)
    batch_size: int | None = option(None, "rows in each step (default: 64 lines, or 16 of text)", at_least=1)

    def read(self, run: Run, usual_lines: int = 64) -> TextTask:
        """The text in batches, with what a later `predict` must know of it entered in the run's record."""
        text = read_text(self.data)
        if run.record["data_hash"]:  # a resumed run, perhaps of the first release, which stripped short lines
            stripped = "\n".join(filter(None, map(str.strip, text.split("\n"))))
            text = stripped if data_hash(stripped) == run.record["data_hash"] else text
        task = TextTask(text, self.context, self.batch_size, self.split, usual_lines)
        LanguageModel(task.alphabet).encode(self.prompt)  # better refused now than after training
        run.note(alphabet=task.alphabet, held_out="lines" if task.by_line else "text")
        run.uses(task.text)
        return task


def report(
    model: LanguageModel, task: TextTask, history: History, settings: TextSettings, run: Run
) -> dict[str, float]:
    """Print and save a sample, and return the loss on held-out text beside that of counting pairs."""
    sample = model.sample(settings.sample_length, settings.prompt, settings.temperature, task.by_line)
    write_text(run.folder / "sample.txt", sample)
    print(printable(sample))
    run.plot("loss", plots.loss_curve, history)
    validation, test = (nats_per_character(model, part) for part in (task.validation, task.test))
    bigram = baselines.bigram_nll(task.training.arrays[0], task.test.arrays[0], len(task.alphabet))
    baselines.say_if_beaten("test nll", test, bigram, "counting pairs of characters", lower_is_better=True)
    return {"validation_nll": validation, "test_nll": test, "bigram_nll": bigram}


def predict(model: LanguageModel, input: str | None, options: Options) -> str:
    """Go on from the prompt."""
    return model.sample(options.sample_length, input or "", options.temperature)
