"""The step-by-step page. Every number is put in here; its script only shows them."""

import json
import math
from importlib.resources import files
from string import Template
from typing import Any

import numpy as np

from minigrad.engine import Value
from minigrad.viz.graph import labels
from minigrad.viz.graph.numbers import number, statistics
from minigrad.viz.graph.remarks import inactive_fraction
from minigrad.viz.graph.steps import Step, backward_steps
from minigrad.viz.graph.view import Item, View

# Of a larger array, the page holds the first rows and columns and a summary of the whole.
_MOST_ROWS, _MOST_COLUMNS = 32, 16


def to_page(view: View, svg: str) -> str:
    """One HTML document with the picture, its steps, its styles and its script."""
    story = json.dumps(_Story(view).told(), ensure_ascii=True, separators=(",", ":"))
    colours = {"value": labels.VALUE, "gradient": labels.GRADIENT}
    return Template(_asset("page.html")).substitute(
        style=Template(_asset("page.css")).substitute(colours),
        script="\n".join(map(_asset, ("camera.js", "arrays.js", "steps.js"))),
        picture=svg,
        story=story.replace("<", "\\u003c"),  # so that no name can end the script
    )


def _asset(name: str) -> str:
    return (files(__name__) / "assets" / name).read_text(encoding="utf-8")


class _Story:
    """The page's data. Nodes and steps refer to arrays by number, so each is written once."""

    def __init__(self, view: View) -> None:
        self.view = view
        self.arrays: dict[int, tuple[int, Value]] = {}

    def told(self) -> dict[str, Any]:
        view = self.view
        steps = [self._forward(item) for item in view.items if item.formula()]
        if view.root.grad is not None:
            steps += [self._seed(), *map(self._backward, backward_steps(view))]
        return {
            "nodes": {item.id: self._node(item) for item in view.items},
            "steps": steps,
            "caveat": view.caveat(),
            "arrays": [_excerpt(array) for _, array in self.arrays.values()],
        }

    def _number_of(self, array: Value) -> int | None:
        if array is None:
            return None
        return self.arrays.setdefault(id(array), (len(self.arrays), array))[0]

    def _term(self, role: str, name: str, array: Value, sign: str = "") -> dict[str, Any]:
        return {"role": role, "name": name, "array": self._number_of(array), "sign": sign}

    def _node(self, item: Item) -> dict[str, Any]:
        node = item.node
        return {
            "name": node.name,
            "formula": item.formula(),
            "gradientName": self.view.gradient_of(node),
            "value": self._number_of(node.value),
            "gradient": self._number_of(node.grad),
        }

    def _forward(self, item: Item) -> dict[str, Any]:
        node, arrows = item.node, item.arrows
        sources = dict.fromkeys(uses[0][1].source for uses in arrows.values())
        terms = [self._term("input", source.name, source.value) for source in list(sources)[:4]]
        return {
            "phase": "forward",
            "node": item.id,
            "arrows": list(arrows),
            "title": f"{node.name} = {item.formula()}",
            "terms": [*terms, self._term("result", node.name, node.value, "→")],
            "note": ". ".join(filter(None, (inactive_fraction(node), *self.view.alerts_on(item)))),
        }

    def _seed(self) -> dict[str, Any]:
        root = self.view.root
        name = self.view.gradient_of(root)
        return {
            "phase": "backward",
            "node": self.view.item_of[root].id,
            "arrows": [],
            "title": f"{name} = 1",
            "terms": [self._term("gradient", name, root.grad)],
            "note": "The backward pass starts here: a quantity changes one for one with itself.",
            "completes": True,
        }

    def _backward(self, step: Step) -> dict[str, Any]:
        view, upstream = self.view, step.item.node
        name = view.gradient_of(step.target)
        shown = view.item_of[step.target]
        terms = []
        if upstream.grad is not None:
            terms.append(self._term("upstream", view.gradient_of(upstream), upstream.grad))
        role, sign = ("local", "×") if step.multiplies else ("operand", "")
        terms += [self._term(role, text, array, sign) for text, array in step.factors]
        terms.append(
            self._term(
                "contribution", name if step.sign == "=" else "this path", step.contribution, "→"
            )
        )
        if step.earlier is not None:
            terms.append(self._term("earlier", "earlier paths", step.earlier, "+"))
            terms.append(
                self._term("total", name + " so far" * (not step.is_last), step.total, "=")
            )
        elif step.is_corrected:
            terms.append(self._term("total", name, step.total, "exactly"))
        pending = (
            f"{step.target.name} is used more than once, so further contributions will add to this."
        )
        return {
            "phase": "backward",
            "node": shown.id,
            "arrows": [step.arrow],
            "title": f"{name} {step.sign} {step.formula}",
            "terms": terms,
            "note": step.note if step.is_last else pending,
            "completes": step.is_last and shown.node is step.target,
        }


def _excerpt(array: Value) -> dict[str, Any]:
    """An array as a table: its last axis gives the columns, and a vector is one column."""
    array = np.asarray(array)
    leading, width = (array.shape[:-1], array.shape[-1]) if array.ndim > 1 else (array.shape, 1)
    first = range(min(math.prod(leading), _MOST_ROWS))
    places = [tuple(map(int, np.unravel_index(row, leading))) for row in first]
    rows = [np.atleast_1d(array[place])[:_MOST_COLUMNS].astype(float) for place in places]
    return {
        "shape": array.shape,
        "places": places,
        # JSON has no NaN and no infinity, so those go as text.
        "rows": [[x if np.isfinite(x) else number(x) for x in row.tolist()] for row in rows],
        "isWhole": len(rows) * min(width, _MOST_COLUMNS) == array.size,
        "summary": ", ".join(f"{name} {number(x)}" for name, x in statistics(array).items()),
    }
