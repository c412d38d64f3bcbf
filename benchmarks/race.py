"""Race ndx against NumPy and every installed peer on large arrays.

    python -m benchmarks.race
    python -m benchmarks.race --engines numpy --only fused --sizes 1000000

Each engine has a process of its own. A time is the fastest call after a warm-up, with the results
in memory. An answer that differs from NumPy's gets no time.
"""

import argparse
import importlib
import importlib.util
import sys
import warnings
from functools import partial
from statistics import geometric_mean

import numpy as np

from benchmarks.timing import agree, fastest, in_memory, in_new_process
from benchmarks.workloads import WORKLOADS, make_input


def on_ndx(workload, inputs):
    import ndx as nd

    arrays = [nd.array(each) for each in inputs]
    return lambda: in_memory(workload.run(nd, *arrays))


def on_numexpr(workload, inputs):
    import numexpr

    names = dict(zip("abc", inputs, strict=False))
    return workload.numexpr and partial(numexpr.evaluate, workload.numexpr, names)


def on_reducers(library, workload, inputs):
    if workload.reducer:
        name, options = workload.reducer
        return partial(getattr(importlib.import_module(library), name), *inputs, **options)


def on_jax(workload, inputs):
    import jax

    jax.config.update("jax_enable_x64", True)
    run, arrays = jax.jit(partial(workload.run, jax.numpy)), list(map(jax.numpy.array, inputs))
    return lambda: jax.block_until_ready(run(*arrays))


def on_torch(workload, inputs):
    import torch

    torch.compiler.reset()
    run = workload.run
    return partial(torch.compile(lambda *arrays: run(np, *arrays), dynamic=False), *inputs)


ENGINES = {
    "ndx": on_ndx,
    "numpy": lambda workload, inputs: partial(workload.run, np, *inputs),
    "numexpr": on_numexpr,
    "bottleneck": partial(on_reducers, "bottleneck"),
    "numbagg": partial(on_reducers, "numbagg"),
    "jax.jit": on_jax,
    "torch.compile": on_torch,
}


def inputs_of(workload, size):
    rng = np.random.default_rng(size)
    return [make_input(spec, size, rng) for spec in workload.inputs.split()]


def seconds(engine, name, size):
    """None if the engine cannot run the workload, or gets it wrong."""
    warnings.simplefilter("ignore")
    workload = next(each for each in WORKLOADS if each.name == name)
    inputs = inputs_of(workload, size)
    try:
        call = ENGINES[engine](workload, inputs)
        right = call and agree(call(), workload.run(np, *inputs))
    except Exception:
        if engine == "ndx":
            raise
        return None
    if right:
        fastest(call, 0.6 if engine == "ndx" else 0.05)  # ndx compiles what proves hot
        return fastest(call, 0.2)


def report(rows, times):
    print(f"{'ms':30}", *(f"{engine:>13}" for engine in times))
    for (name, size), row in zip(rows, zip(*times.values(), strict=True), strict=True):
        print(f"{name:19}{size:11,}", *(f"{t * 1e3:13.3f}" if t else f"{'-':>13}" for t in row))
    ours = times.pop("ndx")
    times["the best peer of each row"] = [
        min(filter(None, row)) for row in zip(*times.values(), strict=True)
    ]
    for peer, theirs in times.items():
        if ratios := [a / b for a, b in zip(theirs, ours, strict=True) if a and b]:
            print(
                f"ndx over {peer}: geomean {geometric_mean(ratios):.2f}x, "
                f"worst {min(ratios):.2f}x, {len(ratios)} rows"
            )


def main():
    installed = [each for each in ENGINES if importlib.util.find_spec(each.split(".")[0])]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--engines", nargs="+", choices=ENGINES, default=installed)
    parser.add_argument("--sizes", nargs="+", type=int, default=[300_000, 6_000_000])
    parser.add_argument("--only", help="a family of workloads, or one's name")
    parser.add_argument("--chart", help="an SVG file to draw the ratios in")
    options = parser.parse_args()
    names = [each.name for each in WORKLOADS if options.only in (None, each.family, each.name)]
    if not names:
        parser.error(f"no workload or family is called {options.only!r}")
    rows, times = [(name, size) for size in options.sizes for name in names], {}
    for engine in dict.fromkeys(["ndx", "numpy", *options.engines]):
        times[engine] = in_new_process(
            "import json; from benchmarks.race import seconds\n"
            f"print(json.dumps([seconds({engine!r}, *row) for row in {rows!r}]))"
        )
    report(rows, dict(times))
    if None in times["ndx"]:
        sys.exit("ndx gave a wrong answer")
    if options.chart:
        from benchmarks.chart import draw

        draw(rows, times, options.chart)


if __name__ == "__main__":
    main()
