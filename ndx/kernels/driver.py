"""Generates the one function that Python calls. It runs a job's kernels on the team's threads.

A job is its number of phases, then for each: its tasks, its passes, and each pass's frame. Task t
runs its share of each pass in turn. Every thread starts on a range of tasks of its own, and then
helps with the others'. Every other phase takes the stretches of a range in reverse, so that it
begins with what the last one left in the cache.

This is emitted like a step, not compiled by Numba, which would add half a second to a cold start.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir

from ndx.engine.emitter import I32, I64, Variable
from ndx.kernels import team as t
from ndx.kernels.emitter import CPUEmitter
from ndx.kernels.frame import CODE, STEP, UNITS
from ndx.kernels.target import FEATURES
from ndx.ops.value import INDEX, Value, select

SPIN_NANOSECONDS = 200_000  # before a worker sleeps: waking it costs as much as a small kernel
STRETCHES = 8  # in a thread's range


class Words:
    """An array of int64, whose every access is atomic."""

    def __init__(self, address: Value) -> None:
        self.address, self.emitter = address, address.emitter
        self.builder = address.emitter.builder  # type: ignore[attr-defined]

    def at(self, place: Value | int) -> "Words":
        return Words(self.address + place * 8)

    def _pointer(self, place: Value | int) -> ir.Value:
        return self.builder.inttoptr(self.at(place).address.ir, I64.as_pointer())

    def __getitem__(self, place: Value | int) -> Value:
        return Value(
            self.emitter, INDEX, self.builder.load_atomic(self._pointer(place), "seq_cst", 8)
        )

    def __setitem__(self, place: Value | int, word: Value | int) -> None:
        self.builder.store_atomic(self.address.like(word).ir, self._pointer(place), "release", 8)

    def add(self, place: Value | int, amount: int) -> Value:
        """Returns the word as it was."""
        old = self.builder.atomic_rmw("add", self._pointer(place), I64(amount), "seq_cst")
        return Value(self.emitter, INDEX, old)


class Driver:
    """`ndx_entry(team, job, arguments, me)`: thread 0 leads a job, and the others serve."""

    def __init__(self) -> None:
        self.module = ir.Module()
        function = ir.Function(self.module, ir.FunctionType(I32, [I64] * 4), "ndx_entry")
        b = self.builder = ir.IRBuilder(function.append_basic_block())
        self.emitter = CPUEmitter(b, FEATURES)
        team, job, arguments, self.me = (Value(self.emitter, INDEX, word) for word in function.args)
        self.team, self.zero = Words(team), team.like(0)
        self.mutex, self.condition = self.team.at(t.MUTEX), self.team.at(t.CONDITION)
        with b.if_else((self.me == 0).ir) as (leader, worker):
            with leader:
                self.lead(Words(job), arguments)
            with worker:
                self.serve()
        b.ret(I32(0))

    def lead(self, job: Words, arguments: Value) -> None:
        team, place = self.team, self.variable(job.at(1).address)
        has_team = (team.add(t.OWNED, 1) == 0) & (team[t.THREADS] > 1)  # or another thread has it
        with self.emitter.count(self.zero, job[0]):
            phase = Words(place.get())
            with self.builder.if_else((has_team & (phase[0] > 1)).ir) as (together, alone):
                with together:
                    self.open(phase, arguments)
                    self.share()
                    self.close()
                with alone, self.emitter.count(self.zero, phase[0]) as task:
                    self.run_task(phase, arguments, task)
            place.set(phase.at(2 + phase[1]).address)
        team.add(t.OWNED, -1)

    def open(self, phase: Words, arguments: Value) -> None:
        team, tasks, threads = self.team, phase[0], self.team[t.THREADS]
        team[t.PHASE], team[t.ARGUMENTS] = phase.address, arguments
        with self.emitter.count(self.zero, threads) as k:
            line = self.line(k)
            line[t.TAKEN] = 0
            line[t.START], line[t.END] = ((n * tasks + threads - 1) / threads for n in (k, k + 1))
        team.add(t.GENERATION, 1)  # it is odd while a phase is open
        with self.when(team[t.SLEEPERS] > 0):
            with self.locked():
                pass  # whoever was falling asleep now waits
            self.libc("pthread_cond_broadcast", self.condition)

    def close(self) -> None:
        self.team.add(t.GENERATION, 1)
        spins = self.variable(self.zero)
        with self.as_long_as(lambda: self.team[t.ACTIVE] > 0):
            spins.set(spins.get() + 1)
            self.pause(spins.get() & 1023 == 0)

    def serve(self) -> None:
        team, seen, since = self.team, self.variable(self.zero), self.variable(self.now())

        def unchanged() -> Value:
            return (team[t.GENERATION] == seen.get()) & (team[t.STOP] == 0)

        with self.as_long_as(lambda: team[t.STOP] == 0):
            with self.as_long_as(unchanged):
                idle = self.now() - since.get()
                self.pause(idle > SPIN_NANOSECONDS // 4)
                with self.when(idle > SPIN_NANOSECONDS), self.locked():
                    team.add(t.SLEEPERS, 1)
                    with self.as_long_as(unchanged):
                        self.libc("pthread_cond_wait", self.condition, self.mutex)
                    team.add(t.SLEEPERS, -1)
            seen.set(team[t.GENERATION])
            with self.when(seen.get() & 1 == 1):
                team.add(t.ACTIVE, 1)
                with self.when(team[t.GENERATION] == seen.get()):  # the leader now waits for us
                    self.share()
                team.add(t.ACTIVE, -1)
            since.set(self.now())

    def share(self) -> None:
        """Take tasks of the open phase until none is left."""
        team, threads = self.team, self.team[t.THREADS]
        backwards = team[t.GENERATION] + 1 & 2 != 0  # the same once the phase has closed
        with self.emitter.count(self.me, self.me + threads) as k:
            line = self.line(k % threads)
            start, end, taken = line[t.START], line[t.END], self.variable(line.add(t.TAKEN, 1))
            length = (end - start + STRETCHES - 1) / STRETCHES
            with self.as_long_as(lambda: taken.get() < length * STRETCHES):
                skipped = select(backwards, STRETCHES - 1 - taken.get() / length * 2, 0)
                task = start + taken.get() + skipped * length
                with self.when(task < end):
                    self.run_task(Words(team[t.PHASE]), team[t.ARGUMENTS], task)
                taken.set(line.add(t.TAKEN, 1))

    def run_task(self, phase: Words, arguments: Value, task: Value) -> None:
        with self.emitter.count(self.zero, phase[1]) as number:
            frame = Words(phase[2 + number])
            first, last = task * frame[STEP], (task + 1) * frame[STEP]
            last = select(last < frame[UNITS], last, frame[UNITS])
            # Numba's calling convention begins with where to put a result and an exception.
            room = self.builder.ptrtoint(self.emitter.stack(I64), I64)
            code = self.builder.inttoptr(
                frame[CODE].ir, ir.FunctionType(I32, [I64] * 6).as_pointer()
            )
            self.builder.call(code, [room, room, frame.address.ir, arguments.ir, first.ir, last.ir])

    def line(self, thread: Value) -> Words:
        return self.team.at(t.RANGES + t.LINE * thread)

    def now(self) -> Value:
        time = self.line(self.me).at(t.TIME)
        self.libc("clock_gettime", Words(self.team[t.CLOCK]), time)
        return time[0] * 1_000_000_000 + time[1]

    def pause(self, give_way: Value) -> None:
        if "sse2" in FEATURES:
            self.emitter.call("llvm.x86.sse2.pause", ir.VoidType(), [])
        with self.when(give_way):
            self.libc("sched_yield")

    def libc(self, name: str, *arguments: Words) -> None:
        self.emitter.call(name, I32, [each.address.ir for each in arguments])

    def variable(self, value: Value) -> Variable:
        variable = Variable(self.emitter, INDEX)
        variable.set(value)
        return variable

    def when(self, condition: Value) -> Any:
        return self.builder.if_then(condition.ir)

    @contextmanager
    def locked(self) -> Iterator[None]:
        self.libc("pthread_mutex_lock", self.mutex)
        yield
        self.libc("pthread_mutex_unlock", self.mutex)

    @contextmanager
    def as_long_as(self, condition: Callable[[], Value]) -> Iterator[None]:
        b = self.builder
        test = b.append_basic_block("test")
        b.branch(test)
        b.position_at_end(test)
        with self.when(condition()):
            yield
            b.branch(test)
