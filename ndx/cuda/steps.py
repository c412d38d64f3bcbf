"""What a thread does with its elements: the steps that the kernels' loops call.

Each public method of `Steps` emits its instructions in place. A `state` is the states of all the
program's reducers in a row, once for each result that the thread works on.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from ndx.cuda.emitter import WORD, CUDAEmitter
from ndx.cuda.indexing import UNIT, ZERO, Indexer
from ndx.cuda.plan import STATE_BYTES, THREADS, Kernel, Strategy, scalar_reads
from ndx.engine.program import Read, scalar_word
from ndx.ops.reducers import State, whole
from ndx.ops.value import INDEX, Number, Value, cast, part_dtype, select

Known = dict[int, Any]  # the values of one element's instructions, as `Program.emit` keeps them


def first_states(kernel: Kernel, emitter: CUDAEmitter) -> list[dict[int, State]]:
    """For each result that a thread works on, the state that each reducer starts from."""
    program = kernel.program
    states = {i: r.start(emitter, program.operand_dtype(i)) for i, r in program.reductions.items()}
    return [states] * (1 if kernel.strategy is Strategy.ROWS else kernel.lanes)


def flatten(states: list[dict[int, State]]) -> State:
    return tuple(value for each in states for state in each.values() for value in state)


@dataclass(frozen=True)
class Table:
    emitter: CUDAEmitter
    address: Value
    dtype: np.dtype

    def load(self, byte_offset: Value) -> Number:
        aligned = part_dtype(self.dtype).itemsize
        return self.emitter.load(self.address + byte_offset, self.dtype, 1, aligned)[0]


class Steps:
    def __init__(self, kernel: Kernel, emitter: CUDAEmitter, words: Sequence[Value]) -> None:
        self.kernel, self.program, self.emitter = kernel, kernel.program, emitter
        self.dtypes = self.program.dtypes
        self.along_rows = kernel.strategy is Strategy.ROWS  # lanes are of the reduced axes
        rest = iter(words)
        self.addresses = list(islice(rest, len(self.dtypes)))
        self.scalars = {i: self._scalar(i, islice(rest, n)) for i, n in scalar_reads(self.program)}
        self.partials, self.length = next(rest), next(rest)
        itemsizes = [dtype.itemsize for dtype in self.dtypes]
        self.kept = Indexer(emitter, kernel.kept, itemsizes, kernel.index, rest)
        self.reduced = Indexer(emitter, kernel.reduced, itemsizes, kernel.index, rest)

        inputs, finishing = len(self.dtypes) - len(self.program.stores), self.program.finishing
        outputs = list(enumerate(self.program.stores, inputs))
        self.stores = {n: i for n, i in outputs if i not in finishing}
        self.last_stores = {n: i for n, i in outputs if i in finishing}
        self.folded = {i: self.program.instructions[i].args[0] for i in self.program.reductions}

    def start(self) -> State:
        return flatten(first_states(self.kernel, self.emitter))

    def apply(self, first: Value, stride: Value, stop: Value) -> None:
        """Compute and store a batch of packs, of those at `first + k * stride` before `stop`."""
        places = [(at, first.like(0), inside) for at, inside in self._batch(first, stride, stop)]
        self._work((), places, self.kernel.lanes)

    def apply_one(self, at: Value) -> None:
        self._work((), [(at, at.like(0), at == at)], 1)

    def fold(self, state: State, result: Value, first: Value, stride: Value, stop: Value) -> State:
        """As `apply`, along the reduced axes, and take the batch into the state."""
        places = [(result, at, inside) for at, inside in self._batch(first, stride, stop)]
        if self.kernel.strategy is not Strategy.PARTIALS:
            return self._work(state, places, self.kernel.lanes)
        for _, chunk, inside in places:
            slots = self._slots(result * stop + chunk)
            bits: list[Any] = [self.emitter.load(at, WORD, 1, WORD.itemsize)[0] for at in slots]
            partial = tuple(map(self.emitter.from_bits, bits, [x.dtype for x in state]))
            state = _choose(inside, self._merge(state, partial), state)
        return state

    def fold_one(self, state: State, result: Value, at: Value) -> State:
        return self._work(state, [(result, at, at == at)], 1)

    def merge_in_warp(self, state: State, distance: Value) -> State:
        """Take in the state of the thread `distance` places higher in the warp."""
        return self._merge(state, tuple(self.emitter.shuffle_down(x, distance) for x in state))

    def merge_in_block(self, state: State, thread: Value, other: Value) -> State:
        """Take in the state of any `other` thread of the block."""
        theirs = (self.emitter.exchange(x, thread, other, THREADS) for x in state)
        return self._merge(state, tuple(theirs))

    def finish(self, state: State, result: Value, chunk: Value, chunks: Value) -> None:
        """Store the results from `result` on, or this chunk's part of them."""
        for lane, states in enumerate(self._unflatten(state)):
            if self.kernel.split:
                slots = self._slots((result + lane) * chunks + chunk)
                for at, x in zip(slots, flatten([states]), strict=True):
                    self.emitter.store(at, [cast(self.emitter.to_bits(x), WORD)], WORD.itemsize)
            elif self.last_stores:
                offsets = [self.kept.offsets(result + lane)]
                (known,) = self._load(self.last_stores.values(), offsets)
                for i, reducer in self.program.reductions.items():
                    known[i] = reducer.finish(states[i], self.length, self._dtype(i))
                self._store(self.last_stores, offsets, [known])

    def _batch(self, first: Value, stride: Value, stop: Value) -> Iterator[tuple[Value, Value]]:
        """Where each pack is, and whether it exists. One that does not loads the first again."""
        yield first, first == first
        for k in range(1, self.kernel.batch):
            at = first + stride * k
            yield select(at < stop, at, first), at < stop

    def _work(self, state: State, places: list[tuple[Value, Value, Value]], lanes: int) -> State:
        # Every load comes before any store, which the compiler could not move it past.
        targets = [*self.stores.values(), *self.folded.values()]
        offsets = [self._offsets(kept, reduced, lanes) for kept, reduced, _ in places]
        loaded = [self._load(targets, each) for each in offsets]
        for (_, reduced, inside), where, pack in zip(places, offsets, loaded, strict=True):
            states = self._unflatten(state)
            for lane, known in enumerate(pack):
                if self.along_rows:
                    self._fold_element(states[0], known, reduced + lane)
                elif self.folded:
                    self._fold_element(states[lane], known, reduced)
            state = _choose(inside, flatten(states), state)
            with self.emitter.builder.if_then(inside.ir, likely=True):
                self._store(self.stores, where, pack)
        return state

    def _fold_element(self, states: dict[int, State], known: Known, index: Value) -> None:
        for i, reducer in self.program.reductions.items():
            states[i] = reducer.fold(states[i], self._emit(self.folded[i], known), index)
            if reducer.running:
                known[i] = reducer.finish(states[i], index + 1, self._dtype(i))

    def _offsets(self, kept: Value, reduced: Value, lanes: int) -> list[list[Value]]:
        """For each lane of a pack, each operand's offset."""
        indexer, at = (self.reduced, reduced) if self.along_rows else (self.kept, kept)
        fixed = self.kept.offsets(kept) if self.along_rows else self.reduced.offsets(reduced)
        offsets = [_add(fixed, indexer.offsets(at))]
        for lane in range(1, lanes):
            if self.kernel.packed:
                offsets.append(_add(offsets[-1], indexer.strides[0]))
            else:
                offsets.append(_add(fixed, indexer.offsets(at + lane)))
        return offsets

    def _accesses(self, operand: int, offsets: list[list[Value]]) -> tuple[list[Value], int, int]:
        """The addresses that cover an operand's pack, the elements at each, and their alignment."""
        count = len(offsets) if self._letter(operand) == UNIT else 1
        addresses = [self.addresses[operand] + cast(at[operand], INDEX) for at in offsets[::count]]
        return addresses, count, self.kernel.aligned[operand]

    def _letter(self, operand: int) -> str:
        form = self.kernel.reduced if self.along_rows else self.kernel.kept
        return form[0][operand] if form and self.kernel.packed else ""

    def _load(self, targets: Any, offsets: list[list[Value]]) -> list[Known]:
        """For each lane, the operands that the `targets` need."""
        pack = [dict(self.scalars) for _ in offsets]
        for i in self.program.needed_by(*targets):
            read, dtype, _ = self.program.instructions[i]
            if not isinstance(read, Read) or read.kind == "scalar":
                continue
            elements: list[Any] = []
            if read.kind == "table":
                elements.append(Table(self.emitter, self.addresses[read.number], dtype))
            else:
                lanes = offsets[:1] if self._letter(read.number) == ZERO else offsets
                addresses, count, aligned = self._accesses(read.number, lanes)
                for address in addresses:
                    elements += self.emitter.load(address, dtype, count, aligned)
            for lane, known in enumerate(pack):
                known[i] = elements[lane % len(elements)]
        return pack

    def _store(self, stores: dict[int, int], offsets: list[list[Value]], pack: list[Known]) -> None:
        values = {n: [self._emit(i, known) for known in pack] for n, i in stores.items()}
        for operand, elements in values.items():
            addresses, count, aligned = self._accesses(operand, offsets)
            for k, address in enumerate(addresses):
                self.emitter.store(address, elements[k * count : (k + 1) * count], aligned)

    def _emit(self, i: int, known: Known) -> Number:
        return self.program.emit(i, known)

    def _dtype(self, i: int) -> np.dtype:
        return self.program.instructions[i].dtype

    def _scalar(self, i: int, words: Iterator[Value]) -> Number:
        dtype = self._dtype(i)
        pieces = (self.emitter.from_bits(word, scalar_word(dtype)) for word in words)
        return whole(tuple(cast(piece, part_dtype(dtype)) for piece in pieces))

    def _unflatten(self, state: State) -> list[dict[int, State]]:
        values = iter(state)
        return [
            {i: tuple(islice(values, len(first))) for i, first in each.items()}
            for each in first_states(self.kernel, self.emitter)
        ]

    def _merge(self, mine: State, theirs: State) -> State:
        reducers = self.program.reductions.items()
        pairs = zip(self._unflatten(mine), self._unflatten(theirs), strict=True)
        return flatten([{i: r.merge(a[i], b[i]) for i, r in reducers} for a, b in pairs])

    def _slots(self, partial: Value) -> list[Value]:
        """The address of each value of one partial state."""
        values = len(flatten(first_states(self.kernel, self.emitter)[:1]))
        assert values * WORD.itemsize <= STATE_BYTES * len(self.folded)
        return [self.partials + (partial * values + k) * WORD.itemsize for k in range(values)]


def _add(left: Sequence[Value], right: Sequence[Value]) -> list[Value]:
    return [x + y for x, y in zip(left, right, strict=True)]


def _choose(condition: Value, new: State, old: State) -> State:
    return tuple(select(condition, x, y) for x, y in zip(new, old, strict=True))
