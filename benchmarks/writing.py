"""Filling a tensor one element at a time, and a constant that a long simulation reuses."""

from timing import print_header, print_row, race, use_one_thread

use_one_thread()

import tracemalloc
from functools import partial

import autograd
import autograd.numpy as anp
import numpy as np
import torch

import minigrad as mg


def peak_megabytes(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def fill(make, zeros_like, n):
    x = make(np.linspace(0, 1, n), requires_grad=True)
    c, last = zeros_like(x), 0.0
    for i in range(n):
        c[i] = 0.5 * last + x[i]
        last = c[i] * 1
    c.sum().backward()
    return np.asarray(x.grad)


def simulate(np, A, x):
    for _ in range(1000):
        x = np.tanh(A @ x)
    return np.sum(x)


if __name__ == "__main__":
    print_header("Elements filled", "seconds", "PyTorch", "MB")
    for n in (4_000, 40_000):
        ours = partial(fill, mg.Tensor, np.zeros_like, n)
        theirs = partial(fill, torch.tensor, torch.zeros_like, n)
        assert np.allclose(ours(), theirs())
        times = race({"ours": ours, "theirs": theirs}, repeats=3)
        print_row(f"{n:,}", *times.values(), peak_megabytes(ours))
    print_header("MB for 1,000 steps of tanh(A @ x)", "minigrad", "HIPS autograd")
    for n in (20, 200):
        A, x = np.random.default_rng(0).normal(0, n**-0.5, (n, n)), np.ones(n)
        runs = mg.grad(partial(simulate, np, A)), autograd.grad(partial(simulate, anp, A))
        print_row(f"{n} × {n}", *(peak_megabytes(partial(run, x)) for run in runs))
