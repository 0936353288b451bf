"""Names the columns of a file of counts as a saved model names its words.

Python and lda-c number words from 0. Matrix files and svmlight, as mmreg reads them, number them from 1.
"""

from dataclasses import replace

from mmreg.data.corpus import Corpus
from mmreg.data.readers import CorpusFile
from mmreg.errors import InputError
from mmreg.topics import words
from mmreg.topics.model import TopicModel

_MATRICES = ("uci", "mm", "npz")
_NUMBERED = (*_MATRICES, "ldac", "svmlight")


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


def in_model_words(corpus: Corpus, source: CorpusFile, model: TopicModel) -> Corpus:
    """Counts laid out over the model's words, and then the other words that occur. Texts stay as they are."""
    if corpus.vocabulary is None:
        return corpus
    names = _as_model_names(corpus, corpus.vocabulary, source, model)
    counts, vocabulary = words.align(corpus.documents, names, model.vocabulary_)
    return replace(corpus, documents=counts, vocabulary=vocabulary)


def _as_model_names(corpus: Corpus, written: list[str], source: CorpusFile, model: TopicModel) -> list[str]:
    in_file = first_number_in(source, corpus)
    in_model = first_number_of(model)
    if in_file is not None and in_model is not None:
        if in_file == 0 and source.read_as() == "svmlight" and not source.zero_based:
            raise InputError(
                f"{corpus.name} has a word 0, and svmlight numbers words from 1. Set data.zero_based=true."
            )
        return [str(int(word) - in_file + in_model) for word in written]
    known = list(model.vocabulary_)
    is_as_wide = len(written) == len(known)
    if in_file is not None:
        if source.read_as() == "svmlight" and all(word.isdecimal() for word in known):
            return written  # the model's own file was svmlight too, and left some numbers unused
        if source.read_as() in _MATRICES and is_as_wide:
            return known
        raise InputError(f"{corpus.name} numbers its words, and the model knows them by name. Set data.vocabulary.")
    if in_model is None or not set(known).isdisjoint(written):
        return written
    if source.vocabulary_file() is not None and is_as_wide:
        return known
    raise InputError(
        f"{corpus.name} names its words, and the model knows its {len(known):,} only by number. Give it counts with "
        "the same columns as in its fit, or fit it again with a vocabulary."
    )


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
