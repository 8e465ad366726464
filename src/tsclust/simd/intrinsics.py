"""Turns a function that emits LLVM code into a numba intrinsic, which kernels can call."""

import inspect
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from tsclust.simd.vector_type import as_lanes, spread


class Call:
    """One call of an operation: the LLVM builder, and the numba types of the operands and the result."""

    def __init__(self, context: Any, builder: Any, signature: Any) -> None:
        self.context = context
        self.builder = builder
        self.types = signature.args
        self.result = signature.return_type

    @property
    def returns(self) -> Any:
        """Return the LLVM type of the result."""
        return self.context.get_value_type(self.result)

    def address(self, array: Any, index: Any, of: Any, position: int = 0) -> Any:
        """Return a pointer of LLVM type `of` to an element.

        The array and index are the operands from `position`.
        """
        data = self.context.make_array(self.types[position])(self.context, self.builder, array).data
        element = self.builder.gep(data, [self.integer(index, position + 1)])
        return self.builder.bitcast(element, of.as_pointer())

    def integer(self, value: Any, position: int) -> Any:
        """Return the operand at `position` as an int64."""
        return self.context.cast(self.builder, value, self.types[position], types.int64)

    def lanes(self, value: Any, position: int) -> Any:
        """Return the operand at `position` as a vector of the result's type."""
        return as_lanes(self.context, self.builder, value, self.types[position], self.result)

    def first_lanes(self, count: Any, width: int) -> Any:
        """Return the mask of the first `count` lanes. `count` must be the third operand."""
        count = self.builder.trunc(self.integer(count, 2), ir.IntType(32))
        limit = spread(self.builder, count, width)
        return self.builder.icmp_signed("<", limit.type(list(range(width))), limit)


def operation(result: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Return a decorator that makes an intrinsic of a function that emits LLVM code.

    `result` takes the operands' numba types, and returns the result's type, or None if they do not fit.
    """

    def decorate(body: Callable[..., Any]) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            value = body(Call(context, builder, signature), *arguments)
            return context.get_dummy_value() if value is None else value

        def typer(_: Any, *operands: Any) -> Any:
            returned = result(*operands)
            return None if returned is None else (returned(*operands), emit)

        typer.__signature__ = inspect.signature(body)  # type: ignore[attr-defined]
        typer.__name__, typer.__doc__ = body.__name__, body.__doc__
        return intrinsic(prefer_literal=True)(typer)

    return decorate
