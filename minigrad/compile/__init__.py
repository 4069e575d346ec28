"""From NumPy code to machine code: `tracer` → `program` → `schedule` → `source` → `cache`.

Without Numba, `replay` runs the same program as NumPy calls.

Nothing here knows a derivative, an update rule or a model. They run, unchanged, on stand-in arrays.
"""
