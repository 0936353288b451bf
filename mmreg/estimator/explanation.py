"""Why this score: a supervised model's prediction in parts, and each topic's effect on the target."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, stats
from sklearn.utils.validation import check_is_fitted

from mmreg.data.inputs import Documents
from mmreg.errors import InputError
from mmreg.estimator.supervised import Supervised
from mmreg.estimator.topic_model import NewDocuments
from mmreg.evaluation.arrays import upper_quantile

_TEN_POINTS = 0.1
_SMALLEST_SHOWN_SHARE = 0.05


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

    def __repr__(self) -> str:
        shown = [part for part in self.contributions if part.words or part.share >= _SMALLEST_SHOWN_SHARE]
        rest = [part.amount for part in self.contributions if part not in shown]
        rows = [(self.baseline, " ", "baseline, the mean target")]
        for part in shown:
            words = ", ".join(part.words[:8]) + (", ..." if len(part.words) > 8 else "")
            rows.append((part.amount, "+", f"{part.name} ({part.share:.0%}){': ' if words else ''}{words}"))
        if rest:
            rows.append((sum(rest), "+", f"{len(rest)} other topic{'s' * (len(rest) > 1)}"))
        if self.other_chains:
            rows.append((self.other_chains, "+", "averaging with the other chains"))
        if not np.isclose(self.unclipped, self.prediction, rtol=1e-12, atol=0):
            rows.append((self.unclipped, " ", "before clipping"))
        rows.append((self.prediction, " ", "prediction"))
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
        """η: the prediction for a document wholly of each topic."""
        return self.chain_coefs_[0]

    def unclipped(self, documents: NewDocuments) -> np.ndarray:
        chains = zip(self.chains_, self.chain_coefs_, strict=True)
        # Not a matrix product, whose rounding can depend on the other rows.
        scores = [(self.infer(documents.as_X(), chain) * coef).sum(axis=1) for chain, coef in chains]
        return np.asarray(sum(scores)) / len(scores)

    def explain(self, text: Any, **inputs: Any) -> Explanation:
        """One document's prediction in parts: the baseline, and each topic's contribution with its words.

        `text` is in any form that `predict` takes a list of. Each of `inputs` has one row.
        """
        is_matrix = getattr(text, "ndim", 1) == 2 or isinstance(text, Documents)
        document = self.read_new(
            text if is_matrix else text.reshape(1, -1) if sparse.issparse(text) else [text], **inputs
        )
        text = (text.X[0] if isinstance(text.X, list) else text.X) if isinstance(text, Documents) else text
        counts, coefs = document.counts, self.chain_coefs_
        if counts.shape[0] != 1:
            raise InputError(f"explain takes one document, not {counts.shape[0]:,}.")
        shares = [self.infer(document.as_X(), chain)[0] for chain in self.chains_]
        scores = [(chain_shares * chain_coefs).sum() for chain_shares, chain_coefs in zip(shares, coefs, strict=True)]
        baseline, unclipped = float(np.nanmean(self.targets_)), float(sum(scores) / len(scores))
        amounts = shares[0] * (coefs[0] - baseline)
        names, words = self.topic_names_, self._words_by_topic(counts, shares[0])
        limits = (np.nanmin(self.targets_), np.nanmax(self.targets_)) if self.clip else (-np.inf, np.inf)
        return Explanation(
            baseline=baseline,
            contributions=tuple(
                Contribution(k, names[k], float(shares[0][k]), float(amounts[k]), tuple(words[k]))
                for k in np.argsort(-np.abs(amounts), kind="stable").tolist()
            ),
            other_chains=unclipped - float(scores[0]),
            unclipped=unclipped,
            prediction=float(np.clip(unclipped, *limits)),
            ignored=tuple(self.tokenizer_.ignored(text)) if self.tokenizer_ and not _is_numeric(text) else (),
        )

    def topic_effects(self, level: float = 0.95) -> pd.DataFrame:
        """How the prediction changes when a topic gains ten points of share from the others, in proportion to theirs.

        The interval is that of a linear regression of the targets on the training documents' shares. It takes topics
        and shares as given, though both were fitted to these targets, so it can be too narrow.
        """
        check_is_fitted(self)
        quantile, coef = upper_quantile(level), self.coef_
        labelled = ~np.isnan(self.targets_)
        shares, targets = self.doc_topics_[labelled], self.targets_[labelled]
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

    def _words_by_topic(self, counts: sparse.csr_array, shares: np.ndarray) -> list[list[str]]:
        chances = self.components_[:, counts.indices] * shares[:, None]
        weights = counts.data * chances.max(axis=0) / chances.sum(axis=0)
        words: list[list[str]] = [[] for _ in shares]
        for entry in np.argsort(-weights, kind="stable"):
            words[chances[:, entry].argmax()].append(self.vocabulary_[counts.indices[entry]])
        return words


def _is_numeric(text: Any) -> bool:
    return sparse.issparse(text) or np.asarray(text).dtype.kind in "biuf"
