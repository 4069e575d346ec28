"""Matrix products of constant size: loops for small ones, BLAS for large ones.

Each takes (rows, inner, columns) and the strides of both factors, and gives a function
`product(out, a, b)` for kernels to call.
"""

from collections.abc import Callable, Iterator
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils

from minigrad.compile.backends.native.pointers import ADDRESS, call_at, emits

Sizes = tuple[int, int, int]
Strides = tuple[int, int]
Terms = dict[tuple[int, int], Any]  # vectors, by their place in a tile

_IS_WIDE = "+avx512f" in binding.get_host_cpu_features().flatten()
_VECTOR_BYTES, _SUMS_IN_REGISTERS = (64, 24) if _IS_WIDE else (32, 12)


def _tiles(builder: Any, length: int, size: int) -> Iterator[tuple[Any, int]]:
    """Write a loop over the whole tiles of an axis, then what is left: each start and size."""
    if length >= size:
        with cgutils.for_range(builder, ADDRESS(length // size)) as loop:
            yield builder.mul(loop.index, ADDRESS(size)), size
    if length % size:
        yield ADDRESS(length - length % size), length % size


class _Writer:
    """Writes a function of three pointers: out, a and b."""

    def __init__(self, builder: Any, element: Any) -> None:
        self.builder, self.element = builder, element
        self.width = 8 if isinstance(element, ir.DoubleType) else 4
        self.lanes = _VECTOR_BYTES // self.width

    def at(self, array: Any, *terms: tuple[Any, int]) -> Any:
        """A pointer, moved on by each (index, stride)."""
        for index, stride in terms:
            index = ADDRESS(index) if isinstance(index, int) else index
            array = self.builder.gep(
                array, [self.builder.mul(index, ADDRESS(stride))], inbounds=True
            )
        return array

    def vector_at(self, pointer: Any, length: int) -> Any:
        """A pointer to so many numbers."""
        return self.builder.bitcast(pointer, ir.VectorType(self.element, length).as_pointer())

    def load(self, pointer: Any, length: int) -> Any:
        """A vector of so many numbers."""
        return self.builder.load(self.vector_at(pointer, length), align=self.width)

    def shuffled(self, vector: Any, places: list[int]) -> Any:
        """The vector's numbers at `places`. The place past its end holds zero."""
        mask = ir.VectorType(ir.IntType(32), len(places))(places)
        return self.builder.shuffle_vector(vector, vector.type(None), mask)

    def sums(self, count: int, lengths: dict[Any, int], terms: Callable[[Any], Terms]) -> Terms:
        """For each key, a vector in a register that adds up `terms(k)` for k below `count`."""
        builder = self.builder
        before, block = builder.block, builder.append_basic_block("inner")
        builder.branch(block)
        builder.position_at_end(block)
        k = builder.phi(ADDRESS)
        sums = {key: builder.phi(ir.VectorType(self.element, n)) for key, n in lengths.items()}
        new = {key: builder.fadd(sums[key], term) for key, term in terms(k).items()}
        following = builder.add(k, ADDRESS(1))
        for phi, later in [(k, following), *((sums[key], new[key]) for key in sums)]:
            phi.add_incoming(phi.type(None), before)
            phi.add_incoming(later, block)
        after = builder.append_basic_block("tile")
        builder.cbranch(builder.icmp_signed("<", following, ADDRESS(count)), block, after)
        builder.position_at_end(after)
        return new

    def by_rows(self, sizes: Sizes, a_strides: Strides, b_strides: Strides) -> None:
        """Vectors run along the rows of b and of `out`."""
        (rows, inner, columns), builder, at = sizes, self.builder, self.at
        out, a, b = builder.function.args

        def terms(k: Any) -> Terms:
            b_row = at(b, (column, 1), (k, b_strides[0]))
            right = {j: self.load(at(b_row, (j, 1)), n) for j, n in pieces}
            a_column = at(a, (row, a_strides[0]), (k, a_strides[1]))
            left = [self.load(at(a_column, (i, a_strides[0])), 1) for i in range(tall)]
            return {
                (i, j): builder.fmul(self.shuffled(x, [0] * n), right[j])
                for i, x in enumerate(left)
                for j, n in pieces
            }

        height, across = _tile_shape(rows, -(-columns // self.lanes))
        for column, span in _tiles(builder, columns, across * self.lanes):
            pieces = [(j, min(self.lanes, span - j)) for j in range(0, span, self.lanes)]
            for row, tall in _tiles(builder, rows, height):
                lengths = {(i, j): n for i in range(tall) for j, n in pieces}
                for (i, j), total in self.sums(inner, lengths, terms).items():
                    place = at(out, (row, columns), (column, 1), (i * columns + j, 1))
                    builder.store(total, self.vector_at(place, total.type.count), align=self.width)

    def by_dots(self, sizes: Sizes, a_strides: Strides, b_strides: Strides) -> None:
        """Vectors run along the inner axis, and each is added up at the end."""
        (rows, inner, columns), builder, at, lanes = sizes, self.builder, self.at, self.lanes
        out, a, b = builder.function.args
        vector = ir.VectorType(self.element, lanes)
        add_up = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(self.element, [self.element, vector]),
            f"llvm.vector.reduce.fadd.v{lanes}f{8 * self.width}",
        )

        def terms(k: Any, n: int = lanes) -> Terms:
            def read(array: Any, first: Any, i: int, stride: int) -> Any:
                numbers = self.load(at(array, (first, stride), (i, stride), (k, lanes)), n)
                return self.shuffled(numbers, [min(place, n) for place in range(lanes)])

            left = [read(a, row, i, a_strides[0]) for i in range(tall)]
            right = [read(b, column, j, b_strides[1]) for j in range(span)]
            return {(i, j): builder.fmul(left[i], right[j]) for i, j in places}

        height, across = _tile_shape(rows, columns)
        for row, tall in _tiles(builder, rows, height):
            for column, span in _tiles(builder, columns, across):
                places = [(i, j) for i in range(tall) for j in range(span)]
                totals = self.sums(inner // lanes, dict.fromkeys(places, lanes), terms)
                rest = terms(inner // lanes, inner % lanes) if inner % lanes else {}
                for (i, j), total in totals.items():
                    total = builder.fadd(total, rest[i, j]) if rest else total
                    number = builder.call(
                        add_up, [self.element(-0.0), total], fastmath=("reassoc",)
                    )
                    builder.store(
                        number, at(out, (row, columns), (column, 1), (i * columns + j, 1))
                    )


def small_product(sizes: Sizes, a_strides: Strides, b_strides: Strides) -> Any:
    """Keeps a tile of `out` in registers. Packed are b's rows, or a's rows and b's columns."""

    def write(context: Any, builder: Any, signature: Any, args: Any) -> None:
        number = signature.args[0].dtype
        name = f"product_{number}_{sizes}_{a_strides}_{b_strides}"
        if name not in builder.module.globals:
            kind = ir.FunctionType(ir.VoidType(), [arg.type for arg in args])
            function = ir.Function(builder.module, kind, name)
            function.linkage = "internal"
            writer = _Writer(
                ir.IRBuilder(function.append_basic_block()), context.get_value_type(number)
            )
            (writer.by_rows if b_strides[1] == 1 else writer.by_dots)(sizes, a_strides, b_strides)
            writer.builder.ret_void()
        builder.call(builder.module.globals[name], args)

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
