"""Names a fitted model's topics anew: from texts that it is given, or by a function of the user's."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from mmreg.data.inputs import Documents
from mmreg.errors import InputError
from mmreg.evaluation.units import independent_units
from mmreg.topics import tokens
from mmreg.topics.naming.text_names import source_of
from mmreg.topics.naming.themes import Source, name_themes, topic_themes
from mmreg.topics.training import training_counts

if TYPE_CHECKING:
    from mmreg.topics.model import TopicModel

Namer = Callable[[list[str], list[str]], str | None]
"""From a topic's typical texts and its distinctive words to its name, or to None to leave the name as it is."""


def checked_source(model: "TopicModel", known: Source | None, texts: Any, cluster_by: Any) -> Source:
    """The `texts`, or else those that are `known` from the fit."""
    source = known if texts is None else _given_source(model, tokens.materialize(texts))
    if source is None:
        raise InputError(
            "Names are taken from texts, and this model has none: it was loaded, or fitted on counts or tokens. "
            "Pass texts=, with a text for each document that it was last fitted on."
        )
    if cluster_by is None:
        return source
    no_words = tokens.whole_counts(np.zeros((len(source.texts), 1)))  # copies are found later, in the sample
    return Source(source.texts, independent_units(no_words, cluster_by, source.writers))


def _given_source(model: "TopicModel", texts: Any) -> Source | None:
    source = source_of(texts)
    if source is None:
        raise InputError("texts must be a list or column of strings.")
    n_documents = len(model.best_chain_.counts["doc"])
    if len(source.texts) != n_documents:
        raise InputError(f"There are {len(source.texts):,} texts, and the model had {n_documents:,} documents.")
    was_given_tokens = model._training.X is not None and source_of(model._training.X) is None
    if model.tokenizer_ is not None and not was_given_tokens:  # the user's own counting can't be repeated
        training_counts(model, texts.X if isinstance(texts, Documents) else texts)
    return source


def names_by_namer(model: "TopicModel", source: Source, namer: Namer) -> dict[int, str]:
    """The namer isn't asked about a topic that has a typed name."""
    if not callable(namer):
        raise InputError(f"namer must be a function of a topic's typical texts and its words, not {namer!r:.60}.")
    names = {}
    typical = [each.typical for each in name_themes(model, source, topic_themes(model))]
    for k, words in enumerate(model.distinctive_words()):
        if k in model.lineage_.given_names:
            continue
        name = namer([source.texts[row] for row in typical[k]], words)
        if name is None:
            continue
        if not isinstance(name, str) or not name.strip():
            raise InputError(
                f"The namer must return text that isn't blank, or None. For topic {k} it gave {name!r:.60}."
            )
        names[k] = " ".join(name.split())
    return names
