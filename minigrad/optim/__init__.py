"""Optimizers, with PyTorch's update rules and defaults."""

from minigrad.optim.clipping import clip_grad_norm
from minigrad.optim.optimizer import Optimizer
from minigrad.optim.rules import SGD, Adam, AdamW, RMSprop

__all__ = ["SGD", "Adam", "AdamW", "Optimizer", "RMSprop", "clip_grad_norm"]
