"""The steps of a random program. Each looks at NumPy's live arrays and writes the next line."""

import numpy as np

from tests.fuzz.twins import COMPARE_ALL, Line

NAMES = [f"v{k}" for k in range(7)]
DTYPES = [*"?bhilBHILefdFD", *"ddddffll", "g", "m8[s]"]
LAYOUTS = [*["dense"] * 4, "fortran", "fortran", "reversed", "gaps", "broadcast", "swapped"]
LAYOUTS += ["unaligned", "read-only"]
SCALARS = ["2", "3", "-1", "0", "1.5", "True", "300", "np.float32(2)", "np.int8(3)", "np.array(2)"]
OPERATORS = ["+", "+", "+", "-", "-", "*", "*", "/", "//", "%", "&", "|", "^", "<<"]
UFUNCS = ["add", "subtract", "multiply", "maximum", "minimum", "less", "equal", "logical_xor"]
UNARY = ["-{}", "~{}", "{}.copy()", "{}.copy('F')", "{}.conj()", "xp.isnan({})", "xp.floor({})"]
UNARY += ["{}.clip(1, 5)", "copy.copy({})", "xp.array({})", "xp.zeros_like({})", "+{}"]
VIEWS = [
    "{}.T", "{}.ravel()", "{}.ravel('K')", "{}.reshape(-1, 2)", "{}[None]", "{}[...]", "{}.view()",
    "{}.real", "{}.imag", "{}.squeeze()", "{}.swapaxes(0, -1)", "{}.diagonal()", "xp.flip({})",
    "xp.moveaxis({}, 0, -1)", "xp.atleast_2d({})", "xp.array_split({}, 2)[1]", "xp.asarray({})",
    "xp.broadcast_to({0}, (2, *{0}.shape))", "xp.einsum('...i->i...', {})", "np.transpose({})",
    "xp.lib.stride_tricks.sliding_window_view({}, 2, 0)", "xp.ascontiguousarray({})",
    "xp.lib.stride_tricks.as_strided({})", "xp.expand_dims({}, -1)", "next(iter({}))",
    "{0}.astype({0}.dtype, copy=False)", "xp.require({}, None, 'C')", "xp.real_if_close({}.real)",
]  # fmt: skip
EXPORTS = [
    "np.asarray({})", "np.asarray({})", "np.asarray({})[..., ::-1]", "np.asarray({}.data)",
    "xp.asarray(np.asarray({}))", "np.asarray({}).view(np.recarray).view(np.ndarray)",
    "np.from_dlpack({})", "np.asarray({}.flat.base)", "np.nditer({}, [], 'readwrite').operands[0]",
]  # fmt: skip
COPIES = [
    "xp.sort({})", "xp.concatenate([{0}, {0}])", "xp.roll({}, 1)", "xp.stack([{0}, {0}])",
    "xp.diff({})", "xp.tile({}, 2)", "{}.flatten()", "xp.tril({})", "{}.byteswap()",
    "{}[[0, -1]]", "xp.take({}, [0, 0], -1)", "copy.deepcopy({})",
    "pickle.loads(pickle.dumps({}, 4))",
]  # fmt: skip
WRITERS = [
    "{}.sort()", "{}.fill(3)", "{}.put([0, -1], 5)", "xp.copyto({}, 1, 'unsafe')",
    "xp.add.at({}, [0, 0], 1)", "np.add.at({}, [0], 1)", "xp.fill_diagonal({}, 2)",
    "{}.flat[::2] = 4", "xp.putmask({0}, {0} > 1, 0)", "xp.place({0}, {0} > 2, [1])",
    "xp.nan_to_num({}, copy=False)", "{}.real = 2", "xp.random.RandomState(0).shuffle({})",
    "np.asarray({})[...] = 6", "{0}.clip(1, 3, out={0})", "xp.cumsum({0}, 0, out={0})",
    "{0}.take([0] * len({0}), 0, {0})", "{}.setflags(write=False)", "{}.T[0] += True",
    "{0}.setfield(1, {0}.dtype)", "xp.round({0}, 0, {0})",
]  # fmt: skip
REDUCTIONS = ["sum", "sum", "mean", "max", "min", "any", "all", "argmax", "argmin", "cumsum"]
REDUCTIONS += ["nansum", "nanmax", "count_nonzero"]
INEXACT = ["xp.tanh({})", "xp.sin({})", "xp.hypot({}, 2)", "xp.var({}, axis=0)", "xp.std({})"]


