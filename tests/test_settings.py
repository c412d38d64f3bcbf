"""The environment's variables, and the other words of a user's that ndx is handed."""

import runpy

import numpy as np
import pytest

import ndx as nd
from ndx import settings
from ndx.kernels import compiler


def read_settings(monkeypatch, name, text):
    monkeypatch.setenv(name, text)
    return runpy.run_path(settings.__file__)


@pytest.mark.parametrize(
    ("name", "text", "accepts"),
    [
        *(
            ("NDX_NUM_THREADS", text, "1 to 256")
            for text in ("0", "-1", "1.5", "two", "257", "2\n")
        ),
        ("NDX_NUM_THREADS", "9" * 5000, "1 to 256"),
        ("NDX_ENGINE", "fast", "'auto' or 'compiled'"),
        ("NDX_DEVICE", "gpu", "'cpu', 'cuda' or"),
        ("NDX_DEVICE", "cuda:", "'cpu', 'cuda' or"),
    ],
    ids=lambda text: repr(text[:16]),
)
def test_a_bad_value_names_the_variable_and_what_it_accepts(monkeypatch, name, text, accepts):
    with pytest.raises(ValueError, match=f"{name}=.* accepts .*{accepts}"):
        read_settings(monkeypatch, name, text)


@pytest.mark.parametrize(
    ("name", "text", "setting", "value"),
    [
        ("NDX_NUM_THREADS", "3", "threads", 3),
        ("NDX_ENGINE", "compiled", "small", 0),
        ("NDX_ENGINE", "", "always_compile", False),
        ("NDX_DEVICE", "cuda:1", "device", "cuda:1"),
        ("NDX_CACHE_DIR", "/some/where", "cache_dir", "/some/where"),
    ],
)
def test_a_good_value(monkeypatch, name, text, setting, value):
    assert read_settings(monkeypatch, name, text)[setting] == value


def test_no_name_of_the_users_reaches_generated_code(compiled, monkeypatch):
    def function(telltale_argument):
        telltale_local = telltale_argument * 3
        return telltale_local

    function.__name__ = function.__qualname__ = 'telltale"\n) } name'
    monkeypatch.setattr("ndx.engine.cache.load", lambda key: None)
    made, compile_kernel = [], compiler.compile_kernel

    def spy(kernel, nest):
        made.append((str(kernel), compile_kernel(kernel, nest)))
        return made[-1][1]

    monkeypatch.setattr(compiler, "compile_kernel", spy)
    x = nd.array(np.arange(4, dtype=np.dtype("i2", metadata={"telltale": 1})))
    assert nd.elementwise(function)(x).tolist() == [0, 3, 6, 9]
    ((key, code),) = made
    assert "telltale" not in key
    assert b"telltale" not in code
