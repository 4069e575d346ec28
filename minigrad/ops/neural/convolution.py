"""Convolution as a matrix product: each patch of the images becomes a column (im2col).

Shapes are (batch, channels, height, width), but in memory the batch is innermost, so that every
copy moves long runs of numbers.
"""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np

from minigrad.engine import Array, Op, Value

Pair: TypeAlias = tuple[int, int]

_NUMBERS_AT_ONCE = 2**16  # so many of the columns stay in the cache, and their memory is reused


def _batch_last(x: Array, dtype: Any, padding: Pair = (0, 0)) -> Array:
    """The images as (channels, height, width, batch), with zeros round them."""
    (n, channels, height, width), (top, left) = x.shape, padding
    if not (top or left):
        return np.ascontiguousarray(x.transpose(1, 2, 3, 0), dtype)
    padded = np.zeros((channels, height + 2 * top, width + 2 * left, n), dtype)
    padded[:, top : top + height, left : left + width] = x.transpose(1, 2, 3, 0)
    return padded


def _patches(images: Array, kernel: Pair, stride: Pair) -> Array:
    """A view of shape (channels, kh, kw, rows, columns, batch)."""
    (channels, height, width, n), (deep, down, across, along) = images.shape, images.strides
    rows, columns = (height - kernel[0]) // stride[0] + 1, (width - kernel[1]) // stride[1] + 1
    strides = deep, down, across, down * stride[0], across * stride[1], along
    return np.ndarray((channels, *kernel, rows, columns, n), images.dtype, images, 0, strides)


def _bands(patches: Array) -> Iterator[tuple[Array, slice]]:
    """A few rows of the patches at a time, with their places among all the columns."""
    rows, per_row = patches.shape[3], patches.shape[4] * patches.shape[5]
    step = max(_NUMBERS_AT_ONCE * rows // patches.size, 1) if patches.size else rows
    for row in range(0, rows, step):
        yield patches[:, :, :, row : row + step], slice(row * per_row, (row + step) * per_row)


def _convolve(x: Array, weight: Array, *bias: Array, stride: Pair, padding: Pair) -> Array:
    dtype, filters = np.result_type(x, weight, *bias), weight.reshape(len(weight), -1)
    patches = _patches(_batch_last(x, dtype, padding), weight.shape[2:], stride)
    out = np.empty((len(filters), *patches.shape[3:]), dtype)
    flat = out.reshape(len(filters), -1)
    for band, places in _bands(patches):
        np.matmul(filters, band.reshape(filters.shape[1], -1), out=flat[:, places])
    if bias:
        flat += bias[0][:, None]
    return out.transpose(3, 0, 1, 2)


def _weight_gradient(g: Array, x: Array, shape: Any, stride: Pair, padding: Pair) -> Array:
    dtype = np.result_type(g, x)
    flat = _batch_last(g, dtype).reshape(shape[0], -1)
    total = np.zeros((shape[1] * shape[2] * shape[3], shape[0]), dtype)
    for band, places in _bands(_patches(_batch_last(x, dtype, padding), shape[2:], stride)):
        total += band.reshape(len(total), -1) @ flat[:, places].T
    return total.T.reshape(shape)


def _input_gradient(g: Array, weight: Array, shape: Any, stride: Pair, padding: Pair) -> Array:
    (n, channels, height, width), (top, left) = shape, padding
    dtype, filters = np.result_type(g, weight), weight.reshape(len(weight), -1)
    flat = _batch_last(g, dtype).reshape(len(filters), -1)
    total = np.zeros((channels, height + 2 * top, width + 2 * left, n), dtype)
    for band, places in _bands(_patches(total, weight.shape[2:], stride)):
        columns = (filters.T @ flat[:, places]).reshape(band.shape)
        for i, j in np.ndindex(weight.shape[2:]):  # patches overlap, so add one offset at a time
            pixels = band[:, i, j]
            pixels += columns[:, i, j]
    return total[:, top : top + height, left : left + width].transpose(3, 0, 1, 2)


def _for_input(g: Value, weight: Value, x: Value, stride: Pair, padding: Pair, **_: Any) -> Value:
    return input_gradient.evaluate(g, weight, shape=x.shape, stride=stride, padding=padding)


def _for_weight(g: Value, x: Value, weight: Value, stride: Pair, padding: Pair, **_: Any) -> Value:
    return weight_gradient.evaluate(g, x, shape=weight.shape, stride=stride, padding=padding)


# Σ g · conv2d(x, weight) is linear in each of the three, so these are each other's rules.
conv2d = Op(
    "conv2d",
    _convolve,
    lambda g, out, x, weight, *bias, **grid: _for_input(g, weight, x, **grid),
    lambda g, out, x, weight, *bias, **grid: _for_weight(g, x, weight, **grid),
    lambda g, out, x, weight, bias, **grid: np.add.reduce(g, (0, 2, 3)),
    text=(None, None, "sum(g, (0, 2, 3))"),
)
input_gradient: Op = Op(
    "conv_transpose2d",
    _input_gradient,
    lambda g, out, y, weight, shape, **grid: conv2d.evaluate(g, weight, **grid),
    lambda g, out, y, weight, **grid: _for_weight(y, g, weight, **grid),
)
weight_gradient: Op = Op(
    "conv2d_weight",
    _weight_gradient,
    lambda g, out, y, x, shape, **grid: conv2d.evaluate(x, g, **grid),
    lambda g, out, y, x, **grid: _for_input(y, g, x, **grid),
)
