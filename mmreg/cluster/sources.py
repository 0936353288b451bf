"""Where the workers' sites come from: the driver's memory, or files that they read themselves."""

import hashlib
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from mmreg.cluster.parquet import ParquetCorpus, Part
from mmreg.cluster.plan import AXES, refusal, without_sites
from mmreg.cluster.workers import Worker, Workers
from mmreg.data.analyzer import Document
from mmreg.data.finding_languages import sampled_rows
from mmreg.data.tally import as_document, tally
from mmreg.data.tokenizer import Tokenizer, TokenizerSummary
from mmreg.data.vocabulary import choose_vocabulary, count_over, document_frequencies
from mmreg.engine.counts import group_sizes
from mmreg.errors import InputError
from mmreg.estimator.chains import Runner
from mmreg.estimator.data import Data
from mmreg.estimator.memory import memory_needed
from mmreg.evaluation.arrays import row_hashes
from mmreg.evaluation.copies import copy_groups
from mmreg.evaluation.splits import numbered
from mmreg.settings import is_auto
from mmreg.topics.model import TopicModel, needs_target
from mmreg.topics.naming.text_names import CountedTexts
from mmreg.topics.supervised.explanation import LinearInTopics
from mmreg.topics.tokens import token_groupings

Sites = Mapping[str, np.ndarray]
Reader = Callable[[Worker], Sites]
"""Runs on a worker, and gives each of its sites' document and word."""
_TEXTS_FOR_NAMES = 50_000
_BYTES_FOR_NAMES = 50_000_000
_MOST_TOKENS_FOR_COPIES = 20_000_000  # in a larger corpus, only exact copies are found
_HASH_BYTES = 8  # of a document's hash, which checkpoints depend on


class _Counted(NamedTuple):
    """What one worker found in its parts."""

    doc_sizes: np.ndarray
    word_sizes: np.ndarray
    hashes: np.ndarray  # of each document
    unknown: Counter[str]  # the tokens that aren't in the vocabulary


class InMemory:
    """The driver has read the corpus, and sends each worker its sites."""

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

    def copies(self) -> np.ndarray:
        return Runner().copies(self.data)

    def reader(self, docs: slice) -> Reader:
        groups = {axis: np.asarray(self.data.groupings[axis].groups, np.uint32) for axis in AXES}
        chosen = (groups["doc"] >= docs.start) & (groups["doc"] < docs.stop)
        return partial(_as_sent, {axis: groups[axis][chosen] for axis in AXES})


class OnWorkers:
    """The workers read the corpus from Parquet files.

    The driver learns only each group's size and a hash of each document, unless a regularizer reads the rows, or a
    model seeks near-copies in a corpus that is small enough.
    """

    def __init__(
        self,
        corpus: ParquetCorpus,
        model: TopicModel,
        y: Any,
        inputs: Mapping[str, Any],
        with_workers: Callable[[Callable[[Workers], Any]], Any],
    ) -> None:
        _require_readable_on_workers(corpus, model, inputs)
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
            vectors = with_workers(partial(_gather_vectors, self._parts, corpus.embeddings))
            inputs = {**inputs, "embeddings": vectors}
        regularizers = model.fitted_regularizers().values()
        compares_documents = is_auto(model.n_components) or any(each.reads_rows() for each in regularizers)
        seeks_copies = isinstance(model, LinearInTopics) and self.sizes["doc"].sum() <= _MOST_TOKENS_FOR_COPIES
        if compares_documents or seeks_copies:
            stand_in = with_workers(partial(_gather_counts, self._tokenizer, self._parts))
        else:  # a matrix of the right shape will do for the model to read y and the words as ever
            shape = tuple(len(self.sizes[axis]) for axis in AXES)
            stand_in = sparse.csr_array(([1], ([0], [0])), shape=shape)
        self._copies = copy_groups(stand_in) if seeks_copies else None
        texts = with_workers(partial(_texts_for_names, self._parts))
        self.data = without_sites(
            model.read(CountedTexts.of(stand_in, texts), y, {**inputs, "vocabulary": self._tokenizer})
        )

    def digest(self) -> str:
        return hashlib.sha256(self._hashes.data).hexdigest()

    def originals(self) -> np.ndarray:
        pairs = zip(self._hashes.data, self.sizes["doc"], strict=True)
        return numbered(key if size else None for key, size in pairs)  # an empty document repeats nothing

    def copies(self) -> np.ndarray:
        return self.originals() if self._copies is None else self._copies

    def reader(self, docs: slice) -> Reader:
        parts = [part for part in self._parts if part.rows.start < docs.stop and docs.start < part.rows.stop]
        return partial(_from_parts, self._tokenizer, parts, docs)


