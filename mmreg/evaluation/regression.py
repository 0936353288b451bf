"""The regression of each column of shares on a design, by a curve that levels off at 0 and at 1.

The mean is expit(η) + 0.002η, fitted as a fractional logit is (Papke and Wooldridge, 1996). The straight tails give a
finite fit where noise puts a rare topic's mean at or below zero. If the design only sorts documents into groups, the
fitted means are the groups' own.
"""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg
from scipy.special import expit, logit

from mmreg.evaluation.intervals import LEAST_VARIANCE, Estimates, Noise, Sample, Weights
from mmreg.evaluation.units import membership

_MOST_STEPS = 100
_CONVERGED = 1e-12
_WHOLE = 1 - 1e-8  # a leverage above this leaves no residual
_LEAST_LEFT = 0.01  # of any other residual
_MOST_UNSEEN = 0.4  # of an estimate's variance, that may come from where no residual shows it
_LEAST_TOTAL = 0.5
_CELLS_AT_ONCE = 2**21


class Figures(NamedTuple):
    """Functions of a fit, such as mean shares."""

    values: np.ndarray  # (figures, columns)
    gradients: np.ndarray  # (figures, columns, terms)

    @classmethod
    def joined(cls, parts: Iterable["Figures"]) -> "Figures":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def combined(self, weights: np.ndarray) -> "Figures":
        """A weighted sum of these figures for each row of `weights`."""
        return Figures(weights @ self.values, np.tensordot(weights, self.gradients, 1))


