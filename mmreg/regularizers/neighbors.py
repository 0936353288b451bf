"""Rows that are alike take like components. This finds the graph of neighbors, and `neighbor_terms` weighs by it."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self, cast

import numpy as np
from scipy import sparse

from mmreg.plugins import (
    EARLIER,
    GRAPH,
    KEEPS_WORDS,
    POSITIONS,
    VECTORS,
    Counts,
    InputError,
    Links,
    MmregWarning,
    Regularizer,
    Rows,
    Term,
    Vectors,
    clustering,
    communities,
    encode,
    inverse_frequencies,
    is_auto,
    open_encoder,
    pin_encoder,
    require_positive,
    require_switch,
    require_whole,
    search,
    suitable_encoder,
    tf_idf,
)
from mmreg.regularizers import agreement
from mmreg.regularizers.neighbor_terms import EARLIER_TOPICS, TINY, row_axis, term_of_new, term_of_training

ENCODER = "neighbors.encoder"
"""A derived input: what `encode` takes to put other texts beside the documents' vectors."""

_STRENGTH = 4.0
_STRENGTH_BY_WORDS = 2.5  # lower, as the model counts the words already
_COST = (
    "Those that say the same in other words, or in another language, then seem unrelated, which makes the topics of "
    "short texts much less accurate."
)
_IF_ORDER_IS_RIGHT = (
    "If the order is right, and they describe something other than the texts, fit with Neighbors(check_order=False), "
    "or regularizer.neighbors.check_order=false."
)


