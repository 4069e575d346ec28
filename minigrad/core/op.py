"""An operation computes a value with NumPy, and records how, so that it can be undone."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from minigrad.core.arrays import Operand, Value, copy_in, refuse_column_with_vector
from minigrad.core.recording import RECORDING
from minigrad.core.tensor import Tensor, next_order

Rule: TypeAlias = Callable[..., Value]
Text: TypeAlias = str | Callable[..., str | None] | None

_new_tensor = Tensor.__new__


class Op:
    """A differentiable operation: a NumPy `forward`, and one rule for each input.

    A rule takes `(g, out, *inputs, **options)`, where `g` is the gradient of the result `out`,
    and returns the gradient of its input. Written in plain NumPy, it runs on tensors as well,
    which gives higher derivatives. An input whose rule is None gets no gradient.

    `text` is what pictures show for each rule, in the rule's own names: the local derivative
    ("1 / x") or, if it names `g`, the whole rule ("g @ b.T"). It may be a function of the inputs.
    `elementwise` says that each element of the result depends on the matching input elements alone.
    `selects` says that the operation picks among its inputs' elements, leaving others unused.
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
        # Hooks that keep log(sigmoid(z)) and its like exact: see ops/stable.py.
        self.always_hooked = False  # otherwise, only when an input has a form
        self.describe: Callable[..., Any] | None = None
        self.shortcut: Callable[..., Tensor | None] | None = None

    def __repr__(self) -> str:
        return f"Op({self.name!r})"

    def __call__(self, *inputs: Operand, **options: Any) -> Tensor:
        """Compute the result, and record it if any input requires a gradient."""
        return self.apply(inputs, options)

    def apply(self, inputs: Sequence[Any], options: dict[str, Any]) -> Tensor:
        """The same as calling the operation, without the cost of unpacking arguments."""
        values = []
        tracked, hooked, axes = False, self.always_hooked, 0
        for x in inputs:
            if isinstance(x, Tensor):
                value = x._value if x._loan is None else x._snapshot()
                axes += value.ndim
                if x._tracked:
                    tracked = True
                if x.form is not None:
                    hooked = True
            elif type(x) is float or type(x) is int:
                value = x  # as an array it would promote float32 to float64
            else:
                value = copy_in(x)
                axes += value.ndim
            values.append(value)
        if axes >= 3 and self.elementwise:
            refuse_column_with_vector(values)

        exact = self.shortcut(*inputs, **options) if hooked and self.shortcut else None
        out = _new_tensor(Tensor)
        out._value = self.forward(*values, **options) if exact is None else exact._value
        out.order = next_order()
        out._grad = out.name = out._loan = out.form = out.written = out.scope = None
        if tracked and self.rules and RECORDING.get():
            out._tracked = True
            out.op, out.inputs, out.saved, out.options = self, inputs, tuple(values), options
        else:
            out._tracked, out.op = False, None
            if type(out._value) in (float, int):  # every input was a Python number
                out._value = copy_in(out._value)

        if exact is not None:
            exact.written = out if exact._tracked else None
            return exact
        if hooked and self.describe:
            out.form = self.describe(*inputs, **options)
        return out

    def evaluate(self, *inputs: Value, **options: Any) -> Value:
        """Use this operation inside a rule: arrays give an array, and tensors a tensor."""
        for x in inputs:
            if isinstance(x, Tensor):
                return self.apply(inputs, options)
        return self.forward(*inputs, **options)
