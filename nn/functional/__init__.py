"""The layers and losses as functions, with the ops behind them. Import it as F."""

from tinygrad_edu.nn.functional.activation import *
from tinygrad_edu.nn.functional.adaptive_pooling import *
from tinygrad_edu.nn.functional.attention import *
from tinygrad_edu.nn.functional.conv import *
from tinygrad_edu.nn.functional.dropout import *
from tinygrad_edu.nn.functional.linear import *
from tinygrad_edu.nn.functional.loss import *
from tinygrad_edu.nn.functional.more.activation import *
from tinygrad_edu.nn.functional.more.distance import *
from tinygrad_edu.nn.functional.more.embedding_bag import *
from tinygrad_edu.nn.functional.more.loss import *
from tinygrad_edu.nn.functional.more.margins import *
from tinygrad_edu.nn.functional.more.multi_head import *
from tinygrad_edu.nn.functional.more.normalization import *
from tinygrad_edu.nn.functional.more.rearranging import *
from tinygrad_edu.nn.functional.more.spellings import *
from tinygrad_edu.nn.functional.more.upsampling import *
from tinygrad_edu.nn.functional.more.warping import *
from tinygrad_edu.nn.functional.normalization import *
from tinygrad_edu.nn.functional.padding import *
from tinygrad_edu.nn.functional.pooling import *
