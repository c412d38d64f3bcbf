"""Runs a Python function's control flow for all elements at once, which leaves typed code.

Numba reads the bytecode, so no source is needed. Both sides of a branch run, each knowing for which
elements it holds, and their variables are selected between where they meet. A loop over a short
constant sequence is unrolled. Any other stays a loop, which goes on until every element has left.
"""

import builtins
import inspect
import linecache
import operator
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial, reduce
from graphlib import TopologicalSorter
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np
from numba.core import analysis, ir
from numba.core.compiler import run_frontend

from ndx.arrays.dispatch import BOOL
from ndx.decorators.calls import Caller, is_same
from ndx.decorators.code import PYTHON_TYPES, Loop, Term, described, is_number, joined
from ndx.decorators.library import Counting, items_of

MAX_UNROLLED = 16  # rounds of a constant range
RETURN = -1  # the label that a `return` jumps to
RESULT, GOING, EXIT = "#result", "#going", "#exit"  # variables that no user can name
_NO_CONTAINERS = "it makes or changes a container: only numbers and tuples of them can vary"
_NO_CLOSURES = "it has an inner function or a generator: define the function outside"
_REASONS = {
    "make_function": _NO_CLOSURES,
    "SetAttr": "it sets an attribute, but a kernel has no effect other than its result",
    "Raise": "it can raise, which a kernel cannot: return a value such as NaN, or check beforehand",
}


class CannotTranslate(TypeError):
    """Says which line of the user's function a kernel cannot run, and why."""


class Edge(NamedTuple):
    """A way into a block."""

    when: Any  # True, or the Term that says which elements come this way
    variables: dict[str, Any]


class Remaining(NamedTuple):
    """The iterator of a loop that is unrolled."""

    items: tuple[Any, ...]


Edges = dict[int, list[Edge]]  # by the label that they lead to


def _leafwise(combine: Callable[..., Any], *values: Any) -> Any:
    """Combine numbers, or the numbers at the same place in tuples."""
    first = values[0]
    if all(
        isinstance(x, tuple) and type(x) is type(first) and len(x) == len(first) for x in values
    ):
        items = map(partial(_leafwise, combine), *values)
        return first._make(items) if hasattr(first, "_make") else tuple(items)
    if all(map(is_number, values)):
        return combine(*values)
    if all(is_same(first, x) for x in values):
        return first
    kinds = " or ".join(dict.fromkeys(map(described, values)))
    hint = ": does every path end in a return?" * any(x is None for x in values)
    raise TypeError(f"a value is {kinds}, depending on the element{hint}")


def inline(
    caller: Caller, when: Any, function: FunctionType, args: Sequence[Any], options: dict[str, Any]
) -> Any:
    """The result of calling a Python function."""
    if function in caller.stack:
        raise TypeError(f"it calls {function.__name__} recursively: write a loop")
    caller.read(getattr, function, "__code__")
    signature = inspect.signature(function, follow_wrapped=False)
    bound = signature.bind(*args, **options)
    for name in signature.parameters.keys() - bound.arguments.keys():
        bound.arguments[name] = caller.read(_default, function, name)
    caller.stack.append(function)
    result = Frame(caller, function, bound.arguments).run(when)
    caller.stack.pop()
    return result


def _default(function: FunctionType, name: str) -> Any:
    code, defaults = function.__code__, function.__defaults__ or ()
    names = code.co_varnames[code.co_argcount - len(defaults) : code.co_argcount]
    return (dict(zip(names, defaults, strict=True)) | (function.__kwdefaults__ or {})).get(name, ())


def _global(function: FunctionType, name: str) -> Any:
    for namespace in function.__globals__, vars(builtins):
        if name in namespace:
            return namespace[name]
    raise NameError(f"name {name!r} is not defined")


