"""Least squares of every topic's share on one design, with errors that allow for unequal spread and for clusters."""

from typing import NamedTuple

import numpy as np
from scipy import linalg, stats

_ROUNDING = 1e-9


class Regression(NamedTuple):
    """Made by `least_squares`. A *combination* is a row of weights for the design's columns."""

    coef: np.ndarray  # (columns, K)
    jackknife: np.ndarray  # (K, columns, columns)
    inverse: np.ndarray  # (columns, columns), which times `variance` is the textbook covariance
    variance: np.ndarray  # (K,) of the residuals
    freedom: int

    def estimates(self, combinations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Combinations × K values, and their standard errors.

        Shares are skewed, so in a small group the jackknife finds false lows and the textbook formula false highs.
        The larger error is taken.
        """
        robust = ((combinations @ self.jackknife) * combinations).sum(axis=2).T
        textbook = np.outer(((combinations @ self.inverse) * combinations).sum(axis=1), self.variance)
        return combinations @ self.coef, np.sqrt(np.maximum(robust, textbook))

    def margin(self, errors: np.ndarray, level: float) -> np.ndarray:
        return stats.t.isf((1 - level) / 2, self.freedom) * errors

    def p_values(self, values: np.ndarray, errors: np.ndarray) -> np.ndarray:
        return 2 * stats.t.sf(np.abs(values) / np.maximum(errors, _ROUNDING), self.freedom)

    def p_all_zero(self, combinations: np.ndarray) -> np.ndarray:
        """For each topic, Wald's test that all the combinations are zero. NaN if there are too few clusters for it."""
        scale = np.sqrt(self.inverse.diagonal())
        basis = linalg.orth((combinations * scale).T, rcond=1e-7).T / scale
        values = (basis @ self.coef).T
        rank = len(basis)
        if not 0 < rank <= self.freedom:
            return np.full(len(values), np.nan)
        textbook = self.variance[:, None, None] * self.inverse
        wald = [
            np.einsum("ka,kab,kb->k", values, np.linalg.pinv(basis @ each @ basis.T, hermitian=True), values)
            for each in (self.jackknife, textbook)
        ]
        remaining = self.freedom - rank + 1  # Hotelling's, since the covariance is estimated too
        p_values = stats.f.sf(np.min(wald, axis=0) * remaining / (self.freedom * rank), rank, remaining)
        return np.where(self.variance > _ROUNDING**2, p_values, 1.0)


def least_squares(design: np.ndarray, shares: np.ndarray, clusters: np.ndarray | None = None) -> Regression:
    """The design has full rank. The jackknife leaves out a row at a time (HC3), or a cluster at a time (CR3)."""
    basis, triangle = np.linalg.qr(design)
    back = linalg.solve_triangular(triangle, np.eye(len(triangle)))
    projected = basis.T @ shares
    residuals = shares - basis @ projected
    freedom = len(design) - len(triangle)
    variance = (residuals**2).sum(axis=0) / freedom
    if clusters is None:
        pulls = basis / np.maximum(1 - (basis**2).sum(axis=1), 1e-6)[:, None]
        middle = np.array([(pulls * column[:, None] ** 2).T @ pulls for column in residuals.T])
    else:
        order = np.argsort(clusters, kind="stable")
        groups = np.split(order, 1 + np.flatnonzero(np.diff(clusters[order])))
        middle = np.zeros((shares.shape[1], len(triangle), len(triangle)))
        for rows in groups:
            left, spread, right = np.linalg.svd(basis[rows], full_matrices=False)
            # A direction that this cluster alone informs has no residual to inflate.
            gain = np.where(spread**2 < 1 - 1e-8, spread / np.maximum(1 - spread**2, 1e-8), 0)
            shift = residuals[rows].T @ (left * gain) @ right
            middle += shift[:, :, None] * shift[:, None, :]
        middle *= 1 - 1 / len(groups)
        freedom = min(freedom, len(groups) - 1)
    return Regression(back @ projected, back @ middle @ back.T, back @ back.T, variance, freedom)
