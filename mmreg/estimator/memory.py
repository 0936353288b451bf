"""How much memory a fit takes, how much this process may still have, and the refusal when it isn't enough."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from mmreg.engine.counts import MOST_SITES
from mmreg.errors import InputError

_OWN_GROUPS = Path("/proc/self/cgroup")
_ALL_GROUPS = Path("/sys/fs/cgroup")
# By the name of the controller: its files for the limit and the use, and its statistic for cache that it can drop.
_GROUP_FILES = {
    "": ("memory.max", "memory.current", "inactive_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}


def memory_needed(
    n_sites: int, n_groups: int, n_axes: int, n_components: int, n_chains: int = 1, has_runs: bool = False
) -> int:
    """The bytes that a fit takes. One that is past the engine's limit is refused."""
    if n_sites > MOST_SITES:
        raise InputError(f"The data has {n_sites:,} tokens or edge ends, and the limit is {MOST_SITES:,}.")
    # As Python's integers, since NumPy's could overflow.
    n_components = int(n_components)
    n_chains = int(n_chains)
    n_arrays = n_axes - 1 if has_runs else n_axes  # an axis of `Runs` takes next to nothing
    # For each site, a chain has a label, its first one, and its place in an axis's list for block moves. For each
    # group it has counts, their sums and some totals.
    per_chain = n_sites * ((2 if has_runs else 4) + 4 * n_arrays) + n_groups * (8 * n_components + 48)
    # Besides the chains: each site's groups, and the float64 tables that a fitted model hands out.
    return n_chains * per_chain + n_sites * 4 * n_arrays + n_groups * n_components * 8


def require_memory(n_bytes: int, settings_to_lower: str = "n_components or n_chains") -> None:
    """Refuse a job that is about to take more bytes than are free."""
    free, where = min([(psutil.virtual_memory().available, ""), *_under_ulimit(), *_in_container()])
    if n_bytes > free:
        raise InputError(
            f"This job needs about {n_bytes / 2**30:,.1f} GiB of memory, and {max(free, 0) / 2**30:,.1f} GiB is free"
            f"{where}. Lower {settings_to_lower}, or use less data."
        )


def return_freed_memory() -> None:
    """glibc keeps freed arrays of up to 32 MB for later ones, which seldom fit them. This gives them to the system."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def _under_ulimit() -> Iterator[tuple[int, str]]:
    process = psutil.Process()
    if not hasattr(process, "rlimit"):  # macOS and Windows
        return
    used = process.memory_info()
    for kind, taken, flag in ((psutil.RLIMIT_AS, used.vms, "-v"), (psutil.RLIMIT_DATA, used.data, "-d")):
        limit, _ = process.rlimit(kind)
        if limit != psutil.RLIM_INFINITY:
            yield limit - taken, f" under ulimit {flag}"


def _in_container() -> Iterator[tuple[int, str]]:
    """Docker, Kubernetes and Slurm limit the process's control group, or one above it."""
    try:
        lines = _OWN_GROUPS.read_text().splitlines()
    except OSError:
        return
    for line in lines:
        _, controller, path = line.split(":", 2)
        if controller not in _GROUP_FILES:
            continue
        own = Path(path.lstrip("/"))
        for group in (own, *own.parents):
            with suppress(OSError, ValueError):  # there is no such group here, or its limit is "max"
                room = _room_in(_ALL_GROUPS / controller / group, *_GROUP_FILES[controller])
                yield room, " in this container"


def _room_in(group: Path, limit: str, use: str, cache: str) -> int:
    room = int((group / limit).read_text()) - int((group / use).read_text())
    statistics = dict(line.split() for line in (group / "memory.stat").read_text().splitlines())
    return room + int(statistics.get(cache, 0))
