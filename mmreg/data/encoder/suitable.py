"""Which pretrained encoder suits some texts, by their languages."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_SAMPLED = 1000  # texts
_OPENING = 300  # characters of each
_LIKELY = 0.5
# Up to 2% of English titles and keywords pass for another language. More than this could fill a theme of their own.
_MOST_FOREIGN = 0.03
_NOT_FOREIGN = ("en", "pcm", "zxx")  # plain English often passes for Nigerian Pidgin, and zxx is no language at all


def suitable_name(texts: Sequence[str]) -> str:
    """The English encoder is the quicker and the more accurate, but sorts other texts by their language."""
    return ENGLISH if _are_english(texts) else MULTILINGUAL


def _are_english(texts: Sequence[str]) -> bool:
    rows = np.random.default_rng(0).permutation(len(texts))[:_SAMPLED]
    openings = [texts[row][:_OPENING].lower() for row in rows]
    classify = _identifier().classify
    verdicts = [classify(opening) for opening in openings]
    n_foreign = sum(language not in _NOT_FOREIGN and chance > _LIKELY for language, chance in verdicts)
    language_of_all, _ = classify(" ".join(openings))  # since a text of two words tells little by itself
    return bool(language_of_all in _NOT_FOREIGN and n_foreign <= _MOST_FOREIGN * len(openings))


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
