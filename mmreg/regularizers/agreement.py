"""Whether vectors and links belong to the documents that they came with. Rows in the wrong order ruin the topics.

Vectors that belong, however weak, agree with the words more than they would in any other order. A lack of agreement
counts against them only where the words would have shown it: a few documents, or words that say little, prove nothing.
Agreement is measured in standard errors above what a random order gives.
"""

from typing import Any, TypeAlias

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from mmreg.plugins import search

Profile: TypeAlias = dict[str, Any]
"""Which vectors go with which words in the training documents. It is saved with the model, so it is plain data:

- "centre": the mean vector. "words": the commonest words. "by_word": the mean centred vector of each one's documents.
- "telling": the least length of a vector that is foretold from words, for the document to be judged.
- "cosine" and "spread": of the cosines between foretold and real vectors, a low estimate of the mean, and the SD.
"""

_CLEAR = 4.0  # standard errors of agreement that a random order hardly ever reaches
_SIGNIFICANT = 3.0  # standard errors, for a mean whose errors are close to normal
_DOUBTFUL = 2.0  # standard errors of agreement, below which it may well be chance
_FEWEST_DOCUMENTS = 60
_SAMPLE_SIZES = (400, 2000)  # all pairs of a sample are compared. Most vectors pass on the first, which is quick
_HALVINGS = 4  # random splits of the vocabulary
_FEWEST_LINKS = 200
_MOST_LINKS = 20_000
_MOST_PROFILED = 20_000  # documents
_MOST_WORDS = 2000  # so that a profile is no larger than as many training vectors
_FEWEST_TELLING = 15  # documents
FEWEST_TO_JUDGE = min(_FEWEST_DOCUMENTS, _FEWEST_TELLING)  # the vectors of fewer documents are never refused
_LEAST_TELLING_SHARE = 0.2  # against a half in training. Fewer telling documents mean another subject
_ALL_ALIKE = 0.5  # a mean cosine between foretold vectors, above which their documents count as one
_TINY = 1e-30  # stands in for a divisor of 0


def are_misplaced(vectors: np.ndarray, words: sparse.csr_array) -> bool:
    """Whether documents with like vectors plainly have no more words in common than any two. `words` is tf-idf."""
    rows = _usable_rows(words, vectors)
    if len(rows) < _FEWEST_DOCUMENTS:
        return False
    for size in _SAMPLE_SIZES:
        sample = rows[:size]
        directions = _centred(vectors[sample], vectors[sample].mean(axis=0))
        agreement = _agreement(words[sample], directions)
        if agreement >= _CLEAR:
            return False
    # Even weak vectors reach a good part of what half of a text's words tell of the other half.
    attainable = _agreement_of_halves(words[sample])
    return attainable >= _CLEAR and agreement < max(attainable / 4, _DOUBTFUL)


def are_links_misplaced(links: sparse.csr_array, words: sparse.csr_array) -> bool:
    """Whether linked documents plainly have no more words in common than any two. `links` is symmetric."""
    pairs = sparse.triu(links).tocoo()
    has_words = np.diff(words.indptr) > 0
    usable = np.flatnonzero(has_words[pairs.row] & has_words[pairs.col])
    chosen = np.random.default_rng(0).permutation(usable)[:_MOST_LINKS]
    if len(chosen) < _FEWEST_LINKS:
        return False
    ones = words[pairs.row[chosen]]
    others = words[pairs.col[chosen]]
    gains = (ones * others).sum(axis=1) - ones @ others.mean(axis=0)
    if gains.mean() >= _SIGNIFICANT * gains.std() / np.sqrt(len(gains)):
        return False
    sample = _usable_rows(words)[: max(_SAMPLE_SIZES)]
    return len(sample) >= _FEWEST_DOCUMENTS and _agreement_of_halves(words[sample]) >= _CLEAR


