"""SLDA's trial runs. Some training documents lose their targets, and the chain's predictions for them are scored."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from mmreg.errors import InputError
from mmreg.evaluation.splits import distinct_documents
from mmreg.models.base import Callback, Model
from mmreg.models.data import Data
from mmreg.models.run import RemoteData

VARIANCES = (1 / 4, 1 / 16, 1.0)
"""As shares of the target's variance. The first stands unless another is clearly better."""
_HELD_OUT_ONE_IN = 5
_FEWEST_TO_HOLD_OUT = 10


def with_variance(data: Data, variance: float) -> Data:
    return replace(data, observed={**data.observed, "variance": np.array(variance)})


def hold_out_and_choose(
    model: Model, data: Data, variances: Sequence[float], callback: Callback
) -> tuple[float, np.ndarray, np.ndarray]:
    """(the variance chosen, the held-out targets, their predictions under it). Too few documents hold out none."""
    targets = data.observed["target"]
    held_out = _hold_out(data, ~np.isnan(targets), model.seed_)
    if held_out.sum() < _FEWEST_TO_HOLD_OUT:
        return variances[0], np.zeros(0), np.zeros(0)
    hidden = replace(data, observed={**data.observed, "target": np.where(held_out, np.nan, targets)})
    predictions = []
    for variance in variances:
        trial = model.trial(with_variance(hidden, variance), callback)
        predictions.append(trial.proportions("doc")[held_out] @ trial.parameters["response.coef"])
    errors = (np.clip(predictions, np.nanmin(targets), np.nanmax(targets)) - targets[held_out]) ** 2
    gains = errors[0] - errors
    best = int(np.argmax(gains.mean(axis=1) - gains.std(axis=1) / math.sqrt(held_out.sum())))
    return variances[best], targets[held_out], predictions[best]


def originals_of(data: Data) -> np.ndarray:
    """A number for each document that its repeats share."""
    if isinstance(data, RemoteData):
        return data.originals()
    docs, words = data.groupings["doc"], data.groupings["word"]
    entries = np.ones(len(docs.groups), np.int32), (docs.groups, words.groups)
    return distinct_documents(sparse.csr_array(entries, shape=(len(docs.names), len(words.names))))


def _hold_out(data: Data, labelled: np.ndarray, seed: int) -> np.ndarray:
    """A fifth of the distinct labelled documents, each with its repeats."""
    originals = originals_of(data)
    candidates = np.random.default_rng(seed).permutation(np.unique(originals[labelled]))
    return labelled & np.isin(originals, candidates[: len(candidates) // _HELD_OUT_ONE_IN])


def margin(sorted_errors: np.ndarray, level: float) -> float:
    """The split-conformal quantile, which is infinite if there are too few errors for this level."""
    if not 0 < level < 1:
        raise InputError(f"level must be between 0 and 1, such as 0.9, not {level!r}.")
    rank = math.ceil((len(sorted_errors) + 1) * level)
    return float(sorted_errors[rank - 1]) if rank <= len(sorted_errors) else math.inf


def fit_link(is_second: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """(intercept, slope) of a logistic curve from predictions to probabilities."""
    from sklearn.linear_model import LogisticRegression

    # One imagined document of each class, at its own end, keeps the fit defined when a class is absent.
    fitted = LogisticRegression(C=10).fit(np.append(positions, [0, 1])[:, None], np.append(is_second, [False, True]))
    return np.array([fitted.intercept_[0], fitted.coef_[0, 0]])
