"""Edits to a fitted model's topics. Any number are gathered, and the sampler then runs at most once."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Generic, NamedTuple

import numpy as np
from scipy import sparse

from mmreg.engine.counts import MOST_COMPONENTS
from mmreg.engine.estimate import Estimate, Inheritance
from mmreg.errors import InputError
from mmreg.evaluation.changes import token_chances
from mmreg.settings import require_whole
from mmreg.topics import tokens
from mmreg.topics.editing import origin
from mmreg.topics.editing.branches import Branches
from mmreg.topics.editing.origin import ModelT, Succession, Topic
from mmreg.topics.editing.splitting import divide
from mmreg.topics.names import name_is_taken, other_names, require_name, topic_number
from mmreg.topics.naming.themes import holds_any
from mmreg.topics.training import Training, training_counts
from mmreg.topics.words import finder

_ADDED_PARAMETERS = ("mixture.alpha", "pseudo_counts.doc")
_KEYWORDS_OF_FIT = ("callback", "resume", "cluster", "cluster_by", "vocabulary", "groupings")


class _Part(NamedTuple):
    """One of the topics that a split makes, as the user described it."""

    name: Any = None
    columns: Sequence[int] = ()
    """The words around which it forms, and which the other parts can't hold."""


class Draft(Generic[ModelT]):
    """A model's topics while they are being edited. `finish` makes a new model of them.

    An edit picks a topic by its number or name in the unedited model, or by a name that an earlier edit gave it.
    A branch of the tree stands for its topics, except as `merge` and `split` say.
    X is the documents that the model was last fitted on.
    """

    def __init__(self, model: ModelT, X: Any = None) -> None:
        self._model = origin.to_continue(model)
        self._X = tokens.materialize(X)
        self._counts = None if X is None else training_counts(model, self._X)
        self._names = model.topic_names_
        self._topics = origin.topics_of(model)
        self._branches = Branches(model)
        self._banned = model.lineage_.banned_everywhere
        self._gamma = model.lineage_.flat_prior(model.best_chain_)
        self._find_words = finder(model)
        self._needs_sampling = False

    def merge(self, topics: Any, name: str | None = None) -> None:
        """A branch alone becomes one topic. With others, it takes in the other branches' children and the topics."""
        listed = _one_or_more(topics, "topic")
        nodes = [node for node in dict.fromkeys(map(self._branches.find, listed)) if node is not None]
        loose = [self._find(each) for each in listed if self._branches.find(each) is None]
        if nodes and len(nodes) + len(loose) > 1:
            joined = self._branches.join(nodes, loose, self._topics)
            if name is not None:
                self._name_branch(joined, name)
            return
        members = sorted(self._find_all(listed), key=self._topics.index)
        if len(members) < 2:
            raise InputError(f"A merge needs at least two different topics, not {topics!r}.")
        merged = _sum_of(members)
        self._topics[self._topics.index(members[0])] = merged
        self._topics = [topic for topic in self._topics if topic not in members]
        if name is not None:
            self._name(merged, name)

    def split(self, topic: Any, words: Any = None, n_parts: int | None = None) -> None:
        """The first part takes the topic's place, and the others come last. A branch's children are divided."""
        if (node := self._branches.find(topic)) is not None:
            if words is not None:
                raise InputError(f"{topic!r} is a branch, which is split by its children. words can split a topic.")
            self._branches.split(node, 2 if n_parts is None else n_parts, self._topics)
            return
        whole = self._find(topic)
        counts = self._counts_to_sample("A split")
        parts = self._parts(words, n_parts)
        own = self._tokens_of(whole, counts)
        for part in parts:
            if part.columns and own[:, part.columns].sum() < 1:
                listed = ", ".join(self._model.vocabulary_[part.columns[:10]])
                raise InputError(f"The topic {topic!r} holds none of: {listed}. word_topics says which topics do.")
        made = self._divided(whole, own, parts)
        made[0].numbers = whole.numbers
        made[0].given_name = None if parts[0].name else whole.given_name
        self._topics[self._topics.index(whole)] = made[0]
        self._topics += made[1:]
        for new_topic, part in zip(made, parts, strict=True):
            if part.name is not None:
                self._name(new_topic, part.name)

    def drop(self, topics: Any) -> None:
        dropped = self._find_all(topics)
        if len(dropped) == len(self._topics):
            raise InputError("That would drop every topic. Keep at least one.")
        self._counts_to_sample("Dropping a topic")
        self._topics = [topic for topic in self._topics if topic not in dropped]

    def ban(self, words: Any, topics: Any = None) -> None:
        banned = set(self._model.vocabulary_[self._columns(words)])
        chosen = self._topics if topics is None else self._find_all(topics)
        self._counts_to_sample("A ban")
        if topics is None:
            self._banned |= banned
        for topic in chosen:
            topic.banned = topic.banned | banned
            if holds_any(topic.kept_name or "", banned, self._model.tokenizer_):
                topic.kept_name = None
        self._branches.forget_names(lambda name: holds_any(name, banned, self._model.tokenizer_), chosen)

    def rename(self, names: Any) -> None:
        if not isinstance(names, Mapping):
            raise InputError(f"rename takes names by topic, as in {{3: shipping}}, not {names!r:.60}.")
        nodes = {wanted: self._branches.find(wanted) for wanted in names}
        named = [(self._find(topic), name) for topic, name in names.items() if nodes[topic] is None]
        branches = {node: names[wanted] for wanted, node in nodes.items() if node is not None}
        for node in branches:
            self._branches.given_names.pop(node, None)
        for topic, _ in named:  # so that two can swap names
            topic.given_name = None
            topic.kept_name = None
        for topic, name in named:
            self._name(topic, name)
        for node, name in branches.items():
            self._name_branch(node, name)

    def unfitted(self) -> ModelT:
        """The edited model, with its settings and names, before it has any counts."""
        banned_from_each = set.intersection(*(topic.banned for topic in self._topics))
        banned = self._banned | banned_from_each
        succession = Succession(self._topics, banned, self._branches.given_names, self._branches.kept_names)
        return origin.successor(self._model, succession)

    def finish(self, y: Any = None, **keywords: Any) -> ModelT:
        """The edited model. `keywords` are those of `fit`."""
        origin.warn_of_lost_chains(self._model)
        keywords.pop("vocabulary", None)  # the model has it
        training = Training(self._X, self._model.training_target() if y is None else y, keywords)
        merged = None if self._needs_sampling else self._added_up(training)
        return self._sampled(training) if merged is None else merged

    def _added_up(self, training: Training) -> ModelT | None:
        """The earlier model with the merged topics' counts added up, or None if it has to be sampled instead."""
        earlier = self._model
        model = self.unfitted()
        moves = origin.moves_of(self._topics, earlier.topic_sizes_)
        chain = _merged_chain(earlier.best_chain_, moves, self._word_priors(model))
        model._take_merged(earlier, chain, moves, training if earlier._training.X is None else earlier._training)
        if not model.finish_merge(earlier, moves):
            return None
        known = (*earlier.all_inputs(), *_KEYWORDS_OF_FIT)
        earlier.refuse_unread({name: value for name, value in training.keywords.items() if name not in known})
        model._seal()  # finish_merge may have changed a setting
        return model

    def _sampled(self, training: Training) -> ModelT:
        earlier = self._model
        counts = self._counts_to_sample(f"A merge of {earlier.name}'s topics")
        model = self.unfitted()
        priors = {"word": self._word_priors(model)}
        if (priors["word"] == self._gamma).all():  # one number allows the faster kernels, and a smaller file
            priors["word"] = np.array(self._gamma)
        if earlier.alpha_.ndim == 1:
            priors["doc"] = np.column_stack([topic.sources for topic in self._topics]).T @ earlier.alpha_
        start = {"doc": self._shares(), "word": self._word_chances() * ~origin.banned_cells(model)}
        origin.fit_successor(model, earlier, training, counts, Inheritance(priors, start))
        return model

    def _word_priors(self, model: ModelT) -> np.ndarray:
        return origin.word_priors(model, np.column_stack([topic.past for topic in self._topics]))

    def _shares(self) -> np.ndarray:
        """Documents × topics, as the edits have left them."""
        return np.column_stack([topic.docs for topic in self._topics]) + 1e-12

    def _word_chances(self) -> np.ndarray:
        """Words × topics probabilities, as the edits have left them."""
        smoothed = np.column_stack([topic.words + topic.past for topic in self._topics]) + self._gamma
        return smoothed / smoothed.sum(axis=0)

    def _tokens_of(self, topic: Topic, counts: sparse.csr_array) -> sparse.csr_array:
        """Documents × words: how many of the tokens are expected to be this topic's."""
        shares = self._shares()
        chances = self._word_chances()
        k = self._topics.index(topic)
        entries = counts.tocoo()
        weights = entries.data * shares[entries.row, k] * chances[entries.col, k]
        expected = weights / token_chances(counts, shares, chances)
        return sparse.csr_array((expected, counts.indices, counts.indptr), counts.shape)

    def _divided(self, whole: Topic, own: sparse.csr_array, parts: Sequence[_Part]) -> list[Topic]:
        """The topics into which `whole` falls, given its `own` tokens."""
        has_anchors = any(part.columns for part in parts)
        anchors = [part.columns for part in parts] if has_anchors else []
        part_of_document = divide(own, whole.docs, len(parts), anchors, self._model.seed_)
        members = part_of_document[:, None] == np.arange(len(parts))
        by_word = own.T @ members
        if not has_anchors:
            largest_first = np.argsort(-by_word.sum(axis=0), kind="stable")
            members = members[:, largest_first]
            by_word = by_word[:, largest_first]
        smoothed = by_word + self._gamma
        fractions = smoothed / smoothed.sum(axis=1, keepdims=True)
        sizes = whole.words + self._gamma
        anchor_words = [{self._model.vocabulary_[column] for column in part.columns} for part in parts]
        all_anchor_words: set[str] = set().union(*anchor_words)
        return [
            Topic(
                words=by_word[:, k],
                past=whole.past * fractions[:, k],
                docs=whole.docs * members[:, k],
                sources=whole.sources * fractions[:, k].dot(sizes) / sizes.sum(),
                banned=whole.banned | (all_anchor_words - anchor_words[k]),
                path=whole.path,
            )
            for k in range(len(parts))
        ]

    def _parts(self, words: Any, n_parts: int | None) -> list[_Part]:
        """One list of words alone leaves the rest of the topic as the first part."""
        most = MOST_COMPONENTS - len(self._topics)
        if words is None:
            n_parts = 2 if n_parts is None else n_parts
            require_whole("n_parts", n_parts, 2, most)
            return [_Part()] * n_parts
        parts = [_Part(name, self._columns(listed)) for name, listed in _named_lists(words)]
        columns = [column for part in parts for column in part.columns]
        if len(set(columns)) < len(columns):
            raise InputError("A word is given for two parts of the split. Give each to one.")
        if n_parts is not None:
            raise InputError("The words say how many parts there are. Leave n_parts out.")
        if len(parts) == 1:
            parts.insert(0, _Part())
        require_whole("n_parts", len(parts), 2, most)
        return parts

    def _counts_to_sample(self, edit: str) -> sparse.csr_array:
        """The documents' counts, for an edit that needs them. From then on, `finish` has to sample."""
        if self._counts is None:
            raise InputError(f"{edit} samples the documents again, so pass those that the model was last fitted on.")
        self._needs_sampling = True
        return self._counts

    def _find(self, wanted: Any) -> Topic:
        for topic in self._topics:
            if isinstance(wanted, str) and topic.given_name == wanted:
                return topic
        number = topic_number(wanted, self._names, other_names(self._model))
        for topic in self._topics:
            if number in topic.numbers:
                return topic
        raise InputError(f"The topic {wanted!r} has been dropped by an earlier edit.")

    def _find_all(self, topics: Any) -> list[Topic]:
        found = []
        for wanted in _one_or_more(topics, "topic"):
            node = self._branches.find(wanted)
            found += [self._find(wanted)] if node is None else self._branches.members(node, self._topics)
        return list(dict.fromkeys(found))

    def _name(self, topic: Topic, name: Any) -> None:
        topic.given_name = self._free_name(name, topic)

    def _name_branch(self, node: int, name: Any) -> None:
        self._branches.members(node, self._topics)
        self._branches.given_names[node] = self._free_name(name, node)

    def _free_name(self, name: Any, owner: Topic | int) -> str:
        if type(name) is int:  # such as a year, typed on the command line
            name = str(name)
        require_name(name)
        taken = [other.given_name or other.kept_name for other in self._topics if other is not owner]
        taken += [given for node, given in self._branches.given_names.items() if node != owner]
        if name in taken:
            raise name_is_taken(name)
        return str(name)

    def _columns(self, words: Any) -> list[int]:
        found = {word: self._find_words(word) for word in map(str, _one_or_more(words, "word"))}
        if missing := [repr(word) for word, columns in found.items() if not columns]:
            raise InputError(f"The model's vocabulary has no word like {', '.join(missing)}.")
        return sorted({column for columns in found.values() for column in columns})


