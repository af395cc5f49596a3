"""`torch.nn.parallel` and `torch.utils.data.distributed`, as they behave on a machine without a GPU."""

from __future__ import annotations

from typing import Any

from tinygrad_edu import nn
from tinygrad_edu.compat.absent import one_process


class DataParallel(nn.Module):
    """Runs the module as it is. Like PyTorch's, it puts `module.` in front of each state_dict key."""

    def __init__(
        self, module: nn.Module, device_ids: Any = None, output_device: Any = None, dim: int = 0
    ) -> None:
        super().__init__()
        self.module = module

    def forward(self, *inputs: Any, **keywords: Any) -> Any:
        """The wrapped module's result."""
        return self.module(*inputs, **keywords)


class DistributedDataParallel(DataParallel):
    """Cannot be made, since training runs in one process."""

    __init__ = one_process


DistributedSampler = one_process
