"""A folder of Parquet files, whose texts only a cluster's workers read."""

from pathlib import Path
from typing import Any, NoReturn, cast

from mmreg.app.config import SECTIONS, Config, Evaluation, input_settings, refuse_unused, section, setting_names
from mmreg.app.datasets import Dataset, Description
from mmreg.app.datasets.document_tables import document_rows, topic_words
from mmreg.app.files import short_hash
from mmreg.app.result import Fold
from mmreg.cluster import ParquetCorpus
from mmreg.data.corpus import Corpus
from mmreg.data.readers import CorpusFile
from mmreg.data.readers.parquet import holds_parquet
from mmreg.data.tokenizer import Tokenizer
from mmreg.errors import InputError
from mmreg.evaluation import topics
from mmreg.topics.model import TopicModel


def is_parquet_folder(path: str | None) -> bool:
    if not path:
        return False
    folder = Path(path).expanduser()
    return folder.is_dir() and holds_parquet(folder)


class ParquetDataset(Dataset[TopicModel, None]):
    """`data` has the documents' ids, but not their texts. Nothing can be held out."""

    data: Corpus

    def __init__(self, config: Config, model: TopicModel, multirun: str | None = None) -> None:
        settings = config["data"]
        used = ["id", *setting_names(ParquetCorpus)]
        for cls in SECTIONS["data"]:
            refuse_unused(config, "data", cls, "only the cluster's workers read this folder", but=used)
        inputs = input_settings(settings).keys() - used
        if inputs:
            raise InputError(f"data.{min(inputs)} doesn't apply to a folder that only the workers read. Give one file.")
        self._corpus = section(ParquetCorpus, settings)
        self._parts = self._corpus.parts()
        ids = self._ids(settings["id"])
        name = Path(settings["path"]).absolute().name
        self.data = Corpus(ids, [""] * len(ids), name=name)
        self.title = f"{name}: {len(ids):,} documents"

    def _ids(self, column: str | None) -> list[str]:
        if column is None or (column == CorpusFile.id and not self._corpus.has_column(column)):
            return [str(number + 1) for number in range(self._parts[-1].rows.stop)]
        return self._corpus.column(column, "id").astype("string").fillna("").tolist()

    def digest(self) -> str:
        """Covers only the ids and the row groups' sizes. The fit itself checks the tokens and targets on resuming."""
        return short_hash(repr([self.data.ids, [(part.rows, part.n_bytes) for part in self._parts]]))

    def splits(self, evaluation: Evaluation) -> NoReturn:
        raise InputError("A folder that a cluster reads isn't split. Set evaluation.folds=0.")

    def fit(self, model: TopicModel, held_out: None, **controls: Any) -> TopicModel:
        return model.fit(self._corpus, **controls)

    def describe(self, model: TopicModel, folds: list[Fold]) -> Description:
        summary = cast(Tokenizer, model.tokenizer_).summary_
        facts = {
            "Documents": f"{summary.documents:,}, {summary.empty_documents:,} of them with no word left",
            "Words": f"{summary.words_kept:,} kept, {summary.words_dropped:,} dropped",
            "Tokens": f"{summary.tokens_kept:,} kept, {summary.tokens_dropped:,} dropped",
        }
        tokens = model.best_chain_.counts["doc"].sum(axis=1, dtype=float).round().astype(int)
        tables = {
            "topics": model.topic_table().assign(npmi=float("nan")),  # coherence needs the texts
            "documents": document_rows(model, self.data, {}, {"tokens": tokens}, model.doc_topics_, model.assignment()),
            "tree": model.topic_tree(),
            "topic_words": topic_words(model),
        }
        return facts, {"diversity": topics.diversity(model.components_)}, tables
