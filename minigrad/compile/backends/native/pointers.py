"""Kernels, and the bare pointers that they work on.

A pointer has no shape, bounds or reference count, so Numba compiles it quickly into plain loads.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import cfunc, types
from numba.core import cgutils
from numba.extending import intrinsic

BYTES, ADDRESS = ir.IntType(8).as_pointer(), ir.IntType(64)
_SIGNATURE = types.boolean(types.voidptr, types.voidptr, types.int64)


def kernel(function: Callable[..., bool]) -> Any:
    """Compile `function(shared, own, start)`, with NumPy's arithmetic: 1 / 0 is infinite."""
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
def array(_: Any, memory: Any, offset: Any, kind: Any) -> Any:
    """The numbers of type `kind` that start `offset` bytes after a pointer or an address."""
    pointer = types.CPointer(kind.instance_type)

    def write(context: Any, builder: Any, _: Any, args: Any) -> Any:
        to_bytes = builder.inttoptr if isinstance(memory, types.Integer) else builder.bitcast
        start = builder.gep(to_bytes(args[0], BYTES), [args[1]], inbounds=True)
        return builder.bitcast(start, context.get_value_type(pointer))

    return pointer(memory, types.int64, kind), write


@emits
def copy_row(_: Any, target: Any, i: Any, source: Any, j: Any, width: Any) -> Any:
    """target[i] = source[j], for rows of `width` numbers."""

    def write(_: Any, builder: Any, __: Any, args: Any) -> None:
        to, of = (builder.gep(args[k], [builder.mul(args[k + 1], args[4])]) for k in (0, 2))
        cgutils.raw_memcpy(builder, to, of, args[4], target.dtype.bitwidth // 8)

    return types.void(target, types.int64, source, types.int64, types.int64), write


def _drawing(kind: Any) -> Any:
    def draw(_: Any, function: Any, state: Any) -> Any:
        def write(context: Any, builder: Any, _: Any, args: Any) -> Any:
            return call_at(builder, args[0], context.get_value_type(kind), [args[1]])

        return kind(types.int64, types.int64), write

    return emits(draw)


# The next number from one of a NumPy bit generator's own functions.
draw, draw_bits = _drawing(types.float64), _drawing(types.uint32)


@emits
def call(_: Any, function: Any, shared: Any, own: Any, start: Any) -> Any:
    """Run the kernel at the address `function`."""

    def write(_: Any, builder: Any, __: Any, args: Any) -> Any:
        held = call_at(builder, args[0], ir.IntType(8), list(args[1:]))
        return builder.trunc(held, ir.IntType(1))

    return types.boolean(types.int64, types.voidptr, types.int64, types.int64), write


@emits
def finish(_: Any, valid: Any) -> Any:
    """Give back `valid`, and tell LLVM three things about the kernel that this ends.

    Its memories do not overlap. It may fuse a product with a sum. And it must not unroll loops,
    as it would do to short ones before it had tried to vectorise them.
    """

    def write(_: Any, builder: Any, __: Any, args: Any) -> Any:
        module = builder.module
        for memory in builder.function.args[-3:-1]:
            memory.add_attribute("noalias")
        no_unrolling = module.add_metadata(["llvm.loop.unroll.disable"])
        for block in builder.function.blocks:
            for step in block.instructions:
                if step.opname in ("fadd", "fsub", "fmul"):
                    step.flags.append("contract")
                elif isinstance(step, ir.Branch):
                    loop = ir.MDValue(module, [], name=str(len(module.metadata)))
                    loop.operands = (loop, no_unrolling)
                    step.set_metadata("llvm.loop", loop)
        return args[0]

    return types.boolean(types.boolean), write
