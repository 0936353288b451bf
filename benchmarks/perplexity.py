"""Completion perplexity of LDA with its defaults, beside the peers'. One piece of code scores every tool's topics.

python benchmarks/perplexity.py DATA_FOLDER

A contender yields (how long it has run, topics, its prior on a document's topics), some at two lengths of one run.
"""

import argparse
from pathlib import Path

import numpy as np
from contenders import by_column, token_lists
from scipy import sparse

import mmreg
from mmreg.data.readers import CorpusFile
from mmreg.evaluation.perplexity import fold_in, perplexity, split_tokens
from mmreg.evaluation.splits import document_folds

CORPORA = {"AP": "ap.ldac.gz", "KOS": "docword.kos.txt.gz"}
COMMON_ALPHA = 0.1


def mmreg_topics(X, K, seed):
    model = mmreg.LDA(K, random_state=seed).fit(X)
    yield f"{model.n_sweeps} sweeps", model.components_, model.alpha_


def tomotopy_topics(X, K, seed):
    import tomotopy

    model = tomotopy.LDAModel(k=K, seed=seed)
    for tokens in filter(None, token_lists(X)):
        model.add_doc(tokens)
    for sweeps in (300, 1000):
        model.train(sweeps - model.global_step, workers=1)
        topics = by_column([model.get_topic_word_dist(k) for k in range(K)], model.used_vocabs, X.shape[1])
        yield f"{sweeps} sweeps", topics, model.alpha


def gensim_topics(X, K, seed):
    """With both priors learnt, as ours are."""
    from gensim.matutils import Sparse2Corpus
    from gensim.models import LdaModel

    corpus = list(Sparse2Corpus(sparse.csr_matrix(X), documents_columns=False))
    words = dict(enumerate(map(str, range(X.shape[1]))))
    model = LdaModel(num_topics=K, id2word=words, alpha="auto", eta="auto", eval_every=None, random_state=seed)
    for passes in (30, 60):
        model.update(corpus, passes=30)
        yield f"{passes} passes", model.get_topics(), model.alpha


def sklearn_topics(X, K, seed):
    """Until ten passes move its bound on the training perplexity by less than 1."""
    from sklearn.decomposition import LatentDirichletAllocation

    model = LatentDirichletAllocation(K, max_iter=200, evaluate_every=10, perp_tol=1, random_state=seed).fit(X)
    yield f"{model.n_iter_ + 1} passes", model.components_, model.doc_topic_prior_


CONTENDERS = {"mmreg": mmreg_topics, "tomotopy": tomotopy_topics, "gensim": gensim_topics, "sklearn": sklearn_topics}


def split(path):
    """(training counts, the held-out documents' two halves), over the words that training has."""
    counts = CorpusFile(path=str(path)).read().documents
    held_out = document_folds(counts, 5, seed=0) == 0
    counts = counts[:, np.flatnonzero(counts[~held_out].sum(axis=0))].sorted_indices()
    return counts[~held_out], *split_tokens(counts[held_out], seed=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_folder", type=Path)
    parser.add_argument("--topics", type=int, default=mmreg.LDA().n_components)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--contenders", nargs="+", default=list(CONTENDERS), choices=CONTENDERS)
    options = parser.parse_args()
    print("corpus", "tool", "run", "own alpha", f"alpha {COMMON_ALPHA}", sep="\t")
    for corpus, file in CORPORA.items():
        train, observed, scored = split(options.data_folder / "corpora" / file)
        for tool in options.contenders:
            for length, weights, own_alpha in CONTENDERS[tool](train, options.topics, options.seed):
                topics = weights / weights.sum(axis=1, keepdims=True, dtype=float)
                scores = [perplexity(scored, fold_in(observed, topics, a), topics) for a in (own_alpha, COMMON_ALPHA)]
                print(corpus, tool, length, *(f"{score:.0f}" for score in scores), sep="\t", flush=True)


if __name__ == "__main__":
    main()
