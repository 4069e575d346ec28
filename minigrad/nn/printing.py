"""A module as a tree of text, with the number of parameters in each branch."""

from __future__ import annotations

from typing import Any

from minigrad.engine import Tensor


def tree(model: Any) -> str:
    """A line for each module. One that is kept twice comes once, under its first name."""
    modules, parameters = dict(model.named_modules()), dict(model.named_parameters())

    def owner(path: str) -> str:
        while (path := path.rpartition(".")[0]) not in modules:
            pass
        return path

    def lines(path: str) -> list[str]:
        start = path and f"{path}."
        inside = {name: p for name, p in parameters.items() if name.startswith(start)}
        parts = [
            f"{k.removeprefix(start)}: {p.shape}" for k, p in inside.items() if owner(k) == path
        ]
        parts += [f"{k}={x}" for k, x in vars(modules[path]).items() if _is_setting(k, x)]
        found = [f"{type(modules[path]).__name__}({', '.join(parts)}){_count([*inside.values()])}"]
        branches = [name for name in modules if name and owner(name) == path]
        for name in branches:
            fork, stem = ("└─ ", "   ") if name == branches[-1] else ("├─ ", "│  ")
            first, *rest = lines(name)
            found += [f"{fork}{name.removeprefix(start)}: {first}", *(stem + x for x in rest)]
        return found

    return "\n".join(lines(""))


def _is_setting(name: str, value: Any) -> bool:
    items = value if isinstance(value, tuple) else (value,)
    is_short = 0 < len(items) <= 4 and all(isinstance(x, int | float) for x in items)
    return is_short and name != "training" and not name.startswith("_")


def _count(parameters: list[Tensor]) -> str:
    total = sum(p.size for p in parameters)
    frozen = sum(p.size for p in parameters if not p.requires_grad)
    text = f"  {total:,} parameter{'s' * (total != 1)}" + f", {frozen:,} frozen" * bool(frozen)
    return text if total else ""
