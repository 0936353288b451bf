"""task=predict: scores a new file with a saved model, a batch at a time."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd
from scipy import sparse

from mmreg.app import files, recipes, report, run_folder, sharing
from mmreg.app.columns import matching_rows
from mmreg.app.config import Config
from mmreg.app.datasets.covariates import Analysis
from mmreg.app.datasets.document_tables import new_rows
from mmreg.app.datasets.documents import named_columns
from mmreg.app.datasets.graphs import graph_file
from mmreg.app.datasets.inputs import InputFiles
from mmreg.app.datasets.passages import in_passages
from mmreg.app.datasets.percentages import has_codebook, without_second_answers
from mmreg.app.datasets.reading import corpus_file
from mmreg.app.datasets.word_columns import in_model_words
from mmreg.app.manifest import Kind
from mmreg.app.parent import load_model
from mmreg.app.rarities import SmallGroups
from mmreg.app.request import Request
from mmreg.app.summary import show_covariates, show_id_hint, show_start, shown_path
from mmreg.app.terminal import console, facts, show_places, show_warnings
from mmreg.data.corpus import Corpus
from mmreg.data.inputs import Documents, Vectors
from mmreg.data.readers.edge_lists import listed_pairs
from mmreg.data.readers.files import existing
from mmreg.data.readers.node_tables import node_key, read_node_table
from mmreg.errors import InputError
from mmreg.graphs.model import GraphModel
from mmreg.settings import is_auto, require_whole
from mmreg.topics.model import TopicModel
from mmreg.topics.themes.assignment import Assignment

_FEWEST_WITH_VECTORS = 500  # rows in a batch, since a few can't show that their vectors are in the wrong order
Batches = Iterator[tuple[pd.DataFrame, dict[str, int]]]
"""For each batch, its rows of predictions.csv and the counts to add to the totals that are shown."""


def predict(request: Request) -> None:
    """Score data.path, a file of documents or of node pairs, with load=<model.npz or runs:/ID>."""
    require_whole("batch_size", request.command.batch_size, 1)
    source = existing(request.config["data"]["path"], "data.path")
    model = load_model(request)
    show_start(f"{model.name} K={model.n_components_}", f"Scoring {source.absolute().name}")
    if model.reads != "graph":
        request = replace(
            request, config=request.config | {"data": recipes.for_prediction(request, cast(TopicModel, model))}
        )
    analysis = None if model.reads == "graph" else _NewAnalysis(request, cast(TopicModel, model))
    score: Callable[..., Batches] = partial(_score_documents, analysis=analysis) if analysis else _score_pairs
    outputs = [files.PREDICTIONS, *(analysis.outputs() if analysis else [])]
    with run_folder.claimed(request.folder, outputs, request.input_files()) as claim:
        if len(outputs) > 1 and claim.manifest.names_of(Kind.FIT):
            raise InputError(f"The new tables would mix with the fit's in {request.folder}. Set hydra.run.dir.")
        _write_predictions(score(model, request.config, request.command.batch_size), claim.draft, source)
        if analysis:
            analysis.write(claim.draft)
        others = [name for name in claim.publish(Kind.PREDICTION) if name != files.PREDICTIONS]
    show_warnings(request.warnings)
    places = {"File": shown_path(request.folder / files.PREDICTIONS)}
    if others:
        places["Beside it"] = ", ".join(others)
    show_places(places)


def _write_predictions(batches: Batches, folder: Path, source: Path) -> None:
    totals = Counter[str]()
    with console.status("Scoring") as status, files.replacing(folder / files.PREDICTIONS) as stream:
        for rows, tallies in batches:
            files.write_rows(rows, stream, header=not totals)
            totals.update({"Rows": len(rows)} | tallies)
            status.update(f"Scored {totals['Rows']:,} rows")
    if not totals:
        raise InputError(f"{source} has no row to score. Check data.where and data.header.")
    facts({name: f"{total:,}" for name, total in totals.items()})


class _NewAnalysis:
    """`data.by` and `data.formula` on the new documents. They need every batch's counts and shares at once."""

    def __init__(self, request: Request, model: TopicModel) -> None:
        self._model = model
        self._analysis = Analysis(request.config, model, are_new=True)
        self._withholds = model.recipe_.sharing.get("texts") is False
        self._groups = SmallGroups(request.config)
        self._counts: list[sparse.csr_array] = []
        self._shares: list[np.ndarray] = []
        self._assignments: list[Assignment] = []

    def outputs(self) -> list[str]:
        return files.of_tables(files.BY_COVARIATES) if self._analysis.is_wanted else []

    def add(self, batch: Corpus, counts: sparse.csr_array, shares: np.ndarray, assignment: Assignment) -> None:
        self._analysis.collect(batch)
        if self._withholds:
            self._groups.collect(batch)
        if self._analysis.is_wanted:
            self._counts.append(counts)
            self._shares.append(shares)
            self._assignments.append(assignment)

    def write(self, folder: Path) -> None:
        self._analysis.check()
        if not self._analysis.is_wanted:
            return
        tables = self._analysis.tables(self._model, sparse.vstack(self._counts, "csr"), np.concatenate(self._shares))
        if "predict_labels" not in self._model.offers():  # the themes' counts would pass for the codes'
            assignment = Assignment(*map(np.concatenate, zip(*self._assignments, strict=True)))
            tables |= self._analysis.theme_counts(self._model, assignment)
        elif has_codebook(self._model):
            tables = without_second_answers(tables, self._model)
        if self._withholds:
            tables = sharing.safe_summaries(tables, self._groups, self._model)
        for name, table in tables.items():
            files.write_table(table, folder / f"{name}.csv")
        report.draw(tables, folder)
        show_covariates(tables)


