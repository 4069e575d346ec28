"""Common subexpressions: what several formulas repeat gets a line of its own."""

import ast
from collections import Counter
from collections.abc import Sequence
from typing import Any

from minigrad.derivation.notation import parsed

_OPERATIONS = (ast.BinOp, ast.UnaryOp, ast.Compare, ast.Call)


def shared(lines: Sequence[tuple[str, str]], fewest: int) -> list[tuple[str, str]]:
    """`lines` give formulas to slots. Each repeated part of `fewest` operations or more gets one.

    Of a tuple of equal formulas, only the first is searched.
    """
    trees = [(slot, parsed(formula)) for slot, formula in lines]
    uses = Counter[str]()
    waiting: list[ast.AST] = [x.elts[0] if isinstance(x, ast.Tuple) else x for _, x in trees]
    for node in waiting:
        key = ast.dump(node)
        size = sum(isinstance(x, _OPERATIONS) for x in ast.walk(node))
        uses[key] += isinstance(node, _OPERATIONS) and size >= fewest and "id='x" in key
        waiting += ast.iter_child_nodes(node) if uses[key] < 2 else ()
    found: list[tuple[str, str]] = []
    slots: dict[str, str] = {}

    class Share(ast.NodeTransformer):
        def visit(self, node: Any, slot: str = "") -> Any:
            key = ast.dump(node)
            node = ast.Name(slots[key]) if key in slots else self.generic_visit(node)
            if not slot and (key in slots or uses[key] < 2):
                return node
            found.append((slot := slot or f"shared{len(found)}", ast.unparse(node)))
            if uses[key]:
                slots.setdefault(key, slot)
            return ast.Name(slot)

    for slot, tree in trees:
        Share().visit(tree, slot)
    return found
