"""The peak memory of `task=predict` as the file grows.

python benchmarks/predict_memory.py [--rows 20000 400000]
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from mmreg.data.demo import generate_reviews

FIT = "model=slda model.n_components=10 model.n_sweeps=30 evaluation.folds=0 hydra.run.dir=fitted"
PREDICT = "task=predict load=fitted data.path=new.csv hydra.run.dir=scored"


def run(line, folder):
    """(peak resident megabytes, CPU seconds) of one command."""
    command = [sys.executable, "-m", "mmreg", *line.split(), "tracking.enabled=false"]
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{line} failed")
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    return usage.ru_maxrss * bytes_per_unit / 1e6, usage.ru_utime + usage.ru_stime


def write_reviews(path, n_rows):
    """In parts, since a child's peak starts at its parent's. Each row has a word of its own, as real typos are."""
    reviews = generate_reviews(1000)
    for start in range(0, n_rows, len(reviews)):
        ids = (start + np.arange(len(reviews))).astype(str)
        part = reviews.assign(id=ids, text=reviews["text"] + " typo" + ids)[: n_rows - start]
        part.to_csv(path, index=False, header=not start, mode="a" if start else "w")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[20_000, 400_000])
    sizes = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as folder:
        run(FIT, folder)  # also compiles what predicting needs
        for n_rows in sizes:
            path = Path(folder) / "new.csv"
            write_reviews(path, n_rows)
            peak, seconds = run(PREDICT, folder)
            print(f"{n_rows:>9,} rows, {path.stat().st_size / 1e6:4.0f} MB: peak {peak:.0f} MB, {seconds:.0f} s of CPU")


if __name__ == "__main__":
    main()
