"""The table inside each node, in Graphviz's HTML-like markup."""

import html
import math
import re
import textwrap
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from minigrad.derivation.names import legible
from minigrad.engine import Value
from minigrad.viz.graph.cancelling import Fraction
from minigrad.viz.graph.flow import Flow, through_steps
from minigrad.viz.graph.numbers import nans, norm, number, statistics
from minigrad.viz.graph.view import GraphView, Item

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


def role_of(item: Item, view: GraphView) -> Role:
    """The kind of node that `item` is."""
    node = item.node
    if (node.op is None or item.is_outside) and not item.is_folded:
        if not node.is_parameter:
            return INPUT
        return PARAMETER if node.grad is not None else PARAMETER._replace(word="frozen parameter")
    if node is view.graph.root:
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


def node_label(item: Item, view: GraphView, plain: bool, is_compact: bool) -> str:
    """The name, operation and shape of `item`; unless `plain`, its numbers and remarks too.

    If `is_compact`, a module goes by its class, and the gradient's norm stands for the numbers.
    """
    node, role, group = item.node, role_of(item, view), item.group
    name, formula = node.name, _wrapped(item.formula(brief=True), is_compact)
    if is_compact and group is not None:
        name, formula = group.title.rpartition(": ")[2], [f"→ {node.name}"]
    elif item.is_folded and node.op is None:  # no one leaf's numbers stand for the others
        name, plain = f"{item.members[0].name} … {name}", True
    heading = [text(name, role.ink, 17, style="b"), *(text(line, role.ink) for line in formula)]
    shape = str(node.value.shape) if node.value.ndim else "" if role.word else "scalar"
    heading.append(text(f"{role.word} {shape}".strip(), role.ink if role.word else FAINT, 12))
    rows = [cell(table(map(cell, heading)), f'bgcolor="{role.fill}"')]
    if item.is_folded and (contents := item.contents(is_compact)):
        rows.append(cell(lines(contents, FAINT, 12)))
    if not plain:
        rows += _findings(item, view, is_compact)
    for alert in view.alerts_on(item)[:3]:
        what, at, where = alert.partition(" at [")
        note = [*textwrap.wrap(what, 26), *textwrap.wrap(at.lstrip() + where, 26)]
        rows.append(cell(lines(note or [""], "#ffffff", style="b"), f'bgcolor="{ALERT}"'))
    return table(rows, 3)


def _findings(item: Item, view: GraphView, is_compact: bool) -> Iterator[str]:
    node, group = item.node, item.group
    if flow := through_steps(group) if group is not None and group.is_loop else None:
        yield cell(chart(flow))
    if not (is_compact and node.value.ndim):
        yield cell(_numbers(node.value, node.grad))
        if node.value.size > _LONGEST_COLUMN and node not in view.graph.alerts and nans(node.value):
            yield cell(text(nans(node.value), VALUE, 12))
    elif node.grad is not None and not flow:
        yield cell(text(f"‖grad‖ {number(norm(node.grad), 2)}", GRADIENT))
    if inactive := node.inactive:
        yield cell(text(inactive, VALUE, 13, style="b"), f'bgcolor="{INPUT.fill}"')
    if (found := view.graph.cancellation) is not None and node in found.gradients:
        sides = cell(text("grad = ", GRADIENT, 13)) + cell(closed_form(found.gradients[node], 14))
        yield cell(table([sides]), 'bgcolor="#ffeadb"')


def chart(flow: Flow) -> str:
    """A bar for the gradient at each layer or step, with the sizes at both ends and the verdict."""
    width, bars = min(max(120 // len(flow.sizes), 7), 16), ""
    for share, x in zip(flow.heights, flow.sizes.values(), strict=True):
        tall, colour = 2 + round(30 * share), GRADIENT if math.isfinite(x) else FAINT
        gap, bar = (f'fixedsize="true" width="{width - 2}" height="{x}"' for x in (33 - tall, tall))
        bars += cell(table([cell("", gap), cell("", f'{bar} bgcolor="{colour}"')]))
    size = f'fixedsize="true" width="{width * len(flow.sizes)}" height="36"'
    first, *_, last = flow.sizes
    rows = [
        table([bars], 1).replace("<table", f"<table {size}", 1),
        text(f"‖grad‖ {flow.at(first)}, {flow.at(last)}", GRADIENT, 13),
    ]
    rows += [text(flow.verdict, GRADIENT, 17, "b")] * bool(flow.verdict)
    return table(map(cell, rows), 3)


def _wrapped(formula: str, is_compact: bool) -> list[str]:
    """A long call in lines: the function, then its arguments."""
    longest = 13 if is_compact else 24
    call = re.fullmatch(r"(\w[\w ]*)(\(.*\))", formula) if len(formula) > longest else None
    parts = call.groups() if call else [formula]
    if not is_compact:
        return list(filter(None, parts))
    return [line for x in parts for line in textwrap.wrap(x, longest, break_long_words=False)]


def closed_form(gradient: Fraction, size: int, struck: str = "") -> str:
    """A gradient as a fraction, with the factor `struck` crossed out."""
    above = text(gradient.above, GRADIENT, size)
    factors = [text(x, GRADIENT, size, "s" * (x == struck)) for x in gradient.below]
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
