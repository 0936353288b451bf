"""Times the whole command, from starting Python to the last file, beside another version's. Prints a Markdown table.

git worktree add ../earlier COMMIT
python benchmarks/command.py DATA_FOLDER ../earlier
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import corpora
import numpy as np
import pandas as pd

from mmreg.data.readers import CorpusFile

REGULARIZED = ["model=slda", "regularizer=[word,doc]"]
SHORT = ["data.path={short}", "model.n_sweeps=20"]
N_MESSAGES = 10_000
N_FEW = 2000


class Case(NamedTuple):
    title: str
    arguments: list[str]
    is_warm: bool = True
    """Whether the compiled code, and all else that mmreg keeps, is there from an earlier run."""
    status: int = 0
    is_compared: bool = True


CASES = {
    "help": Case("`--help`", ["--help"]),
    "refusal": Case("The refusal of a misspelt setting", ["model.n_componets=5"], status=1),
    "cold": Case("The demo, with empty caches", REGULARIZED, is_warm=False),
    "warm": Case("The demo again", REGULARIZED),
    "slda": Case("200,000 short texts, SLDA with `word` and `doc`, 20 sweeps", [*REGULARIZED, *SHORT]),
    "slda1": Case("The same with `model.n_jobs=1`", [*REGULARIZED, *SHORT, "model.n_jobs=1"]),
    "lda": Case("The same texts with LDA", SHORT),
    "themes": Case(
        "`preset=themes` on 10,000 messages, with empty caches",
        ["preset=themes", "data.path={messages}"],
        is_warm=False,
        is_compared=False,
    ),
}


class Times(NamedTuple):
    wall: float
    cpu: float


class Checkout:
    """A version of mmreg, with caches of its own."""

    def __init__(self, tree: Path, scratch: Path) -> None:
        self._tree = tree
        self._scratch = scratch
        self._caches = Path(tempfile.mkdtemp(dir=scratch))
        subprocess.run([sys.executable, "-m", "compileall", "-q", tree / "mmreg"], check=True)  # as pip does

    def run(self, case: Case, short: str = "short.csv") -> Times:
        """One run in a new folder, so that it creates its MLflow store too."""
        if not case.is_warm:
            shutil.rmtree(self._caches, ignore_errors=True)
        environment = os.environ | {
            "PYTHONPATH": str(self._tree),
            "NUMBA_CACHE_DIR": str(self._caches / "numba"),
            "MMREG_CACHE_DIR": str(self._caches / "mmreg"),
        }
        for name in "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS":
            environment.pop(name, None)
        paths = {"short": self._scratch / short, "messages": self._scratch / "messages.csv"}
        command = [sys.executable, "-m", "mmreg", *(each.format(**paths) for each in case.arguments)]
        with tempfile.TemporaryDirectory() as folder:
            before = _now()
            done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
            after = _now()
        if done.returncode != case.status:
            sys.exit(done.stdout + done.stderr)
        return Times(after.wall - before.wall, after.cpu - before.cpu)


def _now() -> Times:
    used = os.times()
    return Times(time.perf_counter(), used.children_user + used.children_system)


def row(case: Case, earlier: Checkout, now: Checkout, n_rounds: int) -> str:
    if not case.is_compared:
        alone = now.run(case)
        return f"| {case.title} | | {alone.wall:.1f} | | |"
    if case.is_warm:
        earlier.run(case, "few.csv")
        now.run(case, "few.csv")
    times = np.array([[earlier.run(case), now.run(case)] for _ in range(n_rounds)])
    before, after = np.median(times[:, :, 0], axis=0)
    by_clock, by_cpu = (times[:, 0] / times[:, 1]).T
    speed = f"{np.median(by_clock):.2f}× ({by_clock.min():.2f} to {by_clock.max():.2f})"
    return f"| {case.title} | {before:.1f} | {after:.1f} | {speed} | {np.median(by_cpu):.2f}× |"


def write_inputs(data_folder: Path, scratch: Path) -> None:
    reviews = corpora.short_reviews(data_folder)
    reviews.to_csv(scratch / "short.csv", index=False)
    reviews[:N_FEW].to_csv(scratch / "few.csv", index=False)
    messages = CorpusFile(path=str(data_folder / "corpora/banking77.jsonl.gz")).read().documents
    pd.DataFrame({"text": messages[:N_MESSAGES]}).to_csv(scratch / "messages.csv", index=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data_folder", type=Path, help="holds corpora/clothing_reviews.jsonl.gz and banking77.jsonl.gz")
    parser.add_argument("earlier", type=Path, help="a checkout of the version to compare with")
    parser.add_argument("cases", nargs="*", default=list(CASES), help=f"any of: {', '.join(CASES)} (default: all)")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    print("| Run | Earlier, s | Now, s | Speed | By CPU time |\n|---|---:|---:|---:|---:|")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        write_inputs(options.data_folder, scratch)
        earlier = Checkout(options.earlier.absolute(), scratch)
        now = Checkout(Path(__file__).absolute().parent.parent, scratch)
        for case in options.cases:
            print(row(CASES[case], earlier, now, options.rounds), flush=True)


if __name__ == "__main__":
    main()
