"""All the schedules, under PyTorch's name for them. Read `schedules.py`; the rarer ones are in `more/schedules.py`."""

from tinygrad_edu.optim.more.schedules import *
from tinygrad_edu.optim.optimizer import Optimizer as Optimizer
from tinygrad_edu.optim.schedules import *
from tinygrad_edu.optim.schedules import LRScheduler

_LRScheduler = LRScheduler
