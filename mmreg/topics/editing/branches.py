"""Edits to the branches of a model's tree. They move topics, and change none."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from mmreg.errors import InputError
from mmreg.settings import require_whole
from mmreg.topics.editing.origin import Topic
from mmreg.topics.themes import grouping

if TYPE_CHECKING:
    from mmreg.topics.model import TopicModel


class Branches:
    """A branch goes by its number or name in the model, whatever came before, or by a name that an edit gave it."""

    def __init__(self, model: "TopicModel") -> None:
        self._model = model
        self._tree = model.tree()
        self.given_names = dict(model.lineage_.given_branch_names)
        self.kept_names = self._tree.branch_names
        self._joined_to: dict[int, int] = {}
        self._levels = {node: level for path in self._tree.paths for level, node in enumerate(path)}

    def find(self, wanted: Any) -> int | None:
        """None if it is no branch."""
        named = [node for node, name in self.given_names.items() if isinstance(wanted, str) and name == wanted]
        node = named[0] if named else self._tree.branch(wanted)
        while node in self._joined_to:
            node = self._joined_to[node]
        return node

    def members(self, node: int, topics: Sequence[Topic]) -> list[Topic]:
        found = [topic for topic in topics if node in topic.path]
        if not found:
            raise InputError(f"An earlier edit has left nothing of the branch {node}.")
        return found

    def join(self, nodes: Sequence[int], loose: Sequence[Topic], topics: Sequence[Topic]) -> int:
        """Put the branches and the `loose` topics under the largest of the coarsest branches, which is returned."""
        members = {node: self.members(node, topics) for node in nodes}
        target = min(nodes, key=lambda node: (self._levels[node], -sum(each.words.sum() for each in members[node])))
        depth = self._levels[target] + 1
        above = members[target][0].path[:depth]
        for node in nodes:
            for topic in members[node]:
                topic.path = above + topic.path[depth:]
            if node != target and self._levels[node] == self._levels[target]:
                self._joined_to[node] = target
                self.kept_names.pop(target, None)
                if node in self.given_names:
                    self.given_names.setdefault(target, self.given_names.pop(node))
        for topic in loose:
            if target not in topic.path:
                topic.path = above + tuple(self._new_node(level) for level in range(depth, len(topic.path)))
        return target

    def split(self, node: int, n_parts: int, topics: Sequence[Topic]) -> None:
        """Divide the branch's children among several branches. The largest keeps its number."""
        members = self.members(node, topics)
        level = self._levels[node]
        children = np.array([(*topic.path, k)[level + 1] for k, topic in enumerate(members)])
        if len(set(children)) < 2:
            raise InputError(f"The branch {node} has only one child. Split that instead.")
        require_whole("n_parts", n_parts, 2, len(set(children)))
        sources = np.column_stack([topic.sources / topic.sources.sum() for topic in members])
        alike = sources.T @ self._model.topic_likeness() @ sources
        parts = grouping.divide(alike, children, np.array([topic.words.sum() for topic in members]), n_parts)
        nodes = [node, *(self._new_node(level) for _ in range(n_parts - 1))]
        for topic, part in zip(members, parts, strict=True):
            topic.path = (*topic.path[:level], nodes[part], *topic.path[level + 1 :])
        self.kept_names.pop(node, None)

    def forget_names(self, is_spoilt: Callable[[str], bool], topics: Sequence[Topic]) -> None:
        """Let the branches of these topics be named anew, where their default names are spoilt."""
        for node in {node for topic in topics for node in topic.path}:
            if is_spoilt(self.kept_names.get(node, "")):
                self.kept_names.pop(node, None)

    def _new_node(self, level: int) -> int:
        node = max(node for node, its_level in self._levels.items() if its_level == level) + 1
        self._levels[node] = level
        return node
