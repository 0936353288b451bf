"""The topics that merges have joined, by which documents are still placed.

A merged topic's share of a document is the sum of its parts'. By that share it would win many documents that none of
its parts had, and the documents of unlike parts would be far from its centre.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, TypedDict

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from mmreg.topics.themes import landmarks
from mmreg.topics.themes.landmarks import Content, Landmarks, Nearest

if TYPE_CHECKING:
    from mmreg.topics.model import TopicModel

_WHOLE = 0.999
_SAFE_LEAD = 0.7  # a topic that has this much of a document, and was never merged, keeps it
_ROUNDS = 4  # with more, the shares of a short text run to one topic, as sampled ones do not
_CELLS_AT_ONCE = 2**21


class Part(TypedDict):
    """Plain data."""

    topic: int
    """The topic that has it now."""
    words: np.ndarray
    """Its tokens of each word that the model then knew."""
    sums: np.ndarray
    """Of its documents' directions. It is empty if the model went by words."""
    prior: float


def after_edit(earlier: "TopicModel", sources: np.ndarray) -> list[Part]:
    """The parts of new topics, given the earlier K × K shares that they take. A topic that is split loses its parts."""
    heirs = {int(old): int(new) for old, new in np.argwhere(sources >= _WHOLE)}
    had = earlier.lineage_.merged_parts
    kept = [part | {"topic": heirs[part["topic"]]} for part in had if part["topic"] in heirs]
    n_sources = np.bincount(list(heirs.values()), minlength=1)
    whole_before = heirs.keys() - {part["topic"] for part in had}
    joined = sorted(old for old in whole_before if n_sources[heirs[old]] > 1)
    if not joined:
        return kept
    words = earlier.lineage_.counts_with_past(earlier.best_chain_).astype(np.float32)
    sums = earlier.survey()["totals"]["sums"]
    priors = np.atleast_2d(earlier.alpha_).mean(axis=0)
    return kept + [Part(topic=heirs[k], words=words[:, k].copy(), sums=sums[k], prior=float(priors[k])) for k in joined]


def with_centres(parts: Sequence[Part], marks: Landmarks) -> Landmarks:
    """The topics' centres, and after them the parts'."""
    parts = _comparable(parts, marks)
    if not parts:
        return marks
    both = [marks["centres"], _centres(parts, marks)["centres"]]
    centres = np.hstack(both) if marks["rarities"] is None else sparse.hstack(both, format="csr")
    return Landmarks(centres=centres, rarities=marks["rarities"])


def or_nearer(found: Nearest, parts: Sequence[Part], content: Content, marks: Landmarks) -> Nearest:
    """What was `found` among the topics' `marks`, except where a part is nearer."""
    parts = _comparable(parts, marks)
    if not parts:
        return found
    other = landmarks.nearest(_centres(parts, marks), content)
    topics = np.array([part["topic"] for part in parts])[other.centre]
    is_nearer = other.closeness > found.closeness
    return Nearest(np.where(is_nearer, topics, found.centre), np.maximum(other.closeness, found.closeness))


def _comparable(parts: Sequence[Part], marks: Landmarks) -> list[Part]:
    """An update may have brought vectors that the parts lack."""
    return [part for part in parts if marks["rarities"] is not None or len(part["sums"]) == len(marks["centres"])]


def _centres(parts: Sequence[Part], marks: Landmarks) -> Landmarks:
    if marks["rarities"] is None:
        return landmarks.of_vectors(np.array([part["sums"] for part in parts]))
    return landmarks.of_words(_word_counts(parts, len(marks["rarities"])), marks["rarities"])


def _word_counts(parts: Sequence[Part], n_words: int) -> np.ndarray:
    """Words × parts, over a vocabulary that may have grown."""
    return np.column_stack([np.pad(part["words"], (0, n_words - len(part["words"]))) for part in parts])


def strongest(model: "TopicModel", counts: sparse.csr_array, proportions: np.ndarray) -> np.ndarray:
    """Each document's topic with the largest share, or after a merge, the topic that has its strongest part.

    The words show how much of each share would remain if the parts were topics. The sampled shares shrink in that
    proportion, so whatever else has shaped them, such as neighbors, keeps its say.
    """
    parts = model.lineage_.merged_parts
    topics = proportions.argmax(axis=1)
    if not parts:
        return topics
    chances = model.components_.T
    priors = np.atleast_2d(model.alpha_).mean(axis=0)
    plain = np.setdiff1d(range(len(priors)), [part["topic"] for part in parts])
    owners = np.append(plain, [part["topic"] for part in parts])
    of_parts = normalize(_word_counts(parts, len(chances)) + model.gamma_, norm="l1", axis=0)
    chances_apart = np.hstack([chances[:, plain], of_parts])
    weights = np.append(priors[plain], [part["prior"] for part in parts])
    fractions = weights / np.bincount(owners, weights)[owners]

    contested = np.flatnonzero(~np.isin(topics, plain) | (proportions.max(axis=1) < _SAFE_LEAD))
    cells_per_row = (counts.nnz // max(len(topics), 1) + 1) * len(owners)
    step = max(_CELLS_AT_ONCE // cells_per_row, 1)
    for first in range(0, len(contested), step):
        rows = contested[first : first + step]
        shares = proportions[rows]
        together = _by_words(counts[rows], shares, chances, priors)
        apart = _by_words(counts[rows], shares[:, owners] * fractions, chances_apart, priors[owners] * fractions)
        remaining = np.minimum(apart / together[:, owners], 1)
        topics[rows] = owners[(remaining * shares[:, owners]).argmax(axis=1)]
    return topics


def _by_words(counts: sparse.csr_array, shares: np.ndarray, chances: np.ndarray, priors: np.ndarray) -> np.ndarray:
    """The documents' shares after some rounds of EM under words × topics `chances`. No row depends on another."""
    rows = counts.tocoo().row
    of_entries = chances[counts.indices]
    for _ in range(_ROUNDS):
        ratios = counts.data / np.maximum((shares[rows] * of_entries).sum(axis=1), 1e-300)
        tokens = shares * (sparse.csr_array((ratios, counts.indices, counts.indptr), counts.shape) @ chances)
        shares = normalize(tokens + priors, norm="l1")
    return shares
