"""Checks that a term which may run on threads declares everything that two of them would write."""

from collections import defaultdict
from typing import Any

import numpy as np

from mmreg.engine.terms import arrays_in
from mmreg.errors import PluginError
from mmreg.plugins.bench import Bench

_N_STARTS = 5


def check_writes(bench: Bench, name: str, title: str) -> None:
    term = bench.probes[name].term
    fields, declared = getattr(term.state, "_fields", ()), (*term.scratch, *(term.tallies or ()))
    for field in set(declared) - set(fields):
        raise PluginError(
            f"{title}: scratch or tallies names {field!r}, but the state's fields are: {', '.join(fields)}."
        )
    if term.local_to is None and term.tallies is None:
        return
    for field in (field for field in fields if field not in declared):
        n_writers = _most_writers(bench, name, getattr(term.state, field))
        if term.local_to is None and n_writers:
            raise PluginError(f"{title} writes to state.{field}. Name it in tallies or scratch, or leave tallies out.")
        if n_writers > 1:
            raise PluginError(
                f"{title} writes to the same part of state.{field} for the sites of more than one {term.local_to}. "
                "Name it in scratch if it is a working buffer, or else leave local_to out."
            )


def _most_writers(bench: Bench, name: str, value: Any) -> int:
    """The most groups whose moves change any one cell of `value`, apart from what the engine keeps."""
    probe, counts = bench.probes[name], bench.counts
    engine_keeps = [counts.labels, *(axis.counts for axis in counts.axes.values())]
    arrays = [a for a in arrays_in(value) if not any(np.may_share_memory(a, kept) for kept in engine_keeps)]
    groups, written = counts[probe.term.local_to or "all"].groups, defaultdict(set)
    for labels in np.random.default_rng(0).permutation(bench.labellings)[:_N_STARTS]:
        bench.start_from(labels)
        for site, old, new in bench.moves():
            before = [array.copy() for array in arrays]
            probe.log_weight(site, old, new)
            bench.move(site, new)
            for number, (was, now) in enumerate(zip(before, arrays, strict=True)):
                for cell in np.flatnonzero(~np.isclose(was, now, rtol=0, atol=0, equal_nan=True)):
                    written[number, cell].add(groups[site])
            bench.move(site, old)
    return max(map(len, written.values()), default=0)
