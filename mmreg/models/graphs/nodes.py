"""From the user's node ids to positions."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from mmreg.data.graph import Graph
from mmreg.errors import InputError
from mmreg.models.data import name_of


def pair_positions(setting: str, pairs: Any, nodes: Sequence[Hashable]) -> np.ndarray:
    """(n, 2) positions in `nodes`. An id that isn't there is tried as text, since ids from a file are text."""
    exact = {node: position for position, node in enumerate(nodes)}
    by_text = {name_of(node): position for node, position in exact.items()}
    try:
        rows = pairs.to_numpy(object) if isinstance(pairs, pd.DataFrame) else pairs
        ids = [node for row in rows for node in _two_ids(row)]
        positions = [exact[node] if node in exact else by_text.get(name_of(node), -1) for node in ids]
    except (TypeError, ValueError):
        raise InputError(
            f"{setting} must be pairs of node ids, such as [({nodes[0]!r}, {nodes[-1]!r})], not {pairs!r:.60}."
        ) from None
    if unknown := list(dict.fromkeys(str(node) for node, at in zip(ids, positions, strict=True) if at < 0)):
        more = f" and {len(unknown) - 5:,} more" if len(unknown) > 5 else ""
        raise InputError(f"{setting} names nodes that aren't in the graph: {', '.join(unknown[:5])}{more}.")
    return np.array(positions, np.int64).reshape(-1, 2)


def without_pairs(graph: Graph, pairs: np.ndarray) -> Graph:
    """The graph less these pairs' edges, in both directions."""
    if len(pairs) == 0:
        return graph
    n_nodes = len(graph.nodes)
    hidden = np.concatenate([pairs, pairs[:, ::-1]]) @ [n_nodes, 1]
    kept = ~np.isin(graph.sources.astype(np.int64) * n_nodes + graph.targets, hidden)
    if not kept.any():
        raise InputError("held_out covers every edge, which leaves nothing to fit.")
    return graph.take_edges(kept)


def _two_ids(row: Any) -> tuple[Hashable, Hashable]:
    if isinstance(row, str):  # "ab" would unpack
        raise TypeError
    source, target = row
    return source, target
