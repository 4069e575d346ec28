"""Scenes that differ only in their words, as the steps of a loop do, share one layout."""

import html
import re
from collections import defaultdict
from typing import Any

from minigrad.viz.graph.render import svg

_ID = re.compile(r'\bid="?([\w-]+)')
_WORDS = re.compile(r">(?! *<)([^<]+)(?=</)")


def shared_layouts(sources: list[str]) -> tuple[list[str], list[dict[str, Any]]]:
    """The SVGs, and for each DOT text the number of its SVG and the words to put in, by id."""
    alike: dict[tuple[str, ...], dict[int, list[str]]] = defaultdict(dict)
    for k, source in enumerate(sources):
        pieces = _WORDS.split(source)
        alike[*pieces[::2], "first" * (k == 0)][k] = pieces[1::2]
    layouts: list[str] = []
    drawings: list[dict[str, Any]] = [{} for _ in sources]
    for markup, scenes in alike.items():
        widest = (max(words, key=len) for words in zip(*scenes.values(), strict=True))
        for k in scenes:
            drawings[k] = {
                "layout": len(layouts),
                "words": _words(sources[k]) if len(scenes) > 1 else {},
            }
        layouts.append(
            svg("".join(map(str.__add__, markup[:-1], [*(f">{x}" for x in widest), ""])))
        )
    return layouts, drawings


def _words(source: str) -> dict[str, list[str]]:
    """The words of each node, arrow and frame, which take a line of DOT each."""
    found = {}
    for pieces in map(_WORDS.split, source.split("\n")):
        if named := _ID.search("".join(pieces[::2])):
            found[named[1]] = [html.unescape(x).replace("\\\\", "\\") for x in pieces[1::2]]
    return found
