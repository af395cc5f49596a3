"""From raw data to a model's inputs: checks, splits, cleaning and features."""

from tinygrad_edu.data.checks import as_labels, as_matrix, as_numbers, as_vector, check_same_length
from tinygrad_edu.data.encoder import TableEncoder
from tinygrad_edu.data.features import polynomial_features, sliding_windows
from tinygrad_edu.data.preprocess import IQRReplacer, MedianFiller, StandardScaler
from tinygrad_edu.data.splits import chronological_split, split_indices, train_test_split
from tinygrad_edu.data.table import read_table

__all__ = [
    "IQRReplacer",
    "MedianFiller",
    "StandardScaler",
    "TableEncoder",
    "as_labels",
    "as_matrix",
    "as_numbers",
    "as_vector",
    "check_same_length",
    "chronological_split",
    "polynomial_features",
    "read_table",
    "sliding_windows",
    "split_indices",
    "train_test_split",
]
