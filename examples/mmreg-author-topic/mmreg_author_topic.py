"""The author-topic model (Rosen-Zvi, Griffiths, Steyvers and Smyth, 2004), collapsed.

A token picks one of its document's authors, evenly, and then a topic from that author's. So it makes two choices, and
has two sites: site i is its topic, and site n_tokens + i the place of its author in the document's list.
"""

import math
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
import pandas as pd

import mmreg
from mmreg.plugins import Counts, Data, Grouping, Lists, Posterior, Term, TopicModel, emission_term, require_prior


class State(NamedTuple):
    labels: np.ndarray
    docs: np.ndarray  # (sites,)
    bylines: np.ndarray  # (documents, most authors) each document's authors, by number
    counts: np.ndarray  # (authors, K) each author's tokens; for new documents, those of training
    sizes: np.ndarray  # (authors,)
    alpha: float
    own: int  # 1 if the tokens being sampled are among the counts, as in training, or else 0


def choice(state: State, site: int, label: int) -> tuple[int, int]:
    """The token's (author, topic) if this one of its two sites had this label."""
    n_tokens = len(state.labels) // 2
    if site < n_tokens:
        topic = np.int64(label)
        place = np.int64(state.labels[site + n_tokens])
    else:
        topic = np.int64(state.labels[site - n_tokens])
        place = np.int64(label)
    return state.bylines[state.docs[site], place], topic


def chance(state: State, author: int, topic: int, in_topic: int, in_author: int) -> float:
    """p(topic | author), with `in_topic` tokens taken off the topic's count, and `in_author` off the author's total."""
    total = state.sizes[author] - in_author + state.alpha * state.counts.shape[1]
    return (state.counts[author, topic] - in_topic + state.alpha) / total


def log_weight(state: State, site: int, old: int, new: int) -> float:
    author, topic = choice(state, site, old)
    new_author, new_topic = choice(state, site, new)
    in_new_author = state.own if new_author == author else 0
    joining = chance(state, new_author, new_topic, 0, in_new_author)
    staying = chance(state, author, topic, state.own, state.own)
    return math.log(joining / staying)


def update(state: State, site: int, old: int, new: int) -> None:
    for label, change in ((old, -state.own), (new, state.own)):
        author, topic = choice(state, site, label)
        state.counts[author, topic] += change
        state.sizes[author] += change


def log_density(state: State) -> float:
    total = 0.0
    if state.own:
        for author in range(len(state.sizes)):
            total -= math.lgamma(state.sizes[author] + state.alpha * state.counts.shape[1])
            for count in state.counts[author]:
                total += math.lgamma(count + state.alpha) - math.lgamma(state.alpha)
    else:
        for site in range(len(state.labels) // 2):
            author, topic = choice(state, site, state.labels[site])
            total += math.log(chance(state, author, topic, 0, 0))
    return total


def refresh(state: State) -> None:
    if state.own:
        state.counts[:] = 0
        for site in range(len(state.labels) // 2):
            state.counts[choice(state, site, state.labels[site])] += 1
    state.sizes[:] = state.counts.sum(axis=1)


class AuthorTopic(TopicModel):
    """Topics of authors, from documents that may have several."""

    inputs = (Lists("authors"),)
    alpha: float = 0.1
    """The prior on an author's topics."""
    gamma: float = 0.05
    """The prior on a topic's words."""

    def add_sites(self, data: Data) -> Data:
        if not data.fitted:
            self.authors_ = sorted({name for names in data.inputs["authors"] for name in names})
        docs = data.groupings["doc"]
        n_authors = (self._bylines(data) >= 0).sum(axis=1)
        return data.with_sites("writers", {"doc": Grouping(docs.groups, docs.names)}, n_options=n_authors[docs.groups])

    def _bylines(self, data: Data) -> np.ndarray:
        """Documents × places, padded with -1. One more author stands for those who are unnamed, or new."""
        number = {name: n for n, name in enumerate(self.authors_)}
        unknown = len(self.authors_)
        lists = []
        for names in data.inputs["authors"]:
            numbers = {number.get(name, unknown) for name in names}
            lists.append(sorted(numbers) if numbers else [unknown])
        return np.array(list(zip_longest(*lists, fillvalue=-1))).T.copy()

    def posterior(self, data: Data, counts: Counts, random: np.random.Generator) -> Posterior:
        require_prior("alpha", self.alpha)
        counts["doc"].prior[:] = self.alpha  # only smooths a document's proportions
        table = np.zeros((len(self.authors_) + 1, counts.n_components))
        own = int(not data.fitted)
        state = State(
            labels=counts.labels,
            docs=counts["doc"].groups,
            bylines=self._bylines(data),
            counts=table,
            sizes=np.zeros(len(table)),
            alpha=float(self.alpha),
            own=own,
        )
        authors = Term(
            state=state,
            log_weight=log_weight,
            update=update,
            log_density=log_density,
            refresh=refresh,
            over=("tokens", "writers"),
            local_to=None if own else "doc",
            parameters={"counts": table},  # averaged in training, and filled in for new documents
        )
        return Posterior(
            counts=counts, terms={"authors": authors, "emission": emission_term(counts, "word", self.gamma)}
        )

    @property
    def author_topics_(self) -> np.ndarray:
        """Authors × K proportions, in the order of `authors_`."""
        smoothed = self.best_chain_.parameters["authors.counts"][:-1] + self.alpha
        return smoothed / smoothed.sum(axis=1, keepdims=True)

    def tables(self) -> dict[str, pd.DataFrame]:
        shares = self.author_topics_
        tokens = self.best_chain_.parameters["authors.counts"][:-1].sum(axis=1)
        table = pd.DataFrame({"author": self.authors_, "tokens": tokens.round().astype(int)})
        table = table.assign(topic=shares.argmax(axis=1), share=shares.max(axis=1))
        return {"authors": table.sort_values("tokens", ascending=False, kind="stable")}


@mmreg.hookimpl
def mmreg_models() -> list[type]:
    return [AuthorTopic]
