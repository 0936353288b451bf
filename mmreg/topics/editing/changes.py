"""What an update found: how each topic changed, and which of the new documents fit none."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse, stats

from mmreg.errors import InputError
from mmreg.evaluation import changes
from mmreg.evaluation.units import membership
from mmreg.topics import tables

if TYPE_CHECKING:
    from mmreg.topics.model import TopicModel

_GROWTH = 1.25  # the least ratio of sizes that counts as growing or shrinking
_LEVEL = 0.02  # over all the topics. It is below 5%, since topics bend towards what is in the new documents by chance
_SLACK = 2  # standard errors of the change that the words show
_DRIFT = 0.05  # of a topic's new tokens
_WORDS_SHOWN = 8
_MOSTLY_UNKNOWN = 0.5
_WORST_FIT = -0.25  # an ordinary short document that mixes topics often falls a little below 0


class Findings(NamedTuple):
    """The fields of the same names in a `Lineage`."""

    changes: dict[str, list[Any]]
    doc_fit: np.ndarray
    doc_unknown: np.ndarray


class Batch(NamedTuple):
    """The documents of an update."""

    counts: sparse.csr_array
    n_left_out: np.ndarray
    """For each document, how many of its words were too rare to join the vocabulary."""
    units: np.ndarray
    """A number that documents share if they aren't independent, or -1 for one that is left out of the tests."""
    is_repeated: np.ndarray
    """Whether the earlier model had the document already. Only the others can show a change."""


class _Sizes(NamedTuple):
    """Each topic's share of the tokens."""

    before: np.ndarray
    now: np.ndarray
    is_clear: np.ndarray
    """Whether the difference is more than chance."""


def find(earlier: "TopicModel", model: "TopicModel", batch: Batch, before: np.ndarray) -> Findings:
    """`before` is the old topics' earlier counts over the new vocabulary."""
    chain = model.best_chain_
    n_old = before.shape[1]
    # The old topics are judged as they were, or they would have made room for any group of strange documents.
    judged = np.hstack([before, chain.counts["word"][:, n_old:]])
    n_known = np.diff(batch.counts.indptr)
    return Findings(
        changes=_columns(earlier, model, batch, judged),
        doc_fit=changes.document_fit(batch.counts, chain.counts["doc"], model.alpha_, judged, model.gamma_, n_old),
        doc_unknown=batch.n_left_out / np.maximum(batch.n_left_out + n_known, 1),
    )


def _columns(earlier: "TopicModel", model: "TopicModel", batch: Batch, judged: np.ndarray) -> dict[str, list[Any]]:
    n_old = earlier.n_components_
    before = judged[:, :n_old]
    n_new = model.n_components_ - n_old
    rows = np.flatnonzero(~batch.is_repeated & (batch.units >= 0) & (np.diff(batch.counts.indptr) > 0))
    if len(rows):
        to_units = membership(pd.factorize(batch.units[rows])[0])
        sizes = _sizes(earlier, model, batch.counts[rows], model.best_chain_.counts["doc"][rows], to_units, judged)
        found = _word_counts(model, batch.counts, rows)[:, :n_old]
        surplus = _surplus(found, before + model.gamma_, to_units @ batch.counts[rows])
        drift = surplus.sum(axis=0) / np.maximum(found.sum(axis=0), 1)
    else:
        sizes = _Sizes(model.topic_sizes_, model.topic_sizes_, np.zeros(model.n_components_, bool))
        surplus = np.zeros_like(before)
        drift = np.zeros(n_old)
    rising = [_rising_words(model.vocabulary_, column) for column in surplus.T]
    rising += model.distinctive_words(_WORDS_SHOWN)[n_old:]
    unknown = [np.nan] * n_new
    return {
        "change": _verdicts(sizes, drift) + ["new"] * n_new,
        "size_before": [*sizes.before[:n_old], *unknown],
        "size": sizes.now.tolist(),
        "drift": [*drift, *unknown],
        "rising_words": [", ".join(words) for words in rising],
    }


