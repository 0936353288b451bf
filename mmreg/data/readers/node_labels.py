"""A file of the nodes' labels, with a node and one label on each line."""

from collections.abc import Hashable
from pathlib import Path

from mmreg.data.readers.node_tables import NodeTable, node_key, simplified
from mmreg.data.readers.table import TITLE_ROWS
from mmreg.errors import InputError

_NAMES_FOR_NODES = ("node", "nodeid", "id", "vertex", "name", "user", "userid")


def read_labels(path: Path, table: NodeTable, nodes: list[Hashable]) -> dict[str, tuple[str, ...]]:
    """The labels of each node that the table names. `nodes` are those of the graph."""
    known = set(map(str, nodes))
    by_key = {node_key(node): node for node in map(str, nodes)}
    as_nodes = [name if name in known else by_key.get(node_key(name), name) for name in table.values]
    table = _below_header(table, known)
    is_unfit = table.codes[:, 2:].any(axis=1) | (table.codes[:, 0] == 0)
    if is_unfit.any():
        raise InputError(
            f"{path}, line {table.lines[is_unfit.argmax()]}: expected a node and one label. "
            "Separate them with a tab, and give each further label a line of its own."
        )
    labels: dict[str, list[str]] = {}
    for node_code, label_code in table.codes[:, :2]:
        labels.setdefault(as_nodes[node_code], []).append(table.values[label_code])
    if known.isdisjoint(labels):
        raise InputError(f"{path} names none of the graph's nodes, whose ids are like {nodes[0]!r}. Check labels.")
    if _starts_like_a_header(labels, known):
        first = next(iter(labels))
        raise InputError(f"{path}, line {table.lines[0]}: {first!r} seems to be a header. Call that column 'node'.")
    return {node: tuple(listed) for node, listed in labels.items()}


def _below_header(table: NodeTable, known: set[str]) -> NodeTable:
    """The rows below any header, with the nodes in the first column."""
    for position, row in enumerate(table.cells(slice(TITLE_ROWS))):
        if row[0] in known:
            break
        names_nodes = [simplified(name) in _NAMES_FOR_NODES for name in row]
        below = table.after(position + 1)
        if names_nodes[0]:
            return below
        if names_nodes == [False, True] and known.isdisjoint(table.values[table.codes[:, 0]]):
            return below._replace(codes=below.codes[:, ::-1])
    return table


def _starts_like_a_header(labels: dict[str, list[str]], known: set[str]) -> bool:
    """Whether the first line names no node of the graph, and is unlike all the other lines."""
    first, *others = labels
    if first in known:
        return False
    is_above_numbers = not first.isdecimal() and all(node.isdecimal() for node in others)
    first_labels = set(labels[first])
    is_alone = known.issuperset(others) and all(first_labels.isdisjoint(labels[node]) for node in others)
    return is_above_numbers or is_alone
