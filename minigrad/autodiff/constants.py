"""How an array that an operation is given becomes a node."""

from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from minigrad.autodiff.forms import NO_FORM
from minigrad.engine import Array, Node, Value
from minigrad.engine.arrays import copy_in
from minigrad.engine.node import Tag
from minigrad.ops.declare import as_tensor, same_bits
from minigrad.ops.labelled import labels_of

_WORTH_SHARING = 1024  # bytes; a smaller copy takes less than its node does
_COPIES: WeakValueDictionary[Any, Array] = WeakValueDictionary()


def constant(given: Any) -> Node:
    """A node that owns a copy of `given`, and remembers it for pictures."""
    if type(given) is np.ndarray:
        node = Node(copy_in(given) if given.nbytes < _WORTH_SHARING else _shared_copy(given))
    elif hasattr(given, "toarray"):
        raise TypeError("a tensor cannot meet a sparse matrix: make that dense with .toarray()")
    elif (node := as_tensor(given).node).tracked:  # a list of tensors
        return node
    elif (labels := labels_of(given)) is not None:
        node.form = NO_FORM._replace(labels=labels)
    node.tag = Tag()
    node.tag.given = given
    return node


def _shared_copy(given: Array) -> Value:
    """A copy. One that a live graph holds already will do, if the numbers are still the same."""
    key = id(given if given.base is None else given.base), given.shape, given.strides
    known = _COPIES.get(key)
    if known is None or not same_bits(known, given):
        known = _COPIES[key] = copy_in(given)
    return known
