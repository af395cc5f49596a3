"""`torch.distributed`, for programs that import it but train in one process unless told otherwise."""

from tinygrad_edu.compat import absent

is_available = is_initialized = absent.is_available
init_process_group = destroy_process_group = absent.one_process
get_rank = get_world_size = barrier = all_reduce = absent.one_process
