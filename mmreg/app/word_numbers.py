"""Where the numbers of words start, in a file of counts and in a model that was fitted on one.

Python and lda-c number words from 0. Matrix files and svmlight, as mmreg reads them, number them from 1.
"""

from mmreg.data.corpus import Corpus
from mmreg.data.readers import CorpusFile
from mmreg.errors import InputError
from mmreg.topics.model import TopicModel

MATRIX_FORMATS = ("uci", "mm", "npz")
_NUMBERED = (*MATRIX_FORMATS, "ldac", "svmlight")


def first_number_in(source: CorpusFile, corpus: Corpus) -> int | None:
    """What the file calls its first word. None if its words have names."""
    if corpus.vocabulary is None or not all(word.isdecimal() for word in corpus.vocabulary):
        return None
    if source.vocabulary_file() is not None or source.read_as() not in _NUMBERED:
        return None
    starts_at_zero = source.read_as() == "ldac" or source.zero_based or "0" in corpus.vocabulary
    return 0 if starts_at_zero else 1


def first_number_of(model: TopicModel) -> int | None:
    """What the model calls its first word. None if its words have names."""
    if model.recipe_.first_word_number is not None or model.tokenizer_ is not None:
        return model.recipe_.first_word_number
    for first in (0, 1):
        if all(word == str(number) for number, word in enumerate(model.vocabulary_, first)):
            return first
    return None


def is_zero_based(source: CorpusFile, model: TopicModel) -> bool:
    """Whether svmlight lines are numbered from 0, which scikit-learn does by default, as far as a model can tell."""
    if source.read_as() != "svmlight" or source.vocabulary_file() is not None or first_number_of(model) != 0:
        return False
    used = {word for batch in source.batches(10_000) for word in batch.vocabulary or ()}
    if "0" in used:
        return True
    if str(len(model.vocabulary_)) in used or not all(word.isdecimal() for word in used):
        return False
    raise InputError(
        f"The model numbers its words from 0, and {source.path} could number them from 0 or from 1. Set "
        "data.zero_based=true or data.zero_based=false."
    )
