"""A derivation as a module of plain NumPy."""

import ast
import inspect
import itertools
import keyword
import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from minigrad.derivation.arguments import Arguments, inside
from minigrad.derivation.notation import as_code, parsed
from minigrad.derivation.recording import NoDerivation
from minigrad.trees import Path

_MOST_EMBEDDED = 100_000
_HELPERS = {
    "sigmoid": "(z):\n    return 1 / (1 + np.exp(-z))",
    "softplus": "(z):\n    return np.logaddexp(0, z)",
    "relu": "(z):\n    return np.maximum(z, 0)",
    "softmax": """(z, axis=None):
    e = np.exp(z - np.max(z, axis=axis, keepdims=True))
    return e / np.sum(e, axis=axis, keepdims=True)""",
    "log_softmax": """(z, axis=None):
    z = z - np.max(z, axis=axis, keepdims=True)
    return z - np.log(np.sum(np.exp(z), axis=axis, keepdims=True))""",
    "logsumexp": """(z, axis=None, keepdims=False):
    return np.logaddexp.reduce(z, axis=axis, keepdims=keepdims)""",
    "scatter": """(g, index, shape):
    total = np.zeros(shape)
    np.add.at(total, index, g)
    return total""",
    "assign": """(x, index, value):
    x = np.array(x, float)
    x[index] = value
    return x""",
}
_BUILT_IN = ("int", "bool", "ValueError")
_OPERATIONS = (ast.BinOp, ast.UnaryOp, ast.Compare, ast.Call)


class _Code(str):
    """Text that stands for itself in the repr of a signature or a container."""

    __repr__ = str.__str__


def literal(x: Any) -> str:
    """Python for a value."""
    if isinstance(x, np.ndarray):
        if x.size > _MOST_EMBEDDED:
            raise NoDerivation(f"f reads an array of shape {x.shape} from outside: pass it to f")
        with np.printoptions(threshold=sys.maxsize, floatmode="unique", linewidth=96):
            return re.sub(r"\b(nan|inf)\b", r"np.\1", f"np.array({np.array2string(x, separator=', ', prefix='np.array(')})")
    if inside(x) is not None:
        return _nested(x, (), lambda path, item: literal(item))
    x = x.item() if isinstance(x, np.generic) else x
    return f"float({str(x)!r})" if isinstance(x, float) and not np.isfinite(x) else repr(x)


def _nested(tree: Any, path: Path, write: Any) -> str:
    if (items := inside(tree)) is None:
        return write(path, tree)  # type: ignore[no-any-return]
    found = {key: _Code(_nested(x, (*path, key), write)) for key, x in items}
    return repr(found if isinstance(tree, dict) else (list if isinstance(tree, list) else tuple)(found.values()))


def access(path: Path) -> str:
    """Python for one argument, such as params['W']."""
    return str(path[0]) + "".join(f"[{key!r}]" for key in path[1:])


def identifier(name: str, taken: set[str]) -> str:
    """A variable's name that is close to `name`, and is then taken too."""
    name = re.sub(r"\W", "_", unicodedata.normalize("NFKC", name))
    name = name if name.isidentifier() else f"x_{name}" if name.isascii() else "x"
    while name in taken or keyword.iskeyword(name) or name in (*_HELPERS, *_BUILT_IN, "np", "check"):
        name += "_"
    taken.add(name)
    return name


