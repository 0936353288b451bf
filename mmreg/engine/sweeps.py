"""A compiled pass over sites or proposals, which can be copied to run on a part of them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from mmreg.engine.kernels import compile_kernel
from mmreg.engine.streams import Runs

UNDEFINED = -1


class Sweep:
    """Called with a random key, it returns how many sites moved, or UNDEFINED if a log-weight was NaN."""

    def __init__(
        self,
        function: Callable[..., int],
        fixed: tuple[Any, ...],
        runs: Runs,
        scratch: Sequence[np.ndarray],
        sites_per_step: int | None = 1,
    ) -> None:
        """`function` takes (*fixed, runs, key). `sites_per_step` is None if a step may touch any site."""
        self.scratch, self.sites_per_step = scratch, sites_per_step
        self._function, self._fixed, self._runs = function, fixed, runs
        self._whole = self.with_arrays({})

    def __call__(self, key: np.uint64) -> int:
        return self._whole(self._runs, key)

    def with_arrays(self, stand_ins: Mapping[int, np.ndarray]) -> Callable[[Runs, np.uint64], int]:
        """The same code on other arrays, given by the address of those that they replace."""
        fixed = _replaced(self._fixed, stand_ins)
        return compile_kernel(self._function, *fixed, later=(self._runs, np.uint64(0)), allocates=False)


def one_run(first: int, end: int, key: int = 0) -> Runs:
    return Runs(np.array([first, end], np.int64), np.array([key], np.uint64))


def _replaced(state: Any, stand_ins: Mapping[int, np.ndarray]) -> Any:
    if isinstance(state, tuple):
        items = [_replaced(item, stand_ins) for item in state]
        return type(state)(*items) if hasattr(state, "_fields") else tuple(items)
    if isinstance(state, np.ndarray) and state.size and state.ctypes.data in stand_ins:
        return stand_ins[state.ctypes.data].reshape(state.shape)
    return state
