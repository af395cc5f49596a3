"""`torch.cuda`, as it answers on a machine without a GPU."""

from tinygrad_edu import dtypes
from tinygrad_edu.compat import absent
from tinygrad_edu.compat.legacy import tensor_type

from . import amp as amp

is_available = is_initialized = is_bf16_supported = absent.is_available
device_count = absent.device_count
manual_seed = manual_seed_all = seed = seed_all = empty_cache = absent.do_nothing
current_device = set_device = get_device_name = get_device_properties = synchronize = absent.no_device

BoolTensor = tensor_type(dtypes.bool_, "cuda")
ByteTensor = tensor_type(dtypes.uint8, "cuda")
IntTensor = tensor_type(dtypes.int32, "cuda")
LongTensor = tensor_type(dtypes.int64, "cuda")
HalfTensor = tensor_type(dtypes.float16, "cuda")
FloatTensor = tensor_type(dtypes.float32, "cuda")
DoubleTensor = tensor_type(dtypes.float64, "cuda")


def memory_allocated(device: object = None) -> int:
    """0: no GPU memory is in use."""
    return 0


max_memory_allocated = memory_reserved = max_memory_reserved = memory_allocated
