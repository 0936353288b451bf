"""A study of a folder of Parquet files, whose texts only a cluster's workers read."""

import hashlib
from dataclasses import fields
from pathlib import Path
from typing import Any, NoReturn

from mmreg.app import document_tables
from mmreg.app.build import refuse_unused
from mmreg.app.options import Config, Evaluation
from mmreg.app.result import Fold
from mmreg.app.schemas import SECTIONS
from mmreg.cluster import ParquetCorpus
from mmreg.data.corpus import Corpus
from mmreg.data.readers import CorpusFile
from mmreg.data.readers.parquet import holds_parquet
from mmreg.errors import InputError
from mmreg.evaluation import topics
from mmreg.settings import Settings


class _Read(Settings):
    """The settings under `data` that apply here, besides ParquetCorpus's."""

    id: str | None = None


def is_sharded(config: Config, cluster: str | None) -> bool:
    path = config["data"]["path"]
    return bool(cluster and path and (folder := Path(path).expanduser()).is_dir() and holds_parquet(folder))


class ShardedStudy:
    def __init__(self, config: Config, model: Any) -> None:
        for cls in SECTIONS["data"]:
            refuse_unused(config, "data", cls, "only the cluster's workers read this folder", (ParquetCorpus, _Read))
        settings = config["data"]
        self._corpus = ParquetCorpus(**{setting.name: settings[setting.name] for setting in fields(ParquetCorpus)})
        self._parts = self._corpus.parts()
        ids, name = self._ids(settings["id"]), Path(settings["path"]).absolute().name
        self.data, self.title = Corpus(ids, [""] * len(ids), name=name), f"{name}: {len(ids):,} documents"

    def _ids(self, column: str | None) -> list[str]:
        try:
            if column is not None:
                return self._corpus.column(column, "id").astype("string").fillna("").tolist()
        except InputError:
            if column != CorpusFile.id:
                raise
        return [str(number + 1) for number in range(self._parts[-1].rows.stop)]

    def digest(self) -> str:
        """Of the ids and the row groups' sizes. A resumed fit compares the tokens and targets too."""
        sizes = [(part.rows, part.n_bytes) for part in self._parts]
        return hashlib.sha256(repr([self.data.ids, sizes]).encode()).hexdigest()[:16]

    def splits(self, evaluation: Evaluation) -> NoReturn:
        raise InputError("A folder that a cluster reads isn't split. Set evaluation.folds=0.")

    def score(self, model: Any, held_out: Any) -> Fold:
        raise NotImplementedError("There are no splits to score.")

    def fit(self, model: Any, held_out: None, **controls: Any) -> None:
        model.fit(self._corpus, **controls)

    def describe(self, model: Any, folds: list[Fold]) -> tuple[dict[str, str], dict[str, float], dict[str, Any]]:
        summary = model.tokenizer_.summary_
        facts = {
            "Documents": f"{summary.documents:,}, {summary.empty_documents:,} of them with no word left",
            "Words": f"{summary.words_kept:,} kept, {summary.words_dropped:,} dropped",
            "Tokens": f"{summary.tokens_kept:,} kept, {summary.tokens_dropped:,} dropped",
        }
        tables = {
            "topics": model.topic_table().assign(npmi=float("nan")),  # coherence needs the texts
            "documents": document_tables.sampled_rows(model, self.data),
        }
        return facts, {"diversity": topics.diversity(model.components_)}, tables
