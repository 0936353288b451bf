import zlib
from types import SimpleNamespace

import numpy as np
import pytest
from engine.enumeration import Tiny, draws
from regularizers.planted import NAMES, neighbors_factor, planted
from scipy import sparse
from scipy.special import gammaln, softmax
from sklearn.model_selection import cross_val_score

import mmreg
from mmreg.evaluation.communities import nmi

pytestmark = pytest.mark.filterwarnings("error::mmreg.MmregWarning")

X = np.array([[2, 1, 0], [0, 1, 1], [0, 0, 0], [1, 0, 1]])
TINY = Tiny(X, 3)
LINKS = np.array([[5, 2, 0, 0], [0, 0, 0, 1], [1, 0, 0, 0], [0, 3, 0, 0]])
GRAPH = np.array([[0, 2, 1, 0], [2, 0, 0, 3], [1, 0, 0, 0], [0, 3, 0, 0]])  # the larger weight each way, and no loop
DATA = planted()
NEW = planted(120, seed=1)


def lda(*others, n_sweeps=60, near=None, **settings):
    return mmreg.LDA(4, regularizers=[near or mmreg.Neighbors(), *others], n_sweeps=n_sweeps, **settings)


def shuffled(rows):
    return rows[np.random.default_rng(0).permutation(rows.shape[0])]


@pytest.fixture(scope="module")
def by_vectors():
    return lda().fit(DATA.texts, embeddings=DATA.vectors)


@pytest.mark.parametrize("settings", [{}, {"sampler": "gibbs"}, {"block_moves": True, "block_every": 1}], ids=str)
def test_the_chain_matches_enumeration(settings):
    model = mmreg.LDA(3, alpha=0.5, gamma=0.4, regularizers=[mmreg.Neighbors(strength=1.5)], **settings)
    visited = draws(model, X, links=LINKS)
    plain = TINY.lda(0.5, 0.4)
    assert TINY.distance(plain + neighbors_factor(TINY.by_doc, GRAPH, 1.5), visited) < 1
    assert TINY.distance(plain + neighbors_factor(TINY.by_doc, GRAPH, 0.75), visited) > 1


def test_vectors_join_each_document_to_its_nearest():
    angles = np.radians([0, 10, 80, 35])
    vectors = np.column_stack([np.cos(angles), np.sin(angles)]) * [[1], [50], [0.1], [2]]
    graph = np.array([[0, 1, 0, 0], [1, 0, 0, 1], [0, 0, 0, 1], [0, 1, 1, 0]])
    near = mmreg.Neighbors(strength=1.5, n_neighbors=1)
    visited = draws(mmreg.LDA(3, alpha=0.5, gamma=0.4, regularizers=[near]), X, embeddings=vectors)
    assert TINY.distance(TINY.lda(0.5, 0.4) + neighbors_factor(TINY.by_doc, graph, 1.5), visited) < 1


def test_a_new_document_has_the_posterior_of_one_more_row_of_the_graph():
    model = mmreg.LDA(3, alpha=0.5, gamma=0.4, regularizers=[mmreg.Neighbors(strength=2)], n_inference_sweeps=40_000)
    known = model.set_params(n_sweeps=4).fit(X, links=LINKS).best_chain_.counts["doc"]
    new = Tiny([[1, 0, 2]], 3)
    links = np.array([0, 1, 0, 2])
    degrees = GRAPH.sum(axis=1)
    scaled = known / np.sqrt(np.maximum(known.sum(axis=1), 1))[:, None]
    field = links / np.sqrt(links.sum() * degrees) @ scaled
    overall = np.sqrt(links.sum() * degrees) / degrees.sum() @ scaled
    log_density = gammaln(new.by_doc[:, 0] + 0.5).sum(axis=1) + new.by_doc[:, 0] @ (field - overall) * 2 / np.sqrt(3)
    log_density += np.log(model.components_[new.labellings, new.words]).sum(axis=1)
    around = links / links.sum() @ (known / np.maximum(known.sum(axis=1), 1)[:, None])
    expected = (softmax(log_density) @ new.by_doc[:, 0] + 0.5 + around) / (3 + 1.5 + 1)
    np.testing.assert_allclose(model.transform([[1, 0, 2]], links=[links])[0], expected, atol=0.01)


