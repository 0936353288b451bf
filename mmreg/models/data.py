"""A model's input, reduced to sites."""

import hashlib
from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import psutil

from mmreg.engine.counts import MOST_SITES, Grouping
from mmreg.engine.grid import Grid
from mmreg.errors import InputError

fits_at_once = ContextVar("fits_at_once", default=1)
"""How many fits like this thread's are about to start, for `require_room`."""


@dataclass(frozen=True)
class Data:
    groupings: Mapping[str, Grouping]
    """The axes, by name."""
    observed: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Whatever else the model's terms need, such as each document's target."""
    grid: Grid | None = None
    """Set by the model's `partition`."""

    def digest(self) -> str:
        digest = hashlib.sha256()
        for name, array in ({axis: g.groups for axis, g in self.groupings.items()} | dict(self.observed)).items():
            digest.update(name.encode())
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()


def groupings_from_columns(columns: Any, base: str, existing: Mapping[str, Grouping]) -> dict[str, Grouping]:
    """New axes from columns with a value for each group of the axis `base`. Missing values share the group ""."""
    if not isinstance(columns, Mapping | pd.DataFrame):
        raise InputError(f"groupings must be a dict or DataFrame of columns, not {type(columns).__name__}.")
    sites, names = existing[base]
    added = {}
    for name, column in columns.items():
        if name in existing or name == "all":
            raise InputError(f"The model has a {name!r} axis of its own. Give the grouping another name.")
        if np.shape(column) != (len(names),):
            raise InputError(f"The grouping {name!r} needs one value for each {base}: {len(names):,} of them.")
        codes, values = pd.factorize(np.array(["" if pd.isna(v) else name_of(v) for v in column], object), sort=True)
        added[str(name)] = Grouping(codes.astype(np.uint32)[sites], values)
    return added


def name_of(value: Any) -> str:
    """Groups are matched by their names as text. pandas stores whole numbers as floats when some are missing."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def require_room(n_sites: int, n_groups: int, n_axes: int, n_components: int, n_chains: int = 1) -> None:
    """Refuse a job that is past the engine's limit or this machine's free memory, before allocating for it."""
    if n_sites > MOST_SITES:
        raise InputError(f"The data has {n_sites:,} tokens or edge ends, and the limit is {MOST_SITES:,}.")
    per_chain = n_sites * (4 + 4 * n_axes) + n_groups * (8 * n_components + 48)
    # Besides the chains: each site's groups, and the float64 tables that a fitted model hands out.
    needed = n_chains * per_chain + n_sites * 4 * n_axes + n_groups * n_components * 8
    needed *= fits_at_once.get()
    if needed > (free := psutil.virtual_memory().available):
        raise InputError(
            f"This job needs about {needed / 2**30:,.1f} GiB of memory, and {free / 2**30:,.1f} GiB is free. "
            f"Lower {'n_jobs, ' * (fits_at_once.get() > 1)}n_components or n_chains, or use less data."
        )
