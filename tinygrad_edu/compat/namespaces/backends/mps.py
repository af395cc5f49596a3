"""`torch.backends.mps`, as it answers on a machine without an Apple GPU."""

from tinygrad_edu.compat import absent

is_available = is_built = absent.is_available
