"""`data.passage_words`: long documents as passages, each with its document's columns and inputs."""

from dataclasses import replace

from scipy import sparse

from mmreg.data.corpus import Corpus
from mmreg.data.inputs import Documents
from mmreg.data.passages import cut_texts
from mmreg.data.tally import Texts
from mmreg.errors import InputError
from mmreg.settings import require_whole


def in_passages(corpus: Corpus, documents: Documents, n_words: int | None) -> tuple[Corpus, Documents]:
    """A passage's id is its document's, with # and its number. Its row number stays the document's."""
    if n_words is None:
        return corpus, documents
    require_whole("data.passage_words", n_words, 1)
    if not isinstance(corpus.documents, list):
        raise InputError(f"data.passage_words doesn't apply: {corpus.name} holds counts, not texts.")
    for name, value in documents.inputs.items():
        if sparse.issparse(value):
            raise InputError(f"data.{name} joins whole documents, so it can't be used with data.passage_words.")
    passages, rows, numbers = cut_texts(corpus.documents, n_words)
    passages = Texts(passages, rows)
    ids = [f"{corpus.ids[row]}#{number}" for row, number in zip(rows, numbers, strict=True)]
    return replace(corpus.take(rows), ids=ids, documents=passages), Documents(passages, **documents[rows].inputs)
