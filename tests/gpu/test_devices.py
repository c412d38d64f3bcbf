"""Choosing a device, moving between devices, and sharing memory with other libraries."""

import importlib.util
import os
import pickle
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import ndx as nd
from ndx import settings
from ndx.cuda import device as cuda
from ndx.cuda import launch
from ndx.engine.schedule import schedule
from tests.gpu.oracle import assert_same, make


def python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def test_devices_are_listed_with_name_and_memory(gpu):
    cpu, first, *_ = nd.devices()
    assert (cpu, first) == ("cpu", "cuda:0") and first is gpu
    assert repr(first) == f"<cuda:0: {gpu.name}, {gpu.memory / 2**30:.1f} GiB>"
    with pytest.raises(ValueError, match="there is no cuda:99: the devices are cpu, cuda:0"):
        nd.ones(1, device="cuda:99")


CREATIONS = [
    "array([[1,2]])",
    "asarray(np.ones((2,3)).T)",
    "zeros(3)",
    "zeros(())",
    'zeros((0,2),"F")',
    'ones((2,3),"b","F")',
    "full(2,1.5)",
    "full((2,2),[1,2])",
    "arange(1,9,2)",
    "linspace(0,1,5)",
    "eye(2,3)",
    "empty(0)",
    "ones_like([1,2])",
    "full_like([1.0],3)",
    "empty_like([])",
    "from_dlpack(np.ones(2))",
    "fft.fftfreq(4)",
]
WITHOUT_A_DEVICE_PARAMETER = [
    "identity(2)",
    "tri(2)",
    "geomspace(1,8,4)",
    "indices((2,2))",
    "hanning(4)",
    'loadtxt(["1","2"])',
    "tril_indices(2)",
    "concatenate([[1],[2]])",
    "fromiter(range(3),int)",
    "meshgrid([1,2],[3])",
]


@pytest.mark.parametrize("text", CREATIONS)
def test_creation_on_a_device(text, gpu):
    assert_same(eval(f"nd.{text[:-1]}, device='cuda')"), eval(f"np.{text}"), gpu)
    with nd.default_device(gpu):
        assert_same(eval(f"nd.{text[:-1]}, device='cpu')"), eval(f"np.{text}"), "cpu")


@pytest.mark.parametrize("text", CREATIONS + WITHOUT_A_DEVICE_PARAMETER)
def test_creation_on_the_default_device(text, gpu):
    with nd.default_device("cuda"):
        got = eval(f"nd.{text}")
    assert_same(got, eval(f"np.{text}"), "cpu" if text.startswith("from_dlpack") else gpu)
    assert nd.ones(1).device == "cpu"


def test_a_like_function_follows_its_array(gpu):
    x = nd.ones((2, 3), device=gpu).T
    assert (nd.zeros_like(x).device, nd.zeros_like(x).strides) == (gpu, x.strides)
    assert nd.ones_like(x, device="cpu").device == "cpu"


def test_what_a_gpu_cannot_hold_stays_on_the_cpu(gpu):
    with nd.default_device(gpu):
        assert {nd.array(["a"]).device, nd.zeros(2, "M8[D]").device, nd.full(2, "a").device} == {
            "cpu"
        }
    for create in (lambda **k: nd.array(["a"], **k), lambda **k: nd.zeros(2, object, **k)):
        with pytest.raises(TypeError, match=r'cuda:0 holds only bools and numbers.*device="cpu"'):
            create(device=gpu)


@pytest.mark.parametrize(
    "view", ["a", "a.transpose(1, 2, 0)", "a[::-1, :, ::2]", "a[0, 0, 0, ...]"]
)
def test_moving_copies_and_keeps_the_memory_order(view, gpu):
    a = eval(view, {"a": make((2, 3, 4))})
    x = nd.asarray(a).to_device(gpu)
    back = x.to_device("cpu")
    assert x.to_device("cuda") is x and x.strides == back.strides == a.copy("K").strides
    assert_same([x, pickle.loads(pickle.dumps(x)).to_device(gpu)], [a, a], gpu)
    np.asarray(x)[...] = back[...] = 0
    assert_same(x, a, gpu)


@pytest.mark.parametrize(
    "text", ["np.asarray(x", "nd.asarray(x, device='cpu'", "nd.asarray(np.ones(1), device=gpu"]
)
def test_moving_without_a_copy_is_refused(text, gpu):
    with pytest.raises(ValueError, match="copy"):
        eval(text + ", copy=False)", globals(), {"x": nd.ones(1, device=gpu), "gpu": gpu})


