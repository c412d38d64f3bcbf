"""Random array programs, some of whose calls are wrong."""

import operator
import random
from types import SimpleNamespace

import numpy as np

SIZES = (0, 1, 1, 2, 2, 2, 3, 3, 3, 4, 6)
DTYPES = ("?", "i1", "u2", "i8", "f4", "f4", "f8", "c8")
MAX_ELEMENTS = 2000
# NumPy, with ndx's two additions.
ORACLE = SimpleNamespace(
    **vars(np),
    broadcast_like=lambda x, like: np.broadcast_to(x, np.shape(like)),
    reshape_like=lambda x, like: np.reshape(x, np.shape(like)),
)


class Dice(random.Random):
    def of(self, *choices):
        return self.choice(choices)

    def name(self, names):
        return self.choice(names.split())

    def shape(self, ndim=None):
        return tuple(self.choices(SIZES, k=self.of(0, 1, 1, 2, 2, 3, 4) if ndim is None else ndim))

    def array(self, shape, dtype=None):
        """Now and then with one size wrong."""
        shape = [self.choice(SIZES) if self.random() < 0.03 else size for size in shape]
        values = np.random.default_rng(self.getrandbits(32)).integers(0, 3, shape)
        return np.array(values, dtype or self.choice(DTYPES))

    def indices(self, shape):
        return np.zeros(shape, np.intp)

    def partner(self, shape):
        """A shape that broadcasts with this one."""
        sizes = self.shape(self.of(0, 0, 0, 1)) + tuple(
            self.of(size, size, 1) if size != 1 else self.choice(SIZES) for size in shape
        )
        return sizes[self.of(0, 0, 1, 2) :]

    def narrower(self, shape):
        return tuple(self.of(size, 1) for size in shape)[self.of(0, 1, 2) :]

    def axis(self, ndim):
        return self.randrange(-ndim, ndim) if ndim and self.random() < 0.97 else self.of(0, ndim)

    def axes(self, ndim):
        return tuple(a - self.of(0, ndim) for a in self.sample(range(ndim), self.randint(0, ndim)))

    def factors(self, size):
        sizes = []
        for _ in range(self.randint(0, 2)):
            sizes.append(self.choice([n for n in range(1, 7) if size % n == 0]))
            size //= sizes[-1]
        return self.sample([*sizes, size], len(sizes) + 1)

    def slice(self):
        bounds = None, None, 0, 1, 2, 5, -1, -2, -7
        return slice(self.choice(bounds), self.choice(bounds), self.of(None, None, 1, 2, -1, -2))


def call(name, *args, **options):
    """A step that calls a function on its arrays and then on these arguments."""

    def step(xp, *arrays):
        return operator.attrgetter(name)(xp)(*arrays, *args, **options)

    step.text = f"{name}(..., *{args}, **{options})"
    return step


def source(text):
    """A step written in terms of its arrays, x, y, z and w."""
    step = eval(f"lambda xp, x, y=None, z=None, w=None: {text}", {"assign": assign})
    step.text = text
    return step


def assign(x, index, value):
    x = x.copy()
    x[index] = value
    return x


# Each maker returns a step for x, and the step's other arrays.


def unary(d, x):
    names = "tanh negative abs isnan sqrt invert real imag round copy modf frexp sinc angle ravel"
    return [call(d.name(names + " zeros_like ones_like atleast_1d atleast_2d atleast_3d squeeze"))]


def binary(d, x):
    names = "add subtract multiply divide maximum less equal logical_or hypot divmod isclose"
    return call(d.name(names + " broadcast_arrays")), d.array(d.partner(x.shape))


def with_scalar(d, x):
    return [source(d.of("x * 2", "0.5 - x", "x > 0", "x + 1j", "x & True", "xp.clip(x, 0, 1.5)"))]


def ternary(d, x):
    return call(d.name("where clip")), d.array(d.partner(x.shape)), d.array(d.narrower(x.shape))


def reduction(d, x):
    names = "sum prod max min mean var any all count_nonzero nansum ptp add.reduce maximum.reduce"
    axis = d.of(None, d.axis(x.ndim), d.axes(x.ndim))
    if d.random() < 0.2:
        names, axis = "argmax argmin", d.of(None, d.axis(x.ndim))
    return [call(d.name(names), axis=axis, keepdims=d.of(True, False))]


