"""Names groups of texts by the phrases that tell each from the others, and picks a typical text of each.

A word is evidence for a group as far as the group's texts have it more often than its rivals' do. A name is worth the
evidence that its words give in an average text of the group, with diminishing returns in each text. So a word that
reaches further texts adds more than one that only accompanies the others. Each word and each part has a price.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.preprocessing import normalize
from Stemmer import Stemmer

from mmreg.topics.naming.phrases import Phrases, find_phrases
from mmreg.topics.naming.wording import Role, Wording

MOST_PARTS = 3
_MOST_LETTERS = 48  # of a name with several parts
_N_RIVALS = 3
_RIVALS_WEIGHT = 0.4  # in the rate with which a word's rate in a group is compared. All other groups have the rest
_CHANCE_RATE = 0.015  # is added to a word's rates, so that a rare word is weak evidence
_RETURNS = 0.7  # the power of a text's evidence
_RETURNS_OF_BROAD = 0.4  # lower, or a branch would be named after whichever of its topics has the most telling words
_LONG_TEXT = 50  # words. Among longer texts, what reaches furthest is a general word such as "likely"
_FOCUS_POWER = 0.5
_WEIGHTS = {
    Role.BREAK: 0.0,
    Role.CONTENT: 1.0,
    Role.LINK: 0.1,
    Role.OPENER: 0.5,
    Role.CLOSER: 0.4,
    Role.QUESTION: 0.3,
    Role.NEGATION: 0.5,
}
_FILLER_WEIGHT = 0.3
_CHARACTER_WEIGHT = 0.5  # two characters make a word
_OTHER_LANGUAGE_WEIGHT = 0.4  # so that most names of a mixed corpus are in one language

# Prices, as shares of the worth of the group's best few words.
_WORD_PRICE = 0.025
_FILLER_PRICE = 0.04
_FUNCTION_WORD_PRICE = 0.004
_PART_PRICE = 0.035
_LONE_WORD_PRICE = 0.015
_PIECE_PRICE = 0.15  # of a phrase that is never whole
_RARITY_PRICE = 0.01  # for each factor of e by which a phrase is rarer than its rarest word
_NARROWNESS_PRICE = 0.015  # likewise, than its most telling word: "Qt Creator" for texts on Qt
_NARROWNESS_PRICE_OF_BROAD = 0.025
_TERSE_PRICE = 0.025
_ONE_WORD_PRICE = 0.025  # of a whole name
_N_BEST_WORDS = 4

_N_CANDIDATES = 60
_BEAM = 12
_FEWEST_USES = 2  # of a phrase, in its group's texts
_LEAST_SHARE = 0.025  # of those texts that are in one language, likewise
_LEAST_SHARE_OF_FILLER = 0.45  # likewise, for a phrase that has nothing else, such as "thanks"
_SHORTEST_FAMILY = 5  # letters
_N_TYPICAL = 10
_SHORT_TEXT = 14  # words
_SHORTEST_TEXT = 5
_USUAL_MARKS = 0.3  # punctuation marks and numbers for each word. Tables and quoted mail have more


class Group(NamedTuple):
    texts: np.ndarray
    """Its texts, by their numbers in the wording."""
    focus: np.ndarray
    """For each word, from 0 to 1, how far it belongs to the group by other evidence, such as a topic's words."""
    allows: Callable[[str], bool]
    """Whether the group may have this name."""
    centrality: np.ndarray
    """For each of its texts, from 0 to 1, how typical it is by other evidence."""
    is_broad: bool
    """Whether it gathers several subjects, so that its name must above all reach many of its texts."""


class Naming(NamedTuple):
    name: str | None
    """None if the texts share no phrase that tells them apart."""
    typical: list[int]
    """The most typical texts, best first."""


class _Option(NamedTuple):
    """A possible name."""

    score: float
    parts: list[int]


