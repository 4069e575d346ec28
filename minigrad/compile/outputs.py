"""What a traced call changed and returned, as results of its program and stores of its script."""

from __future__ import annotations

from itertools import product
from typing import Any, NoReturn

import numpy as np

from minigrad.autodiff.forms import recorded
from minigrad.compile.inputs import Buffer, Inputs, Restart, title_of
from minigrad.compile.program import Node, Place
from minigrad.compile.sandbox import Change
from minigrad.compile.tracer import Traced
from minigrad.copies import PLAIN
from minigrad.engine import Tensor, Value
from minigrad.engine.node import leaf
from minigrad.ops.custom import Op
from minigrad.ops.declare import holding
from minigrad.ops.views import shares_memory
from minigrad.standins.refusals import refuse


def _no_graph(*args: Any) -> NoReturn:
    raise RuntimeError("a step under mg.jit keeps no graph: call backward() inside the step")


_SPENT = Op("jit", _no_graph, _no_graph)
_BELOW = [leaf(np.float64(0), True)]


def spent(value: Value) -> Tensor:
    """A step's loss. Like the real one it is tracked, so that no gradient is lost unseen."""
    return Tensor.of(recorded(_SPENT, _BELOW, value))


class Outputs:
    """Completes the program and the script of `inputs`, once the call has returned `result`."""

    def __init__(self, inputs: Inputs, result: Any) -> None:
        self.inputs, self.script, self.program = inputs, inputs.script, inputs.program
        self.writes: list[tuple[Node, Value]] = [
            (node, x) for node, x in inputs.places if x.view.node is not node
        ]
        self.has_gradients = False
        self._store_arrays()
        self._store_tensors()
        for bundle, twin in inputs.bundles:
            self._store_bundle(bundle, twin)
        for change in inputs.changes():
            self._store_member(change)
        self.script.result = self._spelt(result)
        self._write()

    def _output(self, slot: Any, value: Value, name: str = "out") -> Buffer:
        """The buffer that will hold `value`. It is that of the input, if there is one there."""
        example = value.example if isinstance(value, Traced) else np.asarray(value)
        buffer = self.inputs.buffer(slot, example) if slot else Buffer(example)
        given = self.inputs.inputs.get(slot)
        if given is not None and given.buffer is buffer:
            node = given.node
        else:
            node = Traced.input(self.program, name, buffer.array, Place(buffer.array)).view.node
        self.writes.append((node, value))
        self.script.before += [f"{self.script.constant(buffer)}.last = None"] if slot else []
        return buffer

    def _fresh(self, slot: Any, value: Value, name: str = "out") -> str:
        """An expression for a copy of `value` that shares nothing."""
        buffer = self._output(slot, value, name)
        array = self.script.constant(buffer.array)
        if getattr(value, "weak", False):
            copied = f"{array}.item()"
        else:
            copied = (
                f"{array}.copy()"
                if buffer.array.ndim or (slot and slot[1] == "grad")
                else f"{array}[()]"
            )
        if not slot:
            return copied
        self.script.stores.append(f"new = {self.script.constant(buffer)}.last = {copied}")
        return "new"

    def _is_changed(self, slot: Any, value: Value) -> bool:
        given = self.inputs.inputs.get(slot)
        if given is None or value is None:
            return given is not value
        return value is not given.traced or value.view.node is not given.node

    def _store_arrays(self) -> None:
        """Arrays that were written in place."""
        script, slots = self.script, {id(x): slot for slot, x in self.inputs.inputs.items()}
        written = [x for x in self.inputs.arrays if x.traced.view.node is not x.node]
        for x in written:
            if x.buffer is None:
                self.inputs.experience.varying.add(x.path)
                raise Restart
            script.require(f"{x.variable}.flags.writeable")
            buffer = self._output(slots[id(x)], x.traced)
            script.stores.append(f"{x.variable}[...] = {script.constant(buffer.array)}")
        overlap = script.constant(np.may_share_memory)
        for x, other in product(written, self.inputs.arrays):
            if x is not other:
                script.require(f"not {overlap}({x.variable}, {other.variable})")

    def _store_tensors(self) -> None:
        script, handles = self.script, self.inputs.handles
        for v, slot, tensor, twin in handles:
            node = twin.node
            if node.op is not None or node.tracked != tensor.node.tracked:
                raise refuse("it changes whether a tensor outside it is tracked")
            is_written = slot is None or self._is_changed(slot, node.value)
            if is_written and any(shares_memory(tensor, x[2]) for x in handles if x[0] != v):
                raise refuse("it writes into a tensor that shares its numbers with another")
            if is_written and slot is not None:
                for other, *_ in handles:
                    script.checks += [f"if {v} is {other}: return MISS"] * (other != v)
                buffer = self._output(slot, node.value)
                script.stores.append(f"{v}.data = {script.constant(buffer.array)}")
            if self._is_changed(slot := (id(tensor), "grad"), grad := twin.grad):
                if isinstance(grad, Traced):
                    grad.named(f"d_{title_of(tensor)}")
                new = "None" if grad is None else self._fresh(slot, grad, "grad")
                script.stores.append(f"{v}.node.tagged().grad = {new}")
                self.has_gradients = True

    def _store_bundle(self, bundle: Any, twin: Any) -> None:
        script, b = self.script, self.script.constant(bundle)
        if twin.state.keys() != bundle.state.keys():
            raise refuse("the optimizer's state differs from step to step")
        if self._is_changed(slot := (id(bundle), "w"), weights := twin.current()):
            script.stores.append(f"{b}.bind({self._fresh(slot, weights)})")
        if self._is_changed(slot := (id(bundle), "step"), twin.step):
            self.has_gradients = True
            script.stores += [
                f"{b}.step = {self._fresh(slot, twin.step)}",
                f"{b}.state = state = {{}}",
            ]
            for key, value in twin.state.items():
                new = self._fresh((id(bundle), f"{key}_"), value)
                script.stores.append(f"state[{script.constant(key)}] = {new}")

    def _store_member(self, change: Change) -> None:
        holder, key, new = change
        script, path = self.script, self.inputs.path_of(holder, key)
        is_tensor = type(new) is Tensor and not new.requires_grad
        value = new.node.value if is_tensor else new
        if key == "bundles" or key == "_resting":
            raise refuse("the optimizer is making its state, as it does on its first step")
        is_there = (slot := (id(holder), key)) in self.inputs.inputs
        if not (is_there and isinstance(value, Traced | np.ndarray)) or isinstance(holder, type):
            raise refuse(f"it changes {path}")
        if (place := script.place(holder, key)).startswith("getattr"):
            raise refuse(f"it changes the slot {path}")
        fresh = self._fresh(slot, value, path)
        script.stores.append(f"{place} = {script.constant(holding) * is_tensor}({fresh})")

    def _spelt(self, result: Any) -> str:
        """An expression for what the call returns."""
        c = self.script.constant
        if isinstance(result, Traced | np.ndarray):
            return self._fresh(None, result)
        if isinstance(result, Tensor):
            if result.requires_grad and not (self.has_gradients and result.op):
                raise refuse("its result is tracked: call backward() inside it, or use no_grad")
            wrap = spent if result.requires_grad else holding
            return f"{c(wrap)}({self._fresh(None, result.node.value)})"
        if type(result) is dict and all(isinstance(key, PLAIN) for key in result):
            return "{" + "".join(f"{c(k)}: {self._spelt(x)}, " for k, x in result.items()) + "}"
        if type(result) in (tuple, list) or hasattr(result, "_make"):
            items = "".join(f"{self._spelt(item)}, " for item in result)
            return f"{c(getattr(result, '_make', type(result)))}(({items}))"
        if not isinstance(result, PLAIN):
            raise refuse(f"it returns a {type(result).__name__}")
        return c(result)

    def _write(self) -> None:
        """Add the writes, after copying any value that one of them would overwrite."""
        program, targets = self.program, {node for node, _ in self.writes}
        views = []
        for _, value in self.writes:
            view = value.view if isinstance(value, Traced) else program.constant(value)
            if view.node in targets:
                view = Traced.made(program, "map", "copy", [view], value.example.copy()).view
            views.append(view)
        for (node, _), view in zip(self.writes, views, strict=True):
            program.results.append(program.put(node.whole(), view))
