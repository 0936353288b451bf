"""What a topic model has from before its last sampling: names, bans, past tokens, coding and fingerprints."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any

import numpy as np

from mmreg.engine.estimate import Estimate
from mmreg.topics.editing.seen import Seen

if TYPE_CHECKING:
    from mmreg.topics.themes.parts import Part
    from mmreg.topics.themes.survey import Past


@dataclass(frozen=True, eq=False)
class Lineage:
    """A plain fit sets only `seen`. Files and pickles hold each field as an attribute of the model, with "_" added."""

    given_names: Mapping[int, str] = field(default_factory=dict)
    """By topic, the names that the user gave."""
    kept_names: Mapping[int, str] = field(default_factory=dict)
    """By topic, default names from the earlier model, which would otherwise change with the words."""
    paths: Sequence[Sequence[int]] = ()
    """By topic, its branches in the tree, coarsest first. A topic that an update added has none yet."""
    given_branch_names: Mapping[int, str] = field(default_factory=dict)
    kept_branch_names: Mapping[int, str] = field(default_factory=dict)
    past: "Past | None" = None
    """How the documents before the last update lay around the topics."""
    merged_parts: "Sequence[Part]" = ()
    """The topics that merges have joined."""
    size_was_chosen: bool = False
    """Whether the first fit chose K, in which case an update looks for new themes unasked."""
    banned_words: Mapping[str, Sequence[int] | None] = field(default_factory=dict)
    """By word, the topics that can't hold it; None if no topic can."""
    flat_gamma: float | None = None
    """The first model's prior on words, to which updates add the past's counts. None in a first model."""
    n_past_tokens: int = 0
    """How many tokens all the documents before the last update had."""
    ancestors: Sequence[str] = ()
    """The `digest_` of each model that this one was edited or updated from, the first of them first."""
    seen: Sequence[Seen] = ()
    """Fingerprints of the documents of the first fit, and of those that each update added."""
    kept_coding: tuple[Any, ...] | None = None
    """What an update with no coded documents kept: topics × codes probabilities, the codes, and True if a document
    can have several."""
    earlier_stability: Sequence[float] = ()
    """After an edit, by topic, the stability of the topic that gave it most of its tokens, if chains were compared."""
    earlier_shortness: str | None = None
    """Why the last run of the sampler before this model was too short, if it was."""
    changes: Mapping[str, list[Any]] | None = None
    """After an update, the columns of `topic_changes`."""
    doc_fit: np.ndarray | None = None
    """After an update, how much better each document's topics predict its words than word frequencies do."""
    doc_unknown: np.ndarray | None = None
    """After an update, the share of each document's words that the model doesn't know."""

    @classmethod
    def take_from(cls, attributes: dict[str, Any]) -> "Lineage":
        """The lineage in a stored model's attributes, from which its parts are removed."""
        names = [each.name for each in fields(cls) if f"{each.name}_" in attributes]
        return cls(**{name: attributes.pop(f"{name}_") for name in names})

    def as_attributes(self) -> dict[str, Any]:
        """The parts that aren't empty, under the names that they are stored by."""
        parts = vars(self) | {"seen": list(self.seen)}
        return {f"{name}_": value for name, value in parts.items() if _has_content(value)}

    @property
    def is_continued(self) -> bool:
        """Whether the model came from an edit or an update."""
        return self.flat_gamma is not None

    @property
    def banned_everywhere(self) -> set[str]:
        return {word for word, topics in self.banned_words.items() if topics is None}

    def banned_cells(self, vocabulary: np.ndarray, n_topics: int) -> np.ndarray:
        """Words × topics, true where a word is banned from a topic."""
        cells = np.zeros((len(vocabulary), n_topics), bool)
        if not self.banned_words:
            return cells
        for row, word in enumerate(vocabulary):
            topics = self.banned_words.get(word, [])
            cells[row, slice(None) if topics is None else topics] = True
        return cells

    def flat_prior(self, chain: Estimate) -> float:
        """The prior on a topic's words, without the past's counts or any ban."""
        return float(chain.priors["word"].min()) if self.flat_gamma is None else self.flat_gamma

    def past_counts(self, chain: Estimate) -> np.ndarray:
        """Words × topics: what the documents before the last update add to the prior on the topics' words."""
        added = np.maximum(chain.priors["word"] - self.flat_prior(chain), 0)
        return np.broadcast_to(added, chain.counts["word"].shape)

    def counts_with_past(self, chain: Estimate) -> np.ndarray:
        """Words × topics: the last fit's counts, and those of the documents before it."""
        return chain.counts["word"] + self.past_counts(chain)


def _has_content(value: Any) -> bool:
    return isinstance(value, np.ndarray) or bool(value)
