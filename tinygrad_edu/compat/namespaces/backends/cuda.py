"""`torch.backends.cuda`: flags that a program may set, to no effect."""

from types import SimpleNamespace

from tinygrad_edu.compat import absent

is_built = absent.is_available
matmul = SimpleNamespace(allow_tf32=False)
