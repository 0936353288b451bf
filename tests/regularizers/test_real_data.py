"""The figures in docs/measurements/regularizers.md. Run with -s to see them."""

from functools import cache

import numpy as np
import pytest
from sklearn.metrics import normalized_mutual_info_score

import mmreg
from mmreg.data.readers import CorpusFile

pytestmark = pytest.mark.filterwarnings("error::mmreg.MmregWarning")

SEEDS = {
    "sci.space": ["space", "nasa", "orbit", "launch", "moon"],
    "rec.sport.hockey": ["hockey", "nhl", "playoffs", "leafs", "puck"],
    "sci.crypt": ["encryption", "clipper", "key", "nsa", "crypto"],
    "rec.motorcycles": ["bike", "motorcycle", "ride", "riding", "helmet"],
    "sci.med": ["doctor", "disease", "medical", "patients", "treatment"],
}


def fit(data, *regularizers, n_sweeps=300):
    X, vocabulary, _ = data
    model = mmreg.LDA(20, alpha=0.1, gamma=0.1, regularizers=regularizers, n_sweeps=n_sweeps, trace_every=0)
    return model.fit(X, vocabulary=vocabulary)


@cache
def read(path, n_words=None):
    corpus = CorpusFile(path=str(path)).read()
    tokenizer = mmreg.Tokenizer(min_df=5)
    readings = tokenizer.analyzer().analyze(corpus.documents)
    X = tokenizer.fit_transform([reading.tokens[:n_words] for reading in readings])
    kept = X.getnnz(axis=1) > 0
    return X[kept], tokenizer.vocabulary_, np.array(corpus.labels)[kept]


@pytest.mark.parametrize("name", ["polarity_v2", "amazon_kitchen"])
def test_entropies_fall_as_the_variance_does(data_folder, name):
    data = read(data_folder / f"corpora/{name}.jsonl.gz")
    free = fit(data, n_sweeps=100)
    for regularizer in (mmreg.WordEntropy, mmreg.DocEntropy):
        models = [free, *(fit(data, regularizer(variance), n_sweeps=100) for variance in (0.5, 0.2))]
        none, loose, tight = entropies = [model.entropy_[regularizer.over] for model in models]
        print(f"\n{name}, {regularizer.over} entropy at none, 0.5, 0.2:", np.round(entropies, 2))
        assert none > loose > tight


@pytest.mark.parametrize(
    "regularizer",
    [mmreg.DocEntropy(mean=1.0), mmreg.DocEntropy(mean=0.3), mmreg.WordEntropy(mean=0.5), mmreg.Balance(mean=4.3)],
    ids=repr,
)
def test_a_mean_is_reached(data_folder, regularizer):
    [reached] = fit(read(data_folder / "corpora/amazon_kitchen.jsonl.gz"), regularizer).reached_.values()
    print(f"\n{regularizer}: reached {reached['mean']:.3f} at the variance {reached['variance']:.2g}")
    assert reached["mean"] == pytest.approx(regularizer.mean, abs=0.01 if regularizer.over == "all" else 0.05)


def test_long_documents_which_respond_slowly_do_not_overshoot_a_mean(data_folder):
    model = fit(read(data_folder / "corpora/polarity_v2.jsonl.gz"), mmreg.DocEntropy(mean=1.77), n_sweeps=100)
    print(f"\nasked for 1.77 and reached {model.entropy_['doc']:.3f}")
    assert model.entropy_["doc"] == pytest.approx(1.77, abs=0.05)


@pytest.fixture(scope="module")
def news(data_folder):
    return read(data_folder / "corpora/20newsgroups.jsonl.gz", 30)


def judged(news, *regularizers):
    model = fit(news, *regularizers)
    topics = model.doc_topics_.argmax(axis=1)
    sizes = model.best_chain_.counts["doc"].sum(axis=0)
    nmi = normalized_mutual_info_score(news[2], topics)
    entropy = model.entropy_["doc"]
    sizes = sizes / sizes.mean()
    names = [regularizer.name for regularizer in regularizers]
    print(f"\n{names}: NMI {nmi:.3f}, doc entropy {entropy:.3f}, sizes {sizes.min():.2f} to {sizes.max():.2f}")
    return {"topics": topics, "nmi": nmi, "entropy": entropy, "spread": sizes.std()}


@pytest.fixture(scope="module")
def free(news):
    return judged(news)


def test_a_tight_doc_makes_posts_pure_and_keeps_their_groups(news, free):
    tight = judged(news, mmreg.DocEntropy(0.05))
    assert tight["entropy"] < 0.2
    assert tight["nmi"] > 0.9 * free["nmi"]


def test_balance_evens_the_sizes(news, free):
    assert judged(news, mmreg.Balance())["spread"] < free["spread"] / 2


def test_the_paper_s_strengths_raise_no_warning_with_learnt_priors(data_folder):
    X, _, stars = read(data_folder / "corpora/amazon_kitchen.jsonl.gz")
    model = mmreg.SLDA(regularizers=[mmreg.WordEntropy(), mmreg.DocEntropy()], alpha="auto", gamma="auto")
    assert [reached["strength"] for reached in model.fit(X, stars.astype(float)).reached_.values()] == [1, 1]


def test_seeds_put_their_groups_in_the_named_topics(news):
    topics = judged(news, mmreg.Seeds(SEEDS))["topics"]
    shares = {group: float((topics[news[2] == group] == k).mean().round(2)) for k, group in enumerate(SEEDS)}
    print(shares)
    assert min(shares.values()) > 0.5
