"""Scenes that differ only in their words, as the steps of a loop do, share one layout."""

import html
import re
from collections import defaultdict
from typing import Any

from minigrad.viz.graph.render import svg

# A line of DOT for one node, arrow or frame; and the words in its label.
_ELEMENT = re.compile(r'^.* id="?([\w-]+)"?(?: [^<]*)?$', re.MULTILINE)
_WORDS = re.compile(r"(?<=>)([^<>]*[^<>\s][^<>]*)(?=</(?:font|b|s)>)")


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
            drawings[k] = {"layout": len(layouts), "words": _words(sources[k]) if len(scenes) > 1 else {}}
        layouts.append(svg("".join(map(str.__add__, markup[:-1], [*widest, ""]))))
    return layouts, drawings


def _words(source: str) -> dict[str, list[str]]:
    return {
        element[1]: [html.unescape(x).replace("\\\\", "\\") for x in _WORDS.findall(element[0])]
        for element in _ELEMENT.finditer(source)
    }
