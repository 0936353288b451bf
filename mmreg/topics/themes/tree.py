"""A model's tree: its topics as the leaves, and the named branches above them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from mmreg.errors import InputError
from mmreg.evaluation.topics import distinctive_words
from mmreg.topics.names import other_names
from mmreg.topics.naming.themes import Source, Theme, name_themes
from mmreg.topics.themes import grouping
from mmreg.topics.themes.assignment import Assignment, with_gaps
from mmreg.topics.themes.grouping import Path
from mmreg.topics.themes.survey import Findings, word_counts

if TYPE_CHECKING:
    from mmreg.topics.model import TopicModel

_WORDS_IN_A_NAME = (3, 2, 4)  # in order of preference


class Level(NamedTuple):
    """The nodes of one level, which may be the topics themselves."""

    nodes: np.ndarray
    names: np.ndarray
    members: np.ndarray
    """Topics × nodes, with 1 where a node holds a topic."""
    order: np.ndarray
    """The nodes' places, largest first."""

    @classmethod
    def of_topics(cls, model: "TopicModel") -> "Level":
        n_topics = model.n_components_
        return cls(np.arange(n_topics), model.get_feature_names_out(), np.eye(n_topics), model.topic_order_)


@dataclass(frozen=True)
class Tree:
    paths: Sequence[Path]
    """For each topic, its branches, coarsest first."""
    names: Mapping[int, str]
    """By node: the topics and then the branches."""

    @property
    def n_levels(self) -> int:
        return len(self.paths[0]) + 1

    @property
    def nodes(self) -> np.ndarray:
        """Topics × levels: each topic's node on each level, the last of which is the topic itself."""
        return np.array([(*path, k) for k, path in enumerate(self.paths)])

    @property
    def branch_names(self) -> dict[int, str]:
        return {node: name for node, name in self.names.items() if node >= len(self.paths)}

    def branch(self, wanted: Any) -> int | None:
        """The branch that a user gave by its name or its number, or None if it is no branch."""
        if isinstance(wanted, str) and wanted in self.names.values():
            return next((node for node, name in self.branch_names.items() if name == wanted), None)
        is_number = isinstance(wanted, int | np.integer | str) and str(wanted).isdecimal()
        return int(wanted) if is_number and int(wanted) in self.branch_names else None

    def level(self, number: Any, sizes: np.ndarray, setting: str = "tree_level") -> Level:
        """Levels count from 1, the coarsest. `sizes` are the topics'."""
        if isinstance(number, bool) or number not in range(1, self.n_levels + 1):
            raise InputError(
                f"{setting} must be from 1, the coarsest level, to {self.n_levels}, the topics, not {number!r}."
            )
        nodes, places = np.unique(self.nodes[:, int(number) - 1], return_inverse=True)
        members = np.eye(len(nodes))[places]
        names = np.array([self.names[node] for node in nodes.tolist()], object)
        return Level(nodes, names, members, np.argsort(-sizes @ members, kind="stable"))

    def table(self, assignment: Assignment) -> pd.DataFrame:
        """Each branch is followed by what it holds, and siblings come largest first."""
        nodes = self.nodes
        counts = assignment.counts(len(nodes))

        def rows_under(parent: int | None, topics: np.ndarray, level: int) -> list[tuple[Any, ...]]:
            if level == self.n_levels:
                return []
            children = pd.Series(counts[topics]).groupby(nodes[topics, level]).sum()
            rows = []
            for node, n_documents in children.sort_values(ascending=False, kind="stable").items():
                rows.append((node, parent, level + 1, self.names[node], n_documents))
                rows += rows_under(node, topics[nodes[topics, level] == node], level + 1)
            return rows

        rows = rows_under(None, np.arange(len(nodes)), 0)
        table = pd.DataFrame(rows, columns=["node", "parent", "level", "name", "documents"])
        return table.astype({"parent": "Int64"}).assign(share=table["documents"] / len(assignment.topics))

    def levels_of(self, topics: np.ndarray) -> pd.DataFrame:
        """Documents × levels, for documents with these topics. Those with -1 have no node."""
        nodes = np.vstack([self.nodes, np.full(self.n_levels, -1)])[topics]
        return pd.DataFrame({level_column(level + 1): with_gaps(nodes[:, level]) for level in range(self.n_levels)})


def level_column(level: int) -> str:
    return f"level_{level}"


def likeness(model: "TopicModel", findings: Findings) -> np.ndarray:
    """Topics × topics: by their words, and as much by their documents' vectors, if there are any."""
    sums = findings["totals"]["sums"]
    by_words = grouping.likeness(np.sqrt(word_counts(model).T))
    return (by_words + grouping.likeness(sums)) / 2 if sums.shape[1] else by_words


def paths_of(model: "TopicModel", findings: Findings) -> list[Path]:
    """The paths that the model has from an earlier one, with any new topics hung among them; or else a new tree's."""
    kept = [tuple(path) for path in model.lineage_.paths]
    if kept and all(kept):
        return kept
    alike = likeness(model, findings)
    sizes = model.topic_sizes_
    return grouping.hang(kept, alike, sizes) if any(kept) else grouping.grow(alike, sizes)


def default_branch_names(model: "TopicModel", paths: Sequence[Path], source: Source | None) -> dict[int, str]:
    """Each branch's name from an earlier model, or else from its texts or its words."""
    names = {node: name for node, name in model.lineage_.kept_branch_names.items() if any(node in p for p in paths)}
    for of_topic in reversed(np.array(paths).T):
        members = {node: np.flatnonzero(of_topic == node) for node in np.unique(of_topic).tolist()}
        if members.keys() <= names.keys():
            continue
        counts = word_counts(model)
        words = np.array([counts[:, each].sum(axis=1, dtype=float) for each in members.values()]) + 1e-9
        sizes = words.sum(axis=1)
        found: list[str | None] = [None] * len(members)
        if source is not None:
            topics = model.assignment().topics
            themes = [Theme(np.flatnonzero(np.isin(topics, each)), each.tolist()) for each in members.values()]
            taken = [*model.topic_names_, *names.values()]
            found = [each.name for each in name_themes(model, source, themes, taken)]
        distinctive = distinctive_words(words / sizes[:, None], sizes / sizes.sum(), max(_WORDS_IN_A_NAME))
        for node, phrases, columns in zip(members, found, distinctive, strict=True):
            plain = _by_words(
                [str(model.vocabulary_[each]) for each in columns], {*model.topic_names_, *names.values()}
            )
            names.setdefault(node, phrases or plain)
    return names


def _by_words(words: Sequence[str], taken: Collection[str]) -> str:
    """A list, so that it isn't read as a phrase. A branch with one child differs from it by the list's length."""
    options = [", ".join(words[:n_words]) for n_words in _WORDS_IN_A_NAME]
    return next((name for name in options if name not in taken), options[0])


def named(model: "TopicModel", paths: Sequence[Path], defaults: Mapping[int, str]) -> Tree:
    """The tree in which every node has a name of its own."""
    names = dict(enumerate(model.topic_names_))
    given = model.lineage_.given_branch_names
    taken = set(names.values())
    of_topics = other_names(model)  # these find topics too
    for node in sorted(defaults, key=lambda node: (node not in given, -node)):
        name = given.get(node, defaults[node])
        while name in taken or (name in of_topics and node not in given):
            name = f"{name} (branch {node})"
        taken.add(name)
        names[node] = name
    return Tree(paths, dict(sorted(names.items())))
