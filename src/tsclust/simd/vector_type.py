"""Adds a SIMD vector type, with arithmetic and comparisons, to numba. It is a plain LLVM vector."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable


class Lanes(types.Type):
    """The numba type of `width` numbers that are held in registers. A vector of booleans is a mask."""

    def __init__(self, element: Any, width: int) -> None:
        self.element = element
        self.width = width
        super().__init__(f"Lanes({element}, {width})")

    @property
    def is_float(self) -> bool:
        return isinstance(self.element, types.Float)


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.element).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.width))


def shuffle(builder: Any, vector: Any, lanes: Sequence[int], other: Any = None) -> Any:
    """Pick lanes by position. The lanes of `other` are numbered after those of `vector`."""
    picks = ir.VectorType(ir.IntType(32), len(lanes))(list(lanes))
    return builder.shuffle_vector(vector, vector if other is None else other, picks)


def spread(builder: Any, scalar: Any, width: int) -> Any:
    """Return a vector with the scalar in each of `width` lanes."""
    single = builder.insert_element(ir.VectorType(scalar.type, 1)(ir.Undefined), scalar, ir.IntType(32)(0))
    return shuffle(builder, single, [0] * width)


def as_lanes(context: Any, builder: Any, value: Any, given: Any, wanted: Lanes) -> Any:
    """Return a vector as it is, or a scalar cast and repeated in every lane."""
    if isinstance(given, Lanes):
        return value
    return spread(builder, context.cast(builder, value, given, wanted.element), wanted.width)


def common_lanes(*operands: Any) -> Lanes | None:
    """Return the one vector type among operands that are otherwise scalars, or None."""
    vectors = {operand for operand in operands if not isinstance(operand, types.Number)}
    only = vectors.pop() if len(vectors) == 1 else None
    return only if isinstance(only, Lanes) else None


def call_llvm(builder: Any, name: str, returns: Any, *arguments: Any) -> Any:
    """Call an LLVM intrinsic. `{}` in the name stands for the first vector type among its operands."""
    kinds = [argument.type for argument in arguments]
    for vector in (returns, *kinds):
        if isinstance(vector, ir.VectorType):
            name = name.format(f"v{vector.count}{vector.element.intrinsic_name}")
    function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(returns, kinds), name)
    return builder.call(function, arguments)


def compare(builder: Any, lanes: Lanes, symbol: str, first: Any, second: Any) -> Any:
    """Return the mask of a comparison such as `<`. Any comparison with NaN is false."""
    if lanes.is_float:
        return builder.fcmp_ordered(symbol, first, second)
    signed = getattr(lanes.element, "signed", False)
    return (builder.icmp_signed if signed else builder.icmp_unsigned)(symbol, first, second)


def _define(operation: Callable[..., Any], emit: Callable[..., Any], gives_mask: bool = False) -> None:
    """Give a binary operator its meaning for two vectors, or for a vector and a scalar."""

    @type_callable(operation)
    def _typer(_: Any) -> Any:
        def result(first: Any, second: Any) -> Lanes | None:
            lanes = common_lanes(first, second)
            return Lanes(types.boolean, lanes.width) if lanes and gives_mask else lanes

        return result

    @lower_builtin(operation, Lanes, Lanes)
    @lower_builtin(operation, Lanes, types.Number)
    @lower_builtin(operation, types.Number, Lanes)
    def _lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = common_lanes(*signature.args)
        assert lanes is not None
        operands = zip(arguments, signature.args, strict=True)
        return emit(builder, lanes, *(as_lanes(context, builder, *operand, lanes) for operand in operands))


def _arithmetic(on_integers: str, on_floats: str = "") -> Callable[..., Any]:
    def emit(builder: Any, lanes: Lanes, first: Any, second: Any) -> Any:
        instruction = on_floats if lanes.is_float else on_integers
        return getattr(builder, instruction)(first, second)

    return emit


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda builder, lanes, *operands: compare(builder, lanes, symbol, *operands)


for _operation, _names in {
    operator.add: ("add", "fadd"),
    operator.sub: ("sub", "fsub"),
    operator.mul: ("mul", "fmul"),
    operator.truediv: ("sdiv", "fdiv"),
    operator.and_: ("and_",),
    operator.xor: ("xor",),
    operator.lshift: ("shl",),
    operator.rshift: ("lshr",),
}.items():
    _define(_operation, _arithmetic(*_names))
for _test, _symbol in {operator.lt: "<", operator.le: "<=", operator.gt: ">", operator.eq: "=="}.items():
    _define(_test, _comparison(_symbol), gives_mask=True)
