"""The report on a topic model: its topics with examples and, if it predicts a target, its predictions."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from mmreg.app.datasets.document_tables import share_column
from mmreg.app.datasets.documents import read_target
from mmreg.app.report import covariates, shares
from mmreg.app.report.charts import BLUE, FAINT, Chart, dots, evenly, finish, new_axes
from mmreg.app.result import Result
from mmreg.app.summary import n_labels_held_out
from mmreg.data.corpus import Corpus
from mmreg.estimator.explanation import Explanation
from mmreg.evaluation.matching import STABLE

_MOST_TOPICS, _EXAMPLES, _CANDIDATES, _EXCERPT = 50, 3, 30, 320
_MOST_LEVELS, _MOST_DOTS, _MOST_PARTS = 12, 800, 5
_MOST_CLASSES, _MOST_MIX_UPS, _MOST_TO_CODE = 20, 5, 6


def describe(result: Result, corpus: Corpus) -> dict[str, Any]:
    """The variables of documents.html."""
    table = result.tables["topics"]
    table = table.assign(unstable=table["stability"] < STABLE if "stability" in table else False)
    shown = table.head(_MOST_TOPICS)
    has_effects = "effect" in table and table["effect"].notna().any()
    trusted = table[~table["unstable"]]
    rows = shown.to_dict("records")
    return {
        "topics": [row | {"examples": _examples(corpus, result.tables["documents"], row["name"])} for row in rows],
        "n_unstable": int(table["unstable"].sum()),
        "has_stability": "stability" in table,
        "stable": STABLE,
        "effect_scale": _effect_scale(shown) if has_effects else None,
        "decimals": max(2, _decimals(table["effect"].abs().max(), 2)) if has_effects else 0,
        "raises": _strongest(trusted, "effect_low", 1) if has_effects else None,
        "lowers": _strongest(trusted, "effect_high", -1) if has_effects else None,
        "ambiguous": [part.to_dict("records") for part in result.model.ambiguous_words()] if len(table) > 1 else [],
        "grids": shares.grids(result.tables["shares"]) if "shares" in result.tables else [],
        "update": _update(result, corpus) if "changes" in result.tables else None,
        "covariates": covariates.describe(result.tables),
        "coding": _coding(result, corpus) if "classes" in result.tables else None,
    } | _predictions(result, corpus)


def _update(result: Result, corpus: Corpus) -> dict[str, Any]:
    changes, unfit = result.tables["changes"], result.tables["unfit"]
    is_steady = changes["change"] == "steady"
    return {
        "changed": changes[~is_steady].head(_MOST_TOPICS).to_dict("records"),
        "counts": {word: changes["change"].str.contains(word).sum() for word in ("new", "grew", "shrank", "drifted")},
        "n_steady": is_steady.sum(),
        "unfit": [_excerpt(corpus, row) for row in unfit.index[:_EXAMPLES]],
        "n_unfit": len(unfit),
    }


def _coding(result: Result, corpus: Corpus) -> dict[str, Any]:
    classes, to_code = result.tables["classes"], result.tables["to_code"].head(_MOST_TO_CODE)
    return {
        "classes": classes.head(_MOST_TOPICS).to_dict("records"),
        "n_classes": len(classes),
        "n_coded": classes["coded"].sum(),
        "n_held_out": n_labels_held_out(result),
        "to_code": [row | {"document": _excerpt(corpus, at)} for at, row in to_code.to_dict("index").items()],
    }


def _excerpt(corpus: Corpus, row: int) -> dict[str, Any]:
    """A document's id, label and opening; or if it is a row of counts, its commonest words."""
    if isinstance(corpus.documents, list):
        text = corpus.documents[row]
    else:
        counts, words = corpus.documents[[row]], corpus.vocabulary or []
        text = ", ".join(words[word] for word in counts.indices[np.argsort(-counts.data)[:20]])
    if len(text) > _EXCERPT:
        text = text[: _EXCERPT - 20] + text[_EXCERPT - 20 : _EXCERPT].split(" ")[0] + " …"
    return {"id": corpus.ids[row], "label": corpus.labels[row] if corpus.labels else None, "text": text}


def _examples(corpus: Corpus, documents: pd.DataFrame, name: str) -> list[dict[str, Any]]:
    """The distinct documents with most of the topic."""
    candidates = documents[share_column(name)][documents["tokens"] > 0].nlargest(_CANDIDATES)
    examples: dict[str, dict[str, Any]] = {}
    for row, share in candidates.items():
        example = _excerpt(corpus, row)
        if example["text"]:  # texts that stayed on a cluster's workers are blank here
            examples.setdefault(example["text"], example | {"share": share})
        if len(examples) == _EXAMPLES:
            break
    return list(examples.values())


