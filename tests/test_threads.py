"""Threads, forks and Ctrl-C."""

import itertools
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import ndx as nd
from ndx import settings
from ndx.arrays import dispatch
from ndx.engine import evaluation
from ndx.engine.schedule import schedule
from tests import isolated
from tests.fuzz import limits

BASE = np.arange(40_000.0)


@pytest.fixture(autouse=True)
def every_array_is_large(monkeypatch):
    monkeypatch.setattr(settings, "small", 0)


@pytest.fixture(params=[False, True], ids=["step by step", "compiled"])
def tier(request):
    with limits.tier(compiled=request.param):
        yield


def in_eight_threads(work):
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(8) as threads:
            list(threads.map(work, range(8)))
    finally:
        sys.setswitchinterval(interval)


def test_threads_with_arrays_of_their_own(tier, monkeypatch):
    monkeypatch.setattr(settings, "threads", 3)
    monkeypatch.setattr("ndx.kernels.job.SHARED_WORK", 0)

    def work(number):
        x = nd.array(BASE)
        for turn in range(1, 30):
            y = x * 2
            x += number
            assert np.array_equal(np.asarray(y), (BASE + number * (turn - 1)) * 2)

    in_eight_threads(work)


def test_threads_read_pending_arrays_while_one_changes_their_input(tier):
    barrier, shared = threading.Barrier(8, timeout=120), {}

    def work(number):
        right = True
        for _ in range(30):
            if number == 0:
                x = nd.array(BASE)
                y = x * 2
                shared.update(x=x, y=y, z=y + 1)
            barrier.wait()
            if number == 7:
                shared["x"][...] = -1
            else:
                got = shared["z"] if number % 2 else shared["y"] + 1
                right &= np.array_equal(np.asarray(got), BASE * 2 + 1)
            barrier.wait()
        assert right

    in_eight_threads(work)


def test_a_write_waits_for_a_kernel_that_recomputes_from_its_target(monkeypatch):
    x = nd.array(BASE)
    y = x * 2
    z = y + 1
    writer, compute = threading.Thread(target=x.fill, args=(-1,)), evaluation._compute

    def overtaken(*args):
        monkeypatch.setattr(evaluation, "_compute", compute)
        writer.start()  # it stores y, which this launch has already decided to recompute
        writer.join(0.3)
        compute(*args)

    with limits.tier(compiled=False):
        monkeypatch.setattr(evaluation, "_compute", overtaken)
        np.testing.assert_array_equal(z, BASE * 2 + 1)
        writer.join()
    assert x[5] == -1


def test_an_export_sees_a_result_that_has_no_owner_yet(monkeypatch):
    x, exports, record = nd.array(BASE), [], dispatch.record

    def overtaken(*args):
        node = record(*args)
        exports.append(np.asarray(x))  # as another thread might
        return node

    monkeypatch.setattr(dispatch, "record", overtaken)
    y = x * 2
    exports[0][...] = -1
    np.testing.assert_array_equal(y, BASE * 2)


def interrupted(at, function, *args):
    """Whether the call got as far as the `at`-th place where Python handles signals."""
    places = itertools.count()

    def interrupt(frame, event, _):
        if event in ("call", "c_return") and next(places) == at:
            raise KeyboardInterrupt

    sys.setprofile(interrupt)
    try:
        function(*args)
    except KeyboardInterrupt:
        pass
    finally:
        sys.setprofile(None)
    return next(places) > at


INTERRUPTED = {
    "read": lambda x, y, z: z.tolist(),
    "update": lambda x, y, z: x.__iadd__(z),
    "update pending": lambda x, y, z: z.__iadd__(x),
    "export": lambda x, y, z: np.asarray(x),
}


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")  # in a finalizer
@pytest.mark.parametrize("name", INTERRUPTED)
def test_ctrl_c_at_any_moment_leaves_every_array_right(tier, name):
    def arrays(xp):
        x = xp.arange(6.0)
        y = x * 2
        return x, y, y + 1

    before, after = arrays(np), arrays(np)
    for each in after, arrays(nd):
        INTERRUPTED[name](*each)
    for at in itertools.count():
        got = arrays(nd)
        with np.errstate():  # NumPy's own context manager cannot be interrupted safely
            was_cut = interrupted(at, INTERRUPTED[name], *got)
        assert np.array_equal(got, after) or (was_cut and np.array_equal(got, before))
        if not was_cut:
            break
    assert at > 5
    assert not evaluation._running