class Regression:
    """The design has full rank and a constant in its span, and a row for each document of `Sample.take`'s result.

    `weights` say how much each document counts. By default, all count the same.
    """

    def __init__(self, design: np.ndarray, sample: Sample, weights: np.ndarray | None = None) -> None:
        self._sample = sample
        self._adds_up = sample.adds_up
        self._weights = np.ones(len(design)) if weights is None else weights / weights.mean()
        # Coefficients and gradients are in an orthonormal basis, where terms of any scale are equally accurate.
        triangle: Any = np.linalg.qr(design * np.sqrt(self._weights)[:, None], mode="r")
        self._to_basis = linalg.solve_triangular(triangle, np.eye(len(triangle)))
        self._basis = design @ self._to_basis
        self._coef = np.column_stack([_fit(self._basis, shares, self._weights) for shares in sample.shares.T])
        self._in_units = membership(sample.units)
        self._units_by_size = list(_rows_by_size(sample.units))

    def means(self, designs: Iterable[np.ndarray]) -> Figures:
        """The mean share, from 0 to 1, over the rows of each of these designs.

        Each column has a curve of its own, so if the shares add up to 1, their means are scaled to do so too.
        """
        values = []
        gradients = []
        for design in designs:
            rows = design @ self._to_basis
            means, slopes = _curve(rows @ self._coef)
            total = np.maximum(means.mean(axis=0).sum(), _LEAST_TOTAL) if self._adds_up else 1
            values.append((means.mean(axis=0) / total).clip(0, 1))
            gradients.append(slopes.T @ rows / len(rows) / total)
        return Figures(np.array(values), np.array(gradients))

    def straight_line(self) -> Figures:
        """The coefficients of the straight line through the fitted means, which is that of least squares."""
        slopes = _curve(self._basis @ self._coef)[1]
        projection = self._to_basis @ (self._basis.T * self._weights)
        gradients = [(projection * each) @ self._basis for each in slopes.T]
        return Figures(projection @ self._sample.shares, np.stack(gradients, axis=1))

    def estimates(self, figures: Figures) -> Estimates:
        columns = [self._uncertainty(column, figures.gradients[:, column]) for column in range(self._coef.shape[1])]
        robust, *weights = np.stack([sums for sums, _ in columns], axis=2)
        noise = Noise(*np.hstack([noise for _, noise in columns]))
        return Estimates(figures.values, robust, Weights(*weights), noise, self._sample.inflation)

    def _uncertainty(self, column: int, gradients: np.ndarray) -> tuple[np.ndarray, Noise]:
        """For each gradient, the robust variance and the three sums of `Weights`; and the column's noise."""
        means, slopes = _curve(self._basis @ self._coef[:, column])
        residuals = self._sample.shares[:, [column]] - means[:, None]
        scale = np.sqrt(slopes / self._weights)[:, None]
        whitened, triangle = np.linalg.qr(self._basis * scale * self._weights[:, None])
        corrected, unseen = self._without_leverage(whitened, np.hstack([whitened, residuals / scale]))
        directions = linalg.solve_triangular(triangle, gradients.T, trans="T", check_finite=False)
        sums = []
        step = 1 + _CELLS_AT_ONCE // len(means)
        for first in range(0, len(gradients), step):
            part = directions[:, first : first + step]
            sums.append(self._sums(whitened @ part / scale, corrected[:, :-1] @ part / scale, residuals))
        has_residual = (whitened**2).sum(axis=1) < _WHOLE
        unbiased = corrected[:, -1:] * scale
        noise = Noise.of(unbiased[has_residual], means[has_residual, None], self._sample.units[has_residual])
        is_unseen = ((unseen @ directions) ** 2).sum(axis=0) > _MOST_UNSEEN * (directions**2).sum(axis=0)
        return np.where(is_unseen, np.nan, np.hstack(sums)), noise

    def _sums(self, weights: np.ndarray, corrected: np.ndarray, residuals: np.ndarray) -> np.ndarray:
        in_units = self._in_units
        robust = (in_units @ (corrected * residuals)) ** 2
        together = (in_units @ weights) ** 2
        apart = in_units @ weights**2
        concentration = (together + apart) * ((in_units @ corrected) ** 2 + in_units @ corrected**2)
        return np.array([each.sum(axis=0) for each in (robust, together, apart, concentration)])

    def _without_leverage(self, basis: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each unit's rows of `values` times (I − H)^−½, where H is its block of the orthonormal basis's hat matrix.

        Also, as rows, the directions of the basis that one unit alone decides, such as a category that only it has.
        """
        corrected = values.copy()
        unseen = []
        for rows in self._units_by_size:
            if rows.shape[1] == 1:
                leverages = (basis[rows] ** 2).sum(axis=2)
                corrected[rows] *= _inflation(leverages)[:, :, None]
                unseen.append(basis[rows[leverages > _WHOLE]])
                continue
            axes, lengths, directions = np.linalg.svd(basis[rows], full_matrices=False)
            along_axes = axes.transpose(0, 2, 1) @ values[rows]
            corrected[rows] += axes @ ((_inflation(lengths**2) - 1)[:, :, None] * along_axes)
            unseen.append(directions[lengths**2 > _WHOLE])
        return corrected, np.vstack(unseen)


def _inflation(leverage: np.ndarray) -> np.ndarray:
    return np.where(leverage > _WHOLE, 1, 1 / np.sqrt(np.maximum(1 - leverage, _LEAST_LEFT)))


def _rows_by_size(units: np.ndarray) -> Iterator[np.ndarray]:
    """For each size of unit, a units × size array of their rows."""
    sizes = np.bincount(units)[units]
    order = np.lexsort((units, sizes))
    for rows in np.split(order, 1 + np.flatnonzero(np.diff(sizes[order]))):
        yield rows.reshape(-1, sizes[rows[0]])


def _curve(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean share at each score, and its slope there."""
    logistic = expit(scores)
    return logistic + LEAST_VARIANCE * scores, logistic * (1 - logistic) + LEAST_VARIANCE


def _fit(basis: np.ndarray, shares: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Newton's method, on a loss that is strictly convex."""

    def loss(coef: np.ndarray) -> float:
        scores = basis @ coef
        return np.average(np.logaddexp(0, scores) + LEAST_VARIANCE * scores**2 / 2 - shares * scores, weights=weights)

    coef = weights @ basis * logit(shares.mean().clip(0.01, 0.99))
    for _ in range(_MOST_STEPS):
        means, slopes = _curve(basis @ coef)
        gradient = basis.T @ (weights * (shares - means))
        if np.abs(gradient).max() < _CONVERGED * np.sqrt(len(shares)):
            break
        step = np.linalg.solve((basis.T * (weights * slopes)) @ basis, gradient)
        before = loss(coef)
        while loss(coef + step) > before + _CONVERGED * (1 + abs(before)):
            step /= 2
        coef += step
    return coef
