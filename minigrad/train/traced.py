"""Taking a `Training`'s steps from traces, as `jit` makes them, and many to a call."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from minigrad.compile.backends.storage import address_table
from minigrad.compile.guards import MISS
from minigrad.compile.inputs import Experience
from minigrad.compile.program import Place
from minigrad.compile.trace import Trace
from minigrad.engine import Array, Value
from minigrad.standins.refusals import CannotTrace
from minigrad.train.objective import Objective
from minigrad.train.training import Training, learn

_WORK_AT_ONCE = 2**15  # small steps: about a tenth of a second, for the progress bar and Ctrl-C
_MOST_RETRACES = 4


class Job(NamedTuple):
    """A function with its arguments, of which one slides along the rows."""

    name: str
    f: Callable[..., Any]
    args: tuple[Any, ...]


def _step(all_X: Value, all_y: Value, rows: Value, **parts: Any) -> None:
    learn(all_X, all_y, rows, **parts)  # with its cost unused, none is computed


def _score(objective: Objective, X: Value, y: Value, totals: Value) -> None:
    for i, score in enumerate(objective.evaluate_piece(X, y)):
        totals[i] += score


class TracedTraining:
    """Carries on a `Training` that has taken its first step eagerly.

    An epoch is a table of calls: the shuffle, a step for each batch, and then the scoring. Between
    pauses the weights stay in the traces' buffers, which they share.
    """

    def __init__(self, training: Training, for_loops: bool) -> None:
        self.training, self.for_loops = training, for_loops
        self.totals = np.zeros((2, 2))  # loss and hits, of each set of rows
        self.shuffles, self.is_small = training.batches > 1, training.work < 2
        self.calls: dict[Any, Job] = {}
        self.table = [*self._steps(), *self._scores()]
        self.length = self.shuffles + len(self.table)
        self.experience = Experience()
        self._trace()

    def _steps(self) -> Iterator[tuple[Any, int]]:
        training = self.training
        step = partial(
            _step, objective=training.objective, optimizer=training.optimizer, clip=training.clip
        )
        for start in range(0, training.count, training.batch_size):
            size = min(training.batch_size, training.count - start)
            if size not in self.calls:
                chosen = Place(training.order, size) if self.shuffles else slice(None)
                self.calls[size] = Job("step", step, (*map(Place, training.rows), chosen))
            yield size, start

    def _scores(self) -> Iterator[tuple[Any, int]]:
        objective = self.training.objective
        for slot, (rows, _) in enumerate(self.training.scored):
            length = (
                _piece_size(len(rows.X)) if self.is_small else max(self.training.batch_size, 32)
            )
            for piece in objective.pieces(rows, length if self.for_loops else None):
                size = piece.stop - piece.start
                if (slot, size) not in self.calls:
                    args = *(Place(x, size) for x in rows), Place(self.totals[slot])
                    self.calls[slot, size] = Job("scores", partial(_score, objective), args)
                yield (slot, size), piece.start

    def _trace(self) -> None:
        experience, counts = self.experience, Counter(key for key, _ in self.table)
        experience.buffers, known = {}, len(experience.varying)
        self.traces: dict[Any, Trace] = {}
        for key, (name, f, args) in self.calls.items():
            # In a large model, machine code for an odd batch would never repay its making.
            is_rare = counts[key] == 1 and not self.is_small and self.traces
            for_loops, first = self.for_loops and not is_rare, (self.training.optimizer,)
            trace = Trace(f, args, {}, experience, for_loops, name, first)
            if trace.refusal is not None:
                raise CannotTrace(trace.refusal)
            self.traces[key] = trace
        if len(experience.varying) > known:  # the earlier traces did not know
            return self._trace()
        if len({slot for slot, *_ in experience.buffers}) < len(experience.buffers):
            raise CannotTrace("it keeps an array whose shape changes from step to step")
        for trace in self.traces.values():
            trace.prepare()
        is_native = all(trace.program.for_loops for trace in self.traces.values())
        self.drive = self._native_driver() if is_native else self._drive
        machines = [x.backend for x in self.traces.values() if x.program.for_loops]
        self.source = "\n\n".join(machine.source for machine in machines)
        return None

    def _drive(self, row: int, calls: int, log: Array) -> bool:
        """Make so many calls from the table's `row` on, and say whether their guards held.

        After each epoch, the totals move to the next row of `log`.
        """
        training = self.training
        for number in range(row, row + calls):
            epoch, place = divmod(number, self.length)
            if place == 0 and self.shuffles:
                training.order[...] = training.generator.permutation(training.count)
                continue
            key, start = self.table[place - self.shuffles]
            if not self.traces[key].run(start):
                return False
            if place == self.length - 1:
                log[epoch], self.totals[...] = self.totals, 0
        return True

    def _native_driver(self) -> Callable[[int, int, Array], bool]:
        """The same, with no return to Python between the calls."""
        from minigrad.compile.backends.cache import load_shared
        from minigrad.compile.backends.machine import bound

        training, driver = self.training, load_shared("drive").address
        bits = training.generator.bit_generator.ctypes
        self.shuffle = address_table(training.order.ctypes.data, bits.next_uint32, bits.state)
        rows = [(*self.traces[key].backend.entry, start) for key, start in self.table]
        if self.shuffles:
            rows.insert(
                0, (load_shared("shuffle").address, self.shuffle.ctypes.data, training.count)
            )
        table = np.array(rows, np.int64)

        def drive(row: int, calls: int, log: Array) -> bool:
            arrays = self.totals.ctypes.data, log.ctypes.data
            settings = address_table(table.ctypes.data, len(table), row, *arrays)
            return bound(driver, settings)(calls)

        return drive

    def run(self) -> Iterator[None]:
        """Take the remaining steps, pausing now and then. Give up where a guard fails."""
        training, retraces = self.training, 0
        stride = max(4, int(_WORK_AT_ONCE / training.work) >> (0 if self.for_loops else 4))
        yield
        while stride and training.done < training.steps:
            to_go = training.steps - training.done
            if training.controls.are_set:  # they act between epochs
                to_go = training.batches - training.done % training.batches
            is_done = self._advance(training.done + min(stride, to_go))
            if is_done:
                yield
            elif is_done is not None:
                stride //= 2
            elif (retraces := retraces + 1) > _MOST_RETRACES:
                raise CannotTrace("the callback keeps changing what a step depends on")
            else:
                self._trace()
        if training.done < training.steps:
            training.step()  # if the gradient is not finite, this raises the usual error
            raise CannotTrace(
                f"step {training.done} differs from the trace: it branches another way on a "
                "tensor's value, or its gradient needs the masked backward pass"
            )

    def _advance(self, until: int) -> bool | None:
        """Go on to step `until`, or else change nothing. None says that the traces are stale."""
        training, held = self.training, []
        first, last = self._call_number(training.done), self._call_number(until)
        log = np.empty((last // self.length - first // self.length, 2, 2))
        order, state = training.order.copy(), training.generator.bit_generator.state

        def within(keys: list[Any], _: int = 0) -> bool:
            """Each trace checks and loads what it reads beforehand, and stores afterwards."""
            if not keys:
                held.append(self.drive(first % self.length, last - first, log))
                return held[0]
            args = self.calls[keys[0]].args
            return self.traces[keys[0]].call(args, {}, partial(within, keys[1:])) is not MISS

        if not within([*self.traces]):
            training.order[...], training.generator.bit_generator.state = order, state
            self.totals[...] = 0
            return False if held else None
        training.done = until
        for slot, (rows, history) in enumerate(training.scored):
            loss, accuracy = (log[:, slot] / training.objective.counted(rows)).T.tolist()
            history.loss += loss
            history.accuracy += accuracy if training.objective.kind else []
        return True

    def _call_number(self, step: int) -> int:
        epoch, batch = divmod(step, self.training.batches)
        return epoch * self.length + (1 + batch if batch else 0)


def _piece_size(count: int) -> int:
    """Few enough rows to stay in the cache and, where that is possible, none left over."""
    divisor = next((n for n in range(256, 47, -1) if count % n == 0), None)
    return divisor or (count if count <= 2048 else 256)