Source = InMemory | OnWorkers


def _require_readable_on_workers(corpus: ParquetCorpus, model: TopicModel, inputs: Mapping[str, Any]) -> None:
    if type(model).prepare is not TopicModel.prepare or type(model).add_sites is not TopicModel.add_sites:
        raise InputError(f"{model.name} prepares its documents in its own way, so pass them in memory.")
    for label, regularizer in model.fitted_regularizers().items():
        if regularizer.reads_texts():
            raise InputError(f"{label} reads the texts themselves. Pass them in memory, or give embeddings.")
    if corpus.embeddings is not None and inputs.get("embeddings") is not None:
        raise InputError("The embeddings are given twice: as a column of the corpus, and to fit. Give one.")
    if inputs.get("vocabulary") is not None:
        raise InputError("A ParquetCorpus takes no vocabulary. To choose its words, set the tokenizer.")


def _as_sent(sites: Sites, worker: Worker) -> Sites:
    return sites


def _from_parts(tokenizer: Tokenizer, parts: list[Part], docs: slice, worker: Worker) -> Sites:
    """The sites of a stretch of documents. A part that another worker has counted is read again."""
    counted = worker.kept.pop("counted", {})
    pieces: dict[str, list[np.ndarray]] = {axis: [np.zeros(0, np.uint32)] for axis in AXES}
    for part in parts:
        counts = counted.pop(part) if part in counted else tokenizer.transform(part.documents())
        first = max(docs.start, part.rows.start)
        rows = counts[first - part.rows.start : docs.stop - part.rows.start]
        sites = token_groupings(sparse.csr_array(rows), ())
        pieces["doc"].append(sites["doc"].groups + np.uint32(first))
        pieces["word"].append(sites["word"].groups)
    return {axis: np.concatenate(pieces.pop(axis)) for axis in AXES}


def _dealt(parts: list[Part], workers: Workers) -> list[list[Part]]:
    """Each worker's stretch of the parts, of about equal size."""
    n_bytes = np.array([part.n_bytes for part in parts])
    middles = n_bytes.cumsum() - n_bytes / 2
    ranks = middles * len(workers) // (n_bytes.sum() + 1)
    dealt: list[list[Part]] = [[] for _ in range(len(workers))]
    for part, rank in zip(parts, ranks, strict=True):
        dealt[int(rank)].append(part)
    return dealt


def _gather_vectors(parts: list[Part], column: str, workers: Workers) -> np.ndarray:
    by_worker = workers.each(_read_vectors, [(own, column) for own in _dealt(parts, workers)])
    by_part = list(chain.from_iterable(by_worker))
    widths = {vectors.shape[1] for vectors in by_part}
    if len(widths) > 1:
        raise InputError(f"The vectors in the column {column!r} have different lengths: {sorted(widths)}.")
    return np.concatenate(by_part)


def _read_vectors(worker: Worker, parts: list[Part], column: str) -> list[np.ndarray]:
    return [part.vectors(column) for part in parts]


def _gather_counts(tokenizer: Tokenizer, parts: list[Part], workers: Workers) -> sparse.csr_array:
    by_worker = workers.each(_counts_of, [(tokenizer, own) for own in _dealt(parts, workers)])
    by_part = list(chain.from_iterable(by_worker))
    return sparse.csr_array(sparse.vstack(by_part, "csr"))


def _counts_of(worker: Worker, tokenizer: Tokenizer, parts: list[Part]) -> list[sparse.csr_matrix]:
    counted = worker.kept.get("counted", {})
    return [counted[part] if part in counted else tokenizer.transform(part.documents()) for part in parts]


