"""What happened during training, epoch by epoch."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass
class History:
    """The mean losses and the learning rate of each epoch."""

    train_loss: list[float] = field(default_factory=list)
    validation_loss: list[float] = field(default_factory=list)  # empty without validation data
    learning_rate: list[float] = field(default_factory=list)
    best_epoch: int | None = None  # with early stopping, the epoch whose weights were kept, counted from 1
    stopped_early: bool = False

    @property
    def epochs(self) -> int:
        """How many epochs have been completed."""
        return len(self.train_loss)

    @property
    def watched_loss(self) -> float:
        """The latest validation loss or, without validation data, the latest training loss."""
        return (self.validation_loss or self.train_loss)[-1]

    def __repr__(self) -> str:
        losses = {"train_loss": self.train_loss, "validation_loss": self.validation_loss}
        latest = "".join(f", {name}=[..., {values[-1]:.4g}]" for name, values in losses.items() if values)
        return f"History(epochs={self.epochs}{latest}, best_epoch={self.best_epoch})"
