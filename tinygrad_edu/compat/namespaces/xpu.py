"""`torch.xpu`, as it answers on a machine without that kind of GPU."""

from tinygrad_edu.compat import absent

is_available = absent.is_available
device_count = absent.device_count
manual_seed = empty_cache = absent.do_nothing
