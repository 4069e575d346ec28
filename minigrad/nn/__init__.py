"""Modules, the two models, and their losses."""

from typing import TYPE_CHECKING

from minigrad.nn.layers import Dropout, Linear, ReLU, Sequential, Sigmoid, Softmax, Tanh
from minigrad.nn.losses import binary_cross_entropy, categorical_cross_entropy, mse
from minigrad.nn.models import MLP, LogisticRegression
from minigrad.nn.module import Module, Parameter
from minigrad.ops.foreign import NN

__all__ = [
    "MLP",
    "Dropout",
    "Linear",
    "LogisticRegression",
    "Module",
    "Parameter",
    "ReLU",
    "Sequential",
    "Sigmoid",
    "Softmax",
    "Tanh",
    "binary_cross_entropy",
    "categorical_cross_entropy",
    "mse",
]

if not TYPE_CHECKING:

    def __getattr__(name):
        advice = f": write {NN[name]}" if name in NN else ""
        raise AttributeError(f"minigrad.nn has no {name}{advice}")
