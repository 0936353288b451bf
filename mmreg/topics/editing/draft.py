"""Edits to a fitted model's topics. Any number are gathered, and the sampler then runs at most once."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Generic

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from mmreg.engine.counts import MOST_COMPONENTS
from mmreg.engine.estimate import Inheritance
from mmreg.errors import InputError
from mmreg.evaluation.changes import token_chances
from mmreg.settings import require_whole
from mmreg.topics import tokens
from mmreg.topics.editing import origin
from mmreg.topics.editing.origin import Topic, TopicsT
from mmreg.topics.editing.splitting import divide
from mmreg.topics.tables import FittedTopics, topic_number

_ADDITIVE = ("words", "past", "docs", "sources")
_ADDED_PARAMETERS = ("mixture.alpha", "pseudo_counts.doc")


class Draft(Generic[TopicsT]):
    """A topic goes by its number or name in the model, whatever came before, or by a name that an edit gave it.

    X is the documents that the model was last fitted on.
    """

    def __init__(self, model: TopicsT, X: Any = None) -> None:
        check_is_fitted(model)
        self._model = model
        self._X = tokens.materialize(X)
        self._names = model.topic_names_
        self._topics = origin.topics_of(model)
        self._banned = origin.banned_everywhere(model)
        self._counts = None if X is None else training_counts(model, self._X)
        self._find_words = model.word_finder()
        self._gamma = origin.flat_prior(model)
        self._needs_sampling = False

    def merge(self, topics: Any, name: str | None = None) -> None:
        members = sorted(self._find_all(topics), key=self._topics.index)
        if len(members) < 2:
            raise InputError(f"A merge needs at least two different topics, not {topics!r}.")
        names = [topic.given_name for topic in sorted(members, key=lambda each: -each.words.sum()) if topic.given_name]
        merged = Topic(
            **{part: np.sum([getattr(topic, part) for topic in members], axis=0) for part in _ADDITIVE},
            numbers=set.union(*(topic.numbers for topic in members)),
            banned=set.intersection(*(topic.banned for topic in members)),
            given_name=names[0] if names else None,
        )
        self._topics = [merged if each is members[0] else each for each in self._topics if each not in members[1:]]
        if name is not None:
            self._name(merged, name)

    def split(self, topic: Any, words: Any = None, n_parts: int | None = None) -> None:
        whole = self._find(topic)
        counts = self._require_documents("A split")
        names, anchors = self._anchors(words)
        if anchors and n_parts is not None:
            raise InputError("The words say how many parts there are. Leave n_parts out.")
        n_parts = len(anchors) or (2 if n_parts is None else n_parts)
        require_whole("n_parts", n_parts, 2, MOST_COMPONENTS - len(self._topics))
        shares, chances = self._start()
        k = self._topics.index(whole)
        entries = counts.tocoo()
        expected = entries.data * shares[entries.row, k] * chances[entries.col, k]
        own = sparse.csr_array(
            (expected / token_chances(counts, shares, chances), counts.indices, counts.indptr), counts.shape
        )
        for columns in anchors:
            if columns and own[:, columns].sum() < 1:
                listed = ", ".join(self._model.vocabulary_[columns[:10]])
                raise InputError(f"The topic {topic!r} holds none of: {listed}. word_topics says which topics do.")
        parts = divide(own, whole.docs, n_parts, anchors, self._model.seed_)
        members = parts[:, None] == np.arange(n_parts)
        by_word = own.T @ members
        if not anchors:
            largest_first = np.argsort(-by_word.sum(axis=0), kind="stable")
            members = members[:, largest_first]
            by_word = by_word[:, largest_first]
        fractions = (by_word + self._gamma) / (by_word + self._gamma).sum(axis=1, keepdims=True)
        anchored = [set(self._model.vocabulary_[columns]) for columns in anchors or [[]] * n_parts]
        made = [
            Topic(
                words=by_word[:, part],
                past=whole.past * fractions[:, part],
                docs=whole.docs * members[:, part],
                sources=whole.sources
                * fractions[:, part].dot(whole.words + self._gamma)
                / (whole.words + self._gamma).sum(),
                banned=whole.banned | (set().union(*anchored) - anchored[part]),
            )
            for part in range(n_parts)
        ]
        made[0].numbers = whole.numbers
        made[0].given_name = None if names and names[0] else whole.given_name
        self._topics[k] = made[0]
        self._topics += made[1:]
        for part, name in zip(made, names, strict=False):
            if name is not None:
                self._name(part, name)

    def drop(self, topics: Any) -> None:
        dropped = self._find_all(topics)
        if len(dropped) == len(self._topics):
            raise InputError("That would drop every topic. Keep at least one.")
        self._require_documents("Dropping a topic")
        self._topics = [topic for topic in self._topics if topic not in dropped]

    def ban(self, words: Any, topics: Any = None) -> None:
        banned = set(self._model.vocabulary_[self._columns(words)])
        chosen = self._topics if topics is None else self._find_all(topics)
        self._require_documents("A ban")
        if topics is None:
            self._banned |= banned
        for topic in chosen:
            topic.banned = topic.banned | banned
            if any(f" {word} " in f" {topic.kept_name or ''} " for word in banned):
                topic.kept_name = None

    def rename(self, names: Any) -> None:
        if not isinstance(names, Mapping):
            raise InputError(f"rename takes names by topic, as in {{3: shipping}}, not {names!r:.60}.")
        named = [(self._find(topic), name) for topic, name in names.items()]
        for topic, _ in named:  # so that two can swap names
            topic.given_name = topic.kept_name = None
        for topic, name in named:
            self._name(topic, name)

    def unfitted(self) -> TopicsT:
        """The edited model's settings and names."""
        banned = self._banned | set.intersection(*(topic.banned for topic in self._topics))
        return origin.successor(self._model, self._topics, banned, None)

    def finish(self, y: Any = None, **keywords: Any) -> TopicsT:
        """The edited model. `keywords` are those of `fit`."""
        earlier = self._model
        model = self.unfitted()
        known = (*earlier.all_inputs(), "callback", "resume", "cluster", "vocabulary", "groupings")
        moves = origin.moves_of(self._topics, earlier.topic_sizes_)
        priors = {"word": origin.word_priors(model, np.column_stack([topic.past for topic in self._topics]))}
        if not self._needs_sampling and _add_up(earlier, model, moves, priors["word"]):
            earlier.refuse_unread({name: value for name, value in keywords.items() if name not in known})
            if self._X is not None and not model.refers_to_documents():
                model.refer_to(self._X, earlier.training_target() if y is None else y, keywords)
            return model
        counts = self._require_documents(f"A merge of {earlier.name}'s topics")
        if (priors["word"] == self._gamma).all():  # one number allows the faster kernels, and a smaller file
            priors["word"] = np.array(self._gamma)
        if earlier.alpha_.ndim == 1:
            priors["doc"] = np.column_stack([topic.sources for topic in self._topics]).T @ earlier.alpha_
        shares, chances = self._start()
        inherited = Inheritance(priors, {"doc": shares, "word": chances * ~origin.banned_cells(model)})
        keywords.pop("vocabulary", None)  # the model has it
        y = earlier.training_target() if y is None else y
        return origin.continue_fit(model, earlier, self._X, y, counts, inherited, keywords)

    def _start(self) -> tuple[np.ndarray, np.ndarray]:
        """(documents × K shares, words × K probabilities) as the edits have left them."""
        words = np.column_stack([topic.words + topic.past for topic in self._topics]) + self._gamma
        return np.column_stack([topic.docs for topic in self._topics]) + 1e-12, words / words.sum(axis=0)

    def _require_documents(self, edit: str) -> sparse.csr_array:
        if self._counts is None:
            raise InputError(f"{edit} samples the documents again, so pass those that the model was last fitted on.")
        self._needs_sampling = True
        return self._counts

    def _find(self, wanted: Any) -> Topic:
        if named := [topic for topic in self._topics if isinstance(wanted, str) and topic.given_name == wanted]:
            return named[0]
        number = topic_number(wanted, self._names)
        if found := [topic for topic in self._topics if number in topic.numbers]:
            return found[0]
        raise InputError(f"The topic {wanted!r} has been dropped by an earlier edit.")

    def _find_all(self, topics: Any) -> list[Topic]:
        return list(dict.fromkeys(map(self._find, _one_or_more(topics, "topic"))))

    def _name(self, topic: Topic, name: Any) -> None:
        name = str(name) if type(name) is int else name  # such as a year, typed on the command line
        if not isinstance(name, str) or not name.strip():
            raise InputError(f"A topic's name must be text that isn't blank, not {name!r}.")
        if any(name == (other.given_name or other.kept_name) for other in self._topics if other is not topic):
            raise InputError(f"Two topics would be named {name!r}. Each needs a name of its own.")
        topic.given_name = name

    def _columns(self, words: Any) -> list[int]:
        found = {word: self._find_words(word) for word in map(str, _one_or_more(words, "word"))}
        if missing := [repr(word) for word, columns in found.items() if not columns]:
            raise InputError(f"The model's vocabulary has no word like {', '.join(missing)}.")
        return sorted({column for columns in found.values() for column in columns})

    def _anchors(self, words: Any) -> tuple[list[Any], list[list[int]]]:
        """Each part's name or None, and its words. One list alone leaves the rest of the topic as the first part."""
        if words is None:
            return [], []
        names: list[Any]
        if isinstance(words, Mapping):
            names = list(words)
            lists = list(words.values())
        else:
            given = _one_or_more(words, "word")
            lists = list(given) if any(isinstance(each, list | tuple) for each in given) else [given]
            names = [None] * len(lists)
        anchors = [self._columns(each) for each in _one_or_more(lists, "list of words")]
        if len({column for columns in anchors for column in columns}) < sum(map(len, anchors)):
            raise InputError("A word is given for two parts of the split. Give each to one.")
        return (names, anchors) if len(anchors) > 1 else ([None, *names], [[], *anchors])


