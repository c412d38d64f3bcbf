"""Tells other libraries about NDArray. Each adapter is imported with its library, in either order.

Entry points would not do: Dask has none for chunk types, and Numba's would import ndx into every
program that compiles anything.
"""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

ADAPTERS = {
    "numba": "ndx.interop.numba",
    "dask.array": "ndx.interop.dask",
    "dask.dataframe": "ndx.interop.dask_dataframe",
    "distributed": "ndx.interop.distributed",
}


class _Finder:
    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name not in ADAPTERS:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            if spec := finder.find_spec(name, path, target):
                spec.loader = spec.loader and _Loader(spec.loader)  # type: ignore[assignment]
                return spec
        return None


class _Loader:
    """Stands in for a library's own loader until that has run."""

    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        _adapt(module.__name__)


def _adapt(library: str) -> None:
    try:
        import_module(ADAPTERS[library])
    except Exception as error:  # the library must stay usable without ndx
        from warnings import warn

        warn(f"ndx's arrays do not work with this version of {library}: {error}", stacklevel=2)


def install() -> None:
    sys.meta_path.insert(0, _Finder())
    for library in ADAPTERS:
        if sys.modules.get(library):
            _adapt(library)
