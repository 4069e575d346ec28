"""For each operation, a way to generate calls of it.

A case takes Hypothesis's `draw` and a random generator, and returns a function with its arguments.
"""

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import minigrad as mg
from minigrad import nn
from minigrad.ops import indexing, linalg, reductions

SHAPES = hnp.array_shapes(min_dims=0, max_dims=3, max_side=3)
ARRAY_SHAPES = hnp.array_shapes(min_dims=1, max_dims=3, max_side=3)
SIDE = st.integers(1, 3)


def pairs_column_with_vector(shapes):
    return any(len(s) == 1 and s[0] > 1 and (s[0], 1) in shapes for s in shapes)


def broadcasting(f, *ranges):
    """`f` of arrays that broadcast together, each uniform over its range."""

    def case(draw, rng):
        shapes = draw(
            hnp.mutually_broadcastable_shapes(num_shapes=len(ranges), max_dims=3, max_side=3)
            .map(lambda drawn: drawn.input_shapes)
            .filter(lambda shapes: not pairs_column_with_vector(shapes))
        )
        return f, [rng.uniform(*span, shape) for span, shape in zip(ranges, shapes, strict=True)]

    return case


def reducing(f, keepdims=True):
    def case(draw, rng):
        shape = draw(ARRAY_SHAPES)
        axes = st.integers(-len(shape), len(shape) - 1)
        options = {"axis": draw(st.none() | axes | hnp.valid_tuple_axes(len(shape), min_size=1))}
        if keepdims:
            options["keepdims"] = draw(st.booleans())
        return lambda x: f(x, **options), [rng.uniform(*ANY, shape)]

    return case


def matmul(draw, rng):
    shapes = hnp.mutually_broadcastable_shapes(
        signature=np.matmul.signature, max_dims=2, max_side=3
    )
    return np.matmul, [rng.normal(size=shape) for shape in draw(shapes).input_shapes]


def linear(draw, rng):
    m, n, k = draw(st.tuples(SIDE, SIDE, SIDE))
    return linalg.affine, [rng.normal(size=shape) for shape in [(m, n), (n, k), (k,)]]


def transpose(draw, rng):
    shape = draw(SHAPES)
    axes = draw(st.permutations(range(len(shape))))
    return lambda x: np.transpose(x, axes), [rng.normal(size=shape)]


def broadcast(draw, rng):
    shapes = draw(hnp.mutually_broadcastable_shapes(num_shapes=2, max_dims=3, max_side=3))
    x = rng.normal(size=shapes.input_shapes[0])
    return lambda x: np.broadcast_to(x, shapes.result_shape), [x]


def concatenate(draw, rng):
    shape = draw(ARRAY_SHAPES)
    axis = draw(st.integers(0, len(shape) - 1))
    lengths = draw(st.lists(SIDE, min_size=1, max_size=3))
    pieces = [rng.normal(size=(*shape[:axis], n, *shape[axis + 1 :])) for n in lengths]
    return lambda *pieces: np.concatenate(pieces, axis), pieces


def index(draw, rng):
    shape = draw(ARRAY_SHAPES)
    indices = (
        hnp.basic_indices(shape, allow_newaxis=True)
        | hnp.integer_array_indices(shape, result_shape=ARRAY_SHAPES)
        | hnp.arrays(bool, shape)
    )
    first, second = draw(indices), draw(indices)
    return lambda x: x[first] * (x[second] ** 2).sum() + x.sum(), [rng.normal(size=shape)]


def scatter(draw, rng):
    places = rng.integers(0, 3, draw(ARRAY_SHAPES))
    return lambda x: indexing.scatter(x, index=(places,), shape=3), [rng.normal(size=places.shape)]


def cross_entropy(loss, squash=None):
    """Both arguments vary. The step of a finite difference keeps rows near enough to a sum of 1."""

    def case(draw, rng):
        rows, classes = draw(st.tuples(SIDE, st.integers(2, 4)))
        p, y = rng.dirichlet(np.full(classes, 8), (2, rows))
        return (loss, [p, y]) if squash is None else (lambda z, y: loss(squash(z), y), [4 * p, y])

    return case


ANY, POSITIVE = (-2, 2), (0.3, 2)

CASES = {
    **{
        f.__name__: broadcasting(f, ANY)
        for f in (np.positive, np.negative, np.square, np.absolute, np.exp, np.expm1, np.tanh)
    },
    **{f.__name__: broadcasting(f, ANY) for f in (np.sin, np.cos)},
    **{
        f.__name__: broadcasting(f, POSITIVE)
        for f in (np.log, np.log1p, np.sqrt, np.cbrt, np.reciprocal)
    },
    **{
        f.__name__: broadcasting(f, ANY, ANY)
        for f in (np.add, np.subtract, np.multiply, np.maximum, np.minimum, np.logaddexp)
    },
    **{op.name: broadcasting(op, ANY) for op in (mg.relu, mg.sigmoid, mg.softplus)},
    "identity": broadcasting(lambda x: np.log(np.exp(x)), ANY),
    "cast": broadcasting(lambda x: x.astype(np.float64), ANY),
    "divide": broadcasting(np.divide, ANY, POSITIVE),
    "power": broadcasting(lambda a, b: a**b + a**2 + a**-1.5 + 2**b, POSITIVE, ANY),
    "where": broadcasting(lambda c, a, b: np.where(c > 0, a, b), ANY, ANY, ANY),
    "clip": broadcasting(np.clip, ANY, (-2, 1), (-1, 2)),
    **{f.__name__: reducing(f) for f in (np.sum, np.mean, np.max, np.min, np.prod, mg.logsumexp)},
    "norm": reducing(reductions.length),
    **{f.__name__: reducing(f, keepdims=False) for f in (mg.softmax, mg.log_softmax)},
    "reshape": broadcasting(lambda x: x.reshape(1, -1), ANY),
    **{f.__name__: f for f in (matmul, linear, transpose, broadcast, concatenate, index, scatter)},
    "binary_cross_entropy": cross_entropy(nn.binary_cross_entropy),
    "binary_cross_entropy_from_logits": cross_entropy(nn.binary_cross_entropy, mg.sigmoid),
    "categorical_cross_entropy": cross_entropy(nn.categorical_cross_entropy),
    "categorical_cross_entropy_from_logits": cross_entropy(
        nn.categorical_cross_entropy, mg.softmax
    ),
}
