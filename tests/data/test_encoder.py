"""The encoder, on a tiny random model whose vectors are also computed the slow and obvious way."""

import json
import shutil
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from huggingface_hub import constants
from safetensors.numpy import load_file, save_file
from scipy.special import erf, softmax

from mmreg.data import encoder as module
from mmreg.data.encoder import encode
from mmreg.errors import InputError, MmregWarning

WORDS = ["[UNK]", "[PAD]", "[CLS]", "[SEP]", *"abcdefgh"]
WIDTH = 8
HEADS = 2
WINDOW = 6
TEXTS = ["a b c", "d", "h g f e"]
MPNET_NAMES = {"self.query": "attn.q", "self.key": "attn.k", "self.value": "attn.v"} | {
    "attention.output.dense": "attention.attn.o",
    "attention.output.LayerNorm": "attention.LayerNorm",
}


def random_weights(seed=0):
    shapes = {f"embeddings.{name}_embeddings.weight": (12, WIDTH) for name in ("word", "position", "token_type")}
    shapes["encoder.relative_attention_bias.weight"] = 32, HEADS
    linear = ["attention.self.query", "attention.self.key", "attention.self.value", "attention.output.dense"]
    for name in [*linear, "intermediate.dense", "output.dense"]:
        shapes |= {f"encoder.layer.0.{name}.weight": (WIDTH, WIDTH), f"encoder.layer.0.{name}.bias": WIDTH}
    for name in ("embeddings", "encoder.layer.0.attention.output", "encoder.layer.0.output"):
        shapes |= {f"{name}.LayerNorm.weight": WIDTH, f"{name}.LayerNorm.bias": WIDTH}
    random = np.random.default_rng(seed)
    return {name: random.normal(0, 0.5, shape).astype(np.float32) for name, shape in shapes.items()}


def write_model(folder, family="bert", pooling=None, last=(), own=None):
    specials = {"type": "BertProcessing", "cls": ["[CLS]", 2], "sep": ["[SEP]", 3]}
    vocabulary = {word: number for number, word in enumerate(WORDS)}
    files = {
        "modules": [{"type": f"sentence_transformers.models.{name}"} for name in ("Transformer", "Pooling", *last)],
        "config": {"model_type": family, "hidden_act": "gelu", "hidden_size": WIDTH, "layer_norm_eps": 1e-12}
        | {"num_hidden_layers": 1, "num_attention_heads": HEADS, "max_position_embeddings": 12, "pad_token_id": 1},
        "sentence_bert_config": {"max_seq_length": WINDOW} if own is None else own,
        "tokenizer_config": {"model_max_length": WINDOW + 1},
        "1_Pooling/config": pooling or {"pooling_mode_mean_tokens": True, "pooling_mode_cls_token": False},
        "tokenizer": {"version": "1.0", "added_tokens": [], "pre_tokenizer": {"type": "Whitespace"}}
        | {"truncation": {"max_length": 4, "strategy": "LongestFirst", "stride": 0}, "post_processor": specials}
        | {"model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "[UNK]"}},
    }
    (folder / "1_Pooling").mkdir(parents=True)
    for name, content in files.items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    weights = random_weights()
    for old, new in MPNET_NAMES.items() if family == "mpnet" else ():
        weights = {name.replace(old, new): values for name, values in weights.items()}
    save_file(weights, folder / "model.safetensors")
    return folder


def states(text, family="bert"):
    weights = random_weights()

    def linear(x, name):
        return x @ weights[f"encoder.layer.0.{name}.weight"].T + weights[f"encoder.layer.0.{name}.bias"]

    def norm(x, name):
        standard = (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True)
        return standard * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    ids = [2, *map(WORDS.index, text.split()), 3]
    places = np.arange(len(ids))
    x = weights["embeddings.word_embeddings.weight"][ids]
    x = x + weights["embeddings.position_embeddings.weight"][places + (0 if family == "bert" else 2)]
    x = norm(x + (family != "mpnet") * weights["embeddings.token_type_embeddings.weight"][0], "embeddings")
    query, key, value = (
        linear(x, f"attention.self.{name}").reshape(len(ids), HEADS, -1) for name in ("query", "key", "value")
    )
    scores = np.einsum("ihd,jhd->ijh", query, key) / np.sqrt(WIDTH / HEADS)
    if family == "mpnet":
        ahead = places - places[:, None]
        scores += weights["encoder.relative_attention_bias.weight"][abs(ahead) + 16 * (ahead > 0)]
    attended = np.einsum("ijh,jhd->ihd", softmax(scores, axis=1), value).reshape(x.shape)
    x = norm(x + linear(attended, "attention.output.dense"), "encoder.layer.0.attention.output")
    inner = linear(x, "intermediate.dense")
    return norm(x + linear(inner * (1 + erf(inner / np.sqrt(2))) / 2, "output.dense"), "encoder.layer.0.output")


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MMREG_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def model(tmp_path):
    return write_model(tmp_path / "model")


@pytest.fixture
def computed(monkeypatch):
    """The texts that reach the network."""
    texts = []
    vector = module._Model.vector
    monkeypatch.setattr(module._Model, "vector", lambda self, text: texts.append(text) or vector(self, text))
    return texts


@pytest.fixture
def hub(model, tmp_path, monkeypatch):
    """A hub that holds only tiny/model, and an empty local copy of it. Gives the names that it was asked for."""
    asked = []
    local = tmp_path / "hub" / "models--tiny--model"
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(local.parent))

    def download(name, file):
        asked.append(name)
        if name != "tiny/model":
            raise OSError("Repository not found")
        for folder in ("refs", "snapshots/abc/1_Pooling"):
            (local / folder).mkdir(parents=True, exist_ok=True)
        (local / "refs/main").write_text("abc")
        return shutil.copy(model / file, local / "snapshots/abc" / file)

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    monkeypatch.setattr("huggingface_hub.get_hf_file_metadata", lambda url, timeout: None)
    return asked


