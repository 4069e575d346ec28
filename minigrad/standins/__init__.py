"""Stand-in arrays, on which ordinary NumPy code runs unchanged.

`base` has what they share, and `composed` spells NumPy's functions with a few primitives.
`batched` is the stand-in for all rows at once. The compiler has the other one.
"""

from minigrad.standins import composed  # noqa: F401 - it fills the table of functions