def _sum_of(topics: Sequence[Topic]) -> Topic:
    """The merged topic hangs where its largest part did, and has the given name of the largest that has one."""
    largest_first = sorted(topics, key=lambda topic: -topic.words.sum())
    return Topic(
        words=np.sum([topic.words for topic in topics], axis=0),
        past=np.sum([topic.past for topic in topics], axis=0),
        docs=np.sum([topic.docs for topic in topics], axis=0),
        sources=np.sum([topic.sources for topic in topics], axis=0),
        numbers=set.union(*(topic.numbers for topic in topics)),
        banned=set.intersection(*(topic.banned for topic in topics)),
        given_name=next((topic.given_name for topic in largest_first if topic.given_name), None),
        path=largest_first[0].path,
    )


def _merged_chain(chain: Estimate, moves: np.ndarray, word_priors: np.ndarray) -> Estimate:
    """It has only the parameters that are sums. A model's `finish_merge` adds any others.

    Nothing was sampled, so its trace is empty, and its regularizers have their strengths but have reached no mean.
    """
    counts = {axis: table @ moves.astype(table.dtype) for axis, table in chain.counts.items()}
    priors = {axis: prior @ moves for axis, prior in chain.priors.items()}
    priors["word"] = word_priors if chain.priors["word"].ndim == 2 else word_priors[0]
    parameters = {name: value @ moves for name, value in chain.parameters.items() if name in _ADDED_PARAMETERS}
    parameters["emission.gamma"] = word_priors.mean(axis=0)
    trace = {name: values[:0] for name, values in chain.trace.items()}
    regularizers = {label: _without_mean(reached) for label, reached in chain.regularizers.items()}
    return Estimate(counts, priors, parameters, trace, regularizers)


def _without_mean(reached: Mapping[str, float]) -> dict[str, float]:
    return {name: value for name, value in reached.items() if name != "mean"}


def _named_lists(words: Any) -> Sequence[tuple[Any, Any]]:
    """A split's `words` as (name or None, list of words), whether it is one list, several, or a dict of them."""
    if isinstance(words, Mapping):
        return _one_or_more(words.items(), "list of words")
    given = _one_or_more(words, "word")
    is_nested = any(isinstance(each, list | tuple) for each in given)
    return [(None, listed) for listed in given] if is_nested else [(None, given)]


def _one_or_more(value: Any, noun: str) -> Sequence[Any]:
    items = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    if not items:
        raise InputError(f"Give at least one {noun}.")
    return items
