"""Modules, the two models, and their losses."""

from minigrad.nn.layers import Dropout, Linear, ReLU, Sequential, Sigmoid, Softmax, Tanh
from minigrad.nn.losses import binary_cross_entropy, categorical_cross_entropy, mse
from minigrad.nn.models import MLP, LogisticRegression
from minigrad.nn.module import Module, Parameter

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
