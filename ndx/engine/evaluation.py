"""Computes pending nodes: when they are read, before their inputs change, or as the graph fills.

Results are computed into new buffers and published afterwards, under the lock. So an interrupt or
an error leaves the graph as it was, and two threads that want one node both get it.
"""

import os
import time
from collections.abc import Iterator, Sequence
from threading import get_ident
from typing import Any
from weakref import ref

from ndx.engine.graph import INPUT_WEIGHT, LOCK, Node, Step, Storage, nobody, unclaimed
from ndx.engine.schedule import schedule
from ndx.engine.trace import ROOT, UNWANTED, WRITTEN, Trace

# A graph's weight overcounts what is shared. Past the first figure it is counted exactly, and past
# the second it is cut: at 45 operations on one input, say, or 12 on 12 inputs.
WEIGHT_TO_MEASURE = 64
MAX_WEIGHT = 48
MAX_ORPHANED_BYTES = 32 << 20  # or the result's own size: inputs that only the graph keeps alive
ROOTS_AT_ONCE = 16

_running: dict[Trace, int] = {}  # each with its thread
os.register_at_fork(after_in_child=_running.clear)


def record(step: Step, args: tuple[Any, ...]) -> Node:
    """A node that will hold `step` applied to `args`.

    It is computed at once if it reads memory that others may change.
    """
    node = Node()
    node.layout, node.storage, node.step, node.args = step.layout, Storage(), step, args
    node.buffer, node.spared = None, False
    reader, weight, exposed = ref(node), 1, False
    for arg in args:
        if type(arg) is Node:
            weight += arg.weight
            storage = arg.storage
            storage.readers.append(reader)  # first: an export pins, and then looks for readers
            if storage.pin is not nobody and storage.pin() is not None:
                exposed = True
            if len(storage.readers) > storage.crowded:
                storage.weed()
    node.weight = weight
    if exposed:
        evaluate(node)
    elif weight > WEIGHT_TO_MEASURE and not _fits(node):
        # The operands are likelier than the result to be what a loop carries round.
        operands = [arg for arg in args if type(arg) is Node]
        evaluate_all(operands)
        node.weight = 1 + sum(operand.weight for operand in operands)
    return node


def _fits(root: Node) -> bool:
    seen, todo = {root}, [root]
    weight = megabytes = 0
    orphans: dict[Storage, int] = {}
    for node in todo:
        args = node.args
        if args is None:
            weight += INPUT_WEIGHT
            megabytes += node.weight - INPUT_WEIGHT
            if node.storage.owner() is None:
                orphans[node.storage] = max(orphans.get(node.storage, 0), node.layout.nbytes)
        else:
            weight += 1
            for arg in args:
                if type(arg) is Node and arg not in seen:
                    seen.add(arg)
                    todo.append(arg)
    root.weight = weight + megabytes
    allowed = max(MAX_ORPHANED_BYTES, root.layout.nbytes)
    return weight <= MAX_WEIGHT and sum(orphans.values()) <= allowed


def evaluate(node: Node) -> None:
    """Make sure that the node is stored."""
    if node.args is not None:
        _run({node: ROOT})


def evaluate_all(nodes: Sequence[Node]) -> None:
    """Store the nodes, in shared kernels where they allow."""
    for wishes in batches(nodes):
        _run(wishes)


def batches(nodes: Sequence[Node]) -> Iterator[dict[Node, int]]:
    """The pending nodes, in the sets that are planned together."""
    roots = [node for node in nodes if node.args is not None]
    for device in {root.layout.device for root in roots}:
        local = [root for root in roots if root.layout.device is device]
        for start in range(0, len(local), ROOTS_AT_ONCE):
            yield dict.fromkeys(local[start : start + ROOTS_AT_ONCE], ROOT)


def evaluate_sparing(root: Node, wanted: int = ROOT) -> None:
    """Store a node but not its operands, which as a call's arguments may be held only by the call.

    An operand that was spared before is being used again, and so it is stored this time.
    """
    wishes = {root: wanted}
    for arg in root.args or ():
        if type(arg) is Node and arg.args is not None and not arg.spared:
            arg.spared = True
            wishes[arg] = UNWANTED
    _run(wishes)


def write(step: Step, args: tuple[Any, ...], target: Node) -> None:
    """Compute a step straight into the stored `target`, whose layout it has."""
    node = Node()
    node.layout, node.storage, node.step, node.args = step.layout, target.storage, step, args
    node.buffer, node.address = target.buffer, target.address
    evaluate_sparing(node, WRITTEN)


def flush(storage: Storage) -> None:
    """Store every array of the user's that is waiting to read `storage`, which may then change."""
    while storage.readers:
        held: list[Node] = []
        with LOCK:
            count = len(storage.readers)
            seen, todo = set(), [storage]
            for each in todo:
                for reader in each.readers:
                    node = reader()
                    if node is not None and node.args is not None and node not in seen:
                        seen.add(node)
                        if (owner := node.storage.owner) is not unclaimed and owner() is None:
                            todo.append(node.storage)
                        else:
                            held.append(node)
            if not held and not (_running and _is_being_read(storage)):
                del storage.readers[:count]
                return
        if held:
            evaluate_all(held)
        else:
            time.sleep(1e-4)


def _is_being_read(storage: Storage) -> bool:
    """Whether another thread's kernel reads it, to recompute a value that has since been stored."""
    others = [trace for trace, thread in _running.copy().items() if thread != get_ident()]
    return any(node.storage is storage for trace in others for node in trace.places)


def _run(wishes: dict[Node, int]) -> None:
    trace = Trace(wishes)
    places = trace.places
    try:
        with LOCK:
            for node, wanted in wishes.items():
                if wanted and node.args is not None and node not in places:
                    trace.visit(node)
            _running[trace] = get_ident()
        if places:
            _compute(trace, wishes)
    finally:
        _running.pop(trace, None)


def _compute(trace: Trace, wishes: dict[Node, int]) -> None:
    nodes = list(trace.places)
    plan = schedule(tuple(trace.entries))
    buffers, addresses = [], []
    for place in plan.inputs:
        buffers.append(nodes[place].buffer)
        addresses.append(nodes[place].address)
    for place in plan.outputs:
        node = nodes[place]
        if wishes.get(node) == WRITTEN:
            buffer, address = node.buffer, node.address
        else:
            buffer, address = plan.device.allocate(node.layout)
        buffers.append(buffer)
        addresses.append(address)
    plan.launch(buffers, addresses, trace.scalars)
    number = len(plan.inputs)
    with LOCK:
        for place in plan.outputs:
            node = nodes[place]
            if node.args is not None:  # or another thread was first
                node.address, node.buffer = addresses[number], buffers[number]
                node.weight = node.layout.weight
                node.args = node.step = None
            number += 1
