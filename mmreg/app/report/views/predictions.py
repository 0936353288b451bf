"""A supervised model's predictions beside the truth, and a low and a high one explained."""

from typing import Any

import numpy as np
import pandas as pd

from mmreg.app.datasets.documents import read_target
from mmreg.app.rarities import FEWEST_DOCUMENTS
from mmreg.app.report.charts import Chart
from mmreg.app.report.style import BLUE, FAINT, INK, PALE_BLUE, decimals_for, evenly
from mmreg.app.report.subjects import Subject, Topics
from mmreg.app.report.view import View
from mmreg.app.terminal import number

_MOST_LEVELS = 12
_MOST_DOTS = 800
_MOST_READINGS = 200
_MOST_PARTS = 5
_MOST_WORDS = 8
_MOST_CLASSES = 20
_MOST_MIX_UPS = 5
_TAIL = 20  # one prediction in this many is more extreme than an explained one


def describe(subject: Subject) -> View | None:
    if not isinstance(subject, Topics):
        return None
    corpus = subject.corpus
    documents = subject.tables["documents"]
    if "prediction" not in documents or corpus.labels is None:
        return None
    are_unseen = "held_out_prediction" in documents
    truth = read_target(corpus, subject.model)
    predicted = documents["held_out_prediction" if are_unseen else "prediction"]
    pairs = pd.DataFrame({"true": truth, "predicted": predicted}).dropna()
    has_many_classes = len(subject.classes) > 2
    are_classes = has_many_classes or truth.dtype == object
    can_explain = subject.quotes.are_shown and not has_many_classes and "explain" in subject.model.offers()
    sizes = pd.Series(truth).value_counts()
    nameable = pd.Index(pairs.to_numpy().ravel()) if subject.settings.texts else sizes.index[sizes >= FEWEST_DOCUMENTS]
    variables = {
        "are_unseen": are_unseen,
        "n_documents": len(pairs),
        "confusion": _confusion(pairs, nameable) if are_classes and len(pairs) else None,
        "against_truth": _against_truth(pairs, corpus.target_name) if not are_classes and len(pairs) else None,
        "explained": [_explained(subject, row) for row in _low_and_high(documents)] if can_explain else [],
        "most_words": _MOST_WORDS,
    }
    return View("Predictions", variables)


def _confusion(pairs: pd.DataFrame, nameable: pd.Index) -> dict[str, Any]:
    """True × predicted counts of the largest classes, with the rest pooled at the end, and the commonest mistakes."""
    largest_first = pd.Index([*pairs["true"].value_counts().index, *pairs["predicted"]]).unique()
    shown = largest_first[largest_first.isin(nameable)][:_MOST_CLASSES]
    n_others = len(largest_first) - len(shown)
    size = len(shown) + 1 if n_others else len(shown)
    counts = np.zeros((size, size), int)
    np.add.at(counts, (shown.get_indexer(pairs["true"]), shown.get_indexer(pairs["predicted"])), 1)  # others are at −1
    is_named_mistake = (pairs["true"] != pairs["predicted"]) & pairs.isin(list(nameable)).all(axis=1)
    mistakes = pairs[is_named_mistake].value_counts().head(_MOST_MIX_UPS)
    return {
        "names": shown.tolist(),
        "n_others": n_others,
        "counts": counts.tolist(),
        "mistakes": list(mistakes.items()),
    }


def _against_truth(pairs: pd.DataFrame, target: str) -> Chart:
    """A box plot if the target has few values, as star ratings do, or else a scatter plot."""
    pairs = pairs.astype(float)
    chart = Chart(f"Predicted {target}", f"true {target}", x_margin=0.05)
    ends = [pairs.min(axis=None), pairs.max(axis=None)]
    chart.line(ends, ends, FAINT, width=1, dashes=(4, 3))
    if pairs["true"].nunique() <= _MOST_LEVELS:
        spread = pairs.groupby("true")["predicted"].quantile(np.array([0.05, 0.25, 0.5, 0.75, 0.95])).unstack()
        chart.columns(spread.index, spread[0.05], spread[0.95], width=1)
        chart.columns(spread.index, spread[0.25], spread[0.75], PALE_BLUE, width=16)
        chart.dots(spread.index, spread[0.5], INK, radius=3.5)
        for true, low, median, high in spread[[0.25, 0.5, 0.75]].itertuples():
            half = f"half from {number(low)} to {number(high)}"
            chart.readings[true] = f"true {true:g}: median {number(median)}, {half}"
        chart.note = "A dot is the median, a box holds half of the predictions, and a line nine in ten."
    else:
        shown = pairs.iloc[evenly(len(pairs), _MOST_DOTS)]
        chart.dots(shown["true"], shown["predicted"], f"{BLUE}77")  # half transparent, so that crowds look darker
        for true, predicted in shown.iloc[evenly(len(shown), _MOST_READINGS)].itertuples(index=False):
            chart.readings[true] = f"true {number(true)}: one was predicted as {number(predicted)}"
        chart.note = f"Each dot is one of {len(shown):,} documents."
    chart.note += " Perfect predictions would lie on the dashes."
    return chart


def _low_and_high(documents: pd.DataFrame) -> list[int]:
    """Rows near each end of the predictions, among those of middling length."""
    tokens = documents["tokens"]
    is_usual = tokens.between(*tokens.quantile([0.25, 0.75], interpolation="nearest"))
    rows = documents["prediction"][is_usual].sort_values(kind="stable").index
    n_beyond = len(rows) // _TAIL
    return list(dict.fromkeys([rows[n_beyond], rows[-1 - n_beyond]]))


def _explained(subject: Topics, row: int) -> dict[str, Any]:
    with_inputs = subject.result.documents
    documents = subject.corpus.documents if with_inputs is None else with_inputs
    explanation = subject.model.explain(documents[row] if isinstance(documents, list) else documents[[row]])
    parts = explanation.contributions[:_MOST_PARTS]
    rest = explanation.contributions[_MOST_PARTS:]
    words = [word for part in parts for word in part.words[:_MOST_WORDS]]
    return {
        "document": subject.quotes.whole(row, words, subject.longest_text),
        "truth": subject.corpus.labels[row] if subject.corpus.labels else None,
        "explanation": explanation,
        "parts": parts,
        "decimals": decimals_for(max(abs(explanation.baseline), abs(parts[0].amount)), digits=3),
        "n_other": len(rest),
        "other": sum(part.amount for part in rest),
    }