def training_counts(model: FittedTopics, X: Any) -> sparse.csr_array:
    """X as counts, if it is the documents that the model was last fitted on, in the same order."""
    counts = model.count_words(X)
    learnt = model.best_chain_.counts
    by_word = learnt["word"].sum(axis=1, dtype=float)
    n_documents = len(learnt["doc"])
    advice = "Pass those that the model was last fitted on, in the same order. To add new ones, use update."
    if counts.shape[0] != n_documents:
        raise InputError(f"There are {counts.shape[0]:,} documents, and the model had {n_documents:,}. {advice}")
    is_free = ~origin.banned_cells(model).any(axis=1)
    same_words = np.allclose(counts.sum(axis=0)[is_free], by_word[is_free], rtol=1e-3, atol=0.4)
    if not same_words or not origin.has_lengths(model, counts, slice(None)):
        raise InputError(f"These documents aren't the model's. {advice}")
    return counts


def _add_up(earlier: FittedTopics, model: FittedTopics, moves: np.ndarray, word_priors: np.ndarray) -> bool:
    """Make `model` the earlier one with its topics' counts added up. False if it has to be sampled instead."""
    chain = earlier.best_chain_
    before = dict(vars(model))
    priors = {axis: prior @ moves for axis, prior in chain.priors.items()}
    priors["word"] = word_priors if chain.priors["word"].ndim == 2 else word_priors[0]
    parameters = {name: value @ moves for name, value in chain.parameters.items() if name in _ADDED_PARAMETERS}
    parameters["emission.gamma"] = word_priors.mean(axis=0)
    counts = {axis: table @ moves.astype(table.dtype) for axis, table in chain.counts.items()}
    model.__dict__.update({name: value for name, value in vars(earlier).items() if name.endswith("_")} | before)
    for name in ("changes_", "doc_fit_", "doc_unknown_"):  # they describe an update, by the old topics
        model.__dict__.pop(name, None)
    model.chains_ = [replace(chain, counts=counts, priors=priors, parameters=parameters)]
    if model.finish_merge(earlier, moves):
        return True
    model.__dict__.clear()
    model.__dict__.update(before)
    return False


def _one_or_more(value: Any, noun: str) -> Sequence[Any]:
    items = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    if not items:
        raise InputError(f"Give at least one {noun}.")
    return items
