"""How a kernel's nested arguments reach its compiled code: flat, with each array once, in a table of addresses.

That lets LLVM find a site's rows once for all the terms. It also spares numba the code that checks and unpacks each
array, which takes longer to compile than most kernels do, and would run in every call.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.core import cgutils, imputils, types
from numba.extending import intrinsic

from mmreg.engine.runs import Runs


class Arguments:
    """A kernel's fixed arguments. The compiled code takes `passed`, followed by the arguments of each call."""

    def __init__(self, fixed: tuple[Any, ...], apart: Any) -> None:
        self._leaves: list[Any] = []
        self.plan = _place(fixed, apart, self._leaves, {})
        """The fixed arguments, with each array or number replaced by its position among them all."""
        arrays = [leaf for leaf in self._leaves if isinstance(leaf, np.ndarray)]
        self._table = np.array([number for array in arrays for number in _record_of(array)], np.intp)
        others = [leaf for leaf in self._leaves if not isinstance(leaf, np.ndarray)]
        self.passed = (self._table.ctypes.data, *others)
        """It holds addresses, so it is valid only while this object lives."""

    def assembling(self, all_types: tuple[Any, ...]) -> Callable[..., Any]:
        """An intrinsic that makes the fixed and the later arguments, of these types, from one flat tuple."""
        leaf_types = [numba.typeof(leaf) for leaf in self._leaves]
        n_later = len(all_types) - len(self.plan)
        plan = (*self.plan, *range(len(leaf_types), len(leaf_types) + n_later))
        return _assembling(types.Tuple(all_types), plan, leaf_types)


def _record_of(array: np.ndarray) -> tuple[int, ...]:
    """The fields of numba's struct for an array. The first two name its owners, and compiled code owns none of it."""
    return 0, 0, array.size, array.itemsize, array.ctypes.data, *array.shape, *array.strides


def _assembling(nested_type: Any, plan: tuple[Any, ...], leaf_types: list[Any]) -> Callable[..., Any]:
    def lower(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        address, *passed = cgutils.unpack_tuple(builder, arguments[0])
        leaves = []
        for leaf_type in leaf_types:
            if isinstance(leaf_type, types.Array):
                struct = context.get_value_type(leaf_type)
                leaves.append(builder.load(builder.inttoptr(address, struct.as_pointer())))
                address = builder.add(address, address.type(context.get_abi_sizeof(struct)))
            else:
                leaves.append(passed.pop(0))
        leaves += passed

        def build(part_type: Any, part_plan: Any) -> Any:
            if isinstance(part_plan, int):
                return leaves[part_plan]
            items = [build(*item) for item in zip(part_type, part_plan, strict=True)]
            return context.make_tuple(builder, part_type, items)

        return imputils.impl_ret_borrowed(context, builder, nested_type, build(nested_type, plan))

    @intrinsic
    def assembled(_: Any, flat: Any) -> Any:
        return nested_type(flat), lower

    return assembled


def _place(value: Any, apart: Any, leaves: list[Any], known: dict[Any, int] | None) -> Any:
    """Append the leaves of `value` to `leaves`, and return `value` with each leaf replaced by its position there.

    `known` has the position of each array so far. Inside `apart` it is None, so that no array there is shared.
    """
    # This is no closure, since one that calls itself would keep a finished fit's arrays alive until the collector ran.
    if isinstance(value, Runs):
        value = value.arrays
    if isinstance(value, tuple):
        return tuple([_place(item, apart, leaves, None if item is apart else known) for item in value])
    position = len(leaves)
    if known is not None and isinstance(value, np.ndarray):
        if id(value) not in known:  # most arrays come several times, and an address is slow to get
            known[id(value)] = known.setdefault(_identity(value), position)
        position = known[id(value)]
    if position == len(leaves):
        leaves.append(value)
    return position


def _identity(array: np.ndarray) -> Any:
    """A key that two arrays share if they are the same view of the same memory."""
    if not array.size:
        return id(array)
    return array.ctypes.data, array.shape, array.strides, array.dtype, array.flags.writeable
