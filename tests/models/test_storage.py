import errno
import json
import os
import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal, assert_equal
from scipy import sparse
from sklearn.exceptions import NotFittedError

from mmreg import LDA, SLDA, Aggregate, DocEntropy, InputError, MmregWarning, Tokenizer, WordEntropy
from mmreg.data import stemmer_record
from mmreg.data.demo import generate_reviews
from mmreg.estimator import archive, description
from mmreg.estimator.archive import decode, encode, read_archive, write_archive
from mmreg.estimator.storage import load
from mmreg.models import Data, Model
from mmreg.regularizers.entropy import entropy
from mmreg.topics import tokens

REVIEWS = generate_reviews(80)
NEW = [*generate_reviews(5, seed=1)["text"], ""]


def fit(model_class=LDA, **settings):
    return model_class(3, n_sweeps=20, **settings).fit(REVIEWS["text"], REVIEWS["label"])


@pytest.fixture(scope="module")
def slda():
    regularizers = [WordEntropy(0.4), DocEntropy()]
    return fit(SLDA, n_chains=2, regularizers=regularizers, tokenizer=Tokenizer(bigrams=True, extra_stop_words=["set"]))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.npz"


def rewrite(path, edit):
    header, arrays = read_archive(path, "model")
    edit(header, arrays)
    write_archive(path, "model", header, arrays)


def test_an_archive_returns_what_it_was_given_under_the_very_name(tmp_path):
    arrays = {"file": np.arange(3), "header": np.array("text"), "chain0/a.b": np.ones((2, 0), np.float32)}
    write_archive(tmp_path / "state", "checkpoint", {"kind": "é"}, arrays)
    assert_equal(read_archive(tmp_path / "state", "checkpoint"), ({"kind": "é"}, arrays))
    assert os.listdir(tmp_path) == ["state"]


def test_a_full_disk_leaves_the_old_file_whole(path, monkeypatch):
    write_archive(path, "model", {"old": True}, {})

    def fill_up(file, **arrays):
        file.write(b"PK")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(np, "savez", fill_up)
    with pytest.raises(InputError, match=r"model\.npz: No space left"):
        write_archive(path, "model", {}, {})
    assert read_archive(path, "model")[0] == {"old": True}
    assert os.listdir(path.parent) == [path.name]


def test_missing_files_and_folders_are_named(slda, path):
    with pytest.raises(InputError, match=r"model\.npz can't be read: No such file"):
        load(path)
    with pytest.raises(InputError, match=r"can't be written to .*inside"):
        slda.save(path / "inside")
    with pytest.raises(NotFittedError):
        LDA().save(path)


def test_foreign_wrong_and_newer_files_are_refused_by_name(path, monkeypatch):
    for write in (lambda: path.write_text("a,b\n"), lambda: np.savez(path, a=[1]), lambda: np.savez(path, header=[1])):
        write()
        with pytest.raises(InputError, match=r"model\.npz isn't an mmreg model file"):
            load(path)
    write_archive(path, "checkpoint", {}, {})
    with pytest.raises(InputError, match=r"model\.npz is a checkpoint file, not a model file"):
        load(path)
    with monkeypatch.context() as patch:
        patch.setattr(archive, "FORMAT_VERSION", 99)
        write_archive(path, "model", {}, {})
    with pytest.raises(InputError, match=r"model\.npz has format version 99, from a newer mmreg"):
        load(path)


def test_a_truncated_or_corrupted_file_is_refused(slda, path):
    slda.save(path)
    whole = path.read_bytes()
    at = whole.index(slda.chains_[0].counts["word"].tobytes())
    flipped = whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]
    for content in [flipped, *(whole[:end] for end in np.linspace(2, len(whole) - 1, 20, dtype=int))]:
        path.write_bytes(content)
        with pytest.raises(InputError, match=r"model\.npz is truncated or damaged"):
            load(path)


def test_a_pickled_array_is_neither_written_nor_read(slda, path):
    with pytest.raises(InputError, match="Python objects"):
        write_archive(path, "model", {}, {"a": np.array([{}])})
    slda.save(path)
    with np.load(path, allow_pickle=False) as file:
        members = dict(file)
    np.savez(path, **members, extra=np.array([{}]))
    with pytest.raises(InputError, match="damaged: Object arrays"):
        load(path)


