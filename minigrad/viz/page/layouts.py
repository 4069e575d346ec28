"""Scenes that differ only in their words, as the steps of a loop do, share one layout."""

import html
import re
from collections import defaultdict
from typing import Any

from minigrad.viz.graph.render import svg

_ID = re.compile(r'\bid="?([\w-]+)')
_WORDS = re.compile(r">(?!\s*<)([^<]+)(?=</)")


def shared_layouts(sources: list[str]) -> tuple[list[str], list[dict[str, Any]]]:
    """The SVGs, and for each DOT text the number of its SVG and the words to put in, by id."""
    alike: dict[tuple[bool, tuple[str, ...]], dict[int, list[str]]] = defaultdict(dict)
    for k, pieces in enumerate(map(_WORDS.split, sources)):
        alike[k == 0, tuple(pieces[::2])][k] = pieces[1::2]  # the first is in the page as it is
    layouts: list[str] = []
    drawings: list[dict[str, Any]] = [{} for _ in sources]
    for (_, markup), scenes in alike.items():
        for k in scenes:
            words = _words(sources[k]) if len(scenes) > 1 else {}
            drawings[k] = {"layout": len(layouts), "words": words}
        widest = [">" + max(choices, key=len) for choices in zip(*scenes.values(), strict=True)]
        layouts.append(svg("".join(map(str.__add__, markup, [*widest, ""]))))
    return layouts, drawings


def _words(source: str) -> dict[str, list[str]]:
    """The words of each node, arrow and frame, which take a line of DOT each."""
    found = {}
    for pieces in map(_WORDS.split, source.split("\n")):
        if named := _ID.search("".join(pieces[::2])):
            found[named[1]] = [html.unescape(x).replace("\\\\", "\\") for x in pieces[1::2]]
    return found
