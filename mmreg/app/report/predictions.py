"""A supervised model's predictions beside the truth, and a low and a high one explained."""

from typing import Any

import numpy as np
import pandas as pd

from mmreg.app.datasets.documents import read_target
from mmreg.app.report.charts import Chart, Plot
from mmreg.app.report.quotes import Quotes
from mmreg.app.report.style import BLUE, FAINT, INK, decimals_for, evenly
from mmreg.app.result import Result
from mmreg.topics.supervised.explanation import Explanation

_MOST_LEVELS = 12
_MOST_DOTS = 800
_MOST_PARTS = 5
_MOST_CLASSES = 20
_MOST_MIX_UPS = 5


def describe(result: Result, quotes: Quotes) -> dict[str, Any] | None:
    """The variables of predictions.html."""
    corpus = quotes.corpus
    documents = result.tables["documents"]
    if "prediction" not in documents or corpus.labels is None:
        return None
    are_unseen = "held_out_prediction" in documents
    truth = read_target(corpus, result.model)
    predicted = documents["held_out_prediction" if are_unseen else "prediction"]
    pairs = pd.DataFrame({"true": truth, "predicted": predicted}).dropna()
    classes = list(getattr(result.model, "classes_", []))
    are_classes = len(classes) > 2 or truth.dtype == object
    can_explain = quotes.are_shown and len(classes) <= 2 and "explain" in result.model.offers()
    return {
        "are_unseen": are_unseen,
        "n_documents": len(pairs),
        "confusion": _confusion(pairs) if are_classes and len(pairs) else None,
        "against_truth": _against_truth(pairs, corpus.target_name) if not are_classes and len(pairs) else None,
        "explained": [_explained(result, quotes, row) for row in _low_and_high(documents)] if can_explain else [],
    }


def _confusion(pairs: pd.DataFrame) -> dict[str, Any]:
    """True × predicted counts of the largest classes, with the rest pooled at the end, and the commonest mistakes."""
    largest_first = pd.Index([*pairs["true"].value_counts().index, *pairs["predicted"]]).unique()
    shown = largest_first[:_MOST_CLASSES]
    counts = np.zeros((len(shown) + (len(largest_first) > len(shown)),) * 2, int)
    np.add.at(counts, (shown.get_indexer(pairs["true"]), shown.get_indexer(pairs["predicted"])), 1)  # others are at −1
    mistakes = pairs[pairs["true"] != pairs["predicted"]].value_counts().head(_MOST_MIX_UPS)
    return {
        "names": shown.tolist(),
        "n_others": len(largest_first) - len(shown),
        "counts": counts.tolist(),
        "mistakes": list(mistakes.items()),
    }


def _against_truth(pairs: pd.DataFrame, target: str) -> Chart:
    """A box plot if the target has few values, as star ratings do, or else a scatter plot."""
    pairs = pairs.astype(float)
    plot = Plot()
    ends = [pairs.min(axis=None), pairs.max(axis=None)]
    plot.line(ends, ends, FAINT, width=1, dashes=(4, 3))
    if pairs["true"].nunique() <= _MOST_LEVELS:
        spread = pairs.groupby("true")["predicted"].quantile(np.array([0.05, 0.25, 0.5, 0.75, 0.95])).unstack()
        plot.columns(spread.index, spread[0.05], spread[0.95], width=1)
        plot.columns(spread.index, spread[0.25], spread[0.75], "#9dbbe6", width=16)
        plot.dots(spread.index, spread[0.5], INK, radius=3.5)
        note = "A dot is the median, a box holds half of the predictions, and a line nine in ten."
    else:
        shown = pairs.iloc[evenly(len(pairs), _MOST_DOTS)]
        plot.dots(shown["true"], shown["predicted"], f"{BLUE}77")
        note = f"Each dot is one of {len(shown):,} documents."
    note += " Perfect predictions would lie on the dashes."
    return plot.finish(f"Predicted {target}", f"true {target}", note, x_margin=0.05)


def _low_and_high(documents: pd.DataFrame) -> list[int]:
    """Rows near each end of the predictions, among those of middling length."""
    tokens = documents["tokens"]
    usual = tokens.between(*tokens.quantile([0.25, 0.75], interpolation="nearest"))
    rows = documents["prediction"][usual].sort_values(kind="stable").index
    return list(dict.fromkeys([rows[len(rows) // 20], rows[-1 - len(rows) // 20]]))


def _explained(result: Result, quotes: Quotes, row: int) -> dict[str, Any]:
    corpus = quotes.corpus
    document = corpus.documents[row] if isinstance(corpus.documents, list) else corpus.documents[[row]]
    explanation: Explanation = result.model.explain(document if result.documents is None else result.documents[[row]])
    parts = explanation.contributions[:_MOST_PARTS]
    rest = explanation.contributions[_MOST_PARTS:]
    return {
        "documents": quotes.of([row], 1, [word for part in parts for word in part.words[:8]]),
        "explanation": explanation,
        "parts": parts,
        "decimals": decimals_for(max(abs(explanation.baseline), abs(parts[0].amount)), 3),
        "n_other": len(rest),
        "other": sum(part.amount for part in rest),
    }