def _sizes(
    earlier: "TopicModel",
    model: "TopicModel",
    counts: sparse.csr_array,
    docs: np.ndarray,
    to_units: sparse.csr_array,
    judged: np.ndarray,
) -> _Sizes:
    """`counts` and `docs` are the new documents' words and topics, and `to_units` adds up the rows of each unit.

    `judged` is words × K: the old topics as they were before the update, and then the new ones.
    """
    added_words = (0, counts.shape[1] - len(earlier.vocabulary_))
    added_topics = (0, model.n_components_ - earlier.n_components_)
    old_words = np.pad(earlier.best_chain_.counts["word"].astype(float), [added_words, added_topics])
    old_docs = np.pad(earlier.best_chain_.counts["doc"], [(0, 0), added_topics])
    by_unit = to_units @ docs.astype(float)
    then = np.pad(earlier.topic_sizes_, added_topics)
    now = by_unit.sum(axis=0) / by_unit.sum()

    # The old documents' units are unknown, so they are taken to hang together as the new ones do.
    clustering = np.square(by_unit.sum(axis=1)).sum() / np.square(docs.sum(axis=1, dtype=float)).sum()
    of_old = clustering * changes.share_variances(old_docs)
    # A few long old documents can make up a topic, whose variance the new ones would then hide.
    pooled = np.average([of_old, changes.share_variances(by_unit)], axis=0, weights=[old_words.sum(), by_unit.sum()])
    variances = np.maximum(pooled, of_old)
    errors = np.sqrt(variances * (1 / old_words.sum() + 1 / by_unit.sum()))
    n_errors = stats.t.isf(_LEVEL / 2 / earlier.n_components_, max(len(by_unit) - 1, 1))

    if _is_steered(earlier):
        shown, its_errors = changes.change_by_words(old_words.sum(axis=1), to_units @ counts, judged)
        # The words' errors come from the new documents, and so are too small for a topic that those lack by chance.
        is_clear = np.abs(shown) > n_errors * np.maximum(its_errors, errors)
        return _Sizes(then, _moved_sizes(then, shown, now[earlier.n_components_ :]), is_clear)

    all_words = old_words + model.best_chain_.counts["word"]
    shown, its_errors = changes.change_by_words(old_words.sum(axis=1), to_units @ counts, all_words)
    is_in_words = np.sign(now - then) * shown > _SLACK * its_errors
    is_clear = is_in_words & (np.abs(now - then) > n_errors * errors)
    # A topic that has taken words over from others is a wider one, of which the old documents had more.
    change = np.clip(now - then, shown - _SLACK * its_errors, shown + _SLACK * its_errors)
    before = np.clip(now - change, np.minimum(then, now), np.maximum(then, now))
    return _Sizes(before, now, is_clear)


def _is_steered(model: "TopicModel") -> bool:
    """Whether a regularizer reads each batch anew, as for its codes or its neighbors.

    The same text can then be drawn to one topic in a fit and to another in an update, so their counts can't be
    compared.
    """
    return any(each.reads_rows() or each.needs() for each in model.fitted_regularizers().values())


def _moved_sizes(then: np.ndarray, change: np.ndarray, of_new_topics: np.ndarray) -> np.ndarray:
    """The old topics' sizes after this change, which together fill what the new topics leave, and the new ones'."""
    of_old = np.maximum(then + change, 0)[: len(then) - len(of_new_topics)]
    room = 1 - of_new_topics.sum()
    return np.append(of_old * room / max(of_old.sum(), 1e-12), of_new_topics)


def _word_counts(model: "TopicModel", counts: sparse.csr_array, rows: np.ndarray) -> np.ndarray:
    """Words × K, in these rows of the documents alone."""
    chain = model.best_chain_
    chosen = counts[rows]
    if chosen.nnz == counts.nnz:
        return chain.counts["word"].astype(float)
    shares = model.doc_topics_[rows]
    chances = model.components_.T
    ratios = chosen.data / changes.token_chances(chosen, shares, chances)
    return chances * (sparse.csr_array((ratios, chosen.indices, chosen.indptr), chosen.shape).T @ shares)


def _surplus(found: np.ndarray, before: np.ndarray, unit_counts: sparse.csr_array) -> np.ndarray:
    """A word rises in a topic only as far as it rises in the texts. Otherwise it has just come from another topic."""
    bursts = changes.burst_sizes(unit_counts)
    overall = changes.surplus(unit_counts.sum(axis=0)[:, None], before.sum(axis=1, keepdims=True), bursts)
    return np.minimum(changes.surplus(found, before, bursts), overall)


def _verdicts(sizes: _Sizes, drift: np.ndarray) -> list[str]:
    holds = {
        "grew": sizes.is_clear & (sizes.now > _GROWTH * sizes.before),
        "shrank": sizes.is_clear & (sizes.before > _GROWTH * sizes.now),
        "drifted": drift >= _DRIFT,
    }
    return [", ".join(verdict for verdict in holds if holds[verdict][k]) or "steady" for k in range(len(drift))]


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
    if model.survey()["scale"] is not None:
        closeness = pd.Series(model.survey()["closeness"])[model.assignment().topics < 0].dropna()
        return table.take(closeness.sort_values(kind="stable").index).reset_index(drop=True)
    # The first release stored nothing else to judge them by.
    is_foreign = table["unknown"] > _MOSTLY_UNKNOWN
    foreign = table[is_foreign].sort_values("unknown", ascending=False, kind="stable")
    unexplained = table[~is_foreign & (table["fit"] < _WORST_FIT)].sort_values("fit", kind="stable")
    return pd.concat([foreign, unexplained], ignore_index=True)


def _not_updated(method: str) -> InputError:
    return InputError(f"{method} describes an update. Call it on the model that update returns.")
