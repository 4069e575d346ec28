"""Both passes as one list of steps. The backward pass is the declared rules, run on tensors."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from minigrad.derivation.constants import evaluated, origin_of
from minigrad.derivation.notation import has_operator
from minigrad.derivation.recording import MOST_OPERATIONS, Made, NoDerivation, Recording, TooLarge
from minigrad.engine import Node, Op, Tensor, Value, no_grad, sigmoid
from minigrad.engine.backward import Deferred, backprop, unbroadcast
from minigrad.engine.node import NO_OPTIONS, leaf
from minigrad.ops import custom
from minigrad.ops.declare import as_tensor
from minigrad.ops.reductions import unreduce

ACTIVATIONS = ("sigmoid", "softmax", "log_softmax", "relu", "tanh")
_MOVES = ("reshape", "index", "transpose", "broadcast", "copy", "identity", "cast")
# Other operations that NumPy has no name for are written as what their forward function does.
_KEPT = (*ACTIVATIONS, *_MOVES, "softplus", "logsumexp", "scatter", "assign", "norm", "inv")
_KEPT += ("solve", "det", "slogdet", "cholesky")
_DEFINITIONS = {
    "linear": "x @ y + z",
    "stacked_linear": "x @ y + z",
    "binary_cross_entropy": "-mean(y * log(x) + (1 - y) * log(1 - x))",
    "categorical_cross_entropy": "-mean(sum(y * log(x), -1))",
}
_MAKERS: dict[str, Callable[..., Value]] = {"arange": np.arange, "eye": np.eye, "tri": np.tri}
_LONGEST_RUN = 12

# Neither computes anything new. They mark a gradient, and a mask under which `out` equals `x`.
_gradient = Op("gradient", lambda g, of: g)
_select = Op("select", lambda g, mask, out, x: g * mask, elementwise=True)


@dataclass(frozen=True)
class Ref:
    """The result of an earlier step."""

    number: int


class Step(NamedTuple):
    """An operation, or one of "argument", "constant" and "gradient". Numbers are written in place."""

    op: str
    operands: tuple[Any, ...]
    options: dict[str, Any]
    shape: tuple[Any, ...]
    shapes: tuple[Any, ...] = ()  # those of the operands, unless it is elementwise
    is_mask: bool = False
    name: str = ""  # if it has a line of its own; "?" begins a name that the user did not choose


class Program:
    """`steps` compute `root` from `arguments`, and from `start` on, its gradient in `targets`."""

    def __init__(
        self,
        recording: Recording,
        root: Node,
        arguments: Mapping[Node, str],
        targets: Sequence[Node],
        outer: Mapping[str, Any],
    ) -> None:
        self.recording, self.arguments, self.outer = recording, arguments, outer
        self.steps: list[Step] = []
        self.refs: dict[Node, Any] = {}
        self.by_value: dict[int, Node] = {id(x.value): x for x in (*arguments, *recording.history)}
        self.nodes = recording.ancestors(root, arguments)
        self.made = {x: m for x in self.nodes if x not in arguments and (m := recording.made(x))}
        if len(self.made) > MOST_OPERATIONS:
            raise TooLarge
        self.stops = self._stops(root) | {x: arguments[x] for x in targets}
        with recording.of_rules(), no_grad(), np.errstate(all="ignore"):
            for node in (*arguments, *self.nodes):
                self.ref(node)
            self.root, self.start = self.ref(root), len(self.steps)
            found = self._backward(root, targets)
            self.results = [self.ref(self._marked(found.get(x), x).node) for x in targets]

    def _stops(self, root: Node) -> dict[Node, str]:
        """The nodes with a line of their own: the user's, and those that a reader needs."""
        uses = Counter(x for made in self.made.values() for x in set(made.inputs))
        logits = {made.inputs[0] for made in self.made.values() if made.op.name in ACTIVATIONS}
        stops, runs = {}, Counter[Node]()
        for node, (op, inputs, _) in self.made.items():
            runs[node] = 1 + sum(runs[x] for x in inputs if x not in stops)
            if node is root:
                stops[node] = "?L"
            elif name := (node.tag and node.tag.name) or self.recording.names.get(node):
                stops[node] = name
            elif node.tracked and op.name in ACTIVATIONS:
                stops[node] = "?p" if op.name in ("sigmoid", "softmax") else "?a"
            elif node.tracked and op.name not in (*_MOVES, "negative") and node in logits:
                stops[node] = "?z"
            elif runs[node] * uses[node] ** 2 > _LONGEST_RUN:
                stops[node] = "?t"
        return stops

    def _backward(self, root: Node, targets: Sequence[Node]) -> dict[Node, Tensor]:
        wanted = set(targets)
        for node, made in self.made.items():
            if node.tracked and not wanted.isdisjoint(made.inputs):
                wanted.add(node)
        largest: dict[Node, float] = {}  # of all that was added up to give each gradient

        def vjp(node: Node, g: Tensor) -> list[tuple[Node, Tensor]]:
            if node not in self.made or self._cancels(node, g, largest.get(node, 0)):
                return []
            g = self._marked(g, node) if node in self.stops and node is not root else g
            op, inputs, _ = made = self.made[node]
            contributions = []
            for i, x in enumerate(inputs):
                if x in wanted and op.rules[i]:
                    found = _contribution(made, i, g, Tensor.of(node))
                    largest[x] = max(largest.get(x, 0), np.abs(found.node.value).max(initial=0))
                    contributions.append((x, unbroadcast(found, x.value)))
                    self.ref(contributions[-1][1].node)  # now, so that recursion stays shallow
            return contributions

        return backprop(root, Tensor(np.ones_like(root.value)), vjp) if root in wanted else {}

    def _cancels(self, node: Node, g: Tensor, largest: float) -> bool:
        """Whether it is the max(z) of exp(z − max(z)), which changes nothing but the rounding."""
        while node in self.made and self.made[node].op.name in _MOVES:
            node = self.made[node].inputs[0]
        is_max = node in self.made and self.made[node].op.name == "max"
        return is_max and bool(np.abs(g.node.value).max() < 1e-10 * largest)

    def _marked(self, g: Tensor | None, node: Node) -> Tensor:
        return _gradient(np.zeros_like(node.value) if g is None else g, Tensor.of(node))

    def ref(self, node: Node) -> Any:
        """The step that computes `node`, or its number."""
        if node not in self.refs:
            self.refs[node] = self._new(node)
        return self.refs[node]

    def _add(self, op: str, value: Value, *operands: Any, name: str = "", options: dict[str, Any] = NO_OPTIONS, each: bool = False) -> Ref:
        shapes = [self.steps[x.number].shape if isinstance(x, Ref) else () for x in operands]
        is_mask = value.dtype == bool
        self.steps.append(Step(op, operands, options, value.shape, () if each else tuple(shapes), is_mask, name))
        return Ref(len(self.steps) - 1)

    def _new(self, node: Node) -> Any:
        name = self.stops.get(node, "")
        if node in self.arguments:
            return self._add("argument", node.value, name=self.arguments[node])
        if (made := self.recording.made(node)) is None:
            return self._constant(node.value, (node.tag and node.tag.name) or "")
        if (expanded := self._expanded(made)) is not None:
            return self._add("identity", node.value, self.ref(expanded), name=name)
        operands = [self.ref(x) for x in made.inputs if made.op.name != "slogdet" or x.value.ndim > 1]
        options = {key: self._option(x) for key, x in made.options.items() if key != "memo"}
        op = "?" * (type(made.op) is custom.Op) + made.op.name  # a user's "log" is not NumPy's
        return self._add(op, node.value, *operands, name=name, options=options, each=made.op.elementwise)

    def _expanded(self, made: Made) -> Node | None:
        """An operation that has no formula of its own, as the operations in its forward function."""
        op, inputs = made.op, list(map(_operand, made.inputs))
        if type(op) is not custom.Op:
            if op.name in _DEFINITIONS:
                return evaluated(_DEFINITIONS[op.name], **dict(zip("xyz", inputs, strict=False))).node  # type: ignore[no-any-return]
            if op.name in _KEPT or has_operator(op.name) or hasattr(np, op.name) or not op.rules:
                return None
        try:
            out: Node = op.forward(*inputs, **made.options).node
        except (TypeError, ValueError, AttributeError):  # it needs real arrays
            return None
        again = self.recording.made(out)
        return out if again and again.op is not op else None

    def _option(self, x: Any) -> Any:
        if isinstance(x, tuple | list):
            return tuple(map(self._option, x))
        if isinstance(x, np.ndarray):  # an index
            return self.ref(self.by_value[id(x)]) if id(x) in self.by_value else self._constant(x)
        return x.item() if isinstance(x, np.generic) else x

    def _constant(self, value: Value, name: str = "") -> Any:
        """The step for numbers that came with no history."""
        if not np.ndim(value):
            return np.asarray(value).item()
        for key, x in self.outer.items():
            if type(x) is np.ndarray and np.array_equal(x, value):
                return self._add("constant", value, name=key, options={"value": x})
        if value.size and np.all(value == value.flat[0]) and value.dtype != bool:
            return self._add("broadcast", value, value.flat[0].item())
        for op, make in _MAKERS.items():
            n = max(value.shape)
            if value.size == n ** (1 if op == "arange" else 2) and np.array_equal(make(n), value.squeeze()):
                made = self._add(op, make(n), options={"N": n})
                return self._cast(self._add("reshape", value, made), make(n), value)
        known = {x: x.value for x in self.refs if x in self.arguments or x in self.made}
        if origin := origin_of(value, known | dict(self.outer)):  # type: ignore[operator]
            formula, key = origin
            x = Tensor.of(key if isinstance(key, Node) else leaf(self.outer[key]))
            self.by_value[id(x.node.value)] = x.node
            found = evaluated(formula, x=x, eye=lambda k: Tensor(np.eye(k))).node
            return self._cast(self._add("reshape", value, self.ref(found)), found.value, value)
        return self._add("constant", value, name=name or "?c", options={"value": value})

    def _cast(self, step: Ref, found: Value, value: Value) -> Ref:
        """An index or a condition must keep its type."""
        kind = value.dtype.kind
        if kind in ("f", found.dtype.kind):
            return step
        return self._add("astype", value, step, options={"dtype": bool if kind == "b" else int}, each=True)


