"""Graph formats whose nodes and edges carry attributes: GML, GraphML, Pajek and adjacency lists."""

import re
from collections.abc import Hashable
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import networkx as nx

from mmreg.data.graph import Graph, from_networkx, with_direction
from mmreg.data.readers.edge_list import WEIGHT_ADVICE, WEIGHT_NAMES
from mmreg.data.readers.files import numbered_lines, open_binary, open_text
from mmreg.data.readers.pajek import read_pajek
from mmreg.data.readers.table import find_column
from mmreg.errors import InputError
from mmreg.settings import is_auto

MALFORMED = (nx.NetworkXError, ParseError, ValueError, LookupError, TypeError, AttributeError, RecursionError)


def read_network(
    path: Path, format: str, encoding: str, directed: bool | str, weight: str | None, labels: str | None
) -> Graph:
    """`labels` names a node attribute."""
    try:
        network, stated_direction = _parse(path, format, encoding)
    except InputError:
        raise
    except MALFORMED as error:
        raise InputError(f"Can't read {path} as {format}: {str(error)[:200]}") from error
    graph = from_networkx(network, _weight_attribute(path, network, weight), path.name, WEIGHT_ADVICE)
    graph = with_direction(graph, stated_direction if is_auto(directed) else directed)
    node_labels = None if labels is None else _labels(path, network, labels)
    return replace(graph, nodes=_ids(network, format), labels=node_labels)


def _parse(path: Path, format: str, encoding: str) -> tuple[Any, bool]:
    """A multigraph, so that no repeat is lost, and whether the file calls it directed."""
    if format == "pajek":
        return read_pajek(path, encoding)
    if format == "adjlist":
        lines = (line for _, line in numbered_lines(path, encoding))
        return nx.parse_adjlist(lines, create_using=nx.MultiDiGraph), False
    if format == "graphml":
        with open_binary(path) as stream:
            network = nx.read_graphml(stream, force_multigraph=True)
    else:
        with open_text(path, encoding) as text:
            # networkx refuses a repeated edge unless the file announces it, which few do.
            announced = re.sub(r"\bgraph\s*\[", r"\g<0> multigraph 1 ", text.read(), count=1)
        network = nx.parse_gml(announced.split("\n"), label=None)
    return network, network.is_directed()


def _ids(network: Any, format: str) -> list[Hashable]:
    """GML and Pajek number their nodes only to list the edges, so names take the numbers' place if they differ."""
    names = [str(name) for _, name in network.nodes(data="label") if name is not None]
    if format in ("gml", "pajek") and len(set(names)) == len(network):
        return list(names)
    return [str(node) for node in network]


def _weight_attribute(path: Path, network: Any, weight: str | None) -> str | None:
    keys = list(dict.fromkeys(key for *_, attributes in network.edges(data=True) for key in attributes))
    for name in WEIGHT_NAMES if is_auto(weight) else [weight]:
        if (at := find_column(keys, name)) is not None:
            return keys[at]
    if weight is None or is_auto(weight):
        return None
    raise InputError(f"The edges of {path} have no attribute {weight!r}. They have: {', '.join(keys) or 'none'}.")


def _labels(path: Path, network: Any, name: str) -> list[tuple[str, ...]]:
    keys = list(dict.fromkeys(key for _, attributes in network.nodes(data=True) for key in attributes))
    if (at := find_column(keys, name)) is None:
        raise InputError(
            f"labels: {name!r} is neither a file nor an attribute of the nodes of {path}. "
            f"They have: {', '.join(keys) or 'none'}."
        )
    default = network.graph.get("node_default", {}).get(keys[at])
    values = (value if isinstance(value, list) else [value] for _, value in network.nodes(keys[at], default))
    return [tuple(str(label) for label in labels if label not in (None, "")) for labels in values]
