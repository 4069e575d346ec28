"""How long a picture takes to make, from the tensor to the SVG or the page, and how large it is."""

from timing import print_header, print_row, race, seconds, use_one_thread

use_one_thread()

import sys

import numpy as np

import minigrad as mg
from minigrad import nn


def chain(operations):
    x = total = mg.Tensor(np.ones(4), requires_grad=True, name="x")
    for _ in range(operations // 2):
        total = np.tanh(total) + x
    return total


def mlp_loss():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(32, 8)), rng.integers(2, size=32)
    return nn.binary_cross_entropy(nn.MLP([8, 16, 1], rng=0)(X), y)


def large_tensor(size):
    return mg.relu(mg.Tensor(np.random.default_rng(0).normal(size=size), requires_grad=True)).sum()


def measure(title, tensor, repeats, **options):
    sizes = {}

    def make(kind):
        sizes[kind] = len(getattr(mg.draw(tensor, **options), kind)().encode()) / 1000

    times = race({"svg": lambda: make("svg"), "html": lambda: make("html")}, repeats)
    print_row(title, times["svg"], sizes["svg"], times["html"], sizes["html"])


def main():
    shrink = 100 if "--quick" in sys.argv else 1
    first = seconds(lambda: mg.draw(mlp_loss()).svg())
    print(f"The first picture, with imports and fonts: {first:.2f} s")
    print_header("Graph", "SVG, s", "SVG, kB", "Page, s", "Page, kB")
    measure("MLP 8-16-1, 32 rows", mlp_loss(), 5)
    short, long, size = 1_000 // shrink, 200_000 // shrink, 10_000_000 // shrink
    measure(f"{short:,} operations (target: under 3 s)", chain(short), 5)
    tangled = chain(max(58 // shrink, 2))
    measure("The largest chain drawn whole, with x in every other step", tangled, 1)
    for count in (long // 10, long):
        measure(f"{count:,} operations", chain(count), 1)
    for count in (size // 10, size):
        measure(f"A tensor of {count:,} elements", large_tensor(count), 1)


if __name__ == "__main__":
    main()
