"""The `--gpu` option and the `gpu` fixture.

pytest              the quick GPU tests, with all the others; their PTX runs on the CPU
pytest --gpu=ptx    every GPU test and no other, likewise
pytest --gpu=real   the same tests on a GPU
"""

import importlib.util

import pytest

from ndx.cuda import device


def pytest_addoption(parser):
    parser.addoption(
        "--gpu",
        choices=["ptx", "real"],
        help="run all the GPU tests and no others, on PTX executed by the CPU or on a real GPU",
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "thorough: a GPU test that runs only with --gpu")


def pytest_collection_modifyitems(config, items):
    def is_wanted(item):
        thorough = item.get_closest_marker("thorough") is not None
        return (thorough or "gpu" in item.fixturenames) if config.option.gpu else not thorough

    config.hook.pytest_deselected(items=[item for item in items if not is_wanted(item)])
    items[:] = filter(is_wanted, items)


@pytest.fixture(scope="session")
def gpu(request):
    """The first GPU. Unless it is real, the stand-in takes CuPy's place from here on."""
    if request.config.option.gpu is None and not all(
        map(importlib.util.find_spec, device.PACKAGES)
    ):
        pytest.skip("the test extra installs the GPU's compiler only on Linux")
    with pytest.MonkeyPatch.context() as patch:
        if request.config.option.gpu != "real":
            from tests.gpu import stand_in

            stand_in.install(patch)
        yield device.gpus()[0]


@pytest.fixture
def stand_in(request, gpu):
    """For what only the stand-in can show."""
    if request.config.option.gpu == "real":
        pytest.skip("this looks inside the stand-in for CuPy")
    return importlib.import_module("tests.gpu.stand_in")


@pytest.fixture
def second_gpu(gpu):
    if len(device.gpus()) < 2:
        pytest.skip("there is one GPU")
    return device.gpus()[1]


@pytest.fixture
def launched(gpu, monkeypatch):
    """The list of the `Run`s that the test launches."""
    from ndx.cuda.launch import StageLauncher

    runs, planned = [], StageLauncher.planned

    def spy(self, addresses):
        loaded = planned(self, addresses)
        runs.extend(run for _, run in loaded)
        return loaded

    monkeypatch.setattr(StageLauncher, "planned", spy)
    return runs
