"""What a report is about: the topics of documents, or the roles of a network.

A subject has what several views share, and the data that the page's script searches.
"""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from mmreg.app import code_sentences, files
from mmreg.app.config import Report, section
from mmreg.app.datasets.document_tables import share_column
from mmreg.app.rarities import rare_words
from mmreg.app.report import filters, sample, shares, topic_map
from mmreg.app.report.links import Links
from mmreg.app.report.quotes import Quotes
from mmreg.app.report.themes import Themes
from mmreg.app.report.words import Words
from mmreg.app.result import Result
from mmreg.data.corpus import Corpus
from mmreg.data.graph import Graph
from mmreg.evaluation.matching import STABLE
from mmreg.graphs.model import GraphModel
from mmreg.topics.coding import codes_in
from mmreg.topics.model import TopicModel

_MOST_LISTED = 1000  # topics or roles
_MOST_MEMBERS = 6
_MOST_NAMED = 150  # of the best-connected nodes, and of those between roles


class Subject:
    kind: str
    """What the page calls a component."""
    unit: str
    """What it calls a thing that has shares of the components."""
    n_units: int
    listed: list[dict[str, Any]]
    """The first rows of topics.csv or roles.csv, the largest first."""
    filters: list[filters.Filter]
    withheld_words: frozenset[str] = frozenset()

    def __init__(self, result: Result) -> None:
        self.result = result
        self.model = result.model
        self.tables = result.tables
        self.settings = section(Report, result.config["report"])

    def script_data(self) -> dict[str, Any]:
        """scripts/page.js describes this, and the two kinds of record."""
        return {"topics": {}}

    def word_records(self) -> Iterable[list[Any]]:
        """The most wanted first, since the page takes as many as it has room for."""
        return ()

    def unit_records(self) -> Iterable[list[Any]]:
        """The documents or nodes, the most wanted first."""
        raise NotImplementedError


class Topics(Subject):
    kind = "topic"
    unit = "document"
    model: TopicModel

    def __init__(self, result: Result) -> None:
        super().__init__(result)
        assert isinstance(result.data, Corpus)
        self.corpus = result.data
        self.n_units = len(self.corpus)
        self.classes = list(getattr(self.model, "classes_", []))
        self.texts = _where_texts_are(self.corpus, self.settings)
        self.quotes = Quotes(self.corpus, are_shown=self.texts == "shown")
        self.withheld_words = frozenset() if self.settings.texts else rare_words(self.model)
        self.words = Words(self.model, self.withheld_words)

        table = self.tables["topics"]
        self.table = table.assign(unstable=table["stability"] < STABLE if "stability" in table else False)
        shown = self.table.head(_MOST_LISTED)
        self.overlap = topic_map.overlaps(self.words.chances[shown["topic"]])
        self.listed = _with_closest(shown, self.overlap)

        documents = self.tables["documents"]
        self.tokens = documents["tokens"].to_numpy()
        self.shares_by_topic = [documents[share_column(name)].to_numpy() for name in self.model.topic_names_]
        self.best_rows = [sample.best_rows(np.where(self.tokens > 0, each, 0)) for each in self.shares_by_topic]
        most = self.settings.documents if self.quotes.are_shown else 0
        self._rows = sample.choose(self.best_rows, self.n_units, most)
        self.filters = self._filters()
        self.themes = Themes(self.model, self.corpus, self._rows, sample.at_random(self.n_units, most))

        texts = self.corpus.documents
        self._sampled_texts = [texts[row] for row in self._rows.tolist()] if isinstance(texts, list) else []
        self.longest_text = sample.longest_text(self._sampled_texts, len(table), self.settings.megabytes)
        self.has_cut_texts = any(len(text) > self.longest_text for text in self._sampled_texts)

    @cached_property
    def prior_part(self) -> float:
        """How much of an average document's shares is the model's prior."""
        has_words = self.tokens > 0
        prior = np.broadcast_to(self.model.alpha_.sum(axis=-1), self.tokens.shape)[has_words]
        return float(np.mean(prior / (prior + self.tokens[has_words])))

    @cached_property
    def codes_in_short(self) -> str:
        return code_sentences.headline(self.result) if "label_shares" in self.tables else ""

    @cached_property
    def grids(self) -> list[shares.Grid]:
        return shares.grids(self.tables["shares"], on_page=True) if "shares" in self.tables else []

    def script_data(self) -> dict[str, Any]:
        regularizers = self.model.fitted_regularizers().values()
        n_tied = max((len(each.component_names()) for each in regularizers), default=0)
        return {
            "topics": {row["topic"]: self.words.of_topic(row["topic"]) for row in self.listed},
            "model": files.short_hash(repr(self.model.topic_sizes_.tolist())),
            "classTopics": list(range(n_tied)),
            **(self.words.negation() if self.quotes.are_shown else {}),
        }

    def word_records(self) -> Iterable[list[Any]]:
        return self.words.records(self._sampled_texts)

    def unit_records(self) -> Iterable[list[Any]]:
        records = sample.records(self._rows, self._id_and_text, self._shares_of, self.best_rows, self.filters)
        return ([*record, self.themes.cell(row)] for row, record in zip(self._rows.tolist(), records, strict=True))

    def _id_and_text(self, row: int) -> tuple[str, str]:
        text = self.quotes.text(row)
        if len(text) > self.longest_text:
            text = f"{text[: self.longest_text]} […]"
        return self.corpus.ids[row], text

    def _shares_of(self, rows: np.ndarray) -> np.ndarray:
        """A row with no known word has only the prior, which puts it under no topic."""
        shares = np.column_stack([each[rows] for each in self.shares_by_topic])
        return np.where(self.tokens[rows, None] > 0, shares, 0)

    def _filters(self) -> list[filters.Filter]:
        if not len(self._rows):
            return []
        found = filters.of_corpus(self.corpus, self._rows, self.result.config, self.model)
        if "predict_labels" in self.model.offers():
            labels = self.model.doc_labels_[self._rows]
            found.append(filters.choice("likeliest class", (list(map(str, codes_in(label))) for label in labels)))
        return found


