"""Each NumPy function, forward and backward, beside PyTorch and HIPS autograd.

Usage: python benchmarks/functions.py [--quick] [FUNCTION ...]

The work timed is the gradient of the sum of the result, at 100 and at a million elements.
"""

from timing import print_header, print_row, race, use_one_thread

use_one_thread()

import argparse
import re
import warnings
from functools import partial

import autograd
import autograd.numpy
import autograd.scipy.special
import numpy as np
import scipy.special
import torch

import minigrad as mg

UNARY = """
    absolute arccos arcsin arcsinh arctan arctanh cos cosh deg2rad exp exp2 expm1 log log10 log1p
    log2 nan_to_num negative positive rad2deg reciprocal sin sinc sinh sqrt square tan tanh
    atleast_1d atleast_2d atleast_3d diag diagonal diff fliplr flipud max mean min ravel rot90
    squeeze sum trace tril triu special.expit special.erf special.gammaln
"""
BINARY = """
    add arctan2 divide fmax fmin hypot inner logaddexp logaddexp2 matmul maximum minimum multiply
    remainder subtract special.xlogy
"""
# x and y are square, v and w are flat, and a and b are as long as a side. M is well conditioned.
# A second spelling is PyTorch's, where it differs.
OTHERS = """
    append: m.append(v, w) | m.cat([v, w])
    arccosh: m.arccosh(over1)
    array_split: m.array_split(x, 3) | m.tensor_split(x, 3)
    astype: x.astype("float32") | x.float()
    average: m.average(v, weights=w) | (v * w).sum() / w.sum()
    broadcast_to: m.broadcast_to(a[None], (n, n))
    cbrt: m.cbrt(x) | x ** (1 / 3)
    clip: m.clip(x, 0.3, 0.6)
    column_stack: m.column_stack([v, w])
    concatenate: m.concatenate([x, y])
    cross: m.cross(p, q) | m.linalg.cross(p, q)
    cumprod: m.cumprod(near1, 0)
    cumsum: m.cumsum(x, 0)
    dot: m.dot(x, y) | x @ y
    dsplit: m.dsplit(cube, 2)
    einsum: m.einsum("ij,jk->ik", x, y)
    expand_dims: m.expand_dims(x, 0) | x.unsqueeze(0)
    fabs: m.fabs(x) | x.abs()
    flip: m.flip(x, (0,))
    gradient: m.gradient(v)
    hsplit: m.hsplit(x, 2)
    hstack: m.hstack([x, y])
    kron: m.kron(a, b)
    linspace: m.linspace(a[0], b[0], n * n) | m.lerp(a[0], b[0], m.linspace(0, 1, n * n).double())
    median: m.median(v) | v.quantile(0.5)
    moveaxis: m.moveaxis(x, 0, 1)
    outer: m.outer(a, b)
    pad: m.pad(x, 1, "constant") | m.nn.functional.pad(x, (1, 1, 1, 1))
    partition: m.partition(v, n) | v.sort()[0]
    power: m.power(x, y) | x**y
    prod: m.prod(near1)
    repeat: m.repeat(x, 2, axis=0) | x.repeat_interleave(2, 0)
    reshape: m.reshape(x, (2, -1))
    roll: m.roll(x, 3, 1)
    rollaxis: m.rollaxis(x, 1) | x.movedim(1, 0)
    select: m.select([mask], [x]) | m.where(mask, x, 0)
    sliding_window_view: m.lib.stride_tricks.sliding_window_view(v, 3) | v.unfold(0, 3, 1)
    sort: m.sort(v) | v.sort()[0]
    split: m.split(x, 2) | x.chunk(2)
    stack: m.stack([x, y])
    std: m.std(x) | x.std(correction=0)
    swapaxes: m.swapaxes(x, 0, 1)
    take: m.take(v, places)
    take_along_axis: m.take_along_axis(v, places, 0) | v.gather(0, places)
    tensordot: m.tensordot(x, y, 1)
    tile: m.tile(x, (2, 1))
    transpose: m.transpose(x) | x.T
    var: m.var(x) | x.var(correction=0)
    vsplit: m.vsplit(x, 2)
    vstack: m.vstack([x, y])
    where: m.where(mask, x, y)
    special.log_expit: special.log_expit(x) | m.nn.functional.logsigmoid(x)
    linalg.cholesky: m.linalg.cholesky((M + M.T) / 2)
    linalg.det: m.linalg.det(M)
    linalg.eigh: [part**4 for part in m.linalg.eigh((M + M.T) / 2)]
    linalg.inv: m.linalg.inv(M)
    linalg.norm: m.linalg.norm(x)
    linalg.pinv: m.linalg.pinv(M)
    linalg.slogdet: m.linalg.slogdet(M)[1]
    linalg.solve: m.linalg.solve(M, x)
    linalg.svd: [part**4 for part in m.linalg.svd(M, full_matrices=False)]
    a loop over rows: [x[i] for i in range(n)]
    a split into rows: m.split(x, n) | x.split(1)
"""