def _score_documents(model: TopicModel, config: Config, size: int, analysis: _NewAnalysis) -> Batches:
    inputs = InputFiles(config["data"], model.all_inputs(), fitted=model)
    source = corpus_file(config, inputs)
    where = config["data"]["where"]
    if any(isinstance(kind, Vectors) and config["data"].get(name) for name, kind in model.all_inputs().items()):
        size = max(size, _FEWEST_WITH_VECTORS)
    for number, read in enumerate(map(inputs.join, source.batches(size))):
        if number == 0:
            show_id_hint(read)
        rows = np.ones(len(read), bool) if where is None else matching_rows(read, where)
        given = Documents(read.documents, **inputs.read(read))[rows]
        if not rows.any():
            continue
        batch = in_model_words(read.take(rows), source, model)
        batch, given = in_passages(batch, given, config["data"]["passage_words"])
        counts, unseen = _count(model, batch)
        documents = model.inference().read(counts, given, {}, unseen)
        tokens = documents.counts.sum(axis=1)
        kept = named_columns(batch, config["data"]["keep"], "data.keep")
        tallies = {
            "Known tokens": int(tokens.sum()),
            "Unseen tokens, skipped": int(unseen.sum()),
            "Rows with no known word": int((tokens == 0).sum()),
        }
        scored, shares = new_rows(model, batch, documents, kept)
        topics = scored["topic"].to_numpy(int, na_value=-1)
        is_blank = ~documents.content(None).says_something
        assignment = Assignment(topics, shares.max(axis=1), scored["typicality"].to_numpy(), is_blank)
        analysis.add(batch, documents.counts, shares, assignment)
        tallies["Blanks and non-answers"] = assignment.n_blanks
        yield scored, tallies | {"Other rows that fit no topic": assignment.n_strays}
    inputs.finish()


def _count(model: TopicModel, batch: Corpus) -> tuple[sparse.csr_array, np.ndarray]:
    """The counts over the model's vocabulary, and each row's number of tokens outside it."""
    if not isinstance(batch.documents, list):
        counts = batch.documents[:, : len(model.vocabulary_)]
        return counts, batch.documents.sum(axis=1) - counts.sum(axis=1)
    if model.tokenizer_ is None:
        raise InputError(f"This model was fitted on counts, and {batch.name} holds texts. Give it counts.")
    return model.inference().words.count_with_unseen(batch.documents)


def _score_pairs(model: GraphModel, config: Config, size: int) -> Batches:
    if "score_pairs" not in model.offers():
        raise InputError(f"{model.name} doesn't score links.")
    source = graph_file(config)
    nodes = {str(node): node for node in model.nodes_}
    if source.which_network is not None or not is_auto(source.missing_weights):
        raise InputError("data.which_network and data.missing_weights don't apply to a list of pairs to score.")
    path = existing(source.path, "data.path")
    table = read_node_table(path, source.encoding, source.delimiter, source.comments, source.quote)
    listed = listed_pairs(path, table, source.header, nodes)
    for name in set(listed.ravel()) - nodes.keys():
        if node_key(name) in nodes:
            nodes[name] = nodes[node_key(name)]
    for start in range(0, len(listed), size):
        pairs = listed[start : start + size]
        known = np.array([one in nodes and other in nodes for one, other in pairs])
        scores = np.full(len(pairs), np.nan)
        if known.any():
            scores[known] = model.score_pairs([(nodes[one], nodes[other]) for one, other in pairs[known]])
        rows = pd.DataFrame({"source": pairs[:, 0], "target": pairs[:, 1], "score": scores})
        yield rows, {"With an unknown node, so no score": int((~known).sum())}
