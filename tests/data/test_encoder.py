"""The encoder, on a tiny random model whose vectors are also computed the slow and obvious way."""

import copy
import json
import multiprocessing
import os
import shutil
import sqlite3
import stat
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

import mmreg
from mmreg.data.encoder import encode, open_encoder, pin_encoder
from mmreg.data.encoder.network import Network
from mmreg.errors import InputError, MmregWarning

WORDS = ["[UNK]", "[PAD]", "[CLS]", "[SEP]", *"abcdefgh"]
WIDTH = 8
HEADS = 2
WINDOW = 6
TEXTS = ["a b c", "d", "h g f e"]
OVERALL = "config_sentence_transformers.json"
FIRST_COMMIT = "a" * 40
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


def change(path, **settings):
    before = json.loads(path.read_text()) if path.exists() else {}
    path.write_text(json.dumps(before | settings))


def set_prompt(model, prompt, **settings):
    change(model / OVERALL, prompts={"query": prompt, "unused": "h "}, default_prompt_name="query", **settings)


def in_float32(model):
    return f"{model}#v2"


def random_texts(n_texts, longest=12):
    random = np.random.default_rng(0)
    texts = [" ".join(random.choice(WORDS[4:], random.integers(1, longest))) for _ in range(n_texts)]
    return list(dict.fromkeys(texts))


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
    vectors = Network.vectors

    def noting(self, batch):
        texts.extend(batch)
        return vectors(self, batch)

    monkeypatch.setattr(Network, "vectors", noting)
    return texts


class Hub:
    """Stands in for a hub that holds only tiny/model, and for the client that fills its local copy."""

    def __init__(self, model, local):
        self.commits = {FIRST_COMMIT: model}
        self.main = FIRST_COMMIT
        self.local = local
        self.asked = []

    def download(self, name, file, revision=None):
        self.asked.append(name)
        if name != "tiny/model":
            raise OSError("Repository not found")
        commit = revision or self.main
        if not (self.commits[commit] / file).exists():
            error = OSError("Entry not found")
            error.response = SimpleNamespace(status_code=404)
            raise error
        for folder in ("refs", f"snapshots/{commit}/1_Pooling"):
            (self.local / folder).mkdir(parents=True, exist_ok=True)
        if revision is None:
            (self.local / "refs/main").write_text(commit)
        return shutil.copy(self.commits[commit] / file, self.local / "snapshots" / commit / file)


@pytest.fixture
def hub(model, tmp_path, monkeypatch):
    hub = Hub(model, tmp_path / "hub" / "models--tiny--model")
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(hub.local.parent))
    monkeypatch.setattr("huggingface_hub.hf_hub_download", hub.download)
    monkeypatch.setattr("huggingface_hub.get_hf_file_metadata", lambda url, timeout: None)
    return hub


@pytest.mark.parametrize("family", ["bert", "xlm-roberta", "mpnet"])
def test_vectors_are_the_models_own(tmp_path, family, capfd):
    model = write_model(tmp_path / "model", family)
    expected = [states(text, family).mean(axis=0) for text in TEXTS]
    np.testing.assert_allclose(encode(TEXTS, in_float32(model)), expected, atol=1e-5)
    in_int8 = encode(TEXTS, model)
    assert in_int8.dtype == np.float32
    assert 1e-4 < np.abs(in_int8 - expected).max() < 0.05
    assert capfd.readouterr().out == ""


@pytest.mark.parametrize("pooling", [{"pooling_mode_cls_token": True}, {"pooling_mode": "cls"}])
def test_pooling_scaling_and_case_are_the_models_own(tmp_path, pooling):
    model = write_model(tmp_path / "model", pooling=pooling, last=["Normalize"], own={"do_lower_case": True})
    expected = states("a b c d e")[0]
    np.testing.assert_allclose(
        encode(["A b C d e"], in_float32(model))[0], expected / np.linalg.norm(expected), atol=1e-5
    )


def test_the_default_prompt_starts_every_window(model):
    first, second = encode(["g a b c", "g d e"], model)
    set_prompt(model, "g ")
    expected = [first, (3 * first + 2 * second) / 5, np.zeros(WIDTH)]
    np.testing.assert_allclose(encode(["a b c", "a b c d e", ""], model), expected, atol=1e-6)


