"""Reading a student's file, and looking in it for ways round the derivation."""

import ast
from collections.abc import Iterator
from pathlib import Path

LIBRARIES, FINITE_DIFFERENCES = SHORTCUTS = ("libraries", "finite differences")
LARGEST_FILE = 200_000  # bytes

# These would do the exercise for the student.
_BANNED = {
    *("minigrad", "torch", "jax", "autograd", "mygrad", "micrograd", "tinygrad", "tensorflow"),
    *("keras", "sympy", "numdifftools", "scipy", "sklearn"),
}


def read_source(path: Path) -> str:
    """The text of a Python file, in whatever encoding and line endings an editor saved it."""
    from charset_normalizer import from_bytes

    if path.stat().st_size > LARGEST_FILE:
        raise ValueError(f"{path.name} is larger than {LARGEST_FILE // 1000} kB")
    text = from_bytes(path.read_bytes(), threshold=1).best()
    if text is None:
        raise ValueError(f"{path.name} is not a text file")
    return str(text).replace("\r\n", "\n").replace("\r", "\n")


def shortcuts(tree: ast.Module, name: str) -> Iterator[tuple[str, int]]:
    """Each shortcut, with its line, in the code that `name` depends on.

    The rest of the file is free, so students can test their own answers as they like.
    """
    definitions: dict[str, list[ast.AST]] = {}
    for defined, statement in _definitions(tree):
        definitions.setdefault(defined, []).append(statement)
    waiting, seen = [name], {name}
    while waiting:
        for statement in definitions.get(waiting.pop(), ()):
            nodes = list(ast.walk(statement))
            for node in nodes:
                if isinstance(node, ast.Import | ast.ImportFrom) and _is_banned(node):
                    yield LIBRARIES, node.lineno
                elif isinstance(node, ast.BinOp) and _is_difference_quotient(node, nodes):
                    yield FINITE_DIFFERENCES, node.lineno
            used = {node.id for node in nodes if isinstance(node, ast.Name)}
            used -= seen | _locals(statement, nodes)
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


def _is_banned(node: ast.Import | ast.ImportFrom) -> bool:
    modules = [a.name for a in node.names] if isinstance(node, ast.Import) else [node.module or ""]
    return any(module.partition(".")[0] in _BANNED for module in modules)


def _is_difference_quotient(node: ast.BinOp, around: list[ast.AST]) -> bool:
    """Whether `node` is (f(…) − f(…)) / h, or f(…).imag / h, where h also nudges something."""
    if not isinstance(node.op, ast.Div):
        return False
    above = [n for part in ast.walk(node.left) for n in (part, *_values_of(part, around))]
    called = [ast.unparse(call.func) for call in set(above) if isinstance(call, ast.Call)]
    own = [name for name in called if "." not in name]  # (exp(x) − exp(−x)) / … is a formula
    subtracts = any(isinstance(n, ast.BinOp) and isinstance(n.op, ast.Sub) for n in above)
    if any(isinstance(n, ast.Attribute) and n.attr == "imag" for n in above):
        return True
    return subtracts and len(set(own)) < len(own) and _is_step(node.right, around)


def _values_of(part: ast.AST, around: list[ast.AST]) -> list[ast.AST]:
    """The calls whose results were assigned to the name `part`."""
    if not isinstance(part, ast.Name):
        return []
    calls = [n for n in around if isinstance(n, ast.Assign) and isinstance(n.value, ast.Call)]
    return [n.value for n in calls if ast.unparse(n.targets[0]) == part.id]


def _is_step(divisor: ast.AST, around: list[ast.AST]) -> bool:
    """Whether `divisor` is a small number, or a multiple of a name that is added to something."""
    leaves = [n for n in ast.walk(divisor) if isinstance(n, ast.Name | ast.Constant)]
    if any(
        isinstance(n, ast.Constant) and type(n.value) is float and n.value < 0.1 for n in leaves
    ):
        return True
    names = {n.id for n in leaves if isinstance(n, ast.Name)}
    added = [
        n.right if isinstance(n, ast.BinOp) else n.value
        for n in around
        if isinstance(n, ast.BinOp | ast.AugAssign) and isinstance(n.op, ast.Add)
    ]
    nudges = {n.id for term in added for n in _factors(term) if isinstance(n, ast.Name)}
    return len(names) == 1 and names <= nudges


def _factors(term: ast.AST) -> list[ast.AST]:
    is_product = isinstance(term, ast.BinOp) and isinstance(term.op, ast.Mult)
    return list(ast.iter_child_nodes(term)) if is_product else [term]
