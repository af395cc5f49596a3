"""Checks for the mistakes that PyTorch trains through in silence. They warn, and never change a number."""

from tinygrad_edu.autograd import leaf
from tinygrad_edu.autograd.support import door, saved
from tinygrad_edu.mistakes import advice
from tinygrad_edu.mistakes.after_backward import check_backward_pass
from tinygrad_edu.mistakes.broadcasting import note_column_against_row
from tinygrad_edu.mistakes.data_writes import report_bypass
from tinygrad_edu.mistakes.loss_inputs import note_softmax
from tinygrad_edu.mistakes.stale_gradients import before_adding
from tinygrad_edu.ops.activations import LogSoftmax, Softmax
from tinygrad_edu.ops.arithmetic import Mul, Sub

# The engine knows nothing of the checks. This is where they attach to it.
door.inspectors.update({Sub: note_column_against_row, Mul: note_column_against_row})
door.inspectors.update({Softmax: note_softmax, LogSoftmax: note_softmax})
leaf.before_adding.append(before_adding)
saved.on_bypass.append(report_bypass)
door.registered.check_pass = check_backward_pass
door.registered.advise_on_type, door.registered.advise_on_dtypes = advice.not_a_tensor, advice.other_dtype
