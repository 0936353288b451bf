"""The fast sampler for groups that don't depend on each other, such as new documents.

Within a group, each draw waits for the last. So every lane of the CPU's vectors goes through a group of its own, and
takes another when that ends. The result is that of taking the groups in turn.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from mmreg.engine.batch_vectors import BATCH
from mmreg.engine.compose import Bound
from mmreg.engine.counts import Counts, aligned_zeros
from mmreg.engine.samplers import UNDEFINED, Sweep, accepts_evenly, as_index
from mmreg.engine.streams import Stretches, high_uniform, low_uniform, random_bits
from mmreg.engine.terms import Draw
from mmreg.engine.vectors import lowest_bit, rarely

_ALL_LANES = 2**BATCH - 1
_LONG = 0.02  # of a lane's share of the sites


class _Lanes(NamedTuple):
    """Each field has an entry for each lane."""

    first: np.ndarray  # of its stretch's sites
    last: np.ndarray
    stream: np.ndarray
    site: np.ndarray
    bits: np.ndarray  # the site's random ones
    uniform: np.ndarray
    drawn: np.ndarray


def abreast_sweep(counts: Counts, stretches: Stretches, proposer: Draw, remaining: Bound, mover: Bound) -> Sweep:
    """As `fast_sweep`, for a draw that has `abreast`."""
    draw_all: Any = proposer.abreast
    draw = proposer.draw
    prepare = proposer.refresh
    log_weight = remaining.function
    move = mover.function

    def abreast(
        labels: np.ndarray,
        draw_state: Any,
        weights_state: Any,
        mover_state: Any,
        lanes: _Lanes,
        order: np.ndarray,
        stretches: Stretches,
        key: Any,
    ) -> int:
        prepare(draw_state)
        n_moved = 0
        n_begun = 0
        idle = _ALL_LANES  # this, `unsettled` and `accepted` have a bit for each lane
        while True:
            while idle and n_begun < len(order):
                _begin(lanes, as_index(lowest_bit(idle)), stretches, as_index(order[n_begun]), key)
                idle &= idle - 1  # clears the lowest bit
                n_begun += 1
            if idle == _ALL_LANES:
                return n_moved
            _draw_bits(lanes)
            unsettled = draw_all(draw_state, lanes.site, lanes.uniform, lanes.drawn) & ~idle
            accepted = 0
            while unsettled:
                lane = as_index(lowest_bit(unsettled))
                unsettled &= unsettled - 1
                site = as_index(lanes.site[lane])
                old = as_index(labels[site])
                new = int(lanes.drawn[lane])
                if new < 0:
                    rarely()
                    prepare(draw_state)
                    new = draw(draw_state, site, old, lanes.uniform[lane])
                    lanes.drawn[lane] = new
                    if new == old:
                        continue
                change = log_weight(weights_state, site, old, as_index(new))
                if math.isnan(change):
                    return UNDEFINED
                accepted |= np.int64(accepts_evenly(change, low_uniform(lanes.bits[lane]))) << lane
            while accepted:
                lane = as_index(lowest_bit(accepted))
                accepted &= accepted - 1
                site = as_index(lanes.site[lane])
                move(mover_state, site, as_index(labels[site]), as_index(lanes.drawn[lane]))
                n_moved += 1
            idle = _advance(lanes)

    types = {"stream": np.uint64, "bits": np.uint64, "uniform": np.float32, "drawn": np.float32}
    lanes = _Lanes(*(aligned_zeros((BATCH,), types.get(name, np.int64)) for name in _Lanes._fields))
    # A lane that never gets a stretch is drawn all the same, so it needs a site.
    lanes.site[:] = lanes.last[:] = stretches.starts[0]
    fixed = (counts.labels, proposer.state, remaining.state, mover.state, lanes, _long_ones_first(stretches))
    return Sweep(abreast, fixed, stretches, scratch=(), sites_per_step=None)


def _long_ones_first(stretches: Stretches) -> np.ndarray:
    """The stretches that have sites. A long one that began late would end alone. The others keep their order."""
    lengths = np.diff(stretches.starts)
    is_long = lengths > _LONG * lengths.sum() / BATCH
    order = np.argsort(-lengths * is_long, kind="stable")
    return order[lengths[order] > 0]


def _begin(lanes: _Lanes, lane: int, stretches: Stretches, stretch: int, key: Any) -> None:
    lanes.first[lane] = stretches.starts[stretch]
    lanes.last[lane] = stretches.starts[stretch + 1] - 1
    lanes.stream[lane] = random_bits(key, stretches.keys[stretch])
    lanes.site[lane] = stretches.starts[stretch]


def _draw_bits(lanes: _Lanes) -> None:
    for lane in range(len(lanes.site)):
        bits = random_bits(lanes.stream[lane], lanes.site[lane] - lanes.first[lane])
        lanes.bits[lane] = bits
        lanes.uniform[lane] = high_uniform(bits)


def _advance(lanes: _Lanes) -> int:
    """Take each lane to its next site. Returns a bit for each lane that has none, and so stays at its last."""
    ended = 0
    for lane in range(len(lanes.site)):
        has_ended = int(lanes.site[lane] == lanes.last[lane])
        ended |= has_ended << lane
        lanes.site[lane] += 1 - has_ended
    return ended