def test_the_prompt_may_be_left_out_of_the_mean(model):
    set_prompt(model, "g h ")
    change(model / "1_Pooling/config.json", include_prompt=False)
    np.testing.assert_allclose(encode(["a b"], in_float32(model))[0], states("g h a b")[3:].mean(axis=0), atol=1e-5)


def test_truncate_dim_keeps_the_leading_numbers(tmp_path):
    model = write_model(tmp_path / "model", last=["Normalize"])
    whole = encode(TEXTS, model)
    change(model / OVERALL, truncate_dim=3)
    np.testing.assert_array_equal(encode(TEXTS, model), whole[:, :3])


def test_the_first_method_knows_neither_prompt_nor_truncation(model, cache):
    plain = encode(TEXTS, in_float32(model))
    set_prompt(model, "g ", truncate_dim=3)
    shutil.rmtree(cache)
    np.testing.assert_array_equal(encode(TEXTS, f"{model}#v1"), plain)


def test_the_tokenizer_s_settings_overrule_its_normalizer(model):
    flags = {"clean_text": True, "handle_chinese_chars": True, "strip_accents": None, "lowercase": False}
    change(model / "tokenizer.json", normalizer={"type": "BertNormalizer", **flags})
    change(model / "tokenizer_config.json", do_lower_case=True)
    np.testing.assert_allclose(encode(["A B"], in_float32(model))[0], states("a b").mean(axis=0), atol=1e-5)


def test_weights_may_be_bfloat16(model):
    halves = {name: (values.view(np.uint32) >> 16).astype("<u2") for name, values in random_weights().items()}
    rounded = {
        name: (values.view(np.uint32) & 0xFFFF0000).view(np.float32) for name, values in random_weights().items()
    }
    save_file(rounded, model / "model.safetensors")
    expected = encode(TEXTS, model)
    # NumPy has no bfloat16, so the file is written by hand.
    header = {}
    data = b""
    for name, values in halves.items():
        header[name] = {"dtype": "BF16", "shape": values.shape, "data_offsets": [len(data), len(data) + values.nbytes]}
        data += values.tobytes()
    encoded = json.dumps(header).encode()
    (model / "model.safetensors").write_bytes(len(encoded).to_bytes(8, "little") + encoded + data)
    np.testing.assert_array_equal(encode(TEXTS, model), expected)


@pytest.mark.parametrize(
    ("file", "settings", "message"),
    [
        ("config.json", {"is_decoder": True}, "sets is_decoder"),
        ("config.json", {"auto_map": {"AutoModel": "own.Model"}}, "sets auto_map"),
        ("sentence_bert_config.json", {"tokenizer_args": {"do_lower_case": True}}, "sets tokenizer_args"),
        ("adapter_config.json", {}, "has an adapter"),
        ("tokenizer.json", {"post_processor": None}, "must add one token before"),
        (OVERALL, {"prompts": {}, "default_prompt_name": "query"}, "lack 'query'"),
        (OVERALL, {"prompts": {"query": "a b c d "}, "default_prompt_name": "query"}, "no room for a text"),
        (OVERALL, {"truncate_dim": 0}, "truncate_dim must be"),
    ],
)
def test_a_setting_that_cannot_be_followed_is_refused(model, file, settings, message):
    change(model / file, **settings)
    with pytest.raises(InputError, match=f"{message}.*SentenceTransformer"):
        encode(TEXTS, model)


def test_a_long_text_is_its_windows_weighted_by_length(model):
    whole, first, second = encode(["a b c d e", "a b c", "d e"], model)
    np.testing.assert_allclose(whole, (3 * first + 2 * second) / 5, atol=1e-6)


def test_only_the_first_method_reads_all_of_a_long_text(model):
    texts = ["a b c d " * 125 + "e e e e " * 125, "a b c d", "e e e e"]
    whole, first, _ = encode(texts, model)
    np.testing.assert_allclose(whole, first, atol=1e-5)
    whole, first, second = encode(texts, f"{model}#v1")
    np.testing.assert_allclose(whole, (first + second) / 2, atol=1e-5)


