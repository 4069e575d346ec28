"""Running a program as machine code."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from functools import partial

from minigrad.compile.backends import cache
from minigrad.compile.backends.source import Listing
from minigrad.compile.program import Program
from minigrad.engine import Array

_KERNEL = ctypes.CFUNCTYPE(ctypes.c_bool, ctypes.c_void_p, ctypes.c_int64)


def bound(kernel: int, addresses: Array) -> Callable[[int], bool]:
    """The kernel at an address, on a table that the caller keeps alive."""
    return partial(_KERNEL(kernel), ctypes.c_void_p(addresses.ctypes.data))


class Machine:
    """`run(start)` says whether the guards held. `entry` is the same, for another kernel."""

    def __init__(self, program: Program) -> None:
        self.listing = listing = Listing(program)
        kernels = cache.load(program.name, listing.source)
        for name, entry in listing.links.items():
            listing.addresses[entry : entry + 2] = (
                kernels[name].address,
                listing.addresses.ctypes.data,
            )
        kernel = kernels[program.name].address
        self.entry = kernel, listing.addresses.ctypes.data
        self.run = bound(kernel, listing.addresses)
        numbers = "".join(f"# {name} = {value}\n" for name, value in listing.numbers.items())
        self.source = numbers + listing.source
