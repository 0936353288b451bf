"""Topics along a column of numbers or dates: its periods, each topic's trend, and its words in each period."""

import math
from collections.abc import Iterator
from contextlib import suppress
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from mmreg.errors import InputError
from mmreg.evaluation.covariates import Covariates
from mmreg.evaluation.effects import Effects
from mmreg.evaluation.intervals import Sample

MOST_PERIODS = 15
CALENDAR = {"hour": "h", "day": "D", "week": "W", "month": "M", "quarter": "Q", "year": "Y"}
_FEWEST_ROWS = 10
_UNITS_FOR_A_BEND = 4
_BENDS = (2, 4, 8, 12)
_FOLDS = 10
_CLEAR_GAIN = 6  # in twice the log-likelihood, which chance gives a topic under once in a hundred times
_N_WORDS = 8
_CELLS_AT_ONCE = 2**21


def require_period(name: str, period: Any) -> None:
    is_width = isinstance(period, Real) and not isinstance(period, bool) and 0 < float(period) < math.inf
    if not is_width and period not in (choices := ("auto", "none", *CALENDAR, "decade")):
        raise InputError(f"{name} must be a width above 0 or one of {', '.join(choices)}, not {period!r}.")


def periods_of(values: pd.Series, period: str | float = "auto") -> pd.Categorical:
    """Each number's or date's period, by name and in order. A width counts years if the values are dates.

    "auto" is the finest round period that gives at most MOST_PERIODS, or for that few numbers, the numbers themselves.
    """
    period = 10 if period == "decade" else period
    if values.dtype.kind == "M":
        for name, code in CALENDAR.items():
            spans = values.dt.to_period(code)
            has_hours = code != "h" or (values.dt.hour > 0).any()
            if period == name or (period == "auto" and has_hours and (spans.max() - spans.min()).n < MOST_PERIODS):
                found = pd.Categorical(spans)
                return found.rename_categories([str(each) for each in found.categories])
        if period != "auto" and float(period) % 1:
            raise InputError(f"{values.name!r} holds dates, so a width must be whole years. Try month or quarter.")
        values = values.dt.year.astype(float)
    elif period in CALENDAR:
        raise InputError(f"{values.name!r} holds numbers, so its period must be a width such as 10, not {period}.")
    if period == "auto" and values.nunique() <= MOST_PERIODS:
        found = pd.Categorical(values)
        return found.rename_categories([f"{each:.15g}" for each in found.categories])
    are_whole = (values.dropna() % 1 == 0).all()
    width = _round_width(values.min(), values.max()) if period == "auto" else float(period)
    found = pd.Categorical(np.floor(values / width + 1e-9))
    return found.rename_categories([_span(step * width, width, are_whole) for step in found.categories])


def _round_width(low: float, high: float) -> float:
    power = 10.0 ** math.floor(math.log10((high - low) / MOST_PERIODS))
    widths = [power * factor for factor in (1, 2, 5, 10, 20)]
    return next(width for width in widths if high // width - low // width < MOST_PERIODS)


def _span(start: float, width: float, are_whole: bool) -> str:
    if not are_whole or width % 1:
        return f"{start:.14g} to {start + width:.14g}"
    return f"{start:.15g}" if width == 1 else f"{start:.15g} to {start + width - 1:.15g}"


def trend(values: pd.Series, sample: Sample) -> pd.DataFrame | None:
    """Each topic's mean share along the values, laid out as `Effects.curves`. None if there are too few to follow.

    Of a curve that can't bend and a few natural splines, the simplest is given that no other clearly beats, for any
    topic, in predicting held-out units.
    """
    rows = values.notna().to_numpy() & sample.is_usable
    used = sample.take(rows)
    n_distinct = values[rows].nunique()
    if rows.sum() < _FEWEST_ROWS or n_distinct < 3 or not used.units.any():
        return None
    most = min(n_distinct - 1, rows.sum() // _FEWEST_ROWS, (used.units.max() + 1) // _UNITS_FOR_A_BEND)
    table = values.rename("x").to_frame()
    candidates = [Covariates("x", table, rows)]
    for df in sorted({min(each, most) for each in _BENDS} - {0, 1}):
        with suppress(InputError):  # the values lie too close together for that many knots
            candidates.append(Covariates(f"cr(x, df={df}, constraints='center')", table, rows))
    errors = np.array([_held_out_errors(each.matrix, used) for each in candidates])
    gains = [(errors[at] - errors[at:]).max() * (used.units.max() + 1) for at in range(len(errors))]
    chosen = next(each for each, gain in zip(candidates, gains, strict=True) if gain < _CLEAR_GAIN)
    return Effects(chosen, sample).curves().assign(column=values.name)


def _held_out_errors(design: np.ndarray, sample: Sample) -> np.ndarray:
    """The log of each topic's squared error under least squares."""
    basis = np.linalg.qr(design)[0]
    folds = np.random.default_rng(0).permutation(sample.units.max() + 1)[sample.units] % _FOLDS
    errors = np.zeros(sample.shares.shape[1])
    for fold in np.unique(folds):
        seen = folds != fold
        coef = np.linalg.lstsq(basis[seen].T @ basis[seen], basis[seen].T @ sample.shares[seen])[0]
        errors += ((sample.shares[~seen] - basis[~seen] @ coef) ** 2).sum(axis=0)
    return np.log(errors + 1e-12)


def words_by_period(
    counts: sparse.csr_array, shares: np.ndarray, topics: np.ndarray, periods: pd.Categorical, words: np.ndarray
) -> pd.DataFrame:
    """For each period and topic: its `tokens` there, its `top_words`, and the `rising_words` that it uses more there.

    A token is divided among the topics in proportion to its document's share times the topic's chance of its word.
    """
    whole = _topic_words(counts, shares, topics)
    rows = []
    overall = whole / np.maximum(whole.sum(axis=1, keepdims=True), 1e-300)
    for code, period in enumerate(periods.categories):
        chosen = periods.codes == code
        for topic, used in enumerate(_topic_words(counts[chosen], shares[chosen], topics)):
            seen = np.flatnonzero(used >= 1)
            excess = used[seen] * np.log(used[seen] / (used.sum() * overall[topic, seen]))
            top, rising = (", ".join(_best(words, seen, scores)) for scores in (used[seen], excess - 1))
            rows.append((period, topic, round(used.sum()), top, rising))
    return pd.DataFrame(rows, columns=["group", "topic", "tokens", "top_words", "rising_words"])


def _best(words: np.ndarray, candidates: np.ndarray, scores: np.ndarray) -> Iterator[str]:
    return (words[candidates[at]] for at in np.argsort(-scores, kind="stable")[:_N_WORDS] if scores[at] > 0)


def _topic_words(counts: sparse.csr_array, shares: np.ndarray, topics: np.ndarray) -> np.ndarray:
    """K × words: the expected counts."""
    cells = counts.tocoo().astype(float)
    by_word = np.ascontiguousarray(topics.T)
    step = 1 + _CELLS_AT_ONCE // len(topics)
    for first in range(0, cells.nnz, step):
        part = slice(first, first + step)
        cells.data[part] /= np.einsum("ck,ck->c", shares[cells.row[part]], by_word[cells.col[part]])
    return (cells.T @ shares).T * topics
