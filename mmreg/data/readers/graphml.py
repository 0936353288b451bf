"""GraphML, flattened so that networkx reads all of it: on its own, it skips nested graphs and some default values."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import networkx as nx

from mmreg.data.readers.files import choose_network, open_binary


def read_graphml(path: Path, chosen: str | None) -> Any:
    with open_binary(path) as stream:
        root = ElementTree.fromstring(stream.read())  # in pieces, a long value takes quadratic time
    graphs = root.findall("{*}graph")
    position = choose_network(path, [graph.get("id", "") for graph in graphs], chosen)
    root[:] = [*_keys_of_one_scope(root), _flattened(graphs[position])]
    return nx.parse_graphml(ElementTree.tostring(root, "unicode"), force_multigraph=True)


def _keys_of_one_scope(root: Element) -> Iterator[Element]:
    """networkx keeps one scope for each id, so a key for all becomes one for nodes and another for edges."""
    for key in root.findall("{*}key"):
        name = key.attrib["id"]
        scope = key.get("for", "all")
        ids = {"node": name, "edge": f"{name} again"} if scope == "all" else {scope: name}
        for scope, id in ids.items():
            scoped = Element(key.tag, key.attrib | {"for": scope, "id": id})
            scoped.extend(default for default in key if default.text)
            yield scoped


def _flattened(top: Element) -> Element:
    """One graph with the nodes and edges of all levels. Beside directed edges, an undirected one goes both ways."""
    edges = list(_edges(top))
    directed = any(is_arc for _, is_arc in edges)
    flat = Element(top.tag, edgedefault="directed" if directed else "undirected")
    flat.extend([*top.findall(".//{*}node"), *top.findall(".//{*}hyperedge")])
    for node in flat:
        node[:] = node.findall("{*}data")
        node.attrib = {"id": node.get("id", "")}
    for edge, is_arc in edges:
        ends = (edge.attrib["source"], edge.attrib["target"])
        goes_both_ways = directed and not is_arc and ends[0] != ends[1]
        for source, target in [ends, ends[::-1]] if goes_both_ways else [ends]:
            # networkx would merge edges that share an id.
            one_way = ElementTree.SubElement(flat, edge.tag, source=source, target=target, id=str(len(flat)))
            one_way.extend(edge.findall("{*}data"))
    return flat


def _edges(top: Element) -> Iterator[tuple[Element, bool]]:
    """Each edge of any level, and whether it is directed."""
    for graph in [top, *top.findall(".//{*}graph")]:
        default = "true" if graph.get("edgedefault", top.get("edgedefault")) == "directed" else "false"
        for edge in graph.findall("{*}edge"):
            yield edge, edge.get("directed", default) in ("true", "1")
