"""A codebook or a few coded documents name and steer the first topics, one for each code. The others stay free."""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self, TypeVar, cast

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from sklearn.preprocessing import normalize

from mmreg.plugins import (
    GRAPH,
    POSITIONS,
    Axis,
    Clamp,
    Coding,
    Column,
    Counts,
    InputError,
    MmregWarning,
    Regularizer,
    Rows,
    Term,
    clustering,
    is_auto,
    name_of,
    number_classes,
    require_positive,
    require_switch,
)
from mmreg.regularizers import class_spreading, code_classifier, first_coding
from mmreg.regularizers.code_features import Features, Space
from mmreg.regularizers.codebook import read_codebook
from mmreg.regularizers.given_classes import GivenClasses
from mmreg.regularizers.neighbors import ENCODER, Neighbors

_POSITIONS = "labels.positions"
_BY_WORDS = "labels.by_words"
_ENOUGH_SINGLE_CODES = 30  # documents with one code, and none with more, which show that codes exclude each other
_ENOUGH_IN_GAPS = 2  # coded documents which show that a theme belongs to a code after all
_GUIDES = 0.25  # the part of a code's uncoded documents that steer its topic
_GUIDE_BOOST = 20.0

RegularizerT = TypeVar("RegularizerT", bound=Regularizer)