def spellings():
    """For each function, its call in NumPy and in PyTorch."""
    table = {}
    for names, arguments in ((UNARY, "x"), (BINARY, "x, y")):
        for name in names.split():
            table[name] = [f"{name if '.' in name else 'm.' + name}({arguments})"] * 2
    for line in OTHERS.strip().splitlines():
        name, calls = line.strip().split(": ", 1)
        table[name] = (calls.split(" | ") * 2)[:2]
    return dict(sorted(table.items()))


def inputs(n):
    """The arrays to differentiate in, and the constants."""
    rng = np.random.default_rng(0)
    shapes = {"xy": (n, n), "vw": n * n, "ab": n, "pq": (n * n // 3, 3)}
    arrays = {name: rng.uniform(0.2, 0.8, shapes[pair]) for pair in shapes for name in pair}
    x = arrays["x"]
    arrays |= {"over1": x + 1, "near1": 1 + (x - 0.5) / n, "M": np.eye(n) + (x - 0.5) / n**0.5}
    arrays["cube"] = x.reshape(n, -1, 2)
    return arrays, {"mask": x > 0.5, "places": rng.integers(n * n, size=n * n), "n": n}


def summed(call, names, m, special, constants):
    f = eval(f"lambda {', '.join(names)}: {call}", {"m": m, "special": special, **constants})

    def total(*args):
        out = f(*args)
        # HIPS wraps a list of results in a box of its own, which has no shape.
        return m.sum(out) if hasattr(out, "shape") else sum(m.sum(part) for part in out)

    return total


def by_backward(f, leaves):
    for leaf in leaves:
        leaf.grad = None
    f(*leaves).backward()
    return [leaf.grad for leaf in leaves]


def runners(calls, arrays, constants):
    """What each library runs. HIPS autograd is left out if it cannot differentiate the call."""
    call, torch_call = calls
    names = [name for name in arrays if name in re.findall(r"\w+", call)]
    values = [arrays[name] for name in names]
    on_torch = {k: torch.tensor(c) if np.ndim(c) else c for k, c in constants.items()}
    found = {
        "minigrad": partial(
            by_backward,
            summed(call, names, np, scipy.special, constants),
            [mg.Tensor(x, requires_grad=True) for x in values],
        ),
        "PyTorch": partial(
            by_backward,
            summed(torch_call, names, torch, torch.special, on_torch),
            [torch.tensor(x, requires_grad=True) for x in values],
        ),
    }
    ours = found["minigrad"]()
    assert agree(ours, found["PyTorch"]()), call
    if "select" in call and constants["n"] > 10:  # HIPS takes each element in Python, for minutes
        return found
    hips = summed(call, names, autograd.numpy, autograd.scipy.special, constants)
    hips = partial(autograd.grad(hips, tuple(range(len(names)))), *values)
    try:
        works = agree(ours, hips())
    except (NotImplementedError, AttributeError, TypeError, ValueError, AssertionError):
        works = False
    return found | {"HIPS": hips} if works else found


def agree(ours, theirs):
    pairs = zip(ours, map(np.asarray, theirs), strict=True)
    return all(np.abs(a - b).max() <= 1e-5 * (1 + np.abs(a).max()) for a, b in pairs)


def repeated(run, times):
    for _ in range(times):
        run()


def main():
    table = spellings()
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("functions", nargs="*", help="such as sort or linalg.inv; all by default")
    parser.add_argument("--quick", action="store_true", help="only see that it runs")
    options = parser.parse_args()
    if unknown := set(options.functions) - table.keys():
        parser.error(f"there is no benchmark of {min(unknown)}")
    warnings.simplefilter("ignore")

    for n, calls, repeats in [(10, 3, 3)] if options.quick else [(10, 20, 7), (1000, 1, 5)]:
        arrays, constants = inputs(n)
        print_header(f"µs at {n * n:,} elements", "minigrad", "PyTorch", "HIPS", "HIPS ÷ ours")
        ratios = {}
        for name in options.functions or table:
            work = {
                k: partial(repeated, f, calls)
                for k, f in runners(table[name], arrays, constants).items()
            }
            is_slow = n > 10 and name.startswith(("linalg", "a "))
            times = {k: t / calls * 1e6 for k, t in race(work, 3 if is_slow else repeats).items()}
            if "HIPS" in times:
                ratios[name] = times["HIPS"] / times["minigrad"]
            cells = times["minigrad"], times["PyTorch"], times.get("HIPS", "none")
            print_row(name, *cells, ratios.get(name, ""))
        if ratios:
            slower = [f"{name} ({ratio:.2f})" for name, ratio in ratios.items() if ratio < 1]
            print(f"\nMedian HIPS ÷ ours: {np.median(list(ratios.values())):.2f}.", end=" ")
            print(f"Slower than HIPS: {', '.join(slower) or 'none'}.")


if __name__ == "__main__":
    main()