@pytest.mark.parametrize("names", [["embeddings"], ["links"], ["embeddings", "links"]], ids="+".join)
def test_what_is_alike_beats_the_words_alone(names):
    inputs = {name: {"embeddings": DATA.vectors, "links": DATA.links}[name] for name in names}
    plain = nmi(mmreg.LDA(4, n_sweeps=60).fit(DATA.texts).doc_topics_, DATA.classes)
    assert nmi(lda().fit(DATA.texts, **inputs).doc_topics_, DATA.classes) > max(plain + 0.05, 0.9)


def test_the_term_holds_what_the_start_alone_would_lose():
    vague = planted(own_words=0.25)

    def score(strength):
        model = lda(near=mmreg.Neighbors(strength=strength)).fit(vague.texts, embeddings=vague.vectors)
        return nmi(model.doc_topics_, vague.classes)

    assert score(4) > score(0.05) + 0.05


def test_words_alone_need_no_input():
    model = lda().fit(DATA.texts)
    assert nmi(model.doc_topics_, DATA.classes) > 0.6
    assert nmi(model.transform(NEW.texts), NEW.classes) > 0.6


def test_the_check_of_order_can_be_turned_off():
    model = lda(near=mmreg.Neighbors(check_order=False), n_sweeps=3).fit(DATA.texts, embeddings=shuffled(DATA.vectors))
    assert model.transform(NEW.texts, embeddings=shuffled(NEW.vectors)).shape == (120, 4)


def test_a_saved_model_refuses_vectors_in_the_wrong_order(by_vectors, tmp_path):
    by_vectors.save(tmp_path / "model.npz")
    with pytest.raises(mmreg.InputError, match="embeddings don't belong to these texts"):
        mmreg.load(tmp_path / "model.npz").transform(NEW.texts, embeddings=shuffled(NEW.vectors))


def test_a_model_too_small_to_know_its_vectors_judges_a_large_batch_by_itself():
    model = lda(n_sweeps=3).fit(DATA.texts[:100], embeddings=DATA.vectors[:100])
    many = planted(800, seed=2)
    assert model.transform(many.texts, embeddings=many.vectors).shape == (800, 4)
    with pytest.raises(mmreg.InputError, match="embeddings don't belong to these texts"):
        model.transform(many.texts, embeddings=shuffled(many.vectors))


def test_a_document_without_a_known_word_is_placed_by_its_neighbors(by_vectors):
    texts = ["", None, "qqq", "the", *DATA.texts[4:]]
    topics = lda().fit(texts, embeddings=DATA.vectors).doc_topics_.argmax(axis=1)
    assert topics[:4].tolist() == [np.bincount(topics[DATA.classes == k]).argmax() for k in range(4)]
    found = by_vectors.transform([""] * 4, embeddings=np.eye(4, 12)).argmax(axis=1)
    assert [by_vectors.top_words(1)[topic][0][:-2] for topic in found] == NAMES.tolist()


@pytest.mark.parametrize("source", ["embeddings", "words", "links"])
def test_a_new_row_is_the_same_in_any_batch_and_after_saving(source, tmp_path):
    old = {"embeddings": {"embeddings": DATA.vectors}, "links": {"links": DATA.links}}.get(source, {})
    new = {"embeddings": {"embeddings": NEW.vectors}, "links": {"links": DATA.links[:120]}}.get(source, {})
    model = lda(n_sweeps=10).fit(DATA.texts, **old)
    together = model.transform(NEW.texts, **new)
    model.save(tmp_path / "model.npz")
    loaded = mmreg.load(tmp_path / "model.npz")
    np.testing.assert_array_equal(loaded.doc_topics_, model.doc_topics_)
    for rows in ([7], [119, 3, 3, 50]):
        part = loaded.transform([NEW.texts[row] for row in rows], **{name: each[rows] for name, each in new.items()})
        np.testing.assert_array_equal(part, together[rows])


def test_held_out_documents_score_as_training_ones_do(by_vectors):
    held_out = nmi(by_vectors.transform(NEW.texts, embeddings=NEW.vectors), NEW.classes)
    assert held_out > nmi(by_vectors.doc_topics_, DATA.classes) - 0.06


def test_a_held_out_document_never_enters_the_graph():
    def fit(vectors, links):
        return lda(n_sweeps=5).fit(mmreg.Documents(DATA.texts, embeddings=vectors, links=links)[:300]).doc_topics_

    vectors = DATA.vectors.copy()
    links = DATA.links.toarray()
    vectors[300:] = 1
    links[300:] = 1
    links[:, 300:] = 1
    np.testing.assert_array_equal(fit(vectors, links), fit(DATA.vectors, DATA.links))


