"""Reading a student's file, and looking in it for ways round the derivation."""

import ast
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from pathlib import Path

import numpy as np

LIBRARIES, FINITE_DIFFERENCES = SHORTCUTS = ("libraries", "finite differences")
LARGEST_FILE = 200_000  # bytes

_IMPORTS = ast.Import, ast.ImportFrom, ast.Call
_NUMPY = set(dir(np))

# These would do the exercise for the student.
_BANNED = {
    *("minigrad", "torch", "jax", "autograd", "mygrad", "micrograd", "tinygrad", "tensorflow"),
    *("keras", "sympy", "numdifftools", "scipy", "sklearn"),
}


def read_source(path: Path, largest: int = LARGEST_FILE) -> str:
    """The text of a Python file.

    Python source is UTF-8, so nothing is guessed: a guess can garble a name such as ŷ, while
    another code page garbles only comments. Notepad and PowerShell also write UTF-16, with a mark.
    """
    if path.stat().st_size > largest:
        raise ValueError(f"{path.name} is larger than {largest // 1000:,} kB")
    is_utf16 = path.read_bytes().startswith((BOM_UTF16_LE, BOM_UTF16_BE))
    return path.read_text(encoding="utf-16" if is_utf16 else "utf-8-sig", errors="replace")


def shortcuts(tree: ast.Module, name: str) -> Iterator[tuple[str, int]]:
    """Each shortcut, with its line, in the code that `name` depends on.

    The rest of the file is free, so students can test their own answers as they like.
    """
    for _, nodes in dependencies(tree, name):
        for node in nodes:
            if isinstance(node, _IMPORTS) and _BANNED & _packages_imported(node):
                yield LIBRARIES, node.lineno
        yield from ((FINITE_DIFFERENCES, node.lineno) for node in _difference_quotients(nodes))


def dependencies(tree: ast.Module, name: str) -> Iterator[tuple[str, list[ast.AST]]]:
    """`name` and each global that it uses, with the nodes of a statement that binds it."""
    definitions: dict[str, list[ast.AST]] = {}
    for defined, statement in _definitions(tree):
        definitions.setdefault(defined, []).append(statement)
    waiting, seen = [name], {name}
    while waiting:
        for statement in definitions.get(name := waiting.pop(), ()):
            yield name, (nodes := list(ast.walk(statement)))
            used = {node.id for node in nodes if isinstance(node, ast.Name)}
            used = used - seen - _locals(statement, nodes)
            seen |= used
            waiting += sorted(used)


def _definitions(block: ast.AST) -> Iterator[tuple[str, ast.AST]]:
    """Each global name, with a statement that binds it."""
    for node in ast.iter_child_nodes(block):
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name, node
        elif isinstance(node, ast.Import):
            for alias in node.names:
                alone = ast.copy_location(ast.Import([alias]), node)
                yield alias.asname or alias.name.partition(".")[0], alone
        elif isinstance(node, ast.ImportFrom):
            yield from ((alias.asname or alias.name, node) for alias in node.names)
        elif isinstance(node, ast.Assign):
            yield from ((target.id, node) for target in node.targets if type(target) is ast.Name)
        elif isinstance(node, ast.Try | ast.ExceptHandler):
            yield from _definitions(node)


def _locals(statement: ast.AST, nodes: list[ast.AST]) -> set[str]:
    if not isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return set()
    stored = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    return stored | {node.arg for node in nodes if isinstance(node, ast.arg)}


def _packages_imported(node: ast.AST) -> set[str]:
    match node:
        case ast.Import(aliases):
            return {alias.name.partition(".")[0] for alias in aliases}
        case ast.ImportFrom(str(module)) | ast.Call(
            ast.Name("__import__" | "import_module") | ast.Attribute(attr="import_module"),
            [ast.Constant(str(module)), *_],
        ):
            return {module.partition(".")[0]}
    return set()


def _difference_quotients(nodes: list[ast.AST]) -> Iterator[ast.BinOp]:
    """Each (f(…) − f(…)) / h, where h is small or nudges something, and each f(…).imag / h."""
    divisions = [x for x in nodes if isinstance(x, ast.BinOp) and isinstance(x.op, ast.Div)]
    held = {
        target.id: _own_function(node.value)
        for node in nodes
        if isinstance(node, ast.Assign) and isinstance(target := node.targets[0], ast.Name)
    }
    # What each numerator holds is found once, from the leaves up: a / b / c / … nests deeply.
    inside: dict[ast.AST, set[str]] = {}
    for division in reversed(divisions):
        above = inside[division.left] = set()
        waiting: list[ast.AST] = [division.left]
        while waiting:
            node = waiting.pop()
            if (marks := None if node is division.left else inside.get(node)) is None:
                marks = _marks(node, held)
                waiting += ast.iter_child_nodes(node)
            above |= marks | ({"called twice"} if (above & marks) - {"-", ".imag"} else set())
    differences = [x for x in divisions if {"-", "called twice"} <= inside[x.left]]
    nudges = {name for node in nodes for name in _added_names(node)} if differences else set()
    yield from (x for x in differences if _is_step(x.right, nudges))
    yield from (x for x in divisions if ".imag" in inside[x.left])


def _marks(node: ast.AST, held: dict[str, str | None]) -> set[str]:
    """A subtraction, an imaginary part, or the name of the function whose result this is."""
    if own := held.get(node.id) if isinstance(node, ast.Name) else _own_function(node):
        return {own}
    is_imaginary = isinstance(node, ast.Attribute) and node.attr == "imag"
    return {"-"} if isinstance(node, ast.Sub) else {".imag"} if is_imaginary else set()


def _own_function(node: ast.AST) -> str | None:
    """The name that `node` calls, unless it is NumPy's or Python's: that makes a formula."""
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
        return None if node.func.id in _NUMPY or node.func.id == "len" else node.func.id
    return None


def _added_names(node: ast.AST) -> list[str]:
    """The h of x + h, x += h and x + h * e."""
    if not (isinstance(node, ast.BinOp | ast.AugAssign) and isinstance(node.op, ast.Add)):
        return []
    term = node.right if isinstance(node, ast.BinOp) else node.value
    is_product = isinstance(term, ast.BinOp) and isinstance(term.op, ast.Mult)
    factors = ast.iter_child_nodes(term) if is_product else [term]
    return [factor.id for factor in factors if isinstance(factor, ast.Name)]


def _is_step(divisor: ast.AST, nudges: set[str]) -> bool:
    names = {node.id for node in ast.walk(divisor) if isinstance(node, ast.Name)}
    numbers = [node.value for node in ast.walk(divisor) if isinstance(node, ast.Constant)]
    return names <= nudges if names else any(type(n) is float and n < 0.1 for n in numbers)
