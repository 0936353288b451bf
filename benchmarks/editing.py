"""How well updates and edits keep topics. docs/measurements/editing.md has the results.

python benchmarks/editing.py DATA [new_class] [twelve] [split] [flags]
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import linear_sum_assignment

import mmreg
from mmreg.data.readers import CorpusFile
from mmreg.evaluation.copies import copy_groups
from mmreg.evaluation.perplexity import perplexity, split_tokens

SEEDS = range(2)


def read(folder, name, seed=0):
    corpus = CorpusFile(path=str(Path(folder) / f"corpora/{name}.jsonl.gz")).read()
    order = np.random.default_rng(seed).permutation(len(corpus))
    return np.array(corpus.documents, object)[order], np.array(corpus.labels)[order]


def overlaps(before, after):
    """Earlier × later topics: the share of the top ten words that they have in common."""
    return np.array([[len({*old} & {*new}) / 10 for new in after.top_words()] for old in before.top_words()])


def recall_and_precision(found, wanted):
    return (found & wanted).sum() / wanted.sum(), (found & wanted).sum() / max(found.sum(), 1)


def new_class(folder):
    """Fit half without one class, with a topic for each other class. Update on the other half, or refit on both."""
    rows = []
    for name in ("ag_news_8k", "search_snippets"):
        for seed in SEEDS:
            texts, labels = read(folder, name, seed)
            is_late = np.arange(len(texts)) >= len(texts) // 2
            classes = np.unique(labels)
            for absent in classes:
                is_early = ~is_late & (labels != absent)
                wanted = labels[is_late] == absent
                first = mmreg.LDA(len(classes) - 1, random_state=seed, trace_every=0).fit(texts[is_early])
                later = first.update(texts[is_late], n_new_components=1)
                found = later.doc_topics_.argmax(axis=1) == len(classes) - 1
                kept = overlaps(first, later).diagonal().mean()
                rows.append([name, "update", kept, *recall_and_precision(found, wanted)])
                # A refit gets the benefit of hindsight: its best match for each old topic, and for the new class.
                refit = mmreg.LDA(len(classes), random_state=seed, trace_every=0).fit(texts[is_early | is_late])
                shared = overlaps(first, refit)
                kept = shared[linear_sum_assignment(shared, maximize=True)].mean()
                largest = refit.doc_topics_[-is_late.sum() :].argmax(axis=1)
                scores = [recall_and_precision(largest == k, wanted) for k in range(len(classes))]
                rows.append([name, "refit", kept, *max(scores, key=np.prod)])
    table = pd.DataFrame(rows, columns=["corpus", "method", "words kept", "recall", "precision"])
    print(table.groupby(["corpus", "method"]).agg(["mean", "min"]).round(3).to_string())
    print(table.drop(columns="corpus").groupby("method").mean().round(3))


def perplexity_on(words, model, texts):
    """By document completion, on the given words alone, so that models with different vocabularies compare."""
    columns = pd.Index(model.vocabulary_).get_indexer(words)
    observed, held_out = split_tokens(model.count_words(texts)[:, columns], 0)
    topics = model.components_[:, columns]
    whole_shape = (len(texts), model.n_features_in_)
    observed = sparse.csr_array((observed.data, columns[observed.indices], observed.indptr), whole_shape)
    return perplexity(held_out, model.transform(observed), topics / topics.sum(axis=1, keepdims=True))


def twelve(folder):
    """A fit on one slice of thirteen and twelve updates, against one fit on them all."""
    for name in ("ag_news_8k", "search_snippets", "clothing_reviews", "20newsgroups"):
        texts = read(folder, name)[0]
        test = texts[:1000]
        slices = np.array_split(texts[1000:], 13)
        whole, first = (mmreg.LDA(20, trace_every=0).fit(part) for part in (texts[1000:], slices[0]))
        for weight in (1, "auto"):
            models = [first]
            for part in slices[1:]:
                models.append(models[-1].update(part, past_weight=weight))
            words = np.intersect1d(whole.vocabulary_, models[-1].vocabulary_)
            updated, fitted = (perplexity_on(words, model, test) for model in (models[-1], whole))
            print(f"{name}, past_weight {weight}: {updated:.0f}, one fit {fitted:.0f} ({updated / fitted - 1:+.1%})")
            print(f"  top words kept since the first slice: {overlaps(first, models[-1]).diagonal().mean():.2f}")
        # The same slice for both, since slices differ in length.
        seconds = np.min([[cpu_seconds(models[at].update, slices[12]) for at in (1, 11)] for _ in range(2)], axis=0)
        sizes = [len(model.vocabulary_) for model in (models[2], models[-1], whole)]
        print(f"  CPU seconds of the second and twelfth: {seconds.round(2)}; words after them, and in one fit: {sizes}")


def cpu_seconds(function, *arguments):
    start = time.process_time()
    function(*arguments)
    return time.process_time() - start


def split(folder):
    """Split the topic that holds most posts on hockey and baseball, at K = 10."""
    texts, labels = read(folder, "20newsgroups")
    sports = ["rec.sport.hockey", "rec.sport.baseball"]
    for seed in SEEDS[:1]:
        model = mmreg.LDA(10, random_state=seed, trace_every=0).fit(texts)
        topic = model.doc_topics_[np.isin(labels, sports)].sum(axis=0).argmax()
        for how, words in {"freely": None, "around words": {"hockey": ["hockey"], "baseball": ["baseball"]}}.items():
            edited = model.split_topic(topic, texts, words=words)
            in_first = edited.doc_topics_[:, topic] > edited.doc_topics_[:, 10]
            agreement = np.mean((in_first == (labels == sports[0]))[np.isin(labels, sports)])
            kept = np.delete(overlaps(model, edited).diagonal(), topic)
            print(
                f"seed {seed}, {how}: right {max(agreement, 1 - agreement):.3f}, others keep {kept.mean():.3f}", end=""
            )
            print(f" (least {kept.min():.1f})", *(edited.top_words(6)[k] for k in (topic, 10)), flush=True)
        merged = edited.merge_topics([topic, 10])
        error = np.abs(merged.doc_topics_[:, topic] - edited.doc_topics_[:, [topic, 10]].sum(axis=1)).max()
        print(f"seed {seed}, merged again: a document's share changes by at most {error:.1e}")


def flags(folder):
    """What an update flags when nothing has changed, when a class comes with no topic for it, and among strangers."""
    for name, other in (("ag_news_8k", "clothing_reviews"), ("clothing_reviews", "ag_news_8k")):
        texts, labels = read(folder, name)
        strangers = read(folder, other)[0][:20]
        early = texts[:4000]
        late = texts[4000:8000]
        later = mmreg.LDA(20, trace_every=0).fit(early).update([*strangers, *late])
        unfit = later.unfit_documents()["row"]
        print(f"{name}, unchanged: {later.topic_changes()['change'].value_counts().to_dict()}")
        print(f"  unfit: {(unfit < 20).sum()} of 20 strangers, {(unfit >= 20).sum() / len(late):.1%} of the rest")
        if name == "ag_news_8k":
            for absent in np.unique(labels):
                changes = mmreg.LDA(20, trace_every=0).fit(early[labels[:4000] != absent]).update(late).topic_changes()
                print(f"  class {absent} arrives: {changes['change'].value_counts().to_dict()}")


def near_copies(folder):
    """The groups in a corpus as it is, and the share of altered copies of 1,000 texts that join their original."""
    alterations = {
        "prefix": lambda text: f"RT @ann: {text}",
        "signature": lambda text: f"{text} Sent from my iPhone. Kind regards, John Smith, Acme sales, London office",
        "changed word": lambda text: f"{text.rpartition(' ')[0]} today",
    }
    for name in ("stackoverflow", "banking77", "clothing_reviews_4k"):
        texts = list(read(folder, name)[0])
        sizes = np.bincount(copy_groups(mmreg.Tokenizer().fit_transform(texts)))
        print(f"{name}: {len(texts)} texts, {len(sizes)} groups, the largest of {sizes.max()}")
        for title, alter in alterations.items():
            counts = mmreg.Tokenizer().fit_transform([*texts[:1000], *map(alter, texts[:1000])])
            of_originals, of_copies = copy_groups(counts).reshape(2, -1)
            print(f"  {title}: {np.mean(of_originals == of_copies):.1%}")


if __name__ == "__main__":
    for measure in (new_class, twelve, split, flags, near_copies):
        if measure.__name__ in sys.argv[2:] or len(sys.argv) == 2:
            measure(sys.argv[1])
