"""Latent Dirichlet allocation (Blei, Ng and Jordan, 2003), collapsed as in Griffiths and Steyvers (2004).

A token weighs (n_dk + α_k)(n_wk + γ) / (n_k + Vγ).
"""

from collections.abc import Sequence

import numpy as np

from mmreg.models.data import Data
from mmreg.models.dirichlet import checked_prior, emission_term, mixture_term
from mmreg.models.token_draw import token_draw, token_guides
from mmreg.models.topic_model import TopicModel
from mmreg.plugins import Counts, Posterior
from mmreg.settings import is_auto


class LDA(TopicModel):
    """Topics of a collection of documents."""

    alpha: float | Sequence[float] | str = "auto"
    """The prior on a document's topics: a number, one for each topic, or "auto" to learn those."""
    gamma: float | str = "auto"
    """The prior on a topic's words: a number, or "auto" to learn it."""

    def check_settings(self) -> None:
        super().check_settings()
        if not is_auto(self.alpha):
            checked_prior("alpha", self.alpha, self.n_components)
        if not is_auto(self.gamma):
            checked_prior("gamma", self.gamma)

    def posterior(self, data: Data, counts: Counts, random: np.random.Generator) -> Posterior:
        terms = {
            "mixture": mixture_term(counts, "doc", self.alpha),
            "emission": emission_term(counts, "word", self.gamma),
        }
        return Posterior(
            counts=counts,
            terms=terms,
            draw=token_draw(counts, "doc", "word", covers=tuple(terms)),
            guides=token_guides(counts, "doc", "word"),
        )
