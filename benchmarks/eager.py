"""A hand-written training loop, and scalar graphs, beside the eager peers."""

from timing import print_header, print_row, race, use_one_thread

use_one_thread()

import tracemalloc
from functools import partial

import numpy as np
import torch
from loops import LOOPS, WORKLOADS, problem

import minigrad as mg

PEERS = ("PyTorch", "HIPS autograd", "MyGrad")


def run_batches(step, batches):
    for X, y in batches:
        step(X, y)


def peak_bytes(loop, weights, optimizer, batches):
    tracemalloc.start()
    step, _ = loop(weights, optimizer)
    tracemalloc.reset_peak()
    run_batches(step, batches[:3])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def training_steps():
    print_header("µs a step", *LOOPS, "fastest peer ÷ ours", "ours ÷ NumPy", "memory ÷ NumPy")
    for title, (sizes, size, dtype) in WORKLOADS.items():
        steps = 4 if sizes[0] > 100 else 200
        weights, X, y = problem(sizes, steps * size, dtype)
        batches = list(zip(np.split(X, steps), np.split(y, steps), strict=True))
        tensors = [tuple(map(torch.from_numpy, batch)) for batch in batches]
        for optimizer in ("SGD", "Adam"):
            loops = {name: loop(weights, optimizer) for name, loop in LOOPS.items()}
            runners = {
                name: partial(run_batches, step, tensors if name == "PyTorch" else batches)
                for name, (step, _) in loops.items()
            }
            for name, run in runners.items():
                run()
                for ours, theirs in zip(loops["minigrad"][1](), loops[name][1](), strict=True):
                    assert np.abs(ours - theirs).mean() < np.finfo(dtype).eps * 1000, name
            times = race(runners, repeats=11)
            ours, by_hand = (
                peak_bytes(LOOPS[name], weights, optimizer, batches)
                for name in ("minigrad", "NumPy by hand")
            )
            print_row(
                f"{title}, {optimizer}",
                *(time / steps * 1e6 for time in times.values()),
                min(times[name] for name in PEERS) / times["minigrad"],
                times["minigrad"] / times["NumPy by hand"],
                ours / by_hand,
            )


def scalar_graphs(length=1000):
    def chain(make):
        a, b = make(0.5), make(0.25)
        x = a
        for _ in range(length // 2):
            x = x * a + b
        x.backward()
        return float(a.grad)

    runners = {
        "minigrad": partial(chain, partial(mg.Tensor, requires_grad=True)),
        "PyTorch": partial(chain, partial(torch.tensor, dtype=torch.float64, requires_grad=True)),
    }
    assert np.isclose(runners["minigrad"](), runners["PyTorch"]())
    times = race(runners, repeats=31)
    print_header("µs an operation", *times, "PyTorch ÷ ours")
    each = [time / length * 1e6 for time in times.values()]
    print_row("scalar graph, forward and backward", *each, each[1] / each[0])


if __name__ == "__main__":
    training_steps()
    scalar_graphs()
