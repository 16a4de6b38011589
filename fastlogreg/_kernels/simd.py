"""Vector building blocks in portable LLVM IR, for loops that LLVM does not vectorise well."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numba
from llvmlite import binding, ir
from numba.core import cgutils


def _register_file() -> tuple[int, int]:
    """Bytes in a vector register of the processor that Numba compiles for, and their number."""
    features = numba.config.CPU_FEATURES
    if features is None:
        features = binding.get_host_cpu_features().flatten()
    if "+avx512f" in features:
        return 64, 32
    if "+avx" in features:
        return 32, 16
    return 16, 16 if binding.get_process_triple().startswith("x86") else 32


VECTOR_BYTES, VECTOR_REGISTERS = _register_file()

_LANE = ir.IntType(32)


class Emitter:
    """Emits loops and vector arithmetic for one floating-point type."""

    def __init__(self, context: Any, builder: Any, dtype: Any) -> None:
        self.context, self.builder = context, builder
        # Unrolling loops that are already vectorised would only double the time to compile.
        builder.function.attributes.add("optsize")
        self.lanes = VECTOR_BYTES * 8 // dtype.bitwidth
        self.vector = ir.VectorType(context.get_data_type(dtype), self.lanes)

    def plus(self, index: Any, offset: int) -> Any:
        return self.builder.add(index, index.type(offset), flags=["nsw"])

    def least(self, first: Any, second: Any) -> Any:
        return self.builder.select(self.builder.icmp_signed("<", first, second), first, second)

    def whole_vectors(self, length: Any) -> Any:
        return self.builder.and_(self.plus(length, self.lanes - 1), length.type(-self.lanes))

    @contextmanager
    def loop(self, start: Any, stop: Any, step: int = 1) -> Iterator[Any]:
        with cgutils.for_range_slice(self.builder, start, stop, stop.type(step)) as (index, _):
            yield index

    def blocks(self, extent: Any, sizes: Sequence[int]) -> Iterator[tuple[Any, int]]:
        """Cover `range(extent)` with blocks, the largest first: emits one loop body per size."""
        done = extent.type(0)
        for size in sizes:
            stop = self.builder.sub(
                extent, self.builder.urem(self.builder.sub(extent, done), extent.type(size))
            )
            with self.loop(done, stop, size) as start:
                yield start, size
            done = stop

    def address(self, array_type: Any, array: Any, *indices: Any) -> Any:
        view = self.context.make_array(array_type)(self.context, self.builder, array)
        return cgutils.get_item_pointer(self.context, self.builder, array_type, view, indices)

    def load(self, address: Any, lanes: int | None = None, mask: Any = None) -> Any:
        vector = ir.VectorType(address.type.pointee, lanes or self.lanes)
        pointer = self.builder.bitcast(address, vector.as_pointer())
        if mask is None:
            return self.builder.load(pointer, align=1)
        return self._masked(
            "load", vector, vector, pointer, _LANE(1), mask, ir.Constant(vector, None)
        )

    def store(self, value: Any, address: Any, mask: Any = None) -> None:
        pointer = self.builder.bitcast(address, value.type.as_pointer())
        if mask is None:
            self.builder.store(value, pointer, align=1)
        else:
            self._masked("store", value.type, ir.VoidType(), value, pointer, _LANE(1), mask)

    def _masked(self, action: str, vector: Any, result: Any, *arguments: Any) -> Any:
        name = f"llvm.masked.{action}.v{vector.count}{vector.element.intrinsic_name}.p0"
        return self._call(name, result, *arguments)

    def _call(self, name: str, result: Any, *arguments: Any) -> Any:
        signature = ir.FunctionType(result, [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(self.builder.module, signature, name)
        return self.builder.call(function, arguments)

    def prefetch(self, address: Any) -> None:
        """Start reading the cache line at an integer address, which need not be valid."""
        pointer = self.builder.inttoptr(address, cgutils.voidptr_t)
        self._call("llvm.prefetch.p0", ir.VoidType(), pointer, _LANE(0), _LANE(3), _LANE(1))

    def shuffle(self, first: Any, second: Any, lanes: Sequence[int]) -> Any:
        order = ir.Constant(ir.VectorType(_LANE, len(lanes)), list(lanes))
        return self.builder.shuffle_vector(first, second, order)

    def first_lanes(self, count: Any) -> Any:
        """The mask of the lanes below `count`."""
        lanes = ir.Constant(ir.VectorType(count.type, self.lanes), list(range(self.lanes)))
        return self.builder.icmp_signed("<", lanes, self.splat(count))

    def converted(self, vector: Any, element: Any) -> Any:
        """To the floating-point type `element`."""
        if vector.type.element == element:
            return vector
        convert = self.builder.fpext if element == ir.DoubleType() else self.builder.fptrunc
        return convert(vector, ir.VectorType(element, vector.type.count))

    def splat(self, scalar: Any) -> Any:
        empty = ir.Constant(ir.VectorType(scalar.type, self.lanes), None)
        first = self.builder.insert_element(empty, scalar, _LANE(0))
        return self.shuffle(first, first, [0] * self.lanes)

    def accumulator(self) -> Any:
        total = cgutils.alloca_once(self.builder, self.vector)
        self.builder.store(ir.Constant(self.vector, None), total)
        return total

    def accumulate(self, total: Any, left: Any, right: Any) -> None:
        product = self.builder.fmul(left, right, flags=["contract"])
        updated = self.builder.fadd(self.builder.load(total), product, flags=["contract"])
        self.builder.store(updated, total)

    def add_to(self, address: Any, value: Any) -> None:
        """Add a vector of either precision to float64 memory."""
        old = self.load(address, value.type.count)
        self.store(self.builder.fadd(old, self.converted(value, old.type.element)), address)

    def totals(self, vectors: Sequence[Any]) -> Any:
        """The vector of the sums of `vectors`, whose number is a power of two."""
        count, vectors = len(vectors), list(vectors)
        while len(vectors) > 1:
            vectors = [self._pair_sums(*vectors[i : i + 2]) for i in range(0, len(vectors), 2)]
        (result,) = vectors
        while result.type.count > count:
            lanes = range(result.type.count)
            result = self.builder.fadd(
                self.shuffle(result, result, lanes[::2]), self.shuffle(result, result, lanes[1::2])
            )
        return result

    def _pair_sums(self, first: Any, second: Any) -> Any:
        lanes = range(2 * first.type.count)
        return self.builder.fadd(
            self.shuffle(first, second, lanes[::2]), self.shuffle(first, second, lanes[1::2])
        )
