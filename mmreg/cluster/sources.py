"""Where the workers' sites come from: the driver's memory, or files that they read themselves."""

import hashlib
import warnings
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse

from mmreg.cluster.parquet import ParquetCorpus, Part
from mmreg.cluster.plan import AXES, NO_SITES, refusal
from mmreg.cluster.workers import Worker, Workers
from mmreg.data.tally import tally
from mmreg.data.tokenizer import Tokenizer, TokenizerSummary
from mmreg.data.vocabulary import choose_vocabulary, count_over, document_frequencies
from mmreg.engine.counts import Grouping
from mmreg.errors import InputError, MmregWarning
from mmreg.estimator.chains import Runner
from mmreg.estimator.data import Data, group_sizes
from mmreg.estimator.memory import memory_needed
from mmreg.evaluation.arrays import row_keys
from mmreg.evaluation.splits import numbered
from mmreg.topics.model import TopicModel, needs_target
from mmreg.topics.tokens import token_groupings

Sites = Mapping[str, np.ndarray]
Reader = Callable[[Worker], Sites]
"""Runs on a worker, and gives each of its sites' document and word."""


class InMemory:
    def __init__(self, data: Data) -> None:
        if len(data.kinds) > 1:
            raise refusal("a grid takes only one kind of site")
        if others := sorted(data.groupings.keys() - set(AXES)):
            raise refusal(f"the grouping {others[0]} cuts across the grid")
        self.data = data
        self.digest = data.digest
        self.sizes = {axis: group_sizes(grouping) for axis, grouping in data.groupings.items()}

    def originals(self) -> np.ndarray:
        return Runner().originals(self.data)

    def reader(self, docs: slice) -> Reader:
        of_site = self.data.groupings["doc"].groups
        chosen = (of_site >= docs.start) & (of_site < docs.stop)
        return partial(_as_sent, {axis: self.data.groupings[axis].groups[chosen] for axis in AXES})


class OnWorkers:
    """The driver learns only each group's size and a hash of each document, unless a regularizer reads the rows."""

    def __init__(
        self,
        corpus: ParquetCorpus,
        model: TopicModel,
        y: Any,
        inputs: Mapping[str, Any],
        with_workers: Callable[[Callable[[Workers], Any]], Any],
    ) -> None:
        if (type(model).prepare, type(model).add_sites) != (TopicModel.prepare, TopicModel.add_sites):
            raise InputError(f"{model.name} prepares its documents in its own way, so pass them in memory.")
        regularizers = model.fitted_regularizers()
        if readers := [label for label, each in regularizers.items() if each.reads_texts()]:
            raise InputError(f"{readers[0]} reads the texts themselves. Pass them in memory, or give embeddings.")
        if corpus.embeddings is not None and inputs.get("embeddings") is not None:
            raise InputError("The embeddings are given twice: as a column of the corpus, and to fit. Give one.")
        if inputs.get("vocabulary") is not None:
            raise InputError("A ParquetCorpus takes no vocabulary. To choose its words, set the tokenizer.")
        self._parts = corpus.parts()
        if y is None and needs_target(model):
            y = corpus.targets()
        self._tokenizer = model.tokenizer_for(y)
        if self._tokenizer.phrases or self._tokenizer.stem:
            raise InputError(
                "The tokenizer's phrases and stem need all the texts in one place, so pass them in memory."
            )
        self.sizes, self._hashes = with_workers(partial(_fit_tokenizer, self._tokenizer, self._parts))
        memory_needed(int(self.sizes["doc"].sum()), 0, 0, 0, 0)  # refuses more tokens than the engine can count
        if corpus.embeddings is not None:
            inputs = {**inputs, "embeddings": with_workers(partial(_gather_vectors, self._parts, corpus.embeddings))}
        if any(each.reads_rows() for each in regularizers.values()):  # it compares the documents with each other
            stand_in = with_workers(partial(_gather_counts, self._tokenizer, self._parts))
        else:  # a matrix of the right shape will do for the model to read y and the words as ever
            stand_in = sparse.csr_array(([1], ([0], [0])), shape=tuple(len(self.sizes[axis]) for axis in AXES))
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "X holds counts", MmregWarning)
            self.data = model.read(stand_in, y, {**inputs, "vocabulary": self._tokenizer.vocabulary_})
        no_sites = {axis: Grouping(NO_SITES[axis], names) for axis, (_, names) in self.data.groupings.items()}
        self.data = replace(self.data, groupings=no_sites)
        model.tokenizer_ = self._tokenizer

    def digest(self) -> str:
        return hashlib.sha256(self._hashes.data).hexdigest()

    def originals(self) -> np.ndarray:
        return numbered(key if size else None for key, size in zip(self._hashes.data, self.sizes["doc"], strict=True))

    def reader(self, docs: slice) -> Reader:
        parts = [part for part in self._parts if part.rows.start < docs.stop and docs.start < part.rows.stop]
        return partial(_from_parts, self._tokenizer, parts, docs)


Source = InMemory | OnWorkers


def _as_sent(sites: Sites, worker: Worker) -> Sites:
    return sites


