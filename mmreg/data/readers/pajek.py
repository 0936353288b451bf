"""Pajek's networks, and its project files, which hold several of them beside partitions and vectors.

networkx's own reader isn't used: it merges vertices that share a name, and reads only one section of edges.
"""

import math
import re
import warnings
from pathlib import Path
from typing import NamedTuple

import networkx as nx

from mmreg.data.numerals import is_missing
from mmreg.data.readers.files import choose_network, numbered_lines, require_plausible
from mmreg.errors import InputError, MmregWarning

SECTIONS = ("*vertices", "*arcs", "*edges", "*arcslist", "*edgeslist")
ATTRIBUTES = ("*partition", "*vector")
OBJECTS = ("*network", *ATTRIBUTES, "*permutation", "*cluster", "*hierarchy")
VERTEX = re.compile(r'(\d+)\s*(?:"([^"]*)"|(\S*))')


class _Object(NamedTuple):
    kind: str
    name: str
    lines: list[tuple[int, str]]


def read_pajek(path: Path, encoding: str, chosen: str | None) -> tuple[nx.MultiDiGraph, bool]:
    """The network, with each partition or vector of its size as an attribute of the nodes, and whether it has arcs."""
    objects = _objects(path, encoding)
    networks = [each for each in objects if each.kind == "*network"]
    network, directed = _network(path, networks[choose_network(path, [each.name for each in networks], chosen)].lines)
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


def _network(path: Path, written: list[tuple[int, str]]) -> tuple[nx.MultiDiGraph, bool]:
    section = ""
    n_vertices = 0
    names = {}
    lines: list[tuple[int, int, float | None, bool]] = []
    for number, line in written:
        first, *rest = line.split()
        try:
            if first.startswith("*"):
                section = first.lower()
                if section not in SECTIONS:
                    raise InputError(f"{path}, line {number}: {first} is not read, only {', '.join(SECTIONS)}.")
                n_vertices = int(rest[0]) if section == "*vertices" else n_vertices
            elif section == "*vertices" and (vertex := VERTEX.match(line)):
                names[_vertex(vertex[1], n_vertices)] = vertex[2] or vertex[3]
            else:
                listed = section.endswith("list")
                value = None if listed or len(rest) < 2 else _value(rest[1])
                for end in rest if listed else [rest[0]]:
                    lines.append((_vertex(first, n_vertices), _vertex(end, n_vertices), value, "arcs" in section))
        except InputError:
            raise
        except (ValueError, IndexError) as error:
            raise InputError(
                f"{path}, line {number}: {line[:60]!r} is no Pajek line for a network of {n_vertices:,} vertices."
            ) from error
    require_plausible(path, n_vertices, "vertices", len(names) + 2 * len(lines))
    if any(value and value < 0 for _, _, value, _ in lines):
        message = f"{path} has negative line values, which Pajek draws dotted. They count as links, without the sign."
        warnings.warn(message, MmregWarning, stacklevel=2)
    directed = any(is_arc for *_, is_arc in lines)
    network = nx.MultiDiGraph()
    network.add_nodes_from((vertex, {"label": names.get(vertex) or None}) for vertex in range(1, n_vertices + 1))
    for source, target, value, is_arc in lines:
        attributes = {} if value is None else {"weight": abs(value)}
        network.add_edge(source, target, **attributes)
        if directed and not is_arc and source != target:
            network.add_edge(target, source, **attributes)
    return network, directed


def _value(written: str) -> float | None:
    """None for a word that says how to draw the line."""
    return math.nan if is_missing(written) else None if written[0].isalpha() else float(written)


def _vertex(number: str, n_vertices: int) -> int:
    if not 1 <= int(number) <= n_vertices:
        raise ValueError(number)
    return int(number)
