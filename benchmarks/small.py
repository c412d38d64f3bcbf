"""A mix of calls on small arrays. Each is a statement on the names that `operands` gives."""

import re
import timeit

import numpy as np

CALLS = [
    "a + b", "a * 2.0", "a / b", "-a", "a ** 2", "a > b", "mask & mask", "c += b", "m + row",
    "(a - b) * 0.5 + 1", "np.sqrt(a)", "np.exp(a)", "np.sin(a)", "np.abs(a)", "np.maximum(a, b)",
    "np.where(mask, a, b)", "np.clip(a, 0.2, 0.8)", "a.sum()", "np.sum(a)", "a.mean()", "a.std()",
    "a.max()", "a.argmax()", "mask.any()", "m.sum(axis=0)", "m.mean(axis=1)", "np.cumsum(a)",
    "a[3]", "a[1:-1]", "m[1, 1]", "m[:, 0]", "a[mask]", "a[places]", "c[2] = 1.0", "c[:] = b",
    "c[mask] = 0", "a.copy()", "a.astype(np.float32)", "a.reshape(-1, 2)", "m.T", "a @ b",
    "np.dot(a, b)", "np.concatenate([a, b])", "np.stack([a, b])", "np.sort(a)", "np.diff(a)",
    "np.linalg.norm(a)", "np.allclose(a, b)", "np.zeros(n)", "np.arange(n)", "np.array(values)",
    "rng.random(n)",
]  # fmt: skip


def operands(xp, n):
    a, b = np.random.default_rng(0).random((2, n)) + 0.1
    arrays = {
        "a": a, "b": b, "c": a, "m": a.reshape(-1, 5), "row": b[:5], "mask": a > 0.6,
        "places": np.arange(n)[::-2],
    }  # fmt: skip
    others = {"np": xp, "n": n, "values": a.tolist(), "rng": xp.random.default_rng(0)}
    return {name: xp.array(array) for name, array in arrays.items()} | others


def timer(xp, call, n):
    """Times the call on `n` elements. A result that would be left pending is computed too."""
    names = operands(xp, n)
    if not re.search(r" [+]?= ", call):
        result = eval(call, names)
        if xp is not np and type(result) is xp.NDArray and result._buffer is None:
            call = f"np.evaluate({call})"
    return timeit.Timer(call, "c = globals()['c']", globals=names)
