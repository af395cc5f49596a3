"""Faster versions of the kernels. Each gives what its definition, one folder up, gives."""

from tinygrad_edu.kernels.tuned.arrays import *
from tinygrad_edu.kernels.tuned.conv import *
from tinygrad_edu.kernels.tuned.ordering import *
from tinygrad_edu.kernels.tuned.pooling import *
from tinygrad_edu.kernels.tuned.rnn import *
