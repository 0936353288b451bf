"""Times the whole command, from starting Python to the last file, beside another version's. Prints a Markdown table.

git worktree add ../earlier COMMIT
python benchmarks/command.py DATA_FOLDER ../earlier
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import corpora
import numpy as np

REGULARIZED = ["model=slda", "regularizer=[word,doc]"]
SHORT = ["data.path={short}", "model.n_sweeps=20"]


class Case(NamedTuple):
    title: str
    arguments: list[str]
    is_warm: bool = True
    """Whether the compiled code is kept from the run before."""


CASES = {
    "slda": Case("200,000 short documents, SLDA with `word` and `doc`, 20 sweeps", [*REGULARIZED, *SHORT]),
    "lda": Case("200,000 short documents, LDA, 20 sweeps", SHORT),
    "cold": Case("The demo, with an empty compile cache", REGULARIZED, is_warm=False),
    "warm": Case("The demo again", REGULARIZED),
}


def seconds(tree: Path, arguments: list[str], cache: Path) -> float:
    """One run in a new folder, so that it creates its MLflow store too."""
    environment = os.environ | {"PYTHONPATH": str(tree), "NUMBA_CACHE_DIR": str(cache)}
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "mmreg", *arguments], cwd=folder, env=environment, check=True, capture_output=True
        )
        return time.perf_counter() - began


def compare(case: Case, trees: list[Path], scratch: Path, n_rounds: int) -> str:
    """A row of the table. `trees` has the earlier checkout, and then this one."""
    if case.is_warm:
        caches = [scratch / "cache"] * n_rounds
        on_few = [each.format(short=scratch / "few.csv") for each in case.arguments]
        for tree in trees:
            seconds(tree, on_few, scratch / "cache")  # fills the cache
    else:
        caches = [scratch / f"empty{number}" for number in range(n_rounds)]
    arguments = [each.format(short=scratch / "short.csv") for each in case.arguments]
    times = np.array([[seconds(tree, arguments, cache) for tree in trees] for cache in caches])
    earlier, now = np.median(times, axis=0)
    ratios = times[:, 0] / times[:, 1]
    speed = f"{np.median(ratios):.2f}× ({ratios.min():.2f} to {ratios.max():.2f})"
    return f"| {case.title} | {earlier:.1f} | {now:.1f} | {speed} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data_folder", type=Path, help="holds corpora/clothing_reviews.jsonl.gz")
    parser.add_argument("earlier", type=Path, help="a checkout of the version to compare with")
    parser.add_argument("cases", nargs="*", default=list(CASES), help=f"any of: {', '.join(CASES)} (default: all)")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    trees = [options.earlier.absolute(), Path(__file__).absolute().parent.parent]
    print("| Case | Earlier, s | Now, s | Speed |\n|---|---:|---:|---:|")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        reviews = corpora.short_reviews(options.data_folder)
        reviews.to_csv(scratch / "short.csv", index=False)
        reviews[:2000].to_csv(scratch / "few.csv", index=False)
        for tree in trees:
            subprocess.run([sys.executable, "-m", "compileall", "-q", tree / "mmreg"], check=True)  # as pip does
        for case in options.cases:
            print(compare(CASES[case], trees, scratch, options.rounds), flush=True)


if __name__ == "__main__":
    main()
