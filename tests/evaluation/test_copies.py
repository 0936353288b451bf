import numpy as np
import pandas as pd
import pytest

from mmreg import Tokenizer
from mmreg.evaluation.copies import copy_groups


def random_counts(rng, n_documents, length, n_words=2000):
    frequencies = 1 / np.arange(10, n_words + 10)
    return rng.multinomial(length, frequencies / frequencies.sum(), n_documents)


@pytest.mark.parametrize("length", [7, 200])
def test_prefixes_signatures_and_changed_words_make_no_new_document(length):
    rng = np.random.default_rng(0)
    originals = np.pad(random_counts(rng, 300, length), [(0, 0), (0, 40)])
    prefixed = originals.copy()
    prefixed[:, 2000] = 1
    prefixed[np.arange(300), rng.integers(2010, 2040, 300)] = 1
    signed = originals.copy()
    signed[:, 2001:2007] = 1
    changed = originals + np.pad(random_counts(rng, 300, 1), [(0, 0), (0, 40)])
    changed[np.arange(300), originals.argmax(axis=1)] -= 1
    groups = copy_groups(np.vstack([originals, prefixed, signed, changed])).reshape(4, -1)
    assert groups[0].tolist() == list(range(300))
    assert (groups[1:] == groups[0]).mean(axis=1).min() > 0.97


def test_a_post_with_hundreds_of_retweets_is_one_group():
    counts = np.pad(random_counts(np.random.default_rng(0), 3000, 12), [(0, 0), (0, 300)])
    counts[:300] = counts[0]
    counts[:300, 2000:] = np.eye(300)
    groups = copy_groups(counts)
    assert set(groups[:300]) == {0}
    assert groups.max() == 2700


@pytest.mark.parametrize(("length", "largest"), [(8, 25), (50, 3)])
def test_texts_on_one_subject_do_not_chain(length, largest):
    of_one_subject = np.random.default_rng(0).multinomial(length, [0.1] * 10, 200)
    assert np.bincount(copy_groups(np.kron(np.eye(5, dtype=int), of_one_subject))).max() <= largest


def test_short_answers_join_only_their_equals_and_blanks_nothing():
    texts = ["price"] * 40 + ["price and service", "high price", "service", "", ""]
    groups = copy_groups(Tokenizer().fit_transform(texts))
    assert groups.tolist() == [0] * 40 + [1, 2, 3, 4, 5]
    assert copy_groups(np.zeros((0, 3))).tolist() == []


@pytest.mark.parametrize("name", ["banking77", "stackoverflow"])
def test_real_short_texts_form_no_giant_group(data_folder, name):
    texts = pd.read_json(data_folder / "corpora" / f"{name}.jsonl.gz", lines=True)["text"]
    assert np.bincount(copy_groups(Tokenizer().fit_transform(texts))).max() < len(texts) / 100
