"""`torch.backends.cudnn`: flags that a program may set, to no effect."""

from tinygrad_edu.compat import absent

is_available = absent.is_available
version = absent.do_nothing
enabled = allow_tf32 = True
deterministic = benchmark = False
