"""Pajek's .net files. networkx's reader merges vertices that share a name and reads only one section of lines."""

import re
import warnings
from pathlib import Path

import networkx as nx

from mmreg.data.readers.counts import require_plausible
from mmreg.data.readers.files import numbered_lines
from mmreg.errors import InputError, MmregWarning

SECTIONS = ("*network", "*vertices", "*arcs", "*edges", "*arcslist", "*edgeslist")
VERTEX = re.compile(r'(\d+)\s*(?:"([^"]*)"|(\S*))')


def read_pajek(path: Path, encoding: str) -> tuple[nx.MultiDiGraph, bool]:
    """The lines as listed, between vertices numbered from 1 and named by `label`, and whether any is an arc."""
    section, n_vertices, names = "", 0, {}
    lines: list[tuple[int, int, float, bool]] = []
    for number, line in numbered_lines(path, encoding):
        first, *rest = line.split()
        try:
            if first.startswith("*"):
                section = first.lower()
                if section not in SECTIONS:
                    raise InputError(f"{path}, line {number}: {first} is not read, only {', '.join(SECTIONS)}.")
                n_vertices = int(rest[0]) if section == "*vertices" else n_vertices
            elif first.startswith("%"):
                continue
            elif section == "*vertices" and (vertex := VERTEX.match(line)):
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
