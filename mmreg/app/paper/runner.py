"""Scores the planned runs fold by fold, and keeps each score in a file named after all that decides it."""

import hashlib
import json
import time
import warnings
from collections.abc import Iterator
from functools import cached_property
from importlib.metadata import version
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import is_regressor

from mmreg.app import build, files
from mmreg.app.options import Config
from mmreg.app.paper.corpora import Reviews
from mmreg.app.paper.plans import Plan
from mmreg.app.terminal import console
from mmreg.errors import MmregWarning
from mmreg.evaluation import prediction, topics
from mmreg.evaluation.perplexity import perplexity
from mmreg.evaluation.splits import document_folds
from mmreg.models.words_and_topics import WordsAndTopics
from mmreg.plugins.registry import Registry


class Split:
    """One fold's counts, made once for all the runs that tokenize alike."""

    def __init__(self, reviews: Reviews, tokenizer: Any, evaluation: Config, fold: int) -> None:
        self.reviews, self.tokenizer, self._evaluation, self._fold = reviews, tokenizer, evaluation, fold

    @cached_property
    def held_out(self) -> np.ndarray:
        n_folds, seed = self._evaluation["folds"], self._evaluation["seed"]
        if n_folds == 0:
            return np.zeros(len(self.reviews.documents), bool)
        return document_folds(self.reviews.documents, 5 if n_folds == 1 else n_folds, seed) == self._fold

    @cached_property
    def train(self) -> Any:
        return self.tokenizer.fit_transform([self.reviews.documents[row] for row in np.flatnonzero(~self.held_out)])

    @cached_property
    def test(self) -> Any:
        return self.tokenizer.transform([self.reviews.documents[row] for row in np.flatnonzero(self.held_out)])

    @cached_property
    def baselines(self) -> dict[str, float]:
        known, truth = self.reviews.targets[~self.held_out], self.reviews.targets[self.held_out]
        ridge = prediction.ridge_on_tfidf(self.train, known, self.test)
        return {"ridge_mse": prediction.mse(truth, ridge), "mean_mse": prediction.mean_baseline_mse(known, truth)}


class Runner:
    def __init__(self, registry: Registry, folder: Path) -> None:
        self._registry, self._folder = registry, folder
        self.fitted = self.reused = 0
        folder.mkdir(parents=True, exist_ok=True)

    def scores(self, corpus: str, reviews: Reviews, plans: list[Plan]) -> Iterator[Config]:
        """A row for each plan and fold."""
        data = _digest([reviews.documents, reviews.targets.tolist()])
        for _, group in groupby(sorted(plans, key=_splitting), _splitting):
            alike = list(group)
            evaluation = alike[0].config["evaluation"]
            tokenizer = build.build_model(alike[0].config, self._registry).new_tokenizer()
            if not isinstance(reviews.documents[0], str):
                tokenizer.set_params(bind_negations=False, bigrams=False)
            for fold in range(max(evaluation["folds"], 1)):
                split = Split(reviews, tokenizer, evaluation, fold)
                for plan in alike:
                    row = {"experiment": plan.experiment, "recipe": plan.recipe, "corpus": corpus, "fold": fold}
                    row |= _setting(plan.config)
                    key: Config = {"version": version("mmreg"), "data": data, "fold": fold} | plan.config
                    yield row | self._kept_or_scored(key, split, row)

    def _kept_or_scored(self, key: Config, split: Split, row: Config) -> dict[str, float]:
        path = self._folder / f"{_digest(key)}.json"
        if path.exists():
            self.reused += 1
            return json.loads(path.read_text("utf-8"))["scores"]
        started = time.process_time()
        with warnings.catch_warnings(action="ignore", category=MmregWarning):
            scores = _score(build.build_model(key, self._registry), split)
        scores["cpu_seconds"] = time.process_time() - started
        with files.replacing(path) as stream:
            json.dump(key | {"scores": scores}, stream, indent=2)
        self.fitted += 1
        line = "{experiment} {recipe} {corpus} K={n_components} {setting}, fold {fold}".format(**row)
        console.print(f"{line}: {scores['cpu_seconds']:.1f} s", style="dim")
        return scores


def _score(model: Any, split: Split) -> dict[str, float]:
    train, targets, held_out = split.train, split.reviews.targets, split.held_out
    scores = {"documents": train.shape[0], "words": train.shape[1], "tokens": int(train.sum())}
    if not held_out.any():
        return scores
    model.set_params(trace_every=0).fit(train, targets[~held_out], vocabulary=split.tokenizer.vocabulary_)
    if is_regressor(model):
        scores |= {"mse": prediction.mse(targets[held_out], model.predict(split.test))} | split.baselines
    if not isinstance(model, WordsAndTopics):  # of which Table 3 asks only the MSE
        scores |= {f"{axis}_entropy": bits for axis, bits in model.entropy_.items()} | {
            "perplexity": model.perplexity(split.test),
            "fitted_perplexity": perplexity(split.test, model.transform(split.test), model.components_),
            "npmi": topics.npmi(model.components_, train).mean(),
        }
    return scores


def _setting(config: Config) -> Config:
    regularizers = [f"{name} {values['variance']}" for name, values in config["regularizer"].items()]
    plain = "words alone" if config["model"].get("topic_weight") == 0 else "none"
    return {"n_components": config["model"]["n_components"], "setting": " + ".join(regularizers) or plain}


def _splitting(plan: Plan) -> str:
    # The model has a say in how words are counted.
    return json.dumps([plan.config["evaluation"], plan.config["tokenizer"], plan.config["model"]["name"]])


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]