def _from_parts(tokenizer: Tokenizer, parts: list[Part], docs: slice, worker: Worker) -> Sites:
    """A part that another worker counted, as those at the edges of a stretch can be, is read again."""
    counted = worker.kept.pop("counted", {})
    pieces: dict[str, list[np.ndarray]] = {axis: [np.zeros(0, np.uint32)] for axis in AXES}
    for part in parts:
        counts = counted.pop(part) if part in counted else tokenizer.transform(part.documents())
        first = max(docs.start, part.rows.start)
        sites = token_groupings(sparse.csr_array(counts[first - part.rows.start : docs.stop - part.rows.start]), ())
        pieces["doc"].append(sites["doc"].groups + np.uint32(first))
        pieces["word"].append(sites["word"].groups)
    return {axis: np.concatenate(pieces.pop(axis)) for axis in AXES}


def _dealt(parts: list[Part], workers: Workers) -> list[list[Part]]:
    """Each worker's stretch of the parts, of about equal size."""
    n_bytes = np.array([part.n_bytes for part in parts])
    ranks = (n_bytes.cumsum() - n_bytes / 2) * len(workers) // (n_bytes.sum() + 1)
    return [[part for part, to in zip(parts, ranks, strict=True) if to == rank] for rank in range(len(workers))]


def _gather_vectors(parts: list[Part], column: str, workers: Workers) -> np.ndarray:
    shards = list(chain.from_iterable(workers.each(_read_vectors, [(own, column) for own in _dealt(parts, workers)])))
    if len(widths := {shard.shape[1] for shard in shards}) > 1:
        raise InputError(f"The vectors in the column {column!r} have different lengths: {sorted(widths)}.")
    return np.concatenate(shards)


def _read_vectors(worker: Worker, parts: list[Part], column: str) -> list[np.ndarray]:
    return [part.vectors(column) for part in parts]


def _gather_counts(tokenizer: Tokenizer, parts: list[Part], workers: Workers) -> sparse.csr_array:
    shards = workers.each(_counts_of, [(tokenizer, own) for own in _dealt(parts, workers)])
    return sparse.csr_array(sparse.vstack(list(chain.from_iterable(shards)), "csr"))


def _counts_of(worker: Worker, tokenizer: Tokenizer, parts: list[Part]) -> list[sparse.csr_matrix]:
    counted = worker.kept.get("counted", {})
    return [counted[part] if part in counted else tokenizer.transform(part.documents()) for part in parts]


def _fit_tokenizer(
    tokenizer: Tokenizer, parts: list[Part], workers: Workers
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """(the sizes of the documents and the words, a hash of each document). The workers keep the counts."""
    analyzer = tokenizer.analyzer()
    n_documents = parts[-1].rows.stop
    frequencies: Counter[str] = Counter()
    dropped: Counter[str] = Counter()
    for in_documents, stopped in workers.each(_tally_parts, [(tokenizer, share) for share in _dealt(parts, workers)]):
        frequencies.update(in_documents)
        dropped.update(stopped)
    limits = tokenizer.min_df, tokenizer.max_df, tokenizer.max_words
    tokenizer.with_vocabulary(choose_vocabulary(frequencies, n_documents, analyzer, *limits))

    doc_sizes, word_sizes, hashes, unknown = zip(*workers.all(_count_parts, tokenizer), strict=True)
    sizes = {"doc": np.concatenate(doc_sizes), "word": np.sum(word_sizes, axis=0)}
    for words in unknown:
        dropped.update(words)
    tokenizer.summary_ = TokenizerSummary(
        documents=n_documents,
        empty_documents=int((sizes["doc"] == 0).sum()),
        words_kept=len(sizes["word"]),
        words_dropped=len(dropped),
        tokens_kept=int(sizes["doc"].sum()),
        tokens_dropped=dropped.total(),
        commonest_dropped=tuple(dropped.most_common(20)),
    )
    return sizes, np.concatenate(hashes)


def _tally_parts(worker: Worker, tokenizer: Tokenizer, parts: list[Part]) -> tuple[Counter[str], Counter[str]]:
    """(how many documents have each token, the stop words' totals)."""
    frequencies: Counter[str] = Counter()
    stopped: Counter[str] = Counter()
    worker.kept["tallied"] = tallied = {}
    for part in parts:
        try:
            found = tallied[part] = tally(part.documents(), tokenizer.analyzer())
        except InputError as error:
            raise InputError(f"{part.path.name}, row group {part.row_group}: {error}") from None
        frequencies.update(document_frequencies(found))
        stopped.update(found.stopped)
    return frequencies, stopped


def _count_parts(worker: Worker, tokenizer: Tokenizer) -> tuple[np.ndarray, np.ndarray, np.ndarray, Counter[str]]:
    tallied = worker.kept.pop("tallied")
    analyzer = tokenizer.analyzer()
    worker.kept["counted"] = counted = {}
    doc_sizes = [np.zeros(0, np.int64)]
    word_sizes = np.zeros(len(tokenizer.vocabulary_), np.int64)
    hashes = bytearray()
    unknown: Counter[str] = Counter()
    for part in list(tallied):
        counts, lacking = count_over(tallied.pop(part), tokenizer.vocabulary_, analyzer, tokenizer.count_once)
        counted[part] = counts
        doc_sizes.append(np.ravel(counts.sum(axis=1)))
        word_sizes += np.ravel(counts.sum(axis=0))
        hashes += b"".join(hashlib.blake2b(key, digest_size=8).digest() for key in row_keys(counts))
        unknown.update(lacking)
    return np.concatenate(doc_sizes), word_sizes, np.frombuffer(hashes, np.uint64), unknown
