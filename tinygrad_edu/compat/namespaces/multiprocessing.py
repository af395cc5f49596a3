"""`torch.multiprocessing` is Python's own. A tensor sent to another process is copied, not shared."""

from multiprocessing import *  # noqa: F403
