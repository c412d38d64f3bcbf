"""Runs a program step by step, until it has proved worth compiling.

The steps are NumPy's, except where its bits would differ from the fused kernel's: there they are
kernels of one operation, which all programs share.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ndx.engine.program import Instruction, Operand, Program, Read, Stage
from ndx.ops import Operation
from ndx.ops.structural import CAST

CHUNK = 1 << 15  # elements: a step's result is still in the cache for the next
RunStage = Callable[[Stage, list[np.ndarray]], None]


def run(
    stage: Stage, buffers: Sequence[np.ndarray], scalars: Sequence[Any], kernel: RunStage
) -> None:
    """`kernel` runs a stage of one instruction on the buffers that it is given."""
    program = stage.program
    inputs = [_seen_by_loop(stage, each, buffers) for each in stage.inputs]
    outputs = [_seen_by_loop(stage, each, buffers) for each in stage.outputs]
    last_use = {arg: i for i, each in enumerate(program.instructions) for arg in each.args}
    with np.errstate(all="ignore"):
        for part in _chunks(stage):
            values: dict[int, np.ndarray] = {}
            for i, (operation, dtype, args) in enumerate(program.instructions):
                if not isinstance(operation, Read):
                    values[i] = _step(stage, i, [values[arg] for arg in args], kernel)
                elif operation.kind == "table":
                    values[i] = buffers[stage.inputs[operation.number].buffer]
                elif operation.kind == "element":
                    values[i] = _cut(inputs[operation.number], part)
                else:
                    words = scalars[stage.scalars[operation.number] :]
                    number = complex(*words[:2]) if dtype.kind == "c" else words[0]
                    values[i] = np.full((1,) * len(stage.shape), number, dtype)
                for arg in args:
                    if last_use[arg] == i and arg not in program.stores:
                        values.pop(arg, None)
            for output, i in zip(outputs, program.stores, strict=True):
                _cut(output, part)[...] = values[i]


def _seen_by_loop(stage: Stage, operand: Operand, buffers: Sequence[np.ndarray]) -> np.ndarray:
    """The buffer along the stage's axes, with size 1 on those where it does not move."""
    shape = [
        size if stride else 1 for size, stride in zip(stage.shape, operand.strides, strict=True)
    ]
    return np.lib.stride_tricks.as_strided(buffers[operand.buffer], shape, operand.strides)


def _chunks(stage: Stage) -> Iterator[slice | None]:
    """Cuts of the outermost axis. A write is whole, so that an interrupt cannot split it."""
    if not stage.shape or stage.program.reductions or stage.overwrites:
        yield None
        return
    rows = max(1, CHUNK * stage.shape[0] // int(np.prod(stage.shape)))
    for start in range(0, stage.shape[0], rows):
        yield slice(start, start + rows)


def _cut(array: np.ndarray, part: slice | None) -> np.ndarray:
    return array if part is None or len(array) == 1 else array[part]


def _step(stage: Stage, i: int, operands: list[np.ndarray], kernel: RunStage) -> np.ndarray:
    operation, dtype, _ = stage.program.instructions[i]
    assert not isinstance(operation, Read)
    reduced: tuple[int, ...]
    if isinstance(operation, Operation):
        if operation is CAST:
            return operands[0].astype(dtype)
        if not stage.program.is_inexact(i):
            result = operation.reference(*operands)
            return np.asarray(result if operation.output is None else result[operation.output])
        shape, reduced = np.broadcast_shapes(*(x.shape for x in operands)), ()
    else:
        shape, reduced = stage.shape, tuple(k for k, flag in enumerate(stage.reduced) if flag)
        if not stage.program.is_inexact(i):
            return _reduce(operation, np.broadcast_to(operands[0], shape), reduced, dtype)
    running = getattr(operation, "running", False)
    result = np.empty(
        [1 if k in reduced and not running else n for k, n in enumerate(shape)], dtype
    )
    kernel(alone(operation, dtype, operands, result, shape, reduced), [*operands, result])
    return result


def _reduce(reducer: Any, values: np.ndarray, axes: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    if not reducer.name.startswith("arg") and not reducer.running:
        return np.asarray(reducer.reference(values, axes, dtype, keepdims=True))
    if not axes:
        return values if reducer.running else np.zeros(values.shape, dtype)
    if reducer.running:
        return reducer.reference(values, axes[0], dtype)
    return reducer.reference(values, axes[0] if len(axes) == 1 else None, keepdims=True)


def alone(
    operation: Any,
    dtype: np.dtype,
    operands: Sequence[np.ndarray],
    result: np.ndarray,
    shape: tuple[int, ...],
    reduced: tuple[int, ...],
) -> Stage:
    """The stage that applies one operation to `operands` and stores it in `result`."""
    count, moving = len(operands), [k for k, size in enumerate(shape) if size > 1]
    reads = [Instruction(Read("element", n), x.dtype) for n, x in enumerate(operands)]
    program = Program((*reads, Instruction(operation, dtype, tuple(range(count)))), (count,))
    seen = tuple(
        Operand(n, tuple(x.strides[k] * (x.shape[k] > 1) for k in moving))
        for n, x in enumerate((*operands, result))
    )
    flags = tuple(k in reduced for k in moving)
    return Stage(program, tuple(shape[k] for k in moving), flags, seen[:-1], seen[-1:], ())
