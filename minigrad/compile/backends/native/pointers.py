"""Kernels, and the bare pointers that they work on.

A pointer has no shape, bounds or reference count, so Numba compiles it quickly into plain loads.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import cfunc, types
from numba.core import cgutils
from numba.extending import intrinsic

ADDRESS = ir.IntType(64)
_SIGNATURE = types.boolean(types.CPointer(types.int64), types.int64)


def kernel(function: Callable[..., bool]) -> Any:
    """Compile `function(addresses, start)`, with NumPy's arithmetic: 1 / 0 is infinite."""
    has_file = not function.__code__.co_filename.startswith("<")
    return cfunc(_SIGNATURE, cache=has_file, error_model="numpy")(function)


def emits(typer: Callable[..., Any]) -> Any:
    """An intrinsic: `typer` takes Numba's types, and gives a signature and a writer of IR."""
    return intrinsic(typer)


def call_at(builder: Any, address: Any, returns: Any, args: list[Any]) -> Any:
    """Call the C function at `address`."""
    signature = ir.FunctionType(returns, [arg.type for arg in args])
    return builder.call(builder.inttoptr(address, signature.as_pointer()), args)


@emits
def array(_: Any, address: Any, kind: Any) -> Any:
    """The numbers of type `kind` that start at an address."""
    pointer = types.CPointer(kind.instance_type)

    def write(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.inttoptr(args[0], context.get_value_type(pointer))

    return pointer(types.int64, kind), write


@emits
def shifted(_: Any, pointer: Any, count: Any) -> Any:
    """The numbers from `pointer[count]` on."""

    def write(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.gep(args[0], [args[1]], inbounds=True)

    return pointer(pointer, types.int64), write


@emits
def copy(_: Any, target: Any, source: Any, count: Any) -> Any:
    """target[:count] = source[:count]."""

    def write(_: Any, builder: Any, __: Any, args: Any) -> None:
        cgutils.raw_memcpy(builder, *args, target.dtype.bitwidth // 8)

    return types.void(target, source, types.int64), write


def _drawing(kind: Any) -> Any:
    def draw(_: Any, function: Any, state: Any) -> Any:
        def write(context: Any, builder: Any, _: Any, args: Any) -> Any:
            return call_at(builder, args[0], context.get_value_type(kind), [args[1]])

        return kind(types.int64, types.int64), write

    return emits(draw)


# The next number from one of a NumPy bit generator's own functions.
draw, draw_bits = _drawing(types.float64), _drawing(types.uint32)


@emits
def call(_: Any, function: Any, addresses: Any, start: Any) -> Any:
    """Run the kernel at the address `function`."""

    def write(_: Any, builder: Any, __: Any, args: Any) -> Any:
        held = call_at(builder, args[0], ir.IntType(8), list(args[1:]))
        return builder.trunc(held, ir.IntType(1))

    return types.boolean(types.int64, types.int64, types.int64), write


@emits
def finish(_: Any, valid: Any) -> Any:
    """Give back `valid`, and tell LLVM three things about the kernel that this ends.

    It may fuse a product with a sum. The rounds of an innermost loop touch different memory. And it
    must not unroll loops, as it would do to short ones before it had tried to vectorise them.
    """

    def write(_: Any, builder: Any, __: Any, args: Any) -> Any:
        module = builder.module
        group = _Distinct(module, [], name=str(len(module.metadata)))
        no_unrolling = module.add_metadata(["llvm.loop.unroll.disable"])
        parallel = module.add_metadata(["llvm.loop.parallel_accesses", group])
        innermost = _innermost_loops(builder.function)
        for block in (block for function in module.functions for block in function.blocks):
            for step in block.instructions:
                if step.opname in ("fadd", "fsub", "fmul"):
                    step.flags.append("contract")
                elif step.opname in ("load", "store"):
                    step.set_metadata("llvm.access.group", group)
                elif isinstance(step, ir.Branch):
                    loop = _Distinct(module, [], name=str(len(module.metadata)))
                    loop.operands = (loop, no_unrolling, *[parallel] * (block in innermost))
                    step.set_metadata("llvm.loop", loop)
        return args[0]

    return types.boolean(types.boolean), write


class _Distinct(ir.MDValue):  # type: ignore[misc]
    """Metadata that LLVM must not merge with its like."""

    def descr(self, parts: list[str]) -> None:
        parts.append("distinct ")
        super().descr(parts)


def _innermost_loops(function: Any) -> set[Any]:
    """The blocks that jump back to the head of a loop with no other loop inside."""
    place = {block: i for i, block in enumerate(function.blocks)}
    found, latest = set(), -1
    for block in function.blocks:
        if isinstance(block.terminator, ir.Branch):
            head = place[block.terminator.operands[0]]
            if head <= place[block] and "." not in block.name:  # others lie out of order
                found |= {block} if head > latest else set()
                latest = place[block]
    return found
