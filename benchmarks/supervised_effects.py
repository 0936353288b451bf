"""How often SLDA's `topic_effects` finds an effect on noise, covers a planted one, and finds one on real ratings.

Usage: python benchmarks/supervised_effects.py [--draws 40], with MMREG_DATA set.
"""

import argparse
import os
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import mmreg

N_TOPICS = 10
NULL_CELLS = ("titles", "reviews", "classes", "copies", "passages", "merged", "updated")


def corpus(name: str) -> pd.DataFrame:
    return pd.read_json(Path(os.environ["MMREG_DATA"], "corpora", f"{name}.jsonl.gz"), lines=True)


def effects_on_noise(cell: str, texts: dict[str, pd.Series], seed: int) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    model = mmreg.SLDA(N_TOPICS, random_state=seed)
    titles = texts["stackoverflow"].sample(1500, random_state=seed).tolist()
    noise = random.normal(size=1500)
    if cell == "reviews":
        return model.fit(texts["clothing_reviews_4k"].sample(600, random_state=seed), noise[:600]).topic_effects()
    if cell == "classes":
        return model.fit(titles, random.choice(list("abcd"), 1500)).topic_effects(of_class="a")
    if cell == "copies":
        posts = [prefix + title for title in titles[:400] for prefix in ("", "", "RT @ann: ", "RT @bob: ")]
        return model.fit(posts, np.repeat(noise[:400], 4)).topic_effects()
    if cell == "passages":
        articles = [text.split() for text in texts["polarity_v2"].sample(80, random_state=seed)]
        passages = [" ".join(words[start : start + 50]) for words in articles for start in range(0, 400, 50)]
        sources = np.repeat(range(80), 8)
        return model.fit(passages, noise[sources], cluster_by=sources).topic_effects()
    if cell == "updated":
        return model.fit(titles[:1000], noise[:1000]).update(titles[1000:], noise[1000:]).topic_effects()
    model.fit(titles, noise)
    return (model.merge_topics([0, 1]) if cell == "merged" else model).topic_effects()


def covers_planted(seed: int) -> pd.Series:
    """Whether each interval covers the truth, on 1,000 documents of 40 words from 5 topics of 60 words each."""
    random = np.random.default_rng(seed)
    shares = random.dirichlet(np.ones(5), 1000)
    topics = np.kron(np.eye(5), np.full(60, 1 / 60))
    coef = np.array([-2.0, -1.0, 0.0, 1.0, 2.0])
    counts = random.multinomial(40, shares @ topics)
    model = mmreg.SLDA(5, random_state=seed).fit(counts, shares @ coef + random.normal(size=1000))
    table = model.topic_effects().sort_values("topic").dropna()
    planted = (model.components_ @ topics.T).argmax(axis=1)[table["topic"]]
    truth = 0.1 * (coef - (coef.sum() - coef) / 4)[planted]
    return (table["effect_low"] <= truth) & (truth <= table["effect_high"])


def excludes_zero(table: pd.DataFrame) -> pd.Series:
    return (table["effect_low"] > 0) | (table["effect_high"] < 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=40)
    seeds = range(parser.parse_args().draws)
    warnings.simplefilter("ignore", mmreg.MmregWarning)
    texts = {name: corpus(name)["text"] for name in ("stackoverflow", "clothing_reviews_4k", "polarity_v2")}
    for cell in NULL_CELLS:
        table = pd.concat(effects_on_noise(cell, texts, seed) for seed in seeds)
        given = table.dropna()
        print(f"{cell}: {excludes_zero(given).mean():.1%} of {len(given)} intervals exclude 0, of {len(table)} topics")
    covered = pd.concat(covers_planted(seed) for seed in seeds)
    print(f"planted: {covered.mean():.1%} of {len(covered)} intervals cover the truth")
    reviews = corpus("clothing_reviews_4k")
    for n_reviews in (500, 4000):
        some = reviews[:n_reviews]
        table = mmreg.SLDA(N_TOPICS).fit(some["text"], some["label"].astype(float)).topic_effects()
        print(f"stars of {n_reviews} reviews: {excludes_zero(table).sum()} of {N_TOPICS} topics have an effect")


if __name__ == "__main__":
    main()
