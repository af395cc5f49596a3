"""Capturing a step: recording what passes the engine's door, and replaying it as straight-line code.

Read `tape.py` (the recording), `program.py` (the code made from it) and `step.py` (when to record and when to
replay). `replay.py` joins a program to its tensors, `surroundings.py` notices that something has changed,
and `blowups.py` reports a NaN.
"""

from tinygrad_edu.capturing.step import capture as capture
from tinygrad_edu.capturing.tape import CaptureError as CaptureError
