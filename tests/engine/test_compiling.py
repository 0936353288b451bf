import gc
import importlib
import json
import math
import subprocess
import sys
import weakref
from types import SimpleNamespace

import numba
import numpy as np
import pytest
import scipy.stats

import mmreg
from mmreg.plugins import compile_kernel

X = np.array([[2, 1, 0], [0, 1, 2]])
COUNTS = np.array([1.0, 2.0, 4.0])


def run(script, folder):
    done = subprocess.run([sys.executable, "-B", "-c", script], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_a_second_process_with_another_variance_and_k_compiles_nothing(tmp_path):
    regularizers = [mmreg.WordEntropy(), mmreg.DocEntropy()]
    mmreg.SLDA(3, regularizers=regularizers, n_sweeps=30).fit(X, [0.0, 1.5]).predict(X)
    script = """
import mmreg, numba
from numba.core.event import install_recorder

with install_recorder("numba:compile") as compiled:
    model = mmreg.SLDA(21, regularizers=[mmreg.WordEntropy(0.3), mmreg.DocEntropy(2)], n_sweeps=40)
    model.fit([[2, 1, 0, 5], [0, 1, 2, 1], [1, 1, 1, 1]], [0, 1, 5]).predict([[1, 0, 0, 1]])
    during_fit = len(compiled.buffer)
    numba.njit(lambda: 1)()
print([during_fit, len(compiled.buffer)])
"""
    during_fit, with_a_new_function = run(script, tmp_path)
    assert during_fit == 0 < with_a_new_function


PLUGIN = """
import numpy as np
import {helpers} as helpers
from {helpers} import scale

NUMBER, ARRAY = {n}, np.array([0, {n}])

def make(factor):
    return lambda x: x * factor

def with_default(x, *, factor={n}):
    return x * factor

FUNCTIONS = [
    lambda x: x * {n},
    lambda x: scale(x),
    lambda x: helpers.jitted(x),
    lambda x: x * helpers.FACTOR,
    lambda x: x * NUMBER,
    lambda x: x * ARRAY[1],
    make({n}),
    with_default,
]
"""
HELPERS = """
import numba

FACTOR = {n}

def scale(x):
    return x * {n}

@numba.njit
def jitted(x):
    return scale(x)
"""


def write_plugin(folder, name, n):
    (folder / f"{name}.py").write_text(PLUGIN.format(n=n, helpers=f"{name}_helpers"))
    (folder / f"{name}_helpers.py").write_text(HELPERS.format(n=n))


def test_an_edit_takes_effect_in_the_next_process(tmp_path):
    script = """
from mmreg.plugins import compile_kernel
from edited import FUNCTIONS
print([compile_kernel(function, 1)() for function in FUNCTIONS])
"""
    for n in (2, 3):
        write_plugin(tmp_path, "edited", n)
        assert run(script, tmp_path) == [n] * 8


def test_an_edit_takes_effect_in_the_same_process(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    for n in (2, 3):
        write_plugin(tmp_path, "reloaded", n)
        plugin = [importlib.reload(importlib.import_module(name)) for name in ("reloaded_helpers", "reloaded")][1]
        assert [compile_kernel(function, 1)() for function in plugin.FUNCTIONS] == [n] * 8
    plugin.ARRAY[1] = plugin.NUMBER = plugin.helpers.FACTOR = 4
    assert [compile_kernel(function, 1)() for function in plugin.FUNCTIONS[3:6]] == [4] * 3


def power_sum(counts, shift=1.0, *, power=2.0):
    return (counts[0] + shift) ** power


WEIGHTS = [1, 2.5, 3]
OPTIONS = SimpleNamespace(power=3.0)
PAIR = ([1, 5], 2.0)
DOUBLE = numba.vectorize(lambda x: 2 * x)


@pytest.mark.parametrize(
    "function",
    [
        lambda counts: power_sum(counts, power=3.0),
        lambda counts: counts[1] * WEIGHTS[1],
        lambda counts: counts[1] ** OPTIONS.power,
        lambda counts: counts[2] * PAIR[0][1] * PAIR[1],
        lambda counts: DOUBLE(counts[2]),
    ],
    ids=["keyword-only", "list", "attribute", "tuple", "vectorize"],
)
def test_compiled_code_computes_what_python_does(function):
    assert compile_kernel(function, COUNTS)() == function(COUNTS)


TABLE = {1: 2}


def recursive(counts):
    return recursive(counts[1:]) if len(counts) else 0.0


def importing(counts):
    import statistics

    return statistics.mean(counts)


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda counts: counts[0] * TABLE[1], "can't use TABLE"),
        (lambda counts: math.fsum(x * x for x in counts), "generator expression"),
        (lambda counts: scipy.stats.entropy(counts), "doesn't support scipy.stats.entropy"),
        (lambda counts: np.std(counts, ddof=1), "doesn't support the call std"),
        (recursive, "calls itself"),
        (importing, "import inside a function"),
    ],
)
def test_what_cannot_be_compiled_gets_one_line(function, cause):
    with pytest.raises(mmreg.PluginError, match=f"^doc_.* can't be compiled: .*{cause}") as caught:
        mmreg.LDA(3, regularizers=[mmreg.Aggregate(function)]).fit(X)
    message = str(caught.value)
    first = function.__code__.co_firstlineno
    assert "\n" not in message
    assert any(message.endswith(f"({__file__}, line {line}).") for line in (first, first + 1))


@pytest.mark.parametrize("fault", ["*.nbi", "*.nbc", "full", "nowhere"])
def test_a_cache_that_is_damaged_or_cannot_be_written_costs_only_time(tmp_path, monkeypatch, fault):
    def triple():
        monkeypatch.setattr("mmreg.engine.kernels._dispatchers", {})
        return compile_kernel(lambda number: 3 * number, 7)()

    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    if fault.startswith("*"):
        triple()
        [file] = tmp_path.rglob(fault)
        file.write_bytes(file.read_bytes()[:40])
        assert triple() == 21
        assert file.stat().st_size > 40
    else:
        step = "IndexDataCacheFile._open_for_write" if fault == "full" else "_CacheLocator.ensure_cache_path"
        monkeypatch.setattr(f"numba.core.caching.{step}", lambda *_: open(tmp_path))  # noqa: SIM115
        with pytest.warns(mmreg.MmregWarning, match="NUMBA_CACHE_DIR"):
            assert triple() == 21


def test_a_kernel_that_makes_no_arrays_still_takes_containers_and_calls_functions_that_make_some():
    @mmreg.plugins.allocating
    def total(prices, values):
        return prices[1] + (values[1:] * 2).sum()

    def look_up(prices, values):
        return total(prices, values)

    prices = numba.typed.Dict()
    prices[1] = 0.5
    assert compile_kernel(look_up, prices, COUNTS, allocates=False)() == 12.5
    assert compile_kernel(look_up, COUNTS, COUNTS, allocates=False)() == 14
    assert compile_kernel(lambda values: values[1:] * 2, COUNTS)().tolist() == [4, 8]


def test_a_kernel_frees_its_arrays_without_waiting_for_the_collector():
    def first(pair):
        return pair[0][0]

    compile_kernel(first, (COUNTS, 1))  # numba's own objects, made while it compiles, may last
    gc.disable()
    try:
        values = COUNTS.copy()
        reference = weakref.ref(values)
        assert compile_kernel(first, (values, 1))() == 1
        del values
        assert reference() is None
    finally:
        gc.enable()
