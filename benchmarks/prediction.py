"""Ten-fold prediction of reviews' ratings, beside tomotopy's SLDA and ridge regression on the same folds and tokens.

python benchmarks/prediction.py DATA_FOLDER [--cache FOLDER]
"""

import argparse
import copy
import tempfile
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from contenders import token_lists
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

import mmreg
from mmreg.data.readers import CorpusFile
from mmreg.evaluation.comparison import paired_difference
from mmreg.evaluation.prediction import interval_coverage, mean_baseline_mse, mse, ridge_on_tfidf
from mmreg.evaluation.splits import document_folds

CORPORA = (
    *(f"amazon_{goods}" for goods in ("kitchen", "electronics", "dvd", "books")),
    *("polarity_v2", "clothing_reviews", "scale_v1"),
)
N_FOLDS = 10
N_CHAINS = 3
DEFAULTS = mmreg.SLDA()


class Fold:
    """One split. Its tokenizer sees the training texts alone, and only once a contender needs the counts."""

    def __init__(self, texts, y, held_out, cache):
        self.texts = np.array(texts, object)
        self.held_out = held_out
        self.cache = cache
        self.y_train = y[~held_out]
        self.y_test = y[held_out]
        self.tokenizer = DEFAULTS.tokenizer_for(None)

    @cached_property
    def counts(self):
        train = self.tokenizer.fit_transform(self.texts[~self.held_out])
        return train, self.tokenizer.transform(self.texts[self.held_out])

    def result(self, contender):
        """The contender's arrays, from the cache if an earlier run left them there."""
        path = self.cache / f"{contender}.npz"
        if not path.exists():
            self.cache.mkdir(parents=True, exist_ok=True)
            unfinished = path.with_suffix(".part.npz")
            np.savez(unfinished, **CONTENDERS[contender](self))
            unfinished.replace(path)
        with np.load(path) as arrays:
            return dict(arrays)


def slda(fold):
    """One fit gives both columns: its chains taken singly, and averaged."""
    train, test = fold.counts
    model = mmreg.SLDA(n_chains=N_CHAINS, trace_every=0)  # the trace takes time and changes no prediction
    model.fit(train, fold.y_train, vocabulary=fold.tokenizer.vocabulary_)
    singles = [copy.copy(model) for _ in model.chains_]
    for single, chain in zip(singles, model.chains_, strict=True):
        single.chains_ = [chain]
    return {
        "predictions": model.predict(test),
        "intervals": model.predict_interval(test),
        "single_predictions": [single.predict(test) for single in singles],
        "single_intervals": [single.predict_interval(test) for single in singles],
        "top_words": model.top_words(10),
        "variance_share": model.response_variance_ / fold.y_train.var(),
    }


def tomotopy_predictions(fold, y, learns_alpha, inference_lengths, **settings):
    """The mean over inferences of each length. A document without tokens, which tomotopy can't read, gets y's mean."""
    import tomotopy

    train, test = fold.counts
    model = tomotopy.SLDAModel(k=DEFAULTS.n_components, vars="l", seed=0, **settings)
    if not learns_alpha:
        model.optim_interval = 0
    for tokens, target in zip(token_lists(train), y, strict=True):
        if tokens:
            model.add_doc(tokens, y=[target])
    model.train(DEFAULTS.n_sweeps, workers=1)
    readable = {row: tokens for row, tokens in enumerate(token_lists(test)) if tokens}
    draws = []
    for sweeps in inference_lengths:
        documents = [model.make_doc(tokens) for tokens in readable.values()]
        model.infer(documents, sweeps, workers=1)
        draws.append([model.estimate(document)[0] for document in documents])
    predictions = np.full(test.shape[0], y.mean())
    predictions[list(readable)] = np.mean(draws, axis=0)
    return predictions.clip(y.min(), y.max())


def tomotopy_defaults(fold):
    return {"predictions": tomotopy_predictions(fold, fold.y_train, learns_alpha=True, inference_lengths=[100])}


