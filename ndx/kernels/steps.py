"""What each `step` of a loop nest does, for one kernel.

The steps share variables that `enter` makes. Once they are inlined, LLVM keeps those in registers.
"""

from collections.abc import Callable, Iterable
from functools import partial
from types import SimpleNamespace

import numpy as np
from llvmlite import ir

from ndx.engine.emitter import I64, Variable, element_type, widen
from ndx.engine.program import Read, scalar_word
from ndx.kernels import frame as f
from ndx.kernels.emitter import CPUEmitter
from ndx.kernels.memory import Memory, Window
from ndx.ops.reducers import State, parts, whole
from ndx.ops.value import INDEX, Number, Value, cast, either, select

WORD = 8
SLOT_BYTES = 512  # the widest vector
STEPS = (
    "lanes", "vectors", "seek_kept", "seek_reduced", "next_kept", "next_reduced", "misalignment",
    "start", "visit", "merge_lanes", "finish", "save_tile", "restore_tile", "save_partial",
    "restore_partial", "merge_partial",
)  # fmt: skip
States = dict[int, list[Variable]]  # by the reducer's instruction


def _get(variables: Iterable[Variable]) -> State:
    return tuple(variable.get() for variable in variables)


def _set(variables: Iterable[Variable], values: Iterable[Value]) -> None:
    for variable, value in zip(variables, tuple(values), strict=True):
        variable.set(value)


class Shared(Variable):
    """A variable in the state, which every step gets as its first argument."""

    def __init__(self, steps: "Steps", dtype: np.dtype, lanes: int = 0) -> None:
        self.emitter, self.dtype, self.lanes = steps.emitter, dtype, lanes
        self.offset = I64(steps.slots * SLOT_BYTES)
        steps.slots += 1

    @property
    def slot(self) -> ir.Value:
        b, kind = self.emitter.builder, widen(element_type(self.dtype), self.lanes)
        return b.bitcast(b.gep(b.function.args[0], [self.offset]), kind.as_pointer())


class Cursor:
    """Every operand's offset at one place on a list of axes in the frame."""

    def __init__(self, steps: "Steps", axes: Value) -> None:
        self.steps, self.axes, count = steps, steps.keep(axes), len(steps.kernel.access)
        self.place, self.left, *self.offsets = (Shared(steps, INDEX) for _ in range(count + 2))

    def _axis(self, address: Value) -> list[Value]:
        return [self.steps.word(address, k) for k in range(len(self.offsets) + 1)]

    def seek(self, place: Value) -> None:
        steps, b = self.steps, self.steps.emitter.builder
        self.place.set(place)
        self.left.set(steps.word(self.axes.get(), 0))
        zeros = [place.like(0)] * len(self.offsets)
        _set(self.offsets, zeros)

        def descend(rest: Value, axis: Value, *offsets: Value) -> State:
            size, *strides = self._axis(axis)
            moved = (
                offset + rest % size * stride
                for offset, stride in zip(offsets, strides, strict=True)
            )
            return rest / size, axis + WORD * (len(offsets) + 1), *moved

        with b.if_then((place > 0).ir):
            self.left.set(self.left.get() - place % self.left.get())
            found = steps.emitter.repeat(
                lambda rest, *_: rest > 0, descend, place, self.axes.get(), *zeros
            )
            _set(self.offsets, found[2:])

    def advance(self) -> None:
        self.place.set(self.place.get() + 1)
        self.left.set(self.left.get() - 1)
        strides = self._axis(self.axes.get())[1:]
        _set(self.offsets, map(Value.__add__, _get(self.offsets), strides))
        with self.steps.emitter.builder.if_then((self.left.get() == 0).ir, likely=False):
            self.seek(self.place.get())


