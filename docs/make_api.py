"""Write docs/api.md from the docstrings: python docs/make_api.py"""

import importlib
import inspect
import typing
from pathlib import Path

import numpy as np

import minigrad as mg

MODULES = ["", ".nn", ".optim", ".metrics", ".viz", ".check", ".data", ".tabular", ".exercises"]
MODULES += [".sklearn"]


class Spelled(str):
    __repr__ = str.__str__


def signature(thing):
    """Its parameters and their defaults, without the annotations."""
    if isinstance(thing, mg.engine.Op):
        return f"({', '.join(list(inspect.signature(thing.rules[0]).parameters)[2:])})"
    if isinstance(thing, type) and issubclass(thing, np.ndarray):
        return "(…)"  # NumPy's own, which differ from version to version
    parameters = [
        p.replace(annotation=p.empty, default=spelled(p.default))
        for p in inspect.signature(thing).parameters.values()
        if p.name not in ("self", "cls")
    ]
    return str(inspect.Signature(parameters))


def spelled(default):
    is_type = isinstance(default, type) and default is not inspect.Parameter.empty
    return Spelled(default.__name__) if is_type else default


def summary(name, thing):
    if not (text := inspect.getdoc(thing)):
        raise ValueError(f"{name} has no docstring")
    return " ".join(text.split("\n\n")[0].split()).replace("|", "\\|")


def members(kind):
    """Its public methods and properties, less those that a documented base class has."""
    for name, member in sorted(vars(kind).items()):
        is_forwarded = "<locals>" in getattr(member, "__qualname__", "")
        if name[0] != "_" and not is_forwarded and name not in ("forward", "apply", "like"):
            if isinstance(member, property):
                yield f".{name}", member
            elif inspect.isfunction(member) and member.__module__.startswith("minigrad"):
                yield f".{name}{signature(member)}", member


def rows(module):
    for name in module.__all__:
        thing = getattr(module, name)
        if callable(thing) and not typing.get_origin(thing):
            yield f"| **`{name}`**`{signature(thing)}` | {summary(name, thing)} |"
        for title, member in members(thing) if isinstance(thing, type) else ():
            yield f"| &emsp;`{title}` | {summary(name + title, member)} |"


def page():
    lines = ["# API reference", "", "`help(name)` gives each in full. Tensors also have NumPy's"]
    lines += ["array methods: see [NumPy functions](functions.md)."]
    for suffix in MODULES:
        module = importlib.import_module(f"minigrad{suffix}")
        lines += ["", f"## `{module.__name__}`", "", "| Name | Meaning |", "|---|---|"]
        lines += rows(module)
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(page(), encoding="utf-8", newline="\n")
