"""A network's roles, its block matrix, and two pictures of the memberships."""

from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from mmreg.app.report.charts import evenly
from mmreg.app.result import Result
from mmreg.data.graph import Graph

_MOST_ROLES, _MOST_BLOCKS, _MOST_BARS, _MOST_NODES, _MOST_EDGES = 50, 20, 200, 150, 1500
_N_COLOURS = 12  # style.css colours this many roles, and all smaller ones are grey.


def describe(result: Result, data: Graph) -> dict[str, Any]:
    """The variables of network.html."""
    roles, memberships = result.tables["roles"], result.model.memberships_
    order = roles["role"].to_numpy()
    largest = np.ix_(order[:_MOST_BLOCKS], order[:_MOST_BLOCKS])
    blocks = result.model.blocks_[largest] if "blocks" in result.tables else np.zeros((0, 0))
    strongest = np.argsort(order)[memberships.argmax(axis=1)]
    bars = np.lexsort((-memberships.max(axis=1), strongest))[evenly(len(memberships), _MOST_BARS)]
    return {
        "roles": roles.head(_MOST_ROLES).to_dict("records"),
        "n_colours": _N_COLOURS,
        "n_nodes": len(memberships),
        "mixed": float((memberships.max(axis=1) < 0.75).mean()),
        "blocks": blocks.tolist(),
        "highest_block": float(blocks.max(initial=0)) or 1.0,
        "n_bars": len(bars),
        "bands": _bands(_by_colour(memberships[bars], order)),
        "drawing": _drawing(data, result.tables["nodes"], memberships, order),
    }


def _by_colour(memberships: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Nodes × (colours + 1): the running total of each node's shares, from 0 to 1."""
    totals = np.pad(memberships[:, order].cumsum(axis=1), [(0, 0), (1, 0)])
    return totals if len(order) <= _N_COLOURS else totals[:, [*range(_N_COLOURS + 1), -1]]


def _bands(totals: np.ndarray) -> list[str]:
    """The stacked bars as an SVG path for each colour, in a box that is 100 high and one wide for each node."""
    tops = (100 * totals).round(1)
    return [
        "".join(f"M{x} {a:g}h1V{b:g}h-1z" for x, (a, b) in enumerate(tops[:, k : k + 2]) if b > a)
        for k in range(tops.shape[1] - 1)
    ]


def _drawing(data: Graph, nodes: pd.DataFrame, memberships: np.ndarray, order: np.ndarray) -> dict[str, Any] | None:
    """The largest connected part of the best-connected nodes, in a box of 640 × 420."""
    chosen = nodes["degree"].nlargest(_MOST_NODES).index
    among = np.isin(data.sources, chosen) & np.isin(data.targets, chosen) & (data.sources != data.targets)
    graph = nx.Graph(zip(data.sources[among].tolist(), data.targets[among].tolist(), strict=True))
    if not graph:
        return None
    graph = graph.subgraph(max(nx.connected_components(graph), key=len))
    places = np.array(list(nx.spring_layout(graph, seed=0, iterations=100).values()))
    places = (places - places.min(axis=0)) / np.maximum(np.ptp(places, axis=0), 1e-9) * [600, 380] + 20
    place, edges = dict(zip(graph, places.round().astype(int).tolist(), strict=True)), list(graph.edges)
    totals = (100 * _by_colour(memberships[list(graph)], order)).round()
    return {
        "edges": "".join(
            "M{} {}L{} {}".format(*place[edges[e][0]], *place[edges[e][1]]) for e in evenly(len(edges), _MOST_EDGES)
        ),
        "all_edges": len(edges) <= _MOST_EDGES,
        "radius": 11 if len(graph) <= 50 else 7,
        "nodes": [
            {
                "id": nodes["id"][node],
                "place": place[node],
                "slices": [(k, int(ends[k]), int(size)) for k, size in enumerate(np.diff(ends)) if size],
            }
            for node, ends in zip(graph, totals, strict=True)
        ],
    }
