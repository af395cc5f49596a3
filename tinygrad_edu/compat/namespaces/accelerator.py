"""`torch.accelerator`, as it answers on a machine without one."""

from tinygrad_edu.compat import absent

is_available = absent.is_available
device_count = absent.device_count


def current_accelerator(check_available: bool = False) -> None:
    """None: tinygrad_edu runs on the CPU."""
