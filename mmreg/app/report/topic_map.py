"""How the topics relate: which share most words, and a map on which those lie close together."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csgraph
from scipy.spatial.distance import cdist

from mmreg.app.report.style import in_unit_square

_MOST_ON_MAP = 200
_CLOSEST = 3
_CELLS_PER_TOPIC = 1.6  # spare cells let related topics gather, with space between the groups
_ASPECT = 1.7  # cells across for each cell down
_STEPS = 100
_TINY = 1e-9


class Line(NamedTuple):
    start: list[float]
    end: list[float]
    strength: float
    """The two topics' overlap, as a part of the largest on the map."""


class Map(NamedTuple):
    places: list[list[float]]
    """Each topic's x and y, in percent of the map."""
    across: int
    down: int
    lines: list[Line]


def overlaps(distributions: np.ndarray) -> np.ndarray:
    """Bhattacharyya's coefficient for each pair of topics: 0 if they share no word, and 1 if they are the same."""
    roots = np.sqrt(distributions, dtype=np.float32)
    return (roots @ roots.T).astype(float).clip(0, 1)


def closest(overlap: np.ndarray) -> np.ndarray:
    """For each topic, the positions of the others that it overlaps most."""
    with_others = overlap.copy()
    np.fill_diagonal(with_others, -np.inf)
    return np.argsort(-with_others, axis=1, kind="stable")[:, : min(_CLOSEST, len(overlap) - 1)]


def describe(overlap: np.ndarray) -> Map | None:
    """The map of the first topics. Two topics need none."""
    overlap = overlap[:_MOST_ON_MAP, :_MOST_ON_MAP]
    if len(overlap) < 3:
        return None
    distances = np.sqrt(1 - overlap) + 1e-6  # to scipy, a distance of 0 is no edge
    are_joined = csgraph.minimum_spanning_tree(np.triu(distances, 1)).toarray() > 0
    # Most topics are almost equally far from each other, so the layout follows the paths along the lines.
    paths = csgraph.shortest_path(np.where(are_joined, distances, 0), directed=False)
    n_cells = _CELLS_PER_TOPIC * len(overlap)
    down = max(2, round(np.sqrt(n_cells / _ASPECT)))
    across = int(np.ceil(n_cells / down))
    places = _on_a_grid(_laid_out(paths), across, down).round(1).tolist()
    strongest = overlap[are_joined].max() or 1
    lines = [Line(places[a], places[b], overlap[a, b] / strongest) for a, b in np.argwhere(are_joined)]
    return Map(places, across, down, lines)


def _laid_out(distances: np.ndarray) -> np.ndarray:
    """Points in the unit square: classical scaling, improved by stress majorization, with the long side across."""
    centring = np.eye(len(distances)) - 1 / len(distances)
    sizes, axes = np.linalg.eigh(-centring @ distances**2 @ centring / 2)
    points = axes[:, -2:] * np.sqrt(sizes[-2:].clip(_TINY))
    for _ in range(_STEPS):
        ratios = distances / np.maximum(cdist(points, points), _TINY)
        points = (np.diag(ratios.sum(axis=1)) - ratios) @ points / len(points)
    return in_unit_square(np.linalg.svd(points, full_matrices=False).U)


def _on_a_grid(points: np.ndarray, across: int, down: int) -> np.ndarray:
    """Each point in a cell of its own, so that no topic hides another. Every second column is set lower."""
    xs, ys = np.divmod(np.arange(across * down), down)
    cells = np.column_stack([(xs + 0.5) / across, (ys + 0.5 + xs % 2 / 2) / (down + 0.5)])
    _, chosen = linear_sum_assignment(cdist(points, cells, "sqeuclidean"))
    return 100 * cells[chosen]