def test_printing_and_conversion(gpu):
    x = nd.array([1, 2], "f", device=gpu) * 2
    assert repr(x) == "array([2., 4.], dtype=float32, device='cuda:0')"
    assert (str(x), f"{x.sum():.1f}", float(x[1]), [int(each) for each in x]) == (
        "[2. 4.]",
        "6.0",
        4,
        [2, 4],
    )


MIXTURES = [
    "x+h",
    "h*x",
    "nd.where(h>0,x,0)",
    "x.__iadd__(h)",
    "h.__iadd__(x)",
    "nd.add(x,x,out=h)",
    "x@h",
    "nd.concatenate([x,h])",
    "x.__setitem__(...,h)",
    "h.__setitem__(...,x)",
    "x.sum(where=h>0)",
    "x.sum()+h",
    "nd.dot(h,x)",
]


@pytest.mark.parametrize("text", MIXTURES)
def test_mixing_devices_names_both_and_the_fix(text, gpu):
    hosts = [nd.ones(3)] + [np.ones(3)] * ("h.__setitem__" not in text)
    for host in hosts:
        with pytest.raises(
            ValueError, match=r"devices, (cpu and cuda:0|cuda:0 and cpu)\.\n.*to_device"
        ):
            eval(text, {"nd": nd, "x": nd.ones(3, device=gpu), "h": host})


def test_scalars_and_zero_d_host_values_mix_freely(gpu):
    x = nd.ones(2, device=gpu)
    for two in (2, np.float32(2), np.array(2), nd.array(2)):
        x[0] = two
        got = [x * two, two * x, nd.dot(x, two), nd.append(x[:1] * 2, two)]
        assert_same(got, [np.array([4.0, 2.0])] * 4, gpu)


def test_two_gpus(gpu, second_gpu):
    x = nd.arange(4.0, device=second_gpu)
    assert_same(nd.sort(-x) @ x + x.sum(), np.array(2.0), "cuda:1")
    assert_same(x.to_device(gpu) + 1, np.arange(1.0, 5), gpu)
    assert (
        nd.asarray(SimpleNamespace(__cuda_array_interface__=x.__cuda_array_interface__)).device
        == "cuda:1"
    )
    with pytest.raises(ValueError, match="cuda:1 and cuda:0"):
        x + nd.ones(4, device=gpu)


def test_nothing_reaches_the_host_unasked(gpu, stand_in):
    x = nd.ones((4, 4), device=gpu)
    stand_in.log.clear()
    y = nd.sort(x @ x - x.mean()).cumsum() / x.std()
    y[y > 1] = 0
    nd.evaluate(y)
    nd.synchronize()
    assert not stand_in.log


class Interface:
    def __init__(self, array):
        self.array, self.__cuda_array_interface__ = array, array.__cuda_array_interface__


class DLPack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


@pytest.mark.parametrize("how", ["asarray", "from_dlpack"])
def test_cupy_shares_our_memory(how, gpu):
    x = nd.array([1.0, 2.0, 3.0], device=gpu) * 2
    before = x + 1
    shared = getattr(gpu.xp, how)(x[::2])
    after = x + 1
    shared[1] = 0
    assert before.tolist() == after.tolist() == [3, 5, 7] and x.tolist() == [2, 4, 0]


IMPORTS = [
    nd.asarray,
    nd.from_dlpack,
    lambda a: nd.asarray(Interface(a)),
    lambda a: nd.from_dlpack(DLPack(a)),
]


@pytest.mark.parametrize("share", IMPORTS)
def test_we_share_cupys_memory(share, gpu):
    theirs = gpu.xp.asarray([1.0, 2.0, 3.0])
    x, copy = share(theirs), nd.array(theirs)
    before = x + 1
    theirs[0], x[1] = 7, 8
    assert x.device == gpu and x.tolist() == theirs.tolist() == [7, 8, 3]
    assert before.tolist() == [2, 3, 4] and copy.tolist() == [1, 2, 3]


def test_dlpack_copies_on_request(gpu):
    x = nd.array([1.0, 2.0], device=gpu)
    gpu.xp.from_dlpack(x, copy=True)[0] = 0
    assert np.from_dlpack(x, device="cpu").tolist() == x.tolist() == [1, 2]
    assert not hasattr(nd.ones(1), "__cuda_array_interface__")


