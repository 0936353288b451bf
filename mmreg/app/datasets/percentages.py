"""The codes' percentages in a run: what it reads for them, and the tables that it adds."""

import re
import warnings
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from mmreg.app import files
from mmreg.app.columns import column
from mmreg.app.config import Checking, Config, as_list, refuse_unused, section
from mmreg.app.datasets import checked, codebook_stamps
from mmreg.data.corpus import Corpus
from mmreg.data.inputs import Column, Documents, name_of
from mmreg.data.numerals import parse_numbers
from mmreg.errors import InputError, MmregWarning
from mmreg.evaluation.prevalence import agreement, sample_length
from mmreg.settings import changed_settings, require_whole
from mmreg.topics import coding
from mmreg.topics.label_shares import Tally, checked_weights, is_coded, is_counted, predicted_codes
from mmreg.topics.model import TopicModel
from mmreg.topics.themes.tree import level_column

_POSITION = re.compile(r"row ([\d,]+) \((counting )?from 0\)")
_TO_CHECK = 100
_FEWEST_IN_SAMPLE = 10  # fewer could be texts that were picked by hand, and happen to come first


class Percentages:
    """`whole` has every row of the file, and `corpus` the rows or passages that are fitted."""

    def __init__(self, config: Config, codes: Column | None, whole: Corpus, corpus: Corpus) -> None:
        if codes is None:
            refuse_unused(config, "data", Checking, "nothing that is selected codes the texts. Try preset=codebook")
        self._codes = codes
        self._data = config["data"]
        self.settings = _checked_settings(self._data)
        self._whole = whole
        self._corpus = corpus
        self._weights = _weights(corpus, self.settings.survey_weights)
        self.answers: dict[int, checked.Answer] = {}
        """What `data.checked` has, by the document's position."""
        self._batches: Mapping[codebook_stamps.Batch, list[int]] = {}
        if self.settings.checked:
            left_out = set(self._keys_of_whole).difference(self._keys_of_documents)
            reader = checked.CheckedFiles(corpus, self._keys, left_out)
            self.answers = reader.read(as_list(self.settings.checked))
            self._batches = reader.batches
            if not self.answers:
                message = "data.checked has nothing in its codes column for any of these documents."
                warnings.warn(message, MmregWarning, stacklevel=2)

    @cached_property
    def _keys_of_whole(self) -> list[str]:
        return checked.keys_as_in(as_list(self.settings.checked), self._whole)

    @cached_property
    def _keys_of_documents(self) -> list[str]:
        numbers = self._corpus.row_numbers or range(1, len(self._corpus) + 1)
        return [self._keys_of_whole[number - 1] for number in numbers]

    @cached_property
    def _keys(self) -> list[str]:
        if self._data["passage_words"] is None:
            return self._keys_of_documents
        return checked.keys_of_passages(self._corpus, self._keys_of_documents)

    def add_codes_to(self, documents: Documents) -> None:
        """A checked row's codes replace any that the data itself has."""
        if self._codes is None:
            return
        if not self.answers:
            if self._codes.required and self._codes.name not in documents.inputs and changed_settings(self.settings):
                raise InputError("There is nothing to code by. Set regularizer.labels.codebook to a YAML or CSV file.")
            return
        n_rows = len(self._corpus)
        cells = np.full(n_rows, None, object)
        if self._codes.name in documents.inputs:
            cells[:] = self._codes.check(documents.inputs[self._codes.name], n_rows, "document", documents.rows)
        for row, answer in self.answers.items():
            cells[row] = answer.codes
        try:
            given = self._codes.check(cells, n_rows, "document", documents.rows)
        except InputError as error:
            raise InputError(self._with_place(str(error))) from None
        if choices := self._codes.choices():
            for batch, rows in self._batches.items():
                used = {name_of(code) for row in rows for code in coding.codes_in(given[row])}
                codebook_stamps.refuse_if_codes_are_newer(batch, len(rows), used, choices)
        documents.inputs[self._codes.name] = cells

    def _with_place(self, message: str) -> str:
        """The message of a faulty code, with the checked file's row where it has the document's position."""
        found = _POSITION.search(message)
        answer = self.answers.get(int(found[1].replace(",", ""))) if found else None
        return message.replace(found[0], answer.place, 1) if found and answer else f"In data.checked: {message}"

    def apply_to(self, model: TopicModel) -> bool:
        """A run with a few classes and no codebook has percentages only if a setting asks for them."""
        if "predict_labels" not in model.offers():
            return False
        return bool(changed_settings(self.settings)) or has_codebook(model)

    def describe(
        self, model: TopicModel, groups: Mapping[str, pd.Series], to_code: pd.DataFrame
    ) -> tuple[dict[str, float], dict[str, pd.DataFrame]]:
        """The metrics and the tables. `to_code` has the documents that would teach the model most."""
        record = coding.record(model)
        is_done = is_coded(record)
        order = np.argsort(self._keys)
        order = order[(is_counted(record) & (self._weights > 0))[order]]
        drawn = order[: self._sample_length(is_done[order])]
        tally = Tally(record, np.isin(np.arange(len(is_done)), drawn), self._weights, self.settings.population)

        overall = tally.overall().sort_values("share", ascending=False, kind="stable")
        parts = [overall.assign(column="", group="")]
        parts += [tally.by(cells).astype({"group": object}).assign(column=name) for name, cells in groups.items()]
        tables = {"label_shares": pd.concat(parts, ignore_index=True)[["column", "group", *overall]]}
        sample = drawn[is_done[drawn]]
        metrics: dict[str, float] = {
            "coded_at_random": len(sample),
            "coded_otherwise": int(is_done[order].sum()) - len(sample),
            "passed_over": len(drawn) - len(sample),
        }
        if len(sample):
            scores = agreement(record.given[sample] == 1, predicted_codes(model, record, sample))
            tables["label_agreement"] = pd.DataFrame({"label": record.codes} | scores).loc[overall.index]
            metrics["with_no_code"] = int((record.given[sample] == 0).all(axis=1).sum())
            metrics["margin"] = (overall["upper"] - overall["lower"]).max() / 2
        needed = tally.prevalence.texts_needed(self.settings.margin)
        if needed is not None:
            is_reached = metrics.get("margin", 1) <= self.settings.margin
            metrics["more_to_code"] = 0 if is_reached else max(needed - len(sample), metrics["passed_over"], 1)

        waiting = order[~is_done[order]][: max(self.settings.to_check or _TO_CHECK, metrics["passed_over"])].tolist()
        tables[files.TO_CHECK] = self._sheet([*waiting, *sorted(self.answers, key=self._keys.__getitem__)])
        hard = to_code[~to_code.index.isin(waiting)]  # its suggestions mustn't steer the coder of the sample
        tables["to_code"] = hard.join(self._sheet(hard.index.tolist())[["codes", "key"]])
        return metrics, tables

    def _sample_length(self, is_done: np.ndarray) -> int:
        """Gaps are allowed only in a sample that somebody set out to code."""
        length = sample_length(is_done) if self.answers else int(np.cumprod(is_done).sum())
        return length if is_done[:length].sum() >= min(_FEWEST_IN_SAMPLE, len(is_done)) else 0

    def _sheet(self, rows: Sequence[int]) -> pd.DataFrame:
        sheet = checked.sheet(self._corpus, self._keys, rows, self.answers)
        if self._codes is not None and (choices := self._codes.choices()):
            stamps = {is_coded: codebook_stamps.stamp(choices, is_coded) for is_coded in (False, True)}
            sheet["codebook"] = [stamps[row in self.answers] for row in rows]
        return sheet


