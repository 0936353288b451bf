"""GraphML, flattened so that networkx reads all of it: on its own, it skips nested graphs and some default values."""

from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import networkx as nx

from mmreg.data.readers.files import choose_network, open_binary


def read_graphml(path: Path, chosen: str | None) -> Any:
    with open_binary(path) as stream:
        root = ElementTree.fromstring(stream.read())  # in pieces, a long value takes quadratic time
    graphs = root.findall("{*}graph")
    flat = _flattened(graphs[choose_network(path, [graph.get("id", "") for graph in graphs], chosen)])
    keys = []
    for key in root.findall("{*}key"):
        key[:] = [default for default in key if default.text]
        scopes = ["node", "edge"] if key.get("for", "all") == "all" else [key.attrib["for"]]
        for scope in scopes:  # networkx keeps one scope for each id
            keys.append(ElementTree.Element(key.tag, key.attrib | {"for": scope}))
            keys[-1].set("id", key.attrib["id"] + (" again" if scope != scopes[0] else ""))
            keys[-1].extend(key)
    root[:] = [*keys, flat]
    return nx.parse_graphml(ElementTree.tostring(root, "unicode"), force_multigraph=True)


def _flattened(top: ElementTree.Element) -> ElementTree.Element:
    """One graph with the nodes and edges of all levels. Beside directed edges, an undirected one goes both ways."""
    graphs = [top, *top.findall(".//{*}graph")]
    edges = []
    for graph in graphs:
        default = "true" if graph.get("edgedefault", top.get("edgedefault")) == "directed" else "false"
        edges += [(edge, edge.attrib.pop("directed", default) in ("true", "1")) for edge in graph.findall("{*}edge")]
    directed = any(is_arc for _, is_arc in edges)
    flat = ElementTree.Element(top.tag, edgedefault="directed" if directed else "undirected")
    flat.extend([*top.findall(".//{*}node"), *top.findall(".//{*}hyperedge")])
    for node in flat:
        node[:], node.attrib = node.findall("{*}data"), {"id": node.get("id", "")}
    for edge, is_arc in edges:
        ends = edge.attrib["source"], edge.attrib["target"]
        for source, target in dict.fromkeys([ends, ends[::-1]] if directed and not is_arc else [ends]):
            # networkx would merge edges that share an id.
            one_way = ElementTree.SubElement(flat, edge.tag, source=source, target=target, id=str(len(flat)))
            one_way.extend(edge.findall("{*}data"))
    return flat