@pytest.mark.parametrize("family", ["bert", "xlm-roberta", "mpnet"])
def test_vectors_are_the_models_own(tmp_path, family, capfd):
    vectors = encode(TEXTS, write_model(tmp_path / "model", family))
    assert vectors.dtype == np.float32
    np.testing.assert_allclose(vectors, [states(text, family).mean(axis=0) for text in TEXTS], atol=1e-5)
    assert capfd.readouterr().out == ""


@pytest.mark.parametrize("pooling", [{"pooling_mode_cls_token": True}, {"pooling_mode": "cls"}])
def test_pooling_scaling_and_case_are_the_models_own(tmp_path, pooling):
    model = write_model(tmp_path / "model", pooling=pooling, last=["Normalize"], own={"do_lower_case": True})
    expected = states("a b c d e")[0]
    np.testing.assert_allclose(encode(["A b C d e"], model)[0], expected / np.linalg.norm(expected), atol=1e-5)


def test_a_long_text_is_its_windows_weighted_by_length(model):
    whole, first, second = encode(["a b c d e", "a b c", "d e"], model)
    np.testing.assert_allclose(whole, (3 * first + 2 * second) / 5, atol=1e-6)


def test_a_vector_depends_on_neither_batch_nor_threads(model, cache, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    together = encode(TEXTS, model)
    shutil.rmtree(cache)
    np.testing.assert_array_equal(together, [encode([text], model)[0] for text in TEXTS])


def test_blank_texts_are_zero_and_repeats_are_encoded_once(model, computed):
    vectors = encode(pd.Series(["a", "", " \n", None, np.nan, pd.NA, "a ", "\ud800"], dtype=object), model)
    assert vectors.any(axis=1).tolist() == [True, False, False, False, False, False, True, True]
    assert sorted(computed) == ["?", "a"]
    assert encode([], model).shape == (0, WIDTH)
    assert encode([None], model).tolist() == [[0] * WIDTH]


def test_the_cache_goes_by_text_and_by_the_models_content(model, tmp_path, computed, capfd):
    before = encode(TEXTS, model)
    computed.clear()
    copy = shutil.copytree(model, tmp_path / "copy")
    capfd.readouterr()
    np.testing.assert_array_equal(encode(TEXTS, copy), before)
    assert capfd.readouterr().err == ""
    encode([*TEXTS, "b b"], copy)
    assert computed == ["b b"]
    save_file(random_weights(seed=1), model / "model.safetensors")
    assert not np.allclose(encode(TEXTS, model), before)


@pytest.mark.filterwarnings("error::mmreg.errors.MmregWarning")
def test_parallel_jobs_share_a_cache(model):
    texts = [" ".join(WORDS[4 + int(digit)] for digit in f"{number:o}") for number in range(600)]
    with ThreadPoolExecutor(3) as pool:
        for vectors in list(pool.map(encode, [texts] * 3, [model] * 3)):
            np.testing.assert_array_equal(vectors, encode(texts, model))


@pytest.mark.parametrize("unwritable", [False, True])
def test_a_broken_cache_costs_one_warning(model, cache, unwritable):
    expected = encode(TEXTS, model)
    if unwritable:
        shutil.rmtree(cache)
        cache.write_text("a file where the folder should be")
    else:
        next(cache.rglob("*.sqlite")).write_text("not a database" * 100)
    with pytest.warns(MmregWarning, match="MMREG_CACHE_DIR") as caught:
        np.testing.assert_array_equal(encode(TEXTS, model), expected)
    assert len(caught) == 1


def test_a_torn_vector_is_encoded_again(model, cache):
    expected = encode(TEXTS, model)
    with closing(sqlite3.connect(next(cache.rglob("*.sqlite")))) as database, database:
        database.execute("UPDATE vectors SET vector = substr(vector, 5)")
    np.testing.assert_array_equal(encode(TEXTS, model), expected)


def test_a_name_is_downloaded_once_and_only_when_allowed(model, hub):
    with pytest.raises(InputError, match="hf download tiny/model"):
        encode(TEXTS, "tiny/model", download=False)
    assert not hub
    np.testing.assert_array_equal(encode(TEXTS, "tiny/model"), encode(TEXTS, model))
    assert set(hub) == {"tiny/model"}
    assert constants.HF_HUB_DISABLE_TELEMETRY
    hub.clear()
    encode(["e"], "tiny/model")
    encode(["f"], "tiny/model", download=False)
    assert not hub


def test_no_network_fails_before_any_download(hub, monkeypatch):
    def refuse(url, timeout):
        raise ConnectionError("refused")

    monkeypatch.setattr("huggingface_hub.get_hf_file_metadata", refuse)
    with pytest.raises(InputError, match=r"Check the network.*refused"):
        encode(TEXTS, "tiny/model")
    assert not hub


def test_an_unknown_name(hub):
    with pytest.raises(InputError, match=r"Can't get the encoder 'tiny/other'.*not found"):
        encode(TEXTS, "tiny/other")


@pytest.mark.parametrize("name", ["", "all-MiniLM-L6-v2", "./absent", "a/b/c"])
def test_what_cannot_be_a_name_never_reaches_the_hub(hub, name):
    with pytest.raises(InputError, match="no folder, nor a name"):
        encode(TEXTS, name)
    assert not hub


def test_a_missing_extra(model, monkeypatch):
    monkeypatch.setitem(sys.modules, "ctranslate2", None)
    with pytest.raises(InputError, match=r"mmreg\[embed\]"):
        encode(TEXTS, model)


@pytest.mark.parametrize("file", ["config.json", "modules.json", "tokenizer.json", "model.safetensors"])
def test_a_damaged_folder(model, file):
    for content in ("{", "{}"):
        (model / file).write_text(content)
        with pytest.raises(InputError, match="the encoder in"):
            encode(TEXTS, model)
    (model / file).unlink()
    with pytest.raises(InputError, match=f"lacks {file}"):
        encode(TEXTS, model)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"family": "gpt2"}, "not gpt2"),
        ({"last": ["Dense"]}, "Dense"),
        ({"pooling": {"pooling_mode_max_tokens": True, "pooling_mode_mean_tokens": True}}, r"not max\+mean"),
    ],
)
def test_a_model_that_would_be_run_wrongly_is_refused(tmp_path, settings, message):
    with pytest.raises(InputError, match=f"{message}.*SentenceTransformer"):
        encode(TEXTS, write_model(tmp_path / "model", **settings))


