"""Plans the runs that conf/experiment asks for, and scores them fold by fold.

Each fold's scores are kept in a file named by a hash of its data and settings, so a restart skips what is done.
"""

import json
import time
import warnings
from collections.abc import Iterator
from functools import cached_property
from importlib.metadata import version
from itertools import groupby, product
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
from hydra import compose
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import OmegaConf
from scipy import sparse

from mmreg.app import files
from mmreg.app.config import Config, Evaluation, build_model, section
from mmreg.app.datasets.copies import copy_keys
from mmreg.app.datasets.document_scores import perplexities
from mmreg.app.datasets.documents import held_out_masks
from mmreg.app.studies.paper.corpora import Reviews
from mmreg.app.terminal import console
from mmreg.data.corpus import Corpus
from mmreg.data.tokenizer import Tokenizer
from mmreg.errors import MmregWarning
from mmreg.estimator.registry import Registry
from mmreg.evaluation import prediction, topics
from mmreg.evaluation.perplexity import perplexity
from mmreg.topics.model import TopicModel, needs_target

_SECTIONS = ("model", "regularizer", "tokenizer", "evaluation")
_QUICK_SWEEPS = 15
_QUICK_FOLDS = 2
_QUICK_COMPONENTS = "5,10"


class Plan(NamedTuple):
    experiment: str
    preset: str
    """Whose settings the model has: the "paper"'s likely ones, or our "defaults"."""
    config: Config


def plans_of(experiment: str, preset: str, quick: bool) -> list[Plan]:
    chosen = [f"+experiment={experiment}"]
    if preset == "paper":
        chosen.append("model=paper_words_and_topics" if experiment == "table3" else "model=paper_slda")
    whole = compose("config", chosen, return_hydra_config=True)
    varied = dict(whole.hydra.sweeper.params or {})
    if quick:
        chosen += [f"model.n_sweeps={_QUICK_SWEEPS}", f"evaluation.folds={min(whole.evaluation.folds, _QUICK_FOLDS)}"]
        if "model.n_components" in varied:
            varied["model.n_components"] = _QUICK_COMPONENTS
    overrides = OverridesParser.create().parse_overrides([f"{key}={values}" for key, values in varied.items()])
    choices = ([f"{each.key_or_group}={value}" for value in each.sweep_string_iterator()] for each in overrides)
    jobs = list(product(*choices))
    if experiment == "table3":
        jobs.insert(0, ("model.topic_weight=0",))
    configs: list[Any] = [OmegaConf.to_container(compose("config", [*chosen, *job]), resolve=True) for job in jobs]
    return [Plan(experiment, preset, {name: config[name] for name in _SECTIONS}) for config in configs]


class CountedFold:
    """One fold's counts and baselines. They are computed on first use, and shared by the runs that tokenize alike."""

    def __init__(self, reviews: Reviews, tokenizer: Tokenizer, held_out: np.ndarray) -> None:
        self.reviews = reviews
        self.tokenizer = tokenizer
        self.held_out = held_out

    @cached_property
    def train(self) -> sparse.csr_array:
        return self.tokenizer.fit_transform([self.reviews.documents[row] for row in np.flatnonzero(~self.held_out)])

    @cached_property
    def test(self) -> sparse.csr_array:
        return self.tokenizer.transform([self.reviews.documents[row] for row in np.flatnonzero(self.held_out)])

    @cached_property
    def baselines(self) -> dict[str, float]:
        known = self.reviews.targets[~self.held_out]
        truth = self.reviews.targets[self.held_out]
        ridge = prediction.ridge_on_tfidf(self.train, known, self.test)
        return {"ridge_mse": prediction.mse(truth, ridge), "mean_mse": prediction.mean_baseline_mse(known, truth)}


