"""What an update found: how each topic changed, and which of the new documents fit none."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from mmreg.errors import InputError
from mmreg.evaluation import changes
from mmreg.topics import tables
from mmreg.topics.words import Extension

if TYPE_CHECKING:
    from mmreg.topics.model import TopicModel

_GROWTH = 1.25  # the least ratio of sizes that counts as growing or shrinking
_STANDARD_ERRORS = 3
_DRIFT = 0.05  # of a topic's new tokens
_WORDS_SHOWN = 8
_MOSTLY_UNKNOWN = 0.5
_WORST_FIT = -0.25  # an ordinary short document that mixes topics often falls a little below 0


class Findings(NamedTuple):
    """The fields of the same names in a `Lineage`."""

    changes: dict[str, list[Any]]
    doc_fit: np.ndarray
    doc_unknown: np.ndarray


def find(earlier: "TopicModel", model: "TopicModel", documents: Extension, before: np.ndarray) -> Findings:
    """`before` is the old topics' earlier counts over the new vocabulary."""
    chain = model.best_chain_
    counts = documents.counts
    n_old = before.shape[1]
    # The old topics are judged as they were, or they would have made room for any group of strange documents.
    judged = np.hstack([before, chain.counts["word"][:, n_old:]])
    n_known = np.diff(counts.indptr)
    return Findings(
        changes=_columns(earlier, model, before + model.gamma_),
        doc_fit=changes.document_fit(counts, chain.counts["doc"], model.alpha_, judged, model.gamma_, n_old),
        doc_unknown=documents.n_left_out / np.maximum(documents.n_left_out + n_known, 1),
    )


def _columns(earlier: "TopicModel", model: "TopicModel", before: np.ndarray) -> dict[str, list[Any]]:
    n_old = before.shape[1]
    n_new = model.n_components - n_old
    found = model.best_chain_.counts["word"][:, :n_old].astype(float)
    surplus = changes.surplus(found, before)
    drift = surplus.sum(axis=0) / np.maximum(found.sum(axis=0), 1)
    rising = [_rising_words(model.vocabulary_, column) for column in surplus.T]
    rising += model.distinctive_words(_WORDS_SHOWN)[n_old:]
    unknown = [np.nan] * n_new
    return {
        "change": _verdicts(earlier, model, drift) + ["new"] * n_new,
        "size_before": [*earlier.topic_sizes_, *unknown],
        "size": model.topic_sizes_.tolist(),
        "drift": [*drift, *unknown],
        "rising_words": [", ".join(words) for words in rising],
    }


def _verdicts(earlier: "TopicModel", model: "TopicModel", drift: np.ndarray) -> list[str]:
    n_old = len(drift)
    then = earlier.topic_sizes_
    now = model.topic_sizes_[:n_old]
    errors_then = changes.share_errors(earlier.best_chain_.counts["doc"])
    errors_now = changes.share_errors(model.best_chain_.counts["doc"])[:n_old]
    is_clear = np.abs(now - then) > _STANDARD_ERRORS * np.hypot(errors_then, errors_now)
    holds = {
        "grew": is_clear & (now > _GROWTH * then),
        "shrank": is_clear & (then > _GROWTH * now),
        "drifted": drift >= _DRIFT,
    }
    return [", ".join(verdict for verdict in holds if holds[verdict][k]) or "steady" for k in range(n_old)]


def _rising_words(vocabulary: np.ndarray, surplus: np.ndarray) -> list[str]:
    most = np.argsort(-surplus, kind="stable")[:_WORDS_SHOWN]
    return vocabulary[most[surplus[most] >= 1]].tolist()


def topic_changes(model: "TopicModel") -> pd.DataFrame:
    columns = model.lineage_.changes
    if columns is None:
        raise _not_updated("topic_changes")
    table = tables.identities(model).drop(columns="size").assign(**columns)
    return tables.largest_first(model, table)


def unfit_documents(model: "TopicModel") -> pd.DataFrame:
    fit = model.lineage_.doc_fit
    if fit is None:
        raise _not_updated("unfit_documents")
    table = pd.DataFrame({"row": range(len(fit)), "fit": fit, "unknown": model.lineage_.doc_unknown})
    is_foreign = table["unknown"] > _MOSTLY_UNKNOWN
    foreign = table[is_foreign].sort_values("unknown", ascending=False, kind="stable")
    unexplained = table[~is_foreign & (table["fit"] < _WORST_FIT)].sort_values("fit", kind="stable")
    return pd.concat([foreign, unexplained], ignore_index=True)


def _not_updated(method: str) -> InputError:
    return InputError(f"{method} describes an update. Call it on the model that update returns.")