def name_groups(
    wording: Wording, writers: np.ndarray, groups: Sequence[Group], taken: Collection[str] = ()
) -> list[Naming]:
    """No two names have the same content words, and none is among those `taken`. A clearer claim chooses first."""
    namer = _Namer(wording, find_phrases(wording, writers), groups, len(writers))
    used: set[object] = {name.casefold() for name in taken}
    named = {k: namer.name(k, used) for k in namer.clearest_first()}
    return [named[k] for k in range(len(groups))]


class _Namer:
    """It counts words by family, so "card" and "cards" are one piece of evidence."""

    def __init__(self, wording: Wording, phrases: Phrases, groups: Sequence[Group], n_texts: int) -> None:
        self._wording = wording
        self._phrases = phrases
        self._groups = groups
        self._families = _families(wording)
        n_families = self._families.max() + 1
        self._has_family = _table(wording.texts, self._families[wording.words], (n_texts, n_families))
        is_word = wording.roles[wording.words] != Role.BREAK
        self._lengths = np.bincount(wording.texts[is_word], minlength=n_texts)
        self._n_marks = np.bincount(wording.texts[~is_word], minlength=n_texts)
        self._text_languages = np.zeros(n_texts, int)
        self._text_languages[wording.texts] = wording.languages[wording.words]
        self._word_weights = np.array([_WEIGHTS[role] for role in wording.roles.tolist()])
        self._word_weights[wording.is_character] *= _CHARACTER_WEIGHT
        self._word_weights[wording.is_filler] *= _FILLER_WEIGHT
        self._is_content = self._by_family(wording.roles == Role.CONTENT) > 0
        self._is_link = self._by_family(wording.roles == Role.LINK) > 0

        owners = np.repeat(np.arange(len(phrases.words)), [len(words) for words in phrases.words]).astype(int)
        members = np.concatenate([np.zeros(0, int), *phrases.words])
        self._phrase_families = _table(owners, self._families[members], (len(phrases.words), n_families))
        self._phrase_languages = wording.languages[[words[0] for words in phrases.words]]
        is_telling = (wording.roles == Role.CONTENT) & ~wording.is_filler
        is_filler = np.bincount(owners, is_telling[members], len(phrases.words)) == 0
        self._least_shares = np.where(is_filler, _LEAST_SHARE_OF_FILLER, _LEAST_SHARE)
        self._prices = _prices(wording, phrases, owners, members)

        sizes = [len(group.texts) for group in groups]
        texts = np.concatenate([group.texts for group in groups])
        in_group = _table(np.repeat(np.arange(len(groups)), sizes), texts, (len(groups), n_texts))
        self._uses = in_group @ phrases.in_texts
        self._rates = normalize(in_group, "l1") @ self._has_family
        self._total_rates = self._rates.sum(axis=0)
        self._rarities = np.log1p(len(groups) / np.maximum(self._total_rates, 1e-9))
        self._rarities *= self._by_family(self._word_weights)
        self._profiles = normalize(sparse.csr_array(self._rates * self._rarities))

    def clearest_first(self) -> list[int]:
        best = [(_row(self._rates, k) * self._evidence(k)).max() for k in range(len(self._groups))]
        return np.argsort(-np.array(best), kind="stable").tolist()

    def name(self, k: int, used: set[object]) -> Naming:
        """The best name that isn't `used`, to which it is added."""
        evidence = self._evidence(k)
        for _, parts in sorted(self._options(k, evidence), key=lambda option: -option.score):
            name = ", ".join(self._wording.spell(self._phrases.words[part].tolist()) for part in parts)
            said = self._phrase_families[parts].indices
            keys = [name.casefold(), frozenset(said[self._is_content[said]].tolist())]
            is_short = len(parts) == 1 or len(name) <= _MOST_LETTERS
            if is_short and used.isdisjoint(keys):
                used.update(keys)
                return Naming(name, self._typical(k, evidence, said))
        return Naming(None, self._typical(k, evidence, np.zeros(0, int)))

    def _evidence(self, k: int) -> np.ndarray:
        """For each family, the log of how much likelier it is in the group's texts than in its rivals' and others'."""
        n_others = len(self._groups) - 1
        rates = _row(self._rates, k)
        elsewhere = np.zeros(len(rates))
        if n_others:
            likeness = self._profiles @ _row(self._profiles, k)
            likeness[k] = -1
            rivals = np.argsort(-likeness, kind="stable")[: min(_N_RIVALS, n_others)]
            among_rivals = sum(_row(self._rates, rival) for rival in rivals) / len(rivals)
            elsewhere = _RIVALS_WEIGHT * among_rivals + (1 - _RIVALS_WEIGHT) * (self._total_rates - rates) / n_others
        ratios = (rates + _CHANCE_RATE) / (elsewhere + _CHANCE_RATE)
        weights = self._by_family(self._word_weights * self._groups[k].focus ** _FOCUS_POWER)
        return np.log(np.maximum(ratios, 1)) * weights

    def _options(self, k: int, evidence: np.ndarray) -> Iterator[_Option]:
        """A name is in one language, and is judged by the texts in that language."""
        group = self._groups[k]
        uses = _row(self._uses, k)
        for language in np.unique(self._text_languages[group.texts]).tolist():
            texts = group.texts[self._text_languages[group.texts] == language]
            is_used = uses >= np.maximum(_FEWEST_USES, self._least_shares * len(texts))
            found = np.flatnonzero(is_used & (self._phrase_languages == language))
            found = found[self._phrase_families[found] @ (evidence * self._is_content) > 0]
            weight = _OTHER_LANGUAGE_WEIGHT if language else 1
            for score, parts in self._search(found, uses[found], texts, evidence, group):
                yield _Option(score * weight, parts)

    def _search(
        self,
        phrases: np.ndarray,
        uses: np.ndarray,
        texts: np.ndarray,
        evidence: np.ndarray,
        group: Group,
    ) -> Iterator[_Option]:
        """Names of one part, and then each further part added to the best of them. Only links may be said twice."""
        if not len(phrases):
            return
        families = np.unique(self._phrase_families[phrases].indices)
        says = self._phrase_families[phrases][:, families].toarray()
        has = self._has_family[texts][:, families].toarray()
        given = has * evidence[families]
        best_words = np.argsort(-given.sum(axis=0), kind="stable")[:_N_BEST_WORDS]
        must_reach_far = group.is_broad and self._lengths[texts].mean() < _LONG_TEXT
        returns = _RETURNS_OF_BROAD if must_reach_far else _RETURNS
        unit = (given[:, best_words].sum(axis=1) ** returns).sum()

        def worth(said: np.ndarray) -> np.ndarray:
            return ((said @ given.T) ** returns).sum(axis=1) / unit

        word_uses = has.sum(axis=0)
        of_rarest = np.where(says > 0, word_uses, np.inf).min(axis=1)
        of_most_telling = word_uses[(says * given.sum(axis=0)).argmax(axis=1)]
        prices = self._prices[phrases] + _RARITY_PRICE * np.log(of_rarest / uses)
        narrowness_price = _NARROWNESS_PRICE_OF_BROAD if must_reach_far else _NARROWNESS_PRICE
        prices += narrowness_price * np.log(of_most_telling / uses)
        alone = worth(says) - prices
        is_word = says.sum(axis=1) == 1
        ranked = np.argsort(-alone, kind="stable")
        kept = ranked[np.where(is_word[ranked], is_word[ranked].cumsum(), (~is_word[ranked]).cumsum()) <= _N_CANDIDATES]
        spelt = [self._wording.spell(self._phrases.words[each].tolist()) for each in phrases[kept]]
        kept = kept[list(map(group.allows, spelt))]
        unrepeatable = says * ~self._is_link[families]
        names = [[part] for part in kept.tolist()]
        for n_parts in range(1, MOST_PARTS + 1):
            if not names:
                return
            said = np.minimum(says[names].sum(axis=1), 1)
            scores = worth(said) - prices[names].sum(axis=1) - _ONE_WORD_PRICE * (said.sum(axis=1) == 1)
            best = np.argsort(-scores, kind="stable")[:_N_CANDIDATES].tolist()
            for each in best:
                yield _Option(unit * scores[each], phrases[sorted(names[each], key=lambda part: -alone[part])].tolist())
            if n_parts < MOST_PARTS:
                longer = {
                    tuple(sorted([*names[each], part])): None
                    for each in best[:_BEAM]
                    for part in kept[unrepeatable[kept] @ said[each] == 0].tolist()
                }
                names = list(map(list, longer))

    def _typical(self, k: int, evidence: np.ndarray, said: np.ndarray) -> list[int]:
        """Central texts that are worded like the group and have the words `said` in its name. Short ones first."""
        group = self._groups[k]
        if not len(group.texts):
            return []
        vectors = normalize(self._has_family[group.texts] * self._rarities)
        nearness = vectors @ np.sqrt(vectors.mean(axis=0) * _row(self._rates, k) * evidence)
        nearness *= 1 + self._has_family[group.texts][:, said] @ evidence[said] / max(evidence[said].sum(), 1e-9)
        lengths = self._lengths[group.texts]
        brevity = np.minimum(lengths / _SHORTEST_TEXT, 1) / np.maximum(lengths / _SHORT_TEXT, 1) ** 0.35
        language = np.where(self._text_languages[group.texts] > 0, _OTHER_LANGUAGE_WEIGHT, 1)
        plainness = np.minimum(_USUAL_MARKS * lengths / self._n_marks[group.texts], 1)
        scores = nearness * brevity * plainness * group.centrality * language
        return group.texts[np.argsort(-scores, kind="stable")[:_N_TYPICAL]].tolist()

    def _by_family(self, of_words: np.ndarray) -> np.ndarray:
        """For each family, the highest value among its words."""
        highest = np.zeros(self._families.max() + 1)
        np.maximum.at(highest, self._families, of_words.astype(float))
        return highest


