"""A blind quiz on topics' names: can a reader tell a held-out text's topic among five, from the names alone?

    python benchmarks/names.py make DATA FOLDER    writes quiz_a.txt, quiz_b.txt and key.json
    python benchmarks/names.py score FOLDER/key.json ANSWERS...

Each text is asked once with names by words and once with names from the texts, among the same five topics. The two
versions are in different files, and each file has both kinds, so give the files to different readers. A file of answers
has a line for each question, such as "a17 C". A text's right topic is the one that the model gives it.
"""

import argparse
import json
import re
from pathlib import Path
from textwrap import shorten

import numpy as np
import pandas as pd
from scipy.stats import binomtest

import mmreg

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
CORPORA = {
    "banking77": ("auto", ENCODER),
    "clinc150": ("auto", ENCODER),
    "stackoverflow": ("auto", ENCODER),
    "restaurant_aspects": (15, ENCODER),
    "20newsgroups": (20, None),
}
"""Each one's number of topics, and its encoder."""
KINDS = ("words", "phrases")
LETTERS = "ABCDE"
N_QUESTIONS = 60  # on each corpus
N_HELD_OUT = 100  # some fit no topic, and aren't asked
N_TRAINING = 6000
LONGEST_TEXT = 700
INSTRUCTIONS = 'For each text, pick the theme that it belongs to. Answer with a line for each, such as "{}1 C".\n'


def questions_on(corpus, data, random):
    """Each has a text and five topics' names of each kind. Two of the wrong topics are the right one's nearest."""
    n_topics, encoder = CORPORA[corpus]
    texts = pd.read_json(data / f"corpora/{corpus}.jsonl.gz", lines=True)["text"].drop_duplicates()
    texts = texts[texts.str.split().str.len() >= 3].sample(frac=1, random_state=random).tolist()
    model = mmreg.LDA(n_topics, regularizers=[mmreg.Neighbors(encoder=encoder)], n_sweeps=100, random_state=0)
    model.fit(texts[N_HELD_OUT : N_HELD_OUT + N_TRAINING])
    asked = model.assign(texts[:N_HELD_OUT])["topic"].dropna()[:N_QUESTIONS]
    print(f"{corpus}: {model.n_components_} topics, {len(asked)} questions", flush=True)
    names = {"words": model.names_by_words(), "phrases": model.topic_names_}
    overlap = np.sqrt(model.components_) @ np.sqrt(model.components_).T
    for row, right in asked.items():
        text = shorten(texts[row], LONGEST_TEXT)
        others = [k for k in np.argsort(-overlap[right]) if k != right]
        topics = random.permutation([right, *others[:2], *random.choice(others[2:], 2, replace=False)]).tolist()
        choices = {kind: [names[kind][k] for k in topics] for kind in KINDS}
        yield {"corpus": corpus, "text": text, "right": LETTERS[topics.index(right)]} | choices


def make(data, folder, seed):
    random = np.random.default_rng(seed)
    questions = [question for corpus in CORPORA for question in questions_on(corpus, data, random)]
    folder.mkdir(parents=True, exist_ok=True)
    key = {}
    for shift, file in enumerate("ab"):
        lines = [INSTRUCTIONS.format(file)]
        for place, number in enumerate(random.permutation(len(questions)).tolist(), start=1):
            question = questions[number]
            kind = KINDS[(number + shift) % 2]
            key[f"{file}{place}"] = {
                "question": number,
                "corpus": question["corpus"],
                "kind": kind,
                "right": question["right"],
            }
            lines.append(f"{file}{place}. {question['text']}")
            lines += [f"   {letter}) {name}" for letter, name in zip(LETTERS, question[kind], strict=True)]
            lines.append("")
        (folder / f"quiz_{file}.txt").write_text("\n".join(lines), encoding="utf-8")
    (folder / "key.json").write_text(json.dumps(key))


def score(key, answer_files):
    table = pd.DataFrame.from_dict(json.loads(key.read_text()), orient="index")
    written = "\n".join(path.read_text() for path in answer_files)
    table["answer"] = pd.Series(dict(re.findall(rf"(?m)^\W*([ab]\d+)\W+([{LETTERS}])\b", written)), dtype=object)
    answered = table.dropna().assign(is_right=lambda rows: rows["answer"] == rows["right"])
    print(f"{len(answered)} of {len(table)} questions are answered. The share that is right:")
    print(answered.pivot_table("is_right", "corpus", "kind", margins=True).round(3))
    pairs = (
        answered.pivot(index="question", columns="kind", values="is_right").reindex(columns=KINDS).dropna().astype(bool)
    )
    gained = int((pairs["phrases"] & ~pairs["words"]).sum())
    lost = int((pairs["words"] & ~pairs["phrases"]).sum())
    if gained + lost:
        print(f"Right only by phrases: {gained}. By words: {lost}. p = {binomtest(gained, gained + lost).pvalue:.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    making = commands.add_parser("make")
    making.add_argument("data", type=Path)
    making.add_argument("folder", type=Path)
    making.add_argument("--seed", type=int, default=0)
    scoring = commands.add_parser("score")
    scoring.add_argument("key", type=Path)
    scoring.add_argument("answers", type=Path, nargs="+")
    arguments = parser.parse_args()
    if arguments.command == "make":
        make(arguments.data, arguments.folder, arguments.seed)
    else:
        score(arguments.key, arguments.answers)
