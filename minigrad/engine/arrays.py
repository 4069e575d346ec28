"""What counts as numbers, and the checks made on them as they come in."""

from collections.abc import Sequence
from contextvars import copy_context
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Value: TypeAlias = Any  # what a rule computes with: an array or, for higher derivatives, a tensor

with np.errstate(all="ignore"):
    QUIET = copy_context()  # `QUIET.copy().run(f)` is np.errstate at a fraction of its cost


class StandIn:
    """An array's stand-in, on which `jit` and `vmap` run ordinary code."""

    level: int  # of two, the one with the higher level handles their meeting
    weak = False  # whether it stands for a Python number, which promotes nothing
    if TYPE_CHECKING:  # it has an array's attributes, and an `example`

        def __getattr__(self, name: str) -> Any: ...


def copy_in(data: object, dtype: Any = None) -> Value:
    """A private copy of `data` as real numbers, so that later writes to it change no graph."""
    if type(data) is np.ndarray and dtype is None and data.ndim and data.dtype.kind == "f":
        return data.copy()
    if isinstance(data, StandIn):
        return data.astype(dtype or data.dtype, copy=False).frozen()
    if isinstance(data, np.ndarray) and hasattr(data, "mask"):
        raise TypeError("a masked array would lose its mask: pass a.filled(0), and use np.where")
    if isinstance(data, np.matrix):
        raise TypeError("* would no longer be np.matrix's product: pass np.asarray(a), and use @")
    array = np.array(data, order="C")
    if array.dtype.kind == "O" and data is not None:  # such as a table of floats and booleans
        try:
            array = array.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise TypeError(f"a tensor holds real numbers only: {error}") from None
    dtype = array.dtype if dtype is None else np.dtype(dtype)
    if "c" in (array.dtype.kind, dtype.kind):
        raise TypeError("complex numbers are not supported: keep .real and .imag as two tensors")
    if array.dtype.kind not in "fiub":
        raise TypeError(f"a tensor holds real numbers only, and got {data!r:.60}")
    array = array.astype(dtype, copy=False)
    return array if array.ndim else array[()]  # NumPy's scalars compute faster than 0-d arrays


class AllPairsError(ValueError):
    """Shapes (m, 1) and (m,) met, and would have broadcast to (m, m)."""


def refuse_column_with_vector(values: Sequence[Value]) -> None:
    """Stop the one broadcast that is nearly always a mistake: (m, 1) with (m,)."""
    shapes: list[tuple[int, ...]] = [getattr(value, "shape", ()) for value in values]
    for shape in shapes:
        if len(shape) == 1 and (m := shape[0]) > 1 and (m, 1) in shapes and (m, m) not in shapes:
            raise AllPairsError(
                f"cannot combine shapes ({m}, 1) and ({m},): NumPy would pair every row with every "
                f"other and give ({m}, {m}). For one value per row use y.reshape(-1, 1); "
                "for all pairs use y[None, :]."
            )
