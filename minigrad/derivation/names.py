"""Names: the user's own, which pictures show too, and those of a derivation's slots."""

import itertools
import keyword
import re
import unicodedata
from collections import Counter
from collections.abc import Container, Iterator, Mapping
from types import FrameType
from typing import Any

from minigrad.derivation.helpers import HELPERS

_RESERVED = (*HELPERS, "np", "check", "int", "bool", "len", "str", "ValueError")
_LONGEST_TEXT = 200
# What would break a line, reverse the rest of it, or be invalid in XML. Not str.isprintable, which
# also refuses the joiners and spaces that emoji, Persian and Japanese are spelled with.
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def legible(words: str) -> str:
    """A user's text as one line of limited length, with its control characters spelled out."""
    shown = _CONTROLS.sub(lambda control: ascii(control[0])[1:-1], words)
    return shown if len(shown) <= _LONGEST_TEXT else shown[:_LONGEST_TEXT] + "…"


def variables_of(frame: FrameType) -> dict[str, Any]:
    """The variables that code in `frame` can see, its local ones first."""
    found: dict[str, Any] = {}
    for name, thing in [*frame.f_locals.items(), *frame.f_globals.items()]:
        # Notebooks keep earlier results in _, __ and _1.
        if str(name).isidentifier() and not name.startswith("_"):
            found.setdefault(name, thing)
    return found


def distinct(labels: Mapping[str, str], arguments: Container[str]) -> dict[str, str]:
    """A name for each slot. One that was used again gets a number, unless it is an argument's."""
    uses, names = Counter(labels.values()), dict[str, str]()
    for slot in sorted(labels, key=lambda slot: (labels[slot][0] == "?", slot)):
        stem = labels[slot].removeprefix("?") or "?"
        is_own = uses[labels[slot]] == 1 or slot in arguments
        choices = itertools.chain([stem] * is_own, (x for x in numbered(stem) if x not in uses))
        names[slot] = next(x for x in choices if x not in names.values())
    return names


def numbered(stem: str) -> Iterator[str]:
    """z1, z2 and so on."""
    return (f"{stem}{'_' * stem[-1].isdigit()}{i}" for i in itertools.count(1))


def identifier(name: str, taken: set[str]) -> str:
    """A variable's name that is close to `name`, and is then taken too."""
    name = re.sub(r"\W", "_", unicodedata.normalize("NFKC", name))
    name = next(x for x in (name, f"x{name}", "x") if x.isidentifier())
    while name in taken or name in _RESERVED or keyword.iskeyword(name):
        name += "_"
    taken.add(name)
    return name
