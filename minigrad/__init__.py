"""minigrad: a reverse-mode autograd on NumPy that you can read, see and check."""

from minigrad import metrics, nn, optim
from minigrad.core import Tensor, no_grad
from minigrad.custom import Op
from minigrad.functional import grad, hessian, jacobian, value_and_grad
from minigrad.ops import (
    add,
    exp,
    log,
    log_softmax,
    logsumexp,
    matmul,
    relu,
    sigmoid,
    softmax,
    softplus,
    tanh,
)
from minigrad.train import History, fit

__version__ = "0.1.0"

__all__ = [
    "History",
    "Op",
    "Tensor",
    "add",
    "exp",
    "fit",
    "grad",
    "hessian",
    "jacobian",
    "log",
    "log_softmax",
    "logsumexp",
    "matmul",
    "metrics",
    "nn",
    "no_grad",
    "optim",
    "relu",
    "sigmoid",
    "softmax",
    "softplus",
    "tanh",
    "value_and_grad",
]
