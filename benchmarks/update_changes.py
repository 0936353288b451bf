"""How often an update reports a change in random halves of one corpus, and how often it finds a planted one.

Usage: python benchmarks/update_changes.py DATA [N_DRAWS]
"""

import sys
import warnings

import numpy as np
import pandas as pd

import mmreg

N_TOPICS = 10
N_SWEEPS = 60
SIZES = {"20newsgroups": 600, "banking77": 2000}
PASSAGE_WORDS = 40
CODEBOOK = {
    "World": "world news, politics, war and elections",
    "Business": "business, companies, markets and the economy",
    "Science & tech": "science and technology, computers, internet",
    "Sports": "sports, games, teams and athletes",
}


def plain(texts):
    return texts, None


def copies(texts):
    return [prefix + text for text in texts for prefix in ("", "", "RT @ann: ")], None


def passages(texts):
    cut = []
    sources = []
    for source, text in enumerate(texts):
        words = text.split()
        for first in range(0, len(words), PASSAGE_WORDS):
            cut.append(" ".join(words[first : first + PASSAGE_WORDS]))
            sources.append(source)
    return cut, sources


def changes(first, second, form=plain, n_topics=N_TOPICS):
    model = mmreg.LDA(n_topics, n_sweeps=N_SWEEPS, trace_every=0).fit(form(first.tolist())[0])
    texts, sources = form(second.tolist())
    return model.update(texts, cluster_by=sources).topic_changes()


def finds_a_change_in_halves(corpus, size, form, seed):
    texts = corpus["text"].sample(size, random_state=seed)
    return (changes(texts[: size // 2], texts[size // 2 :], form)["change"] != "steady").any()


def finds_a_planted_change(corpus, size, seed):
    """A fifth of the second half is replaced by documents of one twentieth of the classes."""
    rows = corpus.sample(frac=1, random_state=seed)
    classes = rows["label"].unique()
    rest = rows[size:]
    added = rest[rest["label"].isin(classes[: len(classes) // 20])][: size // 10]
    second = pd.concat([rows[size // 2 : size - len(added)], added])
    return (changes(rows["text"][: size // 2], second["text"])["change"] != "steady").any()


def findings_with_a_codebook(news, seed):
    """Whether each update of one fit has a finding: four from the same pool, and then one with more sport."""
    rows = news.sample(frac=1, random_state=seed)
    regularizers = [mmreg.Labels(codebook=CODEBOOK), mmreg.Neighbors(encoder="auto")]
    model = mmreg.LDA((6, 12)[seed % 2], regularizers=regularizers, n_sweeps=N_SWEEPS, trace_every=0, random_state=seed)
    model.fit(rows["text"][:2000].tolist())
    batches = [rows[first : first + 600] for first in range(2000, 4400, 600)]
    batches.append(pd.concat([batches[0][:480], rows[4400:].query("label == 'c2'")[:120]]))
    return [(model.update(each["text"].tolist()).topic_changes()["change"] != "steady").any() for each in batches]


def with_a_codebook(folder, seeds):
    news = pd.read_json(f"{folder}/corpora/ag_news_8k.jsonl.gz", lines=True)
    found = np.array([findings_with_a_codebook(news, seed) for seed in seeds])
    print(f"codebook: a false finding in {found[:, :-1].sum()} of {found[:, :-1].size}")
    print(f"codebook: the planted change is found in {found[:, -1].sum()} of {len(found)}", flush=True)


def main(folder, n_draws=40):
    warnings.simplefilter("ignore", mmreg.MmregWarning)
    seeds = range(int(n_draws))
    with_a_codebook(folder, seeds[:16])
    for name, size in SIZES.items():
        corpus = pd.read_json(f"{folder}/corpora/{name}.jsonl.gz", lines=True)
        for form in (plain, copies, passages) if name == "20newsgroups" else (plain, copies):
            n_false = np.sum([finds_a_change_in_halves(corpus, size, form, seed) for seed in seeds])
            print(f"{name}, {form.__name__}: a false finding in {n_false} of {len(seeds)}", flush=True)
        n_found = np.sum([finds_a_planted_change(corpus, 2 * size, seed) for seed in seeds[:10]])
        print(f"{name}: the planted change is found in {n_found} of {len(seeds[:10])}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
