"""`derive`: record the function, find the formulas, and check them against the engine."""


import sys
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import sympy

from minigrad.autodiff.passes import gradients
from minigrad.autodiff.transforms import Argnums
from minigrad.derivation.arguments import Arguments, Point, items_of
from minigrad.derivation.constants import outer_variables
from minigrad.derivation.lines import Lines
from minigrad.derivation.notation import legible
from minigrad.derivation.program import Program
from minigrad.derivation.recording import NoDerivation, Recording
from minigrad.derivation.replay import as_function
from minigrad.derivation.sizes import Size, Unlike, generalised
from minigrad.derivation.source import access
from minigrad.derivation.writing import Derivation, Writer
from minigrad.engine import Tensor
from minigrad.ops.conversion import differentiating
from minigrad.trees import children, walk

_GROWTH = 101  # far enough to pass the end of a slice such as X[:32]
_FEWEST_CHECKS = 2


def derive(f: Callable[..., Any] | Tensor, *args: Any, argnums: Argnums = 0) -> Derivation:
    """The gradient of the scalar `f(*args)`, derived as on paper: as text, LaTeX and NumPy source.

    Given a tensor alone, it derives the gradient in each leaf of that tensor's graph.
    """
    is_graph = isinstance(f, Tensor) and not args
    if isinstance(f, Tensor) and is_graph:
        caller = sys._getframe(1)
        f, values, argnums = as_function(f, {**caller.f_globals, **caller.f_locals})
        args, argnums = tuple(values), argnums if argnums[1:] else 0
    if not callable(f):
        raise TypeError("write mg.derive(f, *args) for a function, or mg.derive(loss) for a tensor")
    arguments = Arguments(f, args, argnums)
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        if found := _derivation(arguments, arguments.lengths(), is_graph):
            return found
        # A size or a whole number may have shaped the graph in a way that no formula caught.
        for path, x in list(arguments.given.items()):
            if not x.ndim and x.dtype.kind != "f":
                arguments.fix(path)
        if found := _derivation(arguments, [], is_graph):
            return found
    raise NoDerivation(
        "the formula found at these arguments is wrong at others, so f takes numbers out of its "
        "arrays, as by argmax, sort or z[mask].mean(): use np.where, or pass such numbers to f"
    )


def _derivation(arguments: Arguments, lengths: list[int], is_graph: bool) -> Derivation | None:
    """The derivation in which `lengths` may be symbols, if it agrees with the engine."""
    first, others = _recorded(arguments, {}, is_first=True), {}
    for i, n in enumerate(lengths):
        size = Size(sympy.Symbol(f"s{i}", positive=True), n, max(lengths) + _GROWTH)
        with suppress(Exception):  # f is for that one length
            others[size] = _recorded(arguments, {n: size.other})
    while True:
        try:
            steps = generalised(first.steps, {size: x.steps for size, x in others.items()})
            break
        except Unlike as error:
            del others[error.size]
    names = {
        size.symbol: next(
            (k for k, n in first.recording.integers.items() if (n, other.recording.integers.get(k)) == size[1:]), "")
        for size, other in others.items()
    }
    rows = arguments.distributions
    lines = Lines(steps, first.start, [list(arguments.given).index(path) for path in rows])
    writer = Writer(lines, arguments, names, [x.number for x in first.results], is_graph)

    agrees = _checker(arguments, writer.source(()))
    free = [] if is_graph else [size.length for size in others]
    grown = {n: n + i + 1 for i, n in enumerate(free)}
    shapes = [{}, {}, grown, grown, {}, dict.fromkeys(free, 2)]
    verdicts = [agrees(arguments.near(x, seed, seed % 2 == 0)) for seed, x in enumerate(shapes, 1)]
    verdicts += [agrees(arguments.near({}, seed)) for seed in (7, 8)]
    if False in verdicts:
        return None
    if verdicts.count(True) < _FEWEST_CHECKS:
        raise NoDerivation("the gradient is NaN or infinite near these arguments: give others")

    point, assumed = arguments.near({}), []
    for path in rows:
        if not agrees(point | {path: np.maximum(point[path], np.roll(point[path], 1, -1))}):
            assumed.append(path)
    notes = [f"This assumes that each row of {legible(access(path))} adds up to 1." for path in assumed]
    notes += [f"This is for {legible(f'{access(path)} = {x!r}')}." for path, x in arguments.fixed.items()]
    if agrees(arguments.given) is False:
        notes.append("At these very arguments a kink or an overflow makes it differ from mg.grad.")
    return writer.derivation(lines.values[first.root.number], writer.source(assumed), notes)