def along_axis(d, x):
    return [call(d.name("cumsum cumprod sort argsort flip"), axis=d.of(None, d.axis(x.ndim)))]


def product(d, x):
    inner, name = x.shape[-1:], d.name("matmul matmul dot inner vecdot outer add.outer")
    if name in ("matmul", "dot"):
        shape = d.of(inner, (*d.partner(x.shape[:-2]), *inner, d.choice(SIZES)))
    else:
        shape = d.partner(x.shape[:-1]) + inner
    return call(name), d.array(shape)


def tensordot(d, x):
    axes = d.axes(x.ndim)
    shape = tuple(x.shape[axis] for axis in axes) + d.shape(d.of(0, 1))
    return call("tensordot", (axes, tuple(range(len(axes))))), d.array(shape)


def einsum(d, x):
    own = d.randint(0, x.ndim) if d.random() < 0.4 else x.ndim
    sizes = dict(zip("abcdefghijkl"[:own], x.shape[x.ndim - own :], strict=True))
    first, dots = "".join(sizes), "..." * (own < x.ndim)
    sizes["z"] = d.choice(SIZES)
    second = d.choices(list(sizes), k=d.randint(0, 3))
    used = sorted({*first, *second})
    result = "->" + dots + "".join(d.sample(used, d.randint(0, len(used))))
    text = f"{dots}{first},{dots}{''.join(second)}{d.of('', result, result)}"
    stack = d.partner(x.shape[: x.ndim - own]) if dots else ()
    return source(f"xp.einsum({text!r}, x, y)"), d.array(stack + tuple(map(sizes.get, second)))


def join(d, x):
    axis, name = d.axis(x.ndim), d.name("concatenate concatenate stack hstack vstack column_stack")
    shape = list(x.shape)
    if name == "concatenate" and -x.ndim <= axis < x.ndim:
        shape[axis] = d.choice(SIZES)
    option = f", {axis}" if name in ("concatenate", "stack") else ""
    return source(f"xp.{name}({d.of('[x, y]', '(y, x, y)')}{option})"), d.array(shape)


def split(d, x):
    sections = d.of(1, 2, 3, [1], [1, 3], [2, 1], [-1], [])
    return [call(d.name("split array_split"), sections, axis=d.axis(x.ndim))]


def reshape(d, x):
    sizes = d.factors(x.size + (d.random() < 0.05))
    if d.random() < 0.2:
        return call("reshape_like"), d.array(sizes)
    if d.random() < 0.5:
        sizes[d.randrange(len(sizes))] = -1
    return [call("reshape", tuple(sizes))]


def rearrange(d, x):
    return [
        d.of(
            call("transpose", d.of(None, d.sample(range(x.ndim), x.ndim))),
            call(d.name("swapaxes moveaxis"), d.axis(x.ndim), d.axis(x.ndim)),
            call("expand_dims", d.of(d.axis(x.ndim + 1), (0, -1))),
            call("squeeze", d.axis(x.ndim)),
            call(d.name("diag diagonal trace tril"), d.randint(-2, 2)),
            call("diff", d.randint(0, 2), d.axis(x.ndim)),
        )
    ]


def grow(d, x):
    widths = d.of(1, (0, 2), [(d.randint(0, 2), d.randint(0, 2)) for _ in x.shape] or 0)
    return [
        d.of(
            call("tile", d.of(2, d.shape(d.randint(0, 2)))),
            call("repeat", d.of(0, 2, [3], [1, 2], [2, 0, 1]), d.of(None, d.axis(x.ndim))),
            call("pad", widths, d.of("constant", "edge")),
            call("broadcast_to", d.partner(x.shape)),
        )
    ]


def broadcast_like(d, x):
    return call("broadcast_like"), d.array(d.of(d.partner(x.shape), d.shape(1) + x.shape))


def _index(d, x):
    items, arrays, block = [], [], d.shape(d.randint(0, 2))
    for size in x.shape[: d.randint(0, x.ndim)]:
        if size and len(arrays) < 2 and d.random() < 0.25:
            items.append("yz"[len(arrays)])
            arrays.append(d.indices(d.narrower(block)))
        else:
            mask = [d.of(True, False) for _ in range(size)]
            items.append(repr(d.of(d.slice(), d.slice(), d.slice(), d.axis(size), mask)))
        items += ["None"] * (d.random() < 0.15)
    return f"({''.join(item + ', ' for item in items + ['...'] * d.of(0, 1))})", arrays


