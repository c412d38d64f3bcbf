"""The processor that kernels are made for, found as Numba finds it but without importing Numba."""

import os

import llvmlite
from llvmlite import binding


def _features() -> frozenset[str]:
    listed = os.environ.get("NUMBA_CPU_FEATURES")
    if listed is None:
        generic = os.environ.get("NUMBA_CPU_NAME", "").lower() == "generic"
        listed = "" if generic else binding.get_host_cpu_features().flatten()
    found = {name[1:] for name in listed.split(",") if name.startswith("+")}
    if os.environ.get("NUMBA_ENABLE_AVX") == "0":
        found = {name for name in found if not name.startswith("avx")}
    return frozenset(found)


FEATURES = _features()
REGISTER_BYTES = 64 if "avx512f" in FEATURES else 32 if "avx" in FEATURES else 16
IDENTITY = repr(
    (
        llvmlite.__version__,
        binding.get_process_triple(),
        binding.get_host_cpu_name(),
        sorted(FEATURES),
        [os.environ.get(f"NUMBA_{name}") for name in ("CPU_NAME", "OPT", "DEBUGINFO")],
    )
)