def _where_texts_are(corpus: Corpus, settings: Report) -> str:
    if not settings.texts:
        return "left out"
    if isinstance(corpus.documents, list) and not any(corpus.documents):  # a cluster's workers keep theirs
        return "elsewhere"
    return "shown"


def _with_closest(topics: pd.DataFrame, overlap: np.ndarray) -> list[dict[str, Any]]:
    """The table's rows, each with `closest`: the topics that it overlaps most."""
    rows: list[Any] = topics.to_dict("records")
    for at, others in enumerate(topic_map.closest(overlap)):
        rows[at]["closest"] = [
            {"topic": rows[other]["topic"], "name": rows[other]["name"], "overlap": overlap[at, other]}
            for other in others
        ]
    return rows


class Roles(Subject):
    kind = "role"
    unit = "node"
    model: GraphModel

    def __init__(self, result: Result) -> None:
        super().__init__(result)
        assert isinstance(result.data, Graph)
        self.graph = result.data
        self.memberships = self.model.memberships_
        self.n_units = len(self.memberships)
        roles = self.tables["roles"]
        nodes = self.tables["nodes"]
        self.has_role = nodes["role"].notna().to_numpy()
        by_degree = nodes.sort_values("degree", ascending=False, kind="stable")
        members = by_degree.groupby("role").head(_MOST_MEMBERS)
        members_of = members.groupby("role")["id"].agg(list)
        shown: list[Any] = roles.head(_MOST_LISTED).to_dict("records")
        self.listed = [row | {"members": members_of.get(row["role"], [])} for row in shown]
        self.order = roles["role"].to_numpy()
        self.names = dict(zip(self.order, roles["name"], strict=True))

        degrees = nodes["degree"].to_numpy()
        self._best_rows = [sample.best_rows(each * degrees) for each in self.memberships.T]
        # The nodes that the views name come first, so that their links lead somewhere.
        bridges = nodes.index[nodes["id"].isin(self.tables["bridges"]["id"].head(_MOST_NAMED))]
        others = sample.choose(self._best_rows, self.n_units, self.settings.documents)
        wanted = np.concatenate([members.index, bridges, by_degree.index[:_MOST_NAMED], others])
        self._rows = pd.unique(wanted)[: self.settings.documents]
        self.filters = [filters.Filter("links", "number", degrees[self._rows].tolist())]
        if self.graph.labels:
            self.filters.append(filters.choice("label", [self.graph.labels[row] for row in self._rows]))

    def unit_records(self) -> Iterable[list[Any]]:
        ids = self.tables["nodes"]["id"].tolist()
        strongest = self.tables["nodes"]["role"].fillna(-1).tolist()
        links = Links(self.graph, self.n_units, self._rows)
        records = sample.records(self._rows, lambda row: (ids[row], ""), self._shares_of, self._best_rows, self.filters)
        for row, record in zip(self._rows.tolist(), records, strict=True):
            yield [*record, [strongest[row], *links.of(row)]]

    def _shares_of(self, rows: np.ndarray) -> np.ndarray:
        return np.where(self.has_role[rows, None], self.memberships[rows], 0)