def test_little_of_a_huge_text_is_tokenized(model, monkeypatch):
    lengths = []
    ids = Network._ids
    monkeypatch.setattr(Network, "_ids", lambda self, text: lengths.append(len(text)) or ids(self, text))
    huge, opening = encode(["a b " * 10**5, "a b " * 250], model)
    np.testing.assert_array_equal(huge, opening)
    assert max(lengths) < 20_000


@pytest.mark.parametrize("method", [2, 3])
def test_a_vector_depends_on_neither_batch_nor_threads(model, monkeypatch, method):
    texts = random_texts(100)
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    together = encode(texts, f"{model}#v{method}")
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    opened = open_encoder(f"{model}#v{method}")
    np.testing.assert_array_equal(together, [encode([text], opened)[0] for text in texts])


def test_a_cpu_without_int8_pins_float32_and_refuses_a_pin_of_int8(model, monkeypatch):
    of_int8 = pin_encoder(model)
    monkeypatch.setattr("ctranslate2.get_supported_compute_types", lambda device: {"float32"})
    assert pin_encoder(model) == pin_encoder(in_float32(model))
    with pytest.raises(InputError, match="int8, which this CPU can't do"):
        encode(TEXTS, of_int8)


def test_an_interruption_keeps_what_was_encoded(model, monkeypatch, computed):
    texts = random_texts(1000)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    noting = Network.vectors

    def interrupted(self, batch):
        if computed:
            raise KeyboardInterrupt
        return noting(self, batch)

    with monkeypatch.context() as patch:
        patch.setattr(Network, "vectors", interrupted)
        with pytest.raises(KeyboardInterrupt):
            encode(texts, model)
    assert 0 < len(computed) < len(texts)
    encode(texts, model)
    assert sorted(computed) == sorted(texts)


def test_an_open_encoder_caches_many_texts_but_not_a_few(model, cache):
    opened = open_encoder(model)
    encode(TEXTS, opened)
    assert not cache.exists()
    encode(random_texts(50), opened)
    assert list(cache.rglob("*.sqlite"))


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_an_open_encoder_works_in_a_forked_process(model):
    opened = open_encoder(model)
    expected = encode(TEXTS, opened)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: np.testing.assert_array_equal(encode(TEXTS, opened), expected)
    )
    child.start()
    child.join(20)
    child.kill()
    assert child.exitcode == 0


def test_blank_texts_are_zero_and_repeats_are_encoded_once(model, computed):
    vectors = encode(pd.Series(["a", "", " \n", None, np.nan, pd.NA, "a ", "\ud800"], dtype=object), model)
    assert vectors.any(axis=1).tolist() == [True, False, False, False, False, False, True, True]
    assert sorted(computed) == ["?", "a"]
    assert encode([], model).shape == (0, WIDTH)
    assert encode([None], model).tolist() == [[0] * WIDTH]


def test_the_cache_goes_by_text_and_by_the_models_content(model, tmp_path, computed, capfd):
    before = encode(TEXTS, model)
    computed.clear()
    twin = shutil.copytree(model, tmp_path / "copy")
    capfd.readouterr()
    np.testing.assert_array_equal(encode(TEXTS, twin), before)
    assert capfd.readouterr().err == ""
    encode([*TEXTS, "b b"], twin)
    assert computed == ["b b"]
    save_file(random_weights(seed=1), model / "model.safetensors")
    assert not np.allclose(encode(TEXTS, model), before)


@pytest.mark.filterwarnings("error::mmreg.errors.MmregWarning")
def test_parallel_jobs_share_a_cache(model):
    texts = [" ".join(WORDS[4 + int(digit)] for digit in f"{number:o}") for number in range(300)]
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


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX modes")
def test_only_its_owner_can_read_the_cache(model, cache):
    def modes():
        return {stat.S_IMODE(path.stat().st_mode) for path in cache.rglob("*")}

    encode(TEXTS, model)
    assert modes() == {0o700, 0o600}
    (cache / "vectors/of_another_encoder.v1.sqlite").touch()
    for path in cache.rglob("*"):
        path.chmod(0o755)
    encode(TEXTS, model)
    assert modes() == {0o700, 0o600}


