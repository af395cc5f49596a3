import csv
import io

import numpy as np
import pytest

from tinygrad_edu import zoo
from tinygrad_edu.errors import InputError
from tinygrad_edu.training import Run
from tinygrad_edu.training.display import as_csv


def test_text_stays_text_in_a_spreadsheet():
    labels = ["=1+1", " @SUM(A1)", "-2+3", "-1", 'a,"b"']
    text = as_csv({"+name": labels, "prediction": np.array([-1.5, np.nan, 0.1, 2, 3], np.float32)})
    assert list(csv.reader(io.StringIO(text))) == [
        ["'+name", "prediction"],
        ["'=1+1", "-1.5"],
        ["' @SUM(A1)", ""],
        ["'-2+3", "0.1"],
        ["-1", "2.0"],
        ['a,"b"', "3.0"],
    ]


def test_a_run_of_ones_own_model_is_not_loaded(tmp_path):
    with Run("mine", {}, out=tmp_path / "out"):
        pass
    with pytest.raises(InputError, match="not in the zoo"):
        zoo.load(tmp_path / "out")
