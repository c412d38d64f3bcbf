"""Computes pending nodes: when they are read, before their inputs change, or as the graph fills.

Results are computed into new buffers and published afterwards, under the lock. So an interrupt or
an error leaves the graph as it was, and two threads that want one node both get it.
"""

from collections.abc import Iterable, Sequence
from typing import Any

from ndx.engine.graph import INPUT_WEIGHT, LOCK, Node, Step, Storage, pending
from ndx.engine.schedule import schedule
from ndx.engine.trace import ROOT, UNWANTED, WRITTEN, Trace

# A graph's weight overcounts what is shared. Past the first figure it is counted exactly, and past
# the second it is cut: at 45 operations on one input, say, or 12 on 12 inputs.
WEIGHT_TO_MEASURE = 64
MAX_WEIGHT = 48
MAX_ORPHANED_BYTES = 32 << 20  # or the result's own size: inputs that only the graph keeps alive
ROOTS_AT_ONCE = 16


def record(step: Step, args: tuple[Any, ...]) -> Node:
    """A pending node, with the graph beneath it kept within bounds."""
    node = pending(step, args)
    if node.weight > WEIGHT_TO_MEASURE and not _fits(node):
        # The operands are likelier than the result to be what a loop carries round.
        operands = [arg for arg in args if type(arg) is Node]
        evaluate_all(operands)
        node.weight = 1 + sum(operand.weight for operand in operands)
    return node


def _fits(root: Node) -> bool:
    seen, todo = {root}, [root]
    weight = megabytes = orphaned = 0
    for node in todo:
        args = node.args
        if args is None:
            weight += INPUT_WEIGHT
            megabytes += node.weight - INPUT_WEIGHT
            if node.storage.owner() is None:
                orphaned += node.layout.nbytes
        else:
            weight += 1
            for arg in args:
                if type(arg) is Node and arg not in seen:
                    seen.add(arg)
                    todo.append(arg)
    root.weight = weight + megabytes
    return weight <= MAX_WEIGHT and orphaned <= max(MAX_ORPHANED_BYTES, root.layout.nbytes)


def evaluate(node: Node) -> None:
    """Make sure that the node is stored."""
    while (args := node.args) is not None:
        if node.step is not None:
            _run({node: ROOT})
        elif node.args is not None:  # a view, unless another thread has just stored it
            evaluate(args[0])
            node.args = None


def evaluate_all(nodes: Sequence[Node]) -> None:
    """Store the nodes, in shared kernels where they allow."""
    roots = [node for node in nodes if node.step is not None]
    for device in {root.layout.device for root in roots}:
        local = [root for root in roots if root.layout.device is device]
        for start in range(0, len(local), ROOTS_AT_ONCE):
            _run(dict.fromkeys(local[start : start + ROOTS_AT_ONCE], ROOT))
    for node in nodes:
        evaluate(node)


def evaluate_sparing(root: Node, operands: Iterable[Node]) -> None:
    """Store a reduction, but not its `operands`: a call's arguments are held only by the call.

    If anything beneath was spared before, it is being used again, and so all that is held is stored.
    """
    spared = [node for node in operands if node.step is not None]
    if spared:
        _run(dict.fromkeys(spared, UNWANTED) | {root: ROOT}, spared)
    evaluate(root)


def write(step: Step, args: tuple[Any, ...], target: Node) -> None:
    """Compute a step straight into the stored `target`, whose layout it has."""
    node = pending(step, args)
    node.buffer, node.address = target.buffer, target.address
    _run({node: WRITTEN})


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
                    if node is not None and node.step is not None and node not in seen:
                        seen.add(node)
                        if node.storage.owner() is None:
                            todo.append(node.storage)
                        else:
                            held.append(node)
            if not held:
                del storage.readers[:count]
                return
        evaluate_all(held)


def _run(wanted: dict[Node, int], spared: Sequence[Node] = ()) -> None:
    trace = Trace(wanted)
    with LOCK:
        for node, how_much in wanted.items():
            if how_much and node.args is not None and node not in trace.places:
                trace.visit(node)
        nodes = list(trace.places)
        if spared and any(node.args and node.spared for node in nodes):
            return
    if not nodes:
        return
    plan = schedule(tuple(trace.entries))
    buffers = [nodes[place].buffer for place in plan.inputs]
    addresses = [nodes[place].address for place in plan.inputs]
    viewed = []
    for place in plan.outputs:
        node = nodes[place]
        if node.buffer is None:
            buffer, address = plan.device.allocate(node.layout)
        else:
            buffer, address = node.buffer, node.address
            if wanted.get(node) != WRITTEN:
                viewed.append(node)
        buffers.append(buffer)
        addresses.append(address)
    if not viewed:
        plan.launch(buffers, addresses, trace.scalars)
    with LOCK:
        if viewed:
            # Once another thread has filled such a buffer, its user may be writing to it.
            if any(node.args is None for node in viewed):
                return
            plan.launch(buffers, addresses, trace.scalars)
        number = len(plan.inputs)
        for place in plan.outputs:
            node, buffer = nodes[place], buffers[number]
            if node.buffer is None or node.buffer is buffer:
                node.address, node.buffer = addresses[number], buffer
                node.weight = node.layout.weight
                node.args = node.step = None
            number += 1
    for node in spared:
        node.spared = True
