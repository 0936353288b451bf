"""Fits a tokenizer from the workers' tallies, to the vocabulary and summary that it would find on the whole corpus."""

import hashlib
from collections import Counter

import numpy as np

from mmreg.cluster.crew import Crew, Member
from mmreg.cluster.parquet import Part
from mmreg.data.documents import tally
from mmreg.data.tokenizer import Tokenizer, TokenizerSummary
from mmreg.data.vocabulary import choose_vocabulary, count_over, document_frequencies
from mmreg.errors import InputError
from mmreg.evaluation.arrays import row_keys


def fit(tokenizer: Tokenizer, parts: list[Part], crew: Crew) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """(the sizes of the documents and the words, a hash of each document). The workers keep the counts."""
    analyzer, n_documents = tokenizer._analyzer(), parts[-1].rows.stop
    n_bytes = np.array([part.n_bytes for part in parts])
    ranks = (n_bytes.cumsum() - n_bytes / 2) * len(crew) // (n_bytes.sum() + 1)
    shares = [[part for part, to in zip(parts, ranks, strict=True) if to == rank] for rank in range(len(crew))]
    frequencies: Counter[str] = Counter()
    dropped: Counter[str] = Counter()
    for in_documents, stopped in crew.each(_tally_parts, [(tokenizer, share) for share in shares]):
        frequencies.update(in_documents)
        dropped.update(stopped)
    limits = tokenizer.min_df, tokenizer.max_df, tokenizer.max_words
    tokenizer.with_vocabulary(choose_vocabulary(frequencies, n_documents, analyzer, *limits))

    doc_sizes, word_sizes, hashes, unknown = zip(*crew.all(_count_parts, tokenizer), strict=True)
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


def _tally_parts(member: Member, tokenizer: Tokenizer, parts: list[Part]) -> tuple[Counter[str], Counter[str]]:
    """(how many documents have each token, the stop words' totals)."""
    frequencies: Counter[str] = Counter()
    stopped: Counter[str] = Counter()
    member.kept["tallied"] = tallied = {}
    for part in parts:
        try:
            found = tallied[part] = tally(part.documents(), tokenizer._analyzer())
        except InputError as error:
            raise InputError(f"{part.path.name}, row group {part.row_group}: {error}") from None
        frequencies.update(document_frequencies(found))
        stopped.update(found.stopped)
    return frequencies, stopped


def _count_parts(member: Member, tokenizer: Tokenizer) -> tuple[np.ndarray, np.ndarray, np.ndarray, Counter[str]]:
    tallied, analyzer = member.kept.pop("tallied"), tokenizer._analyzer()
    member.kept["counted"] = counted = {}
    doc_sizes, word_sizes, hashes = [np.zeros(0, np.int64)], np.zeros(len(tokenizer.vocabulary_), np.int64), bytearray()
    unknown: Counter[str] = Counter()
    for part in list(tallied):
        counts, lacking = count_over(tallied.pop(part), tokenizer.vocabulary_, analyzer, tokenizer.count_once)
        counted[part] = counts
        doc_sizes.append(np.ravel(counts.sum(axis=1)))
        word_sizes += np.ravel(counts.sum(axis=0))
        hashes += b"".join(hashlib.blake2b(key, digest_size=8).digest() for key in row_keys(counts))
        unknown.update(lacking)
    return np.concatenate(doc_sizes), word_sizes, np.frombuffer(hashes, np.uint64), unknown