class Steps:
    def __init__(self, kernel: f.Kernel, emitter: CPUEmitter) -> None:
        self.kernel, self.program, self.emitter = kernel, kernel.program, emitter
        self.memory, self.builder = Memory(emitter, kernel.lanes), emitter.builder
        self.first_output = len(kernel.access) - len(self.program.stores)
        self.is_along = kernel.loop == "along"
        self.in_turn = self.is_along and self.program.sequential
        self.slots = 0

    def word(self, address: Value, number: Value | int) -> Value:
        return self.memory.load_one(address + number * WORD, INDEX, invariant=True)  # type: ignore[return-value]

    def keep(self, value: Value) -> Variable:
        variable = Shared(self, value.dtype)
        variable.set(value)
        return variable

    def enter(self, frame: Value, arguments: Value, tile: Value) -> None:
        """Read the frame and the arguments. `tile` is the address of `tile_bytes` on the stack."""
        program, n = self.program, len(self.kernel.access)
        reads = {
            i: each.operation
            for i, each in enumerate(program.instructions)
            if isinstance(each.operation, Read)
        }
        scalars = {i: read.number for i, read in reads.items() if read.kind == "scalar"}
        strides = f.HEADER + n + len(set(scalars.values()))
        self.frame, self.arguments = self.keep(frame), self.keep(arguments)
        self.bases = [
            self.keep(self.word(arguments, self.word(frame, f.HEADER + k))) for k in range(n)
        ]
        self.strides = [self.keep(self.word(frame, strides + k)) for k in range(n)]
        self.row_strides = [self.keep(self.word(frame, strides + n + k)) for k in range(n)]
        self.aheads = [self.keep(self.word(frame, strides + 2 * n + k)) for k in range(n)]
        stream = self.word(frame, f.STREAM)
        for base in self.bases[: self.first_output]:  # an update finds its target in the cache
            stream = select(base.get() == self.bases[-1].get(), -1, stream)
        self.stream = self.keep(stream)
        self.kept = Cursor(self, frame + (strides + 3 * n) * WORD)
        self.reduced = Cursor(self, frame + self.word(frame, f.REDUCED_AXES) * WORD)
        _set(self.reduced.offsets, [frame.like(0)] * n)
        self.scalars = {}
        for i, number in scalars.items():
            dtype = program.instructions[i].dtype
            passed = np.dtype(complex) if dtype.kind == "c" else scalar_word(dtype)
            address = arguments + self.word(frame, f.HEADER + n + number) * WORD
            self.scalars[i] = [
                self.keep(part)
                for part in parts(cast(self.memory.load_one(address, passed), dtype))
            ]
        self.folding = self._states(0 if self.in_turn else self.kernel.lanes)
        # Those of whole results: in lanes of their own, or else merged from the lanes.
        self.merged = self._states(0) if self.is_along and not self.in_turn else self.folding
        self.variables = [variable for state in self.merged.values() for variable in state]
        results = 1 if self.is_along else self.kernel.lanes
        self.state_bytes = results * sum(each.dtype.itemsize for each in self.variables)
        self.tile_bytes = self.state_bytes * f.MAX_TILE // self.kernel.lanes * (not self.is_along)
        self.tile = self.keep(tile)

    def _initial(self, i: int) -> State:
        return self.program.reductions[i].start(self.emitter, self.program.operand_dtype(i))

    def _states(self, lanes: int) -> States:
        return {
            i: [Shared(self, x.dtype, lanes) for x in self._initial(i)]
            for i in self.program.reductions
        }

    def lanes(self) -> Value:
        return self.emitter.constant(self.kernel.lanes, INDEX)

    def vectors(self, elements: Value) -> Value:
        return elements >> self.kernel.lanes.bit_length() - 1

    def _seek(self, cursor: Cursor, place: Value, run: Value) -> Value:
        runs = either(place >= run, lambda: place / run, lambda: place.like(0))
        cursor.seek(runs)
        return place - runs * run

    def seek_kept(self, result: Value, run: Value) -> Value:
        """Go to the run of results that holds this one, and return its place in the run."""
        return self._seek(self.kept, result, run)

    def seek_reduced(self, element: Value, run: Value) -> Value:
        return self._seek(self.reduced, element, run)

    def next_kept(self) -> None:
        self.kept.advance()

    def next_reduced(self) -> None:
        self.reduced.advance()

    def _stride(self, operand: int, dtype: np.dtype) -> Value:
        access = self.kernel.access[operand]
        if access is f.STRIDED:
            return self.strides[operand].get()
        return self.emitter.constant(access * dtype.itemsize, INDEX)

    def _address(self, operand: int, dtype: np.dtype, i: Value, row: Value | None) -> Value:
        """With no row, that of an operand that is used after the reductions."""
        address = self.bases[operand].get() + self.kept.offsets[operand].get()
        if row is not None:
            address += self.reduced.offsets[operand].get() + row * self.row_strides[operand].get()
        return address + i * self._stride(operand, dtype)

    def misalignment(self, i: Value) -> Value:
        """By how many lanes element `i` of the first output is past the start of a vector."""
        dtype = self.program.instructions[self.program.stores[0]].dtype
        if self.kernel.access[self.first_output] != f.DENSE:
            return i.like(0)
        address = self._address(self.first_output, dtype, i, None)
        return address >> dtype.itemsize.bit_length() - 1 & self.word(self.frame.get(), f.PEEL)

    def _load(
        self, targets: list[int], i: Value, row: Value | None, window: Window | None
    ) -> dict[int, Number]:
        """All that is read for the `targets`. With no window, one element of each."""
        memory, known, vectors = self.memory, {}, {}
        self.emitter.lanes_in_use = window.mask if window else None
        for number in self.program.needed_by(*targets):
            read, dtype, _ = self.program.instructions[number]
            if not isinstance(read, Read):
                continue
            if read.kind == "scalar":
                known[number] = whole(_get(self.scalars[number]))
                continue
            address = self._address(read.number, dtype, i, row)
            access = self.kernel.access[read.number]
            if read.kind == "table":
                known[number] = SimpleNamespace(load=partial(self._look_up, address, dtype))
            elif window is None or access == f.UNIFORM:
                known[number] = memory.load_one(address, dtype, invariant=window is not None)
            else:
                if row is not None:
                    self._prefetch(read.number, address, dtype, row)
                vectors[number] = address, self._stride(read.number, dtype), access, dtype
        if window and vectors:
            raws = window.either(
                lambda: [memory.load(*each) for each in vectors.values()],
                lambda: [memory.load_some(*each, window) for each in vectors.values()],
            )
            known |= {
                n: memory.decode(raw, vectors[n][-1]) for n, raw in zip(vectors, raws, strict=True)
            }
        return known

    def _prefetch(self, operand: int, address: Value, dtype: np.dtype, row: Value) -> None:
        access, lanes = self.kernel.access[operand], self.kernel.lanes
        address += self.aheads[operand].get()
        if access is not f.STRIDED:
            self.memory.prefetch(address, abs(access) * dtype.itemsize * lanes)
        elif self.kernel.loop == "across":  # each lane has a line of its own: take two for each row
            for k in range(2):
                lane = 2 * row + k & lanes - 1
                self.memory.prefetch(address + lane * self._stride(operand, dtype), 1)

    def _look_up(self, table: Value, dtype: np.dtype, offset: Value) -> Number:
        return self.memory.gather(table + offset, dtype)

    def _outputs(self, finishing: bool) -> dict[int, int]:
        stores = enumerate(self.program.stores, self.first_output)
        return {operand: i for operand, i in stores if (i in self.program.finishing) == finishing}

    def _store(
        self, values: dict[int, Number], i: Value, row: Value | None, window: Window
    ) -> None:
        memory, stores = self.memory, []
        for operand, x in values.items():
            address = self._address(operand, x.dtype, i, row)
            stride = self._stride(operand, x.dtype)
            stores.append((address, stride, self.kernel.access[operand], x))

        def each(store: Callable[..., None], last: object) -> list:
            for arguments in stores:
                store(*arguments, last)
            return []

        if stores:
            window.either(
                partial(each, memory.store, self.stream.get()),
                partial(each, memory.store_some, window),
            )

    def start(self) -> None:
        for i, state in self.folding.items():
            _set(state, self._initial(i))

    def visit(self, i: Value, start: Value, stop: Value, row: Value, index: Value) -> None:
        """Run the program on the vector at `i`, within `start` and `stop`, up to its reductions.

        `index` numbers the row among those reduced together, or if the lanes run along a
        reduction, the element at 0.
        """
        program, outputs = self.program, self._outputs(False)
        window = Window(self.memory, start - i, stop - i)
        operands = {r: program.instructions[r].args[0] for r in program.reductions}
        known = self._load([*outputs.values(), *operands.values()], i, row, window)
        terms = {r: program.emit(operand, known) for r, operand in operands.items()}
        for r, x in terms.items():
            reducer, state = program.reductions[r], self.folding[r]
            if self.in_turn:
                known[r] = self._fold_in_turn(r, x, index + i, window)
                continue
            before = _get(state)
            numbers = index + i + self.memory.numbers(INDEX) if self.is_along else index
            after = reducer.fold(before, x, numbers)
            _set(state, after)
            if self.is_along:
                with self.builder.if_then((~window.is_full).ir, likely=False):
                    _set(state, map(partial(select, window.mask()), after, before))
            if reducer.running:
                known[r] = reducer.finish(_get(state), index, program.instructions[r].dtype)
        self._store({n: program.emit(each, known) for n, each in outputs.items()}, i, row, window)

    def _fold_in_turn(self, r: int, x: Number, index: Value, window: Window) -> Number:
        """Fold the lanes one by one, and return what the result was after each."""
        memory, reducer, state = self.memory, self.program.reductions[r], self.folding[r]
        raw = memory.encode(x)
        room = memory.reserve(raw.type)
        memory.write(room, raw)
        with window.each() as lane:
            place = room + lane * x.dtype.itemsize
            _set(state, reducer.fold(_get(state), memory.load_one(place, x.dtype), index + lane))
            if reducer.running:
                memory.store_one(place, reducer.finish(_get(state), index, x.dtype))
        return memory.decode(memory.read(room, raw.type), x.dtype)

    def merge_lanes(self) -> None:
        """Merge the upper half of the lanes into the lower, until one is left."""
        for r in () if self.in_turn else self.folding:
            state, lanes = _get(self.folding[r]), self.kernel.lanes
            while lanes := lanes // 2:
                low, high = (self._lanes_of(state, range(k, k + lanes)) for k in (0, lanes))
                state = self.program.reductions[r].merge(low, high)
            for variable, x in zip(self.merged[r], state, strict=True):
                only = self.builder.extract_element(x.ir, ir.IntType(32)(0))
                variable.set(Value(x.emitter, x.dtype, only))

    def _lanes_of(self, state: State, picks: range) -> State:
        return tuple(Value(x.emitter, x.dtype, self.emitter.shuffle(x.ir, picks)) for x in state)

    def finish(self, i: Value, start: Value, stop: Value) -> None:
        """Run the rest of the program on finished results."""
        program, outputs = self.program, self._outputs(True)
        window = None if self.is_along else Window(self.memory, start - i, stop - i)
        known = self._load(list(outputs.values()), i, None, window)
        count = self.word(self.frame.get(), f.COUNT)
        for r, reducer in program.reductions.items():
            known[r] = reducer.finish(_get(self.merged[r]), count, program.instructions[r].dtype)
        values = {operand: program.emit(each, known) for operand, each in outputs.items()}
        if window:
            self._store(values, i, None, window)
        else:
            for operand, x in values.items():
                self.memory.store_one(self._address(operand, x.dtype, i, None), x)

    def _places(self, base: Value, slot: Value) -> dict[Variable, Value]:
        places, address = {}, base + slot * self.state_bytes
        for variable in self.variables:
            places[variable] = address
            address += variable.dtype.itemsize * max(variable.lanes, 1)
        return places

    def _saved(self, places: dict[Variable, Value], variable: Variable) -> Value:
        kind = widen(element_type(variable.dtype), variable.lanes)
        return Value(self.emitter, variable.dtype, self.memory.read(places[variable], kind))

    def _save(self, places: dict[Variable, Value]) -> None:
        for variable, address in places.items():
            self.memory.write(address, variable.get().ir)

    def _restore(self, places: dict[Variable, Value]) -> None:
        _set(places, (self._saved(places, variable) for variable in places))

    def _partial(self, slot: Value) -> dict[Variable, Value]:
        place = self.word(self.frame.get(), f.PARTIALS)
        return self._places(self.word(self.arguments.get(), place), slot)

    def save_tile(self, column: Value) -> None:
        self._save(self._places(self.tile.get(), self.vectors(column)))

    def restore_tile(self, column: Value) -> None:
        self._restore(self._places(self.tile.get(), self.vectors(column)))

    def save_partial(self, slot: Value) -> None:
        self._save(self._partial(slot))

    def restore_partial(self, slot: Value) -> None:
        self._restore(self._partial(slot))

    def merge_partial(self, slot: Value) -> None:
        places = self._partial(slot)
        for r, state in self.merged.items():
            later = tuple(self._saved(places, variable) for variable in state)
            _set(state, self.program.reductions[r].merge(_get(state), later))
