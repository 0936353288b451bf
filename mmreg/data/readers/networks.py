"""Graph formats whose nodes and edges carry attributes: GML, GraphML, Pajek and adjacency lists."""

import re
from collections.abc import Hashable
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import networkx as nx

from mmreg.data.graph import Graph, from_networkx, with_direction
from mmreg.data.numerals import is_missing
from mmreg.data.readers.comments import without_comments
from mmreg.data.readers.delimiters import delimiter_choices
from mmreg.data.readers.files import open_text
from mmreg.data.readers.graphml import read_graphml
from mmreg.data.readers.pajek import read_pajek
from mmreg.data.readers.table import find_column
from mmreg.data.readers.weights import WEIGHT_ADVICE, WEIGHT_NAMES, for_missing_weight, note_no_weights
from mmreg.errors import InputError
from mmreg.settings import is_auto

MALFORMED = (nx.NetworkXError, ParseError, ValueError, LookupError, TypeError, AttributeError, RecursionError)


def parse_network(
    path: Path, format: str, encoding: str, delimiter: str | None, comments: bool, chosen: str | None
) -> tuple[Any, bool]:
    """A multigraph, so that no repeat is lost, and whether the file calls it directed."""
    try:
        if format == "pajek":
            return read_pajek(path, encoding, chosen)
        if format == "adjlist":
            return _read_adjlist(path, encoding, delimiter, comments), False
        network = read_graphml(path, chosen) if format == "graphml" else _read_gml(path, encoding)
        return network, network.is_directed()
    except InputError:
        raise
    except MALFORMED as error:
        raise InputError(f"Can't read {path} as {format}: {str(error)[:200]}") from error


def network_graph(
    path: Path, format: str, network: Any, directed: bool, weight: str | None, missing: str, labels: str | None
) -> Graph:
    """`weight` names an attribute of the edges, and `labels` one of the nodes."""
    weight = _weight_attribute(path, network, weight)
    if weight is None:
        note_no_weights(path, missing)
    else:
        default = network.graph.get("edge_default", {}).get(weight, "")
        for source, target, attributes in network.edges(data=True):
            written = str(attributes.setdefault(weight, default))
            if is_missing(written):
                attributes[weight] = for_missing_weight(written, missing, f"{path}, the edge {source}, {target}")
    graph = with_direction(from_networkx(network, weight, path.name, WEIGHT_ADVICE), directed)
    node_labels = None if labels is None else _labels(path, network, labels)
    return replace(graph, nodes=_ids(network, format), labels=node_labels)


def _read_gml(path: Path, encoding: str) -> Any:
    with open_text(path, encoding) as text:
        # networkx refuses a repeated edge unless the file announces it, which few do.
        announced = re.sub(r"\bgraph\s*\[", r"\g<0> multigraph 1 ", text.read(), count=1)
    return nx.parse_gml(announced.split("\n"), label=None)


def _read_adjlist(path: Path, encoding: str, delimiter: str | None, comments: bool) -> nx.MultiDiGraph:
    with open_text(path, encoding) as stream:
        text = without_comments(path, stream.read()) if comments else stream.read()
    mark = delimiter_choices(delimiter, " ")
    rows = []
    for line in text.split("\n"):
        names = [name.strip() for name in line.split(None if mark == " " else mark) if name.strip()]
        if names:
            rows.append("\n".join(names))
    # networkx cuts a line at any sign of a comment, even inside a name, so it gets signs that no name can hold.
    return nx.parse_adjlist(rows, comments="\r", delimiter="\n", create_using=nx.MultiDiGraph)


def _ids(network: Any, format: str) -> list[Hashable]:
    """GML and Pajek number their nodes only to list the edges, so names take the numbers' place if they differ."""
    names = [str(name) for _, name in network.nodes(data="label") if name is not None]
    if format in ("gml", "pajek") and len(set(names)) == len(network):
        return list(names)
    return [str(node) for node in network]


def _weight_attribute(path: Path, network: Any, weight: str | None) -> str | None:
    keys = list(dict.fromkeys(key for *_, attributes in network.edges(data=True) for key in attributes))
    keys += [key for key in network.graph.get("edge_default", {}) if key not in keys]
    for name in WEIGHT_NAMES if is_auto(weight) else [weight]:
        position = find_column(keys, name)
        if position is not None:
            return keys[position]
    if weight is None or is_auto(weight):
        return None
    raise InputError(f"The edges of {path} have no attribute {weight!r}. They have: {', '.join(keys) or 'none'}.")


def _labels(path: Path, network: Any, name: str) -> list[tuple[str, ...]]:
    keys = list(dict.fromkeys(key for _, attributes in network.nodes(data=True) for key in attributes))
    keys += [key for key in network.graph.get("node_default", {}) if key not in keys]
    position = find_column(keys, name)
    if position is None:
        raise InputError(
            f"labels: {name!r} is neither a file nor an attribute of the nodes of {path}. "
            f"They have: {', '.join(keys) or 'none'}."
        )
    attribute = keys[position]
    default = network.graph.get("node_default", {}).get(attribute)
    return [_as_labels(value) for _, value in network.nodes(attribute, default)]


def _as_labels(value: Any) -> tuple[str, ...]:
    """GML gives a list for an attribute that a node has several times."""
    labels = value if isinstance(value, list) else [value]
    return tuple(str(label) for label in labels if label not in (None, ""))
