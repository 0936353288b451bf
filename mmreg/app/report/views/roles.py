"""A network's roles: a drawing of its nodes, their memberships as stacked bars, a table, and the block matrix."""

from typing import Any, NamedTuple

import numpy as np

from mmreg.app.report import role_sizes
from mmreg.app.report.style import evenly, in_unit_square
from mmreg.app.report.subjects import Roles, Subject
from mmreg.app.report.view import View

_MOST_BLOCKS = 20
_MOST_BARS = 200
_MOST_NODES = 150
_MOST_EDGES = 1500
_MOST_NAMED = 6
_MOST_LARGE_NODES = 50
_N_COLOURS = 12  # styles/figures.css colours this many roles, and all smaller ones are grey.
# The part of the drawing, which is 640 × 420, that has the nodes' centres.
_CORNER = (30, 32)
_EXTENT = (580, 364)
_WIDTH = 640
_HEIGHT = 420
_PUSHES = 40


class Slice(NamedTuple):
    """A role's part of a node's pie, in percent."""

    colour: int
    start: int
    size: int


def describe(subject: Subject) -> View | None:
    if not isinstance(subject, Roles):
        return None
    memberships = subject.memberships
    largest = subject.order[:_MOST_BLOCKS]
    blocks = np.zeros((0, 0))
    if "blocks" in subject.tables:
        blocks = subject.tables["blocks"].drop(columns="from").to_numpy(float)[np.ix_(largest, largest)]
    rank_of_strongest = np.argsort(subject.order)[memberships.argmax(axis=1)]
    by_role = np.lexsort((-memberships.max(axis=1), rank_of_strongest))
    by_role = by_role[subject.has_role[by_role]]
    barred = by_role[evenly(len(by_role), _MOST_BARS)]
    variables = {
        "roles": subject.listed,
        "slide": role_sizes.for_page(subject.tables["roles"]),
        "n_colours": _N_COLOURS,
        "blocks": blocks.tolist(),
        "highest_block": float(blocks.max(initial=0)) or 1.0,
        "n_bars": len(barred),
        "bars_of_role": np.bincount(rank_of_strongest[barred]).tolist(),
        "bands": _bands(_running_percents(subject, barred).round(1)),
        "drawing": _drawing(subject),
    }
    return View("Roles", variables)


def _running_percents(subject: Roles, nodes: Any) -> np.ndarray:
    """Nodes × (colours + 1): the running total of each node's shares, from 0 to 100."""
    totals = 100 * subject.memberships[nodes][:, subject.order].cumsum(axis=1)
    totals = np.pad(totals, [(0, 0), (1, 0)])
    return totals if len(subject.order) <= _N_COLOURS else totals[:, [*range(_N_COLOURS + 1), -1]]


def _bands(totals: np.ndarray) -> list[str]:
    """The stacked bars as an SVG path for each colour, in a box that is 100 high and one wide for each node."""
    paths = []
    for colour in range(totals.shape[1] - 1):
        bars = enumerate(totals[:, colour : colour + 2])
        paths.append("".join(f"M{x} {start:g}h1V{end:g}h-1z" for x, (start, end) in bars if end > start))
    return paths


def _drawing(subject: Roles) -> dict[str, Any] | None:
    places, edges = _laid_out(subject)
    if not places:
        return None
    table = subject.tables["nodes"]
    named = set(subject.tables["bridges"]["id"].head(_MOST_NAMED))
    nodes = []
    for node, totals in zip(places, _running_percents(subject, list(places)).round(), strict=True):
        slices = [Slice(colour, int(totals[colour]), int(size)) for colour, size in enumerate(np.diff(totals)) if size]
        row = table.loc[node, ["id", "role"]].to_dict()
        nodes.append(row | {"place": places[node], "is_named": row["id"] in named, "slices": slices})
    drawn = [edges[at] for at in evenly(len(edges), _MOST_EDGES)]
    above, below = _in_two_rows([node for node in nodes if node["is_named"]])
    return {
        "nodes": nodes,
        "radius": _radius(len(nodes)),
        "above": above,
        "below": below,
        "leaders": _leaders(above, 0) + _leaders(below, _HEIGHT),
        "edges": "".join("M{} {}L{} {}".format(*places[source], *places[target]) for source, target in drawn),
        "all_edges": len(drawn) == len(edges),
    }


def _radius(n_nodes: int) -> int:
    return 13 if n_nodes <= _MOST_LARGE_NODES else 9


def _in_two_rows(nodes: list[dict[Any, Any]]) -> list[list[dict[Any, Any]]]:
    """The upper and the lower nodes, each from left to right.

    Their names stand in equal columns above and below the drawing, where they can't overlap or shrink with it.
    """
    from_top = sorted(nodes, key=lambda node: node["place"][1])
    half = len(nodes) // 2
    return [sorted(row, key=lambda node: node["place"]) for row in (from_top[:half], from_top[half:])]


def _leaders(row: list[dict[Any, Any]], edge: int) -> str:
    """An SVG path from the middle of each name's column to its node."""
    middles = (np.arange(len(row)) + 0.5) * _WIDTH / max(len(row), 1)
    return "".join("M{:.0f} {}L{} {}".format(x, edge, *node["place"]) for x, node in zip(middles, row, strict=True))


def _pushed_apart(places: np.ndarray, distance: float) -> np.ndarray:
    """The places, with those that are closer than `distance` moved away from each other."""
    for _ in range(_PUSHES):
        offsets = places[:, None] - places
        lengths = np.linalg.norm(offsets, axis=2, keepdims=True).clip(min=1e-6)
        places = (places + (offsets / lengths * (distance - lengths).clip(min=0) / 2).sum(axis=1)).clip(0, _EXTENT)
    return places


def _laid_out(subject: Roles) -> tuple[dict[int, list[int]], list[tuple[int, int]]]:
    """The largest connected part of the best-connected nodes: each node's place, and the edges."""
    import networkx as nx  # slow to import, and only networks need it

    sources = subject.graph.sources
    targets = subject.graph.targets
    chosen = subject.tables["nodes"]["degree"].nlargest(_MOST_NODES).index
    among = np.isin(sources, chosen) & np.isin(targets, chosen) & (sources != targets)
    graph = nx.Graph(zip(sources[among].tolist(), targets[among].tolist(), strict=True))
    if not graph:
        return {}, []
    graph = graph.subgraph(max(nx.connected_components(graph), key=len))
    points = np.array(list(nx.spring_layout(graph, seed=0, iterations=100).values()))
    spread = _pushed_apart(in_unit_square(points) * _EXTENT, 2 * _radius(len(points)) + 3)
    places = (spread + _CORNER).round().astype(int)
    return dict(zip(graph, places.tolist(), strict=True)), list(graph.edges)
