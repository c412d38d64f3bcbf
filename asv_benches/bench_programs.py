"""Whole programs: their time, their peak memory, and starting up."""

import importlib

import numpy as np

from benchmarks.programs import PROGRAMS

LIBRARIES = ["ndx", "numpy"]


class Programs:
    params = list(PROGRAMS), LIBRARIES
    param_names = "program", "library"
    number, rounds, repeat, warmup_time = 1, 1, 3, 1.5

    def setup(self, name, library):
        self.xp = importlib.import_module(library)

    def time_run(self, name, library):
        np.asarray(PROGRAMS[name](self.xp))

    def peakmem_run(self, name, library):
        np.asarray(PROGRAMS[name](self.xp))


class Startup:
    params = [LIBRARIES]  # noqa: RUF012
    param_names = ("library",)
    rounds, repeat = 1, 7

    def timeraw_import(self, library):
        return f"import {library}"

    def timeraw_first_large_result(self, library):
        return "(xp.exp(-xp.arange(1e6) / 1e6) + 1).sum()", f"import {library} as xp"