class Neighbors(Regularizer):
    """Gives like topics to documents that are alike, new ones too; or like roles to linked nodes.

    Alike comes from the texts' own words, unless `fit` is given `embeddings` or `links`, or `encoder` is set. Several
    sources count equally.

    >>> LDA(20, regularizers=[Neighbors()]).fit(texts, embeddings=vectors)
    """

    inputs = (Vectors("embeddings", required=False), Links("links", required=False))
    replaces_start = True
    takes_narrow_types = True
    takes_runs = True
    not_for_term = ("embeddings", "links", POSITIONS, VECTORS, KEEPS_WORDS, ENCODER, "indexes_", "idf_", "profiles_")

    encoder: str | object | None = None
    """Turns texts into vectors: a model's name on the Hugging Face hub, its folder, or an object with encode().
    "auto" takes one that suits the texts' languages, and goes by words alone if it can't be had."""
    strength: float | str = "auto"
    """λ: what a token gains, in nats, by taking the topic that all of its document's neighbors have. "auto" is 4, or
    2.5 by words alone, which the model counts already."""
    n_neighbors: int = 10
    """How many of its nearest documents each one is joined to."""
    words: bool | str = "auto"
    """Whether documents with the same words count as alike. "auto" is true if there is nothing else to go by.
    Beside vectors, "auto" lets words help to find the chain's start, and no more."""
    check_order: bool = True
    """Refuse vectors or links that plainly don't belong to the texts, as when their rows are in the wrong order."""

    def reads_texts(self) -> bool:
        return self._fitted_encoder() is not None

    def read_training(self, rows: Rows) -> dict[str, Any]:
        require_positive("strength", self.strength, or_auto=True)
        require_whole("n_neighbors", self.n_neighbors, 1, 1000)
        require_switch("words", self.words, or_auto=True)
        require_switch("check_order", self.check_order)
        words = None
        if rows.counts is not None:
            self.idf_ = inverse_frequencies(rows.counts)
            words = self._words(rows)
        links = _given_links(rows)
        if is_auto(self.encoder):
            self._choose_encoder(rows)
        elif _is_named(self.encoder):
            _require_texts(rows)
            self.pinned_encoder_: str | None = pin_encoder(cast(str, self.encoder))
        vectors = self._given_vectors(rows, self._fitted_encoder())
        if self._goes_by_words(rows, has_other_sources=bool(vectors or links)):
            vectors["words"] = words

        graphs = {source: search.symmetric(each) for source, each in links.items()}
        self.indexes_ = {}
        self.profiles_: dict[str, agreement.Profile | None] = {}
        for source, each in vectors.items():
            self.indexes_[source], firsts = search.build_index(each, rows.seed)
            graphs[source] = search.neighbor_graph(self.indexes_[source], each, firsts, self.n_neighbors)
        graph = self._combine(graphs, "node" if words is None else "document")
        if words is None:
            return {GRAPH: graph}
        if self.check_order:
            _refuse_misplaced(vectors, graphs, words)
            self.profiles_ = self._learn_profiles(vectors, words)
        sources = list(vectors.values()) or [words]
        paths = graph + self._graph_by_words(words, rows.seed) if _offered(vectors) and is_auto(self.words) else graph
        positions = clustering.positions(sources, paths, rows.seed, by_words_alone=self._is_by_words_alone())
        encoder = {ENCODER: self._fitted_encoder()} if "encoder" in vectors else {}
        return {GRAPH: graph, POSITIONS: positions, KEEPS_WORDS: "words" in vectors} | _offered(vectors) | encoder

    def _choose_encoder(self, rows: Rows) -> None:
        """Nodes need none, nor do documents that come with vectors."""
        self.encoder_: str | None = None
        self.pinned_encoder_ = None
        if rows.counts is None or "embeddings" in rows.inputs:
            return
        try:
            if rows.texts is None:
                raise InputError("An encoder needs texts, and this data has only counts.")
            name = suitable_encoder(rows.texts)
            self.pinned_encoder_ = pin_encoder(name)
            self.encoder_ = name
        except InputError as error:
            source = "links" if "links" in rows.inputs else "words"
            message = f"No encoder is used, so documents are compared by their {source} alone. {_COST} {error}"
            warnings.warn(message, MmregWarning, stacklevel=2)

    def _words(self, rows: Rows) -> sparse.csr_array:
        return tf_idf(rows.counts, self.idf_, dtype=np.float32)

    def _graph_by_words(self, words: sparse.csr_array, seed: int) -> sparse.csr_array:
        """For the start alone. Shared words join texts that vectors leave apart, as when they name the same product."""
        index, firsts = search.build_index(words, seed)
        graph = search.neighbor_graph(index, words, firsts, self.n_neighbors)
        return graph * (self.n_neighbors * graph.shape[0] / max(graph.sum(), TINY))

    def _given_vectors(self, rows: Rows, encoder: Any) -> dict[str, Any]:
        vectors = {}
        if "embeddings" in rows.inputs:
            vectors["embeddings"] = search.as_whole_numbers(rows.inputs["embeddings"])
        if encoder is not None:
            encoded = encode(_require_texts(rows), encoder, download=False)
            vectors["encoder"] = search.as_whole_numbers(encoded)
        return vectors

    def _fitted_encoder(self) -> Any:
        return getattr(self, "pinned_encoder_", self.encoder)

    def _learn_profiles(self, vectors: dict[str, Any], words: sparse.csr_array) -> dict[str, agreement.Profile | None]:
        """For each source whose vectors the user will supply again for new documents."""
        sources = [source for source in ("embeddings", "encoder") if source in vectors]
        if _is_named(self._fitted_encoder()):
            sources.remove("encoder")  # its pin vouches for it
        return {source: agreement.learn_profile(vectors[source], words) for source in sources}

    def _goes_by_words(self, rows: Rows, has_other_sources: bool) -> bool:
        is_wanted = not has_other_sources if is_auto(self.words) else bool(self.words)
        if is_wanted and rows.counts is None:
            raise InputError("words is true, but nodes have no words.")
        if not is_wanted and not has_other_sources:
            raise InputError("words is false, and there are no embeddings, links or encoder to go by.")
        return is_wanted

    def _combine(self, graphs: dict[str, sparse.csr_array], noun: str) -> sparse.csr_array:
        """One graph with the mean degree `n_neighbors`, to which each source gives an equal weight."""
        self.scales_ = {source: graph.shape[0] / max(graph.sum(), TINY) for source, graph in graphs.items()}
        if not self._is_by_words_alone() and not any(graph.nnz for graph in graphs.values()):
            raise InputError(f"by the {' and '.join(graphs)}, no {noun} has a neighbor.")
        total: sparse.csr_array = sum(self.scales_[source] * graph for source, graph in graphs.items())
        combined = total * (self.n_neighbors / len(graphs))
        self.degrees_ = combined.sum(axis=1)
        return combined

    def _is_by_words_alone(self) -> bool:
        return self.scales_.keys() == {"words"}

    def set_up_for_new(self) -> None:
        encoder = self._fitted_encoder()
        self._open_encoder = open_encoder(encoder) if _is_named(encoder) else encoder
        self._searchers = {source: search.Searcher(index) for source, index in self.indexes_.items()}

    def read_new(self, rows: Rows) -> dict[str, Any]:
        vectors = self._given_vectors(rows, self._open_encoder)
        if "words" in self.indexes_:
            vectors["words"] = self._words(rows)
        self._require_same_sources(vectors, has_links="links" in rows.inputs)
        if self.check_order:
            self._refuse_misplaced_new(vectors, rows)
        graphs = []
        offered = _offered(vectors)
        earlier = None
        if EARLIER in rows.inputs:
            earlier = rows.inputs[EARLIER].nearest(rows.counts, offered.get(VECTORS), self.n_neighbors)
        from_earlier: dict[str, Any] = {}
        for source, searcher in self._searchers.items():
            found = searcher.nearest(vectors[source], self.n_neighbors)
            if earlier is not None and not from_earlier:
                found, nearer = _nearest_of_both(found, earlier, self.n_neighbors)
                weight = self.scales_[source] * self.n_neighbors / len(self.scales_)
                from_earlier[EARLIER_TOPICS] = weight * (nearer.sign() @ rows.inputs[EARLIER].topics).toarray()
            found.data[:] = self.scales_[source]
            graphs.append(found)
        if "links" in rows.inputs:
            graphs.append(self.scales_["links"] * rows.inputs["links"])
        if not graphs:
            return {GRAPH: sparse.csr_array((cast(sparse.csr_array, rows.counts).shape[0], len(self.degrees_)))}
        graph = sum(graphs[1:], graphs[0])
        graph.data *= self.n_neighbors / len(self.scales_)
        return {GRAPH: graph} | offered | from_earlier

    def _require_same_sources(self, vectors: dict[str, Any], has_links: bool) -> None:
        """New documents need the vectors that training had, and may have links if training did."""
        given = [*vectors, "links"] if has_links else list(vectors)
        for source in given:
            if source not in self.scales_:
                raise InputError(f"the model was fitted without {source}, so new documents can't be placed by them.")
        for source, index in self.indexes_.items():
            if source not in vectors:
                raise InputError(f"the model was fitted with {source}, so new documents need them too.")
            if "vectors" in index:
                new_width = vectors[source].shape[1]
                width = index["vectors"].shape[1]
                if new_width != width:
                    raise InputError(f"the new vectors have the width {new_width}, and training's had {width}.")

    def _refuse_misplaced_new(self, vectors: dict[str, Any], rows: Rows) -> None:
        profiles = self.profiles_
        given = vectors.get("embeddings", vectors.get("encoder", ()))
        if len(given) < agreement.FEWEST_TO_JUDGE or not ("embeddings" in vectors or profiles.get("encoder")):
            return
        words = self._words(rows)
        if "embeddings" in vectors:
            if profile := profiles.get("embeddings"):
                are_wrong = agreement.are_unlike_training(vectors["embeddings"], words, profile)
            else:
                are_wrong = agreement.are_misplaced(vectors["embeddings"], words)
            if are_wrong:
                raise InputError(
                    "the embeddings don't belong to these texts: they disagree with the words. Put their rows in the "
                    f"documents' order, and make them as training's were made. {_IF_ORDER_IS_RIGHT}"
                )
        profile = profiles.get("encoder")
        if profile and agreement.are_unlike_training(vectors["encoder"], words, profile):
            raise InputError(
                "the encoder's vectors are unlike those that it gave for such words in training. Pass the object with "
                "which the model was fitted, or fit again."
            )

    def for_new_documents(self) -> Self:
        return self

    def renumbered(self, numbers: Sequence[int | None]) -> Self:
        """An edit or an update goes on with just the encoder that this fit had."""
        if hasattr(self, "pinned_encoder_"):
            return replace(self, encoder=self.pinned_encoder_)
        return self

    def first_labels(self, counts: Counts, labels: np.ndarray) -> np.ndarray:
        """Every site starts in the cluster of its document, or the community of its node."""
        random = clustering.generator_of(labels)
        if POSITIONS not in counts.inputs:
            rows = counts[row_axis(counts)].groups
            return communities.best_start(counts.inputs[GRAPH], rows, labels, counts.n_components, random)
        found = clustering.clusters(counts.inputs[POSITIONS], counts.n_components, random)
        return counts.by_site(row_axis(counts), found.astype(labels.dtype))

    def term(self, counts: Counts) -> Term:
        if counts.fitted:
            return term_of_new(counts, self.degrees_, self.strength_)
        return term_of_training(counts, self.degrees_, self.strength_)

    @property
    def words_(self) -> bool:
        """`words`, with "auto" settled."""
        return "words" in self.scales_

    @property
    def strength_(self) -> float:
        """`strength`, with "auto" settled."""
        if not is_auto(self.strength):
            return float(self.strength)
        return _STRENGTH_BY_WORDS if self._is_by_words_alone() else _STRENGTH


