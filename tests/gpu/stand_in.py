"""A stand-in for the `cupy` module, with two GPUs whose memory is on the host.

Kernels run on `machine`, and library functions are NumPy's. The real CuPy imports without a driver,
so it says which names and parameters exist, and each call is first rehearsed on it as far as its
first use of a GPU. Like CuPy, the stand-in refuses to mix host arrays with its own, or one GPU's
with another's, and wraps indices that are out of bounds.
"""

import gc
import importlib
import inspect
import threading
import time
import weakref
from contextlib import suppress
from functools import cache, partial
from types import SimpleNamespace

import cupy as real
import numpy as np
from cuda.pathfinder import DynamicLibNotFoundError

from ndx.cuda import compiler, device
from tests.gpu import ptx
from tests.gpu.machine import POISON

MEMORY = 16 << 30
HUGE = 1 << 30  # bytes from which pages stay untouched, and so cost nothing
CUDA = 2  # DLPack's number for the kind of device
PTX_FOLLOWS = b"\0PTX:"  # in an image, after the cubin
TAKE_HOST_DATA = {"array", "asarray", "asanyarray", "full", "full_like", "pad", "ix_"}
OPERATORS = "add sub mul truediv floordiv mod pow and or xor lshift rshift matmul"


class State(threading.local):
    number = 0
    outer = ()


state = State()
allocations = weakref.WeakValueDictionary()  # by address
log = []  # the streams that exports were ordered with, and the copies to the host


class Device:
    def __init__(self, number):
        self.id = number

    def __enter__(self):
        state.outer, state.number = (*state.outer, state.number), self.id

    def __exit__(self, *_):
        *outer, state.number = state.outer
        state.outer = tuple(outer)

    def synchronize(self):
        pass


class Pool:
    limit = MEMORY

    def set_limit(self, size):
        self.limit = size or MEMORY

    def total_bytes(self):
        return sum(memory.size for memory in list(allocations.values()))

    def free_all_blocks(self):
        gc.collect()


pool = Pool()


