"""Products of one sparse row with a table that has a row of K classes for each column.

Up to four registers of classes are done in one loop over the entries, in the table's precision.
A row's `own` classes are float64, padded to whole vectors of float32, and accessed without masks.
"""

from collections.abc import Callable, Iterator
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from .simd import Emitter

_REGISTERS = 4
_ENTRIES_AHEAD = 16
_VALUES, _INDICES, _TABLE, _OWN = 0, 1, 5, 6  # places among the arguments


class _Row:
    """Emits the loops. The arguments are those of the intrinsics."""

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        self._types, self._values = signature.args, values
        self._context, self._builder = context, builder
        self.code = Emitter(context, builder, signature.args[_TABLE].dtype)

    def _length(self, argument: int, axis: int) -> Any:
        view = self._context.make_array(self._types[argument])
        shape = view(self._context, self._builder, self._values[argument]).shape
        return self._builder.extract_value(shape, axis)

    def _address(self, argument: int, *indices: Any) -> Any:
        return self.code.address(self._types[argument], self._values[argument], *indices)

    def _item(self, argument: int, index: Any, kind: Any) -> Any:
        item = self._builder.load(self._address(argument, index))
        return self._context.cast(self._builder, item, self._types[argument].dtype, kind)

    def runs(self) -> Iterator[list[tuple[Any, Any]]]:
        """For each run of classes, its registers' first classes and masks."""
        code, builder, classes = self.code, self._builder, self._length(_TABLE, 1)
        with code.loop(classes.type(0), classes, _REGISTERS * code.lanes) as first:
            left = builder.udiv(
                code.whole_vectors(builder.sub(classes, first)), classes.type(code.lanes)
            )
            for count in range(1, _REGISTERS + 1):
                fits = builder.icmp_signed(
                    "==" if count < _REGISTERS else ">=", left, left.type(count)
                )
                with builder.if_then(fits):
                    *whole, last = (code.plus(first, at * code.lanes) for at in range(count))
                    mask = code.first_lanes(builder.sub(classes, last))
                    yield [*((start, None) for start in whole), (last, mask)]

    def own(self, start: Any) -> Any:
        return self._address(_OWN, start)

    def for_entries(self, run: list[tuple[Any, Any]], visit: Callable[..., None]) -> None:
        """Calls `visit(register, value, address, mask)` for each entry and register."""
        code, builder, (_, _, first, last, squared, *_) = self.code, self._builder, self._values
        final = code.plus(self._length(_INDICES, 0), -1)
        end = code.plus(code.least(code.plus(run[-1][0], code.lanes), self._length(_TABLE, 1)), -1)
        with code.loop(first, last) as entry:
            ahead = code.least(code.plus(entry, _ENTRIES_AHEAD), final)
            column, later = (self._item(_INDICES, at, types.intp) for at in (entry, ahead))
            value = self._item(_VALUES, entry, self._types[_TABLE].dtype)
            value = code.splat(builder.select(squared, builder.fmul(value, value), value))
            for start in (*(start for start, _ in run), end):
                code.prefetch(builder.ptrtoint(self._address(_TABLE, later, start), entry.type))
            for register, (start, mask) in enumerate(run):
                visit(register, value, self._address(_TABLE, column, start), mask)


def _signature(values: Any, indices: Any, table: Any, own: Any) -> Any:
    assert table.layout == "C"
    return types.void(values, indices, types.intp, types.intp, types.boolean, table, own)


@intrinsic
def gather_row(
    _: Any, values: Any, indices: Any, first: Any, last: Any, squared: Any, table: Any, own: Any
) -> Any:
    """own = values[first:last] @ table[indices[first:last]]"""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        row = _Row(context, builder, signature, arguments)
        code = row.code
        for run in row.runs():
            sums = [code.accumulator() for _ in run]

            def add(at: int, value: Any, address: Any, mask: Any, sums: Any = sums) -> None:
                code.accumulate(sums[at], value, code.load(address, mask=mask))

            row.for_entries(run, add)
            for total, (start, _) in zip(sums, run, strict=True):
                code.store(code.converted(builder.load(total), ir.DoubleType()), row.own(start))

    return _signature(values, indices, table, own), emit


@intrinsic
def scatter_row(
    _: Any, values: Any, indices: Any, first: Any, last: Any, squared: Any, table: Any, own: Any
) -> Any:
    """table[indices[first:last]] += outer(values[first:last], own)"""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        row = _Row(context, builder, signature, arguments)
        code = row.code
        for run in row.runs():
            factors = [code.converted(code.load(row.own(at)), code.vector.element) for at, _ in run]

            def add(at: int, value: Any, address: Any, mask: Any, factors: Any = factors) -> None:
                product = builder.fmul(value, factors[at], flags=["contract"])
                total = builder.fadd(code.load(address, mask=mask), product, flags=["contract"])
                code.store(total, address, mask)

            row.for_entries(run, add)

    return _signature(values, indices, table, own), emit
