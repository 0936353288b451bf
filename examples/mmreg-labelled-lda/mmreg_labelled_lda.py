"""Labelled LDA (Ramage et al., 2009), with one label to a document and some topics that all labels share."""

from dataclasses import replace

import numpy as np

import mmreg
from mmreg.models import Data, TopicModel, emission_term, mixture_term, token_draw, token_guides
from mmreg.plugins import Clamp, Counts, Posterior


class LabelledLDA(TopicModel):
    """Gives each value of a column a topic that only its documents may use."""

    column: str = "label"
    """The grouping that holds the labels. Their topics come first, in sorted order, and the rest are shared."""
    alpha: float = 0.1
    gamma: float = 0.05

    def posterior(self, data: Data, counts: Counts, random: np.random.Generator) -> Posterior:
        if self.column not in data.groupings:
            raise mmreg.InputError(f"{self.name} needs a grouping {self.column!r}. Add data.groupings={self.column}.")
        labelled = np.asarray(counts.names[self.column]) != ""
        n_labels = labelled.sum()
        if n_labels > self.n_components:
            raise mmreg.InputError(f"There are {n_labels} labels, so n_components must be at least that.")
        allowed = np.ones((len(labelled), self.n_components), bool)  # a document without a label may use any topic
        allowed[labelled, :n_labels] = np.eye(n_labels, dtype=bool)

        terms = {
            "mixture": replace(mixture_term(counts, "doc", self.alpha), clamp=Clamp(self.column, allowed)),
            "emission": emission_term(counts, "word", self.gamma),
        }
        return Posterior(
            counts=counts,
            terms=terms,
            draw=token_draw(counts, "doc", "word", covers=tuple(terms)),
            guides=token_guides(counts, "doc", "word"),
        )


@mmreg.hookimpl
def mmreg_models() -> list[type]:
    return [LabelledLDA]
