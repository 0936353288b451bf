"""Held-out accuracy, macro F1 and log loss of SLDA and words_and_topics on many classes, beside logistic regression.

python benchmarks/many_classes.py DATA_FOLDER [CORPUS:K ...]
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import mmreg
from mmreg.data.readers import CorpusFile
from mmreg.evaluation.classification import class_scores, logistic_on_tfidf, majority_baseline, tuned_logistic
from mmreg.evaluation.splits import distinct_documents, document_folds

CORPORA = ["ag_news_8k:20", "search_snippets:20", "20newsgroups:50"]
N_BINS = 10


def contenders(
    train: list[str], y: np.ndarray, test: list[str], n_topics: int, seed: int
) -> Iterator[tuple[str, tuple[np.ndarray, np.ndarray]]]:
    """(title, (probabilities, classes)). A baseline runs in each of its usual forms, and tunes its own penalty."""
    yield "the commonest class", majority_baseline(y, len(test))
    for count_once, title in [(False, "sublinear counts"), (True, "a word once")]:
        tokenizer = mmreg.Tokenizer(count_once=count_once)
        counts = tokenizer.fit_transform(train)
        yield f"logistic on tf-idf, {title}", logistic_on_tfidf(counts, y, tokenizer.transform(test))
    lda = mmreg.LDA(n_topics, random_state=seed).fit(train)
    originals = distinct_documents(train)
    known = lda.doc_topics_
    new = lda.transform(test)
    yield "logistic on LDA's shares", tuned_logistic(known, y, new, originals)
    yield "logistic on their square roots", tuned_logistic(np.sqrt(known), y, np.sqrt(new), originals)
    for model_class in (mmreg.SLDA, mmreg.WordsAndTopics):
        model = model_class(n_topics, target_type="classes", random_state=seed).fit(train, y)
        yield model.name, (model.predict_proba(test), model.classes_)


def calibration_error(y: np.ndarray, probabilities: np.ndarray, classes: np.ndarray) -> float:
    """The mean gap between the predicted class's probability and its accuracy, in bins of equal width."""
    confidence = probabilities.max(axis=1)
    is_right = classes[probabilities.argmax(axis=1)] == y
    return float(np.abs(np.bincount((N_BINS * confidence).astype(int), confidence - is_right)).sum() / len(y))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_folder", type=Path)
    parser.add_argument("corpora", nargs="*", default=CORPORA, help="each as name:topics")
    parser.add_argument("--seed", type=int, default=0, help="the samplers'; the split stays the same")
    arguments = parser.parse_args()
    print("| Corpus | Contender | Accuracy | Macro F1 | Log loss | Calibration error |\n|---|---|---|---|---|---|")
    for name, n_topics in (each.split(":") for each in arguments.corpora):
        corpus = CorpusFile(path=str(arguments.data_folder / f"corpora/{name}.jsonl.gz")).read()
        held_out = document_folds(corpus.documents, 5, seed=0) == 0
        train = corpus.take(~held_out)
        test = corpus.take(held_out)
        y = np.array(train.labels, object)
        truth = np.array(test.labels, object)
        for title, answer in contenders(train.documents, y, test.documents, int(n_topics), arguments.seed):
            scores = [*class_scores(truth, *answer).values(), calibration_error(truth, *answer)]
            print(f"| {name} | {title} |", *(f"{score:.3f} |" for score in scores), flush=True)


if __name__ == "__main__":
    main()
