"""The one check that a plugin's author calls in their tests."""

import itertools
import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import bdtr, bdtrc
from sklearn.base import clone

from mmreg.engine.chain import Chain
from mmreg.engine.counts import Counts
from mmreg.engine.terms import Posterior, Term
from mmreg.errors import InputError, MmregWarning, PluginError
from mmreg.estimator.chains import Runner
from mmreg.estimator.data import Data
from mmreg.estimator.model import Model, Trials
from mmreg.estimator.plugin import Plugin, Regularizer
from mmreg.estimator.registry import Registry
from mmreg.estimator.regularizing import build_terms
from mmreg.plugins.check_terms import Enumeration, check_term, check_writes, require_exercised
from mmreg.settings import is_auto
from mmreg.topics.model import TopicModel

_DOCUMENTS = np.array([[2, 1, 0], [0, 1, 1], [0, 0, 1]])
_TARGETS = np.array([1.0, -1.0, 0.5])
_COLUMN = ["a", "b", "a"]
_GRAPH = np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]])
_MOST_LABELLINGS = 2**15
_N_TRIALS = 5000
_FALSE_ALARMS = 1e-6


def check_plugin(plugin: Plugin, X: Any = None, y: Any = None, *, model: Model | None = None, **inputs: Any) -> None:
    """Raise a PluginError that says what to fix, unless a regularizer or a model keeps the term contract.

    X, y and `inputs` are as for `fit`, with about eight sites at most; by default, three documents or three nodes and
    made-up inputs. A regularizer is tried on `model`, by default LDA, or the sparse MMSB for one over nodes.
    `n_components` is lowered until every labelling can be listed.
    """
    if not isinstance(plugin, Model | Regularizer):
        raise InputError(f"check_plugin takes a regularizer or a model, such as mmreg.WordEntropy(), not {plugin!r}.")
    regularizer = plugin if isinstance(plugin, Regularizer) else None
    host: Model = clone((model or _default_model(regularizer)) if regularizer else plugin)
    host.set_params(regularizers=[regularizer] if regularizer else [])
    if X is None:
        X = _GRAPH if host.reads == "graph" else _DOCUMENTS
        if y is None and host.reads != "graph":
            y = _TARGETS
        inputs = _example_inputs(host, regularizer, len(X)) | inputs

    posterior = _tiny_posterior(host, X, y, inputs)
    added = {}
    if regularizer:
        label = regularizer.label()
        added[label] = _regularizer_term(host.fitted_regularizers()[label], posterior.counts, host.name)
    _check_posterior(host, posterior, added, "")
    if plugin.inputs is None or not isinstance(host, TopicModel):
        return
    if not regularizer or regularizer.for_new_documents():
        _check_new_documents(host, X, y, inputs, plugin)


def _example_inputs(host: Model, regularizer: Regularizer | None, n_rows: int) -> dict[str, Any]:
    """Made-up values for the declared inputs, and a grouping for a regularizer over an axis that the model lacks."""
    examples = {name: each.example(n_rows) for name, each in host.all_inputs().items()}
    has_only_usual_axes = host.reads != "graph" and host.inputs is None
    if regularizer and has_only_usual_axes and regularizer.over not in ("doc", "word", "all"):
        examples["groupings"] = {regularizer.over: _COLUMN}
    return examples


def _check_posterior(model: Model, posterior: Posterior, added: Mapping[str, Term], place: str) -> None:
    """Checks the added terms, or if there are none, the model's; and then the samplers."""
    tiny = Enumeration(posterior.counts, {**posterior.terms, **added})
    tiny.fit_parameters()
    for name in added or posterior.terms:
        title = f"The regularizer {name}{place}" if added else f"The term {name} of {model.name}{place}"
        check_term(tiny, name, title)
        check_writes(tiny, name, title)
        if not posterior.counts.fitted:
            require_exercised(tiny, name, title)
    fixed = replace(posterior, terms=_fixed(posterior.terms))
    owner = next(iter(added), model.name) + place
    _check_samplers(tiny, fixed, _fixed(added), model.block_axes(posterior.counts, added), owner)


def _check_new_documents(model: TopicModel, X: Any, y: Any, inputs: dict[str, Any], plugin: Plugin) -> None:
    with warnings.catch_warnings(action="ignore", category=MmregWarning):
        model.set_params(n_sweeps=4, burn_in="auto").fit(X, y, **inputs)
    documents = model.read_new(X, **{name: value for name, value in inputs.items() if name in model.all_inputs()})
    posterior, added = model.inference().posterior(documents, model.best_chain_)
    _check_posterior(model, posterior, added, ", on new documents,")
    together = model.transform(documents)
    for row in range(len(together)):
        if (model.transform(documents.take(np.array([row]))) != together[row]).any():
            raise PluginError(
                f"Under {plugin.name}, a new document's proportions depend on its place in the batch. Read each "
                "document's data from counts.inputs, and keep no array of your own with a row for each."
            )


def _default_model(regularizer: Regularizer) -> Model:
    name = "sparse_mmsb" if regularizer.over == "node" else "lda"
    return Registry.installed().find("model", name)()


