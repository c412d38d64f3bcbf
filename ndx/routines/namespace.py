"""Fills a module of ndx with the names of NumPy's, each made when it is first asked for."""

import sys
from functools import partial
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

import numpy as np

from ndx.arrays import bridge
from ndx.arrays.ufuncs import ufunc_for

# NumPy's modules that need no code of ndx's, with all the public modules beneath them.
MIRRORED = frozenset({
    "char", "core", "ctypeslib", "dtypes", "emath", "exceptions", "f2py", "lib", "ma", "polynomial",
    "rec", "strings", "testing", "typing",
})  # fmt: skip
_ALIASES = {"numpy.emath": "numpy.lib.scimath"}
_FUNCTIONS = (FunctionType, BuiltinFunctionType, type(np.concatenate))
# These take no array, or look at their caller's frame, so they are NumPy's own.
_UNCHANGED = frozenset({
    "add_docstring", "add_newdoc", "base_repr", "binary_repr", "bmat", "datetime_data",
    "get_include", "get_printoptions", "getbufsize", "geterr", "geterrcall", "info", "isdtype",
    "isscalar", "issubdtype", "iterable", "printoptions", "promote_types", "set_printoptions",
    "setbufsize", "seterr", "seterrcall", "show_config", "show_runtime", "typename",
})  # fmt: skip
# So are the functions of these, which take an NDArray as they take any array-like.
_UNCHANGED_MODULES = ("ndx.core", "ndx.f2py", "ndx.random", "ndx.testing")


def mirror(name: str, **own: str) -> None:
    """Give the module `name` every public name of NumPy's that it does not define itself.

    `own` names the further attributes that are imported on first use, as "module" or "module:name".
    """
    module = sys.modules[name]
    path = name.replace("ndx", "numpy", 1)
    original = import_module(_ALIASES.get(path, path))
    public = getattr(original, "__all__", None) or [n for n in dir(original) if n[0] != "_"]
    namespace = vars(module)
    namespace["__all__"] = sorted({*public, *namespace.get("__all__", ())} - {"__version__"})
    namespace["__getattr__"] = partial(_find, module, original, own)
    namespace["__dir__"] = lambda: [*namespace["__all__"], *own]
    module.__doc__ = module.__doc__ or original.__doc__


def _find(module: ModuleType, original: ModuleType, own: dict[str, str], name: str) -> Any:
    if name in own:
        path, _, attribute = own[name].partition(":")
        found = getattr(import_module(path), attribute) if attribute else import_module(path)
    elif name.startswith("_") and name not in module.__all__:
        raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
    else:
        try:
            found = getattr(original, name)
        except AttributeError as error:  # NumPy's message says what replaces a name that it dropped
            message = str(error).replace(repr(original.__name__), repr(module.__name__))
            raise AttributeError(message) from None
        found = _counterpart(found, module.__name__, name)
    return vars(module).setdefault(name, found)


def _counterpart(value: Any, module: str, name: str) -> Any:
    if isinstance(value, ModuleType):
        is_package = hasattr(sys.modules[module], "__path__")
        mirrored = is_package and value.__name__.startswith("numpy.")
        return import_module(f"{module}.{name}") if mirrored else value
    if isinstance(value, np.ufunc):
        return ufunc_for(value)
    if type(value) not in _FUNCTIONS or name in _UNCHANGED or module.startswith(_UNCHANGED_MODULES):
        return value
    if value not in bridge.IMPLEMENTATIONS:
        function = bridge.implements(value)(bridge.bridged(value))
        if module != "ndx":  # pickle must find it, and NumPy's own module may be private
            function.__module__, function.__qualname__ = module, name
    return bridge.IMPLEMENTATIONS[value]


class _Importer:
    """Makes `import ndx.lib.recfunctions` work. Python asks it only for modules with no file."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        package, *parts = name.split(".")
        if package != "ndx" or not parts or parts[0] not in MIRRORED or parts[-1][0] == "_":
            return None
        from importlib.util import find_spec

        original = ".".join(["numpy", *parts])
        spec = find_spec(_ALIASES.get(original, original))
        if spec is None:
            return None
        is_package = spec.submodule_search_locations is not None
        return ModuleSpec(name, self, is_package=is_package)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """Python's default module will do."""

    def exec_module(self, module: ModuleType) -> None:
        mirror(module.__name__)


sys.meta_path.append(_Importer())
