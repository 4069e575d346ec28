"""What each slot of a derivation is called."""

import itertools
import keyword
import re
import unicodedata
from collections import Counter
from collections.abc import Container, Iterator, Mapping

from minigrad.derivation.helpers import HELPERS

_RESERVED = (*HELPERS, "np", "check", "int", "bool", "len", "str", "ValueError")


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
