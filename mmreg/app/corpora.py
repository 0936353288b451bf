"""Reads the documents that the `data` settings describe."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from mmreg.app.build import refuse_unused, section
from mmreg.app.columns import column, matching_rows
from mmreg.app.options import Config, Selection
from mmreg.data.corpus import Corpus
from mmreg.data.demo import generate_reviews
from mmreg.data.numerals import is_missing
from mmreg.data.readers import CorpusFile, GraphFile
from mmreg.errors import InputError


def read_corpus(config: Config) -> tuple[Corpus, str]:
    """The chosen rows, and a line that says what they are."""
    source, where = _source(config), config["data"]["where"]
    if source.path is None:
        refuse_unused(config, "data", CorpusFile, "data.path isn't set, so there is no file to read")
        corpus, kind = _generated(), "made up by a program. Set data.path to use your own"
    else:
        corpus, kind = source.read(), "documents"
    if where is None:
        return corpus, f"{corpus.name}: {len(corpus):,} {kind}"
    chosen = corpus.take(matching_rows(corpus, where))
    if not len(chosen):
        raise InputError(f"None of the {len(corpus):,} rows of {corpus.name} has {where}. Change data.where.")
    return chosen, f"{corpus.name}, where {where}: {len(chosen):,} of {len(corpus):,} {kind}"


def read_batches(config: Config, size: int) -> Iterator[Corpus]:
    where = config["data"]["where"]
    for batch in _source(config).batches(size):
        if len(chosen := batch if where is None else batch.take(matching_rows(batch, where))):
            yield chosen


def read_target(corpus: Corpus) -> np.ndarray:
    """Floats with NaN for unlabelled, or if no label is a number, the labels themselves with None."""
    try:
        return corpus.numeric_target()
    except InputError:
        names = [None if is_missing(label) else label for label in corpus.labels or []]
        distinct = pd.Series(list({*names} - {None}), dtype=object)
        if not names or pd.to_numeric(distinct.str.replace(",", "."), errors="coerce").notna().any():
            raise
        return np.array(names, object)


def carried(corpus: Corpus, keep: list[str]) -> dict[str, list[str]]:
    return {name: column(corpus, name, "data.keep") for name in keep}


def _source(config: Config) -> CorpusFile:
    refuse_unused(
        config, "data", GraphFile, "it is for graphs, and this model reads documents", (CorpusFile, Selection)
    )
    return section(CorpusFile, config["data"])


def _generated() -> Corpus:
    reviews = generate_reviews().astype(str)
    ids, texts, labels = (reviews.pop(name).tolist() for name in ("id", "text", "label"))
    return Corpus(ids, texts, labels=labels, columns=reviews, name="generated reviews")
