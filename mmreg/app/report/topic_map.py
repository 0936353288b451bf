"""How the topics relate: which share most words, and a map on which those lie close together."""

from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csgraph
from scipy.spatial.distance import cdist

_MOST_ON_MAP = 200
_CLOSEST = 3
_CELLS_PER_TOPIC = 1.6
_ASPECT = 1.7
_STEPS = 100


def overlaps(distributions: np.ndarray) -> np.ndarray:
    """Bhattacharyya's coefficient for each pair of topics: 0 if they share no word, and 1 if they are the same."""
    roots = np.sqrt(distributions, dtype=np.float32)
    return (roots @ roots.T).astype(float).clip(0, 1)


def closest(overlap: np.ndarray) -> np.ndarray:
    """For each topic, the positions of the others that it overlaps most."""
    return np.argsort(2 * np.eye(len(overlap)) - overlap, axis=1, kind="stable")[:, : min(_CLOSEST, len(overlap) - 1)]


def describe(overlap: np.ndarray) -> dict[str, Any] | None:
    """The first topics' places in percent of the map, and the lines between them. Two topics need no map."""
    if (n := min(len(overlap), _MOST_ON_MAP)) < 3:
        return None
    distances = np.sqrt(1 - overlap[:n, :n]) + 1e-6
    lines = csgraph.minimum_spanning_tree(np.triu(distances, 1)).toarray() > 0
    # Most topics are almost equally far from each other, so the layout follows the paths along the lines.
    paths = csgraph.shortest_path(np.where(lines, distances, 0), directed=False)
    down = max(2, round(np.sqrt(_CELLS_PER_TOPIC * n / _ASPECT)))
    across = int(np.ceil(_CELLS_PER_TOPIC * n / down))
    places = _on_a_grid(_laid_out(paths), across, down).round(1).tolist()
    strongest = overlap[:n, :n][lines].max() or 1
    return {
        "places": places,
        "across": across,
        "down": down,
        "lines": [(*places[a], *places[b], overlap[a, b] / strongest) for a, b in np.argwhere(lines)],
    }


def _laid_out(distances: np.ndarray) -> np.ndarray:
    """Points in the unit square: classical scaling, improved by stress majorization, with the long side across."""
    centring = np.eye(len(distances)) - 1 / len(distances)
    sizes, axes = np.linalg.eigh(-centring @ distances**2 @ centring / 2)
    points = axes[:, -2:] * np.sqrt(sizes[-2:].clip(1e-9))
    for _ in range(_STEPS):
        ratios = distances / np.maximum(cdist(points, points), 1e-9)
        points = (np.diag(ratios.sum(axis=1)) - ratios) @ points / len(points)
    points = np.linalg.svd(points, full_matrices=False).U
    return (points - points.min(axis=0)) / np.maximum(np.ptp(points, axis=0), 1e-9)


def _on_a_grid(points: np.ndarray, across: int, down: int) -> np.ndarray:
    """Each point in a cell of its own, so that no topic hides another. Every second column is set lower."""
    xs, ys = np.divmod(np.arange(across * down), down)
    cells = np.column_stack([(xs + 0.5) / across, (ys + 0.5 + xs % 2 / 2) / (down + 0.5)])
    return 100 * cells[linear_sum_assignment(cdist(points, cells, "sqeuclidean"))[1]]
