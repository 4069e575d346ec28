"""Gradients as formulas. `notation` and `constants` serve pictures too, and need no SymPy."""
