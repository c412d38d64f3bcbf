"""Nested tuples, lists and dicts, such as a model's parameters."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any


def named_leaves(tree: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """Each leaf with the expression that reaches it. None is an empty tree."""
    if isinstance(tree, (dict, tuple, list)):
        for key, branch in tree.items() if isinstance(tree, dict) else enumerate(tree):
            yield from named_leaves(branch, f"{name}[{key!r}]")
    elif tree is not None:
        yield name, tree


def leaves(tree: Any) -> list[Any]:
    return [leaf for _, leaf in named_leaves(tree)]


def map_leaves(function: Callable[[Any], Any], tree: Any) -> Any:
    if isinstance(tree, dict):
        return {key: map_leaves(function, branch) for key, branch in tree.items()}
    if isinstance(tree, (tuple, list)):
        branches = [map_leaves(function, branch) for branch in tree]
        return getattr(tree, "_make", tuple if isinstance(tree, tuple) else list)(branches)
    return None if tree is None else function(tree)


def with_leaves(tree: Any, values: Iterable[Any]) -> Any:
    remaining = iter(values)
    return map_leaves(lambda _: next(remaining), tree)


def matching_leaves(model: Any, tree: Any, problem: str) -> list[Any]:
    """The leaves of `tree` in the order of `model`'s, whose structure it must have."""
    expected, found = dict(named_leaves(model)), dict(named_leaves(tree))
    if expected.keys() != found.keys():
        outlines = (map_leaves(lambda _: "array", each) for each in (model, tree))
        raise ValueError(problem.format(*outlines))
    return [found[name] for name in expected]
