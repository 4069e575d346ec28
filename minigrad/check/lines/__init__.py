"""From a wrong gradient to the line of the user's source that makes it so.

`source` finds the statements, `watching` runs them, `edits` proposes changes and `search` tries them.
"""

from minigrad.check.lines.search import Fault, locate

__all__ = ["Fault", "locate"]
