"""A few programs as kernels, on random shapes, strides and axes, in guarded memory."""

import math
from random import Random
from types import SimpleNamespace

import numpy as np

import ndx as nd
from ndx.arrays.taking import take_over
from ndx.kernels import job, pool
from tests.fuzz import limits
from tests.fuzz.guards import Guards

DTYPES = "bhlefdFD"
STEPS = 1, 1, 1, 1, -1, 2, 3, 4, 5, -3
# Around each vector width, tile and block.
SIZES = [1, 2, 3, 4, 5, 6, 11, 100, 700]
SIZES += [2**k + d for k in (3, 4, 5, 6, 7, 8, 10, 11, 13, 14) for d in (-1, 0, 1)]
MAX_ELEMENTS = 70_000


def _set_masked(xp, a, b, axes):
    a[a > 0] = a[a > 0] + 1


def _one(axes):
    return axes[0] if axes else None


# `b` broadcasts to `a`. Whatever is written to `a` is compared too.
PROGRAMS = {
    "map": lambda xp, a, b, axes: a + 1,
    "broadcast": lambda xp, a, b, axes: a - b,
    "narrow": lambda xp, a, b, axes: a == 1,
    "write": lambda xp, a, b, axes: xp.add(a, b, out=a),
    "sum": lambda xp, a, b, axes: a.sum(axes),
    "any": lambda xp, a, b, axes: (a == 3).any(axes),
    "argmax": lambda xp, a, b, axes: a.argmax(_one(axes)),
    "scan": lambda xp, a, b, axes: a.cumsum(_one(axes)),
    "centre": lambda xp, a, b, axes: (a - a.max(axes, keepdims=True)).min(axes),
    "outputs": lambda xp, a, b, axes: (c := a + b).max(axes, keepdims=True) - c,
    "gather": lambda xp, a, b, axes: xp.arange(9, dtype=a.dtype)[a.real.astype(int)],
    "compress": lambda xp, a, b, axes: a[a > 0],
    "expand": _set_masked,
}


def _shape(random):
    while True:
        shape = [
            random.choice(SIZES[: random.choice([6, 99])]) for _ in range(random.randint(1, 4))
        ]
        if math.prod(shape) <= MAX_ELEMENTS:
            return shape


def _operand(random, guards, shape, dtype, steps):
    numbers = np.random.default_rng(random.getrandbits(32)).integers(-3, 4, (2, *shape))
    values = (numbers[0] + 1j * numbers[1] if dtype in "FD" else numbers[0]).astype(dtype)
    order = list(range(len(shape)))
    if len(steps) > 1 and random.random() < 0.4:
        random.shuffle(order)
    return guards.place(values, order, random.choices(steps, k=len(shape)))


def run_nest(seed, name, dtype, steps=STEPS):
    random, program = Random(seed), PROGRAMS[name]
    guards, shape = Guards(random), _shape(random)
    other = [random.choice([1, n, n]) for n in shape[random.randrange(len(shape)) :]]
    a, b = (_operand(random, guards, each, dtype, steps) for each in (shape, other))
    axes = tuple(random.sample(range(len(shape)), random.randint(0, len(shape))))
    case = f"seed {seed}: {name} of {a.dtype}{shape} by {a.strides}, {other}, axes {axes}"
    memory = a.base.copy()
    twin = np.ndarray(shape, dtype, memory, a.ctypes.data - a.base.ctypes.data, a.strides)
    if name == "sum" and dtype == "e":  # NumPy rounds to half precision on the way
        expected = twin.sum(axes, "f").astype(dtype)
    else:
        expected = program(np, twin, b, axes)
    with limits.lowered(random, limits.TASKS, limits.BLOCKS) as patch:
        limits.forget_plans()
        patch.setattr(nd.settings, "small", 0)
        patch.setattr(pool.POOL, "allocate", guards.allocate)
        scratch = {"empty": lambda size, dtype: guards.memory(size)}
        patch.setattr(job, "np", SimpleNamespace(**vars(np) | scratch))
        got = np.asarray(program(nd, *take_over([a, b]), axes))
    np.testing.assert_array_equal(got, np.asarray(expected), case, strict=True)
    assert np.array_equal(a.base, memory), case
    assert guards.are_intact(), case
