"""Latent Dirichlet allocation (Blei, Ng and Jordan, 2003), collapsed as in Griffiths and Steyvers (2004).

A token weighs (n_dk + α_k)(n_wk + γ) / (n_k + Vγ).
"""

from collections.abc import Sequence
from typing import Self

import numpy as np

from mmreg.plugins import (
    Counts,
    Data,
    Posterior,
    TopicModel,
    across_axes,
    kernel_for,
    mixture_term,
    require_choice,
    require_prior,
    token_posterior,
)


class LDA(TopicModel):
    """Topics of a collection of documents.

    >>> model = LDA(10).fit(texts)
    >>> model.top_words(5), model.transform(new_texts)
    """

    takes_narrow_types = True
    takes_runs = True

    alpha: float | Sequence[float] | str = "auto"
    """The prior on a document's topics: a number, one for each topic, or "auto" to learn those."""
    gamma: float | str = "auto"
    """The prior on a topic's words: a number, or "auto" to learn it."""
    kernel: str = "auto"
    """How the fast sampler draws: "dense" or "sparse". "auto" is dense up to 256 topics. The posterior is the same."""

    def check_settings(self) -> None:
        super().check_settings()
        require_choice("kernel", self.kernel, ("auto", "dense", "sparse"))
        require_prior("alpha", self.alpha, self.n_components, or_auto=True)
        require_prior("gamma", self.gamma, or_auto=True)

    @property
    def kernel_(self) -> str:
        """`kernel`, with "auto" settled."""
        return kernel_for(self.n_components_, self.kernel)

    def carry_over(self, earlier: Self, moves: np.ndarray, past_weight: float | None) -> None:
        super().carry_over(earlier, moves, past_weight)
        if np.ndim(self.alpha) == 1:
            alpha = np.asarray(self.alpha, float) @ moves
            self.alpha = np.where(alpha > 0, alpha, alpha.sum() / len(moves)).tolist()

    def partition(self, data: Data, n_partitions: int) -> Data:
        return across_axes(data, "doc", "word", n_partitions, self.thread_count())

    def posterior(self, data: Data, counts: Counts, random: np.random.Generator) -> Posterior:
        return token_posterior(counts, mixture_term(counts, "doc", self.alpha), self.gamma, self.kernel)
