"""`jit` and `vmap`. A copy of the user's code runs on stand-in arrays, and leaves a program.

Nothing here knows a derivative, an update rule or a model. docs/compiling.md has the stages.
"""