def _tiny_posterior(model: Model, X: Any, y: Any, inputs: dict[str, Any]) -> Posterior:
    model.check_settings()
    model.seed_ = 0
    for n_components in (3 if is_auto(model.n_components) else model.n_components, 3, 2):
        model.n_components = n_components
        data = model.read(X, y, inputs)
        if _n_labellings(data, n_components) <= _MOST_LABELLINGS:
            break
    else:
        raise InputError(
            f"check_plugin lists every labelling, so {data.n_sites:,} sites are too many. Give it about eight."
        )
    data = model.choose_settings(data, Trials(model, Runner()))
    posterior = model.posterior(data, data.counts(model.n_components), np.random.default_rng(0))
    if not isinstance(posterior, Posterior):
        raise PluginError(f"{model.name} must return a Posterior from posterior(), not {posterior!r:.60}.")
    return posterior


def _n_labellings(data: Data, n_components: int) -> int:
    """How many ways there are to label the sites. Past 64 sites, it is merely far too many."""
    options = [kind.n_options.tolist() for kind in data.kinds.values() if kind.n_options is not None]
    choices = list(itertools.chain.from_iterable(options))
    n_other_sites = data.n_sites - len(choices)
    return n_components ** min(n_other_sites, 64) * math.prod(choices[:64])


def _regularizer_term(regularizer: Regularizer, counts: Counts, model_name: str) -> Term:
    [(name, term)] = build_terms({regularizer.label(): regularizer}, counts, model_name, ()).items()
    # One that declares inputs may have another term for new documents, which is checked apart.
    if regularizer.inputs is None and regularizer.for_new_documents() is not None and term.local_to != "doc":
        raise PluginError(
            f'The regularizer {name} acts on new documents, so its term must be local_to="doc". '
            "Otherwise return None from for_new_documents."
        )
    return term


def _fixed(terms: Any) -> dict[str, Term]:
    """The same terms with their parameters and strengths held still, as they must be for a fixed posterior."""
    return {name: replace(term, learn=None, refit=None, goal=None) for name, term in terms.items()}


def _check_samplers(
    tiny: Enumeration, posterior: Posterior, regularizers: Mapping[str, Term], block_axes: Sequence[str], owner: str
) -> None:
    """Sweeps must leave the enumerated posterior unchanged. Each stage adds one thing, so a failure names its cause.

    A trial starts from an exact draw, so trials are independent however slowly the chain mixes, and how often anything
    happens in them is binomial.
    """
    exact = tiny.probabilities()
    plain = replace(posterior, moves=())
    moves = replace(posterior, moves=[replace(move, every=1) for move in posterior.moves])
    sampler = "fast" if posterior.draw else "gibbs"
    stages: list[tuple[Posterior, str, Sequence[str], str]] = [
        (plain, "gibbs", (), "the gibbs sampler. Look for state that outlives refresh")
    ]
    if posterior.draw:
        stages.append((plain, "fast", (), "its Draw, which must be the exact conditional of the terms that it covers"))
    if posterior.moves:
        stages.append((moves, sampler, (), "its Moves. Check what each covers, and its log q(back) - log q(forth)"))
    if block_axes:
        stages.append((plain, sampler, block_axes, "block moves. A Guide mustn't depend on the block's present label"))
    for stage, sampler, axes, culprit in stages:
        chain = Chain(stage, regularizers, seed=0, burn_in=0, sampler=sampler, block_axes=axes)
        if mismatch := _mismatch(tiny.labellings, exact, _trials(tiny, chain, exact)):
            raise PluginError(f"{owner} doesn't match the enumerated posterior ({mismatch}) under {culprit}.")


def _trials(tiny: Enumeration, chain: Chain, exact: np.ndarray) -> np.ndarray:
    ends = np.random.default_rng(0).choice(tiny.labellings, _N_TRIALS, p=exact)
    for labels in ends:
        tiny.start_from(labels)
        chain.step()
        chain.step()
        labels[:] = tiny.counts.labels
    return ends


def _mismatch(labellings: np.ndarray, exact: np.ndarray, ends: np.ndarray) -> str | None:
    """The event whose frequency is least believable, if chance can't explain it."""
    n_components = int(max(labellings.max(), ends.max())) + 1
    possible = _events(labellings, n_components)
    seen = _events(ends, n_components)
    chances = np.array([exact[happens].sum() for happens in possible.values()]).clip(0, 1)
    hits = np.array([happened.sum() for happened in seen.values()])
    tails = np.minimum(bdtr(hits, len(ends), chances), bdtrc(hits - 1, len(ends), chances))
    worst = tails.argmin()
    if tails[worst] > _FALSE_ALARMS / (2 * len(tails)):
        return None
    return f"{list(seen)[worst]} in {hits[worst] / len(ends):.1%} of draws, not {chances[worst]:.1%}"


def _events(labellings: np.ndarray, n_components: int) -> dict[str, np.ndarray]:
    sites = labellings.T
    n_used = (np.diff(np.sort(labellings), axis=1) > 0).sum(axis=1) + 1
    return (
        {f"site {i} has the label {k}": site == k for i, site in enumerate(sites) for k in range(n_components)}
        | {f"sites {j} and {i} share a label": sites[i] == sites[j] for i in range(len(sites)) for j in range(i)}
        | {f"the sites use {n} of the labels": n_used == n for n in range(1, n_components + 1)}
    )
