# The names that NumPy lacks, and those that take a device or give an NDArray.
from collections.abc import Iterable
from typing import Any, Literal, SupportsIndex

from numpy.typing import ArrayLike, DTypeLike

from ndx import array_api as array_api
from ndx import fft as fft
from ndx import linalg as linalg
from ndx import nn as nn
from ndx import random as random
from ndx.arrays import NDArray as NDArray
from ndx.arrays.control import evaluate as evaluate
from ndx.arrays.devices import default_device as default_device
from ndx.arrays.devices import devices as devices
from ndx.arrays.devices import release_memory as release_memory
from ndx.arrays.devices import synchronize as synchronize
from ndx.decorators.elementwise import elementwise as elementwise
from ndx.decorators.fuse import fuse as fuse
from ndx.engine.cache import clear_cache as clear_cache
from ndx.engine.profiling import profile as profile
from ndx.explaining import explain as explain
from ndx.inference import Spec as Spec
from ndx.inference import custom_op as custom_op
from ndx.inference import infer as infer
from ndx.interop.dask import to_dask as to_dask
from ndx.routines.like import broadcast_like as broadcast_like
from ndx.routines.like import reshape_like as reshape_like

_Shape = SupportsIndex | Iterable[SupportsIndex]
_DType = DTypeLike | None
_Order = Literal["K", "A", "C", "F"] | None
_Device = str | None

# fmt: off
def array(object: Any, dtype: _DType = None, *, copy: bool | None = True, order: _Order = "K",
          subok: bool = False, ndmin: int = 0, device: _Device = None,
          like: Any = None) -> NDArray: ...
def asarray(a: Any, dtype: _DType = None, order: _Order = None, *, device: _Device = None,
            copy: bool | None = None, like: Any = None) -> NDArray: ...
def empty(shape: _Shape, dtype: _DType = None, order: _Order = "C", *, device: _Device = None,
          like: Any = None) -> NDArray: ...
def full(shape: _Shape, fill_value: Any, dtype: _DType = None, order: _Order = "C", *,
         device: _Device = None, like: Any = None) -> NDArray: ...
def empty_like(a: ArrayLike, dtype: _DType = None, order: _Order = "K", subok: bool = True,
               shape: _Shape | None = None, *, device: _Device = None) -> NDArray: ...
def full_like(a: ArrayLike, fill_value: Any, dtype: _DType = None, order: _Order = "K",
              subok: bool = True, shape: _Shape | None = None, *,
              device: _Device = None) -> NDArray: ...
def arange(start_or_stop: Any, /, stop: Any = None, step: Any = 1, dtype: _DType = None, *,
           device: _Device = None, like: Any = None) -> NDArray: ...
def linspace(start: ArrayLike, stop: ArrayLike, num: SupportsIndex = 50, endpoint: bool = True,
             retstep: bool = False, dtype: _DType = None, axis: SupportsIndex = 0, *,
             device: _Device = None) -> NDArray | Any: ...
def eye(N: int, M: int | None = None, k: int = 0, dtype: _DType = ..., order: _Order = "C", *,
        device: _Device = None, like: Any = None) -> NDArray: ...
# fmt: on

asanyarray = asarray
zeros = empty
ones = empty
zeros_like = empty_like
ones_like = empty_like