class Frame:
    """One call of a Python function."""

    def __init__(self, caller: Caller, function: FunctionType, arguments: dict[str, Any]) -> None:
        self.caller, self.code, self.function = caller, caller.code, function
        self.arguments, self.line = arguments, function.__code__.co_firstlineno

    def run(self, when: Any) -> Any:
        try:
            self._analyse()
            left = self._region(self.order, Edge(when, {}))
            return self._merge(left[RETURN]).variables[RESULT]
        except CannotTranslate:
            raise
        except Exception as error:
            file = self.function.__code__.co_filename
            source = linecache.getline(file, self.line).strip()
            raise CannotTranslate(
                f"elementwise cannot compile {self.function.__name__}: {error}\n"
                f'  File "{file}", line {self.line}' + (source and f"\n    {source}")
            ) from error

    def _analyse(self) -> None:
        code = self.function.__code__
        if code.co_flags & (inspect.CO_GENERATOR | inspect.CO_COROUTINE):
            raise TypeError("it is a generator or a coroutine")
        if code.co_exceptiontable:
            raise TypeError("it has a try, a with or a comprehension")
        if any(map(inspect.iscode, code.co_consts)):
            raise TypeError(_NO_CLOSURES)
        self.blocks = blocks = run_frontend(self.function).blocks
        graph, uses = analysis.compute_cfg_from_blocks(blocks), analysis.compute_use_defs(blocks)
        self.live = analysis.compute_live_map(graph, blocks, uses.usemap, uses.defmap)
        self.live[RETURN] = {RESULT}
        self.loops = graph.loops()
        earlier = {
            label: {each for each, _ in graph.predecessors(label)} for label in graph.nodes()
        }
        for header, loop in self.loops.items():
            earlier[header] -= loop.body
        # Numba's own `topo_order` can put a block before one that jumps to it.
        self.order = list(TopologicalSorter(earlier).static_order())

    def _region(self, labels: list[int], entry: Edge, is_loop: bool = False) -> Edges:
        """Run the blocks once, in order. The edges that are left lead out, or back to the first."""
        waiting: Edges = defaultdict(list, {labels[0]: [entry]})
        for label in labels:
            if label in waiting:
                edge = self._merge(waiting.pop(label))
                enters_loop = label in self.loops and not (is_loop and label == labels[0])
                run = self._loop if enters_loop else self._block
                for target, (when, held) in run(label, edge):
                    live = {name: held[name] for name in held if name in self.live[target]}
                    waiting[target].append(Edge(when, live))
        return waiting

    def _merge(self, edges: Sequence[Edge]) -> Edge:
        def select(when: Any, x: Any, y: Any) -> Any:
            return x if is_same(x, y) else self.code.where(when, x, y)

        def merge(merged: Edge, edge: Edge) -> Edge:
            variables = dict(merged.variables)
            for name, value in edge.variables.items():
                other = variables.get(name, value)
                variables[name] = _leafwise(partial(select, edge.when), value, other)
            return Edge(self.code.ufunc(np.logical_or, merged.when, edge.when), variables)

        return reduce(merge, edges)

    def _loop(self, header: int, entry: Edge) -> list[tuple[int, Edge]]:
        body = [label for label in self.order if label in self.loops[header].body]
        iterators = (each.value.name for each in self.blocks[header].find_exprs("iternext"))
        if not any(isinstance(entry.variables[name], Remaining) for name in iterators):
            return self._rolled(body, entry)
        exits, again = [], [entry]
        while again:
            left = self._region(body, self._merge(again), is_loop=True)
            again = left.pop(header, [])
            exits += [(target, edge) for target in left for edge in left[target]]
        return exits

    def _rolled(self, body: list[int], entry: Edge) -> list[tuple[int, Edge]]:
        """Try the body until it is known which variables change, and which dtypes hold them."""
        code, header = self.code, body[0]
        first = entry.variables | {GOING: entry.when}
        state = first | {GOING: code.term(BOOL, weak=True)}
        carried = {state[GOING]}

        def widen(old: Any, new: Any) -> Any:
            if is_same(old, new) or (old in carried and joined(old, new) == (old.dtype, old.weak)):
                return old
            carried.add(term := code.term(*joined(old, new)))
            return term

        while True:
            with code.apart() as statements:
                left = self._region(body, Edge(state[GOING], state), is_loop=True)
                ends = [
                    Edge(when, held | {GOING: to == header} | ({} if to == header else {EXIT: to}))
                    for to in left
                    for when, held in left[to]
                ]
                after = self._merge(ends).variables
            before = dict(state)
            for name, value in after.items():
                first.setdefault(name, _leafwise(_zero_if_unknown, value))
                state[name] = _leafwise(widen, state.get(name, first[name]), value)
            if is_same(tuple(before.values()), tuple(state.values())):
                break
        if EXIT not in state:
            raise TypeError("it has a loop that never ends")

        rows: dict[Any, Any] = {}  # each carried term's first value and its next one
        for name in [GOING, *after]:
            _leafwise(
                lambda x, *row: rows.setdefault(x, row), state[name], first[name], after[name]
            )
        terms = tuple(term for term in rows if term in carried)
        starts = tuple(code.cast(rows[term][0], term.dtype) for term in terms)
        with code.apart() as casts:
            thens = tuple(code.cast(rows[term][1], term.dtype) for term in terms)
        code.add(Loop(terms, starts, statements + casts, thens))
        return [
            (to, Edge(code.both(entry.when, self._call(operator.eq, state[EXIT], to)), state))
            for to in left
            if to != header
        ]

    def _call(self, function: Any, *args: Any) -> Any:
        return self.caller.call(True, function, args)

    def _block(self, label: int, edge: Edge) -> list[tuple[int, Edge]]:
        *statements, last = self.blocks[label].body
        when, variables = edge.when, dict(edge.variables)
        if not isinstance(last, (ir.Jump, ir.Branch, ir.Return)):
            self.line = last.loc.line
            raise TypeError(_REASONS["Raise"])
        for statement in statements:
            self.line = statement.loc.line
            if not isinstance(statement, ir.Assign):
                raise TypeError(_REASONS.get(type(statement).__name__, _NO_CONTAINERS))
            variables[statement.target.name] = self._value(statement.value, when, variables)
        if isinstance(last, ir.Return):
            return [(RETURN, Edge(when, {RESULT: variables[last.value.name]}))]
        if isinstance(last, ir.Jump):
            return [(last.target, Edge(when, variables))]
        holds = self._call(bool, variables[last.cond.name])
        if type(holds) is not Term:
            return [(last.truebr if holds else last.falsebr, Edge(when, variables))]
        ways = (last.truebr, holds), (last.falsebr, self._call(operator.not_, holds))
        return [(to, Edge(self.code.both(when, each), variables)) for to, each in ways]

    def _value(self, node: Any, when: Any, variables: dict[str, Any]) -> Any:
        caller, function = self.caller, self.function

        def get(variable: ir.Var) -> Any:
            if variable.name not in variables:
                raise TypeError(f"{variable.unversioned_name} is read before it has a value")
            return variables[variable.name]

        if isinstance(node, ir.Var):
            return get(node)
        if isinstance(node, ir.Arg):
            return self.arguments[node.name]
        if isinstance(node, ir.FreeVar):
            assert function.__closure__
            return caller.read(getattr, function.__closure__[node.index], "cell_contents")
        if isinstance(node, ir.Global) and node.name in function.__code__.co_names:
            return caller.read(_global, function, node.name)
        if not isinstance(node, ir.Expr):  # a constant, or a built-in that Numba has put in
            return node.value
        match node.op:
            case "binop":
                return self._call(node.fn, get(node.lhs), get(node.rhs))
            case "inplace_binop":
                return self._call(node.immutable_fn, get(node.lhs), get(node.rhs))
            case "unary":
                return self._call(node.fn, get(node.value))
            case "call" if node.varkwarg is None:
                args = [*map(get, node.args), *(items_of(get(node.vararg)) if node.vararg else ())]
                options = {name: get(value) for name, value in dict(node.kws).items()}
                return caller.call(when, get(node.func), args, **options)
            case "getattr":
                return caller.attribute(get(node.value), node.attr)
            case "getitem":
                return caller.item(get(node.value), get(node.index))
            case "static_getitem":
                return caller.item(get(node.value), node.index)
            case "build_tuple" | "build_list":
                return tuple(map(get, node.items))
            case "exhaust_iter":
                if len(items := items_of(get(node.value))) != node.count:
                    raise TypeError(f"it unpacks {len(items)} values into {node.count}")
                return items
            case "cast":
                return get(node.value)
            case "getiter":
                return _iterator(get(node.value))
            case "iternext":
                variables[node.value.name], pair = self._advance(get(node.value))
                return pair
            case "pair_first" | "pair_second":
                return get(node.value)[node.op == "pair_second"]
            case "null" | "undef":
                return None
        raise TypeError(_REASONS.get(node.op, _NO_CONTAINERS))

    def _advance(self, iterator: Counting | Remaining) -> tuple[Any, tuple[Any, Any]]:
        """The iterator after a step, the item, and whether there was one."""
        if isinstance(iterator, Remaining):
            items = iterator.items
            return Remaining(items[1:]), (items[0] if items else None, bool(items))
        at, stop, step = iterator
        call = self._call
        rises = call(operator.and_, call(operator.gt, step, 0), call(operator.lt, at, stop))
        falls = call(operator.and_, call(operator.lt, step, 0), call(operator.gt, at, stop))
        return Counting(call(operator.add, at, step), stop, step), (
            at,
            call(operator.or_, rises, falls),
        )


def _iterator(sequence: Any) -> Counting | Remaining:
    if isinstance(sequence, range) and len(sequence) > MAX_UNROLLED:
        return Counting(sequence.start, sequence.stop, sequence.step)
    return sequence if isinstance(sequence, Counting) else Remaining(items_of(sequence))


def _zero_if_unknown(number: Any) -> Any:
    if type(number) is not Term:
        return number
    return (PYTHON_TYPES[number.dtype.kind] if number.weak else number.dtype.type)(0)
