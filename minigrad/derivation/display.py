"""A derivation as it is read: as text for a terminal, and as LaTeX."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass

from minigrad.derivation.algebra import Expr
from minigrad.derivation.latex import as_latex, name_in_latex, words_in_latex
from minigrad.derivation.lines import GradientLine
from minigrad.derivation.names import legible, numbered
from minigrad.derivation.notation import as_code, as_text, parsed
from minigrad.derivation.sharing import shared
from minigrad.derivation.sheet import Sheet
from minigrad.derivation.spelling import Spelling

_WIDEST_COLUMN, _LONGEST_CLOSED_FORM, _LONGEST_REPEAT = 72, 6, 2


@dataclass(frozen=True, repr=False)
class Derivation:
    """A gradient, derived. `str` gives its steps as text, and `latex` typeset.

    `source` is a NumPy module that defines `gradient`. `notes` says what the steps assume.
    """

    text: str
    latex: str
    source: str
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        return self.text

    def _repr_latex_(self) -> str:
        return f"$\\displaystyle {self.latex}$"


class Display:
    """Each of the two `passes` has rows: the formulas that are equal, and their shape or ""."""

    def __init__(self, sheet: Sheet, notes: Sequence[str]) -> None:
        spell, terms = Spelling(sheet.algebra), sheet.algebra.terms
        self.notes = list(map(legible, notes))
        lines = [(str(x), spell.definition(x)) for x in sheet.forward]
        lines += [(str(x.symbol), ", ".join(map(spell, _forms(sheet, x)))) for x in sheet.backward]
        shapes = {
            str(x): spell.option(terms[x].shape) for x in sheet.algebra.labels if terms[x].shape
        }
        self.inputs = [
            (str(x), shapes[str(x)])
            for x in (*sheet.given.values(), *sheet.constants)
            if str(x) in shapes
        ]
        names = sheet.names | spell.functions | {"sigmoid": "σ"}
        spare = (name for name in numbered("t") if name not in names.values())
        self.passes: list[list[tuple[list[str], str]]] = [[]]
        for slot, formula in shared(lines, _LONGEST_REPEAT + 1):
            tree = parsed(formula)
            forms = dict.fromkeys(
                map(ast.unparse, tree.elts) if isinstance(tree, ast.Tuple) else [formula]
            )
            self.passes[-1].append(([slot, *forms], shapes.get(slot, "")))
            names |= {slot: next(spare)} if slot.startswith("shared") else {}
            self.passes += [[]] * (slot == str(sheet.root))
        self.texts = {slot: legible(name) for slot, name in names.items()}
        self.typeset = {slot: name_in_latex(name) for slot, name in self.texts.items()}
        for line in sheet.backward:
            slot, top, bottom = map(str, (line.symbol, sheet.root, line.of))
            self.texts[slot] = f"∂{self.texts[top]}/∂{self.texts[bottom]}"
            self.typeset[slot] = (
                rf"\dfrac{{\partial {self.typeset[top]}}}{{\partial {self.typeset[bottom]}}}"
            )

    def text(self) -> str:
        """A line for each step, with the shapes in a column."""

        def equation(formulas: list[str]) -> str:
            return " = ".join(as_text(x, self.texts) for x in formulas).replace("ᵀ @ ", "ᵀ ")

        passes = [
            [(equation(x), shape and as_code(shape, self.texts)) for x, shape in rows]
            for rows in self.passes
        ]
        widths = [len(line) for rows in passes for line, _ in rows]
        width = max((n for n in widths if n <= _WIDEST_COLUMN), default=0)
        blocks = [
            [f"{line:<{width}}    {shape}".rstrip() for line, shape in rows] for rows in passes
        ]
        shapes = ", ".join(
            f"{self.texts[x]} is {as_code(shape, self.texts)}" for x, shape in self.inputs
        )
        blocks.append([f"{shapes}."] * bool(shapes) + list(self.notes))
        return "\n\n".join("\n".join(block) for block in blocks if block)

    def latex(self) -> str:
        """An `aligned` environment, for use in mathematics mode."""

        def typeset(formula: str) -> str:
            return as_latex(formula, self.typeset)

        blocks = [
            [
                f"{typeset(x)} &= {' = '.join(map(typeset, forms))}"
                + (shape and f" && {typeset(shape)}")
                for (x, *forms), shape in rows
            ]
            for rows in self.passes
        ]
        shapes = r",\quad ".join(f"{typeset(x)}: {typeset(shape)}" for x, shape in self.inputs)
        blocks.append([f"&{x}" for x in (shapes, *map(words_in_latex, self.notes)) if x])
        body = " \\\\[3ex]\n".join(" \\\\[1ex]\n".join(block) for block in blocks if block)
        return f"\\begin{{aligned}}\n{body}\n\\end{{aligned}}"


def _forms(sheet: Sheet, line: GradientLine) -> list[Expr]:
    """The chain rule, and then what it comes to, where that is worth reading."""
    first, *_, last = line.forms
    is_closed = sheet.chosen.keys().isdisjoint(sheet.algebra.parts(last))
    is_short = is_closed and sheet.algebra.operations(last) <= _LONGEST_CLOSED_FORM
    return list(dict.fromkeys([first, sheet.chosen[line.symbol], *[last] * is_short]))
