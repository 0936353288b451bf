"""A fitted model that is asked for one text at a time, from several threads."""

import copy
import gc
import pickle
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from threadpoolctl import ThreadpoolController, threadpool_info, threadpool_limits

import mmreg
from mmreg.data.counter import WordCounter
from mmreg.data.demo import generate_reviews
from mmreg.engine import kernels
from mmreg.engine.estimate import Estimate
from mmreg.engine.kept_kernels import KeptKernels
from mmreg.structure import search

TEXTS = generate_reviews(240)["text"].tolist()
NEW = [*TEXTS[200:212], "", "zzz", "It is not zzz, and the batteries aren't lasting!", "N/A"]


@pytest.fixture(params=["plain", "neighbors"])
def model(request):
    regularizers = [mmreg.Neighbors()] if request.param == "neighbors" else []
    return mmreg.LDA(4, regularizers=regularizers, n_sweeps=4, n_inference_sweeps=12).fit(TEXTS[:200])


def test_single_texts_on_threads_get_the_batch_s_answers(model):
    expected = copy.deepcopy(model).transform(NEW * 4)
    with ThreadPoolExecutor(4) as pool:
        alone = list(pool.map(lambda text: model.transform([text])[0], NEW * 4))
    assert_array_equal(alone, expected)


def test_nothing_is_set_up_twice(model, monkeypatch):
    expected = model.transform(NEW)
    model.transform(NEW[:1])
    set_ups = [(kernels, "translate"), (search, "Searcher"), (mmreg.Tokenizer, "analyzer"), (Estimate, "emissions")]
    for owner, name in [*set_ups, (ThreadpoolController, "__init__")]:
        monkeypatch.delattr(owner, name)
    assert_array_equal(model.transform(NEW[1:2]), expected[1:2])
    assert_array_equal(model.remembering().transform(NEW[2:3]), expected[2:3])


def test_use_changes_nothing_that_is_stored(model, tmp_path):
    size = len(pickle.dumps(model))
    expected = model.transform(NEW)
    assert len(pickle.dumps(model)) == size
    model.save(tmp_path / "model.npz")
    for twin in (copy.copy(model), pickle.loads(pickle.dumps(model)), mmreg.load(tmp_path / "model.npz")):
        assert_array_equal(twin.transform(NEW), expected)


def test_a_new_fit_is_set_up_afresh(model):
    model.transform(NEW)
    earlier = weakref.ref(model.inference())
    model.fit(TEXTS[100:])
    assert earlier() is None
    assert_array_equal(model.transform(NEW), copy.deepcopy(model).transform(NEW))


def test_calls_leave_nothing_behind(model):
    def memory_after(numbers):
        for number in numbers:
            model.transform([f"{TEXTS[number]} {'x' * (number + 5000)}"])
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    memory_after(range(3))
    tracemalloc.start()
    try:
        first = memory_after(range(3, 13))
        assert memory_after(range(13, 43)) - first < 75_000  # half of what the texts alone would take
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "settings",
    [{}, {"stem": "english"}, {"bigrams": True}, {"phrases": True, "stem": "english"}, {"count_once": True}],
    ids=str,
)
def test_a_counter_counts_as_its_tokenizer_does(settings):
    tokenizer = mmreg.Tokenizer(**settings).fit(TEXTS[:200])
    documents = [*NEW, None, ["battery", "not_zzz", "battery"]]
    assert_array_equal(WordCounter(tokenizer).count(documents).toarray(), tokenizer.transform(documents).toarray())


def test_kept_kernels_tell_captured_values_and_types_apart():
    def times(factor):
        return lambda values: (values * factor)[0]

    table = np.array([2.0])
    with KeptKernels().in_use():
        assert kernels.compile_kernel(times(2), np.array([3]))() == 6
        assert kernels.compile_kernel(times(5), np.array([3]))() == 15
        assert kernels.compile_kernel(times(5), np.array([0.5]))() == 2.5
        assert kernels.compile_kernel(times(table), np.array([0.5]))() == 1
        table[0] = 4
        assert kernels.compile_kernel(times(table), np.array([0.5]))() == 2


def test_calls_on_threads_leave_the_libraries_limits_as_they_were(model):
    with threadpool_limits(2):
        before = threadpool_info()
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda text: model.transform([text]), NEW * 2))
        assert threadpool_info() == before
