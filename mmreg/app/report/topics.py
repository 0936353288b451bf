"""The largest topics with their words, effects and examples, and the ambiguous words."""

from typing import Any

import numpy as np
import pandas as pd

from mmreg.app.document_tables import share_column
from mmreg.app.report.charts import Scale, decimals
from mmreg.app.result import Result
from mmreg.evaluation.matching import STABLE

_MOST_TOPICS, _EXAMPLES, _CANDIDATES, _EXCERPT = 50, 3, 30, 320


def describe(result: Result) -> dict[str, Any]:
    table = result.tables["topics"]
    table = table.assign(unstable=table["stability"] < STABLE if "stability" in table else False)
    shown = table.head(_MOST_TOPICS)
    has_effects = "effect" in table and table["effect"].notna().any()
    trusted = table[~table["unstable"]]
    rows = shown.to_dict("records")
    return {
        "topics": [row | {"examples": _examples(result, row["name"])} for row in rows],
        "n_unstable": int(table["unstable"].sum()),
        "has_stability": "stability" in table,
        "stable": STABLE,
        "effect_scale": _effect_scale(shown) if has_effects else None,
        "decimals": max(2, decimals(table["effect"].abs().max(), 2)) if has_effects else 0,
        "raises": _strongest(trusted, "effect_low", 1) if has_effects else None,
        "lowers": _strongest(trusted, "effect_high", -1) if has_effects else None,
        "ambiguous": [part.to_dict("records") for part in result.model.ambiguous_words()] if len(table) > 1 else [],
    }


def excerpt(result: Result, row: int) -> dict[str, Any]:
    """A document's id, label and opening; or if it is a row of counts, its commonest words."""
    corpus: Any = result.data
    if isinstance(corpus.documents, list):
        text = corpus.documents[row]
    else:
        counts = corpus.documents[[row]]
        text = ", ".join(corpus.vocabulary[word] for word in counts.indices[np.argsort(-counts.data)[:20]])
    opening = (
        text if len(text) <= _EXCERPT else text[: _EXCERPT - 20] + text[_EXCERPT - 20 : _EXCERPT].split(" ")[0] + " …"
    )
    return {"id": corpus.ids[row], "label": corpus.labels[row] if corpus.labels else None, "text": opening}


def _examples(result: Result, name: str) -> list[dict[str, Any]]:
    """The distinct documents with most of the topic."""
    documents = result.tables["documents"]
    shares = documents[share_column(name)][documents["tokens"] > 0].nlargest(_CANDIDATES)
    examples: dict[str, dict[str, Any]] = {}
    for row, share in shares.items():
        example = excerpt(result, row)
        if example["text"]:  # texts that stayed on a cluster's workers are blank here
            examples.setdefault(example["text"], example | {"share": share})
        if len(examples) == _EXAMPLES:
            break
    return list(examples.values())


def _effect_scale(topics: pd.DataFrame) -> Scale:
    """An unused topic's vast interval is cut off, so that it doesn't shrink the others."""
    reach = 1.5 * topics["effect"].abs().max()
    ends = topics.filter(["effect", "effect_low", "effect_high"]).to_numpy().clip(-reach, reach)
    return Scale([0, *ends.ravel()], 3, 97)


def _strongest(topics: pd.DataFrame, nearer_end: str, sign: int) -> dict[str, Any] | None:
    """Of the topics whose interval is wholly on that side of zero."""
    clear = topics[sign * topics[nearer_end] > 0] if nearer_end in topics else topics[:0]
    return clear.loc[(sign * clear["effect"]).idxmax()].to_dict() if len(clear) else None
