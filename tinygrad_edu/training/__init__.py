"""What surrounds training a model: the loop, batches, metrics, searches and the record of a run."""

from tinygrad_edu.training.batches import Batches
from tinygrad_edu.training.divergence import DivergenceError
from tinygrad_edu.training.evaluation import evaluate, predict
from tinygrad_edu.training.fitting import fit, one_cycle
from tinygrad_edu.training.history import History
from tinygrad_edu.training.loop import Loop
from tinygrad_edu.training.options import option
from tinygrad_edu.training.record import Run

__all__ = [
    "Batches",
    "DivergenceError",
    "History",
    "Loop",
    "Run",
    "evaluate",
    "fit",
    "one_cycle",
    "option",
    "predict",
]