class Labels(Regularizer):
    """Gives every document its codes, from a codebook, a few coded documents or both, and names topics after them.

    >>> model = LDA(20, regularizers=[Labels(), Neighbors()]).fit(texts, labels=["billing", None, None, ...])
    >>> model.doc_labels_, model.predict_labels(new_texts)
    >>> LDA(12, regularizers=[Labels(codebook={"price": "what it costs", "service": "the staff"})]).fit(texts)
    """

    over = "doc"
    inputs = (Column("labels", required="fit"),)
    reads_words = True
    not_for_term = (_POSITIONS, _BY_WORDS, "classifier_", "unaided_", "space_", "spread_", "around_")

    codebook: Any = None
    """Each code's description: a mapping, a DataFrame, or a YAML, CSV or xlsx file, which is read at once."""
    column: str | Sequence[str] | None = None
    """The column that has the codes, and is empty where unknown: of the data, or of a DataFrame given as `labels`.
    Or a list of columns, one for each code, that hold 1 or 0."""
    several: bool | str = "auto"
    """Whether a document can have several codes. "auto" goes by the coded documents, and without any is false."""
    boost: float | None = None
    """None holds a coded document's tokens in its class's topic. A number makes that topic so many times likelier."""
    minus_one: str = "auto"
    """What the label -1 means: "uncoded", as in scikit-learn, or a "class". "auto" goes by the other labels, and
    refuses if they leave it open."""

    def __setattr__(self, name: str, value: Any) -> None:
        """A model keeps the codebook itself, as its file may change or move. `clone` needs a dict to stay itself."""
        if name == "codebook" and value is not None and type(value) is not dict:
            value = read_codebook(value)
        super().__setattr__(name, value)

    def needs(self) -> Sequence[Column]:
        codes = None if self.codebook is None else list(read_codebook(self.codebook))
        required: Any = "fit" if codes is None and not hasattr(self, "classifier_") else False
        return (GivenClasses("labels", required, self.column, self.minus_one, codes, self.several),)

    def read_training(self, rows: Rows) -> dict[str, Any]:
        if rows.counts is None:
            raise InputError("it is for documents. To name a network's roles, use seeds.")
        if self.boost is not None:
            require_positive("boost", self.boost)
        require_switch("several", self.several, or_auto=True)
        cells = rows.inputs.get("labels", np.full(rows.counts.shape[0], None))
        has_classes = self.codebook is None and not any(isinstance(cell, tuple) for cell in cells)
        self.classes_, self.given_ = self._read_codes(cells)
        earlier = _among_earlier(rows, Labels)
        earlier = earlier if hasattr(earlier, "classifier_") else None
        self.several_ = self._takes_several(earlier)
        self.has_encoder_ = ENCODER in rows.inputs
        self.was_updated_ = False
        self._settle_named_topics(rows.n_components, has_classes)
        if earlier is not None and self._goes_on_from(earlier, rows):
            self.own_ = self._own_topics(self._train_further(rows, earlier))
            return {}
        rows = self._with_neighbors(rows)
        likeness = self._train_classifier(rows, is_described=self.codebook is not None and _is_described(earlier))
        derived = {_POSITIONS: rows.inputs[POSITIONS]}
        if not has_classes:
            self.own_ = self._own_topics(likeness)
            return derived
        del self.classifier_, self.space_  # the topics code new documents, so these needn't be saved
        self.own_ = self.given_ == 1
        self.codes_ = class_spreading.likeliest(self.own_)
        graph = rows.inputs[GRAPH]
        self.spread_ = class_spreading.spread(graph, self.own_).astype(np.float32)
        self.around_ = sparse.csr_array(graph[self.codes_ >= 0])
        return derived | {_BY_WORDS: class_spreading.nearest_in_words(self.spread_, self.codes_, rows.counts, graph)}

    def _read_codes(self, cells: np.ndarray) -> tuple[list[Any], np.ndarray]:
        """The codes, and documents × codes: 1 or 0, and NaN where a document isn't coded."""
        lists = {row: cell if isinstance(cell, tuple) else (cell,) for row, cell in enumerate(cells)}
        lists = {row: codes for row, codes in lists.items() if codes != (None,)}
        used = np.fromiter((code for codes in lists.values() for code in codes), object)
        if self.codebook is not None:
            classes = list(read_codebook(self.codebook))
            columns = pd.Index(classes, dtype=object).get_indexer(used)
        elif len(used):
            columns, classes = number_classes(used)
        else:
            raise InputError("labels has no code for any document. Code a few, or give a codebook.")
        given = np.full((len(cells), len(classes)), np.nan, np.float32)
        given[list(lists)] = 0
        given[[row for row, codes in lists.items() for _ in codes], columns.astype(int)] = 1
        return classes, given

    def _takes_several(self, earlier: "Labels | None") -> bool:
        n_codes = self.given_.sum(axis=1)
        has_several = (n_codes > 1).any()
        if len(self.classes_) == 1:
            return True  # a lone code has nothing to compete with
        if is_auto(self.several) and earlier is not None and _was_taught(earlier):
            return bool(has_several or earlier.several_)
        if is_auto(self.several):
            return bool(has_several or ((n_codes == 0).any() and (n_codes == 1).sum() < _ENOUGH_SINGLE_CODES))
        if has_several and not self.several:
            raise InputError(f"several is false, but row {np.argmax(n_codes > 1):,} (counting from 0) has several.")
        return bool(self.several)

    def _settle_named_topics(self, n_topics: int, has_classes: bool) -> None:
        """With too few topics none is named, since it would hold other codes' documents too."""
        n_codes = len(self.classes_)
        self.n_named_ = n_codes if n_codes <= n_topics else 0
        if not self.n_named_ and has_classes:
            raise InputError(f"there are {n_codes} classes, so n_components must be at least that.")
        if not self.n_named_:
            message = (
                f"There are {n_codes} codes and {n_topics} topics, so all the topics are free. The documents get their "
                f'codes just the same. For a topic named after each code, set n_components to "auto" or over {n_codes}.'
            )
            warnings.warn(message, MmregWarning, stacklevel=2)

    def _with_neighbors(self, rows: Rows) -> Rows:
        """Without the regularizer neighbors, documents are alike by their words."""
        self.space_ = Space.of(rows)
        if GRAPH in rows.inputs:
            return rows
        by_words = Neighbors()
        derived = by_words.read_training(rows._replace(inputs={}))
        self.space_ = self.space_._replace(indexes=by_words.indexes_, n_neighbors=by_words.n_neighbors)
        return rows._replace(inputs=derived)

    def _train_classifier(self, rows: Rows, is_described: bool) -> np.ndarray | None:
        """It gives documents × codes, how like each description a document is, if there is a codebook."""
        features = self.space_.features(rows, rows.inputs[GRAPH])
        first, likeness = self._first_coding(rows, features) if is_described else (None, None)
        self.classifier_, self.unaided_ = code_classifier.train(
            self._examples(rows, features), rows.inputs[POSITIONS], first
        )
        self.unaided_[self._says_nothing(rows)] = np.nan
        return likeness

    def _goes_on_from(self, earlier: "Labels", rows: Rows) -> bool:
        """An edit trains anew, unless it lacks what trained the classifier: earlier documents, or their codes."""
        is_update = rows.earlier is not None and rows.earlier.is_update
        has_nothing = not _is_described(earlier) and np.isnan(self.given_).all()
        if not (is_update or earlier.was_updated_ or has_nothing):
            return False
        return _was_taught(earlier) or earlier.several_ == self.several_

    def _train_further(self, rows: Rows, earlier: "Labels") -> np.ndarray | None:
        """As `_train_classifier`. An update may have few documents, so neighbors stay those of the first fit."""
        space = Space(*earlier.space_)
        if space.indexes is None:
            near = _among_earlier(rows, Neighbors)
            space = space._replace(indexes=near.indexes_ if near else {}, n_neighbors=(near or Neighbors).n_neighbors)
        self.space_ = space.for_update(rows)
        self.was_updated_ = True
        features = self.space_.reader_of_new()(rows)
        classifier = code_classifier.Classifier.restored(earlier.classifier_)
        is_edit = rows.earlier is not None and not rows.earlier.is_update
        if is_edit and np.array_equal(self.given_, earlier.given_, equal_nan=True):
            self.classifier_ = classifier
            self.unaided_ = earlier.unaided_.copy()
        else:
            self.classifier_, self.unaided_ = code_classifier.train_further(self._examples(rows, features), classifier)
        self.unaided_[self._says_nothing(rows)] = np.nan
        return self._descriptions(rows).likeness(features) if _is_described(earlier) else None

    def _examples(self, rows: Rows, features: Features) -> code_classifier.Examples:
        return code_classifier.Examples(features, self.space_.fingerprints(rows), self.given_, self.several_)

    def _descriptions(self, rows: Rows) -> first_coding.Descriptions:
        codebook = read_codebook(self.codebook)
        encoder = rows.inputs.get(ENCODER)
        return first_coding.read_descriptions(codebook, encoder, self.space_.centre, self.find_words, self.space_.idf)

    def _first_coding(self, rows: Rows, features: Features) -> tuple[first_coding.FirstCoding, np.ndarray]:
        descriptions = self._descriptions(rows)
        likeness = descriptions.likeness(features)
        is_lost = ~likeness.any(axis=0) & ~(self.given_ == 1).any(axis=0)
        if is_lost.any():
            lost = ", ".join(repr(code) for code in np.array(self.classes_, object)[is_lost][:5])
            advice = "Describe codes in the texts' own words, code a few texts, or give neighbors an encoder."
            if is_lost.all():
                raise InputError(f"no text has a word of any code's description, and none has a code. {advice}")
            message = f"{is_lost.sum()} of the codes ({lost}) share no word with the texts, and have no example."
            warnings.warn(f"{message} {advice}", MmregWarning, stacklevel=2)
        if self.several_:
            return first_coding.for_several_codes(descriptions, features), likeness
        is_answer = ~self._says_nothing(rows)
        first = first_coding.for_one_code(descriptions, features, rows, is_answer)
        if first.has_gaps and self._coder_sees_no_gaps(first.scores(features)):
            first = first_coding.for_one_code(descriptions, features, rows, is_answer, seeks_gaps=False)
        return first, likeness

    def _coder_sees_no_gaps(self, scores: np.ndarray) -> bool:
        """True if every coded document has a code, even those on what the codebook seems to lack."""
        n_codes = self.given_.sum(axis=1)
        is_in_gap = scores.argmax(axis=1) == len(self.classes_)
        return not (n_codes == 0).any() and (n_codes[is_in_gap] == 1).sum() >= _ENOUGH_IN_GAPS

    def _says_nothing(self, rows: Rows) -> np.ndarray:
        """True for a document with no known word, unless an encoder can read it, as it can "yes" and not "N/A"."""
        is_empty = np.diff(cast(sparse.csr_array, rows.counts).indptr) == 0
        if self.has_encoder_ and rows.texts is not None:
            for row in np.flatnonzero(is_empty):
                is_empty[row] = self.find_words.is_no_answer(rows.texts[row])
        return is_empty

    def _own_topics(self, likeness: np.ndarray | None) -> np.ndarray:
        """Documents × named topics: a coded document's codes, and the likeliest one of a document that guides it.

        The guides are those nearest the description, so documents on what the codebook lacks stay free.
        """
        own = self.given_ == 1
        if likeness is not None:
            chances = np.nan_to_num(self.unaided_)
            best = chances.argmax(axis=1)
            nearest = likeness.argmax(axis=1)
            nearness = pd.Series(likeness.max(axis=1))
            is_near = (nearness.groupby(nearest).rank(pct=True) > 1 - _GUIDES) & (nearness > 0) & (nearest == best)
            is_near &= self.several_ or chances.max(axis=1) > 1 - chances.sum(axis=1)
            guides = np.flatnonzero(is_near & np.isnan(self.given_[:, 0]) & ~np.isnan(self.unaided_[:, 0]))
            own[guides, best[guides]] = True
        return own[:, : self.n_named_]

    def first_labels(self, counts: Counts, labels: np.ndarray) -> np.ndarray:
        """Each token takes one of two guesses at its document's topic, and where they differ, sampling decides."""
        random = clustering.generator_of(labels)
        docs = counts["doc"].groups
        positions = counts.inputs[_POSITIONS]
        if _BY_WORDS not in counts.inputs:
            return self._first_by_classifier(counts, labels, random) if self.n_named_ else labels
        by_words = counts.inputs[_BY_WORDS]
        free = _free_topics(positions, self.own_, counts.n_components, random)
        is_coded = self.codes_ >= 0
        is_named = is_coded | (free < 0)
        members = class_spreading.members(self.spread_, self.codes_) & is_named[:, None]
        centres = normalize(members.T @ positions)
        by_centre = (positions @ centres.T).argmax(axis=1)
        guesses = np.array([np.where(by_words >= 0, by_words, by_centre), by_centre])
        guesses = np.where(free >= 0, free, guesses)
        guesses = np.where(is_coded, self.codes_, guesses).astype(labels.dtype)
        taken = random.integers(len(guesses), size=len(docs), dtype=np.uint8)
        return guesses[taken, docs]

    def _first_by_classifier(self, counts: Counts, labels: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """A token starts in one of its document's own topics, or else in its free topic or its likeliest code's."""
        docs = counts["doc"].groups
        free = _free_topics(counts.inputs[_POSITIONS], self.own_, counts.n_components, random)
        topics = np.where(free >= 0, free, np.nan_to_num(self.unaided_).argmax(axis=1))
        if self.n_named_ < counts.n_components:
            needs_free = (self.given_.sum(axis=1) == 0) & (free < 0)
            topics[needs_free] = random.integers(self.n_named_, counts.n_components, needs_free.sum())
        started = topics.astype(labels.dtype)[docs]
        own = sparse.csr_array(self.own_)
        n_own = np.diff(own.indptr)
        sites = np.flatnonzero((n_own > 0)[docs])
        started[sites] = own.indices[own.indptr[docs[sites]] + random.integers(n_own[docs[sites]])]
        return started

    def term(self, counts: Counts) -> Term:
        """A coded document is held in its codes' topics, or with no code in the free ones. A guide is only drawn."""
        docs = counts["doc"]
        is_coded = ~np.isnan(self.given_[:, 0])
        is_own = np.zeros((len(is_coded), counts.n_components), bool)
        is_own[:, : self.n_named_] = self.own_
        is_wanted = is_own.copy()
        is_wanted[is_coded & ~is_own.any(axis=1), self.n_named_ :] = True
        is_tied = is_wanted.any(axis=1)
        is_held = is_coded & is_tied & (self.boost is None)
        bonuses = np.where(is_coded, math.log(self.boost or 1), math.log(_GUIDE_BOOST))
        is_firm = self.boost is None or not self.n_named_
        return Term(
            state=_Codes(docs, is_wanted, bonuses),
            log_weight=_log_weight,
            log_density=_log_density,
            local_to="doc",
            clamp=Clamp("doc", is_wanted | ~is_held[:, None]) if is_firm else None,
            ramp_from=None,
            measure=lambda: float(docs.counts[is_wanted].sum() / max(docs.sizes[is_tied].sum(), 1)),
            pseudo_counts=lambda _: is_own * (is_coded / np.maximum(is_own.sum(axis=1), 1))[:, None],
        )

    def renumbered(self, numbers: Sequence[int | None]) -> Self | None:
        """A classifier's codes become a codebook, so that an update needs no example of each, or any at all."""
        super().renumbered(numbers)
        if self.codebook is None and hasattr(self, "classifier_"):
            return replace(self, codebook=dict.fromkeys(self.classes_, ""))
        return self

    def for_new_documents(self) -> None:
        return None

    def component_names(self) -> list[str]:
        names = [name_of(each) for each in getattr(self, "classes_", [])]
        return names[: getattr(self, "n_named_", None)]

    def coding(self, doc_topics: np.ndarray) -> Coding:
        """With one class to a document and no codebook, the topics give the classes. Otherwise the classifier does."""
        if hasattr(self, "spread_"):
            classes = class_spreading.by_topic(doc_topics, self.spread_, self.codes_, self.around_)
            by_classes = Coding.of_classes(pd.DataFrame(classes, columns=self.classes_), self.codes_)
            return by_classes._replace(unaided=getattr(self, "unaided_", None))
        chances = np.where(np.isnan(self.given_), self.unaided_, self.given_)
        is_known = ~np.isnan(chances[:, 0])
        by_topic = normalize(doc_topics[is_known].T, norm="l1") @ chances[is_known]
        return Coding(
            by_topic=pd.DataFrame(by_topic, columns=self.classes_),
            given=self.given_,
            several=self.several_,
            descriptions=() if self.codebook is None else list(read_codebook(self.codebook).values()),
            unaided=self.unaided_,
            classify=self._classifier_of_new(),
        )

    def _classifier_of_new(self) -> Callable[[Rows], np.ndarray]:
        classifier = code_classifier.Classifier.restored(self.classifier_)
        read = Space(*self.space_).reader_of_new()

        def classify(rows: Rows) -> np.ndarray:
            chances = classifier.chances(read(rows))
            chances[self._says_nothing(rows)] = np.nan
            return chances

        return classify


def _among_earlier(rows: Rows, kind: type[RegularizerT]) -> RegularizerT | None:
    """In an edit or an update, the earlier model's regularizer of this kind."""
    regularizers = rows.earlier.regularizers if rows.earlier else ()
    return next((each for each in regularizers if isinstance(each, kind)), None)


def _was_taught(earlier: Labels) -> bool:
    return len(code_classifier.Classifier.restored(earlier.classifier_).lessons.targets) > 0


def _is_described(earlier: Labels | None) -> bool:
    """False if the codebook is only the list of codes that `renumbered` made."""
    return earlier is None or code_classifier.Classifier.restored(earlier.classifier_).first is not None


class _Codes(NamedTuple):
    docs: Axis
    is_wanted: np.ndarray  # (documents, K)
    bonuses: np.ndarray  # (documents,) what a token gains in a topic that its document wants


def _log_weight(state: _Codes, site: int, old: int, new: int) -> float:
    doc = state.docs.groups[site]
    return state.bonuses[doc] * (np.int64(state.is_wanted[doc, new]) - np.int64(state.is_wanted[doc, old]))


def _log_density(state: _Codes) -> float:
    total = 0.0
    for doc in range(len(state.bonuses)):
        for k in range(state.is_wanted.shape[1]):
            if state.is_wanted[doc, k]:
                total += state.bonuses[doc] * state.docs.counts[doc, k]
    return total


def _free_topics(positions: np.ndarray, own: np.ndarray, n_topics: int, random: np.random.Generator) -> np.ndarray:
    """Each document's free topic, or -1. Of K clusters, the free topics take the ones that the classes match least."""
    n_classes = own.shape[1]
    if n_classes == n_topics:
        return np.full(len(own), -1)
    found = clustering.clusters(positions, n_topics, random)
    rows, classes = own.nonzero()
    overlaps = np.zeros((n_topics, n_classes))
    np.add.at(overlaps, (found[rows], classes), 1)
    named, _ = linear_sum_assignment(overlaps, maximize=True)
    unnamed = np.setdiff1d(range(n_topics), named)
    topic_of = np.full(n_topics, -1)
    topic_of[unnamed] = range(n_classes, n_topics)
    return topic_of[found]
