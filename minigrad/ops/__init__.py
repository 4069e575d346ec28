"""The operations, each declared once. Importing them teaches NumPy's functions about tensors."""

from minigrad.ops import constant, elementwise, indexing, linalg, reductions, shapes, stable
from minigrad.ops.basic import add, log, matmul, relu, sigmoid
from minigrad.ops.elementwise import exp, softplus, tanh
from minigrad.ops.normalising import log_softmax, logsumexp, softmax

__all__ = [
    "add",
    "constant",
    "elementwise",
    "exp",
    "indexing",
    "linalg",
    "log",
    "log_softmax",
    "logsumexp",
    "matmul",
    "reductions",
    "relu",
    "shapes",
    "sigmoid",
    "softmax",
    "softplus",
    "stable",
    "tanh",
]
