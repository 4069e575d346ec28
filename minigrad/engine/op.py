"""An operation computes a value with NumPy, and records how, so that it can be differentiated."""

from collections.abc import Callable, Container, Sequence
from functools import lru_cache
from typing import Any, TypeAlias

from .arrays import Value, copy_in, refuse_column_with_vector
from .node import NO_OPTIONS, Node, leaf, next_order
from .recording import RECORDING
from .tensor import Operand, Tensor

Rule: TypeAlias = Callable[..., Value]
Text: TypeAlias = str | Callable[..., str | None] | None
_number = lru_cache(256, typed=True)(leaf)  # nodes never change, so one 2 will do for all


class Hooks:
    """Where autodiff/ plugs in. The engine runs without it."""

    constant: Callable[[Any], Node] = lambda given: leaf(copy_in(given))
    rewrite: Callable[[Node], None]  # may give a new node a value, a `form` and an `exact` twin
    sources: Container["Op"] = ()  # the operations at which forms begin


class Op:
    """A differentiable operation: a NumPy `forward`, and one backward rule for each input.

    A rule takes `(g, out, *inputs, **options)`, where `g` is the gradient of the result `out`,
    and returns the gradient of its input. An input whose rule is None gets no gradient.

    `text` is what pictures show for each rule: the local derivative ("1 / x") or, if it names `g`,
    the whole rule ("g @ b.T"). `elementwise` says that each element of the result depends on the
    matching input elements alone, and `selects` that the operation leaves some elements unused.
    """

    def __init__(
        self,
        name: str,
        forward: Callable[..., Value],
        *rules: Rule | None,
        text: Text | tuple[Text, ...] = None,
        elementwise: bool = False,
        selects: bool = False,
    ) -> None:
        self.name, self.forward, self.rules = name, forward, rules
        self.texts = text if isinstance(text, tuple) else (text,) * len(rules)
        self.elementwise, self.selects = elementwise, selects

    def __repr__(self) -> str:
        return f"Op({self.name!r})"

    def __call__(self, *operands: Operand, **options: Any) -> Tensor:
        """Compute the result, and record it if any input requires a gradient."""
        return self.apply(operands, options)

    def apply(self, operands: Sequence[Any], options: dict[str, Any] = NO_OPTIONS) -> Tensor:
        """The same as calling the operation, without the cost of unpacking arguments."""
        inputs, values = [], []
        tracked, has_form, axes = False, self in Hooks.sources, 0
        for x in operands:
            if isinstance(x, Tensor):
                node = x._node if x._view is None else x.node
            elif type(x) is float or type(x) is int:
                inputs.append(_number(x))
                values.append(x)  # as an array it would promote float32 to float64
                continue
            else:
                node = Hooks.constant(x)
            inputs.append(node)
            values.append(node.value)
            axes += node.value.ndim
            tracked = tracked or node.tracked
            has_form = has_form or node.form is not None
        if axes >= 3 and self.elementwise:
            refuse_column_with_vector(values)

        node = Node()
        node.tracked = tracked = RECORDING.get() if tracked and self.rules else False
        node.op, node.inputs, node.options = self, inputs, options
        node.saved = saved = tuple(values)
        node.value = node.tag = node.form = node.exact = node.origin = None
        if has_form:
            Hooks.rewrite(node)
        if node.value is None:
            node.value = self.forward(*saved, **options) if options else self.forward(*saved)
        node.order = next_order()
        if not tracked:  # a constant keeps no history
            node.op, node.inputs, node.saved = None, (), ()
            if type(node.value) in (float, int):
                node.value = copy_in(node.value)
        return Tensor.of(node)

    def evaluate(self, *inputs: Value, **options: Any) -> Value:
        """Use this operation inside a rule: arrays give an array, and tensors a tensor."""
        for x in inputs:
            if isinstance(x, Tensor):
                return self.apply(inputs, options)
        return self.forward(*inputs, **options)
