"""Pajek's networks, and its project files, which hold several of them beside partitions and vectors.

networkx's own reader isn't used: it merges vertices that share a name, and reads only one section of edges.
"""

import math
import re
from pathlib import Path
from typing import NamedTuple

import networkx as nx

from mmreg.data.numerals import is_missing
from mmreg.data.readers.files import choose_network, numbered_lines, require_plausible
from mmreg.errors import InputError

SECTIONS = ("*vertices", "*arcs", "*edges", "*arcslist", "*edgeslist")
ATTRIBUTES = ("*partition", "*vector")
OBJECTS = ("*network", *ATTRIBUTES, "*permutation", "*cluster", "*hierarchy")
VERTEX = re.compile(r'(\d+)\s*(?:"([^"]*)"|(\S*))')


class _Object(NamedTuple):
    kind: str
    name: str
    lines: list[tuple[int, str]]


class _Link(NamedTuple):
    source: int
    target: int
    value: float | None
    is_arc: bool


class _Listing(NamedTuple):
    n_vertices: int
    names: dict[int, str]
    links: list[_Link]


def read_pajek(path: Path, encoding: str, chosen: str | None) -> tuple[nx.MultiDiGraph, bool]:
    """The network, with each partition or vector of its size as an attribute of the nodes, and whether it has arcs."""
    objects = _objects(path, encoding)
    networks = [each for each in objects if each.kind == "*network"]
    position = choose_network(path, [each.name for each in networks], chosen)
    network, directed = _network(_listing(path, networks[position].lines))
    for kind, name, lines in objects:
        values = [value for _, line in lines if not line.startswith("*") for value in line.split()]
        if kind in ATTRIBUTES and len(values) == len(network):
            nx.set_node_attributes(network, dict(enumerate(values, 1)), name or kind[1:])
    return network, directed


def _objects(path: Path, encoding: str) -> list[_Object]:
    objects: list[_Object] = []
    for number, line in numbered_lines(path, encoding):
        first = line.split(None, 1)[0].lower()
        if first in OBJECTS:
            objects.append(_Object(first, line[len(first) :].strip().strip('"'), []))
        elif not first.startswith("%"):
            if not objects or (first == "*vertices" and objects[-1].lines):  # a network needn't be announced
                objects.append(_Object("*network", "", []))
            objects[-1].lines.append((number, line))
    return objects


def _listing(path: Path, lines: list[tuple[int, str]]) -> _Listing:
    section = ""
    n_vertices = 0
    names = {}
    links = []
    for number, line in lines:
        cells = line.split()
        if line.startswith("*"):
            section = cells[0].lower()
            if section not in SECTIONS:
                raise InputError(f"{path}, line {number}: {cells[0]} is not read, only {', '.join(SECTIONS)}.")
        vertex = VERTEX.match(line) if section == "*vertices" else None
        try:
            if cells[0].lower() == "*vertices":
                n_vertices = int(cells[1])
            elif vertex:
                names[_vertex(vertex[1], n_vertices)] = vertex[2] or vertex[3]
            elif not line.startswith("*"):
                links += _links(cells, section, n_vertices)
        except (ValueError, IndexError) as error:
            raise InputError(
                f"{path}, line {number}: {line[:60]!r} is no Pajek line for a network of {n_vertices:,} vertices."
            ) from error
    require_plausible(path, n_vertices, "vertices", len(names) + 2 * len(links))
    return _Listing(n_vertices, names, links)


def _links(cells: list[str], section: str, n_vertices: int) -> list[_Link]:
    """A line has a vertex and then all its neighbours in a section of lists, and else one neighbour and a value."""
    source = _vertex(cells[0], n_vertices)
    is_arc = "arcs" in section
    if section.endswith("list"):
        return [_Link(source, _vertex(cell, n_vertices), None, is_arc) for cell in cells[1:]]
    value = _value(cells[2]) if len(cells) > 2 else None
    # In a drawing, a minus makes a line dotted. Elsewhere it may mark enemies, so it stays, to be refused.
    has_drawing_options = any(cell[0].isalpha() for cell in cells[3:])
    if value is not None and has_drawing_options:
        value = abs(value)
    return [_Link(source, _vertex(cells[1], n_vertices), value, is_arc)]


def _network(listing: _Listing) -> tuple[nx.MultiDiGraph, bool]:
    directed = any(link.is_arc for link in listing.links)
    network = nx.MultiDiGraph()
    for vertex in range(1, listing.n_vertices + 1):
        network.add_node(vertex, label=listing.names.get(vertex) or None)
    for link in listing.links:
        attributes = {} if link.value is None else {"weight": link.value}
        network.add_edge(link.source, link.target, **attributes)
        if directed and not link.is_arc and link.source != link.target:
            network.add_edge(link.target, link.source, **attributes)
    return network, directed


def _value(written: str) -> float | None:
    """None for a word that says how to draw the line."""
    if is_missing(written):
        return math.nan
    return None if written[0].isalpha() else float(written)


def _vertex(number: str, n_vertices: int) -> int:
    if not 1 <= int(number) <= n_vertices:
        raise ValueError(number)
    return int(number)
