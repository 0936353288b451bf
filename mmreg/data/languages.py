"""Spells out the tokenizer's settings that name languages, and notices texts that are in none of them."""

import warnings
from dataclasses import dataclass
from typing import Any

from Stemmer import algorithms

from mmreg.data.analyzer import as_strings
from mmreg.data.stop_words import NEGATIONS, NON_ANSWERS, STOP_WORDS
from mmreg.data.tally import Tally
from mmreg.errors import InputError, MmregWarning
from mmreg.settings import is_auto, require_choice

# Also those without a word list, so that [english, swedish] is refused and not taken for two words.
LANGUAGE_NAMES = frozenset([*STOP_WORDS, *algorithms()]) - {"porter"}
LANGUAGE_CODES = frozenset(["de", "en", "es", "fr", "it", "nl", "pt", "ru", "tr"])
_LEAST_SHARE = 0.15  # running text has twice this share of its own language's stop words, or more
_FEWEST_DISTINCT = 5  # "la la land" isn't Spanish


@dataclass(frozen=True)
class WordLists:
    """A tokenizer's settings that each hold a language, a list of languages, a list of words, or None."""

    stop_words: Any
    negations: Any
    non_answers: Any
    rules_version: int

    def languages(self, setting: str) -> list[str]:
        """The languages that a setting names, if it isn't None or a list of words."""
        value = getattr(self, setting)
        if isinstance(value, str):
            names = [value.lower()]
        elif self.rules_version > 1:
            names = _languages_in_list(setting, word_list(setting, value))
        else:
            names = []
        for name in names:
            require_choice(setting, name, STOP_WORDS)
        return names

    def all_stop_words(self) -> list[str]:
        if languages := self.languages("stop_words"):
            return [word for language in languages for word in STOP_WORDS[language].split()]
        return word_list("stop_words", self.stop_words)

    def all_negations(self) -> list[str]:
        if is_auto(self.negations):
            languages = self.languages("stop_words") or ["english"]
        else:
            languages = self.languages("negations")
        if languages:
            return [word for language in languages for word in NEGATIONS[language].split()]
        return word_list("negations", self.negations)

    def all_non_answers(self) -> list[str]:
        if not is_auto(self.non_answers):
            languages = self.languages("non_answers")
        elif self.rules_version > 1:
            languages = ["english", *self.languages("stop_words")]  # "N/A" is written in any language
        else:
            return []
        if languages:
            return [answer for language in languages for answer in NON_ANSWERS[language].split(",")]
        return word_list("non_answers", self.non_answers)

    def casing(self, stem: str | None) -> str:
        """The casing that suits the languages of the stop words and the stemmer."""
        languages = set(self.languages("stop_words"))
        if self.rules_version == 1 or "turkish" not in {*languages, stem}:
            return "standard"
        return "mixed" if len(languages) > 1 else "turkish"


def word_list(name: str, value: Any) -> list[str]:
    words = [] if value is None else as_strings(value)
    if words is None:
        raise InputError(f"{name} must be a list of words, each a string, not {value!r:.60}.")
    return [str(word) for word in words]


def _languages_in_list(setting: str, items: list[str]) -> list[str]:
    names = [item.lower() for item in items if item.lower() in LANGUAGE_NAMES]
    words = [item for item in items if item.lower() not in LANGUAGE_NAMES]
    if items and LANGUAGE_CODES.issuperset(items):
        raise InputError(
            f"{setting} has only {', '.join(items)}. Name languages in full, such as english. "
            "If these are words to drop, put them in extra_stop_words."
        )
    if names and words:
        raise InputError(
            f"{setting} has both the language {names[0]!r} and the word {words[0]!r}. List either languages or words. "
            f"More words to drop, even {names[0]!r} itself, go in extra_stop_words. The languages are: "
            f"{', '.join(STOP_WORDS)}."
        )
    return names


def warn_of_another_language(found: Tally, languages: list[str]) -> None:
    if not languages or not found.tokens:
        return
    totals = found.totals
    totals.update(found.stopped)
    n_tokens = totals.total()
    seen = {name: totals.keys() & words.split() for name, words in STOP_WORDS.items()}
    shares = {name: sum(totals[word] for word in words) / n_tokens for name, words in seen.items()}
    likeliest = max(shares, key=shares.__getitem__)
    own_share = max(shares[name] for name in languages)
    if shares[likeliest] > max(_LEAST_SHARE, 2 * own_share) and len(seen[likeliest]) >= _FEWEST_DISTINCT:
        named = " and ".join(name.title() for name in languages)
        message = (
            f"The stop words are {named}, but the texts seem to be {likeliest.title()}, "
            f"whose stop words are {shares[likeliest]:.0%} of them. Set the tokenizer's stop_words to {likeliest}."
        )
        warnings.warn(message, MmregWarning, stacklevel=4)
