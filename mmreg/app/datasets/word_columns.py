"""Names the columns of a file of counts as a saved model names its words."""

from dataclasses import replace

from mmreg.app.word_numbers import MATRIX_FORMATS, first_number_in, first_number_of
from mmreg.data.corpus import Corpus
from mmreg.data.readers import CorpusFile
from mmreg.errors import InputError
from mmreg.topics import words
from mmreg.topics.model import TopicModel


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
        if source.read_as() in MATRIX_FORMATS and is_as_wide:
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
