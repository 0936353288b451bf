"""Names any sets of a model's training documents, such as its topics, from a bounded sample of their texts."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import rel_entr

from mmreg.data.analyzer import Analyzer
from mmreg.data.tally import JoinedTokens
from mmreg.data.tokenizer import Tokenizer
from mmreg.evaluation.copies import copy_groups
from mmreg.evaluation.units import joined
from mmreg.topics.naming.namer import Group, Naming, name_groups
from mmreg.topics.naming.wording import Role, Wording, read_wording

if TYPE_CHECKING:
    from mmreg.topics.model import TopicModel

_SAMPLE_WORDS = 160_000
_MOST_TEXTS = 300  # of a theme
_FEWEST_TEXTS = 20  # of a theme, however many themes there are
_WORDS_OF_A_TEXT = 200
_LETTERS_OF_A_TEXT = 20_000  # with markup, of which the words may be a small part
_LEAST_FOCUS = 0.15
_LEAST_CENTRALITY = 1e-6


class Source(NamedTuple):
    """What names are taken from."""

    texts: Sequence[Any]
    """The training documents."""
    writers: np.ndarray | None = None
    """For each, a number that the passages of one document share. None if each stands alone."""


class Theme(NamedTuple):
    rows: np.ndarray
    """Its training documents."""
    topics: Sequence[int]
    """The topics that it is made of, whose words guide its name, and whose bans hold for it."""


def name_themes(
    model: "TopicModel", source: Source, themes: Sequence[Theme], taken: Collection[str] = ()
) -> list[Naming]:
    """A name for each theme that tells it from the others and isn't `taken`, and its typical rows.

    Every part of a name is in at least five documents that aren't copies of each other.
    """
    samples = _samples(model, source, themes)
    rows = np.unique(np.concatenate(samples))
    if not len(rows):
        return [Naming(None, []) for _ in themes]
    tokenizer = model.tokenizer_ or Tokenizer()
    rules = tokenizer.fitted_analyzer()
    texts = [_as_text(source.texts[row]) for row in rows.tolist()]
    wording = read_wording(texts, rules, model.lineage_.banned_everywhere, _WORDS_OF_A_TEXT)
    focus_of = _focus(model, wording, rules)
    groups = [
        Group(
            np.searchsorted(rows, sample),
            focus_of(topics),
            _allows(model, topics),
            _centrality(model, topics, sample),
            is_broad=len(topics) > 1,
        )
        for (_, topics), sample in zip(themes, samples, strict=True)
    ]
    found = name_groups(wording, _writers(wording, source, rows), groups, taken)
    return [Naming(name, rows[typical].tolist()) for name, typical in found]


def topic_themes(model: "TopicModel") -> list[Theme]:
    """Each topic with the documents in which it is largest. One that is seldom largest has those with most of it."""
    counts = model.best_chain_.counts["doc"]
    lengths = counts.sum(axis=1)
    largest = np.where(lengths > 0, counts.argmax(axis=1), -1)
    themes = []
    for k in range(counts.shape[1]):
        rows = np.flatnonzero(largest == k)
        if len(rows) < _FEWEST_TEXTS:
            holders = np.flatnonzero(counts[:, k] >= np.maximum(0.2 * lengths, 1))
            richest = holders[np.argsort(-counts[holders, k] / lengths[holders], kind="stable")]
            rows = np.union1d(rows, richest[:_FEWEST_TEXTS])
        themes.append(Theme(rows, [k]))
    return themes


def _samples(model: "TopicModel", source: Source, themes: Sequence[Theme]) -> list[np.ndarray]:
    """Random rows of each theme, as many as have its part of the sample's words."""
    random = np.random.default_rng(0)
    lengths = model.best_chain_.counts["doc"].sum(axis=1, dtype=float)
    n_words = np.minimum(2 * lengths + 1, _WORDS_OF_A_TEXT)  # about half of a text's words are counted
    samples = []
    for theme in themes:
        shuffled = random.permutation(np.asarray(theme.rows, int)).tolist()
        rows = np.fromiter(islice((row for row in shuffled if _as_text(source.texts[row])), _MOST_TEXTS), int)
        n_affordable = int(np.searchsorted(n_words[rows].cumsum(), _SAMPLE_WORDS / len(themes)))
        samples.append(np.sort(rows[: max(n_affordable, _FEWEST_TEXTS)]))
    return samples