def _fit_tokenizer(
    tokenizer: Tokenizer, parts: list[Part], workers: Workers
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Fit the tokenizer to all the workers' parts, whose counts the workers keep.

    Returns (the sizes of the documents and the words, a hash of each document).
    """
    n_documents = parts[-1].rows.stop
    samples = workers.each(_sample_parts, [(sampled_rows(n_documents), own) for own in _dealt(parts, workers)])
    tokenizer.learn_languages(chain.from_iterable(samples))
    analyzer = tokenizer.analyzer()
    frequencies: Counter[str] = Counter()
    dropped: Counter[str] = Counter()
    tallies = workers.each(_tally_parts, [(tokenizer, own) for own in _dealt(parts, workers)])
    for in_documents, stopped in tallies:
        frequencies.update(in_documents)
        dropped.update(stopped)
    vocabulary = choose_vocabulary(
        frequencies, n_documents, analyzer, tokenizer.min_df, tokenizer.max_df, tokenizer.max_words
    )
    tokenizer.with_vocabulary(vocabulary)

    by_worker: list[_Counted] = workers.all(_count_parts, tokenizer)
    sizes = {
        "doc": np.concatenate([each.doc_sizes for each in by_worker]),
        "word": np.sum([each.word_sizes for each in by_worker], axis=0),
    }
    for each in by_worker:
        dropped.update(each.unknown)
    tokenizer.summary_ = TokenizerSummary.of(sizes["doc"], len(sizes["word"]), dropped)
    return sizes, np.concatenate([each.hashes for each in by_worker])


def _texts_for_names(parts: list[Part], workers: Workers) -> list[Document | None]:
    """The texts of evenly spaced rows, and None for the others."""
    n_documents = parts[-1].rows.stop
    n_bytes = sum(part.n_bytes for part in parts)
    step = max(n_documents // _TEXTS_FOR_NAMES, n_bytes // _BYTES_FOR_NAMES) + 1
    samples = workers.each(_sample_parts, [(range(0, n_documents, step), own) for own in _dealt(parts, workers)])
    texts: list[Document | None] = [None] * n_documents
    texts[::step] = chain.from_iterable(samples)
    return texts


def _sample_parts(worker: Worker, rows: range, parts: list[Part]) -> list[Document]:
    """The documents in these rows of the corpus. Tallying refuses any that is neither text nor tokens."""
    sample = []
    for part in parts:
        for row, value in zip(part.rows, part.documents(), strict=True):
            if row in rows:
                with suppress(InputError):
                    sample.append(as_document(value))
    return sample


def _tally_parts(worker: Worker, tokenizer: Tokenizer, parts: list[Part]) -> tuple[Counter[str], Counter[str]]:
    """(how many documents have each token, the stop words' totals)."""
    frequencies: Counter[str] = Counter()
    stopped: Counter[str] = Counter()
    tallied = {}
    for part in parts:
        try:
            found = tally(part.documents(), tokenizer.analyzer())
        except InputError as error:
            raise InputError(f"{part.path.name}, row group {part.row_group}: {error}") from None
        tallied[part] = found
        frequencies.update(document_frequencies(found))
        stopped.update(found.stopped)
    worker.kept["tallied"] = tallied
    return frequencies, stopped


def _count_parts(worker: Worker, tokenizer: Tokenizer) -> _Counted:
    """Turn the worker's tallies into counts over the vocabulary, which the worker keeps."""
    tallied = worker.kept.pop("tallied")
    analyzer = tokenizer.analyzer()
    counted = {}
    doc_sizes = [np.zeros(0, np.int64)]
    word_sizes = np.zeros(len(tokenizer.vocabulary_), np.int64)
    hashes = bytearray()
    unknown: Counter[str] = Counter()
    for part in list(tallied):
        counts, lacking = count_over(tallied.pop(part), tokenizer.vocabulary_, analyzer, tokenizer.count_once)
        counted[part] = counts
        doc_sizes.append(np.ravel(counts.sum(axis=1)))
        word_sizes += np.ravel(counts.sum(axis=0))
        hashes += b"".join(row_hashes(counts, _HASH_BYTES))
        unknown.update(lacking)
    worker.kept["counted"] = counted
    return _Counted(np.concatenate(doc_sizes), word_sizes, np.frombuffer(hashes, np.uint64), unknown)