def _offered(vectors: dict[str, Any]) -> dict[str, np.ndarray]:
    """The dense vectors, by which the model judges whether a document fits a topic."""
    dense = [each for source, each in vectors.items() if source != "words"]
    if not dense:
        return {}
    return {VECTORS: dense[0] if len(dense) == 1 else np.hstack(dense)}


def _nearest_of_both(first: sparse.csr_array, second: sparse.csr_array, n_neighbors: int) -> list[sparse.csr_array]:
    """Two tables of cosines, with only each row's `n_neighbors` largest over both."""
    both = sparse.hstack([first, second], format="csr")
    rows = both.tocoo().row
    order = np.lexsort((-both.data, rows))
    ranks = np.arange(both.nnz) - both.indptr[rows]
    both.data[order[ranks >= n_neighbors]] = 0
    both.eliminate_zeros()
    return [both[:, : first.shape[1]], both[:, first.shape[1] :]]


def _is_named(encoder: object) -> bool:
    return isinstance(encoder, str | os.PathLike)


def _require_texts(rows: Rows) -> list[str]:
    if rows.texts is None:
        raise InputError("the encoder needs texts, and this data has none. Pass embeddings instead.")
    return rows.texts


def _refuse_misplaced(vectors: dict[str, Any], graphs: dict[str, sparse.csr_array], words: sparse.csr_array) -> None:
    """An encoder is given the texts themselves, so its vectors can't be out of order."""
    if "embeddings" in vectors and agreement.are_misplaced(vectors["embeddings"], words):
        source = "embeddings"
    elif "links" in graphs and agreement.are_links_misplaced(graphs["links"], words):
        source = "links"
    else:
        return
    raise InputError(
        f"the {source} don't belong to these texts: neighbors by them share no more words than any two documents. "
        f"Put their rows in the documents' order. {_IF_ORDER_IS_RIGHT}"
    )


def _given_links(rows: Rows) -> dict[str, sparse.csr_array]:
    links = {"links": rows.inputs.get("links"), "edges": rows.edges}
    return {source: each for source, each in links.items() if each is not None}
