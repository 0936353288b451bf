"""The report on a network: its roles, the nodes between them, its known labels, and pictures of the memberships."""

from typing import Any

import numpy as np
import pandas as pd

from mmreg.app.config import Report
from mmreg.app.report import filters, fit, sample
from mmreg.app.report.page import Content
from mmreg.app.report.style import evenly
from mmreg.app.result import Result
from mmreg.data.graph import Graph
from mmreg.evaluation.communities import MIXED

_MOST_ROLES = 1000
_MOST_BLOCKS = 20
_MOST_BARS = 200
_MOST_NODES = 150
_MOST_EDGES = 1500
_MOST_BRIDGES = 25
_MOST_NAMED = 6
_MOST_LABELS = 100
_N_COLOURS = 12  # styles/figures.css colours this many roles, and all smaller ones are grey.


def describe(result: Result, data: Graph, settings: Report) -> Content:
    roles, nodes, bridges = (result.tables[name] for name in ("roles", "nodes", "bridges"))
    memberships = result.model.memberships_
    order = roles["role"].to_numpy()
    largest = np.ix_(order[:_MOST_BLOCKS], order[:_MOST_BLOCKS])
    blocks = result.model.blocks_[largest] if "blocks" in result.tables else np.zeros((0, 0))
    strongest = np.argsort(order)[memberships.argmax(axis=1)]
    bars = np.lexsort((-memberships.max(axis=1), strongest))[evenly(len(memberships), _MOST_BARS)]
    labels = result.tables.get("label_roles", pd.DataFrame())

    best = [sample.best_rows(shares * nodes["degree"].to_numpy()) for shares in memberships.T]
    rows = sample.choose(best, len(nodes), settings.documents)
    columns = [filters.Filter("links", "number", nodes["degree"].iloc[rows].tolist())]
    columns += [filters.choice("label", (data.labels[row] for row in rows))] if data.labels else []
    ids = nodes["id"].tolist()
    variables = {
        "kind": "role",
        "unit": "node",
        "n_units": len(nodes),
        "filters": columns,
        "roles": roles.head(_MOST_ROLES).to_dict("records"),
        "names": dict(zip(order, roles["name"], strict=True)),
        "n_colours": _N_COLOURS,
        "mixed": float((memberships.max(axis=1) < MIXED).mean()),
        "bridges": bridges.head(_MOST_BRIDGES).to_dict("records"),
        "n_bridges": len(bridges),
        "labels": labels.head(_MOST_LABELS).to_dict("records"),
        "n_labels": len(labels),
        "blocks": blocks.tolist(),
        "highest_block": float(blocks.max(initial=0)) or 1.0,
        "n_bars": len(bars),
        "bars_of_role": np.bincount(strongest[bars]).tolist(),
        "bands": _bands(_by_colour(memberships[bars], order)),
        "drawing": _drawing(data, nodes, memberships, order, set(bridges["id"].head(_MOST_NAMED))),
    }
    views = {"findings": "Findings", "roles": "Roles", "bridges": "Between roles"}
    views |= {"labels": "Known labels"} if len(labels) else {}
    views |= {"search": "Nodes"} | fit.views(result)
    records = sample.records(rows, lambda row: (ids[row], ""), memberships.__getitem__, best, columns)
    return Content(variables | {"views": views}, {"topics": {}}, (), records)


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


def _drawing(
    data: Graph, nodes: pd.DataFrame, memberships: np.ndarray, order: np.ndarray, named: set[str]
) -> dict[str, Any] | None:
    """The largest connected part of the best-connected nodes, in a box of 640 × 420."""
    import networkx as nx  # slow to import, and only networks need it

    chosen = nodes["degree"].nlargest(_MOST_NODES).index
    among = np.isin(data.sources, chosen) & np.isin(data.targets, chosen) & (data.sources != data.targets)
    graph = nx.Graph(zip(data.sources[among].tolist(), data.targets[among].tolist(), strict=True))
    if not graph:
        return None
    graph = graph.subgraph(max(nx.connected_components(graph), key=len))
    places = np.array(list(nx.spring_layout(graph, seed=0, iterations=100).values()))
    places = (places - places.min(axis=0)) / np.maximum(np.ptp(places, axis=0), 1e-9) * [580, 364] + [30, 32]
    place = dict(zip(graph, places.round().astype(int).tolist(), strict=True))
    edges = list(graph.edges)
    totals = (100 * _by_colour(memberships[list(graph)], order)).round()
    return {
        "edges": "".join(
            "M{} {}L{} {}".format(*place[edges[e][0]], *place[edges[e][1]]) for e in evenly(len(edges), _MOST_EDGES)
        ),
        "all_edges": len(edges) <= _MOST_EDGES,
        "radius": 13 if len(graph) <= 50 else 9,
        "nodes": [
            {
                "id": nodes["id"][node],
                "place": place[node],
                "role": nodes["role"][node],
                "is_named": nodes["id"][node] in named,
                "slices": [(k, int(ends[k]), int(size)) for k, size in enumerate(np.diff(ends)) if size],
            }
            for node, ends in zip(graph, totals, strict=True)
        ],
    }