def _operand(x: Node) -> Any:
    return x.value if type(x.value) in (int, float) else Tensor.of(x)


def _contribution(made: Made, i: int, g: Tensor, out: Tensor) -> Any:
    """By the rule's text, which is the rule as on paper, or else by the rule itself."""
    op, inputs, options = made.op, list(map(_operand, made.inputs)), made.options
    rule: Any = op.rules[i]
    text = op.texts[i]
    text = text(*(x.value for x in made.inputs), **options) if callable(text) else text
    # The texts of these leave out what their rules do about ties and unused elements.
    if text is None or type(op) is custom.Op or op.name in ("where", "max", "min"):
        try:
            found = rule(g, out, *inputs, **options)
        except (TypeError, ValueError, AttributeError) as error:
            raise NoDerivation(f"the operation {op.name!r} has no formula: {error}") from error
        return as_tensor(found.total() if isinstance(found, Deferred) else found)
    keys, is_whole = rule.__code__.co_varnames, "g" in compile(text, "", "eval").co_names
    if "keepdims" in options:
        g, out = (unreduce(x, inputs[0], options["axis"]) for x in (g, out))
    found = evaluated(text, sigmoid=sigmoid, **dict(zip(keys, (g, out, *inputs), strict=False)))
    if is_whole:
        return found
    found = _select(g, found, out, inputs[i]) if op.selects else g * found
    return np.broadcast_to(found, np.broadcast_shapes(found.shape, inputs[i].shape))