def _as_text(document: Any) -> str:
    is_text = isinstance(document, str) and not isinstance(document, JoinedTokens)
    return document[:_LETTERS_OF_A_TEXT] if is_text else ""


def _writers(wording: Wording, source: Source, rows: np.ndarray) -> np.ndarray:
    """Function words count, or all who ask to "flip a coin", in whatever way, would be one writer."""
    is_word = wording.roles[wording.words] != Role.BREAK
    cells = wording.texts[is_word], wording.words[is_word]
    counts = sparse.csr_array((np.ones(len(cells[0]), np.int32), cells), (len(rows), len(wording.roles)))
    copies = copy_groups(counts)
    return copies if source.writers is None else joined(pd.factorize(source.writers[rows])[0], copies)


def _focus(model: "TopicModel", wording: Wording, rules: Analyzer) -> Callable[[Sequence[int]], np.ndarray]:
    """A function from topics to how distinctive each word is of them. A text also has words of its other topics."""
    stem = rules.stemmer()
    number_of = {tokens[-1]: word for word, tokens in enumerate(wording.tokens) if tokens}
    columns = []
    words = []
    for column, entry in enumerate(model.vocabulary_):
        for token in stem(rules.fold(entry)).replace("_", " ").split():
            if token in number_of:
                columns.append(column)
                words.append(number_of[token])
    moves = sparse.csr_array((np.ones(len(words)), (words, columns)), (len(wording.roles), len(model.vocabulary_)))
    counts = moves @ model.best_chain_.counts["word"]
    overall = counts.sum(axis=1) / max(counts.sum(), 1)
    same_as = np.array([number_of[tokens[-1]] if tokens else word for word, tokens in enumerate(wording.tokens)])
    is_unknown = (overall[same_as] == 0) | wording.is_character | (wording.roles != Role.CONTENT)

    def focus(topics: Sequence[int]) -> np.ndarray:
        own = counts[:, list(topics)].sum(axis=1)
        relevance = np.maximum(rel_entr(own / max(own.sum(), 1), overall), 0)
        found = np.maximum(np.sqrt(relevance / max(relevance.max(), 1e-12)), _LEAST_FOCUS)
        return np.where(is_unknown, 0.5, found[same_as])

    return focus


def _centrality(model: "TopicModel", topics: Sequence[int], rows: np.ndarray) -> np.ndarray:
    """By each document's rank in closeness to its topic's centre. Those not counted in these topics come last."""
    ranks = pd.Series(model.survey()["closeness"][rows]).fillna(0).rank(pct=True).to_numpy()
    return np.where(np.isin(model.assignment().topics[rows], topics), (1 + ranks) / 2, _LEAST_CENTRALITY)


def _allows(model: "TopicModel", topics: Sequence[int]) -> Callable[[str], bool]:
    """Whether a name is free of the words that are banned from all of these topics."""
    bans = model.lineage_.banned_words
    banned = [word for word, where in bans.items() if where is None or set(topics) <= set(where)]
    return lambda name: not holds_any(name, banned, model.tokenizer_)


def holds_any(name: str, words: Collection[str], tokenizer: Tokenizer | None) -> bool:
    """Whether a name has one of these words of a vocabulary, in any form, or inside a phrase or a negation."""
    if not words:
        return False
    spaced = f" {name.replace(',', '')} "
    if any(f" {word} " in spaced for word in words):
        return True
    rules = (tokenizer or Tokenizer()).fitted_analyzer()
    stem = rules.stemmer()
    stems = set(map(stem, words))
    whole = replace(rules, non_answers=frozenset())
    single = replace(whole, bind_negations=False, phrases=frozenset())
    return any(stem(token) in stems for each in (whole, single) for token in next(each.analyze([name])).tokens)
