import pytest


@pytest.fixture(params=["tinygrad_edu", "torch"])
def t(request):
    """Our package, and then PyTorch where it is installed, which shows that the test expects the right thing."""
    return pytest.importorskip(request.param)
