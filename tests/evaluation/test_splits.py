from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import sparse

from mmreg.errors import InputError
from mmreg.evaluation.splits import distinct_documents, document_folds, hold_out_links, link_folds


def unordered(pairs):
    return {frozenset(pair) for pair in pairs.tolist()}


def test_folds_are_even_shuffled_and_seeded():
    texts = [f"text {number}" for number in range(70)] + ["Great!"] * 15 + ["Bad"] * 15
    folds = document_folds(texts, 5, seed=0)
    assert np.bincount(folds).tolist() == [20] * 5
    assert (folds == document_folds(texts, 5, seed=0)).all()
    assert np.mean(folds == document_folds(texts, 5, seed=1)) < 0.7


def test_equal_rows_of_a_long_matrix_are_repeats_however_far_apart():
    counts = np.random.default_rng(0).integers(1, 4, size=(2500, 7))
    expected, _ = pd.factorize(pd.Series(map(tuple, counts)))
    assert distinct_documents(sparse.csr_array(counts)).tolist() == expected.tolist()


def test_repeats_share_a_fold_in_every_form():
    originals = np.random.default_rng(0).integers(20, size=60)
    texts = [f"nice dress {n}" if row % 2 else f" NICE\tdress  {n}\n" for row, n in enumerate(originals)]
    counts = np.eye(20, dtype=int)[originals]
    folds = document_folds(texts, 4, 0)
    assert len(set(zip(originals, folds, strict=True))) == len(set(originals))
    for form in (pd.Series(texts), [text.lower().split() for text in texts], counts, sparse.csr_matrix(counts)):
        assert (document_folds(form, 4, 0) == folds).all()


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=3, max_size=40), st.booleans())
def test_link_folds_leak_nothing(edges, directed):
    edges = np.array(edges)
    linked = {pair for pair in unordered(edges) if len(pair) == 2}
    assume(len(linked) >= 3)
    splits = link_folds(*edges.T, 6, directed, 3, seed=0)
    assert (sum(~split.train for split in splits) == (edges[:, 0] != edges[:, 1])).all()
    for train, links, non_links in splits:
        assert not unordered(links) & unordered(edges[train])
        expected = {tuple(edge if directed else sorted(edge)) for edge in edges[~train].tolist()}
        assert list(map(tuple, links.tolist())) == sorted(expected)
        assert len(unordered(non_links)) == len(non_links) == min(len(links), 15 - len(linked))
        assert unordered(non_links) <= set(map(frozenset, combinations(range(6), 2))) - linked


@pytest.mark.parametrize("n_missing", [0, 3])
def test_dense_graphs_give_the_non_links_they_have(n_missing):
    pairs = np.random.default_rng(0).permutation(list(combinations(range(12), 2)))
    split = hold_out_links(*pairs[n_missing:].T, 12, False, 0.5, 0)
    assert unordered(split.non_links) == unordered(pairs[:n_missing])


def test_non_links_are_uniform_among_a_million_nodes():
    n_nodes = 10**6
    sources = np.arange(5000, dtype=np.int32)
    split = hold_out_links(sources, sources + 1, np.int32(n_nodes), True, 0.2, 0)
    assert len(split.links) == len(split.non_links) == 1000
    assert split.non_links.mean(axis=0) / n_nodes == pytest.approx([0.5, 0.5], abs=4 / np.sqrt(12 * 1000))


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (document_folds, (["a", "A ", "b"], 3), "3 distinct documents, but there are only 2"),
        (document_folds, ([], 2), "only 0"),
        (document_folds, (["a", "b"], 1), "at least 2"),
        (link_folds, ([0, 1], [1, 0], 2, True, 2), "only 1"),
        (hold_out_links, ([], [], 2, True, 0.5), "at least 2"),
        (hold_out_links, ([0, 1], [1, 2], 3, True, 10), "between 0 and 1"),
        (hold_out_links, ([0, 1], [1, 3], 3, True, 0.5), "0 to 2"),
    ],
)
def test_bad_input(function, arguments, message):
    with pytest.raises(InputError, match=message):
        function(*arguments, seed=0)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.integers(0, 200), st.lists(st.integers(2, 150), max_size=6), st.integers(20, 300), st.integers(2, 10))
def test_folds_are_balanced_and_leak_nothing_under_any_mix(n_blanks, repeats, n_singles, n_folds):
    blanks = np.resize(["", "  ", "\n"], n_blanks).tolist()
    repeated = [f"repeated {number}" for number, copies in enumerate(repeats) for _ in range(copies)]
    texts = np.random.default_rng(0).permutation(blanks + repeated + [f"text {n}" for n in range(n_singles)])
    rows = pd.DataFrame({"text": np.char.strip(texts), "fold": document_folds(texts.tolist(), n_folds, seed=0)})
    is_blank = rows["text"] == ""
    assert rows[~is_blank].groupby("text")["fold"].nunique().max() == 1
    assert np.ptp(np.bincount(rows["fold"][is_blank], minlength=n_folds)) <= 1
    assert np.ptp(np.bincount(rows["fold"], minlength=n_folds)) <= max(repeats, default=1)
    assert rows[~is_blank]["fold"].nunique() == n_folds
    if max(repeats, default=0) <= n_singles / n_folds / 2 and sum(repeats) <= n_singles / 2:
        assert np.ptp(np.bincount(rows["fold"])) <= 1


def test_a_much_repeated_text_neither_takes_the_first_fold_nor_starves_its_own():
    folds = document_folds(["n/a"] * 250 + [f"text {number}" for number in range(750)], 5, seed=0)
    assert set(folds[:250]) == {4}
    assert np.bincount(folds[250:]).tolist() == [180, 180, 180, 180, 30]
