"""Finds which languages a corpus is written in, from a sample of its texts."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, islice
from typing import Any

from mmreg.data import stop_words as lists
from mmreg.data.analyzer import Document, as_answer
from mmreg.data.markup import visible_text
from mmreg.data.own_language import ENGLISH, Judge, Language, first_words
from mmreg.data.tally import each_document
from mmreg.data.words import clean

_SAMPLE = 1000  # documents
_LETTERS = 5000  # of a document, markup included
_FEWEST_SIGNS = 2  # distinct, in a text that is plainly in a language
_LEAST_SHARE_OF_WORDS = 0.12  # running text has twice this share of its function words
_LEAST_SHARE_OF_TEXTS = 0.005
_FEWEST_DISTINCT = 5  # signs in all of a language's texts: "la la land" isn't Spanish
_SHARE_TO_WIN_TIES = 0.25  # of the commonest language's texts, for English, whose short ones may have no sign


def sampled_rows(n_documents: int) -> range:
    return range(0, n_documents, n_documents // _SAMPLE + 1)


def with_sample(documents: Any) -> tuple[Any, list[Document]]:
    """The documents, still unread, and some from all through them. Of a stream, those are its first."""
    remaining = each_document(documents)
    if hasattr(documents, "__len__"):
        return documents, list(islice(remaining, 0, None, sampled_rows(len(documents)).step))
    first = list(islice(remaining, _SAMPLE))
    return (chain(first, remaining) if isinstance(documents, Iterator) else documents), first


def find_languages(sample: Iterable[Document], known: Sequence[Language] = ()) -> tuple[Language, ...]:
    """The `known` languages and the sample's others, in the order in which they win ties. None for English alone."""
    candidates = _built_in()
    judge = Judge(candidates)
    n_texts = 0
    n_plain: Counter[Language] = Counter()
    seen: dict[Language, set[str]] = defaultdict(set)
    for document in sample:
        words = first_words(clean(visible_text(document[:_LETTERS])).split() if isinstance(document, str) else document)
        language = candidates[judge.language_of(words)]
        signs = [word for word in words if word in language.signs]
        n_texts += bool(words)
        has_many = len(set(signs)) >= _FEWEST_SIGNS and len(signs) >= _LEAST_SHARE_OF_WORDS * len(words)
        if has_many or language.is_unspaced:  # its script is sign enough
            n_plain[language] += 1
            seen[language].update(signs)
    english = candidates[0]
    passed_over = {ENGLISH, *(language.name for language in known)}
    found: list[Language] = []
    for language, n in n_plain.most_common():
        # Catalan is no more than Spanish, unless its texts have words that Spanish lacks.
        own_signs = seen[language].difference(*(each.signs for each in [*known, *found]))
        if (
            n >= _LEAST_SHARE_OF_TEXTS * n_texts
            and len(own_signs) >= _FEWEST_DISTINCT
            and language.name not in passed_over
        ):
            found.append(language)
    if known or not found:
        return (*known, *found)
    return (english, *found) if n_plain[english] >= _SHARE_TO_WIN_TIES * max(n_plain.values()) else (*found, english)


@cache
def _built_in() -> tuple[Language, ...]:
    """English comes first."""
    stop_words = lists.STOP_WORDS | lists.UNSPACED_STOP_WORDS
    negations = lists.NEGATIONS | lists.UNSPACED_NEGATIONS
    non_answers = lists.NON_ANSWERS | lists.UNSPACED_NON_ANSWERS
    return tuple(
        Language(
            name,
            frozenset(stop_words[name].split() + lists.MORE_STOP_WORDS.get(name, "").split()),
            frozenset(negations[name].split()),
            frozenset(as_answer(" ".join(answer.split())) for answer in non_answers[name].split(",")),
        )
        for name in sorted(stop_words, key=lambda name: name != ENGLISH)
    )