def test_a_loaded_model_is_the_saved_one(slda, path):
    slda.rename_topics({0: "battery"}).save(path)
    loaded = load(path)
    assert repr(loaded) == repr(slda)
    assert vars(loaded).keys() == vars(slda).keys() - {"_training"}
    assert_equal([vars(chain) for chain in loaded.chains_], [vars(chain) for chain in slda.chains_])
    assert_array_equal(loaded.predict(NEW), slda.predict(NEW))
    assert loaded.perplexity(NEW) == slda.perplexity(NEW)
    assert loaded.tokenizer_.summary_ == slda.tokenizer_.summary_
    pd.testing.assert_frame_equal(loaded.topic_table(), slda.topic_table())
    assert_array_equal(loaded.fit(REVIEWS["text"], REVIEWS["label"]).components_, slda.components_)


def test_a_model_of_counts_keeps_its_columns_and_its_drawn_seed(path):
    X = pd.DataFrame(np.random.default_rng(0).poisson(1, (20, 4)), columns=["007", "NA", "null", "é"])
    model = LDA(2, n_sweeps=5, alpha=np.array([0.1, 0.2]), random_state=None).fit(X)
    model.save(path)
    assert_array_equal(load(path).transform(X), model.transform(X))
    assert list(load(path).vocabulary_) == list(X)


@pytest.mark.parametrize("version", range(1, archive.FORMAT_VERSION + 1))
def test_each_format_still_loads(version):
    path = Path(__file__).parent / "formats" / f"version_{version}.npz"
    answers = json.loads(path.with_suffix(".json").read_text())
    model = load(path)
    assert model.topic_names_ == answers["names"]
    assert model.predict(answers["texts"]) == pytest.approx(answers["predictions"], abs=1e-6)
    assert model.explain(answers["texts"][0]).prediction == pytest.approx(answers["predictions"][0], abs=1e-6)


@pytest.mark.parametrize(("version", "tokens"), [(1, ["calibri", "no_comment"]), (2, [])])
def test_a_model_reads_texts_by_the_rules_that_it_was_fitted_with(version, tokens, path):
    model = load(Path(__file__).parent / "formats" / f"version_{version}.npz")
    model.save(path)
    for each in (model, load(path), pickle.loads(pickle.dumps(model))):
        assert each.tokenizer_.tokens("<style>Calibri</style> No comment") == tokens


def test_a_saved_model_refuses_a_stemmer_that_would_change_its_counts(path, monkeypatch):
    fit(tokenizer=Tokenizer(stem="english")).save(path)
    stemmer = stemmer_record.Stemmer
    monkeypatch.setattr(stemmer_record, "Stemmer", lambda language: stemmer("porter"))
    with pytest.raises(InputError, match=r"pip install pystemmer==\d"):
        load(path).transform(NEW)


def test_your_own_split_is_passed_again(path):
    model = fit(tokenizer=Tokenizer(split=str.split))
    model.save(path)
    with pytest.raises(InputError, match=r"""load\('.*model.npz', functions=\{"tokenizer.split": split\}\)"""):
        load(path)
    with pytest.raises(InputError, match=r"no use for functions\['other'\]. Its keys are: tokenizer.split"):
        load(path, {"tokenizer.split": str.split, "other": len})
    assert_array_equal(load(path, {"tokenizer.split": str.split}).transform(NEW), model.transform(NEW))


def test_only_a_statistic_that_acts_on_new_documents_is_needed_to_predict(path):
    named = "mmreg.regularizers.entropy:entropy"
    model = fit(regularizers=[Aggregate(entropy, "word"), Aggregate(named, "doc", variance=0.2)], block_moves=False)
    model.save(path)
    with pytest.raises(InputError, match=f'functions={{"doc_entropy.statistic": "{named}"}}'):
        load(path)
    loaded = load(path, {"doc_entropy.statistic": entropy})
    assert_array_equal(loaded.transform(NEW), model.transform(NEW))
    loaded.save(path)
    with pytest.raises(InputError, match=r'"word_aggregate\.statistic": <your Sum>'):
        loaded.fit(REVIEWS["text"])
    whole = load(path, {"doc_aggregate.statistic": entropy, "word_aggregate.statistic": entropy})
    assert_array_equal(whole.fit(REVIEWS["text"]).components_, model.components_)


class Named(WordEntropy):
    def component_names(self):
        return ["first"]


class Focus(DocEntropy):
    name = "doc"