class PooledMemory:
    def __init__(self, size):
        used = pool.total_bytes()
        if used + size > pool.limit:
            raise real.cuda.memory.OutOfMemoryError(size, used, pool.limit)
        self.bytes = np.zeros(size + 512, np.uint8)
        if size < HUGE:
            self.bytes[:] = POISON
        self.ptr = -(-self.bytes.ctypes.data // 512) * 512 if size else 0
        self.size, self.device_id = size, state.number
        allocations[self.ptr] = self


class UnownedMemory:
    def __init__(self, ptr, size, owner, device_id):
        self.ptr, self.size, self.owner, self.device_id = ptr, size, owner, device_id


class MemoryPointer:
    def __init__(self, mem, offset):
        self.mem, self.ptr, self.device_id = mem, mem.ptr + offset, mem.device_id


def alloc(size):
    return MemoryPointer(PooledMemory(size), 0)


def allocation_at(address):
    memories = list(allocations.values())
    return next((each for each in memories if each.ptr <= address < each.ptr + each.size), None)


@cache
def read_kernel(image):
    return ptx.Kernel(image.rpartition(PTX_FOLLOWS)[2].decode())


class Module:
    def load(self, image):
        self.kernel, self.number = read_kernel(image), state.number

    def get_function(self, name):
        assert type(name) is str and name == self.kernel.name
        return self.launch

    def launch(self, grid, block, args):
        assert self.number == state.number, "the module was loaded on another GPU"
        assert all(type(each) is tuple for each in (grid, block, args))
        assert all(type(argument) is int for argument in args)
        memories = filter(None, map(allocation_at, {word for word in args if word > 2**16}))
        ranges = [(m.ptr, m.ptr + m.size) for m in memories if m.device_id == self.number]
        self.kernel.launch(grid, block, args, ranges)


class ndarray:
    __array_priority__ = 100
    __hash__ = None

    def __init__(self, shape, dtype=float, memptr=None, strides=None):
        dtype = np.dtype(dtype)
        if dtype.char not in "?bhilqBHILQefdFD" or not dtype.isnative:
            raise ValueError(f"Unsupported dtype {dtype}")
        self.data = memptr or alloc(int(np.prod(shape)) * dtype.itemsize)
        self.base, self.device = None, Device(self.data.device_id)
        interface = {"shape": tuple(shape), "typestr": dtype.str, "strides": strides, "version": 3}
        interface["data"] = self.data.ptr or 16, False
        self._host = np.asarray(SimpleNamespace(__array_interface__=interface, data=self.data))
        self.shape, self.dtype = tuple(shape), dtype
        self.strides = self._host.strides if strides is None else tuple(strides)

    def __getattr__(self, name):
        if name.startswith("_") or not hasattr(real.ndarray, name):
            raise AttributeError(name)
        return wrap(getattr(self._host, name), [self])

    @property
    def flags(self):
        c, f = self._host.flags.c_contiguous, self._host.flags.f_contiguous
        return type(real.ndarray((), bool, NOWHERE).flags)(c, f, self.base is None)

    def get(self, order="C"):
        log.append("get")
        return self._host.copy(order)

    def item(self):
        return self.get().item()

    def tolist(self):
        return self.get().tolist()

    def __array__(self, dtype=None, copy=None):
        raise TypeError("Implicit conversion to a NumPy array is not allowed.")

    def __len__(self):
        return len(self._host)

    def __iter__(self):
        return (self[i] for i in range(len(self)))

    def __getitem__(self, key):
        return wrap(self._host[self._index(key)], [self])

    def __setitem__(self, key, value):
        if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim):
            raise ValueError("non-scalar numpy.ndarray cannot be used for fill")
        unwrap(self, [])
        self._host[self._index(key)] = unwrap(value, [])

    def _index(self, key):
        key = list(unwrap(key if type(key) is tuple else (key,), [], host=True))
        arrays = {i: np.asarray(k) for i, k in enumerate(key) if isinstance(k, list | np.ndarray)}
        if arrays:
            unwrap(self, [])
        spans = [
            arrays[i].ndim if i in arrays and arrays[i].dtype == bool else int(k is not None)
            for i, k in enumerate(key)
        ]
        dots = next((i for i, k in enumerate(key) if k is ...), len(key))
        for i, array in arrays.items():
            axis = sum(spans[:i]) if i < dots else self.ndim - sum(spans[i:])
            if array.dtype.kind in "iu" and 0 <= axis < self.ndim and self.shape[axis]:
                key[i] = np.asarray(array.astype(np.int64) % self.shape[axis])
        return (*key, ...) if dots == len(key) else tuple(key)

    @property
    def __cuda_array_interface__(self):
        interface = dict(self._host.__array_interface__, stream=1)
        return interface | {"data": (self.data.ptr if self.size else 0, False)}

    def __dlpack_device__(self):
        return CUDA, self.device.id

    def __dlpack__(self, *, stream=None, max_version=None, dl_device=None, copy=None):
        log.append(("ordered with", stream))
        if dl_device == (1, 0):
            return self.get().__dlpack__(max_version=max_version)
        if copy or dl_device not in (None, self.__dlpack_device__()):
            raise BufferError("copy=True only supported for copy to CPU.")
        return self._host.__dlpack__(max_version=max_version)


def method(original, namesake):
    def called(*args, **kwargs):
        return call(original, namesake, *args, **kwargs)

    return called


NOWHERE = real.cuda.MemoryPointer(real.cuda.UnownedMemory(512, 1, None, 0), 0)
for _name in set(dir(np.ndarray)) & set(dir(real.ndarray)) - set(dir(ndarray)):
    if _name[0] != "_" and callable(_original := getattr(real.ndarray, _name)):
        setattr(ndarray, _name, method(_original, getattr(np.ndarray, _name)))
