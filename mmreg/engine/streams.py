"""Keyed random streams. A number depends on its key and position alone, so there is no state to share or save."""

from typing import Any, NamedTuple

import numpy as np

# These define SplitMix64.
GOLDEN_GAMMA = np.uint64(0x9E3779B97F4A7C15)
MIXING_SHIFTS = (np.uint64(30), np.uint64(27), np.uint64(31))
MIXING_FACTORS = (np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB))


class Stretches(NamedTuple):
    """Consecutive sites that share a random stream: stretch i is those from starts[i] up to starts[i + 1]."""

    starts: np.ndarray
    keys: np.ndarray

    def within(self, sites: range) -> "Stretches":
        """The stretches, cut down to the given sites. One that lies outside them becomes empty."""
        return Stretches(self.starts.clip(sites.start, sites.stop), self.keys)


def one_stretch(first: int, end: int, key: int = 0) -> Stretches:
    return Stretches(np.array([first, end], np.int64), np.array([key], np.uint64))


def random_bits(key: Any, position: Any) -> Any:
    """64 bits of the SplitMix64 stream that `key` names. The result can serve as the key of a further stream."""
    bits = np.uint64(key) + (np.uint64(position) + np.uint64(1)) * GOLDEN_GAMMA
    bits = (bits ^ (bits >> MIXING_SHIFTS[0])) * MIXING_FACTORS[0]
    bits = (bits ^ (bits >> MIXING_SHIFTS[1])) * MIXING_FACTORS[1]
    return bits ^ (bits >> MIXING_SHIFTS[2])


def uniform(key: Any, position: int) -> Any:
    """A number in [0, 1) from the stream that `key` names, with the 53 bits that a float64 holds."""
    return np.int64(random_bits(key, position) >> np.uint64(11)) * 2.0**-53


def high_uniform(bits: Any) -> Any:
    """A float32 in (0, 1], from the top 24 of 64 random bits."""
    return np.float32(np.int32(bits >> np.uint64(40)) + 1) * np.float32(2.0**-24)


def low_uniform(bits: Any) -> Any:
    """A float64 in (0, 1), from the bottom 40 of 64 random bits, which `high_uniform` leaves unused."""
    return (np.int64(bits & np.uint64(2**40 - 1)) + 0.5) * 2.0**-40


def derive_key(*parts: int | np.ndarray) -> Any:
    """The key of a stream such as (seed, sweep, phase), as a uint64. Arrays of parts give an array of keys."""
    key = np.uint64(0)
    with np.errstate(over="ignore"):
        for part in parts:
            key = random_bits(key, part)
    return key
