"""The parts that networks are built from: layers, losses and the Module that holds them."""

import typing as _typing

from tinygrad_edu import module_paths as _module_paths
from tinygrad_edu.nn import functional as functional, init as init, utils as utils
from tinygrad_edu.nn.modules.activation import *
from tinygrad_edu.nn.modules.attention import *
from tinygrad_edu.nn.modules.container import *
from tinygrad_edu.nn.modules.conv import *
from tinygrad_edu.nn.modules.dropout import *
from tinygrad_edu.nn.modules.linear import *
from tinygrad_edu.nn.modules.loss import *
from tinygrad_edu.nn.modules.module import *
from tinygrad_edu.nn.modules.more.activation import *
from tinygrad_edu.nn.modules.more.embedding_bag import *
from tinygrad_edu.nn.modules.more.instance_norm import *
from tinygrad_edu.nn.modules.more.lazy import *
from tinygrad_edu.nn.modules.more.local_response import *
from tinygrad_edu.nn.modules.more.margins import *
from tinygrad_edu.nn.modules.more.rearranging import *
from tinygrad_edu.nn.modules.normalization import *
from tinygrad_edu.nn.modules.pooling import *
from tinygrad_edu.nn.modules.rnn import *
from tinygrad_edu.nn.modules.shape import *
from tinygrad_edu.nn.modules.transformer import *
from tinygrad_edu.nn.parameter import Buffer as Buffer, Parameter as Parameter

if not _typing.TYPE_CHECKING:  # the rest exists only for PyTorch's sake
    _module_paths.lend_classes(__name__, f"{__name__}.modules.", f"{__name__}.parameter")

    def __getattr__(name: str) -> _typing.Any:
        if name == "DataParallel":
            return __getattr__("parallel").DataParallel
        return _module_paths.moved_submodule(__name__, name)