for _type in bool, int, float, complex:
    setattr(ndarray, f"__{_type.__name__}__", lambda self, to=_type: to(self.get()))
for _name in [side + name for name in OPERATORS.split() for side in ("", "r", "i")] + [
    *("lt", "le", "gt", "ge", "eq", "ne", "neg", "abs", "invert")
]:
    setattr(ndarray, f"__{_name}__", method(None, getattr(np.ndarray, f"__{_name}__")))


def unwrap(value, seen, host=False):
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(unwrap(v, seen, host) for v in value)
    if type(value) is not ndarray and hasattr(value, "__cuda_array_interface__"):
        value = asarray(value)
    if type(value) is ndarray:
        if value.device.id != state.number and not host:
            raise ValueError("The device where the array resides is not the current device.")
        seen.append(value)
        return value._host
    if isinstance(value, np.ndarray) and not host:
        raise TypeError("Unsupported type <class 'numpy.ndarray'>")
    return value


def wrap(value, seen):
    """A NumPy result as CuPy would give it: an argument, a view of one, or a new array."""
    if isinstance(value, list | tuple):
        members = [wrap(each, seen) for each in value]
        return members if isinstance(value, list) else tuple(members)
    if not isinstance(value, np.ndarray | np.generic):
        return value
    value = np.asarray(value)
    for array in seen:
        if value is array._host:
            return array
        if value.base is array._host or np.may_share_memory(value, array._host):
            offset = value.ctypes.data - array.data.mem.ptr if value.size else 0
            memory = MemoryPointer(array.data.mem, offset)
            view = ndarray(value.shape, value.dtype, memory, value.strides)
            if value.base is array._host:  # as in CuPy, what `as_strided` makes has no base
                view.base = array if array.base is None else array.base
            return view
    value = value if value.flags.forc else value.copy()
    result = ndarray(value.shape, value.dtype, alloc(value.nbytes), value.strides)
    result._host[...] = value
    return result


VIEWS = {"reshape", "transpose", "view", "swapaxes", "squeeze", "diagonal", "broadcast_to"}


def shadow(value):
    """The same arguments, with real CuPy arrays that have no memory."""
    if type(value) in (list, tuple):
        return type(value)(map(shadow, value))
    if type(value) is ndarray:
        return real.ndarray(value.shape, value.dtype, NOWHERE, value.strides)
    return value


def rehearse(original, args, kwargs):
    """Raise what CuPy would before it needed a GPU. With a driver it would not stop there."""
    if not real.cuda.runtime.driverGetVersion():
        with suppress(real.cuda.runtime.CUDARuntimeError, ImportError, DynamicLibNotFoundError):
            original(*shadow(args), **{key: shadow(value) for key, value in kwargs.items()})


def call(original, function, /, *args, **kwargs):
    name, seen = getattr(function, "__name__", ""), []
    if original is not None:
        rehearse(original, args, kwargs)
    operands = args if isinstance(original, real.ufunc) else ()
    if any(isinstance(operand, list | tuple) for operand in operands):
        raise TypeError("Unsupported type <class 'list'>")
    host = name in TAKE_HOST_DATA or name in VIEWS
    kwargs.pop("blocking", None)
    args, values = unwrap(args, seen, host), unwrap(list(kwargs.values()), seen, host)
    with np.errstate(all="ignore"):
        return wrap(function(*args, **dict(zip(kwargs, values, strict=True))), seen)


def asarray(a, dtype=None, order=None):
    if type(a) is not ndarray and hasattr(a, "__cuda_array_interface__"):
        given = a.__cuda_array_interface__
        log.append(("ordered with", given.get("stream")))
        address = given["data"][0]
        number = allocation_at(address).device_id if address else state.number
        memory = MemoryPointer(UnownedMemory(address, 0, a, number), 0)
        a = ndarray(given["shape"], given["typestr"], memory, given.get("strides"))
    moves = type(a) is ndarray and a.device.id != state.number
    return call(None, np.array, a, dtype, order=order or "K", copy=moves or None)


