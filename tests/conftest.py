import pytest

import ndx as nd
from ndx import settings

pytest_plugins = ["tests.gpu.plugin"]


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests marked slow")


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: takes much time or memory, and runs only with --slow")


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and not item.config.option.slow:
        pytest.skip("runs with --slow")


@pytest.fixture
def compiled(monkeypatch):
    """Kernels at every size, as with NDX_ENGINE=compiled."""
    monkeypatch.setattr(settings, "always_compile", True)
    monkeypatch.setattr(settings, "small", 0)


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.thorough)])
def device(request):
    """Makes each device the default one in turn. The GPU's turn comes only with `--gpu`."""
    if request.param == "cuda":
        request.getfixturevalue("gpu")
    with nd.default_device(request.param) as chosen:
        yield chosen
