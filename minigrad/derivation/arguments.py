"""The arguments of a function, as a flat table of numbers that can be changed and put back."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np

from minigrad.autodiff.transforms import Argnums, positions_of
from minigrad.engine import Array, Tensor, Value
from minigrad.engine.arrays import copy_in
from minigrad.trees import Path, Tree, map_leaves, subtrees, walk

Point: TypeAlias = dict[Path, Value]


def inside(tree: Tree) -> Any:
    """As `subtrees`, but None is an argument like any other."""
    return None if tree is None else subtrees(tree)


def items_of(tree: Tree, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Each argument in `tree`, with the way to it."""
    return (((*path, *way), x) for way, x in walk(tree, inside) if inside(x) is None)


class Arguments:
    """`given` has the numbers, and `fixed` the settings for which alone the derivation holds."""

    def __init__(self, f: Callable[..., Any], args: tuple[Any, ...], argnums: Argnums) -> None:
        self.f, self.signature = f, inspect.signature(f)
        bound = self.signature.bind(*args)
        places = [
            (name, i) if self.signature.parameters[name].kind == inspect.Parameter.VAR_POSITIONAL else (name,)
            for name, x in bound.arguments.items()
            for i in range(len(x) if self.signature.parameters[name].kind == inspect.Parameter.VAR_POSITIONAL else 1)
        ]
        bound.apply_defaults()
        self.tree = dict(bound.arguments)
        self.chosen = [(places[i], args[i]) for i in positions_of(argnums, len(args))]
        self.is_single = isinstance(argnums, int | np.integer)
        self.targets = list(dict.fromkeys(way for path, x in self.chosen for way, _ in items_of(x, path)))
        self.given: Point = {}
        self.fixed: dict[Path, Any] = {}
        for path, x in items_of(self.tree):
            if path not in self.targets and (x is None or isinstance(x, str | bool)):
                self.fixed[path] = x
                continue
            try:
                value = copy_in(x.node.value if isinstance(x, Tensor) else x)
            except TypeError:
                raise TypeError(
                    f"derive takes arrays, numbers and plain settings, and {path[0]} holds a "
                    f"{type(x).__name__}: for a model, compute the loss and write mg.derive(loss)"
                ) from None
            is_real = path in self.targets or value.dtype.kind == "f"
            self.given[path] = value.astype(float) if is_real else value
        if not self.targets:
            raise ValueError(f"argument {argnums} holds no array to differentiate in")

    def fix(self, path: Path) -> None:
        """Make a number a setting."""
        self.fixed[path] = self.given.pop(path).item()

    def call(self, f: Callable[..., Any], point: Mapping[Path, Any]) -> Any:
        """Call `f`, or another function with its parameters, on other numbers."""
        values = iter([{**self.fixed, **point}[path] for path, _ in items_of(self.tree)])
        bound = inspect.BoundArguments(self.signature, map_leaves(lambda _: next(values), self.tree, inside))
        return f(*bound.args, **bound.kwargs)

    def tensors(self, point: Point) -> dict[Path, Tensor]:
        """A leaf for each number of `point`."""
        return {path: Tensor(x, requires_grad=path in self.targets) for path, x in point.items()}

    def lengths(self) -> list[int]:
        """The different lengths of axes, the data's rows first."""
        paths = sorted(self.given, key=lambda path: (path in self.targets, -self.given[path].ndim))
        return list(dict.fromkeys(n for path in paths for n in self.given[path].shape if n > 1))

    def near(self, lengths: Mapping[int, int], seed: int = 0, is_far: bool = False) -> Point:
        """Other numbers of the same kinds, in arrays whose axes have new `lengths`.

        Signs, whole numbers and rows that add up to 1 stay so, to keep within the domain of `f`.
        """
        rng, point = np.random.default_rng(seed), {}
        for path, given in self.given.items():
            x = given
            for axis, n in enumerate(given.shape):
                x = x.take(np.arange(lengths.get(n, n)) % n, axis) if n else x
            is_whole = path not in self.targets and np.all(x == np.round(x * 1.0))
            if is_far and x.ndim and x.size:
                x = x[rng.integers(len(x), size=len(x))] if is_whole else rng.permutation(x.ravel()).reshape(x.shape)
            if not is_whole or (not x.ndim and x.dtype.kind == "f"):
                x = x * rng.uniform(0.3 if is_far else 0.95, 1, x.shape)
                if path in self.targets or not x.ndim:
                    x = np.where(x == 0, rng.uniform(0.01, 1 if is_far else 0.1, x.shape), x)[()]
            elif x.ndim:
                x = np.roll(x, 1, 0)  # labels 0, 1, 2 must not pass for np.arange(3)
            elif is_far:
                x = x + seed
            if path in self.distributions:
                x = x + (x.sum(-1, keepdims=True) == 0) * (np.arange(x.shape[-1]) == 0)
                x = x / x.sum(-1, keepdims=True) if x.dtype.kind == "f" else _first_in_each_row(x)
            point[path] = x
        return point

    @property
    def distributions(self) -> list[Path]:
        """The data whose rows add up to 1, as one-hot labels do."""
        return [
            path
            for path, x in self.given.items()
            if path not in self.targets and x.ndim and x.shape[-1] > 1 and x.size
            and np.allclose(x.sum(-1), 1, rtol=0, atol=1e-6)
        ]


def _first_in_each_row(x: Array) -> Array:
    return (np.arange(x.shape[-1]) == x.argmax(-1)[..., None]).astype(x.dtype)  # type: ignore[no-any-return]