def _recorded(arguments: Arguments, lengths: Mapping[int, int], is_first: bool = False) -> Program:
    """One run. It is made near the arguments, where no two numbers are equal by chance."""
    recording, tensors = Recording(), arguments.tensors(arguments.near(lengths))
    root = recording.run(lambda: _result(arguments, tensors))
    paths = {x._node: path for path, x in tensors.items()}
    for node, place in recording.decisions if is_first else ():
        sources = [paths[x] for x in recording.ancestors(node) if x in paths]
        if sources and not any(arguments.given[x].ndim or x in arguments.targets for x in sources):
            for path in sources:  # such as range(k), or `if lam:`
                arguments.fix(path)
            return _recorded(arguments, lengths, is_first)
        if sources and place:
            raise NoDerivation(
                f"{place} branches on a value computed from {sources[0][0]}, or reads it out, so "
                "no one formula holds: write np.where(condition, a, b) for an `if`"
            )
    names = {node: _name(path, recording.names.get(node)) for node, path in paths.items()}
    targets = [next(node for node in paths if paths[node] == path) for path in arguments.targets]
    return Program(recording, root, names, targets, outer_variables(arguments.f))


def _name(path: tuple[Any, ...], variable: str | None) -> str:
    if isinstance(path[-1], str) and len(path) <= 2:
        return path[-1] or "?x"
    return variable or "_".join(map(str, path))


def _result(arguments: Arguments, tensors: Mapping[Any, Tensor]) -> Any:
    targets = [tensors[path].node for path in arguments.targets]
    out = differentiating(targets, lambda: arguments.call(arguments.f, tensors))
    if not isinstance(out, Tensor | float | int | np.ndarray | np.number):
        raise TypeError(f"f must return a number for derive, not a {type(out).__name__}")
    if np.size(out) != 1:
        raise ValueError(f"derive needs a scalar, not shape {np.shape(out)}: take its .sum() or .mean()")
    if not (isinstance(out, Tensor) and out.requires_grad):
        raise NoDerivation(f"the result of f does not depend on {access(arguments.targets[0])}")
    return out.node


def _checker(arguments: Arguments, source: str) -> Callable[[Point], bool | None]:
    """Whether `source` agrees with the engine at a point. None if the engine has no answer there."""
    module: dict[str, Any] = {}
    exec(source, module)

    def agrees(point: Point) -> bool | None:
        tensors = arguments.tensors(point)
        leaves = {path: tensors[path].node for path in arguments.targets}
        try:
            root = _result(arguments, tensors)
            found = gradients(root, np.ones_like(root.value))
        except Exception:  # the point is outside the domain of f
            return None
        paths = (way for path, x in arguments.chosen for way, _ in items_of(x, path))
        wanted = [found.get(leaves[path], 0 * point[path]) for path in paths]
        if not all(np.isfinite(x).all() for x in (root.value, *wanted)):
            return None
        try:
            result = arguments.call(module["gradient"], point)
        except (ValueError, TypeError, IndexError):
            return False
        tolerance = 1e-9 * max(np.abs(x).max(initial=1e-3) for x in wanted)
        return all(
            np.shape(x) == np.shape(y) and np.allclose(x, y, 1e-7, tolerance)
            for x, y in zip(flat(result), wanted, strict=True)
        )

    return agrees


def flat(tree: Any) -> list[Any]:
    return [x for _, x in walk(tree) if children(x) is None]
