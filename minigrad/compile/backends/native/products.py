"""Matrix products of constant size: loops for small ones, BLAS for large ones.

Each takes (rows, inner, columns) and the strides of both factors, and gives a function
`product(out, a, b)` for kernels to call.
"""

from collections.abc import Iterator
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils

from minigrad.compile.backends.native.pointers import ADDRESS, call_at, emits

Sizes = tuple[int, int, int]
Strides = tuple[int, int]

_IS_WIDE = "+avx512f" in binding.get_host_cpu_features().flatten()
_VECTOR_BYTES, _SUMS_IN_REGISTERS = (64, 24) if _IS_WIDE else (32, 12)


def _tiles(builder: Any, length: int, size: int) -> Iterator[tuple[Any, int]]:
    """Write a loop over the whole tiles of an axis, then what is left: each start and size."""
    if length >= size:
        with cgutils.for_range(builder, ADDRESS(length // size)) as loop:
            yield builder.mul(loop.index, ADDRESS(size)), size
    if length % size:
        yield ADDRESS(length - length % size), length % size


def small_product(sizes: Sizes, a_strides: Strides, b_strides: Strides) -> Any:
    """Keeps a tile of `out` in registers along the whole inner axis. b's rows must be packed."""
    rows, inner, columns = sizes

    def write(context: Any, builder: Any, signature: Any, args: Any) -> None:
        number = signature.args[0].dtype
        name = f"product_{number}_{sizes}_{a_strides}_{b_strides}"
        if name not in builder.module.globals:
            kind = ir.FunctionType(ir.VoidType(), [arg.type for arg in args])
            function = ir.Function(builder.module, kind, name)
            function.linkage = "internal"
            define(context, inside := ir.IRBuilder(function.append_basic_block()), number)
            inside.ret_void()
        builder.call(builder.module.globals[name], args)

    def define(context: Any, builder: Any, number: Any) -> None:
        out, a, b = builder.function.args
        element, width = context.get_value_type(number), number.bitwidth // 8
        lanes = _VECTOR_BYTES // width

        def at(array: Any, *terms: tuple[Any, int]) -> Any:
            for index, stride in terms:
                index = ADDRESS(index) if isinstance(index, int) else index
                array = builder.gep(array, [builder.mul(index, ADDRESS(stride))], inbounds=True)
            return array

        def as_vector(pointer: Any, length: int) -> Any:
            return builder.bitcast(pointer, ir.VectorType(element, length).as_pointer())

        def repeated(x: Any, length: int) -> Any:
            empty, zeros = (
                ir.VectorType(element, 1)(None),
                ir.VectorType(ir.IntType(32), length)(None),
            )
            return builder.shuffle_vector(
                builder.insert_element(empty, x, ADDRESS(0)), empty, zeros
            )

        def tile(row: Any, height: int, column: Any, span: int) -> None:
            pieces = [(j, min(lanes, span - j)) for j in range(0, span, lanes)]
            a_corner, b_corner = at(a, (row, a_strides[0])), at(b, (column, 1))
            before, block = builder.block, builder.append_basic_block("inner")
            builder.branch(block)
            builder.position_at_end(block)
            k = builder.phi(ADDRESS)
            sums = {
                (i, j): builder.phi(ir.VectorType(element, n))
                for i in range(height)
                for j, n in pieces
            }
            a_column, b_row = at(a_corner, (k, a_strides[1])), at(b_corner, (k, b_strides[0]))
            right = {
                j: builder.load(as_vector(at(b_row, (j, 1)), n), align=width) for j, n in pieces
            }
            new = {}
            for i in range(height):
                left = builder.load(at(a_column, (i, a_strides[0])))
                spread = {n: repeated(left, n) for _, n in pieces}
                for j, n in pieces:
                    new[i, j] = builder.fadd(sums[i, j], builder.fmul(spread[n], right[j]))
            following = builder.add(k, ADDRESS(1))
            for phi, later in [(k, following), *((sums[key], new[key]) for key in sums)]:
                phi.add_incoming(phi.type(None), before)
                phi.add_incoming(later, block)
            after = builder.append_basic_block("tile")
            builder.cbranch(builder.icmp_signed("<", following, ADDRESS(inner)), block, after)
            builder.position_at_end(after)
            corner = at(out, (row, columns), (column, 1))
            for (i, j), total in new.items():
                place = as_vector(at(corner, (i * columns + j, 1)), total.type.count)
                builder.store(total, place, align=width)

        height, across = _tile_shape(rows, -(-columns // lanes))
        for column, span in _tiles(builder, columns, across * lanes):
            for row, tall in _tiles(builder, rows, height):
                tile(row, tall, column, span)

    return emits(lambda _, out, a, b: (types.void(out, a, b), write))


def _tile_shape(rows: int, vectors: int) -> tuple[int, int]:
    """The rows and vectors of a tile, for the fewest cycles by a rough count."""

    def cycles(shape: tuple[int, int]) -> float:
        heights, spans = (
            [size] * (length // size) + [length % size] * (length % size > 0)
            for length, size in zip((rows, vectors), shape, strict=True)
        )
        # A step has a latency of four cycles, and does two products or two loads in each.
        kinds = [
            (h, s, heights.count(h) * spans.count(s)) for h in set(heights) for s in set(spans)
        ]
        return sum(n * (max(4, h * s / 2, (h + s) / 2) + 0.25) for h, s, n in kinds) + len(kinds)

    shapes = [
        (height, across)
        for height in range(1, min(rows, 8) + 1)
        for across in range(1, min(vectors, 8) + 1)
        if height * across <= _SUMS_IN_REGISTERS
        and (height == 1 or (height + 1) * across < _SUMS_IN_REGISTERS * 4 // 3)
    ]
    return min(shapes, key=cycles)


def blas_product(sizes: Sizes, a_strides: Strides, b_strides: Strides) -> Any:
    """Calls the gemm whose address is its last argument. That works by columns: outᵀ = bᵀaᵀ."""
    rows, inner, columns = sizes

    def write(context: Any, builder: Any, signature: Any, args: Any) -> None:
        out, a, b, gemm = args
        real, whole = context.get_value_type(signature.args[0].dtype), ir.IntType(32)
        a_form, b_form = (
            ir.IntType(8)(ord("N" if s[1] == 1 else "T")) for s in (a_strides, b_strides)
        )
        arguments = [
            *(b_form, a_form, whole(columns), whole(rows), whole(inner), real(1)),
            *(b, whole(max(b_strides)), a, whole(max(a_strides)), real(0), out, whole(columns)),
        ]
        by_reference = [
            cgutils.alloca_once_value(builder, x) if isinstance(x, ir.Constant) else x
            for x in arguments
        ]
        call_at(builder, gemm, ir.VoidType(), by_reference)

    return emits(lambda _, out, a, b, gemm: (types.void(out, a, b, gemm), write))