def module(
    arguments: Arguments,
    slots: Mapping[Path, str],
    names: dict[str, str],
    constants: Mapping[str, Any],
    sizes: Mapping[str, str],
    lines: Sequence[tuple[str, str]],
    results: Mapping[Path, str],
    shapes: Mapping[Path, str],
    assumed: Sequence[Path],
) -> str:
    """`lines` give formulas to slots, for which `names` has the variables."""
    taken = set(names.values()) | set(arguments.tree)
    body = []
    for slot, tree in _shared(lines):
        if slot not in names:
            names[slot] = identifier(f"t{next(i for i in itertools.count(1) if f't{i}' not in taken)}", taken)
        body.append((slot, ast.unparse(tree)))
    used = set(re.findall(r"\w+", " ".join(formula for _, formula in body)))
    code = {name: f"np.{name}" for name in used - {*_HELPERS, *_BUILT_IN}} | names
    parameters = ", ".join(arguments.tree)
    steps = [f"check({parameters})"]
    steps += [f"{names[slot]} = {access(path)}" for path, slot in slots.items() if path[1:] and slot in used]
    steps += [f"{names[slot]} = {size}" for slot, size in sizes.items() if slot in used]
    steps += [f"{names[slot]} = {as_code(formula, code)}" for slot, formula in body]
    returned = [_nested(x, path, lambda way, _: names[results[way]]) for path, x in arguments.chosen]
    steps.append(f"return {', '.join(returned)}" + "," * (len(returned) == 1 and not arguments.is_single))

    wanted = {f"np.shape({access(path)})": shape for path, shape in shapes.items()}
    conditions = {
        f"{access(path)} != {literal(x)}" if x is not None else f"{access(path)} is not None": f"{access(path)} = {x!r}"
        for path, x in arguments.fixed.items()
    } | {
        f"not np.allclose(np.sum({access(path)}, axis=-1), 1)": f"rows of {access(path)} that add up to 1"
        for path in assumed
    }
    checks = ['"""Refuse arguments for which the derivation is not known to hold."""']
    checks += [f"{names[slot]} = {size}" for slot, size in sizes.items()]
    conditions = {f"{found} != {shape}": f"{found[9:-1]} of shape {shape}" for found, shape in wanted.items()} | conditions
    for condition, what in conditions.items():
        checks += [f"if {condition}:", f"    raise ValueError({'this gradient is for ' + what!r})"]

    plain = [
        p.replace(annotation=p.empty, default=p.default if p.default is p.empty else _Code(literal(p.default)))
        for p in arguments.signature.parameters.values()
    ]
    blocks = ["\n".join(["import numpy as np", *(f"\n{names[slot]} = {literal(x)}" for slot, x in constants.items() if slot in used)])]
    blocks += [f"def {name}{text}" for name, text in _HELPERS.items() if name in used]
    blocks.append("\n    ".join([f"def gradient{inspect.Signature(plain)}:", *steps]))
    blocks.append("\n    ".join([f"def check({parameters}):", *checks]))
    return "\n\n\n".join(blocks) + "\n"


def _shared(lines: Sequence[tuple[str, str]]) -> list[tuple[str, ast.expr]]:
    """`lines`, with one more for each part that they would compute twice."""
    trees, uses = [(slot, parsed(formula)) for slot, formula in lines], Counter[str]()

    def parts(node: ast.AST) -> Iterator[str]:
        is_work = isinstance(node, _OPERATIONS) and "id='x" in (key := ast.dump(node))
        if is_work:
            yield key
        if not is_work or uses[key] == 1:
            for child in ast.iter_child_nodes(node):
                yield from parts(child)

    for _, tree in trees:
        for key in parts(tree):
            uses[key] += 1
    found: list[tuple[str, ast.expr]] = []
    slots: dict[str, str] = {}

    class Share(ast.NodeTransformer):
        def visit(self, node: Any, slot: str = "") -> Any:
            key = ast.dump(node)
            if key in slots:
                node = ast.Name(slots[key])
                found.extend([(slot, node)] * bool(slot))
                return node
            self.generic_visit(node)
            if not slot and uses[key] < 2:
                return node
            slot = slot or f"shared{len(found)}"
            found.append((slot, node))
            if uses[key]:
                slots[key] = slot
            return ast.Name(slot)

    for slot, tree in trees:
        Share().visit(tree, slot)
    return found


def words(formula: str) -> list[str]:
    """The slots and the functions in a formula."""
    return re.findall(r"\w+", formula)