class Mine(LDA):
    pass


def test_unregistered_classes_are_passed_again_even_under_a_registered_name(path):
    model = fit(Mine, regularizers=[Named(), Focus(0.3)])
    model.save(path)
    with pytest.raises(InputError, match=r'functions={"mine": Mine, "doc": Focus}'):
        load(path)
    with pytest.raises(InputError, match="must be the class Focus itself"):
        load(path, {"mine": Mine, "doc": Focus()})
    loaded = load(path, {"mine": Mine, "doc": Focus})
    assert (type(loaded), loaded.regularizers[1].variance, loaded.topic_names_[0]) == (Mine, 0.3, "first")
    assert_array_equal(loaded.transform(NEW), model.transform(NEW))


class Outsider(Model):
    alpha: float = 0.1
    gamma: float = 0.1
    kernel = "auto"
    posterior = LDA.posterior

    def prepare(self, X, y):
        self.nodes_ = np.fromiter([7, "007", (1, "a"), (2, "b")], object)
        self.links_ = sparse.csr_array(X)
        self.limits_ = {(0, 1): [np.nan, np.float32(2)]}
        self.handle_ = object()
        return Data(tokens.token_groupings(self.links_, range(4)))


def test_an_installed_plugin_is_found_by_name_with_all_its_attributes(path, monkeypatch):
    model = Outsider(2, n_sweeps=5, gamma=0.3).fit(np.eye(4, dtype=int))
    with monkeypatch.context() as patch:
        patch.setitem(description._registry().classes["model"], "outsider", Outsider)
        with pytest.warns(MmregWarning, match="will lack handle_"):
            model.save(path)
        loaded = load(path)
    assert (type(loaded), loaded.gamma, loaded.nodes_.tolist()) == (Outsider, 0.3, [7, "007", (1, "a"), (2, "b")])
    assert_equal(loaded.limits_, {(0, 1): [np.nan, 2]})
    assert_array_equal(loaded.links_.toarray(), np.eye(4))
    with pytest.raises(InputError, match="no model named 'outsider'"):
        load(path)


def test_a_file_cannot_name_code_to_import(slda, path, monkeypatch):
    (path.parent / "named_by_file.py").write_text("def statistic(counts): return 0.0")
    monkeypatch.syspath_prepend(path.parent)
    slda.save(path)
    named = {"name": "aggregate", "settings": {"statistic": "named_by_file:statistic"}}
    rewrite(path, lambda header, arrays: header["regularizers"][1].update(named))
    with pytest.raises(InputError, match="names code as the statistic"):
        load(path)
    assert "named_by_file" not in sys.modules


@pytest.mark.parametrize("name", ["predict", "__class__", "components_", "_private_", "n_sweeps"])
def test_a_file_sets_only_fitted_attributes(slda, path, name):
    slda.save(path)
    rewrite(path, lambda header, arrays: header["attributes"].update({name: 1}))
    with pytest.raises(InputError, match=f"it sets {name}"):
        load(path)


@pytest.mark.parametrize("array", ["0/counts/word", "1/counts/word", "0/priors/doc", "1/priors/word"])
@pytest.mark.parametrize("spoil", [lambda a: a[1:], lambda a: a[..., 1:], lambda a: a * np.nan, lambda a: -a])
def test_tables_that_disagree_are_refused(slda, path, array, spoil):
    slda.save(path)
    rewrite(path, lambda header, arrays: arrays.update({f"chains/{array}": spoil(arrays[f"chains/{array}"])}))
    with pytest.raises(InputError, match=r"model\.npz is damaged.*(shape|finite)"):
        load(path)


def test_a_vocabulary_of_another_size_is_refused(slda, path):
    slda.save(path)
    rewrite(path, lambda header, arrays: header["tokenizers"]["tokenizer_"]["vocabulary"].append("zebra"))
    with pytest.raises(InputError, match="vocabulary doesn't match"):
        load(path)


keys = st.recursive(st.none() | st.integers() | st.floats(allow_nan=False) | st.text(), lambda s: st.tuples(s, s))


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.recursive(keys, lambda inner: st.lists(inner) | st.dictionaries(keys, inner), max_leaves=8))
def test_plain_data_survives_strict_json(value):
    assert repr(decode(json.loads(json.dumps(encode(value, "x", {}), allow_nan=False)), {})) == repr(value)
