"""The test that a curve is level.

A test of all its coefficients at once would need many more independent units than it has bends. So the test is of a few
shapes, one at a time, which share its level: a slope, a hump, and each stretch against the rest.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg, stats

from mmreg.evaluation.intervals import Sample
from mmreg.evaluation.regression import Figures, Regression

# The parts of the test's level.
_FOR_SLOPE = 0.4
_FOR_HUMP = 0.3
_FOR_STRETCHES = 0.3
_ROUNDING = 1e-7


class Curve(NamedTuple):
    values: np.ndarray
    """Of the column, for the documents that the curve is about."""
    rows: np.ndarray
    """A mask of those documents."""
    points: np.ndarray
    mean_rows: np.ndarray
    """The design's mean row at each point."""
    means: Figures


def p_level(curve: Curve, fit: Regression, design: np.ndarray, sample: Sample) -> np.ndarray:
    """A p-value for each column of shares. A curve that can't bend is tested as its contrast is, from end to end."""
    scale = np.abs(design).max(axis=0)
    moves = np.nan_to_num(curve.mean_rows - curve.mean_rows[0]) / scale
    level_design = design / scale @ linalg.null_space(moves, _ROUNDING)
    n_bends = design.shape[1] - level_design.shape[1]
    if n_bends < 2:
        first, last = np.eye(len(curve.points))[[0, -1]]
        return fit.estimates(curve.means.combined((last - first)[None])).p_values()[0]
    stretches = _stretches(curve, n_bends + 1)
    of_stretches = fit.estimates(curve.means.combined(stretches)).p_values() * len(stretches) / _FOR_STRETCHES
    of_shapes = _p_slope_and_hump(curve, level_design, sample) / [[_FOR_SLOPE], [_FOR_HUMP]]
    return np.minimum(np.fmin.reduce(np.vstack([of_stretches, of_shapes])), 1)


def _stretches(curve: Curve, n_stretches: int) -> np.ndarray:
    """Weights for the curve's points, that compare each of some equally full stretches with the rest."""
    nearest = np.searchsorted((curve.points[1:] + curve.points[:-1]) / 2, curve.values)
    density = np.bincount(nearest, minlength=len(curve.points)) / len(nearest)
    stretch_of = ((density.cumsum() - density / 2) * n_stretches).astype(int)
    inside = density * (stretch_of == np.unique(stretch_of)[:, None])
    return inside - density * inside.sum(axis=1, keepdims=True)


def _p_slope_and_hump(curve: Curve, level_design: np.ndarray, sample: Sample) -> np.ndarray:
    """From a fit of a parabola in the values' ranks. Units count about equally, or the largest would decide it."""
    weights = 1 / (1 + np.bincount(sample.units)[sample.units])
    own_weights = weights[curve.rows]
    places = stats.rankdata(curve.values, "dense") - 1
    mass = np.bincount(places, own_weights) / own_weights.sum()
    ranks = (mass.cumsum() - mass / 2)[places] - 0.5
    shapes = np.zeros((len(weights), 2))
    shapes[curve.rows] = np.column_stack([ranks, ranks**2])
    design = np.hstack([level_design, shapes])
    if np.linalg.matrix_rank(design) < design.shape[1]:
        return np.full((2, sample.shares.shape[1]), np.nan)
    fit = Regression(design, sample, weights)
    return fit.estimates(fit.straight_line().combined(np.eye(design.shape[1])[-2:])).p_values()