def from_dlpack(array, *, copy=None):
    kind, number = array.__dlpack_device__()
    if kind != CUDA:
        raise TypeError("CPU arrays cannot be directly imported to CuPy.")
    capsule = array.__dlpack__(stream=1, max_version=(1, 0), copy=copy)
    host = np.from_dlpack(SimpleNamespace(__dlpack__=lambda **_: capsule))
    memory = MemoryPointer(UnownedMemory(host.ctypes.data, host.nbytes, host, number), 0)
    return ndarray(host.shape, host.dtype, memory, host.strides)


class Mirror:
    """The names of something in CuPy, with the behaviour of its namesake in NumPy."""

    def __init__(self, original, namesake, **own):
        vars(self).update(own, _original=original, _namesake=namesake)

    def __getattr__(self, name):
        original, namesake = getattr(self._original, name), getattr(self._namesake, name)
        if original is namesake or not (callable(original) or inspect.ismodule(original)):
            return namesake
        return Mirror(original, namesake)

    def __call__(self, *args, **kwargs):
        return call(self._original, self._namesake, *args, **kwargs)

    @property
    def __signature__(self):
        return inspect.signature(self._original)


class RandomState:
    def __init__(self, seed, method):
        curand = importlib.import_module("cupy_backends.cuda.libs.curand")
        assert method == curand.CURAND_RNG_PSEUDO_PHILOX4_32_10
        self.seed(seed)

    def seed(self, seed):
        assert 0 <= seed < 2**64
        self._numpy = np.random.RandomState(np.random.Philox(seed))

    def __getattr__(self, name):
        def draw(*args, **kwargs):
            bound = draw.__signature__.bind(*args, **kwargs)
            dtype = bound.arguments.pop("dtype", None)
            result = call(None, getattr(self._numpy, name), *bound.args, **bound.kwargs)
            return result.astype(dtype) if dtype else result

        draw.__signature__ = inspect.signature(partial(getattr(real.random.RandomState, name), 0))
        return draw


def properties(number):
    major = (9, 12)[number]  # NVVM has a newer code generator for the second
    return {"name": b"PTX on the CPU", "totalGlobalMem": MEMORY, "major": major, "minor": 0}


class Event:
    def record(self):
        self.seconds = time.perf_counter()

    def synchronize(self):
        pass


runtime = SimpleNamespace(
    pointerGetAttributes=lambda at: SimpleNamespace(device=allocation_at(at).device_id),
    getDevice=lambda: state.number,
    getDeviceCount=lambda: 2,
    getDeviceProperties=properties,
    CUDARuntimeError=real.cuda.runtime.CUDARuntimeError,
)
cuda = SimpleNamespace(
    runtime=runtime,
    memory=SimpleNamespace(PooledMemory=PooledMemory),
    get_elapsed_time=lambda start, stop: 1e3 * (stop.seconds - start.seconds),
    **{
        each.__name__: each for each in (Device, Event, Module, UnownedMemory, MemoryPointer, alloc)
    },
)
cupy = Mirror(
    real,
    np,
    cuda=cuda,
    random=SimpleNamespace(RandomState=RandomState),
    ndarray=ndarray,
    asarray=asarray,
    from_dlpack=from_dlpack,
    get_default_memory_pool=lambda: pool,
)


def install(patch):
    """Take CuPy's place. Kernels are still assembled, and carry their PTX along for the machine."""
    assemble = compiler.assemble
    patch.setattr(
        compiler, "assemble", lambda text, cc: assemble(text, cc) + PTX_FOLLOWS + text.encode()
    )
    patch.setattr(device, "import_cupy", lambda: cupy)
    device.gpus.cache_clear()
