"""Notices texts that aren't in the language of the stop words."""

import warnings

from mmreg.data.stop_words import STOP_WORDS
from mmreg.data.tally import Tally
from mmreg.errors import MmregWarning

_LEAST_SHARE = 0.15  # running text has twice this share of its own language's stop words, or more
_FEWEST_DISTINCT = 5  # "la la land" isn't Spanish


def warn_of_another_language(found: Tally, language: str) -> None:
    if not found.tokens:
        return
    totals = found.stopped + found.totals
    n_tokens = totals.total()
    seen = {name: totals.keys() & words.split() for name, words in STOP_WORDS.items()}
    shares = {name: sum(totals[word] for word in words) / n_tokens for name, words in seen.items()}
    likeliest = max(shares, key=shares.__getitem__)
    if shares[likeliest] > max(_LEAST_SHARE, 2 * shares[language]) and len(seen[likeliest]) >= _FEWEST_DISTINCT:
        message = (
            f"The stop words are {language.title()}, but the texts seem to be {likeliest.title()}, whose stop "
            f"words are {shares[likeliest]:.0%} of them. Set the tokenizer's stop_words to {likeliest}."
        )
        warnings.warn(message, MmregWarning, stacklevel=4)
