"""Whole processes, imports included: `import minigrad`, and the diabetes experiment's three runs.

Usage: python benchmarks/process.py DIABETES_FILE
"""

from timing import print_header, print_row, race, use_one_thread

use_one_thread()

import subprocess
import sys
from functools import partial

import numpy as np
from loops import LOOPS, LR, logits, minigrad_model, problem

EPOCHS, BATCH = 200, 32
LIBRARIES = ("minigrad", "PyTorch", "HIPS autograd", "MyGrad", "JAX")


def train(library, weights, optimizer, X, y):
    """The last epoch's loss. Every library scores all rows after each epoch."""
    if library == "minigrad":
        import minigrad as mg

        model = minigrad_model(weights)
        update = getattr(mg.optim, optimizer)(model.parameters(), lr=LR)
        return mg.fit(model, X, y, update, rng=0).loss[-1]
    if library == "JAX":
        import scan

        return float(scan.trainer(optimizer, BATCH)(weights, X, y, EPOCHS)[1][0][-1])

    convert = __import__("torch").from_numpy if library == "PyTorch" else np.asarray
    step, present_weights = LOOPS[library](weights, optimizer)
    rng, history = np.random.default_rng(0), []
    for _ in range(EPOCHS):
        for batch in rng.permutation(len(X)).reshape(-1, BATCH):
            step(convert(X[batch]), convert(y[batch]))
        z = logits(present_weights(), X, partial(np.maximum, 0))
        history.append((np.mean(np.logaddexp(0, z) - y * z), np.mean((z >= 0) == y)))
    return history[-1][0]


def three_runs(file, library):
    table = np.loadtxt(file, delimiter=",", skiprows=1)
    X, y = table[:, :-1], table[:, -1:]
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    zeros, mlp = [np.zeros((8, 1)), np.zeros(1)], problem([8, 16, 1], 1, float)[0]
    for weights, optimizer in [(zeros, "SGD"), (zeros, "Adam"), (mlp, "SGD")]:
        print(f"{train(library, weights, optimizer, X, y):.6f}")


def python(*arguments):
    return subprocess.check_output([sys.executable, *arguments])


def main(file):
    imports = {name: partial(python, "-c", f"import {name}") for name in ("numpy", "minigrad")}
    times = race(imports, repeats=31)
    print_header("Milliseconds", *times, "difference")
    print_row("import", *(t * 1e3 for t in (*times.values(), times["minigrad"] - times["numpy"])))

    runners = {name: partial(python, __file__, file, name) for name in LIBRARIES}
    assert len({run() for run in runners.values()}) == 1, "the losses differ"
    times = race(runners, repeats=3)
    print_header("Seconds", *times, "fastest peer ÷ ours")
    fastest_peer = min(times[name] for name in LIBRARIES[1:])
    print_row("three runs", *times.values(), fastest_peer / times["minigrad"])


if __name__ == "__main__":
    {2: main, 3: three_runs}.get(len(sys.argv), lambda *_: sys.exit(__doc__))(*sys.argv[1:])
