import pytest

import ndx as nd
from ndx import settings


@pytest.fixture
def compiled(monkeypatch):
    """Kernels at every size, as with NDX_ENGINE=compiled."""
    monkeypatch.setattr(settings, "always_compile", True)
    monkeypatch.setattr(settings, "small", 0)


@pytest.fixture(params=["cpu"])
def device(request):
    """Makes each device the default one in turn."""
    with nd.default_device(request.param) as chosen:
        yield chosen