class Runner:
    def __init__(self, registry: Registry, folder: Path) -> None:
        self._registry = registry
        self._folder = folder
        self.fitted = 0
        self.reused = 0
        folder.mkdir(parents=True, exist_ok=True)

    def scores(self, corpus: str, reviews: Reviews, plans: list[Plan]) -> Iterator[Config]:
        """A row for each plan and fold."""
        data = _digest([reviews.documents, reviews.targets.tolist()])
        for _, group in groupby(sorted(plans, key=_splitting), _splitting):
            alike = list(group)
            for fold, split in enumerate(self._splits(reviews, alike[0].config)):
                for plan in alike:
                    row = {"experiment": plan.experiment, "recipe": plan.preset, "corpus": corpus, "fold": fold}
                    row |= _setting(plan.config)
                    key: Config = {"version": version("mmreg"), "data": data, "fold": fold} | plan.config
                    yield row | self._cached_scores(key, split, row)

    def _splits(self, reviews: Reviews, config: Config) -> Iterator[CountedFold]:
        """The config's folds. With none, one split that holds nothing out."""
        evaluation = section(Evaluation, config["evaluation"])
        tokenizer = cast(TopicModel, build_model(config, self._registry)).tokenizer_for(None)
        if not isinstance(reviews.documents[0], str):  # the order of the words is lost
            tokenizer.set_params(bind_negations=False, bigrams=False)
        corpus = Corpus([str(row) for row in range(len(reviews.documents))], reviews.documents)
        masks = held_out_masks(copy_keys(corpus, is_cut=False), evaluation) if evaluation.folds else []
        for mask in masks or [np.zeros(len(reviews.documents), bool)]:
            yield CountedFold(reviews, tokenizer, mask)

    def _cached_scores(self, key: Config, split: CountedFold, row: Config) -> dict[str, float]:
        path = self._folder / f"{_digest(key)}.json"
        if path.exists():
            self.reused += 1
            return json.loads(path.read_text("utf-8"))["scores"]
        started = time.process_time()
        with warnings.catch_warnings(action="ignore", category=MmregWarning):
            model = cast(TopicModel, build_model(key, self._registry))
            scores = _score(model, split, only_mse=row["experiment"] == "table3")
        scores["cpu_seconds"] = time.process_time() - started
        with files.replacing(path) as stream:
            json.dump(key | {"scores": scores}, stream, indent=2)
        self.fitted += 1
        line = "{experiment} {recipe} {corpus} K={n_components} {setting}, fold {fold}".format(**row)
        console.print(f"{line}: {scores['cpu_seconds']:.1f} s", style="dim")
        return scores


def _score(model: TopicModel, split: CountedFold, only_mse: bool) -> dict[str, float]:
    train = split.train
    targets = split.reviews.targets
    held_out = split.held_out
    scores = {"documents": train.shape[0], "words": train.shape[1], "tokens": int(train.sum())}
    if not held_out.any():
        return scores
    model.set_params(trace_every=0).fit(train, targets[~held_out], vocabulary=split.tokenizer.vocabulary_)
    if needs_target(model):
        scores |= {"mse": prediction.mse(targets[held_out], model.predict(split.test))} | split.baselines
    if not only_mse:
        scores |= {f"{axis}_entropy": bits for axis, bits in model.entropy_.items()}
        test = model.read_new(split.test)
        scores |= perplexities(model, test)
        scores["fitted_perplexity"] = perplexity(test.counts, model.transform(test), model.components_)
        scores["npmi"] = topics.npmi(model.components_, train).mean()
    return scores


def _setting(config: Config) -> Config:
    regularizers = [f"{name} {values['variance']}" for name, values in config["regularizer"].items()]
    plain = "words alone" if config["model"].get("topic_weight") == 0 else "none"
    return {"n_components": config["model"]["n_components"], "setting": " + ".join(regularizers) or plain}


def _splitting(plan: Plan) -> str:
    """Plans with the same value can share their counts. The model matters, since it can change the tokenizer."""
    return json.dumps([plan.config["evaluation"], plan.config["tokenizer"], plan.config["model"]["name"]])


def _digest(value: Any) -> str:
    return files.short_hash(json.dumps(value, sort_keys=True))