class Steps:
    def __init__(self, random, arrays, shape):
        self.random, self.pick, self.arrays, self.shape = random, random.choice, arrays, shape

    def _chance(self, one_in):
        return self.random.random() * one_in < 1

    def _name(self):
        return self.pick(NAMES)

    def _array(self):
        return self.pick(list(self.arrays))

    def _fresh(self, shape, dtype=None):
        seed, dtype = self.random.randrange(64), dtype or self.pick(DTYPES)
        made = f"make({seed}, {shape}, {dtype!r}, {self.pick(LAYOUTS)!r})"
        return self.pick(["xp.array({})"] * 3 + ["xp.asarray({})", "{}"]).format(made)

    def _beside(self, shape):
        """Something that nearly always broadcasts to `shape`."""
        if self._chance(4):
            return self.pick(SCALARS)
        fitting = [
            name
            for name, x in self.arrays.items()
            if x.ndim <= len(shape)
            and all(n in (1, m) for n, m in zip(x.shape[::-1], shape[::-1], strict=False))
        ]
        if fitting and not self._chance(8):
            return self.pick(fitting)
        return self._array() if self._chance(4) else self._fresh(shape)

    def _operand(self, shape):
        """`_beside`, or a temporary made from that."""
        x = self._beside(shape)
        return self.pick([f"({x} + 1)", f"({x} + {x} - 2)", f"({x} > 1)"]) if self._chance(3) else x

    def _index(self, shape):
        def along(n):
            cuts = [":", ":", "1:", ":-1", "::2", "::-1", "1::3", "-2::-2", f"{n // 2}:"]
            return str(self.random.randint(-n, n)) if self._chance(6) else self.pick(cuts)

        return ", ".join(map(along, shape[: self.random.randint(1, 4)])) or "..."

    def _axis(self, x, several):
        if not x.ndim or self._chance(4):
            return None
        if several and self._chance(3):
            return tuple(k for k in range(x.ndim) if self._chance(2))
        return self.random.randrange(-x.ndim, x.ndim)

    @staticmethod
    def _guard(operation, x, y):
        if operation in ("*", "/", "multiply"):
            exact = f"whole({x}, {y})" if operation != "/" else "False"
            return f"{exact} or 'c' not in np.asarray({x}).dtype.kind + np.asarray({y}).dtype.kind"
        return f"plain({x}, {y})" if operation in ("maximum", "minimum") else "True"

    def create(self):
        shape = self.shape
        if self._chance(4):
            shape = tuple(self.pick([1, n, n]) for n in shape[self.random.randint(0, 2) :])
        if self._chance(6):
            return Line(f"{self._name()} = xp.full({shape}, 2, {self.pick(DTYPES)!r})")
        return Line(f"{self._name()} = {self._fresh(shape)}")

    def operate(self):
        x, operator = self._array(), self.pick([*OPERATORS, "<", "=="])
        x, y = self.random.sample([x, self._operand(self.arrays[x].shape)], 2)
        return Line(f"{self._name()} = {x} {operator} {y}", self._guard(operator, x, y))

    def chain(self):
        """Long enough for the graph to be cut."""
        x, name = self._array(), self._name()
        y, update = self._beside(self.arrays[x].shape), self.pick(["{0} = {0} +", "{0} +="])
        body = f"{update.format(name)} {y}"
        return Line(f"{name} = {x} + {y}\nfor _ in range({self.pick([2, 5, 14])}): {body}")

    def unary(self):
        x = self._array()
        if self._chance(3):
            dtype = self.pick(DTYPES[:-1])
            return Line(f"{self._name()} = {x}.astype({dtype!r})", f"castable({x}, {dtype!r})")
        return Line(f"{self._name()} = {self.pick(UNARY).format(x)}", f"plain({x})")

    def select(self):
        x = self._array()
        shape, name = self.arrays[x].shape, self._name()
        if self._chance(3):
            return Line(f"{name} = {x}[{x} > 1]")
        if self._chance(2):
            places = f"{self._fresh(self.shape, self.pick('bilH'))} % {self.pick([2, 5, 9])}"
            return Line(f"{name} = xp.asarray({x}).ravel()[{places}]")
        return Line(f"{name} = xp.where({x} > 1, {self._operand(shape)}, {self._beside(shape)})")

    def reduce(self):
        name, function = self._array(), self.pick(REDUCTIONS)
        x, scans = self.arrays[name], function == "cumsum"
        options = f"axis={self._axis(x, not scans and function[:3] != 'arg')}"
        if not scans and self._chance(2):
            options += ", keepdims=True"
        operand = f"{name} + {self._beside(x.shape)}" if self._chance(3) else name
        call, guard = f"xp.{function}({operand}, {options}", f"plain({operand})"
        if function in ("sum", "mean", "nansum"):
            guard = f"whole({operand}) and np.isrealobj({operand})"
        if function in ("nansum", "count_nonzero"):  # NumPy's order of axes is that of a copy
            guard += f" and 0 not in np.asarray({operand}).strides"
        if self._chance(5):
            out = self._array()
            # NumPy 2.4 crashes on a scan into an array with fewer axes.
            guard += f" and ((r := {call})).dtype, r.ndim) == ({out}.dtype, {out}.ndim)"
            return Line(f"{call}, out={out})", guard)
        if "keepdims" in options and self._chance(2):
            return Line(f"{self._name()} = {name} - {call})", guard)
        return Line(f"{self._name()} = {call})", guard)

    def inexact(self):
        x = self._array()
        return Line(
            f"near = {self.pick(INEXACT).format(x)}", f"whole({x}) and {x}.dtype != 'm8[s]'"
        )

    def view(self):
        x = self._array()
        if self._chance(2):
            return Line(f"{self._name()} = {x}[{self._index(self.arrays[x].shape)}]")
        if self._chance(10):
            return Line(f"{self._name()} = {x}.view('u1')", f"{x}.dtype.kind in 'iu'")
        return Line(f"{self._name()} = {self.pick(VIEWS).format(x)}")

    def export(self):
        name, form = self._array(), self.pick(EXPORTS)
        x = self.arrays[name]
        if "dlpack" in form and min(x.strides, default=0) < 0:  # ndx exports a copy of these
            form = EXPORTS[0]
        return Line(f"{self._name()} = {form.format(name)}[...]")  # with flags of its own

    def duplicate(self):
        x, form = self._array(), self.pick(COPIES)
        return Line(
            f"{self._name()} = {form.format(x)}", f"plain({x}) and {x}.dtype.char not in 'gG'"
        )

    def assign(self):
        name = self._array()
        x = self.arrays[name]
        if self._chance(5):
            return Line(f"{name}[{name} > 2] = {self.pick(SCALARS)}")
        index = "..." if self._chance(2) else self._index(x.shape)
        try:
            value = self._operand(np.shape(eval(f"x[{index}]")))
        except IndexError:
            value = "0"
        # NumPy converts its scalars, and a 0-d NDArray that stands for one, by other rules.
        guard = f"castable({value}, {name}.dtype)"
        if value not in SCALARS:
            guard += f" and (modest({value}) or np.ndim({value}) and np.ndim({name}[{index}]))"
        return Line(f"{name}[{index}] = {value}", guard)

    def update(self):
        x, operator = self._array(), self.pick(OPERATORS)
        y = self._operand(self.arrays[x].shape)
        return Line(f"{x} {operator}= {y}", self._guard(operator, x, y))

    def overlap(self):
        x = self._array()
        pairs = [("[1:]", "[:-1]"), ("[:-1]", "[1:]"), ("[:]", "[::-1]"), ("[:]", ".T")]
        pairs += [("[..., 1:]", "[..., :-1]"), ("[:]", "[0]"), ("[:]", "[..., :1]")]
        target, source = (x + each for each in self.pick(pairs))
        forms = ["{0} += {1}", "{0} = {1}", "{0} = {1} + {0}", "xp.add({1}, {0}, out={0})"]
        return Line(self.pick(forms).format(target, source))

    def out(self):
        name, function = self._array(), self.pick(UFUNCS)
        shape = self.arrays[name].shape
        x, y = self._operand(shape), self._beside(shape)
        where = f", where={self._beside(shape)} > 1" * self._chance(3)
        if function in ("less", "equal") and not (x[0] == y[0] == "v"):
            function = "add"  # NumPy crashes on an integer that is out of the other's range
        call = f"{self.pick(['xp', 'np'])}.{function}({x}, {y}, out={name}{where})"
        guard = self._guard(function, x, y)
        if where:  # NumPy's copy of an overlapping output rounds the elements left out
            apart = " or ".join(f"np.may_share_memory({each}, {name})" for each in (x, y))
            guard = (
                f"({guard}) and (np.{function}({x}, {y}).dtype == {name}.dtype or not ({apart}))"
            )
        return Line(call, guard)

    def mutate(self):
        x, form = self._array(), self.pick(WRITERS)
        return Line(form.format(x), f"plain({x}) and ({x}.ndim or {'cumsum' not in form})")

    def watch(self):
        x = self._array()
        y, operator = self._beside(self.arrays[x].shape), self.pick(["/", "//", "%"])
        source = f"with np.errstate(all='raise'): {self._name()} = {x} {operator} {y}"
        return Line(source, self._guard(operator, x, y))

    def forget(self):
        return Line(f"del {self._array()}")

    def look(self):
        x, y = self._array(), self._array()
        return Line(self.pick([f"seen = {x}", f"seen = {x}", f"evaluate({x}, {y})", COMPARE_ALL]))


FREQUENCIES = {
    "create": 2, "operate": 9, "chain": 1, "unary": 2, "select": 2, "reduce": 4, "inexact": 1,
    "view": 5, "export": 2, "duplicate": 1, "assign": 3, "update": 3, "overlap": 2, "out": 2,
    "mutate": 2, "watch": 1, "forget": 2, "look": 1,
}  # fmt: skip
KINDS = [kind for kind, count in FREQUENCIES.items() for _ in range(count)]


def random_shape(random):
    sizes = [1, 2, 2, 3, 4, 4, 4, 5, 8, 9, 17] + [0] * (random.random() < 0.1)
    return tuple(random.choices(sizes, k=random.choice([0, *[1, 2, 2, 2, 3] * 4])))


def next_line(kind, random, arrays, shape):
    usable = {name: x for name, x in arrays.items() if x.size < 5000}
    return getattr(Steps(random, usable, shape), kind if usable else "create")()
