"""Optimizers, which turn gradients into changes of the parameters, and schedules for their learning rates."""

import functools
from typing import TYPE_CHECKING

from tinygrad_edu.module_paths import moved_submodule
from tinygrad_edu.optim import lr_scheduler
from tinygrad_edu.optim.adam import Adam, AdamW
from tinygrad_edu.optim.more.adam_variants import Adamax, NAdam, RAdam
from tinygrad_edu.optim.more.adaptive import Adadelta, Adagrad, RMSprop
from tinygrad_edu.optim.more.lbfgs import LBFGS
from tinygrad_edu.optim.optimizer import Optimizer
from tinygrad_edu.optim.sgd import SGD, Momentum

__all__ = [
    "LBFGS",
    "SGD",
    "Adadelta",
    "Adagrad",
    "Adam",
    "AdamW",
    "Adamax",
    "Momentum",
    "NAdam",
    "Optimizer",
    "RAdam",
    "RMSprop",
    "lr_scheduler",
]

if not TYPE_CHECKING:
    __getattr__ = functools.partial(moved_submodule, __name__)
