"""Running the steps of a `Training` as machine code, and handing back to Python when in doubt."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from minigrad import nn, optim
from minigrad.compile import cache
from minigrad.compile.program import CannotCompile
from minigrad.compile.purity import nothing_changes
from minigrad.compile.source import Listing
from minigrad.compile.storage import addresses
from minigrad.train.layout import Layout
from minigrad.train.tracing import Call, trace_epoch
from minigrad.train.training import Training

# About a tenth of a second's work between returns to Python, for the progress bar and Ctrl-C.
_PRODUCTS_AT_ONCE, _STEPS_AT_ONCE = 10**9, 2**15


class CompiledTraining:
    """The kernels for a `Training` that has taken its first step eagerly."""

    def __init__(self, training: Training) -> None:
        self.training, self.layout = training, Layout(training.optimizer)
        calls = _checked_trace(training, self.layout)
        listings = list({id(call.listing): call.listing for call in calls}.values())
        self.source = "\n\n".join(map(_annotated, listings))
        self.memories = {id(listing): listing.storage.memory() for listing in listings}
        entries = {
            id(each): (
                cache.load(each.name, each.source).address,
                self.memories[id(each)].ctypes.data,
            )
            for each in listings
        }
        table = [(*entries[id(listing)], start) for listing, start in calls]
        if training.batches > 1:
            bits = training.generator.bit_generator.ctypes
            self.shuffle = addresses(training.order.ctypes.data, bits.next_uint32, bits.state)
            table.insert(
                0, (cache.load_shared("shuffle").address, self.shuffle.ctypes.data, training.count)
            )
        self.table, self.drive = np.array(table, np.int64), cache.load_shared("drive").ctypes
        modules = [module for _, module in training.objective.model.named_modules()]
        generators = [training.generator, *(m.rng for m in modules if type(m) is nn.Dropout)]
        self.streams = [generator.bit_generator for generator in generators]

    def run(self) -> Iterator[None]:
        """Take the remaining steps, pausing now and then. Give up where a guard fails."""
        training = self.training
        products = training.batch_size * sum(p.size for p in self.layout.slots)
        stride = max(16, min(_PRODUCTS_AT_ONCE // products, _STEPS_AT_ONCE))
        while stride and training.done < training.steps:
            if self._advance(min(training.done + stride, training.steps)):
                yield
            else:
                stride //= 2
        if training.done < training.steps:
            training.step()  # if the gradient is not finite, this raises the usual error
            raise CannotCompile(
                f"step {training.done} differs from the trace: it branches another way on a "
                "tensor's value, or its gradient needs the careful pass"
            )

    def _advance(self, until: int) -> bool:
        """Go on to step `until` or, if a guard fails on the way, change nothing."""
        training, length = self.training, len(self.table)
        first, last = self._call_number(training.done), self._call_number(until)
        log = np.empty((last // length - first // length, 2, 2))
        settings = addresses(self.table.ctypes.data, length, first % length, log.ctypes.data)
        order, states = training.order.copy(), [stream.state for stream in self.streams]
        if not self.drive(self.layout.memory.ctypes.data, settings.ctypes.data, last - first):
            training.order[...] = order
            for stream, state in zip(self.streams, states, strict=True):
                stream.state = state
            self.layout.load()
            return False
        self.layout.store()
        training.done = until
        for slot, (rows, history) in enumerate(training.scored):
            loss, accuracy = (log[:, slot] / len(rows.X)).T.tolist()
            history.loss += loss
            history.accuracy += accuracy if training.objective.kind else []
        return True

    def _call_number(self, step: int) -> int:
        epoch, batch = divmod(step, self.training.batches)
        return epoch * len(self.table) + (1 + 2 * batch if batch else 0)


def _checked_trace(training: Training, layout: Layout) -> list[Call]:
    """Trace an epoch. Users' own code is traced twice and watched, in case it has a memory."""
    objective, optimizer = training.objective, training.optimizer
    if training.is_stock():
        return trace_epoch(training, layout)
    if any(
        getattr(type(optimizer), f) is not getattr(optim.Optimizer, f)
        for f in ("step", "zero_grad")
    ):
        raise CannotCompile(f"{type(optimizer).__name__} has a step of its own")
    with nothing_changes(
        {"the optimizer": optimizer, "loss": objective.loss, "model": objective.model}
    ):
        try:
            first, second = trace_epoch(training, layout), trace_epoch(training, layout)
        except CannotCompile:
            raise
        except Exception as error:  # if it is a real fault, the eager step will raise it
            raise CannotCompile(f"tracing it raised {type(error).__name__}: {error}") from error
    pairs = {id(a): (a, b) for (a, _), (b, _) in zip(first, second, strict=True)}
    if any(_fingerprint(a) != _fingerprint(b) for a, b in pairs.values()):
        raise CannotCompile("two traces of the step differ")
    return first


def _fingerprint(listing: Listing) -> tuple[str, list[bytes]]:
    return listing.source, [value.tobytes() for _, value in listing.storage.contents]


def _annotated(listing: Listing) -> str:
    numbers = "".join(f"# {name} = {value}\n" for name, value in listing.storage.numbers.items())
    return numbers + listing.source
