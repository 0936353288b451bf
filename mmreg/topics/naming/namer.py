"""Names groups of texts by the phrases that tell each from the others, and picks a typical text of each."""

from collections.abc import Callable, Collection, Sequence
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
_COVERED = 0.75  # of a group's texts: a name that speaks for so many, in several words, needs no further part
_LEAST_GAIN = 0.27  # of the first part's score, for a further one
_FLATNESS = 0.55  # a power that lets a group's lesser words count beside its first
_SUPPORT_POWER = 0.25  # how much a phrase loses by being rarer than its commonest word
_WEIGHTS = {Role.BREAK: 0.0, Role.CONTENT: 1.0, Role.LINK: 0.15, Role.OPENER: 0.4, Role.CLOSER: 0.4}
_CHARACTER_WEIGHT = 0.5  # two characters make a word
_OTHER_LANGUAGE_WEIGHT = 0.7  # so that most names of a mixed corpus are in one language
_MOST_STEPS = 5
_FEWEST_USES = 2  # of a phrase, in its group's texts
_LEAST_SHARE = 0.025  # of those texts that are in one language, likewise
_SHORTEST_FAMILY = 5  # letters
_N_TYPICAL = 10
_SHORT_TEXT = 30  # words


class Group(NamedTuple):
    texts: np.ndarray
    """Its texts, by their numbers in the wording."""
    focus: np.ndarray
    """For each word, from 0 to 1, how far it belongs to the group by other evidence, such as a topic's words."""
    allows: Callable[[str], bool]
    """Whether the group may have this name."""


class Naming(NamedTuple):
    name: str | None
    """None if the texts share no phrase that tells them apart."""
    typical: list[int]
    """The most typical texts, best first."""


def name_groups(
    wording: Wording, writers: np.ndarray, groups: Sequence[Group], taken: Collection[str] = ()
) -> list[Naming]:
    """No two names have the same content words, and none is among those `taken`. A clearer claim chooses first."""
    namer = _Namer(wording, find_phrases(wording, writers), groups, len(writers))
    used: set[object] = {name.casefold() for name in taken}
    names = {k: namer.name(k, used) for k in namer.clearest_first()}
    return [Naming(names[k], namer.typical(k)) for k in range(len(groups))]


