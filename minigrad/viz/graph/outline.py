"""The outline of a graph: a tree of module calls, loops and their steps, over its vertices."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from typing import TypeAlias

import numpy as np

from minigrad.viz.graph.vertices import Box, Vertex, enclosing

Part: TypeAlias = "Group | Vertex"

_LONGEST_STEP = 500  # parts
_WORTH_ROLLING = 8  # operations hidden; the three projections of attention are no loop


@dataclass(eq=False, repr=False, slots=True)
class Group:
    """A module call, a loop or one step of it. Its operations are consecutive."""

    parts: list[Part]  # a loop's are its steps
    computed: list[Vertex]
    call: Box | None = None
    is_loop: bool = False
    number: int = 0  # of a step, from 1
    parent: Group | None = None

    @property
    def title(self) -> str:
        """What it is called, such as "blocks.0: Block", "Block × 12" or "step 3 of 20"."""
        if self.call is not None:
            return self.call.title
        if self.number and self.parent:
            return f"step {self.number:,} of {len(self.parent.parts):,}"
        step = self.steps[0]
        calls = [x.call for x in step.parts if isinstance(x, Group)]
        kinds = [type(call.module).__name__ for call in calls if call]
        kinds = kinds or [x.origin.op.name for x in step.computed[:1] if len(step.computed) == 1]
        return f"{', '.join(kinds) if 0 < len(kinds) < 4 else 'step'} × {len(self.parts):,}"

    @property
    def steps(self) -> list[Group]:
        """The parts of a loop."""
        return self.parts  # type: ignore[return-value]

    @property
    def state(self) -> list[int]:
        """The places in a step of this loop of the results that the next step uses."""
        first, second = self.steps[:2]
        handed = {edge.source for node in second.computed for edge in node.edges}
        return [place for place, node in enumerate(first.computed) if node in handed]

    def carries(self, source: Vertex, user: Vertex) -> bool:
        """Whether the two are computed in different steps of this loop."""
        start, length = self.computed[0].place, len(self.steps[0].computed)
        is_inside = start <= source.place and user.place <= self.computed[-1].place
        return is_inside and (source.place - start) // length != (user.place - start) // length


def around(part: Part) -> Iterator[Group]:
    """The groups that hold `part`, innermost first."""
    group = part.parent
    while group is not None:
        yield group
        group = group.parent


def within(parts: Iterable[Part]) -> Iterator[Part]:
    """`parts` and all that is in them, each group before its own parts."""
    waiting = list(parts)[::-1]
    while waiting:
        yield (part := waiting.pop())
        if isinstance(part, Group):
            waiting += part.parts[::-1]


def outline(nodes: list[Vertex]) -> Group:
    """The group of all `nodes`. It sets the `parent` of each."""
    computed = [node for node in nodes if node.op is not None]
    for place, node in enumerate(computed):
        node.place = place
    calls = {box: [*enclosing(box)][::-1] for box in {node.box for node in computed}}

    def parts_of(inside: list[Vertex], depth: int) -> list[Part]:
        parts: list[Part] = []
        for call, run in groupby(inside, lambda node: calls[node.box][depth : depth + 1]):
            members = list(run)
            parts += [_group(parts_of(members, depth + 1), call=call[0])] if call else members
        return _rolled(parts)

    whole = _group(parts_of(computed, 0))
    _place_leaves([node for node in nodes if node.op is None], computed, whole)
    return whole


def twins(whole: Group) -> dict[Vertex, Vertex]:
    """For each operation in a loop, the one that does its job in the first step."""
    first: dict[Vertex, Vertex] = {}
    loops = [x for x in within([whole]) if isinstance(x, Group) and x.is_loop]
    for loop in reversed(loops):  # inner loops first
        model = [first.get(node, node) for node in loop.steps[0].computed]
        first.update(zip(loop.computed, model * len(loop.parts), strict=True))
    return first


def _operations(parts: Iterable[Part]) -> list[Vertex]:
    return [x for part in parts for x in (part.computed if isinstance(part, Group) else (part,))]


def _group(parts: Sequence[Part], call: Box | None = None, number: int = 0) -> Group:
    group = Group(list(parts), _operations(parts), call, number=number)
    for part in parts:
        part.parent = group
    return group


def _rolled(parts: list[Part]) -> list[Part]:
    """`parts`, with each stretch that repeats itself made into a loop."""
    if len(parts) < 2 or len(_operations(parts)) <= _WORTH_ROLLING:
        return parts
    codes: dict[object, int] = {}
    kinds = tuple(codes.setdefault(_kind(part), len(codes)) for part in parts)
    loops: dict[int, list[list[Part]]] = {}
    taken = np.zeros(len(parts), bool)
    for start, stop, period in _repeats(kinds):
        if not taken[start:stop].any() and (found := _steps(parts, start, stop, period)):
            start, steps = found
            loops[start], taken[start : start + period * len(steps)] = steps, True
    rolled: list[Part] = []
    end = 0
    for start, steps in sorted(loops.items()):
        loop = _group([_group(_rolled(step), number=k) for k, step in enumerate(steps, 1)])
        loop.is_loop = True
        rolled += [*_rolled(parts[end:start]), loop]
        end = start + sum(map(len, steps))
    return rolled + _rolled(parts[end:]) if loops else parts


def _kind(part: Part) -> object:
    if isinstance(part, Vertex):
        return part.op, part.value.shape
    return part.call and type(part.call.module), *map(_kind, part.computed)


@lru_cache(4)  # the steps of a loop all ask the same
def _repeats(kinds: tuple[int, ...]) -> list[tuple[int, int, int]]:
    """The start, stop and period of each periodic stretch, those that hide the most first."""
    codes, found = np.array(kinds, np.int32), []
    for period in range(1, min(len(kinds) // 2, _LONGEST_STEP) + 1):
        ends = np.flatnonzero(np.diff(np.r_[False, codes[period:] == codes[:-period], False]))
        runs = ends.reshape(-1, 2)
        found += [(a, b + period, period) for a, b in runs[np.diff(runs)[:, 0] >= period].tolist()]
    return sorted(found, key=lambda run: -((run[1] - run[0]) // run[2] - 1) * run[2])


def _steps(
    parts: list[Part], start: int, stop: int, period: int
) -> tuple[int, list[list[Part]]] | None:
    """Where the loop in a periodic stretch starts, and its steps, which are all wired alike."""

    def wiring(begin: int) -> list[list[int]]:
        nodes = _operations(parts[begin : begin + period])
        first = nodes[0].place
        return [[e.source.place - first for e in x.edges if e.source.place >= first] for x in nodes]

    def carried(begin: int) -> int:
        before = set(_operations(parts[begin : begin + period]))
        after = _operations(parts[begin + period : begin + 2 * period])
        return len(before & {edge.source for node in after for edge in node.edges})

    count, spare = divmod(stop - start, period)
    # With parts to spare it could start later. A step ends where the least is handed on.
    start = min(range(start, start + spare + 1), key=carried)
    begins = range(start, start + count * period, period)
    alike = max((list(run) for _, run in groupby(begins, wiring)), key=len)
    if (len(alike) - 1) * len(_operations(parts[start : start + period])) < _WORTH_ROLLING:
        return None
    return alike[0], [parts[begin : begin + period] for begin in alike]


def _place_leaves(leaves: list[Vertex], computed: list[Vertex], whole: Group) -> None:
    """Put each leaf in the smallest group that holds all its uses, and has it for its own."""
    first, users = twins(whole), defaultdict(list)
    fillers: dict[tuple[Vertex, int], set[Vertex]] = defaultdict(set)
    for node in computed:
        for edge in (edge for edge in node.edges if edge.source.op is None):
            users[edge.source].append((node, edge.position))
            fillers[first.get(node, node), edge.position].add(edge.source)
    homed: dict[Group, list[Vertex]] = defaultdict(list)
    for leaf in leaves:
        leaf.parent = whole
        if uses := users[leaf]:
            (user, position), last = uses[0], uses[-1][0]
            is_per_step = len(fillers[first.get(user, user), position]) > 1
            calls = set(enclosing(leaf.box))
            leaf.parent = next(
                group
                for group in around(user)
                if group.computed[-1].place >= last.place
                and (group.call in calls or (group.number and is_per_step) or group is whole)
            )
        homed[leaf.parent].append(leaf)
    for group, own in homed.items():  # each goes just before its first use
        due = {leaf: users[leaf][0][0].place if users[leaf] else 0 for leaf in own}
        group.parts = sorted(
            [*own, *group.parts],
            key=lambda x: x.computed[-1].place if isinstance(x, Group) else due.get(x, x.place),
        )
