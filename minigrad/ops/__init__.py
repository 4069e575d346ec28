"""The operations, each declared once. Importing them teaches NumPy's functions about tensors."""

from minigrad.engine.basic import add, log, matmul, relu, sigmoid
from minigrad.ops import (  # noqa: F401
    constant,
    joining,
    linalg,
    methods,
    selection,
    sequences,
    special,
    statistics,
    transcendental,
)
from minigrad.ops.elementwise import exp, softplus, tanh
from minigrad.ops.normalising import log_softmax, logsumexp, softmax

add.__doc__ = "a + b, with broadcasting."
matmul.__doc__ = "a @ b, for vectors, matrices and stacks of matrices."
relu.__doc__ = "max(x, 0). Its derivative at 0 is taken as 0."
sigmoid.__doc__ = "1 / (1 + e⁻ˣ). The result remembers x, so its logarithm is exact."
log.__doc__ = "The natural logarithm. Of a sigmoid or a softmax, it is exact for any logit."
exp.__doc__ = "eˣ."
tanh.__doc__ = "The hyperbolic tangent."
softplus.__doc__ = "log(1 + eˣ), without overflow."

__all__ = [
    "add",
    "exp",
    "log",
    "log_softmax",
    "logsumexp",
    "matmul",
    "relu",
    "sigmoid",
    "softmax",
    "softplus",
    "tanh",
]
