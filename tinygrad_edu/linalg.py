"""Linear algebra, under the names of `torch.linalg`."""

from tinygrad_edu.ops.matmul import matmul
from tinygrad_edu.ops.matrices import det, inv, lstsq, norm, pinv, solve
from tinygrad_edu.ops.statistics import vector_norm

__all__ = ["det", "inv", "lstsq", "matmul", "norm", "pinv", "solve", "vector_norm"]
