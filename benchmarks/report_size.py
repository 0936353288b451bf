"""The report on 200,000 generated documents and 200 topics: its size, the time to write it, and to search it.

    python benchmarks/report_size.py [FOLDER]

It needs the test extra, and times the search in each of Chromium and Firefox that is installed with its driver.
"""

import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

from mmreg.app import cli, report

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from browser.reader import Reader, start

N_DOCUMENTS = 200_000
N_TOPICS = 200
N_WORDS = 50_000
LENGTH = 25
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
TIMED_SEARCH = """
    const box = document.getElementById("query"), start = performance.now();
    box.value = arguments[0];
    box.dispatchEvent(new Event("input"));
    document.body.offsetHeight;  // the layout counts too
    return performance.now() - start;
"""


def generate(path):
    """Each document has two planted topics, whose words follow Zipf's law. Returns the words, commonest first."""
    rng = np.random.default_rng(0)
    words = np.array(["".join(parts) for parts in rng.choice(SYLLABLES, (N_WORDS, 4))], object)
    pairs = rng.integers(N_TOPICS, size=(N_DOCUMENTS, 2))
    topics = pairs[:, np.resize([0, 0, 1], LENGTH)]  # two tokens in three have the first topic
    tokens = (topics * (N_WORDS // N_TOPICS) + rng.zipf(1.3, topics.shape)) % N_WORDS
    texts = [" ".join(row) for row in words[tokens]]
    pd.DataFrame({"text": texts, "shop": rng.choice(list("ABCDEFGH"), N_DOCUMENTS)}).to_csv(path, index=False)
    return words[np.argsort(-np.bincount(tokens.ravel(), minlength=N_WORDS))]


def write_timed(result, write=report.write):
    started = time.process_time()
    write(result)
    print(f"Written in {time.process_time() - started:.1f} CPU-seconds", file=sys.stderr)


def measure(folder):
    words = generate(folder / "documents.csv")
    settings = f"model.n_components={N_TOPICS} model.n_sweeps=20 evaluation.folds=0 tracking.enabled=false"
    with patch.object(report, "write", write_timed):
        cli.main([*settings.split(), f"data.path={folder / 'documents.csv'}", f"hydra.run.dir={folder / 'run'}"])
    time_searches(folder / "run/report.html", words)


def time_searches(page, words):
    print(f"{page.stat().st_size / 1e6:.2f} MB")
    # Every keystroke is a search, so each query is timed letter by letter.
    queries = [words[0], words[20_000], f"{words[1]} {words[300]}"]
    typed = [query[:end] for query in queries for end in range(1, len(query) + 1)]
    for name in ("chromium", "firefox"):
        try:
            driver = start(name, page.parent)
        except pytest.skip.Exception as reason:
            print(f"{name}: {reason}")
            continue
        with driver:
            reader = Reader(driver, page.parent)
            reader.open(page)
            loaded, findings = reader.run("return [performance.now(), document.getElementById('findings').innerText]")
            first, *later = (reader.run(TIMED_SEARCH, query) for query in typed)
        print(f"{name}: opens in {loaded:.0f} ms; the first search takes {first:.0f} ms,", end=" ")
        print(f"and the next {len(later)} a median of {np.median(later):.0f} and at most {max(later):.0f}")
        print(findings.splitlines()[-1])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        measure(Path(sys.argv[1] if sys.argv[1:] else scratch).absolute())
