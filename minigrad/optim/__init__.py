"""Optimizers, with PyTorch's update rules and defaults."""

from minigrad.optim.optimizer import Optimizer
from minigrad.optim.rules import SGD, Adam, AdamW, RMSprop

__all__ = ["SGD", "Adam", "AdamW", "Optimizer", "RMSprop"]
