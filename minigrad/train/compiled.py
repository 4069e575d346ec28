"""Running the steps of a `Training` as machine code."""

from __future__ import annotations

from typing import Any

import numpy as np

from minigrad.compile.backends import cache, source
from minigrad.compile.backends.source import Listing
from minigrad.compile.backends.storage import addresses
from minigrad.compile.program import CannotCompile, Program
from minigrad.compile.purity import nothing_changes
from minigrad.engine import Array
from minigrad.train.layout import Layout
from minigrad.train.traced import TracedTraining
from minigrad.train.tracing import Call, trace_epoch
from minigrad.train.training import Training


class CompiledTraining(TracedTraining):
    """The kernels of an epoch, and the table of their addresses."""

    steps_at_once = 2**15

    def __init__(self, training: Training) -> None:
        super().__init__(training)
        calls, listings = _checked_trace(training, self.layout)
        self.fingerprints = [*map(_fingerprint, listings.values())]
        self.source = "\n\n".join(map(_annotated, listings.values()))
        self.memories = {program: each.storage.memory() for program, each in listings.items()}
        entries = {
            program: (
                cache.load(each.name, each.source).address,
                self.memories[program].ctypes.data,
            )
            for program, each in listings.items()
        }
        table = [(*entries[program], start) for program, start in calls]
        if training.batches > 1:
            bits = training.generator.bit_generator.ctypes
            self.shuffle = addresses(training.order.ctypes.data, bits.next_uint32, bits.state)
            shuffle = cache.load_shared("shuffle").address
            table.insert(0, (shuffle, self.shuffle.ctypes.data, training.count))
        self.table, self.calls_an_epoch = np.array(table, np.int64), len(table)
        self.driver = cache.load_shared("drive").ctypes

    def _holds(self, before: list[Any]) -> bool:
        if not super()._holds(before):
            return False
        if self.training.is_built_in():
            return True
        _, listings = _checked_trace(self.training, self.layout)  # its code may read anything
        return [*map(_fingerprint, listings.values())] == self.fingerprints

    def drive(self, row: int, calls: int, log: Array) -> bool:
        """Make the calls, with no return to Python between them."""
        settings = addresses(self.table.ctypes.data, len(self.table), row, log.ctypes.data)
        return bool(self.driver(self.layout.memory.ctypes.data, settings.ctypes.data, calls))


def _checked_trace(training: Training, layout: Layout) -> tuple[list[Call], dict[Program, Listing]]:
    """Trace an epoch. Users' own code is traced twice and watched, in case it has a memory."""

    def trace() -> tuple[list[Call], dict[Program, Listing]]:
        calls = trace_epoch(training, layout, for_loops=True)
        return calls, {program: source.write(program) for program in dict(calls)}

    objective, optimizer = training.objective, training.optimizer
    if training.is_built_in():
        return trace()
    if not training.has_built_in_step():
        raise CannotCompile(f"{type(optimizer).__name__} has a step of its own")
    with nothing_changes(
        {"the optimizer": optimizer, "loss": objective.loss, "model": objective.model}
    ):
        try:
            (calls, first), (_, second) = trace(), trace()
        except CannotCompile:
            raise
        except Exception as error:  # if it is a real fault, the eager step will raise it
            raise CannotCompile(f"tracing it raised {type(error).__name__}: {error}") from error
    if [*map(_fingerprint, first.values())] != [*map(_fingerprint, second.values())]:
        raise CannotCompile("two traces of the step differ")
    return calls, first


def _fingerprint(listing: Listing) -> tuple[str, list[bytes]]:
    return listing.source, [value.tobytes() for _, value in listing.storage.contents]


def _annotated(listing: Listing) -> str:
    numbers = "".join(f"# {name} = {value}\n" for name, value in listing.storage.numbers.items())
    return numbers + listing.source
