"""A supervised model's predictions beside the truth, and two of them explained."""

from typing import Any

import numpy as np
import pandas as pd

from mmreg.app import corpora
from mmreg.app.report.charts import Chart, chart, decimals, evenly
from mmreg.app.report.topics import excerpt
from mmreg.app.result import Result

_MOST_LEVELS, _MOST_DOTS, _MOST_PARTS = 12, 800, 5


def describe(result: Result) -> dict[str, Any]:
    corpus: Any = result.data
    documents, classes = result.tables["documents"], list(getattr(result.model, "classes_", []))
    parts: dict[str, Any] = dict.fromkeys(["classes", "against_truth", "confusion", "explained"])
    parts["target"] = corpus.target_name
    if "prediction" not in documents or corpus.labels is None:
        return parts
    held_out = "held_out_prediction" in documents
    truth = corpora.read_target(corpus)
    pairs = pd.DataFrame({"true": truth, "predicted": documents["held_out_prediction" if held_out else "prediction"]})
    pairs = pairs.dropna()
    parts |= {"predicted_unseen": held_out, "n_predicted": len(pairs)}
    if truth.dtype == object:
        parts["classes"] = classes
        parts["confusion"] = [
            [int(((pairs["true"] == true) & (pairs["predicted"] == said)).sum()) for said in classes]
            for true in classes
        ]
    elif len(pairs):
        parts["against_truth"] = _against_truth(pairs.astype(float), corpus.target_name)
    if hasattr(result.model, "explain"):
        parts["explained"] = [_explained(result, row) for row in _low_and_high(documents)]
    return parts


def _against_truth(pairs: pd.DataFrame, target: str) -> Chart:
    ends = [pairs.min(axis=None), pairs.max(axis=None)]
    drawn = chart(f"Predicted {target}", f"true {target}", ends, ends, margin=0.08)
    drawn.line("ideal", ends, ends)
    if pairs["true"].nunique() <= _MOST_LEVELS:
        spread = pairs.groupby("true")["predicted"].quantile(np.array([0.05, 0.25, 0.5, 0.75, 0.95])).unstack()
        for style, low, high in (("whisker", 0.05, 0.95), ("box", 0.25, 0.75), ("median", 0.5, 0.5)):
            drawn.uprights(style, spread.index, spread[low], spread[high])
        drawn.note = "A dot is the median, a box holds half of the predictions, and a line nine in ten."
    else:
        dots = pairs.iloc[evenly(len(pairs), _MOST_DOTS)]
        drawn.uprights("dots", dots["true"], dots["predicted"], dots["predicted"])
        drawn.note = f"Each dot is one of {len(dots):,} documents."
    drawn.note += " Perfect predictions would lie on the dashes."
    return drawn


def _low_and_high(documents: pd.DataFrame) -> list[int]:
    """Rows near each end of the predictions, among those of middling length."""
    tokens = documents["tokens"]
    usual = tokens.between(*tokens.quantile([0.25, 0.75], interpolation="nearest"))
    rows = documents["prediction"][usual].sort_values(kind="stable").index
    return list(dict.fromkeys([rows[len(rows) // 20], rows[-1 - len(rows) // 20]]))


def _explained(result: Result, row: int) -> dict[str, Any]:
    corpus: Any = result.data
    documents = corpus.documents
    explanation = result.model.explain(documents[row] if isinstance(documents, list) else documents[[row]])
    parts, rest = explanation.contributions[:_MOST_PARTS], explanation.contributions[_MOST_PARTS:]
    return {
        "document": excerpt(result, row),
        "explanation": explanation,
        "parts": parts,
        "decimals": decimals(max(abs(explanation.baseline), abs(parts[0].amount)), 3),
        "n_other": len(rest),
        "other": sum(part.amount for part in rest),
    }
