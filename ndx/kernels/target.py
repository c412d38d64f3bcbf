"""The processor that kernels are made for, found as Numba finds it but without importing Numba."""

import os

import llvmlite
from llvmlite import binding


def _feature_list() -> str:
    listed = os.environ.get("NUMBA_CPU_FEATURES")
    if listed is None:
        listed = "" if CPU_NAME == "generic" else binding.get_host_cpu_features().flatten()
    return listed.replace("+avx", "-avx") if os.environ.get("NUMBA_ENABLE_AVX") == "0" else listed


def machine(name: str = "", features: str = "") -> binding.TargetMachine:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    model = "static" if TRIPLE.startswith("x86") else "default"  # as MCJIT needs
    return binding.Target.from_triple(TRIPLE).create_target_machine(
        name, features, reloc=model, jit=True
    )


TRIPLE = binding.get_process_triple()
CPU_NAME = os.environ.get("NUMBA_CPU_NAME") or binding.get_host_cpu_name()
FEATURE_LIST = _feature_list()
FEATURES = frozenset(name[1:] for name in FEATURE_LIST.split(",") if name.startswith("+"))
REGISTER_BYTES = 64 if "avx512f" in FEATURES else 32 if "avx" in FEATURES else 16
IDENTITY = repr(
    (llvmlite.__version__, TRIPLE, CPU_NAME, FEATURE_LIST, os.environ.get("NUMBA_DEBUGINFO"))
)
