import pytest

import tinygrad_edu


@pytest.fixture
def torch():
    """Real PyTorch, the oracle. Tests that ask for it are skipped where it is not installed."""
    return pytest.importorskip("torch")


@pytest.fixture(autouse=True)
def seeded():
    tinygrad_edu.manual_seed(0)
