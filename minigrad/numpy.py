"""NumPy, but what makes an array gives a tensor: `import minigrad.numpy as np`.

It is for code that NumPy's dispatch cannot reach, such as `np.array([[c, -s], [s, c]])` of tensors,
or `np.zeros` that is then filled with them. Every other name is NumPy's own.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy

from minigrad.engine import Tensor
from minigrad.ops.declare import as_tensor, tensors_in, values_of
from minigrad.ops.joining import arranged


def __getattr__(name: str) -> Any:
    if name == "__path__":  # this is no package
        raise AttributeError(name)
    return getattr(numpy, name)


def _lifted(array: Any) -> Any:
    is_real = isinstance(array, numpy.ndarray | numpy.generic) and array.dtype.kind in "fiub"
    return Tensor(array) if is_real else array


def _fresh(make: Any) -> Callable[..., Any]:
    return wraps(make)(lambda *args, **options: _lifted(make(*args, **options)))


def _arranged(arrange: Callable[[Any], Any], pieces: Any) -> Any:
    result = arrange(values_of(pieces))
    if not any(x.requires_grad for x in tensors_in(pieces)):
        return _lifted(result)
    return arranged(arrange, pieces).astype(result.dtype, copy=False)


def array(object: Any, dtype: Any = None, *, copy: Any = True, ndmin: int = 0, **more: Any) -> Any:
    """A tensor of `object`, which may be tensors in nested lists."""
    if not tensors_in(object):
        return _lifted(numpy.array(object, dtype, ndmin=ndmin, **more))
    made = as_tensor(object)
    made = made.astype(made.dtype if dtype is None else dtype, copy=False)
    made = made[(None,) * (ndmin - made.ndim)] if ndmin > made.ndim else made
    return made.copy("K") if copy else made


def asarray(a: Any, dtype: Any = None, order: Any = None, **more: Any) -> Any:
    """As `array`, but a tensor of that dtype is given back as it is."""
    return array(a, dtype, copy=more.pop("copy", None), **more)


def copy(a: Any, order: str = "K", subok: bool = False) -> Any:
    """A tensor with the numbers of `a`."""
    return array(a)


def full(shape: Any, fill_value: Any, dtype: Any = None, order: Any = "C") -> Any:
    """A tensor of `shape`, with `fill_value` everywhere."""
    return array(numpy.broadcast_to(array(fill_value, dtype), shape))


def full_like(a: Any, fill_value: Any, dtype: Any = None, *, shape: Any = None) -> Any:
    """A tensor like `a`, with `fill_value` everywhere."""
    return numpy.full_like(asarray(a), fill_value, dtype, shape=shape)


def block(arrays: Any) -> Any:
    """A tensor assembled from nested lists of blocks."""
    return _arranged(numpy.block, arrays)


class _Joiner:
    def __init__(self, joiner: Any) -> None:
        self.joiner = joiner

    def __getitem__(self, pieces: Any) -> Any:
        return _arranged(self.joiner.__getitem__, pieces)


r_, c_ = _Joiner(numpy.r_), _Joiner(numpy.c_)
asanyarray = ascontiguousarray = asarray
zeros, ones, empty = map(_fresh, (numpy.zeros, numpy.ones, numpy.empty))
zeros_like, ones_like, empty_like = map(
    _fresh, (numpy.zeros_like, numpy.ones_like, numpy.empty_like)
)
eye, identity, tri = map(_fresh, (numpy.eye, numpy.identity, numpy.tri))
