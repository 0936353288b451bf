"""A network: how it is read, how its links are held out and scored, and its tables."""

import json
from collections.abc import Collection
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from mmreg.app.config import Checking, Config, Evaluation, Selection, refuse_unused, section, setting_names
from mmreg.app.datasets import Dataset, Description
from mmreg.app.datasets.agreement import agreement
from mmreg.app.datasets.document_tables import share_column
from mmreg.app.datasets.inputs import InputFiles
from mmreg.app.datasets.reading import read_once
from mmreg.app.datasets.rescoring import of_pairs
from mmreg.app.files import short_hash
from mmreg.app.result import Fold, finite
from mmreg.data.corpus import Corpus
from mmreg.data.graph import Graph, karate_club
from mmreg.data.inputs import digest_of
from mmreg.data.readers import CorpusFile, GraphFile
from mmreg.data.tokenizer import Tokenizer
from mmreg.errors import InputError
from mmreg.evaluation import communities
from mmreg.evaluation.comparison import Rescoring
from mmreg.evaluation.splits import LinkSplit, hold_out_links, link_folds
from mmreg.graphs.model import GraphModel


def graph_file(config: Config, also_used: Collection[str] = ()) -> GraphFile:
    used = [*setting_names(GraphFile), *also_used]
    for name, cls in (("data", CorpusFile), ("data", Selection), ("data", Checking), ("tokenizer", Tokenizer)):
        refuse_unused(config, name, cls, "it is for documents, and this model reads a graph", but=used)
    return section(GraphFile, config["data"])


class GraphDataset(Dataset[GraphModel, LinkSplit]):
    data: Graph

    def __init__(self, config: Config, model: GraphModel, multirun: str | None = None) -> None:
        source = graph_file(config, ["id"] if config["data"]["metadata"] else [])
        if source.path is None:
            refuse_unused(config, "data", GraphFile, "data.path isn't set, so there is no file to read")
            self.data = karate_club()
            self.title = "Zachary's karate club. Set data.path to use your own network"
        else:
            self.data = read_once(source, multirun)
            self.title = f"{self.data.name}: {len(self.data.nodes):,} nodes"
        self._ids = np.fromiter(self.data.nodes, object)
        self._scores_links = "score_pairs" in model.offers()
        if config["data"]["metadata_id"] is None:
            raise InputError("Nodes have no fixed order, so data.metadata_id must name the column of their ids.")
        files = InputFiles(config["data"] | {"target": None}, model.all_inputs())
        ids = list(map(str, self._ids))
        nodes = files.join(Corpus(ids, [""] * len(ids), name=self.data.name, id_column=config["data"]["id"] or "id"))
        self._inputs = files.read(nodes, in_order=False)
        files.finish()

    def digest(self) -> str:
        if not self._inputs:
            return self.data.digest()
        return short_hash(json.dumps([self.data.digest(), digest_of(self._inputs)]))

    def splits(self, evaluation: Evaluation) -> list[LinkSplit]:
        if not self._scores_links:
            raise InputError("The model doesn't score links. Set evaluation.folds=0.")
        edges = self.data.sources, self.data.targets, len(self._ids), self.data.directed
        if evaluation.folds == 1:
            return [hold_out_links(*edges, 0.2, evaluation.seed)]
        return link_folds(*edges, evaluation.folds, evaluation.seed)

    def fit(self, model: GraphModel, held_out: LinkSplit | None, **controls: Any) -> GraphModel:
        for name, value in self._inputs.items():
            controls[name] = value.set_axis(self._ids) if isinstance(value, pd.DataFrame) else value
        if held_out is None:
            return model.fit(self.data, **controls)
        unobserved = self._ids[np.concatenate([held_out.links, held_out.non_links])]
        return model.fit(self.data.take_edges(held_out.train), held_out=unobserved, **controls)

    def score(self, model: GraphModel, held_out: LinkSplit) -> Fold:
        train = self.data.take_edges(held_out.train)
        pairs = np.concatenate([held_out.links, held_out.non_links])
        rankings = {
            "": model.score_pairs(self._ids[pairs]),
            "adamic_adar_": communities.adamic_adar(train.sources, train.targets, len(self._ids), pairs),
        }
        measures = {"auc": communities.link_auc, "average_precision": communities.link_average_precision}
        metrics = {
            prefix + name: measure(*np.split(scores, [len(held_out.links)]))
            for prefix, scores in rankings.items()
            for name, measure in measures.items()
        }
        return Fold(finite(metrics))

    def rescoring(self, model: GraphModel, held_out: LinkSplit) -> Rescoring:
        pairs = np.concatenate([held_out.links, held_out.non_links])
        return of_pairs(pairs, model.score_pairs(self._ids[pairs]), len(held_out.links))

    def describe(self, model: GraphModel, folds: list[Fold]) -> Description:
        metrics = agreement(model.memberships_, self.data.labels, self._inputs) if self.data.labels else {}
        found = self.data.summary
        kind = "directed" if self.data.directed else "undirected"
        facts = {
            "Nodes": f"{found.nodes:,}, {found.isolated:,} of them without an edge",
            "Edges": f"{found.edges:,} {kind}; {found.self_loops:,} self-loops, {found.repeats:,} repeats, "
            f"{found.both_ways:,} listed both ways",
        }
        return facts, metrics, self._tables(model)

    def _tables(self, model: GraphModel) -> dict[str, pd.DataFrame]:
        memberships = model.memberships_
        ids = self._ids.astype(str)
        roles = np.arange(memberships.shape[1])
        given = [name for regularizer in model.fitted_regularizers().values() for name in regularizer.component_names()]
        names = np.array([given[role] if role < len(given) else f"role {role}" for role in roles], object)
        degrees = np.bincount(np.concatenate([self.data.sources, self.data.targets]), minlength=len(ids))
        ends = np.array([self.data.sources, self.data.targets])
        is_linked = np.isin(np.arange(len(ids)), ends[:, ends[0] != ends[1]])
        strongest = np.where(is_linked, memberships.argmax(axis=1), -1)  # links alone tell a node's role
        by_degree = np.argsort(-degrees, kind="stable")
        labels = {"labels": ["; ".join(each) for each in self.data.labels]} if self.data.labels else {}
        shares = {share_column(name): memberships[:, role] for role, name in enumerate(names)}
        overview = {
            "role": roles,
            "name": names,
            "size": memberships.mean(axis=0),
            "nodes": np.bincount(strongest[is_linked], minlength=len(roles)),
            "best_connected": [", ".join(ids[by_degree[strongest[by_degree] == role][:10]]) for role in roles],
        }
        of_nodes = {"degree": degrees, "role": pd.Series(strongest, dtype="Int64").where(is_linked)}
        tables = {
            "roles": pd.DataFrame(overview).sort_values("size", ascending=False, kind="stable"),
            "nodes": pd.DataFrame({"id": ids} | labels | of_nodes | shares),
        }
        bridges = communities.bridges(memberships, self.data.sources, self.data.targets)
        bridges.insert(0, "id", ids[bridges.pop("node")])
        tables["bridges"] = bridges
        of_linked = list(compress(self.data.labels or [], is_linked))
        if any(of_linked):
            tables["label_roles"] = communities.match_labels(memberships[is_linked], of_linked)
        if "blocks_" in model.offers():
            figures = model.block_figures(self.data)
            blocks = pd.DataFrame(figures, columns=[f"to {name}" for name in names], index=names)
            tables["blocks"] = blocks.rename_axis("from").reset_index()
        return tables
