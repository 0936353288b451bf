"""A study of a network: how its links are held out, fitted, scored and tabulated."""

from typing import Any

import numpy as np
import pandas as pd

from mmreg.app.build import refuse_unused, section
from mmreg.app.options import Config, Evaluation, Selection
from mmreg.app.result import Fold, finite
from mmreg.data.graph import karate_club
from mmreg.data.readers import CorpusFile, GraphFile
from mmreg.data.tokenizer import Tokenizer
from mmreg.evaluation import communities
from mmreg.evaluation.splits import LinkSplit, hold_out_links, link_folds


def graph_source(config: Config) -> GraphFile:
    for name, cls in (("data", CorpusFile), ("data", Selection), ("tokenizer", Tokenizer)):
        refuse_unused(config, name, cls, "it is for documents, and this model reads a graph", (GraphFile,))
    return section(GraphFile, config["data"])


class GraphStudy:
    def __init__(self, config: Config, model: Any) -> None:
        source = graph_source(config)
        if source.path is None:
            refuse_unused(config, "data", GraphFile, "data.path isn't set, so there is no file to read")
            self.data, self.title = karate_club(), "Zachary's karate club. Set data.path to use your own network"
        else:
            self.data = source.read()
            self.title = f"{self.data.name}: {len(self.data.nodes):,} nodes"
        self._ids = np.fromiter(self.data.nodes, object)

    def digest(self) -> str:
        return self.data.digest()

    def splits(self, evaluation: Evaluation) -> list[LinkSplit]:
        edges = self.data.sources, self.data.targets, len(self._ids), self.data.directed
        if evaluation.folds == 1:
            return [hold_out_links(*edges, 0.2, evaluation.seed)]
        return link_folds(*edges, evaluation.folds, evaluation.seed)

    def fit(self, model: Any, split: LinkSplit | None, **controls: Any) -> None:
        if split is None:
            model.fit(self.data, **controls)
        else:
            unobserved = self._ids[np.concatenate([split.links, split.non_links])]
            model.fit(self.data.take_edges(split.train), held_out=unobserved, **controls)

    def score(self, model: Any, split: LinkSplit) -> Fold:
        train, pairs = self.data.take_edges(split.train), np.concatenate([split.links, split.non_links])
        rankings = {
            "": model.score_pairs(self._ids[pairs]),
            "adamic_adar_": communities.adamic_adar(train.sources, train.targets, len(self._ids), pairs),
        }
        measures = {"auc": communities.link_auc, "average_precision": communities.link_average_precision}
        metrics = {
            prefix + name: measure(*np.split(scores, [len(split.links)]))
            for prefix, scores in rankings.items()
            for name, measure in measures.items()
        }
        return Fold(finite(metrics))

    def describe(self, model: Any, folds: list[Fold]) -> tuple[dict[str, str], dict[str, float], dict[str, Any]]:
        """(facts, metrics, tables) of the model that was fitted on the whole network."""
        labels, memberships, metrics = self.data.labels or [], model.memberships_, {}
        if any(len(each) > 1 for each in labels):
            metrics["overlapping_f1"] = communities.overlapping_f1(memberships, labels)
        elif any(labels):
            metrics["nmi"] = communities.nmi(memberships, labels)
        return self._facts(), metrics, self._tables(model)

    def _facts(self) -> dict[str, str]:
        found, kind = self.data.summary, "directed" if self.data.directed else "undirected"
        return {
            "Nodes": f"{found.nodes:,}, {found.isolated:,} of them without an edge",
            "Edges": f"{found.edges:,} {kind}; {found.self_loops:,} self-loops, {found.repeats:,} repeats, "
            f"{found.both_ways:,} listed both ways",
        }

    def _tables(self, model: Any) -> dict[str, pd.DataFrame]:
        memberships, ids = model.memberships_, self._ids.astype(str)
        roles, strongest = np.arange(memberships.shape[1]), memberships.argmax(axis=1)
        given = [name for regularizer in model.regularizers for name in regularizer.component_names()]
        names = np.array([given[role] if role < len(given) else f"role {role}" for role in roles], object)
        degrees = np.bincount(np.concatenate([self.data.sources, self.data.targets]), minlength=len(ids))
        by_degree = np.argsort(-degrees, kind="stable")
        labels = {"labels": ["; ".join(each) for each in self.data.labels]} if self.data.labels else {}
        shares = {f"share: {name}": memberships[:, role] for role, name in enumerate(names)}
        overview = {
            "role": roles,
            "name": names,
            "size": memberships.mean(axis=0),
            "nodes": np.bincount(strongest, minlength=len(roles)),
            "best_connected": [", ".join(ids[by_degree[strongest[by_degree] == role][:10]]) for role in roles],
        }
        return {
            "roles": pd.DataFrame(overview).sort_values("size", ascending=False, kind="stable"),
            "nodes": pd.DataFrame({"id": ids} | labels | {"degree": degrees, "role": strongest} | shares),
            "blocks": pd.DataFrame(model.blocks_, columns=[f"to {name}" for name in names], index=names)
            .rename_axis("from")
            .reset_index(),
        }
