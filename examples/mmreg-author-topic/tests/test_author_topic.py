import itertools

import numpy as np
from mmreg_author_topic import AuthorTopic
from scipy.special import gammaln, softmax

import mmreg
from mmreg.plugins import check_plugin


def test_it_keeps_the_contract():
    check_plugin(AuthorTopic())


def test_it_samples_the_published_posterior():
    X = [[1, 1], [0, 1], [1, 0]]
    bylines = [["a", "b"], ["a"], ["b"]]
    alpha = 0.3
    gamma = 0.4
    words = [0, 1, 1, 0]
    writers = [(0, 1), (0, 1), (0,), (1,)]

    def polya(rows, columns, prior):
        counts = np.histogram2d(rows, columns, bins=[range(3), range(3)])[0] + prior
        return gammaln(counts).sum() - gammaln(counts.sum(axis=1)).sum()

    states = list(itertools.product(itertools.product(range(2), repeat=4), itertools.product(*writers)))
    chances = softmax([polya(authors, topics, alpha) + polya(topics, words, gamma) for topics, authors in states])
    model = AuthorTopic(2, alpha=alpha, gamma=gamma, n_sweeps=20_000, burn_in=0, trace_every=0)
    draws = np.array([state.labels for state in model.sample(np.array(X), authors=bylines)])
    for site in range(2):
        assert abs((draws[:, 4 + site] == 0).mean() - chances @ [a[site] == 0 for _, a in states]) < 0.03
    for i, j in itertools.combinations(range(4), 2):
        assert abs((draws[:, i] == draws[:, j]).mean() - chances @ [t[i] == t[j] for t, _ in states]) < 0.03


def test_it_recovers_planted_authors_who_never_write_alone():
    random = np.random.default_rng(0)
    topics = random.dirichlet(np.full(200, 0.05), 4)
    theirs = np.arange(12) % 4
    bylines = [random.choice(12, random.integers(2, 4), replace=False) for _ in range(300)]
    X = np.array([random.multinomial(40, topics[theirs[authors]].mean(axis=0)) for authors in bylines])
    model = AuthorTopic(4, regularizers=[mmreg.WordEntropy()], n_chains=2).fit(X, authors=bylines)

    planted = (model.components_ @ topics.T).argmax(axis=1)
    assert planted[model.author_topics_.argmax(axis=1)].tolist() == [theirs[int(name)] for name in model.authors_]
    assert model.author_topics_.max(axis=1).min() > 0.9
    # One word that two topics use alike: only its author can tell which was meant.
    word = model.components_[:2].min(axis=0).argmax()
    by_topic = [[model.authors_[author]] for author in model.author_topics_.argmax(axis=0)[:2]]
    assert model.transform(np.eye(200)[[word, word]], authors=by_topic).argmax(axis=1).tolist() == [0, 1]
