import re
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from scipy import sparse

from mmreg.app.datasets.documents import DocumentDataset
from mmreg.errors import InputError
from mmreg.models.words_and_topics import _svr

JOB = "model=slda evaluation.folds=4 model.n_sweeps=10 model.n_inference_sweeps=20"


def test_folds_run_at_once_and_score_as_they_do_in_turn(fit, monkeypatch):
    fit(f"{JOB} model.partitions=8", "in_turn")
    both_running = threading.Barrier(2, timeout=120)
    score = DocumentDataset.score

    def score_in_pairs(*arguments):
        both_running.wait()
        return score(*arguments)

    monkeypatch.setattr(DocumentDataset, "score", score_in_pairs)
    fit(f"{JOB} model.n_jobs=2", "at_once")
    for name in ("metrics.json", "documents.csv", "folds.csv"):
        assert Path("at_once", name).read_bytes() == Path("in_turn", name).read_bytes()


def test_a_graphs_folds_score_alike_on_any_number_of_threads(mmreg):
    job = "model=sparse_mmsb model.n_components=2 model.n_sweeps=30 model.partitions=2 evaluation.folds=3"
    assert mmreg(f"{job} model.n_jobs=3", "three").metrics == mmreg(job, "one").metrics


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_failing_fold_stops_the_run_with_its_own_message(fit, monkeypatch, n_jobs):
    def refuse(*_):
        raise InputError("This fold can't be scored.")

    monkeypatch.setattr(DocumentDataset, "score", refuse)
    threads_before = set(threading.enumerate())
    assert "This fold can't be scored." in fit(f"{JOB} model.n_jobs={n_jobs}", status=1).err
    assert not [each for each in set(threading.enumerate()) - threads_before if "ThreadPool" in each.name]


def test_folds_that_run_at_once_need_room_for_all(fit, monkeypatch):
    def needed(n_jobs):
        message = " ".join(fit(f"{JOB} model.n_components=60000 model.n_jobs={n_jobs}", status=1).err.split())
        assert ("Lower n_jobs" in message) == (n_jobs > 1)
        return float(re.search(r"about ([\d.]+) GiB", message)[1])

    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=2**20))
    assert needed(4) == pytest.approx(4 * needed(1), abs=0.25)


def test_svrs_that_run_at_once_keep_their_own_random_streams():
    random = np.random.default_rng(0)
    X = sparse.csr_matrix(random.poisson(0.2, (400, 300)).astype(float))
    y = random.normal(size=400)
    with ThreadPoolExecutor(4) as pool:
        fitted = list(pool.map(lambda _: _svr(X.copy(), y, 0.05, seed=0).coef_.tobytes(), range(12)))
    assert len(set(fitted)) == 1


@pytest.mark.parametrize("filler", ["", "n/a"])
def test_blank_and_repeated_texts_do_not_take_over_a_fold(fit, reviews, filler):
    reviews.assign(text=reviews["text"].mask(reviews.index < 50, filler)).to_csv("reviews.csv", index=False)
    held_out = fit().table("documents")["fold"].notna()
    assert held_out[:50].sum() == (0 if filler else 10)
    run = fit("evaluation.folds=5")
    assert run.table("folds")["perplexity"].notna().all()
    assert ("has 50 copies" in run.out) == bool(filler)


def test_the_tables_count_towards_the_memory(fit, monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=25 * 2**20))
    assert "GiB of memory" in fit("model.n_components=2000 evaluation.folds=0", status=1).err
