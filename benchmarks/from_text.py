"""Seconds from starting Python on a CSV file of texts to each topic's top words, on one thread, tools taking turns.

    python benchmarks/from_text.py DATA_FOLDER [--bertopic-python PATH]

Each tool is used as its own guide shows, with English stop words. The three samplers make the same number of sweeps.
"""

import argparse
import csv
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

N_TOPICS = 20
N_SWEEPS = 300
GENSIM_PASSES = 10


def with_mmreg(texts: list[str]) -> object:
    import mmreg

    return mmreg.LDA(N_TOPICS, n_sweeps=N_SWEEPS).fit(texts).top_words(10)


def with_tomotopy(texts: list[str]) -> object:
    import tomotopy

    stop_words = set(Path("stop_words.txt").read_text().split())
    corpus = tomotopy.utils.Corpus(tomotopy.utils.SimpleTokenizer(), stopwords=stop_words.__contains__)
    corpus.process(texts)
    model = tomotopy.LDAModel(k=N_TOPICS, min_df=3, corpus=corpus, seed=0)
    model.train(N_SWEEPS, workers=1)
    return [model.get_topic_words(topic) for topic in range(N_TOPICS)]


def with_mallet(texts: list[str]) -> object:
    Path("lines").write_text("".join(f"d x {' '.join(text.split())}\n" for text in texts))
    for arguments in (
        "import-file --input lines --output instances --keep-sequence --remove-stopwords",
        f"train-topics --input instances --num-topics {N_TOPICS} --num-iterations {N_SWEEPS} --output-topic-keys keys",
    ):
        subprocess.run(["mallet", *arguments.split()], check=True)
    return Path("keys").read_text()


def with_gensim(texts: list[str]) -> object:
    from gensim import corpora, models, utils
    from gensim.parsing.preprocessing import STOPWORDS

    tokens = [[word for word in utils.simple_preprocess(text) if word not in STOPWORDS] for text in texts]
    words = corpora.Dictionary(tokens)
    words.filter_extremes(no_below=3)
    corpus = [words.doc2bow(each) for each in tokens]
    return models.LdaModel(corpus, N_TOPICS, words, passes=GENSIM_PASSES, eval_every=None).show_topics(N_TOPICS)


def with_bertopic(texts: list[str]) -> object:
    from bertopic import BERTopic

    return BERTopic(nr_topics=N_TOPICS).fit(texts).get_topics()


TOOLS = {
    "mmreg": with_mmreg,
    "tomotopy": with_tomotopy,
    "MALLET": with_mallet,
    "gensim": with_gensim,
    "BERTopic": with_bertopic,
}


def seconds(tool: str, python: str, folder: Path) -> float:
    threads = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS", "RAYON_NUM_THREADS"], "1")
    began = time.perf_counter()
    command = [python, Path(__file__).absolute(), "texts.csv", "--only", tool]
    run = subprocess.run(command, cwd=folder, env=os.environ | threads, capture_output=True, text=True)
    if run.returncode:
        print(f"{tool} failed: {run.stderr.strip().splitlines()[-1]}", file=sys.stderr)
        return float("nan")
    return time.perf_counter() - began


def compare(options: argparse.Namespace) -> None:
    import pandas as pd

    from mmreg.data.readers import CorpusFile
    from mmreg.data.stop_words import STOP_WORDS

    pythons = {tool: options.bertopic_python if tool == "BERTopic" else sys.executable for tool in options.tools}
    texts = CorpusFile(path=str(options.data_folder / f"corpora/{options.corpus}.jsonl.gz")).read().documents
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "stop_words.txt").write_text(STOP_WORDS["english"])
        pd.Series(texts).to_csv(folder / "texts.csv", index=False, header=False)
        with_mmreg(texts[:200])  # this fills the compile cache
        times = pd.DataFrame(
            [{tool: seconds(tool, pythons[tool], folder) for tool in pythons} for _ in range(options.rounds)]
        )
    print(f"{options.corpus}, K = {N_TOPICS}, {options.rounds} rounds\n")
    print("| Tool | Seconds | Times mmreg's |\n|---|---:|---:|")
    for tool, column in times.items():
        print(f"| {tool} | {column.median():.1f} | {(column / times['mmreg']).median():.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data_folder", type=Path)
    parser.add_argument("--corpus", default="20newsgroups")
    parser.add_argument("--tools", nargs="+", choices=TOOLS, default=list(TOOLS), help="mmreg must be among them")
    parser.add_argument("--bertopic-python", default=sys.executable, help="of an environment that has BERTopic")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", choices=TOOLS, help=argparse.SUPPRESS)  # one timed run, on a CSV file
    options = parser.parse_args()
    if options.only:
        csv.field_size_limit(2**30)
        with options.data_folder.open(newline="", encoding="utf-8") as stream:
            print(TOOLS[options.only]([text for (text,) in csv.reader(stream)]))
    else:
        compare(options)


if __name__ == "__main__":
    main()
