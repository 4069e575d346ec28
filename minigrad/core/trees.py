"""Arrays nested in tuples, lists and dicts, such as a model's parameters."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from copy import copy
from typing import Any, TypeAlias

import numpy as np

Tree: TypeAlias = Any


def _shape_as_numbers(x: Any) -> tuple[int, ...] | None:
    """The shape of a number or of a regular list of numbers. None for anything else."""
    if isinstance(x, int | float | np.number | np.bool_):
        return ()
    if not isinstance(x, list):
        return None
    inner, *others = set(map(_shape_as_numbers, x)) or {()}
    return None if inner is None or others else (len(x), *inner)


def is_branch(tree: Tree) -> bool:
    """Whether `tree` holds other trees. A list of plain numbers is an array, as in NumPy."""
    if isinstance(tree, list):
        return _shape_as_numbers(tree) is None
    return isinstance(tree, tuple | dict)


def leaves(tree: Tree, like: Tree = ...) -> list[Any]:
    """The arrays in `tree`, which must be nested as `like` is. None holds no array."""
    like = tree if like is ... else like
    if like is None:
        return []
    if not is_branch(like):
        return [tree]
    if isinstance(like, dict):
        if not isinstance(tree, dict) or tree.keys() != like.keys():
            raise ValueError(f"expected a dict with the keys {list(like)}, and got {tree!r:.60}")
        return [leaf for key in like for leaf in leaves(tree[key], like[key])]
    if not isinstance(tree, tuple | list) or len(tree) != len(like):
        raise ValueError(f"expected a {type(like).__name__} of {len(like)}, and got {tree!r:.60}")
    return [leaf for pair in zip(tree, like, strict=True) for leaf in leaves(*pair)]


def rebuild(like: Tree, new_leaves: Iterable[Any]) -> Tree:
    """A tree nested as `like` is, with other leaves."""
    return _rebuild(like, iter(new_leaves))


def _rebuild(like: Tree, supply: Iterator[Any]) -> Tree:
    if like is None:
        return None
    if not is_branch(like):
        return next(supply)
    if isinstance(like, dict):
        tree = copy(like)  # of the same class, with the same order
        for key in like:
            tree[key] = _rebuild(like[key], supply)
        return tree
    items = [_rebuild(item, supply) for item in like]
    return like._make(items) if hasattr(like, "_make") else type(like)(items)