def tomotopy_tuned(fold):
    """Our priors and standardized target, and the response variance that SLDA chose inside this training fold.

    tomotopy predicts from a document's last sweep alone, which is noisy under these priors, so 20 draws are averaged.
    """
    mean = fold.y_train.mean()
    spread = fold.y_train.std()
    settings = {"alpha": DEFAULTS.alpha, "eta": DEFAULTS.gamma, "nu_sq": [1 / DEFAULTS.ridge]}
    settings["glm_param"] = [float(fold.result("slda")["variance_share"])]
    settings |= {"learns_alpha": False, "inference_lengths": range(25, 65, 2)}
    scores = tomotopy_predictions(fold, (fold.y_train - mean) / spread, **settings)
    return {"predictions": mean + spread * scores}


def ridge(fold):
    train, test = fold.counts
    return {"predictions": ridge_on_tfidf(train, fold.y_train, test)}


def words_and_topics(fold):
    train, test = fold.counts
    return {"predictions": mmreg.WordsAndTopics(trace_every=0).fit(train, fold.y_train).predict(test)}


CONTENDERS = {each.__name__: each for each in (slda, tomotopy_defaults, tomotopy_tuned, ridge, words_and_topics)}


def scores(fold, contenders):
    """Each contender's MSE on one fold, and SLDA's other measures."""
    y = fold.y_test
    row = {"mean": mean_baseline_mse(fold.y_train, y)}
    row |= {name: mse(y, fold.result(name)["predictions"]) for name in contenders}
    if "slda" in contenders:
        result = fold.result("slda")
        row["slda_one_chain"] = np.mean([mse(y, each) for each in result["single_predictions"]])
        row["coverage"] = interval_coverage(y, *result["intervals"].T)
        row["coverage_one_chain"] = np.mean([interval_coverage(y, *each.T) for each in result["single_intervals"]])
        row["stop_words"] = np.isin(result["top_words"], list(ENGLISH_STOP_WORDS)).mean()
    return row


def splits(name, data_folder, cache):
    corpus = CorpusFile(path=str(data_folder / f"corpora/{name}.jsonl.gz")).read()
    y = corpus.numeric_target()
    folds = document_folds(corpus.documents, N_FOLDS, seed=0)
    for fold in range(N_FOLDS):
        yield Fold(corpus.documents, y, folds == fold, cache / name / str(fold))


def report(by_corpus):
    means = pd.DataFrame({name: table.mean() for name, table in by_corpus.items()}).T
    print(means.to_string(float_format="{:.4g}".format))
    pairs = [(ours, peer) for ours in ("slda_one_chain", "slda") for peer in ("tomotopy_defaults", "tomotopy_tuned")]
    for ours, peer in [*pairs, ("slda_one_chain", "ridge"), ("slda", "ridge"), ("words_and_topics", "ridge")]:
        if {ours, peer} <= set(means):
            print(f"\n{ours} against {peer}: {(means[ours] / means[peer]).mean() - 1:+.1%} on average")
            for name, table in by_corpus.items():
                if len(table) < N_FOLDS:  # the interval assumes a whole cross-validation
                    continue
                mean, lower, upper = np.array(paired_difference(table[ours], table[peer])) / table[peer].mean()
                print(f"  {name}: {mean:+.1%} (95% interval {lower:+.1%} to {upper:+.1%})")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_folder", type=Path)
    parser.add_argument("--cache", type=Path, help="keeps finished fits for a restart; empty it when the code changes")
    parser.add_argument("--corpora", nargs="+", default=CORPORA)
    parser.add_argument("--contenders", nargs="+", default=list(CONTENDERS), choices=CONTENDERS)
    parser.add_argument("--folds", type=int, default=N_FOLDS, help="run only the first so many of the ten")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        by_corpus = {}
        for name in options.corpora:
            folds = islice(splits(name, options.data_folder, options.cache or Path(scratch)), options.folds)
            by_corpus[name] = pd.DataFrame([scores(fold, options.contenders) for fold in folds])
    report(by_corpus)


if __name__ == "__main__":
    main()
