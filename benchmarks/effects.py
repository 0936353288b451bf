"""The figures of docs/measurements/covariates.md: `python benchmarks/effects.py DATA [part ...]`.

The parts are coverage, gadarian, findings and tomotopy. Times are CPU seconds on one thread.
"""

import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

import mmreg
from mmreg.data.readers import CorpusFile
from mmreg.evaluation.matching import match_topics
from mmreg.evaluation.perplexity import perplexity, split_tokens

POLIBLOG = "rating + bs(day, df=10)"
FIRST_OF_AUGUST = 214  # as a day of 2008


def read_gadarian(folder):
    return pd.read_csv(folder / "gadarian.csv").fillna({"text": ""})


def read_poliblog(folder):
    return CorpusFile(path=str(folder / "poliblog5k.ldac.gz")).read(), pd.read_csv(folder / "poliblog5k.meta.csv")


def topic_of(model, words):
    """The topic in which these words are likeliest."""
    return model.components_[:, np.isin(model.vocabulary_, words)].sum(axis=1).argmax()


def term(table, name):
    return table[table["term"] == name].set_index("topic").sort_index()


def planted(length, seed, n_documents=500, n_topics=5, n_words=500):
    """(counts, covariates, topics, effects). The mean shares are linear in a treatment and an age."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"treated": random.integers(2, size=n_documents), "age": random.random(n_documents)})
    effects = {"treated": np.array([0.15, -0.1, -0.05, 0, 0]), "age": np.array([0, 0, 0.1, -0.1, 0])}
    means = 1 / n_topics + sum(np.outer(frame[name] - 0.5, effect) for name, effect in effects.items())
    topics = random.dirichlet(np.full(n_words, 0.1), n_topics)
    shares = np.array([random.dirichlet(1.5 * mean) for mean in means])
    return sparse.csr_array(random.multinomial(length, shares @ topics)), frame, topics, effects


def coverage(folder, n_corpora=30, lengths=(20, 200)):
    """How often a 95% interval has the planted effect, and how much of the largest one is found."""
    rows = []
    for length in lengths:
        for seed in range(n_corpora):
            counts, frame, topics, effects = planted(length, seed)
            lda = mmreg.LDA(5).fit(counts)
            dmr = mmreg.DMR(5).fit(counts, covariates=frame)
            for name, model in {"lda": lda, "dmr": dmr}.items():
                table = model.estimate_effects("treated + age", frame)
                order = match_topics(topics, model.components_)[0]
                for column, truth in effects.items():
                    found = term(table, column).loc[order]
                    covered = ((found["lower"] <= truth) & (truth <= found["upper"])).to_numpy()
                    largest = found["estimate"].iloc[0] if column == "treated" else np.nan
                    rows.append((length, name, covered.mean(), covered[truth != 0].mean(), largest))
    columns = ["words", "model", "covered", "of those not zero", "estimate of .15"]
    print(pd.DataFrame(rows, columns=columns).groupby(["words", "model"]).mean().round(3))


def gadarian(folder):
    """The effects on the topic in which "jobs", "taxes" and "welfare" are likeliest."""
    frame = read_gadarian(folder)
    formula = "treatment + pid_rep"
    for seed in range(5):
        model = mmreg.DMR(3, formula=formula, random_state=seed).fit(frame["text"], covariates=frame)
        topic = topic_of(model, ["jobs", "taxes", "welfare"])
        table = model.estimate_effects(formula, frame)
        design = np.c_[np.ones(len(frame)), frame[["treatment", "pid_rep"]]]
        print(seed, *model.top_words(7)[topic])
        sampled = np.linalg.lstsq(design, model.doc_topics_[:, topic])[0][1:]
        for name, plain in zip(("treatment", "pid_rep"), sampled, strict=True):
            row = term(table, name).loc[topic]
            interval = f"{row.lower:.2f} to {row.upper:.2f}"
            print(f"  {name} {row.estimate:.2f} ({interval}), p {row.p_value:.2g}; sampled {plain:.2f}")


def findings(folder, n_sweeps=100):
    corpus, frame = read_poliblog(folder)
    model = mmreg.DMR(20, formula=POLIBLOG, n_sweeps=n_sweeps)
    model.fit(corpus.documents, covariates=frame, vocabulary=corpus.vocabulary)
    sides = model.estimate_effects(POLIBLOG, frame, table="contrasts")
    print(f"{sides['differs'].sum()} of 20 topics differ by side.")
    print(sides[sides["differs"]].sort_values("estimate")[["name", "estimate"]].round(3).to_string(index=False))
    topic = topic_of(model, ["financi"])
    curve = model.estimate_effects(POLIBLOG, frame, table="curves").query(f"topic == {topic}")
    peak = curve.loc[curve["estimate"].idxmax()]
    before = curve[curve["value"] < FIRST_OF_AUGUST]["estimate"].mean()
    height = f"{peak.estimate:.1%} ({peak.lower:.1%} to {peak.upper:.1%}) on day {peak.value:.0f}"
    print(*model.top_words(7)[topic], f"{before:.1%} until July, {height}, differs {peak.differs}", flush=True)

    addresses = pd.read_json(folder / "state_of_the_union.jsonl.gz", lines=True)
    model = mmreg.LDA(20).fit(addresses["text"])
    topic = topic_of(model, ["japanese", "nazi", "hitler"])
    shares = model.topic_shares(addresses["year"] // 10 * 10).query(f"topic == {topic}").nlargest(2, "share")
    print(*model.top_words(7)[topic], shares[["group", "share"]].round(3).to_numpy().tolist())


def tomotopy(folder, n_seeds=3):
    """Held-out perplexity by document completion, and the time of 300 sweeps, both given the same design."""
    import tomotopy as tp

    corpus, frame = read_poliblog(folder)
    frame = frame.assign(month="m" + (frame["day"] // 31).astype(str))
    counts = corpus.documents
    test = np.arange(len(frame)) % 10 == 0
    observed, held_out = split_tokens(counts[test], 0)

    def words(matrix):
        return [np.repeat(row.indices, row.data).astype(str).tolist() for row in sparse.csr_matrix(matrix, dtype=int)]

    def ours(seed):
        model = mmreg.DMR(20, formula="rating + month", random_state=seed)
        start = time.process_time()
        model.fit(counts[~test], covariates=frame[~test])
        seconds = time.process_time() - start
        return seconds, perplexity(held_out, model.transform(observed, covariates=frame[test]), model.components_)

    def theirs(seed):
        model = tp.DMRModel(k=20, seed=seed)
        labels = frame[["rating", "month"]].to_numpy()
        for document, own in zip(words(counts[~test]), labels[~test].tolist(), strict=True):
            model.add_doc(document, multi_metadata=own)
        start = time.process_time()
        model.train(300, workers=1)
        seconds = time.process_time() - start
        topics = np.full((20, counts.shape[1]), 1e-12)
        topics[:, [int(word) for word in model.used_vocabs]] = [model.get_topic_word_dist(k) for k in range(20)]
        pairs = zip(words(observed), labels[test].tolist(), strict=True)
        documents = [model.make_doc(document, multi_metadata=own) for document, own in pairs]
        shares = np.array(model.infer(documents, workers=1)[0], float)
        return seconds, perplexity(held_out, shares / shares.sum(1)[:, None], topics / topics.sum(1)[:, None])

    mmreg.DMR(20, formula="rating + month", n_sweeps=2).fit(counts[:200], covariates=frame[:200])  # compiles
    for seed in range(n_seeds):
        for name, run in ("mmreg", ours), ("tomotopy", theirs):
            seconds, score = run(seed)
            print(name, seed, f"{seconds:.1f} s, perplexity {score:.1f}")


if __name__ == "__main__":
    warnings.simplefilter("ignore", mmreg.MmregWarning)
    parts = {part.__name__: part for part in (coverage, gadarian, findings, tomotopy)}
    for name in sys.argv[2:] or parts:
        print(f"\n{name}")
        parts[name](Path(sys.argv[1]) / "corpora")