def _prices(wording: Wording, phrases: Phrases, owners: np.ndarray, words: np.ndarray) -> np.ndarray:
    """What each phrase costs a reader. `words` are all the phrases' words, and `owners` the phrase of each."""
    of_words = np.where(wording.roles == Role.CONTENT, _WORD_PRICE, _FUNCTION_WORD_PRICE)
    of_words[wording.is_filler] = _FILLER_PRICE
    of_words[wording.is_character] *= _CHARACTER_WEIGHT
    prices = _PART_PRICE + np.bincount(owners, of_words[words], len(phrases.words))
    prices[np.bincount(owners, minlength=len(prices)) == 1] += _LONE_WORD_PRICE
    prices[~phrases.is_verbatim] += _TERSE_PRICE
    return prices + _PIECE_PRICE * (1 - phrases.wholeness)


def _families(wording: Wording) -> np.ndarray:
    """A number for each word, that "top" and "top-ups", or "stole" and "stolen", share. A name needs only one."""
    heads = [word.lower().partition("-")[0] if word.find("-") > 2 else word.lower() for word in wording.spellings]
    stems = Stemmer("english").stemWords(heads)
    known = set(stems)

    def family(stem: str, role: int) -> str:
        if role != Role.CONTENT:
            return f"{role} {stem}"
        return next((stem[:n] for n in range(_SHORTEST_FAMILY, len(stem)) if stem[:n] in known), stem)

    families = pd.factorize(np.array(list(map(family, stems, wording.roles.tolist())), object))[0]
    return pd.factorize(2 * families + wording.is_negated)[0]


def _table(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    """1 in each of these cells."""
    return sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape).sign()


def _row(table: sparse.csr_array, k: int) -> np.ndarray:
    """Dense. Indexing a sparse array costs ten times as much."""
    row = np.zeros(table.shape[1])
    cells = slice(table.indptr[k], table.indptr[k + 1])
    row[table.indices[cells]] = table.data[cells]
    return row