PRESSING = """
    import signal, sys, ndx as nd

    def press_ctrl_c_in(part, work):
        def watch(frame, event, _):
            if part in frame.f_code.co_filename:
                sys.setprofile(None)
                signal.raise_signal(signal.SIGINT)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.setprofile(watch)
        try:
            work()
        except KeyboardInterrupt:
            return
        raise SystemExit(f"not interrupted in {part}")
"""


def test_ctrl_c_while_the_compilers_are_imported_and_while_they_run(tmp_path):
    code = """
    x = nd.arange(3)
    # In turn: llvmlite's import, Numba's, the compile of a second loop nest, and of a kernel.
    cases = {"llvmlite": x + 1, "numba/np": x * 2, "lowering": x.cumsum(), "kernels/steps": -x}
    for part, y in cases.items():
        press_ctrl_c_in(part, y.tolist)
    print(*(y.tolist() for y in cases.values()))
    """
    output = isolated.run(PRESSING + code, NDX_ENGINE="compiled", NDX_CACHE_DIR=tmp_path)
    assert output == "[1, 2, 3] [0, 2, 4] [0, 1, 3] [0, -1, -2]"


def test_ctrl_c_while_elementwise_imports_numba():
    code = """
    x, function = nd.arange(3), nd.elementwise(lambda x: x + 1)
    press_ctrl_c_in("numba/np", lambda: function(x))
    print(function(x).tolist())
    """
    assert isolated.run(PRESSING + code) == "[1, 2, 3]"


def test_ctrl_c_waits_for_a_gpus_compile(stand_in, tmp_path, monkeypatch):
    from ndx.cuda import compiler, launch

    def pressed(*args, to_ptx=compiler.to_ptx):
        signal.raise_signal(signal.SIGINT)
        finished.append(to_ptx(*args))
        return finished[0]

    finished, y = [], nd.array([1, 2], device="cuda") + 1
    monkeypatch.setattr(settings, "cache_dir", str(tmp_path))
    launch.function_for.cache_clear()
    schedule.cache_clear()
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(compiler, "to_ptx", pressed)
            y.tolist()
    finally:
        signal.signal(signal.SIGINT, handler)
    assert finished
    assert y.tolist() == [2, 3]


FORKING = """
    import os, threading, time, warnings, sys, ndx as nd
    warnings.filterwarnings("ignore", ".*multi-threaded.*")

    def check(number):
        assert (nd.arange(500_000) + number)[-1] == 499_999 + number

    def fork(work):
        if child := os.fork():
            assert os.waitpid(child, 0)[1] == 0
        else:
            __import__("signal").alarm(200)
            work()
            os._exit(0)
"""


def test_fork_during_a_compile_and_while_kernels_run(tmp_path):
    code = """
    def busy():
        while not done:
            check(1)

    done, thread = False, threading.Thread(target=busy)
    thread.start()
    while "numba.core" not in sys.modules:
        time.sleep(0.001)
    for _ in range(6):
        fork(lambda: check(2))
    fork(lambda: (-nd.arange(3)).tolist() == [0, -1, -2] or os._exit(1))
    done = True
    thread.join()
    check(3)
    """
    isolated.run(FORKING + code, NDX_ENGINE="compiled", NDX_CACHE_DIR=tmp_path, NDX_NUM_THREADS=3)


@pytest.mark.slow
def test_multiprocessing_and_a_clean_exit_with_kernels_still_running():
    code = """
        import multiprocessing, operator, threading, warnings, ndx as nd
        warnings.filterwarnings("ignore", ".*multi-threaded.*")

        x = nd.evaluate(nd.arange(500_000) + 1)
        for method in "fork", "spawn":
            with multiprocessing.get_context(method).Pool(1) as pool:
                results = pool.starmap(operator.add, [(x + 1, 1), (x, 5)])
            assert [each[-1] for each in results] == [500_002, 500_005]

        def forever():
            while True:
                nd.evaluate(x + 1)
        threading.Thread(target=forever, daemon=True).start()
    """
    isolated.run(code, NDX_ENGINE="compiled", NDX_NUM_THREADS=3)
