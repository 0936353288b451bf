"""The one check that a plugin's author calls in their tests."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone

from mmreg.engine.counts import Counts
from mmreg.engine.terms import Posterior, Term
from mmreg.errors import InputError, PluginError
from mmreg.plugins.base import Plugin, Regularizer
from mmreg.plugins.bench import Bench
from mmreg.plugins.check_samplers import check_samplers
from mmreg.plugins.check_terms import check_term
from mmreg.plugins.check_writes import check_writes
from mmreg.plugins.registry import Registry

_DOCUMENTS = np.array([[2, 1, 0], [0, 1, 1], [0, 0, 1]])
_TARGETS = np.array([1.0, -1.0, 0.5])
_COLUMN = ["a", "b", "a"]
_GRAPH = np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]])
_MOST_LABELLINGS = 20_000


def check_plugin(plugin: Plugin, X: Any = None, y: Any = None, *, model: Plugin | None = None, **inputs: Any) -> None:
    """Raise a PluginError that says what to fix, unless a regularizer or a model keeps the term contract.

    X, y and `inputs` are as for `fit`, with about eight sites at most; three documents or three nodes by default.
    A regularizer is tried on `model`, by default LDA, or the sparse MMSB for one over nodes. `n_components` is
    lowered until every labelling can be listed.
    """
    if not isinstance(plugin, Plugin):
        raise InputError(f"check_plugin takes a regularizer or a model, such as mmreg.WordEntropy(), not {plugin!r}.")
    regularizer = plugin if isinstance(plugin, Regularizer) else None
    host: Any = clone((model or _default_model(regularizer)) if regularizer else plugin)
    if X is None and host.reads == "graph":
        X = _GRAPH
    elif X is None:
        X, y = _DOCUMENTS, _TARGETS if y is None else y
        if regularizer and regularizer.over not in ("doc", "word", "all"):
            inputs.setdefault("groupings", {regularizer.over: _COLUMN})

    posterior = _tiny_posterior(host, X, y, inputs)
    added = {regularizer.label(): _regularizer_term(regularizer, posterior.counts)} if regularizer else {}
    bench = Bench(posterior.counts, {**posterior.terms, **added})
    bench.fit_parameters()
    for name in added or posterior.terms:
        title = f"The regularizer {name}" if added else f"The term {name} of {host.name}"
        check_term(bench, name, title)
        check_writes(bench, name, title)
    fixed = replace(posterior, terms=_fixed(posterior.terms))
    check_samplers(bench, fixed, _fixed(added), host.block_axes(posterior.counts, added), next(iter(added), host.name))


def _default_model(regularizer: Regularizer) -> Plugin:
    return Registry.installed().find("model", "sparse_mmsb" if regularizer.over == "node" else "lda")()


def _tiny_posterior(model: Any, X: Any, y: Any, inputs: dict[str, Any]) -> Posterior:
    model.check_settings()
    model.seed_ = 0
    data = model.prepare(X, y, **inputs)
    n_sites = len(next(iter(data.groupings.values())).groups)
    if 2**n_sites > _MOST_LABELLINGS:
        raise InputError(f"check_plugin lists every labelling, so {n_sites:,} sites are too many. Give it about eight.")
    if model.n_components**n_sites > _MOST_LABELLINGS:
        model.n_components = 3 if 3**n_sites <= _MOST_LABELLINGS else 2
        data = model.prepare(X, y, **inputs)
    data = model.rehearse(data, lambda progress: None)
    posterior = model.posterior(data, Counts(data.groupings, model.n_components), np.random.default_rng(0))
    if not isinstance(posterior, Posterior):
        raise PluginError(f"{model.name} must return a Posterior from posterior(), not {posterior!r:.60}.")
    return posterior


def _regularizer_term(regularizer: Regularizer, counts: Counts) -> Term:
    term, name = regularizer.term(counts), regularizer.label()
    if not isinstance(term, Term):
        raise PluginError(f"The regularizer {name} must return a Term from term(), not {term!r:.60}.")
    if regularizer.for_new_documents() is not None and term.local_to != "doc":
        raise PluginError(
            f'The regularizer {name} acts on new documents, so its term must be local_to="doc". '
            "Otherwise return None from for_new_documents."
        )
    return term


def _fixed(terms: Any) -> dict[str, Term]:
    """The same terms with their parameters and strengths held still, as they must be for a fixed posterior."""
    return {name: replace(term, learn=None, refit=None, goal=None) for name, term in terms.items()}
