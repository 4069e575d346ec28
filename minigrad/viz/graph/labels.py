"""The table inside each node, in Graphviz's HTML-like markup."""

import html
import re
import textwrap
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from minigrad.engine import Value
from minigrad.viz.graph.cancelling import Cancellation
from minigrad.viz.graph.names import legible
from minigrad.viz.graph.numbers import number, statistics
from minigrad.viz.graph.remarks import inactive_fraction
from minigrad.viz.graph.vertices import Vertex
from minigrad.viz.graph.view import Item, View

# The page finds values and gradients by these colours, to hide those not yet computed.
VALUE, GRADIENT = "#1b1f24", "#a33c00"
INK, FAINT, RULE, ALERT = "#111111", "#59636e", "#9a3800", "#b0005a"

_LONGEST_COLUMN, _LARGEST_GRID = 8, (4, 4)


class Role(NamedTuple):
    """How a kind of node looks. Its word and its lightness tell it apart, as well as its hue."""

    word: str
    fill: str
    border: str
    ink: str = INK


INPUT = Role("input", "#e4e7eb", "#8c959f")
PARAMETER = Role("parameter", "#8fcdf2", "#0072b2")
COMPUTED = Role("", "#fff6dd", "#b9a779")
FOLDED = Role("", "#ffffff", "#59636e")
LOSS = Role("loss", "#1f3550", "#1f3550", "#ffffff")


def role_of(item: Item, view: View) -> Role:
    """The kind of node that `item` is."""
    node = item.node
    if node.op is None and not item.is_folded:
        if not node.is_parameter:
            return INPUT
        return PARAMETER if node.grad is not None else PARAMETER._replace(word="frozen parameter")
    if node is view.root:
        return LOSS if node.value.size == 1 else LOSS._replace(word="output")
    return FOLDED if item.is_folded else COMPUTED


def text(words: str, colour: str = INK, size: int = 14, style: str = "") -> str:
    """Markup that shows `words` as they are. The style "b" is bold, and "s" struck through."""
    # Graphviz reads backslash escapes, such as \N, even inside markup.
    safe = html.escape(legible(words).replace("\\", "\\\\")) or " "
    styled = f"<{style}>{safe}</{style}>" if style else safe
    return f'<font color="{colour}" point-size="{size}">{styled}</font>'


def table(rows: Iterable[str], padding: int = 0) -> str:
    """A borderless table of `rows`, each a string of cells."""
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f'<table border="0" cellspacing="0" cellpadding="{padding}">{body}</table>'


def cell(content: str, attributes: str = "") -> str:
    """One cell of a table."""
    return f"<td {attributes}>{content}</td>"


def lines(words: Iterable[str], colour: str, size: int = 13, style: str = "") -> str:
    """A table with a line in each row."""
    return table(cell(text(line, colour, size, style)) for line in words)


def node_label(item: Item, view: View, plain: bool) -> str:
    """The name, operation and shape of `item`; unless `plain`, its numbers and remarks too."""
    node, role = item.node, role_of(item, view)
    formula = item.formula(brief=True)
    heading = [text(node.name, role.ink, 17, style="b")]
    heading += [text(line, role.ink) for line in _wrapped(formula)]
    shape = str(node.value.shape) if node.value.ndim else "" if role.word else "scalar"
    heading.append(text(f"{role.word} {shape}".strip(), role.ink if role.word else FAINT, 12))
    rows = [cell(table(map(cell, heading)), f'bgcolor="{role.fill}"')]
    if item.is_folded:
        rows.append(cell(lines(item.contents(), FAINT, 12)))
    if not plain:
        rows.append(cell(_numbers(node.value, node.grad)))
        if inactive := inactive_fraction(node):
            rows.append(cell(text(inactive, VALUE, 13, style="b"), f'bgcolor="{INPUT.fill}"'))
        if (found := view.cancellation) is not None and node in (found.p, found.z):
            sides = cell(text("grad = ", GRADIENT, 13)) + cell(closed_form(found, node, 14))
            rows.append(cell(table([sides]), 'bgcolor="#ffeadb"'))
    for alert in view.alerts_on(item)[:3]:
        note = lines(textwrap.wrap(alert, 26) or [""], "#ffffff", style="b")
        rows.append(cell(note, f'bgcolor="{ALERT}"'))
    return table(rows, 3)


def _wrapped(formula: str) -> list[str]:
    """A long call in two lines: the function, then its arguments."""
    call = re.fullmatch(r"(\w[\w ]*)(\(.*\))", formula) if len(formula) > 24 else None
    return list(call.groups()) if call else [formula] * bool(formula)


def closed_form(found: Cancellation, node: Vertex, size: int, cancel: bool = False) -> str:
    """The gradient at a sigmoid or at its logits, as a fraction."""
    above = text(found.error, GRADIENT, size)
    factors = [
        text(factor, GRADIENT, size, "s" if cancel and factor == found.slope else "")
        for factor in found.denominator(node)
    ]
    if not factors:
        return above
    bar = f'border="1" sides="B" color="{GRADIENT}"'
    return table([cell(above, bar), cell(text("·", GRADIENT, size).join(factors))], 1)


def _numbers(value: Value, grad: Value) -> str:
    parts = [("value", value, VALUE)] + [("grad", grad, GRADIENT)] * (grad is not None)

    def digits(x: Value, colour: str) -> str:
        return cell(text(number(x, 3 if value.ndim else 4), colour), 'align="right"')

    def word(words: str) -> str:
        return cell(text(words, FAINT, 11), 'align="right"')

    heads = "".join(word(title) for title, _, _ in parts)
    if not value.size:
        rows = [word("empty")]
    elif value.ndim == 0:
        rows = [word(title) + digits(x, colour) for title, x, colour in parts]
    elif value.size == max(value.shape) <= _LONGEST_COLUMN:
        rows = [heads]
        rows += ["".join(digits(x.flat[i], c) for _, x, c in parts) for i in range(value.size)]
    elif value.ndim == 2 and np.less_equal(value.shape, _LARGEST_GRID).all():
        rows = []
        for title, matrix, colour in parts:
            rows.append(cell(text(title, FAINT, 11), f'colspan="{2 * value.shape[1] - 1}"'))
            rows += ["".join(digits(x, colour) for x in row) for row in matrix]
    else:
        columns = [(statistics(x), colour) for _, x, colour in parts]
        rows = [cell("") + heads]
        rows += [word(k) + "".join(digits(s[k], c) for s, c in columns) for k in columns[0][0]]
    # An empty cell between each two keeps the columns apart.
    return table(row.replace("</td><td", '</td><td width="8"></td><td') for row in rows)
