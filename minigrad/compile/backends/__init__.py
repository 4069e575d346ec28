"""The ways to run a program: `replay` as NumPy calls, or `source` and `cache` as machine code."""