def test_a_torn_vector_is_encoded_again(model, cache):
    expected = encode(TEXTS, model)
    with closing(sqlite3.connect(next(cache.rglob("*.sqlite")))) as database, database:
        database.execute("UPDATE vectors SET vector = substr(vector, 5)")
    np.testing.assert_array_equal(encode(TEXTS, model), expected)


def test_a_name_is_downloaded_once_and_only_when_allowed(model, hub):
    with pytest.raises(InputError, match="hf download tiny/model"):
        encode(TEXTS, "tiny/model", download=False)
    assert not hub.asked
    np.testing.assert_array_equal(encode(TEXTS, "tiny/model"), encode(TEXTS, model))
    assert set(hub.asked) == {"tiny/model"}
    assert constants.HF_HUB_DISABLE_TELEMETRY
    hub.asked.clear()
    encode(["e"], "tiny/model")
    encode(["f"], "tiny/model", download=False)
    assert not hub.asked


def test_a_pin_keeps_its_commit_when_main_moves(model, hub, tmp_path, monkeypatch):
    pin = pin_encoder("tiny/model")
    assert pin.startswith(f"tiny/model@{FIRST_COMMIT}#")
    expected = encode(TEXTS, model)
    hub.main = "b" * 40
    hub.commits[hub.main] = write_model(tmp_path / "newer")
    save_file(random_weights(seed=1), tmp_path / "newer/model.safetensors")
    hub.download("tiny/model", "modules.json")  # as any other program may
    assert not np.allclose(encode(TEXTS, "tiny/model"), expected)
    np.testing.assert_array_equal(encode(TEXTS, pin, download=False), expected)

    shutil.rmtree(hub.local)
    hub.asked.clear()
    with pytest.raises(InputError, match=f"isn't on this machine.*hf download tiny/model .* --revision {FIRST_COMMIT}"):
        encode(TEXTS, pin, download=False)
    with monkeypatch.context() as patch:
        patch.setenv("MMREG_ENCODER_PATH", str(model))
        np.testing.assert_array_equal(encode(TEXTS, pin, download=False), expected)
    assert not hub.asked
    np.testing.assert_array_equal(encode(TEXTS, pin), expected)


def test_a_local_copy_that_lacks_the_prompt_is_completed(model, hub):
    set_prompt(model, "g ")
    encode(TEXTS, "tiny/model#v1")
    assert not list(hub.local.rglob(OVERALL))
    np.testing.assert_array_equal(encode(TEXTS, "tiny/model"), encode(TEXTS, model))