def learn_profile(vectors: np.ndarray, words: sparse.csr_array) -> Profile | None:
    """Learnt from three quarters of the documents, and tried on the rest. None if they are too few."""
    rows = _usable_rows(words, vectors)[:_MOST_PROFILED]
    tried, learnt = np.split(rows, [len(rows) // 4])
    if len(tried) < 2 * _FEWEST_TELLING:
        return None
    n_with_word = (words[learnt] > 0).sum(axis=0)
    commonest = np.argsort(-n_with_word, kind="stable")[:_MOST_WORDS]
    commonest = commonest[n_with_word[commonest] > 1]
    by_word = words[learnt][:, commonest].T
    centre = vectors[learnt].mean(axis=0)
    # One more imagined document, at the centre, keeps a rare word from saying much.
    means = by_word @ _centred(vectors[learnt], centre) / (by_word.sum(axis=1)[:, None] + 1)
    profile = {"centre": centre, "words": commonest, "by_word": means.astype(np.float16)}
    profile["telling"] = float(np.median(np.linalg.norm(_foretold(profile, words[tried]), axis=1)))
    foretold, real = _telling_pairs(profile, vectors[tried], words[tried])
    if len(real) < _FEWEST_TELLING:
        return None
    cosines = (foretold * real).sum(axis=1)
    spread = float(cosines.std())
    return profile | {"cosine": float(cosines.mean() - spread / np.sqrt(len(cosines))), "spread": spread}


def are_unlike_training(vectors: np.ndarray, words: sparse.csr_array, profile: Profile) -> bool:
    """Whether new documents' vectors plainly aren't the ones that their words went with in training."""
    if len(vectors) < _FEWEST_TELLING:
        return False
    rows = _usable_rows(words, vectors)[:_MOST_PROFILED]
    foretold, real = _telling_pairs(profile, vectors[rows], words[rows])
    if len(real) < max(_FEWEST_TELLING, _LEAST_TELLING_SHARE * len(rows)):
        return False
    if np.square(foretold.mean(axis=0)).sum() > _ALL_ALIKE:
        return False
    cosines = (foretold * real).sum(axis=1)
    error = max(cosines.std(), profile["spread"]) / np.sqrt(len(cosines))
    falls_short = cosines.mean() + _SIGNIFICANT * error < profile["cosine"] / 2
    # Texts of another kind may fall short too, but each still suits its own vector better than the others' vectors.
    in_random_order = foretold.mean(axis=0) @ real.mean(axis=0)
    own_error = cosines.std() / np.sqrt(len(cosines))
    suits_its_own = cosines.mean() - in_random_order > _SIGNIFICANT * own_error
    return bool(falls_short and not suits_its_own)


def _usable_rows(words: sparse.csr_array, vectors: np.ndarray | None = None) -> np.ndarray:
    """In a random order, the documents that have words and a vector. A repeated text is no more evidence than one."""
    is_usable = search.first_copies(words) == np.arange(words.shape[0])
    if vectors is not None:
        is_usable &= vectors.any(axis=1)
    return np.random.default_rng(0).permutation(np.flatnonzero(is_usable))


def _centred(vectors: np.ndarray, centre: np.ndarray) -> np.ndarray:
    return _at_length_1((vectors - centre).astype(np.float32))


def _at_length_1(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), _TINY)


def _agreement(one: sparse.csr_array, other: np.ndarray | sparse.csr_array) -> float:
    """How far two descriptions of the same documents agree on which pairs are alike, in standard errors."""
    by_one = _likeness(one)
    by_other = _likeness(other)
    n_documents = len(by_one)
    variance = 2 * np.square(by_one).sum() * np.square(by_other).sum() / (n_documents * (n_documents - 3))
    return float((by_one * by_other).sum() / np.sqrt(variance + _TINY))


def _likeness(rows: np.ndarray | sparse.csr_array) -> np.ndarray:
    """Each pair's product, less what its two rows have with everyone. Each row of the result sums to 0."""
    products = rows @ rows.T
    likeness = np.asarray(products.toarray() if sparse.issparse(products) else products, float)
    np.fill_diagonal(likeness, 0)
    n_rows = len(likeness)
    means = likeness.sum(axis=1) / (n_rows - 2)
    likeness -= means[:, None]
    likeness -= means
    likeness += means.sum() / (n_rows - 1)
    np.fill_diagonal(likeness, 0)
    return likeness


def _agreement_of_halves(words: sparse.csr_array) -> float:
    """How far one half of the vocabulary agrees with the other half. It is about 0 if the words have no subjects."""
    random = np.random.default_rng(0)
    used = np.unique(words.indices)
    if len(used) < 2:
        return 0.0
    agreements = []
    for _ in range(_HALVINGS):
        one, other = np.array_split(random.permutation(used), 2)
        agreements.append(_agreement(normalize(words[:, one]), normalize(words[:, other])))
    return float(np.mean(agreements))


def _foretold(profile: Profile, words: sparse.csr_array) -> np.ndarray:
    return words[:, profile["words"]] @ profile["by_word"].astype(np.float32)


def _telling_pairs(profile: Profile, vectors: np.ndarray, words: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """The foretold and the real directions of the documents whose words say enough to judge by."""
    foretold = _foretold(profile, words)
    lengths = np.linalg.norm(foretold, axis=1)
    is_telling = (lengths >= profile["telling"]) & (lengths > 0)
    return _at_length_1(foretold[is_telling]), _centred(vectors[is_telling], profile["centre"])
