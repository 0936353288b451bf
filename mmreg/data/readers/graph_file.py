"""The settings that describe a file of edges, and the choice of its reader."""

import unicodedata
import warnings
from dataclasses import replace
from pathlib import Path

from mmreg.data.graph import Graph
from mmreg.data.readers.files import existing, suffix
from mmreg.data.readers.node_tables import edge_list_graph, read_labels, read_node_table
from mmreg.errors import MmregWarning
from mmreg.settings import Settings, require_choice, require_switch

FORMATS = {".gml": "gml", ".graphml": "graphml", ".net": "pajek", ".paj": "pajek", ".adjlist": "adjlist"}


class GraphFile(Settings):
    """A file of edges, and perhaps one of node labels. docs/data.md describes the formats and settings."""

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
    """edgelist, gml, graphml, pajek or adjlist. "auto" goes by the file's name."""
    encoding: str = "utf-8"
    """The file's text encoding, such as utf-8, cp1252 or utf-16. It is never guessed."""
    delimiter: str | None = None
    """What separates an edge list's columns: a character, or tab, space, comma or semicolon. None detects it."""
    comments: bool = True
    """Whether # and % start comments. Set it to false if ids start with them."""

    def read(self) -> Graph:
        require_choice("format", self.format, ["auto", "edgelist", *dict.fromkeys(FORMATS.values())])
        require_switch("directed", self.directed, or_auto=True)
        require_switch("header", self.header, or_auto=True)
        path = existing(self.path, "path")
        format = FORMATS.get(suffix(path), "edgelist") if self.format == "auto" else self.format
        attribute = None
        if format == "edgelist":
            table = read_node_table(path, self.encoding, self.delimiter, self.comments)
            graph = edge_list_graph(path, table, self.header, self.weight, self.directed not in ("auto", False))
        else:
            from mmreg.data.readers.networks import read_network  # networkx is slow to import.

            if self.labels is not None and not Path(self.labels).expanduser().is_file():
                attribute = str(self.labels)
            graph = read_network(path, format, self.encoding, self.directed, self.weight, attribute)
        if self.labels is not None and attribute is None:
            graph = self._with_label_file(graph)
        _warn_of_lookalikes(graph)
        return graph

    def _with_label_file(self, graph: Graph) -> Graph:
        listed = read_labels(existing(self.labels, "labels"), self.encoding, self.comments, graph.nodes)
        nodes = list(dict.fromkeys([*graph.nodes, *listed]))
        return replace(graph, nodes=nodes, labels=[listed.get(str(node), ()) for node in nodes])


def _warn_of_lookalikes(graph: Graph) -> None:
    """Warn of ids such as Ann and ann, or 1 and 1.0, which may be one node typed in two ways."""
    first: dict[str, str] = {}
    for node in map(str, graph.nodes):
        other = first.setdefault(unicodedata.normalize("NFKC", node).casefold().removesuffix(".0"), node)
        if other != node:
            message = f"{graph.name}: {other!a} and {node!a} look alike, but count as different nodes."
            warnings.warn(message, MmregWarning, stacklevel=3)
            return
