"""Why this score: a supervised model's prediction in parts, and each topic's effect on the target."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, stats
from sklearn.utils.validation import check_is_fitted

from mmreg.data.inputs import Documents
from mmreg.errors import InputError
from mmreg.evaluation.arrays import upper_quantile
from mmreg.topics.inference import NewDocuments
from mmreg.topics.supervised.classes import class_sizes
from mmreg.topics.supervised.model import Supervised, weighted_sums

_TEN_POINTS = 0.1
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

    def __repr__(self) -> str:
        shown = [part for part in self.contributions if part.words or part.share >= _SMALLEST_SHOWN_SHARE]
        rest = [part.amount for part in self.contributions if part not in shown]
        is_class = self.probability is not None
        rows = [(self.baseline, " ", "baseline, the class's frequency" if is_class else "baseline, the mean target")]
        for part in shown:
            words = ", ".join(part.words[:8]) + (", ..." if len(part.words) > 8 else "")
            rows.append((part.amount, "+", f"{part.name} ({part.share:.0%}){': ' if words else ''}{words}"))
        if rest:
            rows.append((sum(rest), "+", f"{len(rest)} other topic{'s' * (len(rest) > 1)}"))
        if self.other_chains:
            rows.append((self.other_chains, "+", "averaging with the other chains"))
        if not np.isclose(self.unclipped, self.prediction, rtol=1e-12, atol=0):
            rows.append((self.unclipped, " ", "before clipping"))
        outcome = f"score for {self.of_class}, whose probability is {self.probability:.1%}" if is_class else None
        rows.append((self.prediction, " ", outcome or "prediction"))
        scale = max(abs(number) for number, _, _ in rows) or 1.0
        decimals = max(0, 3 - int(np.floor(np.log10(scale))))
        numbers = [f"{number:{sign}.{decimals}f}" for number, sign, _ in rows]
        width = max(map(len, numbers))
        lines = [f"{number:>{width}}  {label}" for number, (_, _, label) in zip(numbers, rows, strict=True)]
        return "\n".join([*lines, f"Ignored: {', '.join(self.ignored)}"] if self.ignored else lines)


class LinearInTopics(Supervised):
    """A model whose prediction is a document's proportions times `chain_coefs_`, which a subclass defines."""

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
        is_matrix = getattr(text, "ndim", 1) == 2 or isinstance(text, Documents)
        document = self.read_new(
            text if is_matrix else text.reshape(1, -1) if sparse.issparse(text) else [text], **inputs
        )
        text = (text.X[0] if isinstance(text.X, list) else text.X) if isinstance(text, Documents) else text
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
        return Explanation(
            baseline=baseline,
            contributions=tuple(
                Contribution(k, names[k], float(shares[0][k]), float(amounts[k]), tuple(words[k]))
                for k in np.argsort(-np.abs(amounts), kind="stable").tolist()
            ),
            other_chains=unclipped - float(scores[0]),
            unclipped=unclipped,
            prediction=unclipped if self.has_many_classes() else float(self.clipped(np.array(unclipped))),
            ignored=tuple(self.tokenizer_.ignored(text)) if self.tokenizer_ and not _is_numeric(text) else (),
            of_class=of_class,
            probability=probability,
        )

    def topic_effects(self, level: float = 0.95, *, of_class: Any = None) -> pd.DataFrame:
        """How the prediction changes when a topic gains ten points of share from the others, in proportion to theirs.

        The interval is that of a linear regression of the targets on the training documents' shares. It takes topics
        and shares as given, though both were fitted to these targets, so it can be too narrow. With more than two
        classes, name the one whose score is meant in `of_class`.
        """
        check_is_fitted(self)
        coefs, targets = self._one_response(of_class)
        quantile = upper_quantile(level)
        coef = coefs[0]
        labelled = ~np.isnan(targets)
        shares = self.doc_topics_[labelled]
        targets = targets[labelled]
        n_documents, n_topics = shares.shape
        effects, margins = np.full((2, n_topics), np.nan)
        if n_topics > 1:
            donors = shares.mean(axis=0) * (1 - np.eye(n_topics))
            contrasts = _TEN_POINTS * (np.eye(n_topics) - donors / donors.sum(axis=1, keepdims=True))
            effects = contrasts @ coef
            if (freedom := n_documents - n_topics) > 0 and getattr(self, "fixed_coef", None) is None:
                noise = np.hypot.reduce(targets - shares @ coef) / np.sqrt(freedom)
                # Unpenalized, so that a topic that no document uses gets a wide interval, not a narrow one around zero.
                spreads, directions = np.linalg.eigh(shares.T @ shares)
                leverage = (contrasts @ directions) ** 2 @ (1 / np.maximum(spreads, 1e-14 * spreads.max()))
                margins = stats.t.ppf(quantile, freedom) * noise * np.sqrt(leverage)
        table = pd.DataFrame({"topic": range(n_topics), "name": self.topic_names_, "coef": coef, "effect": effects})
        table = table.assign(effect_low=effects - margins, effect_high=effects + margins)
        return table.take(self.topic_order_).reset_index(drop=True)

    def topic_table(self, n_words: int = 10) -> pd.DataFrame:
        """A row for each topic. With more than two classes, `favors` is the class whose score it raises most."""
        table = super().topic_table(n_words)
        if not self.has_many_classes():
            return table
        sizes = class_sizes(self.targets_, len(self.classes_))
        return table.assign(favors=self.classes_[(self.coef_ - sizes / sizes.sum()).argmax(axis=1)[table["topic"]]])

    def offers(self) -> set[str]:
        return super().offers() - ({"topic_effects"} if self.has_many_classes() else set())  # it would need a class

    def _one_response(self, of_class: Any) -> tuple[np.ndarray, np.ndarray]:
        """(chains × K coefficients, the training targets). With many classes, those of being in this one."""
        if self.has_many_classes():
            column = self._column_of(of_class)
            return self.chain_coefs_[:, :, column], np.where(np.isnan(self.targets_), np.nan, self.targets_ == column)
        if of_class is not None:
            raise InputError("of_class is for a target with more than two classes. Leave it out.")
        return self.chain_coefs_, self.targets_

    def _column_of(self, of_class: Any) -> int:
        if of_class not in (classes := self.classes_.tolist()):
            choices = ", ".join(map(repr, classes[:_MOST_LISTED])) + ", ..." * (len(classes) > _MOST_LISTED)
            raise InputError(f"Each class has its own score. Set of_class to one of {choices}, not {of_class!r}.")
        return classes.index(of_class)

    def _words_by_topic(self, counts: sparse.csr_array, shares: np.ndarray) -> list[list[str]]:
        chances = self.components_[:, counts.indices] * shares[:, None]
        weights = counts.data * chances.max(axis=0) / chances.sum(axis=0)
        words: list[list[str]] = [[] for _ in shares]
        for entry in np.argsort(-weights, kind="stable"):
            words[chances[:, entry].argmax()].append(self.vocabulary_[counts.indices[entry]])
        return words


def _is_numeric(text: Any) -> bool:
    return sparse.issparse(text) or np.asarray(text).dtype.kind in "biuf"
