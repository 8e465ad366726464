"""Operations with which the threads inside a kernel share work, without the GIL."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from tsclust.simd.intrinsics import Call, operation

_INT64 = ir.IntType(64)
_ENTRY = ir.FunctionType(ir.VoidType(), [_INT64, _INT64])


@operation(lambda array, index: types.int64)
def atomic_load(call: Call, array: Any, index: Any) -> Any:
    """Return an element of an int64 array. All threads see the atomic operations in one order."""
    return call.builder.load_atomic(call.address(array, index, _INT64), "seq_cst", align=8)


@operation(lambda array, index, amount: types.int64)
def atomic_add(call: Call, array: Any, index: Any, amount: Any) -> Any:
    """Add to an element of an int64 array, and return its earlier value."""
    address = call.address(array, index, _INT64)
    return call.builder.atomic_rmw("add", address, call.integer(amount, 2), "seq_cst")


@operation(lambda address, first, second: types.none)
def call_address(call: Call, address: Any, first: Any, second: Any) -> None:
    """Call the C function at an address with two integers, which it may ignore."""
    function = call.builder.inttoptr(address, _ENTRY.as_pointer())
    call.builder.call(function, [call.integer(first, 1), call.integer(second, 2)])


@operation(lambda: types.UniTuple(types.int64, 2))
def this_call(call: Call) -> Any:
    """Return two addresses, `entry` and `arguments`, with which another thread can repeat this kernel's call.

    `call_address(entry, worker, arguments)` does so, with `worker` in place of the first argument. The
    arguments are on this thread's stack, so they last only until the kernel returns.
    """
    builder, kernel = call.builder, call.builder.function
    kernel.attributes.add("noinline")  # Its code would otherwise be compiled once for each caller.
    result, exception, _, *others = kernel.args  # Numba's calling convention adds the first two.
    arguments = cgutils.alloca_once_value(builder, cgutils.make_anonymous_struct(builder, others))

    entry = ir.Function(builder.module, _ENTRY, f"{kernel.name}.entry")
    entry.linkage = "internal"
    inner = ir.IRBuilder(entry.append_basic_block())
    worker, address = entry.args
    stored = inner.inttoptr(address, arguments.type)
    loaded = [inner.load(cgutils.gep_inbounds(inner, stored, 0, index)) for index in range(len(others))]
    unused = [inner.alloca(pointer.type.pointee) for pointer in (result, exception)]
    inner.call(kernel, [*unused, worker, *loaded])
    inner.ret_void()

    addresses = [builder.ptrtoint(pointer, _INT64) for pointer in (entry, arguments)]
    return call.context.make_tuple(builder, call.result, addresses)
