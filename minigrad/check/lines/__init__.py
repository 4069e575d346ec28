"""From a wrong gradient to the line of the user's source that makes it so.

`source` finds the statements, and `watching` sees them run. `suspects` compares them with the tape,
`scope`, `edits` and `additions` propose changes, `trials` runs those, and `search` picks the next.
"""

from minigrad.check.lines.search import FaultyLine, locate

__all__ = ["FaultyLine", "locate"]
