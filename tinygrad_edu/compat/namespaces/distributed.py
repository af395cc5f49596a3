"""`torch.distributed`, for programs that import it but train in one process unless told otherwise."""

from typing import Any, NoReturn

from tinygrad_edu.compat import absent

is_available = is_initialized = absent.is_available


def init_process_group(*args: Any, **kwargs: Any) -> NoReturn:
    """Fails, since training runs in one process."""
    raise NotImplementedError("torch.distributed is not supported: tinygrad_edu trains in one process.")


destroy_process_group = get_rank = get_world_size = barrier = all_reduce = init_process_group
