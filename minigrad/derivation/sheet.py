"""A derivation's lines with their names, from which its text, LaTeX and source are made."""

import itertools
from collections.abc import Mapping, Sequence

from minigrad.derivation.algebra import Expr
from minigrad.derivation.arguments import Arguments
from minigrad.derivation.lines import Lines
from minigrad.derivation.names import distinct, numbered
from minigrad.derivation.program import GradientProgram, Step

_SECONDS = 5.0


class Sheet:
    """`sizes` has the sizes' symbols, each with the user's name for it or ""."""

    def __init__(
        self,
        program: GradientProgram,
        steps: Sequence[Step],
        arguments: Arguments,
        sizes: Mapping[Expr, str],
    ) -> None:
        rows = [
            i
            for i, x in enumerate(arguments.given)
            if x in arguments.distributions and x not in arguments.targets
        ]
        lines = Lines(steps, program.start, _SECONDS, rows)
        self.algebra = algebra = lines.algebra
        self.arguments, self.sizes, self.constants = arguments, sizes, lines.constants
        self.root = lines.values[program.root.number]
        self.given = dict(zip(arguments.given, lines.values, strict=False))
        self.forward = sorted((x for x in algebra.labels if algebra.terms[x].operands), key=str)
        self.backward = list(lines.gradients.values())
        self.chosen = lines.shortest(program.results)
        results = (lines.gradients[number].symbol for number in program.results)
        self.results = dict(zip(arguments.targets, results, strict=True))

        labels = {str(x): name for x, name in algebra.labels.items() if name}
        self.names = distinct(labels, list(map(str, self.given.values())))
        for symbol, name in sizes.items():
            spare = (
                x
                for x in itertools.chain("mnkdhqrs"[int(str(symbol)[1:]) :], numbered("n"))
                if x not in sizes.values()
            )
            choices = itertools.chain([name] * bool(name), spare)
            self.names[str(symbol)] = next(x for x in choices if x not in self.names.values())
