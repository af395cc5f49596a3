import numpy as np
import pytest
from pytorch import course_cases
from pytorch.comparing import outcome

import tinygrad_edu

CASES = {
    name: case for name, case in vars(course_cases).items() if callable(case) and not name.startswith("_")
}


def assert_same(got, wanted):
    if isinstance(wanted, list | tuple):
        for pair in zip(got, wanted, strict=True):
            assert_same(*pair)
    elif hasattr(wanted, "detach"):
        np.testing.assert_allclose(got.detach().numpy(), wanted.detach().numpy(), 2e-4, 2e-5, strict=True)
    else:
        assert type(got) is type(wanted)
        assert got == (pytest.approx(wanted, rel=2e-4, abs=2e-5) if type(wanted) is float else wanted)


@pytest.mark.parametrize("name", CASES)
def test_case_runs_or_raises_as_its_name_says(name):
    how, result = outcome(CASES[name], tinygrad_edu)
    assert how == ("raised" if name.startswith("raises_") else "returned"), result


@pytest.mark.parametrize("name", CASES)
def test_case_agrees_with_pytorch(name, torch):
    assert_same(outcome(CASES[name], tinygrad_edu), outcome(CASES[name], torch))