def test_a_model_that_gives_nan(model):
    weights = load_file(model / "model.safetensors")
    save_file({name: values * np.nan for name, values in weights.items()}, model / "model.safetensors")
    with pytest.raises(InputError, match="NaN"):
        encode(TEXTS, model)


def test_an_object_needs_no_extra_and_is_not_cached(cache, monkeypatch):
    monkeypatch.setitem(sys.modules, "ctranslate2", None)
    calls = []
    lengths = SimpleNamespace(encode=lambda texts: calls.append(texts) or [[len(text), 1] for text in texts])
    vectors = encode(["ab", None, "c", "ab"], lengths)
    assert (vectors.tolist(), vectors.dtype) == ([[2, 1], [0, 0], [1, 1], [2, 1]], np.float32)
    assert calls == [["ab", "c"]]
    assert encode([""], lengths).tolist() == [[0, 0]]
    assert not cache.exists()


@pytest.mark.parametrize(
    ("result", "message"),
    [
        ([1, 2], "shape"),
        ([[1]], "shape"),
        ([[], []], "shape"),
        (None, "shape"),
        ([[1], [1, 2]], "row of numbers"),
        ([[1], [np.nan]], "NaN"),
    ],
)
def test_an_object_that_returns_no_vectors(result, message):
    with pytest.raises(InputError, match=message):
        encode(["a", "b"], SimpleNamespace(encode=lambda texts: result))


def test_wrong_arguments(model):
    with pytest.raises(InputError, match="list of texts"):
        encode("a b", model)
    with pytest.raises(InputError, match="an object with encode"):
        encode(TEXTS, 3)


@pytest.mark.usefixtures("data_folder")
def test_a_real_model():
    texts = ["The weather is lovely today.", "It's so sunny outside!", "He drove to the stadium."]
    vectors = encode(texts, "sentence-transformers/all-MiniLM-L6-v2")
    # The cosines that sentence-transformers gives.
    np.testing.assert_allclose(vectors @ vectors[0], [1, 0.6660, 0.1046], atol=1e-3)
