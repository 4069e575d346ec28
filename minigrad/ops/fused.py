"""An operation of many steps, whose backward pass reuses what its forward pass computed."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Sequence
from functools import partial
from operator import is_
from typing import Any, TypeAlias

from minigrad.engine import Op, Operand, Tensor, Value

# Takes the gradient of a result, and gives that of every input.
VJP: TypeAlias = Callable[[Value], Sequence[Value]]


class Memo:
    """What the rules of one call may reuse. They give the same results without it."""

    def __init__(self) -> None:
        self.inputs: Sequence[Value] = ()
        self.results: Sequence[Any] = ()  # all that the formula gave for them, but its value
        self.waiting: dict[int, Any] = {}  # for each live `g`, the gradients not yet asked for


class Fused(Op):
    """`formula(*inputs, **options)` gives the value, its VJP, and any by-products.

    It is NumPy that also runs on tensors, which is how the rules are differentiated in turn.
    """

    def __init__(self, name: str, formula: Callable[..., Any], inputs: int, **traits: Any) -> None:
        rules = (partial(self._rule, position) for position in range(inputs))
        super().__init__(name, self._forward, *rules, **traits)
        self.formula = formula

    def __call__(self, *operands: Operand, **options: Any) -> Tensor:
        """Compute the result, and record it if any input requires a gradient."""
        return self.with_by_products(*operands, **options)[0]  # type: ignore[no-any-return]

    def with_by_products(self, *operands: Operand, **options: Any) -> tuple[Any, ...]:
        """The result, and after it the formula's by-products, which have no gradient."""
        out = self.apply(operands, options | {"memo": (memo := Memo())})
        by_products = memo.results[1:]
        if not out.node.tracked:
            memo.inputs = memo.results = ()
        return out, *by_products

    def _forward(self, *inputs: Value, memo: Memo, **options: Any) -> Value:
        value, *memo.results = self.formula(*inputs, **options)
        memo.inputs = inputs
        return value

    def _rule(
        self, position: int, g: Value, out: Value, *inputs: Value, memo: Memo, **options: Any
    ) -> Value:
        waiting, key = memo.waiting, id(g)
        given, gradients, _ = waiting.get(key, ((), {}, None))
        if position not in gradients or not _are_same(inputs, given):
            is_known = _are_same(inputs, memo.inputs)
            vjp = memo.results[0] if is_known else self.formula(*inputs, **options)[1]
            gradients = dict(enumerate(vjp(g)))
            if len(gradients) > 1:  # the other rules are about to be called with the same `g`
                waiting[key] = inputs, gradients, weakref.ref(g, lambda _: waiting.pop(key, None))
        return gradients.pop(position)


def _are_same(these: Sequence[Value], those: Sequence[Value]) -> bool:
    return len(these) == len(those) and all(map(is_, these, those))
