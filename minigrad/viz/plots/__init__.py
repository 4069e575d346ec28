"""Plots of training and of a model's predictions."""