def test_a_pin_finds_its_folder_from_anywhere_and_after_a_move(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pin = pin_encoder("model")
    expected = encode(TEXTS, "model")
    monkeypatch.chdir(write_model(tmp_path / "elsewhere/model", "xlm-roberta").parent)
    np.testing.assert_array_equal(encode(TEXTS, pin), expected)

    moved = model.rename(tmp_path / "moved")
    with pytest.raises(InputError, match=r"is no longer there.*MMREG_ENCODER_PATH"):
        encode(TEXTS, pin)
    monkeypatch.setenv("MMREG_ENCODER_PATH", "model")
    with pytest.raises(InputError, match="No folder in MMREG_ENCODER_PATH has the same weights"):
        encode(TEXTS, pin)
    monkeypatch.setenv("MMREG_ENCODER_PATH", f"model{os.pathsep}{moved}")
    np.testing.assert_array_equal(encode(TEXTS, pin), expected)


def test_a_pin_follows_a_project_that_moves_as_a_whole(tmp_path, monkeypatch):
    pin = pin_encoder(write_model(tmp_path / "project/encoders/tiny"))
    expected = encode(TEXTS, pin)
    monkeypatch.chdir((tmp_path / "project").rename(tmp_path / "renamed"))
    np.testing.assert_array_equal(encode(TEXTS, pin), expected)


@pytest.mark.parametrize(
    "alter",
    [
        lambda model: save_file(random_weights(seed=1), model / "model.safetensors"),
        lambda model: change(model / "1_Pooling/config.json", pooling_mode="cls"),
        lambda model: set_prompt(model, "g "),
    ],
    ids=["weights", "pooling", "prompt"],
)
def test_a_pin_refuses_a_changed_folder(model, alter):
    pin = pin_encoder(model)
    encode(TEXTS, pin)
    alter(model)
    with pytest.raises(InputError, match=r"has changed.*fit the model again"):
        encode(TEXTS, pin)


def test_a_model_and_its_updates_keep_the_encoder_of_the_fit(model, tmp_path, monkeypatch):
    texts = [" ".join(words) for words in np.random.default_rng(0).choice(WORDS[4:], (40, 3))]
    near = mmreg.Neighbors(encoder="model")
    lda = mmreg.LDA(4, regularizers=[near], n_sweeps=3, tokenizer=mmreg.Tokenizer(split=str.split, stop_words=None))
    monkeypatch.chdir(tmp_path)
    expected = lda.fit(texts).transform(TEXTS)
    lda.save(tmp_path / "lda.npz")
    monkeypatch.chdir(tmp_path / "cache")
    loaded = mmreg.load(tmp_path / "lda.npz", functions={"tokenizer.split": str.split})
    np.testing.assert_array_equal(loaded.transform(TEXTS), expected)
    updated = loaded.update(texts)

    save_file(random_weights(seed=1), model / "model.safetensors")
    np.testing.assert_array_equal(loaded.transform(TEXTS), expected)  # by the weights that it has loaded
    for use in (copy.deepcopy(loaded).transform, loaded.update, updated.transform):
        with pytest.raises(InputError, match="has changed"):
            use(texts)


def test_a_model_of_the_first_release_keeps_the_first_method(model, tmp_path):
    tokenizer = mmreg.Tokenizer(split=str.split, stop_words=None)
    lda = mmreg.LDA(4, regularizers=[mmreg.Neighbors(encoder=f"{model}#v1")], n_sweeps=3, tokenizer=tokenizer)
    expected = lda.fit(random_texts(40)).transform(TEXTS)
    # As that release stored it:
    del lda._fitted_settings
    del lda.regularizer_state_["neighbors"]["pinned_encoder_"]
    del lda.regularizer_state_["neighbors"]["profiles_"]
    lda.regularizers[0].encoder = str(model)
    lda.save(tmp_path / "lda.npz")
    for opened in (copy.deepcopy(lda), mmreg.load(tmp_path / "lda.npz", functions={"tokenizer.split": str.split})):
        assert opened.regularizer_state_["neighbors"]["pinned_encoder_"] == f"{model}#v1"
        np.testing.assert_array_equal(opened.transform(TEXTS), expected)


def test_a_pin_from_a_later_release_is_refused(model):
    with pytest.raises(InputError, match="Upgrade mmreg"):
        encode(TEXTS, f"{model}#v99-abc")


def test_no_network_fails_before_any_download(hub, monkeypatch):
    def refuse(url, timeout):
        raise ConnectionError("refused")

    monkeypatch.setattr("huggingface_hub.get_hf_file_metadata", refuse)
    with pytest.raises(InputError, match=r"Check the network.*refused"):
        encode(TEXTS, "tiny/model")
    assert not hub.asked


def test_an_unknown_name(hub):
    with pytest.raises(InputError, match=r"Can't get the encoder 'tiny/other'.*not found"):
        encode(TEXTS, "tiny/other")


@pytest.mark.parametrize("name", ["", "all-MiniLM-L6-v2", "./absent", "a/b/c"])
def test_what_cannot_be_a_name_never_reaches_the_hub(hub, name):
    with pytest.raises(InputError, match="no folder, nor a name"):
        encode(TEXTS, name)
    assert not hub.asked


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
    name = "sentence-transformers/all-MiniLM-L6-v2"
    texts = ["The weather is lovely today.", "It's so sunny outside!", "He drove to the stadium."]
    exact = encode(texts, in_float32(name))
    # The cosines that sentence-transformers gives.
    np.testing.assert_allclose(exact @ exact[0], [1, 0.6660, 0.1046], atol=1e-3)
    together = encode(texts, name)
    assert (together * exact).sum(axis=1).min() > 0.99
    opened = open_encoder(name)
    np.testing.assert_array_equal(together, [encode([text], opened)[0] for text in texts])
