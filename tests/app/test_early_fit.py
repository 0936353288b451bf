"""The fit on all the data, beside the last fold. That is for large corpora, so these tests ask for it on small ones."""

import os
import signal
import threading
import warnings
from pathlib import Path

import numpy as np
import pytest

from mmreg import load
from mmreg.app.datasets.documents import DocumentDataset
from mmreg.app.tasks import early_fit
from mmreg.app.terminal import ProgressBars
from mmreg.errors import InputError, MmregWarning

FILES = ("metrics.json", "documents.csv", "topics.csv", "folds.csv")


@pytest.fixture(autouse=True)
def overlapping(monkeypatch):
    monkeypatch.setattr(early_fit, "_LEAST_BYTES", 0)
    monkeypatch.setenv("OMP_NUM_THREADS", "2")


@pytest.fixture
def fits(monkeypatch):
    """For each fit as it begins: (whether it has all the data, whether it is on the main thread). Each one warns."""
    begun = []
    fit = DocumentDataset.fit

    def watched(dataset, model, held_out, **controls):
        begun.append((held_out is None, threading.current_thread() is threading.main_thread()))
        name = "the whole" if held_out is None else "a fold"
        warnings.warn(f"Before {name}.", MmregWarning, stacklevel=1)
        fitted = fit(dataset, model, held_out, **controls)
        warnings.warn(f"After {name}.", MmregWarning, stacklevel=1)
        return fitted

    monkeypatch.setattr(DocumentDataset, "fit", watched)
    return begun


def assert_same_run(one, other):
    for name in FILES:
        assert Path(one, name).read_bytes() == Path(other, name).read_bytes()
    assert np.array_equal(load(f"{one}/model.npz").components_, load(f"{other}/model.npz").components_)


@pytest.mark.parametrize("job", ["model=slda", "evaluation.folds=2", "model.n_sweeps=1"])
def test_the_result_and_the_warnings_are_those_of_fits_in_turn(fit, fits, job):
    beside = fit(job)
    assert fits[-2:] == [(False, True), (True, False)]
    fit(f"{job} model.n_jobs=1", "in_turn")
    assert fits[-1] == (True, True)
    assert_same_run("out", "in_turn")
    assert "Before the whole." in beside.out
    assert "a fold." not in beside.out
    cautions = list(load("out/model.npz").recipe_.cautions)
    assert cautions == list(load("in_turn/model.npz").recipe_.cautions)
    assert {"Before the whole.", "After the whole."} <= set(cautions)


def test_without_room_for_both_the_fits_take_turns(fit, fits, monkeypatch):
    monkeypatch.setattr(early_fit, "_FOLDS_OF_ROOM", 2**40)
    fit()
    assert fits == [(False, True), (True, True)]


@pytest.mark.parametrize("title", ["Held-out check", "All the data"])
def test_a_stopped_run_resumes_to_the_same_result(fit, mmreg, monkeypatch, title):
    fit("model=slda", "whole")
    pending = [signal.SIGINT]

    def start_fit(bars, started):
        return lambda now: (started, now.sweep) == (title, 15) and pending and os.kill(os.getpid(), pending.pop())

    monkeypatch.setattr(ProgressBars, "start_fit", start_fit)
    assert "task=resume" in fit("model=slda", status=130).out
    mmreg("task=resume load=out", None)
    assert_same_run("out", "whole")


def test_a_fold_that_cannot_be_scored_costs_only_its_scores(fit, monkeypatch):
    def refuse(*_):
        raise InputError("No score.")

    monkeypatch.setattr(DocumentDataset, "score", refuse)
    assert "There are no held-out scores" in fit().out
    assert load("out/model.npz").n_components_ == 4


def test_a_refusal_of_the_early_fit_ends_the_run(fit, monkeypatch):
    usual = DocumentDataset.fit

    def refuse_the_whole(dataset, model, held_out, **controls):
        if held_out is None:
            raise InputError("Not these rows.")
        return usual(dataset, model, held_out, **controls)

    monkeypatch.setattr(DocumentDataset, "fit", refuse_the_whole)
    assert "Not these rows." in fit(status=1).err


def test_a_fit_that_lacked_memory_beside_the_fold_is_run_after_it(fit, monkeypatch):
    def refuse_off_the_main_thread(*_):
        if threading.current_thread() is not threading.main_thread():
            raise InputError("Too little memory.")

    fit("", "roomy")
    monkeypatch.setattr("mmreg.app.tasks.folds.require_memory", refuse_off_the_main_thread)
    fit()
    assert_same_run("out", "roomy")


def test_a_stop_does_not_wait_for_the_early_fit_to_read(fit, monkeypatch):
    usual = DocumentDataset.fit
    may_go_on = threading.Event()
    has_gone_on = threading.Event()

    def slow_on_the_whole(dataset, model, held_out, **controls):
        if held_out is not None:
            return usual(dataset, model, held_out, **controls)
        may_go_on.wait(60)
        has_gone_on.set()

    def start_fit(bars, title):
        return lambda now: now.sweep == 2 and os.kill(os.getpid(), signal.SIGTERM)

    monkeypatch.setattr(DocumentDataset, "fit", slow_on_the_whole)
    monkeypatch.setattr(ProgressBars, "start_fit", start_fit)
    assert "task=resume" in fit(status=143).out
    assert not has_gone_on.is_set()
    may_go_on.set()
