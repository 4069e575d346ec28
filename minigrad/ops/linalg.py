"""Products and linear algebra, built on matmul."""

import numpy as np

from minigrad.core import Tensor, Value
from minigrad.core.dispatch import implements
from minigrad.ops.basic import matmul
from minigrad.ops.elementwise import multiply
from minigrad.ops.reductions import Axis, length


@implements(np.dot)
def _dot(a: Value, b: Value) -> Tensor:
    if np.ndim(a) == 0 or np.ndim(b) == 0:
        return multiply(a, b)
    if np.ndim(b) <= 2:
        return matmul(a, b)
    *batch, inner, columns = np.shape(b)
    side_by_side = np.transpose(b, (-2, *range(len(batch)), -1)).reshape(inner, -1)
    return matmul(a, side_by_side).reshape((*np.shape(a)[:-1], *batch, columns))


@implements(np.linalg.norm)
def _norm(x: Tensor, *, axis: Axis = None, keepdims: bool = False) -> Tensor:
    return length(x, axis=axis, keepdims=keepdims)