def test_deferral_resumes_when_a_dlpack_export_dies(gpu, launched):
    x = nd.array([1.0, 2.0], device=gpu)
    shared = gpu.xp.from_dlpack(x)
    assert (x + 1).shape and len(launched) == 1
    del shared
    assert (x + 1).shape and len(launched) == 1


def test_streams_are_passed_on(gpu, stand_in):
    x, theirs = nd.ones(2, device=gpu), gpu.xp.ones(2)
    stand_in.log.clear()
    x.__dlpack__(stream=77)
    nd.from_dlpack(DLPack(theirs))
    assert stand_in.log == [("ordered with", 77), ("ordered with", 1)]
    assert x.__cuda_array_interface__["stream"] == 1


def test_pytorch_shares_memory_across_streams(gpu, request):
    if request.config.option.gpu != "real":
        pytest.skip("needs a real GPU")
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("this PyTorch has no CUDA")
    with torch.cuda.stream(torch.cuda.Stream()):
        tensor = torch.ones(1 << 26, device="cuda").cumsum(0, dtype=torch.float64)
        x = nd.asarray(tensor)
        x *= 2
        assert torch.from_dlpack(x + 1)[-1].item() == 2**27 + 1 == tensor[-1].item() + 1


def test_out_of_memory_leaves_every_array_intact(gpu):
    pool = gpu.xp.get_default_memory_pool()
    x = nd.evaluate(nd.ones(1 << 17, device=gpu))
    doubled = x * 2
    nd.release_memory()
    pool.set_limit(pool.total_bytes() + x.nbytes // 2)
    try:
        for attempt in (doubled.tolist, lambda: x.__iadd__(1), lambda: nd.sort(x)):
            with pytest.raises(MemoryError):
                attempt()
    finally:
        pool.set_limit(0)
    assert (float(x.sum()), float(doubled.sum())) == (2**17, 2**18)
    with pytest.raises(MemoryError, match="cuda:0 has"):
        nd.ones(1 << 50, device=gpu)


def test_a_kernel_is_compiled_once_for_all_sizes_and_then_loaded_from_disk(
    gpu, tmp_path, monkeypatch
):
    def compiles(size):
        launch.function_for.cache_clear()
        schedule.cache_clear()
        with nd.profile() as profile:
            assert (nd.array(np.ones(size), device=gpu) * size - 1).tolist() == [size - 1] * size
        assert profile.kernels == 1
        return profile.compiles

    monkeypatch.setattr(settings, "cache_dir", str(tmp_path))
    assert [compiles(10), compiles(999)] == [1, 0]
    (entry,) = tmp_path.iterdir()
    entry.write_bytes(entry.read_bytes()[:-9])
    assert compiles(10) == 1


def test_without_the_extra_the_error_names_it(monkeypatch):
    find = importlib.util.find_spec
    monkeypatch.setattr(
        importlib.util, "find_spec", lambda name: None if name == "cupy" else find(name)
    )
    with pytest.raises(RuntimeError, match=r'needs CuPy.*pip install ".\[cuda\]"'):
        cuda.check_installed()


def test_without_a_driver_or_gpu_the_error_says_so_and_the_cpu_works(gpu):
    code = "import ndx as nd; print(nd.devices() == ['cpu'], nd.ones(2, device='cpu')); nd.ones(2)"
    process = python(code, NDX_DEVICE="cuda", CUDA_VISIBLE_DEVICES="")
    assert process.stdout == "True [1. 1.]\n"
    assert "NVIDIA's driver" in process.stderr.splitlines()[-1]


def test_real_cupy_arrays_are_described_and_lent_as_the_stand_ins_are(stand_in):
    real = stand_in.real
    gpu, pin = cuda.GPU(real, 0), object()
    memory = real.cuda.MemoryPointer(real.cuda.UnownedMemory(4096, 96, None, 0), 0)
    view = real.ndarray((3, 4), np.dtype("d"), memory, (8, 24))[1:, ::-2]
    lent = gpu.lend(view, pin)
    assert (gpu.address(lent), lent.shape, lent.strides) == (4096 + 80, (2, 2), (8, -48))
    assert lent.data.mem._owner[1] is pin and not gpu.owns_memory(lent)
