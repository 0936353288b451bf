"""Graph formats whose nodes and edges carry attributes: GML, GraphML, Pajek and adjacency lists."""

import re
import warnings
from collections.abc import Hashable
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import networkx as nx

from mmreg.data.graph import Graph, from_networkx, with_direction
from mmreg.data.readers.files import numbered_lines, open_binary, open_text, require_plausible
from mmreg.data.readers.node_tables import WEIGHT_ADVICE, WEIGHT_NAMES
from mmreg.data.readers.table import find_column
from mmreg.errors import InputError, MmregWarning
from mmreg.settings import is_auto

MALFORMED = (nx.NetworkXError, ParseError, ValueError, LookupError, TypeError, AttributeError, RecursionError)
PAJEK_SECTIONS = ("*network", "*vertices", "*arcs", "*edges", "*arcslist", "*edgeslist")
PAJEK_VERTEX = re.compile(r'(\d+)\s*(?:"([^"]*)"|(\S*))')


def read_network(
    path: Path, format: str, encoding: str, directed: bool | str, weight: str | None, labels: str | None
) -> Graph:
    """Read a graph in one of these formats. `weight` names an attribute of the edges, and `labels` one of the nodes."""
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
        return _parse_pajek(path, encoding)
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


def _parse_pajek(path: Path, encoding: str) -> tuple[nx.MultiDiGraph, bool]:
    """networkx's own reader isn't used: it merges vertices that share a name, and reads only one section of edges."""
    section, n_vertices, names = "", 0, {}
    lines: list[tuple[int, int, float, bool]] = []
    for number, line in numbered_lines(path, encoding):
        first, *rest = line.split()
        try:
            if first.startswith("*"):
                section = first.lower()
                if section not in PAJEK_SECTIONS:
                    raise InputError(f"{path}, line {number}: {first} is not read, only {', '.join(PAJEK_SECTIONS)}.")
                n_vertices = int(rest[0]) if section == "*vertices" else n_vertices
            elif first.startswith("%"):
                continue
            elif section == "*vertices" and (vertex := PAJEK_VERTEX.match(line)):
                names[_vertex(vertex[1], n_vertices)] = vertex[2] or vertex[3]
            else:
                listed = section.endswith("list")
                value = float(rest[1]) if not listed and len(rest) > 1 and not rest[1][0].isalpha() else 1.0
                for end in rest if listed else [rest[0]]:
                    lines.append((_vertex(first, n_vertices), _vertex(end, n_vertices), value, "arcs" in section))
        except InputError:
            raise
        except (ValueError, IndexError) as error:
            raise InputError(
                f"{path}, line {number}: {line[:60]!r} is no Pajek line for a network of {n_vertices:,} vertices."
            ) from error
    require_plausible(path, n_vertices, "vertices", len(names) + 2 * len(lines))
    if any(value < 0 for _, _, value, _ in lines):
        message = f"{path} has negative line values, which Pajek draws dotted. They count as links, without the sign."
        warnings.warn(message, MmregWarning, stacklevel=2)
    directed = any(is_arc for *_, is_arc in lines)
    network = nx.MultiDiGraph()
    network.add_nodes_from((vertex, {"label": names.get(vertex) or None}) for vertex in range(1, n_vertices + 1))
    for source, target, value, is_arc in lines:
        network.add_edge(source, target, weight=abs(value))
        if directed and not is_arc and source != target:
            network.add_edge(target, source, weight=abs(value))
    return network, directed


def _vertex(number: str, n_vertices: int) -> int:
    if not 1 <= int(number) <= n_vertices:
        raise ValueError(number)
    return int(number)