def has_codebook(model: TopicModel) -> bool:
    """Or several codes to a text. Either way, the model's answer is its codes, and not its topics."""
    found = coding.find(model)
    return found is not None and found.classify is not None and (found.several or any(found.descriptions))


def with_topics_named_apart(model: TopicModel) -> TopicModel:
    """Under a code's bare name, a topic's size and shares would read as other percentages of that code."""
    named = {topic: code for topic, code in _steered_topics(model).items() if model.topic_names_[topic] == code}
    return model.rename_topics({topic: f"words on {code}" for topic, code in named.items()})


def without_second_answers(tables: Mapping[str, pd.DataFrame], model: TopicModel) -> dict[str, pd.DataFrame]:
    """The tables without the counts of predicted codes, and without figures for the codes' topics or their branches."""
    steered = _steered_topics(model)
    if any(name.startswith("level_") for name in tables):
        message = "There are no tables for data.tree_level, since the branches' shares would pass for the codes'."
        warnings.warn(message, MmregWarning, stacklevel=2)
    kept = {name: each for name, each in tables.items() if name not in ("classes", "tree", *files.OF_A_LEVEL)}
    for name in kept.keys() & set(files.BY_COVARIATES):
        kept[name] = kept[name][~kept[name]["topic"].isin(steered)].reset_index(drop=True)
        if kept[name].empty:
            del kept[name]
    if "effects" in tables and "effects" not in kept:
        message = (
            "There is no effects.csv: it is for free topics, and codes steer them all. data.by compares the codes."
        )
        warnings.warn(message, MmregWarning, stacklevel=2)
    if "documents" in kept:
        levels = [level_column(level) for level in range(1, model.tree().nodes.shape[1])]
        kept["documents"] = kept["documents"].drop(columns=[*levels, *(f"{level}_name" for level in levels)])
    if "topics" in kept:
        note = "These counts aren't the code's percentage. That is in label_shares.csv."
        kept["topics"] = kept["topics"].copy()
        kept["topics"].insert(2, "note", np.where(kept["topics"]["topic"].isin(steered), note, ""))
    return kept


def _steered_topics(model: TopicModel) -> dict[int, str]:
    """By topic, the code that steers it, whatever the topic is called now."""
    codes = set(map(name_of, coding.of(model).by_topic.columns))
    names = [each.component_names() for each in model.fitted_regularizers().values()]
    return {topic: name for of_one in names for topic, name in enumerate(of_one) if name in codes}


def _checked_settings(data: Config) -> Checking:
    settings = section(Checking, data)
    if settings.to_check is not None:
        require_whole("data.to_check", settings.to_check, 1)
    if not 0 < settings.margin < 0.5:
        raise InputError(f"data.margin is a share below 0.5, such as 0.03 for ±3 points, not {settings.margin:g}.")
    for name in ("cluster_by", "passage_words"):
        if settings.population and data[name] is not None:
            raise InputError(f"data.population takes the documents as independent, which data.{name} says they aren't.")
    return settings


def _weights(corpus: Corpus, name: str | None) -> np.ndarray:
    if name is None:
        return np.ones(len(corpus))
    cells = column(corpus, name, "data.survey_weights")
    numbers = parse_numbers(cells, corpus.decimal, corpus.semicolons, lambda _: f"The column {name!r}")
    weights = checked_weights(pd.Series(numbers), f"The column {name!r}")
    if not weights.any():
        raise InputError(f"Every weight in the column {name!r} is 0.")
    return weights
