import pytest

import tinygrad_edu


@pytest.fixture
def torch():
    """Real PyTorch, the oracle. Tests that ask for it are skipped where it is not installed."""
    return pytest.importorskip("torch")


@pytest.fixture(autouse=True)
def seeded():
    tinygrad_edu.manual_seed(0)


@pytest.fixture(params=["tinygrad_edu", "torch"])
def t(request):
    """Our package, and then PyTorch where it is installed, which shows that the test expects the right thing."""
    return pytest.importorskip(request.param)