def index(d, x):
    text, arrays = _index(d, x)
    return source(f"x[{d.of(text, text, f'(..., {d.slice()})')}]"), *arrays


def assignment(d, x):
    where = d.slice()
    shape = x[..., where].shape if x.ndim else ()
    return source(f"assign(x, (..., {where}), y)"), d.array(d.narrower(shape), x.dtype)


def take(d, x):
    if d.random() < 0.5:
        return call("take", axis=d.of(None, d.axis(x.ndim))), d.indices(d.shape())
    return call("take_along_axis", axis=d.axis(x.ndim)), d.indices(d.partner(x.shape))


def from_sizes(d, x):
    texts = (
        "x.reshape(x.shape[0], -1)",
        "x.reshape(x.shape[0] * x.shape[1], *x.shape[2:])",
        "x.reshape(x.size)",
        "x[: x.shape[0] // 2]",
        "x[x.shape[0] - 2 :]",
        "x * (1 / (x.shape[-1] + 1))",
        "xp.zeros((x.shape[0], 2), x.dtype)",
        "xp.ones(x.shape)",
        "xp.full(x.shape[-1] + 1, 7)",
        "xp.arange(x.shape[0])",
        "xp.arange(1, x.shape[-1], 2)",
        "xp.eye(x.shape[0], 3)",
        "xp.linspace(0, 1, x.shape[0])",
        "xp.tile(x, x.shape[0])",
        "xp.asarray([x, x])",
    )
    return [source(d.choice(texts))]


def by_value(d, x):
    texts = "x[x != 0]", "xp.nonzero(x)", "xp.argwhere(x)", "xp.unique(x, True, True)", "x[y]"
    return source(d.choice(texts)), d.array(x.shape[:1], bool)


MAKERS = (
    *(unary, binary, binary, with_scalar, ternary, reduction, reduction, along_axis, product),
    *(tensordot, einsum, join, join, split, reshape, reshape, rearrange, rearrange, grow),
    *(broadcast_like, index, index, assignment, take, from_sizes, by_value),
)


class Program:
    """`values` holds every input and result as NumPy computed it.

    If `error` is set, the last step is one that NumPy refused.
    """

    def __init__(self, seed):
        d = self.dice = Dice(seed)
        self.inputs = [d.array(d.shape())]
        self.values = {"in0": self.inputs[0]}
        self.steps = []
        self.error = None
        self.reads_values = False
        for _ in range(d.randint(1, 8)):
            if self.error is None:
                self._add_step(d)

    def _add_step(self, d):
        names = [d.choice(list(self.values)[-3:])]
        x, maker = np.asarray(self.values[names[0]]), d.choice(MAKERS)
        if x.size > MAX_ELEMENTS or x.ndim > 6:
            return
        step, *others = maker(d, x)
        for other in others:
            twins = [name for name, value in self.values.items() if value.shape == other.shape]
            if twins and maker in (binary, ternary, product, join, einsum) and d.random() < 0.5:
                names.append(d.choice(twins))
            else:
                names.append(f"in{len(self.inputs)}")
                self.inputs.append(other)
                self.values[names[-1]] = other
        try:
            self._run(step, names, ORACLE, self.values, len(self.steps))
        except (ValueError, IndexError, TypeError) as error:
            if d.random() < 0.7:
                return
            self.error = error
        self.steps.append((step, names))
        self.reads_values |= maker is by_value

    @staticmethod
    def _run(step, names, xp, values, number):
        result = step(xp, *(values[name] for name in names))
        for position, each in enumerate(result if type(result) in (tuple, list) else [result]):
            values[f"step{number}.{position}"] = np.asarray(each) if xp is ORACLE else each

    def __call__(self, xp, *inputs):
        values = {f"in{number}": array for number, array in enumerate(inputs)}
        for number, (step, names) in enumerate(self.steps):
            self._run(step, names, xp, values, number)
        return values

    def __str__(self):
        lines = [f"{name}: {x.shape} {x.dtype}" for name, x in self.values.items()]
        return "\n".join(lines + [f"{step.text} on {names}" for step, names in self.steps])
