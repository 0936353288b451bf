"""The settings that describe a file of edges, and the choice of its reader."""

import warnings
from collections.abc import Hashable
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import sparse

from mmreg.data.categories import as_categories, key
from mmreg.data.graph import Graph, from_listing
from mmreg.data.readers.edge_lists import edge_list_graph
from mmreg.data.readers.files import existing, suffix, within_memory
from mmreg.data.readers.matrices import has_banner, read_matrix
from mmreg.data.readers.node_labels import read_labels
from mmreg.data.readers.node_tables import read_node_table
from mmreg.data.readers.weights import WEIGHT_ADVICE, for_missing_weight, note_no_weights
from mmreg.errors import InputError, MmregWarning
from mmreg.settings import Settings, is_auto, require_choice, require_switch

FORMATS = {
    ".gml": "gml",
    ".graphml": "graphml",
    ".net": "pajek",
    ".paj": "pajek",
    ".adjlist": "adjlist",
    ".mtx": "mm",
    ".npz": "npz",
}
# The settings that only some formats use.
USED_BY = {
    "header": ("edgelist",),
    "quote": ("edgelist",),
    "delimiter": ("edgelist", "adjlist"),
    "which_network": ("pajek", "graphml"),
}


class GraphFile(Settings):
    """A file of edges, and perhaps one of node labels. docs/reference/data.md describes the formats and settings."""

    path: str | None = None
    """The file of edges. It may be gzipped."""
    labels: str | None = None
    """A file with a node and a label on each line, or the name of a node attribute in the graph's file."""
    directed: bool | str = "auto"
    """Whether edges have a direction. "auto" is what the file says; edge and adjacency lists are undirected."""
    weight: str | None = "auto"
    """The column or edge attribute of weights, or None. "auto" is weight, value, count or an unnamed third column."""
    header: bool | str = "auto"
    """Whether an edge list starts with column names. "auto" decides from its first lines."""
    format: str = "auto"
    """edgelist, gml, graphml, pajek, adjlist, mm or npz. "auto" goes by the file's name."""
    encoding: str = "utf-8"
    """The file's text encoding, such as utf-8, cp1252 or utf-16. It is never guessed."""
    delimiter: str | None = None
    """What separates an edge list's columns: a character, or tab, space, comma or semicolon. None detects it."""
    comments: bool = True
    """Whether # and % start comments. Set it to false if ids start with them."""
    quote: str | None = "auto"
    """What encloses an edge list's cells: double, single, none or a sign. "auto" is double."""
    missing_weights: str = "auto"
    """keep gives an edge without a weight 1, and drop leaves it out. "auto" keeps a blank one, and refuses n/a."""
    which_network: str | None = None
    """The name or number of the network to read, in a Pajek or GraphML file that holds several."""

    def read(self) -> Graph:
        require_choice("format", self.format, ["auto", "edgelist", *dict.fromkeys(FORMATS.values())])
        require_choice("missing_weights", self.missing_weights, ["auto", "keep", "drop"])
        require_switch("directed", self.directed, or_auto=True)
        require_switch("header", self.header, or_auto=True)
        path = existing(self.path, "path")
        format = self.read_as()
        for setting, formats in USED_BY.items():
            if format not in formats and getattr(self, setting) != getattr(GraphFile, setting):
                warnings.warn(f"{setting} has no effect, since {path} is read as {format}.", MmregWarning, stacklevel=2)
        with within_memory(path):
            graph = self._read(path, format)
        if self.labels is not None and graph.labels is None:
            graph = self._with_label_file(graph)
        if graph.labels is not None:
            graph = replace(graph, labels=_unified(graph.labels))
        _warn_of_lookalikes(graph)
        return graph

    def read_as(self) -> str:
        """The file's format, with "auto" settled."""
        return self._format_of(existing(self.path, "path")) if self.format == "auto" else self.format

    def _format_of(self, path: Path) -> str:
        if suffix(path) in FORMATS:
            return FORMATS[suffix(path)]
        return "mm" if has_banner(path, self.encoding) else "edgelist"

    def _read(self, path: Path, format: str) -> Graph:
        if format == "edgelist":
            table = read_node_table(path, self.encoding, self.delimiter, self.comments, self.quote)
            return edge_list_graph(path, table, self.header, self.weight, self._directed(False), self.missing_weights)
        if format in ("mm", "npz"):
            return self._matrix_graph(path, read_matrix(path, format, self.encoding, ("nodes", "nodes")))
        from mmreg.data.readers.networks import network_graph, parse_network  # networkx is slow to import.

        attribute = None if self.labels is None or Path(self.labels).expanduser().is_file() else str(self.labels)
        network, stated = parse_network(path, format, self.encoding, self.delimiter, self.comments, self.which_network)
        return network_graph(
            path, format, network, self._directed(stated), self.weight, self.missing_weights, attribute
        )

    def _directed(self, stated: bool) -> bool:
        return stated if is_auto(self.directed) else bool(self.directed)

    def _matrix_graph(self, path: Path, matrix: sparse.coo_array) -> Graph:
        if matrix.shape[0] != matrix.shape[1]:
            raise InputError(f"{path} has the shape {matrix.shape}, but an adjacency matrix must be square.")
        if self.weight is None:
            note_no_weights(path, self.missing_weights)
            matrix.data = (matrix.data != 0).astype(float)
        elif not is_auto(self.weight):
            raise InputError(f"{path} is a matrix, so it has no column {self.weight!r}. Set weight to auto or null.")
        missing = np.isnan(matrix.data)
        if missing.any():
            place = f"{path}, the edge {matrix.row[missing][0] + 1}, {matrix.col[missing][0] + 1}"
            matrix.data[missing] = for_missing_weight("NaN", self.missing_weights, place)
        symmetric = (matrix.tocsr() != matrix.T.tocsr()).nnz == 0
        directed = self._directed(not symmetric)
        edges = sparse.triu(matrix) if symmetric and not directed else matrix
        nodes: list[Hashable] = [str(number + 1) for number in range(matrix.shape[0])]
        return from_listing(
            nodes, edges.row, edges.col, edges.data, directed=directed, name=path.name, advice=WEIGHT_ADVICE
        )

    def _with_label_file(self, graph: Graph) -> Graph:
        path = existing(self.labels, "labels")
        table = read_node_table(path, self.encoding, None, self.comments, self.quote)
        listed = read_labels(path, table, graph.nodes)
        nodes = list(dict.fromkeys([*graph.nodes, *listed]))
        return replace(graph, nodes=nodes, labels=[listed.get(str(node), ()) for node in nodes])


def _unified(labels: list[tuple[str, ...]]) -> list[tuple[str, ...]]:
    """Each node's labels in their commonest spellings, without repeats and missing values."""
    written = [label for listed in labels for label in listed]
    spelling = dict(zip(written, as_categories(written), strict=True))
    distinct = (dict.fromkeys(spelling[label] for label in listed) for listed in labels)
    return [tuple(label for label in listed if label is not None) for listed in distinct]


def _warn_of_lookalikes(graph: Graph) -> None:
    """Warn of ids such as Ann and ann. They stay apart, since ids that programs make often differ only in case."""
    first: dict[Hashable, str] = {}
    for node in map(str, graph.nodes):
        look = key(node.removesuffix(".0"))
        other = first.setdefault(look, node)
        if other != node:
            message = f"{graph.name}: {other!a} and {node!a} look alike, but count as different nodes."
            warnings.warn(message, MmregWarning, stacklevel=3)
            return
