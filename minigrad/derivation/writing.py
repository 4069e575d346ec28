"""The lines of a derivation in the user's names: as text, as LaTeX and as source."""

import itertools
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from minigrad.derivation import source
from minigrad.derivation.algebra import Expr
from minigrad.derivation.arguments import Arguments
from minigrad.derivation.latex import as_latex, name_in_latex, words_in_latex
from minigrad.derivation.lines import Line, Lines
from minigrad.derivation.notation import as_code, as_text, legible
from minigrad.derivation.spelling import Spelling
from minigrad.trees import Path

_WIDEST_COLUMN, _LONGEST_CLOSED_FORM = 64, 8


@dataclass(frozen=True, repr=False)
class Derivation:
    """A gradient, derived. `str` gives its steps as text, and `latex` typeset.

    `source` is a NumPy module that defines `gradient`. `notes` says what the steps assume.
    """

    text: str
    latex: str
    source: str
    notes: tuple[str, ...] = field(default=())

    def __repr__(self) -> str:
        return self.text

    def _repr_latex_(self) -> str:
        return f"$\\displaystyle {self.latex}$"


class Writer:
    """`sizes` names the sizes' symbols, and `results` has the steps of the targets' gradients."""

    def __init__(
        self, lines: Lines, arguments: Arguments, sizes: Mapping[Expr, str], results: Sequence[int], pinned: bool
    ) -> None:
        self.lines, self.arguments, self.sizes, self.pinned = lines, arguments, sizes, pinned
        self.algebra = algebra = lines.algebra
        self.given = dict(zip(arguments.given, lines.values, strict=False))
        self.results = {path: lines.gradients[i].symbol for path, i in zip(arguments.targets, results, strict=True)}
        self.chosen = lines.shortest(results)
        self.forward = sorted((x for x in algebra.labels if algebra.terms[x].operands), key=str)
        values = {x: name for x, name in algebra.labels.items() if name}
        self.names = _distinct(values, self.given.values(), arguments.tree)
        spare = (x for x in itertools.chain("mnkdhqrs", (f"n{i}" for i in itertools.count(1))) if x not in {*self.names.values(), *sizes.values()})
        for symbol, name in sizes.items():
            self.names[str(symbol)] = name if name and name not in self.names.values() else next(spare)

    def source(self, assumed: Sequence[Path]) -> str:
        """The module."""
        spell, algebra = Spelling(self.algebra, is_code=True), self.algebra
        taken = set(self.arguments.tree)
        names = {str(x): path[0] for path, x in self.given.items() if not path[1:]}
        for slot, name in self.names.items():
            names[slot] = names.get(slot) or source.identifier(name, taken)
        for line in self.lines.gradients.values():
            names[str(line.symbol)] = source.identifier("d" + names.get(str(line.of), "x"), taken)
        wanted, lines = set(map(str, self.results.values())), []
        for x in reversed([*self.forward, *self.chosen]):
            if str(x) in wanted:
                formula = spell.whole(self.chosen[x], algebra.terms[x].shape) if x in self.chosen else spell.definition(x)
                wanted.update(source.words(formula))
                lines.append((str(x), formula))
        shapes, sizes = {}, {}
        for path, x in self.given.items():
            shape = self.arguments.given[path].shape if self.pinned else algebra.terms[x].shape
            shapes[path] = as_code(spell.option(shape), names)
            for axis, n in enumerate(algebra.terms[x].shape):
                if n in self.sizes:
                    sizes.setdefault(str(n), f"np.shape({source.access(path)})[{-1 if axis and axis == len(shape) - 1 else axis}]")
        constants = {str(x): value for x, value in self.lines.constants.items()}
        slots, results = ({path: str(x) for path, x in table.items()} for table in (self.given, self.results))
        return source.module(self.arguments, slots, names, constants, sizes, lines[::-1], results, shapes, assumed)

    def derivation(self, root: Expr, module: str, notes: Sequence[str]) -> Derivation:
        """All three forms."""
        spell, terms = Spelling(self.algebra), self.algebra.terms
        forward = [(x, [spell.definition(x)]) for x in self.forward]
        backward = [(line.symbol, list(map(spell, self._forms(line)))) for line in self.lines.gradients.values()]
        names = self.names | spell.functions
        text = {slot: legible(name) for slot, name in names.items()} | {"sigmoid": "σ"}
        latex = {slot: name_in_latex(name) for slot, name in text.items()}
        for line in self.lines.gradients.values():
            slot, top, bottom = map(str, (line.symbol, root, line.of))
            text[slot] = f"∂{text[top]}/∂{text[bottom]}"
            latex[slot] = rf"\frac{{\partial {latex[top]}}}{{\partial {latex[bottom]}}}"

        def shape(x: Expr) -> str:
            return spell.option(terms[x].shape)

        def in_text(x: Expr, forms: list[str]) -> str:
            line = " = ".join(as_text(formula, text) for formula in (str(x), *forms))
            return re.sub(r"(∂[^\s·()]+)·", r"\1 · ", line.replace("ᵀ @ ", "ᵀ "))

        rows = [[(in_text(x, forms), as_code(shape(x), text) * bool(terms[x].shape)) for x, forms in part] for part in (forward, backward)]
        width = max((n for part in rows for line, _ in part if (n := len(line)) <= _WIDEST_COLUMN), default=0)
        blocks = ["\n".join(f"{line:<{width}}    {size}".rstrip() for line, size in part) for part in rows]
        inputs = [x for x in (*self.given.values(), *self.lines.constants) if terms[x].shape]
        where = ", ".join(f"{text[str(x)]} is {as_code(shape(x), text)}" for x in inputs)
        blocks.append("\n".join([f"{where}."] * bool(where) + list(notes)))

        typeset = [
            " \\\\\n".join(
                f"{latex[str(x)]} &= " + " = ".join(as_latex(formula, latex) for formula in forms) + f" && {as_latex(shape(x), latex)}" * bool(terms[x].shape)
                for x, forms in part
            )
            for part in (forward, backward)
        ]
        typeset += ["&" + r",\quad ".join(f"{latex[str(x)]}: {as_latex(shape(x), latex)}" for x in inputs)] * bool(inputs)
        typeset += [f"&{words_in_latex(note)}" for note in notes]
        body = " \\\\[1ex]\n".join(filter(None, typeset))
        return Derivation("\n\n".join(filter(None, blocks)), f"\\begin{{aligned}}\n{body}\n\\end{{aligned}}", module, tuple(notes))

    def _forms(self, line: Line) -> list[Expr]:
        """The chain rule, and then what it comes to, where that is worth reading."""
        algebra = self.algebra
        is_closed = self.chosen.keys().isdisjoint(algebra.parts([line.merged]))
        is_short = is_closed and algebra.cost(line.merged) <= _LONGEST_CLOSED_FORM
        is_shown = is_short or self.chosen[line.symbol] == line.merged
        return list(dict.fromkeys([line.chained, *[line.merged] * is_shown]))


def _distinct(labels: Mapping[Expr, str], arguments: Any, parameters: Any) -> dict[str, str]:
    """A name for each slot. One that was used again, or that minigrad chose, may get a number."""
    uses, names = Counter(labels.values()), {}
    for x in sorted(labels, key=lambda x: (labels[x][0] == "?", str(x))):
        name = stem = labels[x].removeprefix("?") or "?"
        is_shared = uses[labels[x]] > 1 and x not in arguments
        numbers = itertools.count(1)
        while name in names.values() or (is_shared and name == stem) or (name != stem and name in uses):
            name = f"{stem}{'_' * stem[-1].isdigit()}{next(numbers)}"
        names[str(x)] = name
    return names
