"""The square of a length, which is smooth at the length's own corner.

‖w‖ has the gradient 0 at w = 0, so step by step ‖w‖² would have the Hessian 0 there, not 2I.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from minigrad.core import Op, Tensor, Value
from minigrad.core.unused import as_saved
from minigrad.ops import elementwise as ew
from minigrad.ops.declare import is_plain
from minigrad.ops.reductions import length

_SQUARES: dict[Op, Callable[..., Any]] = {
    ew.absolute: ew.square,
    ew.fabs: ew.square,
    ew.hypot: lambda a, b: a * a + b * b,
    length: lambda x, **options: (x * x).sum(**options),
}


def smooth_square(x: Value) -> Tensor | None:
    """x² with no root in it, if `x` is a length, or a multiple of one, and is zero somewhere."""
    if not isinstance(x, Tensor) or x.op is None:
        return None
    scaled = x.inputs if x.op is ew.multiply else x.inputs[:1] if x.op is ew.divide else (x,)
    if not any(getattr(part, "op", None) in _SQUARES for part in scaled):
        return None
    if not is_plain(x._value) or np.all(x._value):
        return None
    inputs = list(map(as_saved, x.inputs, x.saved))
    if x.op in _SQUARES:
        return _SQUARES[x.op](*inputs, **x.options)  # type: ignore[no-any-return]
    return x.op(*(part**2 for part in inputs))


ew.square.shortcut = smooth_square
ew.square.always_hooked = ew.power.always_hooked = True