def _effect_scale(topics: pd.DataFrame) -> Callable[[float], float]:
    """From an effect to its place across a cell, in percent. Vast intervals are cut off, so the others stay legible."""
    reach = 1.5 * topics["effect"].abs().max()
    ends = np.append(topics.filter(["effect", "effect_low", "effect_high"]).to_numpy().clip(-reach, reach), 0)
    span = (np.nanmin(ends), np.nanmax(ends)) if reach > 0 else (-1, 1)
    return lambda effect: round(float(np.interp(effect, span, (3, 97))), 1)


def _strongest(topics: pd.DataFrame, nearer_end: str, sign: int) -> dict[str, Any] | None:
    """The topic with the largest effect of this sign, among those whose interval doesn't include zero."""
    clear = topics[sign * topics[nearer_end] > 0] if nearer_end in topics else topics[:0]
    return clear.loc[(sign * clear["effect"]).idxmax()].to_dict() if len(clear) else None


def _predictions(result: Result, corpus: Corpus) -> dict[str, Any]:
    """The predictions beside the truth, and a low and a high one explained."""
    documents, classes = result.tables["documents"], list(getattr(result.model, "classes_", []))
    parts: dict[str, Any] = dict.fromkeys(["classes", "many_classes", "against_truth", "confusion", "explained"])
    parts["target"] = corpus.target_name
    if "prediction" not in documents or corpus.labels is None:
        return parts
    held_out = "held_out_prediction" in documents
    truth = read_target(corpus, result.model)
    pairs = pd.DataFrame({"true": truth, "predicted": documents["held_out_prediction" if held_out else "prediction"]})
    pairs = pairs.dropna()
    parts |= {"predicted_unseen": held_out, "n_predicted": len(pairs)}
    if len(classes) > 2:
        return parts | {"many_classes": _confusion(pairs) if len(pairs) else None}
    if truth.dtype == object:
        parts["classes"] = classes
        parts["confusion"] = [
            [int(((pairs["true"] == true) & (pairs["predicted"] == said)).sum()) for said in classes]
            for true in classes
        ]
    elif len(pairs):
        parts["against_truth"] = _against_truth(pairs.astype(float), corpus.target_name)
    if "explain" in result.model.offers():
        parts["explained"] = [_explained(result, corpus, row) for row in _low_and_high(documents)]
    return parts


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
    ends = [pairs.min(axis=None), pairs.max(axis=None)]
    with new_axes() as plot:
        plot.plot(ends, ends, "--", color=FAINT, linewidth=1)
        if pairs["true"].nunique() <= _MOST_LEVELS:
            spread = pairs.groupby("true")["predicted"].quantile(np.array([0.05, 0.25, 0.5, 0.75, 0.95])).unstack()
            plot.vlines(spread.index, spread[0.05], spread[0.95], colors=BLUE, linewidth=1)
            plot.vlines(spread.index, spread[0.25], spread[0.75], colors="#9dbbe6", linewidth=16)
            dots(plot, spread.index, spread[0.5], linewidth=7)
            note = "A dot is the median, a box holds half of the predictions, and a line nine in ten."
        else:
            shown = pairs.iloc[evenly(len(pairs), _MOST_DOTS)]
            dots(plot, shown["true"], shown["predicted"], linewidth=3.5, alpha=0.45)
            note = f"Each dot is one of {len(shown):,} documents."
        note += " Perfect predictions would lie on the dashes."
        return finish(plot, f"Predicted {target}", f"true {target}", note)


def _low_and_high(documents: pd.DataFrame) -> list[int]:
    """Rows near each end of the predictions, among those of middling length."""
    tokens = documents["tokens"]
    usual = tokens.between(*tokens.quantile([0.25, 0.75], interpolation="nearest"))
    rows = documents["prediction"][usual].sort_values(kind="stable").index
    return list(dict.fromkeys([rows[len(rows) // 20], rows[-1 - len(rows) // 20]]))


def _explained(result: Result, corpus: Corpus, row: int) -> dict[str, Any]:
    document = corpus.documents[row] if isinstance(corpus.documents, list) else corpus.documents[[row]]
    explanation: Explanation = result.model.explain(document if result.documents is None else result.documents[[row]])
    parts, rest = explanation.contributions[:_MOST_PARTS], explanation.contributions[_MOST_PARTS:]
    return {
        "document": _excerpt(corpus, row),
        "explanation": explanation,
        "parts": parts,
        "decimals": _decimals(max(abs(explanation.baseline), abs(parts[0].amount)), 3),
        "n_other": len(rest),
        "other": sum(part.amount for part in rest),
    }


def _decimals(largest: float, digits: int) -> int:
    """How many decimal places show that many digits of the largest figure in a column."""
    return max(0, digits - 1 - int(np.floor(np.log10(largest or 1.0))))
