"""Block-LDA (Balasubramanyan and Cohen, 2011), collapsed, for documents that link to each other.

A topic has a distribution over words and another over entities, which here are the training documents. A document
draws topics for its words and for the entities that it mentions: itself, and those that it is linked with. A link draws
a pair of topics, and then an entity from each.
"""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

import mmreg
from mmreg.plugins import (
    Counts,
    Data,
    Grouping,
    Links,
    Posterior,
    Term,
    TopicModel,
    emission_term,
    mixture_term,
    require_prior,
    token_draw,
    token_guides,
)


class Blocks(NamedTuple):
    labels: np.ndarray
    first: int  # link i has the sites first + 2i, its source, and first + 2i + 1, its target
    counts: np.ndarray  # (K, K) links by the topics of their source and their target
    prior: float


def block(state: Blocks, site: int, topic: int) -> tuple[int, int]:
    """The link's block, if this end of it had this topic."""
    if (site - state.first) % 2 == 0:
        return topic, np.int64(state.labels[site + 1])
    return np.int64(state.labels[site - 1]), topic


def log_weight(state: Blocks, site: int, old: int, new: int) -> float:
    staying = state.counts[block(state, site, old)] - 1 + state.prior
    joining = state.counts[block(state, site, new)] + state.prior
    return math.log(joining / staying)


def update(state: Blocks, site: int, old: int, new: int) -> None:
    state.counts[block(state, site, old)] -= 1
    state.counts[block(state, site, new)] += 1


def log_density(state: Blocks) -> float:
    total = 0.0
    for count in state.counts.flat:
        total += math.lgamma(count + state.prior) - math.lgamma(state.prior)
    return total


def refresh(state: Blocks) -> None:
    state.counts[:] = 0
    for site in range(state.first, len(state.labels), 2):
        state.counts[state.labels[site], state.labels[site + 1]] += 1


class BlockLDA(TopicModel):
    """Topics that are shared by the documents' words and the links between them."""

    inputs = (Links("links", required="fit"),)
    alpha: float = 0.1
    """The prior on a document's topics."""
    gamma: float = 0.05
    """The prior on a topic's words."""
    entity_prior: float = 0.05
    """The prior on a topic's entities."""
    block_prior: float = 0.1
    """The prior on the links between two topics."""

    def add_sites(self, data: Data) -> Data:
        docs = data.groupings["doc"].names
        entities = range(len(data.fitted.counts["entity"]) if data.fitted else len(docs))
        links = data.inputs.get("links", sparse.csr_array((len(docs), len(entities))))
        if data.fitted:  # A new document is no entity. It mentions those that it links to, and adds no link.
            mentions = links
            ends = np.zeros(0)
        else:
            mentions = links + links.T + sparse.eye_array(len(docs))
            ends = np.column_stack(links.nonzero()).ravel()
        rows, mentioned = sparse.csr_array(mentions).nonzero()
        data = data.with_sites("mentions", {"doc": Grouping(rows, docs), "entity": Grouping(mentioned, entities)})
        return data.with_sites("ends", {"entity": Grouping(ends, entities)})

    def posterior(self, data: Data, counts: Counts, random: np.random.Generator) -> Posterior:
        require_prior("block_prior", self.block_prior)
        table = np.zeros((counts.n_components, counts.n_components), np.int64)
        terms = {
            "mixture": mixture_term(counts, "doc", self.alpha),
            "words": emission_term(counts, "word", self.gamma),
            "entities": emission_term(counts, "entity", self.entity_prior),
            "blocks": Term(
                state=Blocks(counts.labels, data.kinds["ends"].sites.start, table, float(self.block_prior)),
                log_weight=log_weight,
                update=update,
                log_density=log_density,
                refresh=refresh,
                over=("ends",),
                parameters={"counts": table},
            ),
        }
        draw = token_draw(counts, "doc", "word", covers=("mixture", "words"))
        return Posterior(counts=counts, terms=terms, draw=draw, guides=token_guides(counts, "doc", "word"))

    def tables(self) -> dict[str, pd.DataFrame]:
        links = self.best_chain_.parameters["blocks.counts"]
        table = pd.DataFrame(links.round(1), columns=[f"to {topic}" for topic in range(len(links))])
        return {"links_by_topic": table.rename_axis("from").reset_index()}


@mmreg.hookimpl
def mmreg_models() -> list[type]:
    return [BlockLDA]
