"""Why this score: a supervised model's prediction in parts, and each topic's effect on the target."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, cast

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from mmreg.data.inputs import Column, Documents, TrainingRows, require_same_order
from mmreg.errors import InputError
from mmreg.estimator.data import Data
from mmreg.estimator.model import Trials
from mmreg.evaluation.arrays import upper_quantile
from mmreg.evaluation.copies import numbered
from mmreg.evaluation.units import joined
from mmreg.topics.inference import NewDocuments
from mmreg.topics.supervised import effects
from mmreg.topics.supervised.model import Supervised, weighted_sums

_MOST_BLIND_SWEEPS = 150
_MOST_SHOWN_WORDS = 8
_SMALLEST_SHOWN_SHARE = 0.05
_MOST_LISTED = 10


@dataclass(frozen=True)
class Contribution:
    topic: int
    name: str
    share: float
    """Of this document. The prior gives every topic a little."""
    amount: float
    """share × (the topic's coefficient − the baseline), in the target's units."""
    words: tuple[str, ...]
    """The document's words whose likeliest topic this is, weightiest first."""


@dataclass(frozen=True, repr=False)
class Explanation:
    """baseline + the contributions' amounts + other_chains = unclipped."""

    baseline: float
    """The mean of the training targets."""
    contributions: tuple[Contribution, ...]
    """One for every topic of the best chain, the largest in size first."""
    other_chains: float
    """What averaging with the other chains adds. Their topics differ, so it has no parts."""
    unclipped: float
    prediction: float
    """After clipping. Named classes count as 0 and 1, in the order of `classes_`."""
    ignored: tuple[str, ...]
    """Stop words, and words outside the vocabulary."""
    of_class: Any = None
    """With more than two classes: the one whose score this is. It counts as 1, and all the others as 0."""
    probability: float | None = None
    """With more than two classes: that class's probability, which depends on the others' scores too."""
    unknown: tuple[str, ...] = ()
    """Those of the `ignored` words that are outside the vocabulary. The prediction misses whatever they say."""

    @property
    def stop_words(self) -> tuple[str, ...]:
        return tuple(word for word in self.ignored if word not in self.unknown)

    def __repr__(self) -> str:
        rows = self._rows()
        largest = max(abs(number) for number, _, _ in rows) or 1.0
        decimals = max(0, 3 - int(np.floor(np.log10(largest))))
        numbers = [f"{number:{sign}.{decimals}f}" for number, sign, _ in rows]
        width = max(map(len, numbers))
        lines = [f"{number:>{width}}  {label}" for number, (_, _, label) in zip(numbers, rows, strict=True)]
        if self.unknown:
            lines.append(f"Unknown to the model: {', '.join(self.unknown)}")
        if self.stop_words:
            lines.append(f"Ignored: {', '.join(self.stop_words)}")
        return "\n".join(lines)

    def _rows(self) -> list[tuple[float, str, str]]:
        """For each printed line: its number, the format of that number's sign, and its label."""
        baseline = "baseline, the mean target"
        outcome = "prediction"
        if self.probability is not None:
            baseline = "baseline, the class's frequency"
            outcome = f"score for {self.of_class}, whose probability is {self.probability:.1%}"
        shown = [part for part in self.contributions if part.words or part.share >= _SMALLEST_SHOWN_SHARE]
        rest = [part.amount for part in self.contributions if part not in shown]
        rows = [(self.baseline, " ", baseline)]
        rows += [(part.amount, "+", _label_of(part)) for part in shown]
        if rest:
            rows.append((sum(rest), "+", f"{len(rest)} other topics" if len(rest) > 1 else "1 other topic"))
        if self.other_chains:
            rows.append((self.other_chains, "+", "averaging with the other chains"))
        if not np.isclose(self.unclipped, self.prediction, rtol=1e-12, atol=0):
            rows.append((self.unclipped, " ", "before clipping"))
        rows.append((self.prediction, " ", outcome))
        return rows


def _label_of(part: Contribution) -> str:
    label = f"{part.name} ({part.share:.0%})"
    return f"{label}: {_first_few(part.words, _MOST_SHOWN_WORDS)}" if part.words else label


def _first_few(items: Sequence[str], most: int) -> str:
    listed = ", ".join(items[:most])
    return f"{listed}, ..." if len(items) > most else listed


class LinearInTopics(Supervised):
    """A model whose prediction is a document's proportions times `chain_coefs_`, which a subclass defines."""

    # What `topic_effects` needs. Annotations would make these settings.
    _blind_run = cast(effects.BlindRun | None, None)
    """Files and pickles hold its result, as `blind_shares_` and `blind_likeness_`."""
    units_ = None
    """The fit's `independent_units`."""
    clusters_ = None
    """A number for each training document, from `cluster_by`."""
    past_blind_ = None
    """After an update, the `effects.Rows` of the earlier documents."""

    _unsaved_state = (*Supervised._unsaved_state, "_blind_run")

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if self._blind_run:
            state["blind_shares_"], state["blind_likeness_"] = self._blind_run.result()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        if "blind_shares_" in state:
            blind = effects.Blind(state.pop("blind_shares_"), state.pop("blind_likeness_"))
            self._blind_run = effects.BlindRun(blind)
        super().__setstate__(state)

    @property
    def coef_(self) -> np.ndarray:
        """η: the prediction for a document wholly of each topic. Topics × classes, with more than two of those."""
        return self.chain_coefs_[0]

    def unclipped(self, documents: NewDocuments) -> np.ndarray:
        chains = zip(self.chains_, self.chain_coefs_, strict=True)
        scores = [weighted_sums(self.infer(documents, chain), coef) for chain, coef in chains]
        return np.asarray(sum(scores)) / len(scores)

    def explain(self, text: Any, *, of_class: Any = None, **inputs: Any) -> Explanation:
        """One document's prediction in parts: the baseline, and each topic's contribution with its words.

        `text` is in any form that `predict` takes a list of. Each of `inputs` has one row. With more than two
        classes, it explains the score of `of_class`, by default the predicted one.
        """
        document = self.read_new(_as_batch(text), **inputs)
        if isinstance(text, Documents):
            text = text.X[0] if isinstance(text.X, list) else text.X
        counts = document.counts
        probability = None
        if counts.shape[0] != 1:
            raise InputError(f"explain takes one document, not {counts.shape[0]:,}.")
        if self.has_many_classes():
            [chances] = self.predict_proba(document)
            column = int(chances.argmax()) if of_class is None else self._column_of(of_class)
            of_class = self.classes_[column].item()
            probability = float(chances[column])
        coefs, targets = self._one_response(of_class)
        shares = [self.infer(document, chain)[0] for chain in self.chains_]
        scores = [(chain_shares * chain_coefs).sum() for chain_shares, chain_coefs in zip(shares, coefs, strict=True)]
        baseline = float(np.nanmean(targets))
        unclipped = float(sum(scores) / len(scores))
        amounts = shares[0] * (coefs[0] - baseline)
        names = self.topic_names_
        words = self._words_by_topic(counts, shares[0])
        tokenizer = None if _is_numeric(text) else self.tokenizer_
        return Explanation(
            baseline=baseline,
            contributions=tuple(
                Contribution(k, names[k], float(shares[0][k]), float(amounts[k]), tuple(words[k]))
                for k in np.argsort(-np.abs(amounts), kind="stable").tolist()
            ),
            other_chains=unclipped - float(scores[0]),
            unclipped=unclipped,
            prediction=unclipped if self.has_many_classes() else float(self.clipped(np.array(unclipped))),
            ignored=tuple(tokenizer.ignored(text)) if tokenizer else (),
            unknown=tuple(tokenizer.unseen(text)) if tokenizer else (),
            of_class=of_class,
            probability=probability,
        )

    def topic_effects(self, level: float = 0.95, *, of_class: Any = None) -> pd.DataFrame:
        """How the target changes when a topic gains ten points of share from the others, in proportion to theirs.

        The effect and its interval come from shares that were sampled again without the targets. Where there are none
        for a topic, the effect is the change in the model's own prediction, with no interval. With more than two
        classes, name the one whose score is meant in `of_class`.
        """
        check_is_fitted(self)
        upper_quantile(level)  # refuses a bad level, even where no interval needs it
        coefs, targets = self._one_response(of_class)
        n_topics = coefs.shape[1]
        changes = np.full(n_topics, np.nan)
        margins = np.full(n_topics, np.nan)
        if n_topics > 1:
            changes = effects.ten_points(self.doc_topics_[~np.isnan(targets)].mean(axis=0)) @ coefs[0]
        rows = self._blind_rows()
        if self._blind_run and rows is not None and n_topics > 1:
            response = rows.targets == self._column_of(of_class) if self.has_many_classes() else rows.targets
            measured, margins = effects.measure(rows, response.astype(float), level)
            margins[self._blind_run.result().likeness < effects.LEAST_LIKENESS] = np.nan
            changes = np.where(np.isnan(margins), changes, measured)
        table = pd.DataFrame({"topic": range(n_topics), "name": self.topic_names_, "coef": coefs[0], "effect": changes})
        table = table.assign(effect_low=changes - margins, effect_high=changes + margins)
        return table.take(self.topic_order_).reset_index(drop=True)

    def read(self, X: Any, y: Any, keywords: Mapping[str, Any]) -> Data:
        """Also takes `cluster_by`, a value for each document that those which aren't independent share."""
        others = dict(keywords)
        clusters = others.pop("cluster_by", None)
        require_same_order(X, {"cluster_by": clusters})
        data = super().read(X, y, others)
        if clusters is not None:
            cells = Column("cluster_by").check(clusters, data.n_rows, "document", TrainingRows(np.zeros(0), 0))
            self.clusters_ = numbered(None if pd.isna(cell) else cell for cell in cells)
        return data

    def independent_units(self, data: Data, trials: Trials) -> np.ndarray:
        """A number for each training document, which its copies, its near-copies and its cluster share."""
        if self.units_ is None:
            copies = trials.runner.copies(data)
            self.units_ = copies if self.clusters_ is None else joined(self.clusters_, copies)
        return self.units_

    def without_targets(self, data: Data) -> Data | None:
        """For a model's author: data on which `posterior` ignores the targets. With None, effects have no intervals."""
        return None

    def follow_up(self, data: Data, trials: Trials) -> None:
        """Plan the run that `topic_effects` needs. Regularizers are left out, as they may have seen the target."""
        blind_data = self.without_targets(data)
        if blind_data is None or self.n_components == 1:
            return
        # A trial has half the model's sweeps.
        plain = copy.copy(self).set_params(regularizers=(), n_sweeps=min(self.n_sweeps, 2 * _MOST_BLIND_SWEEPS))
        plain.regularizer_state_ = {}

        def sample() -> effects.Blind:
            start = effects.starting_from(blind_data, plain.components_, plain.topic_sizes_)
            chain = replace(trials, model=plain).run(start)
            return effects.matched_shares(plain.components_, chain)

        self._blind_run = effects.BlindRun(sample if trials.runner.outlasts_the_fit else sample())
        self.independent_units(data, trials)  # sets `units_` while the words are at hand

    def carry_over(self, earlier: Self, moves: np.ndarray, past_weight: float | None) -> None:
        super().carry_over(earlier, moves, past_weight)
        past = None
        if past_weight is None:
            self.clusters_ = earlier.clusters_
            past = earlier._past_rows()
        elif past_weight and (rows := earlier._blind_rows()):
            past = rows.as_past(past_weight)
        if past:
            self.past_blind_ = past._replace(shares=(past.shares @ moves).astype(np.float32))._asdict()

    def finish_merge(self, earlier: Self, moves: np.ndarray) -> bool:
        if earlier._blind_run:
            self._blind_run = effects.BlindRun(earlier._blind_run.result().merged(moves))
        return super().finish_merge(earlier, moves)

    def _blind_rows(self) -> effects.Rows | None:
        if self._blind_run is None or self.units_ is None:
            return None
        labelled = ~np.isnan(self.targets_)
        rows = effects.Rows(
            shares=self._blind_run.result().shares[labelled],
            targets=self.targets_[labelled],
            classes=self.predicted_classes(),
            units=self.units_[labelled],
            weights=np.ones(labelled.sum()),
        )
        past = self._past_rows()
        return past.then(rows) if past else rows

    def _past_rows(self) -> effects.Rows | None:
        return effects.Rows(**self.past_blind_) if self.past_blind_ else None

    def topic_table(self, n_words: int = 10) -> pd.DataFrame:
        """A row for each topic. With more than two classes, `favors` is the class whose score it raises most."""
        table = super().topic_table(n_words)
        if not self.has_many_classes():
            return table
        sizes = self.class_sizes()
        favored = self.classes_[(self.coef_ - sizes / sizes.sum()).argmax(axis=1)]
        return table.assign(favors=favored[table["topic"]])

    def offers(self) -> set[str]:
        offered = super().offers()
        if self.has_many_classes():
            offered.discard("topic_effects")  # it would need a class
        return offered

    def _one_response(self, of_class: Any) -> tuple[np.ndarray, np.ndarray]:
        """(chains × K coefficients, the training targets). With many classes, those of being in this one."""
        if self.has_many_classes():
            column = self._column_of(of_class)
            return self.chain_coefs_[:, :, column], np.where(np.isnan(self.targets_), np.nan, self.targets_ == column)
        if of_class is not None:
            raise InputError("of_class is for a target with more than two classes. Leave it out.")
        return self.chain_coefs_, self.targets_

    def _column_of(self, of_class: Any) -> int:
        classes = self.classes_.tolist()
        if of_class not in classes:
            choices = _first_few([repr(each) for each in classes], _MOST_LISTED)
            raise InputError(f"Each class has its own score. Set of_class to one of {choices}, not {of_class!r}.")
        return classes.index(of_class)

    def _words_by_topic(self, counts: sparse.csr_array, shares: np.ndarray) -> list[list[str]]:
        chances = self.components_[:, counts.indices] * shares[:, None]
        weights = counts.data * chances.max(axis=0) / chances.sum(axis=0)
        words: list[list[str]] = [[] for _ in shares]
        for entry in np.argsort(-weights, kind="stable"):
            words[chances[:, entry].argmax()].append(self.vocabulary_[counts.indices[entry]])
        return words


def _as_batch(text: Any) -> Any:
    """One document in a form that `read_new` takes."""
    if getattr(text, "ndim", 1) == 2 or isinstance(text, Documents):
        return text
    return text.reshape(1, -1) if sparse.issparse(text) else [text]


def _is_numeric(text: Any) -> bool:
    return sparse.issparse(text) or np.asarray(text).dtype.kind in "biuf"