def test_it_combines_with_slda_and_other_regularizers_under_cross_validation():
    model = mmreg.SLDA(4, regularizers=[mmreg.WordEntropy(), mmreg.Neighbors()], n_sweeps=30, response_variance=0.1)
    documents = mmreg.Documents(DATA.texts, embeddings=DATA.vectors)
    assert cross_val_score(model, documents, NAMES[DATA.classes], cv=2, error_score="raise").min() > 0.9


def test_threads_change_nothing_but_the_time():
    one, two = (lda(partitions=4, n_jobs=n).fit(DATA.texts, embeddings=DATA.vectors).doc_topics_ for n in (1, 2))
    np.testing.assert_array_equal(one, two)
    assert nmi(two, DATA.classes) > 0.9


class Hashing:
    def encode(self, texts):
        return [
            np.bincount([zlib.crc32(word[:-2].encode()) % 64 for word in text.split()], minlength=64) for text in texts
        ]


def test_an_encoder_object_gives_what_its_vectors_would():
    encoded = lda(near=mmreg.Neighbors(encoder=Hashing()), n_sweeps=10).fit(DATA.texts)
    given = lda(n_sweeps=10).fit(DATA.texts, embeddings=Hashing().encode(DATA.texts))
    np.testing.assert_array_equal(
        encoded.transform(NEW.texts), given.transform(NEW.texts, embeddings=Hashing().encode(NEW.texts))
    )


def test_another_encoder_object_is_refused(tmp_path):
    lda(near=mmreg.Neighbors(encoder=Hashing()), n_sweeps=3).fit(DATA.texts).save(tmp_path / "model.npz")
    other = SimpleNamespace(encode=lambda texts: np.fliplr(Hashing().encode(texts)))
    with pytest.raises(mmreg.InputError, match="Pass the object with which the model was fitted"):
        mmreg.load(tmp_path / "model.npz", functions={"neighbors.encoder": other}).transform(NEW.texts)


def with_nan(vectors):
    return np.where(np.arange(len(vectors))[:, None] == 17, np.nan, vectors)


@pytest.mark.parametrize(
    ("settings", "inputs", "message"),
    [
        ({}, {"embeddings": DATA.vectors[:-1]}, "embeddings has 399 rows, but there are 400 documents"),
        ({}, {"embeddings": DATA.vectors.reshape(400, 3, 4)}, r"shape is \(400, 3, 4\)"),
        ({}, {"embeddings": with_nan(DATA.vectors)}, "row 17 .* NaN"),
        ({}, {"embeddings": np.zeros((400, 3))}, "no document has a neighbor"),
        ({}, {"links": DATA.links[:, :50]}, "links has 50 columns"),
        ({}, {"links": -DATA.links}, "from 0 up"),
        ({}, {"links": sparse.eye_array(400)}, "no document has a neighbor"),
        ({}, {"embeddings": shuffled(DATA.vectors)}, "embeddings don't belong to these texts"),
        ({}, {"links": shuffled(shuffled(DATA.links).T.tocsr())}, "links don't belong to these texts"),
        ({"words": False}, {}, "no embeddings, links or encoder"),
        ({"strength": 0}, {}, "strength"),
        ({"n_neighbors": 0}, {}, "n_neighbors"),
        ({"encoder": "no such folder"}, {}, "is no folder, nor a name"),
    ],
)
def test_bad_input_is_explained_before_sampling(settings, inputs, message):
    with pytest.raises(mmreg.InputError, match=message):
        lda(near=mmreg.Neighbors(**settings)).fit(DATA.texts, callback=pytest.fail, **inputs)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({}, "fitted with embeddings, so new documents need them too"),
        ({"embeddings": NEW.vectors[:, :5]}, "width 5, and training's had 12"),
        ({"embeddings": NEW.vectors[::-1]}, "embeddings don't belong to these texts"),
        ({"embeddings": NEW.vectors, "links": DATA.links[:120]}, "fitted without links"),
    ],
)
def test_new_documents_need_what_training_had(by_vectors, inputs, message):
    with pytest.raises(mmreg.InputError, match=message):
        by_vectors.transform(NEW.texts, **inputs)
