"""Reads the documents that `data` names, and chooses those that `data.where` describes."""

import warnings
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from mmreg.app.columns import matching_rows
from mmreg.app.config import Config, Selection, refuse_unused, section, setting_names
from mmreg.app.datasets.inputs import InputFiles
from mmreg.app.terminal import console, plain
from mmreg.data.corpus import Corpus
from mmreg.data.demo import generate_reviews
from mmreg.data.readers import CorpusFile, GraphFile
from mmreg.data.tally import Texts
from mmreg.errors import InputError

_latest: dict[tuple[str, str], tuple[Any, list[warnings.WarningMessage]]] = {}


def corpus_file(config: Config, files: InputFiles) -> CorpusFile:
    used = [*setting_names(CorpusFile, Selection), *files.settings_in_use()]
    refuse_unused(config, "data", GraphFile, "it is for graphs, and this model reads documents", but=used)
    return files.without_joined(section(CorpusFile, config["data"]))


def with_text_found(data: Config, typed_keys: Collection[str]) -> Config:
    """The `data` settings with the file's one column of texts, if the user named none. The terminal says which."""
    if data["path"] is None or data["text"] != CorpusFile.text or "data.text" in typed_keys:
        return data
    found = section(CorpusFile, data).find_text()
    if found != data["text"]:
        console.print(plain(f"The texts are in the column {found!r}. data.text names another."), style="dim")
    return data | {"text": found}


def read_corpus(config: Config, files: InputFiles, multirun: str | None = None) -> Corpus:
    """Every row, with the metadata's columns. Without `data.path`, they are generated reviews."""
    source = corpus_file(config, files)
    if source.path is not None:
        return files.join(read_once(source, multirun))
    refuse_unused(config, "data", CorpusFile, "data.path isn't set, so there is no file to read")
    reviews = generate_reviews().astype(str)
    corpus = Corpus(
        ids=reviews["id"].tolist(),
        documents=Texts(reviews["text"].tolist()),
        labels=reviews["label"].tolist(),
        columns=reviews.drop(columns=["id", "text", "label"]),
        name="generated reviews",
    )
    return files.join(corpus)


def chosen_rows(corpus: Corpus, where: str) -> np.ndarray:
    """A mask of the rows that match, of which there must be some."""
    rows = matching_rows(corpus, where)
    if not rows.any():
        raise InputError(f"None of the {len(corpus):,} rows of {corpus.name} has {where}. Change data.where.")
    return rows


def read_once(source: CorpusFile | GraphFile, multirun: str | None) -> Any:
    """`source.read()`, shared with its tokens by a multirun's jobs in one process. Every job gets its warnings."""
    if multirun is None:
        return _read(source)
    key = (multirun, repr(source.get_params()))
    if key not in _latest:
        _latest.clear()
        with warnings.catch_warnings(record=True) as raised:
            _latest[key] = _read(source), raised
    data, raised = _latest[key]
    for each in raised:
        warnings.warn(each.message, stacklevel=2)
    return data


def _read(source: CorpusFile | GraphFile) -> Any:
    data = source.read()
    if isinstance(data, Corpus) and isinstance(data.documents, list):
        return replace(data, documents=Texts(data.documents))
    return data
