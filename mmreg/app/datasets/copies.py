"""Which rows of a corpus must be held out together."""

from collections.abc import Hashable

import numpy as np
import pandas as pd
from scipy import sparse

from mmreg.data.corpus import Corpus
from mmreg.data.tally import tally
from mmreg.data.tokenizer import Tokenizer
from mmreg.evaluation.splits import repeat_keys

_MANY_ROWS = 100


def copy_keys(corpus: Corpus, is_cut: bool) -> list[Hashable]:
    """For each row, a key that it shares with its copies and near-copies, or None if it is blank.

    If the rows are passages, they have the key of their whole document. Texts are read by the default rules,
    so that runs with any settings have the same folds.
    """
    if not isinstance(corpus.documents, list):
        return repeat_keys(corpus.documents)
    counts = tally(corpus.documents, Tokenizer().analyzer()).counts
    if len(corpus) >= _MANY_ROWS:  # a model then drops the words of one text, such as a retweeter's name
        counts = counts[:, counts.getnnz(axis=0) > 1]
    rows = np.arange(len(corpus))
    documents = pd.factorize(np.array(corpus.row_numbers))[0] if is_cut else rows
    passages_of = sparse.csr_array((np.ones(len(rows), np.int32), (documents, rows)))
    keys = repeat_keys(passages_of @ counts)
    # A text in which no word counts still has a vector, through which its copies could tell its label.
    return [
        _without_spaces(text) if keys[document] is None else keys[document]
        for text, document in zip(corpus.documents, documents, strict=True)
    ]


def _without_spaces(text: str) -> str | None:
    return "".join(text.casefold().split()) or None