class _Namer:
    def __init__(self, wording: Wording, phrases: Phrases, groups: Sequence[Group], n_texts: int) -> None:
        self._wording = wording
        self._phrases = phrases
        self._groups = groups
        n_words = len(wording.roles)
        self._has_word = _table(wording.texts, wording.words, (n_texts, n_words))
        self._lengths = np.bincount(wording.texts, minlength=n_texts)
        self._role_weights = np.array([_WEIGHTS[role] for role in wording.roles.tolist()])
        self._role_weights[wording.is_character] *= _CHARACTER_WEIGHT
        self._role_weights[wording.languages > 0] *= _OTHER_LANGUAGE_WEIGHT
        self._n_languages = len(np.unique(wording.languages))
        self._is_content = wording.roles == Role.CONTENT
        self._stems = _families(wording.spellings)
        owners = np.repeat(np.arange(len(phrases.words)), [len(words) for words in phrases.words]).astype(int)
        members = np.concatenate([np.zeros(0, int), *phrases.words])
        self._phrase_words = _table(owners, members, (len(phrases.words), n_words))
        self._total_rates = sum(self._rates(group.texts) for group in groups)

    def clearest_first(self) -> list[int]:
        best = [self._scores(group.texts, self._weights(k)).max(initial=0) for k, group in enumerate(self._groups)]
        return np.argsort(-np.array(best), kind="stable").tolist()

    def name(self, k: int, used: set[object]) -> str | None:
        """The best phrase, and further ones for the texts that it doesn't speak for. It is added to `used`."""
        group = self._groups[k]
        weights = self._weights(k)
        is_covered = np.zeros(len(group.texts), bool)
        parts: list[int] = []
        least = 0.0
        for _ in range(_MOST_STEPS):
            scores = self._scores(group.texts, weights * self._novelty(group.texts, is_covered))
            scores[self._phrase_words @ self._said(parts) > 0] = 0
            best = self._best_allowed(scores, group)
            if best is None:
                break
            longer = self._joined(parts, best, group)
            is_full = is_covered.mean() >= _COVERED and self._n_content(parts) > 1 and len(longer) > len(parts)
            is_too_long = len(longer) > MOST_PARTS or len(self._spell(longer)) > _MOST_LETTERS
            if parts and (is_full or is_too_long or scores[best] < least) and used.isdisjoint(self._keys(parts)):
                break
            parts = longer
            least = least or _LEAST_GAIN * scores[best]
            content = self._content(best)
            key_words = self._stems == self._stems[content[weights[content].argmax()]]
            is_covered |= self._has_word[group.texts] @ key_words > 0
            is_same_language = self._wording.languages == self._wording.languages[content[0]]
            weights = np.where(is_same_language, weights, _OTHER_LANGUAGE_WEIGHT * weights)
        if not parts or not used.isdisjoint(self._keys(parts)):
            return None
        used.update(self._keys(parts))
        return self._spell(parts)

    def _joined(self, parts: list[int], new: int, group: Group) -> list[int]:
        """The parts with the new one. If a phrase has it and an earlier one, as "roll a dice" has, it replaces both."""
        uses = self._phrases.in_texts[group.texts].sum(axis=0)
        n_content = self._phrase_words @ self._is_content
        for place, part in enumerate(parts):
            others = [*parts[:place], *parts[place + 1 :]]
            n_wanted = self._n_content([part, new])
            has_both = self._phrase_words @ self._said([part, new]) >= n_wanted
            fits = has_both & (n_content <= n_wanted + 1) & (self._phrase_words @ self._said(others) == 0)
            scores = fits * (uses >= _FEWEST_USES) * uses * self._phrases.wholeness**2
            if (whole := self._best_allowed(scores, group)) is not None:
                return [*parts[:place], whole, *parts[place + 1 :]]
        return [*parts, new]

    def typical(self, k: int) -> list[int]:
        """The texts whose words are nearest to the group's. Short ones are preferred, since they are shown."""
        texts = self._groups[k].texts
        if not len(texts):
            return []
        rarity = np.log1p(len(self._groups) / np.maximum(self._total_rates, 1e-9)) * self._role_weights
        vectors = normalize(self._has_word[texts] * rarity)
        centre = np.sqrt(vectors.mean(axis=0) * self._weights(k))
        nearness = vectors @ centre / np.maximum(self._lengths[texts] / _SHORT_TEXT, 1) ** 0.25
        return texts[np.argsort(-nearness, kind="stable")[:_N_TYPICAL]].tolist()

    def _rates(self, texts: np.ndarray) -> np.ndarray:
        """For each word, the share of these texts that have it."""
        return self._has_word[texts].sum(axis=0) / max(len(texts), 1)

    def _weights(self, k: int) -> np.ndarray:
        """For each word, the geometric mean of its rate in the group and of how far it is the group's alone."""
        group = self._groups[k]
        rates = self._rates(group.texts)
        chance = 1 / len(self._groups) if len(self._groups) > 1 else 0
        ownership = np.maximum(rates / np.maximum(self._total_rates, 1e-9) - chance, 0)
        return (np.sqrt(rates * ownership) * group.focus) ** _FLATNESS * self._role_weights

    def _novelty(self, texts: np.ndarray, is_covered: np.ndarray) -> np.ndarray:
        """Words count for less as far as they are in texts that the name speaks for already."""
        uncovered = self._has_word[texts[~is_covered]].sum(axis=0)
        return 0.6 + 0.4 * uncovered / np.maximum(self._has_word[texts].sum(axis=0), 1)

    def _scores(self, texts: np.ndarray, weights: np.ndarray) -> np.ndarray:
        uses = self._phrases.in_texts[texts].sum(axis=0)
        found = np.flatnonzero(uses >= max(_FEWEST_USES, _LEAST_SHARE * len(texts) / self._n_languages))
        scores = np.zeros(len(uses))
        if len(found):
            words = self._phrase_words[found]
            word_uses = self._has_word[texts].sum(axis=0)
            values = words @ weights
            usual_uses = words @ (weights * word_uses) / np.maximum(values, 1e-12)
            support = uses[found] / np.maximum(usual_uses, 1)
            scores[found] = values * support**_SUPPORT_POWER * self._phrases.wholeness[found]
            scores[found[words @ (weights * self._is_content) == 0]] = 0
        return scores

    def _best_allowed(self, scores: np.ndarray, group: Group) -> int | None:
        found = np.flatnonzero(scores)
        for phrase in found[np.argsort(-scores[found], kind="stable")].tolist():
            if group.allows(self._spell([phrase])):
                return phrase
        return None

    def _content(self, phrase: int) -> np.ndarray:
        words = self._phrases.words[phrase]
        return words[self._is_content[words]]

    def _n_content(self, parts: list[int]) -> int:
        return sum(len(self._content(part)) for part in parts)

    def _said(self, parts: list[int]) -> np.ndarray:
        """For each word, whether these phrases have it as a content word, in some form."""
        stems = [stem for part in parts for stem in self._stems[self._content(part)].tolist()]
        return np.isin(self._stems, stems) & self._is_content

    def _spell(self, parts: list[int]) -> str:
        return ", ".join(self._wording.spell(self._phrases.words[part].tolist()) for part in parts)

    def _keys(self, parts: list[int]) -> list[object]:
        """What no two names may share: their spelling, and their content words in any order."""
        return [self._spell(parts).casefold(), frozenset(self._stems[self._said(parts)].tolist())]


def _families(spellings: list[str]) -> np.ndarray:
    """A number for each word, that "top" and "top-ups", or "stole" and "stolen", share. A name needs only one."""
    heads = [word.lower().partition("-")[0] if word.find("-") > 2 else word.lower() for word in spellings]
    stems = Stemmer("english").stemWords(heads)
    known = set(stems)

    def shortest_start(stem: str) -> str:
        return next((stem[:n] for n in range(_SHORTEST_FAMILY, len(stem)) if stem[:n] in known), stem)

    return pd.factorize(np.array(list(map(shortest_start, stems)), object))[0]


def _table(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    """1 in each of these cells."""
    return sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape).sign()
