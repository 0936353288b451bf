"""Each site's group in two bits, for an axis on which sites come in long runs of one group, as a document's tokens do.

A bit marks each site at which a run begins. Counting the marks up to a site gives its run, and so its group.
"""

import hashlib
import operator
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types

_BLOCK = 32  # sites whose marks are the low half of one number. Its high half counts the marks of earlier blocks
_RUNS_AT_ONCE = 2**15
_FIELDS = {"blocks": types.uint64[::1], "starts": types.int64[::1], "owners": types.uint32[::1]}


class Runs:
    """Stands in for an array of groups. Compiled code can index it by a site, take its `len`, and read its fields."""

    dtype = np.dtype(np.uint32)

    def __init__(self, owners: np.ndarray, lengths: np.ndarray) -> None:
        """The runs' groups and numbers of sites, in order. Empty runs are left out."""
        if not lengths.all():
            owners = owners[lengths > 0]
            lengths = lengths[lengths > 0]
        self.owners = np.ascontiguousarray(owners, np.uint32)
        """Each run's group."""
        self.starts = np.zeros(len(lengths) + 1, np.int64)
        """Run i is the sites from starts[i] up to starts[i + 1]."""
        np.cumsum(lengths, out=self.starts[1:])
        self.blocks = np.zeros(len(self) // _BLOCK + 1, np.uint64)
        for first in range(1, len(lengths), _RUNS_AT_ONCE):
            marked = self.starts[first : min(first + _RUNS_AT_ONCE, len(lengths))]
            np.add.at(self.blocks, marked // _BLOCK, (1 << (marked & (_BLOCK - 1))).view(np.uint64))
        n_earlier = np.bitwise_count(self.blocks[:-1]).astype(np.uint64)
        np.cumsum(n_earlier, out=n_earlier)
        n_earlier <<= np.uint64(_BLOCK)
        self.blocks[1:] |= n_earlier

    @property
    def arrays(self) -> tuple[np.ndarray, ...]:
        """The fields, as a kernel is given them."""
        return tuple(getattr(self, name) for name in _FIELDS)

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.starts)

    def __len__(self) -> int:
        return int(self.starts[-1])

    def __getitem__(self, sites: Any) -> Any:
        """The groups of a site, of an array of sites, or of a slice that goes forwards."""
        if isinstance(sites, slice):
            first, end, step = sites.indices(len(self))
            return np.repeat(self.owners, np.diff(self.starts.clip(first, end)))[::step]
        return self.owners[np.searchsorted(self.starts, sites, side="right") - 1]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.repeat(self.owners.astype(dtype or self.dtype), self.lengths)


def as_runs(groups: np.ndarray | Runs) -> Runs:
    """Any sites' groups as runs, for code that goes through the sites group by group."""
    if isinstance(groups, Runs):
        return groups
    begins = np.ones(len(groups), bool)
    np.not_equal(groups[1:], groups[:-1], out=begins[1:])
    starts = np.flatnonzero(begins)
    return Runs(groups[starts], np.diff(starts, append=len(groups)))


def are_in_order(groups: np.ndarray | Runs) -> bool:
    """Whether the sites are sorted by group."""
    numbers = groups.owners if isinstance(groups, Runs) else groups
    return bool((numbers[:-1] <= numbers[1:]).all())


def by_site(groups: np.ndarray | Runs, values: np.ndarray) -> np.ndarray:
    """For each site, its group's entry in `values`."""
    return np.repeat(values[groups.owners], groups.lengths) if isinstance(groups, Runs) else values[groups]


class _RunsType(types.Type):
    def __init__(self) -> None:
        # Kernels are cached under their arguments' types, and must be compiled again if the code below changes.
        super().__init__(f"runs_{hashlib.sha256(Path(__file__).read_bytes()).hexdigest()[:16]}")

    def __iter__(self) -> Iterator[Any]:
        return iter(_FIELDS.values())


_runs = _RunsType()
extending.typeof_impl.register(Runs)(lambda _value, _context: _runs)
for _name in _FIELDS:
    extending.make_attribute_wrapper(_RunsType, _name, _name)


@extending.register_model(_RunsType)
class _RunsModel(extending.models.StructModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, list(_FIELDS.items()))


@extending.type_callable(operator.getitem)
def _type_of_group(_context: Any) -> Any:
    return lambda runs, site: types.uint32 if runs == _runs and isinstance(site, types.Integer) else None


@extending.type_callable(len)
def _type_of_length(_context: Any) -> Any:
    return lambda runs: types.intp if runs == _runs else None


def _field(context: Any, builder: Any, runs: Any, name: str) -> Any:
    array = getattr(context.make_helper(builder, _runs, runs), name)
    return context.make_array(_FIELDS[name])(context, builder, array)


def _element(builder: Any, array: Any, index: Any) -> Any:
    """LLVM is told that the element never changes, so a sweep finds a site's group once for all its terms."""
    element = builder.load(builder.gep(array.data, [index]))
    element.set_metadata("invariant.load", builder.module.add_metadata([]))
    return element


@extending.lower_builtin(operator.getitem, _RunsType, types.Integer)
def _group_of_site(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    runs, index = args
    site = context.cast(builder, index, signature.args[1], types.uint64)
    whole = site.type
    half = ir.IntType(_BLOCK)
    block = _element(builder, _field(context, builder, runs, "blocks"), builder.udiv(site, whole(_BLOCK)))
    n_later = builder.and_(builder.not_(builder.trunc(site, half)), half(_BLOCK - 1))
    n_marks = builder.ctpop(builder.shl(builder.trunc(block, half), n_later))
    run = builder.add(builder.lshr(block, whole(_BLOCK)), builder.zext(n_marks, whole))
    return _element(builder, _field(context, builder, runs, "owners"), run)


@extending.lower_builtin(len, _RunsType)
def _number_of_sites(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
    n_runs = _field(context, builder, args[0], "owners").nitems
    return _element(builder, _field(context, builder, args[0], "starts"), n_runs)
