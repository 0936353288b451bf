"""Texts as vectors, by a sentence-transformers model that CTranslate2 runs, with a cache on disk."""

import functools
import hashlib
import json
import os
import random
import re
import sqlite3
import tempfile
import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Protocol

import joblib
import numpy as np
import pandas as pd

from mmreg.errors import InputError, MmregWarning

_EXTRA = ("ctranslate2", "huggingface_hub", "platformdirs", "safetensors", "tokenizers", "tqdm")
_SETTINGS = ("modules", "config", "sentence_bert_config", "tokenizer_config", "1_Pooling/config")
# Data only, never code or pickles. The weights come last, so that a repository that is no encoder fails early.
_FILES = (*(f"{name}.json" for name in _SETTINGS), "tokenizer.json", "model.safetensors")
_FAMILIES = ("bert", "camembert", "mpnet", "roberta", "xlm-roberta")
_POOLINGS = {"mean": lambda states: states.mean(axis=0), "cls": lambda states: states[0]}
_OTHERWISE = "For any other model, pass an object with encode(), such as a SentenceTransformer."
_CHUNK = 256  # texts between two visits to the cache


class Encoder(Protocol):
    def encode(self, texts: list[str], /) -> Any: ...


def encode(texts: Sequence[str], encoder: str | os.PathLike | Encoder, *, download: bool = True) -> np.ndarray:
    """A float32 row for each text, of zeros where the text is blank or missing.

    `encoder` is a model's name on the Hugging Face hub, its folder, or an object with `encode(list_of_texts)`.
    A name or a folder needs mmreg[embed], and its vectors are cached in MMREG_CACHE_DIR or the user's cache folder.
    With `download=False`, a name must be on this machine already.
    """
    if isinstance(texts, str):
        raise InputError("The encoder takes a list of texts, not one string.")
    # Tokenizers refuse lone surrogates.
    cleaned = ["" if pd.isna(text) is True else str(text).encode(errors="replace").decode().strip() for text in texts]
    distinct = [text for text in dict.fromkeys(cleaned) if text]
    if isinstance(encoder, str | os.PathLike):
        if missing := [name for name in _EXTRA if not find_spec(name)]:
            raise InputError(f"An encoder needs {', '.join(missing)}. Install mmreg with its extra: mmreg[embed].")
        vectors = _by_model(distinct, _Model(_folder(encoder, download)))
    elif callable(getattr(encoder, "encode", None)):
        asked = distinct or ["text"]  # even rows of zeros need the width
        vectors = _checked(encoder.encode(asked), len(asked))
    else:
        raise InputError(f"encoder must be a hub name, a folder or an object with encode(), not {encoder!r}.")
    rows = {text: row for row, text in enumerate(distinct, 1)}
    return np.pad(vectors, ((1, 0), (0, 0)))[[rows.get(text, 0) for text in cleaned]]


def _checked(result: Any, n_texts: int) -> np.ndarray:
    try:
        vectors = np.asarray(result, np.float32)
    except (TypeError, ValueError) as error:
        raise InputError(f"The encoder must return a row of numbers for each text: {error}") from error
    if vectors.ndim != 2 or len(vectors) != n_texts or not vectors.size:
        raise InputError(f"The encoder returned the shape {vectors.shape} for {n_texts} texts, not a row for each.")
    if not np.isfinite(vectors).all():
        raise InputError("The encoder returned NaN or infinite values.")
    return vectors


def _folder(encoder: str | os.PathLike, download: bool) -> Path:
    name = os.fspath(encoder)
    if os.path.isdir(folder := os.path.expanduser(name)):
        return Path(folder)
    if not isinstance(encoder, str) or not re.fullmatch(r"\w([\w.-]*\w)?/\w([\w.-]*\w)?", name):
        raise InputError(f"The encoder {name!r} is no folder, nor a name like sentence-transformers/all-MiniLM-L6-v2.")
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_download, hf_hub_url, try_to_load_from_cache

    constants.HF_HUB_DISABLE_TELEMETRY = True
    try:
        # What is here already is never updated, so that new vectors stay comparable with old ones.
        paths = [try_to_load_from_cache(name, file) for file in _FILES]
        if all(isinstance(path, str) for path in paths):
            return Path(str(paths[0])).parent
        if download:
            # Without a network this fails at once, where a download would retry for half a minute.
            get_hf_file_metadata(hf_hub_url(name, _FILES[0]), timeout=constants.HF_HUB_ETAG_TIMEOUT)
            return [Path(hf_hub_download(name, file)) for file in _FILES][-1].parent
    except Exception as error:  # the hub's errors differ with its version and its HTTP client
        raise InputError(
            f"Can't get the encoder {name!r} from the Hugging Face hub. Check the network, and that this is the name "
            f"of a sentence-transformers model, or give a folder. {' '.join(str(error).split())}"
        ) from error
    raise InputError(
        f"The encoder {name!r} isn't on this machine, and mmreg doesn't download it unasked. "
        f"To get it, run: hf download {name} {' '.join(_FILES)}"
    )


def _by_model(texts: list[str], model: "_Model") -> np.ndarray:
    from tqdm import tqdm

    cache = _Cache(model)
    found = cache.read(texts)
    if missing := [text for text in texts if text not in found]:
        # Each job takes its own order, so that parallel jobs share the work through the cache.
        random.Random().shuffle(missing)
        asked = os.environ.get("OMP_NUM_THREADS", "")
        n_threads = min(len(missing), (int(asked) if asked.isdecimal() else 0) or joblib.cpu_count())
        model.load(n_threads)
        progress = tqdm(desc="Encoding", total=len(missing), unit=" texts", delay=2, mininterval=1)
        with progress, ThreadPoolExecutor(n_threads) as pool:
            for first in range(0, len(missing), _CHUNK):
                chunk = missing[first : first + _CHUNK]
                found |= cache.read(chunk)
                new = [text for text in chunk if text not in found]
                progress.update(len(chunk) - len(new))
                for text, vector in zip(new, pool.map(model.vector, new), strict=True):
                    found[text] = _checked([vector], 1)[0]
                    progress.update()
                cache.write({text: found[text] for text in new})
    return np.array([found[text] for text in texts], np.float32).reshape(len(texts), model.width)


class _Cache:
    """Vectors in SQLite, by a hash of the model's files and the text. A failure warns once, and turns it off."""

    def __init__(self, model: "_Model") -> None:
        from platformdirs import user_cache_dir

        folder = os.path.expanduser(os.environ.get("MMREG_CACHE_DIR") or user_cache_dir("mmreg"))
        # Raise the version with any change to how a vector is computed.
        self.path = Path(folder) / "vectors" / f"{model.fingerprint}.v1.sqlite"
        self.n_bytes = 4 * model.width
        self.failed = False

    def read(self, texts: list[str]) -> dict[str, np.ndarray]:
        found = {}
        for first in range(0, len(texts), _CHUNK):
            keys = {hashlib.sha256(text.encode()).digest(): text for text in texts[first : first + _CHUNK]}
            query = f"SELECT * FROM vectors WHERE length(vector) = ? AND key IN ({','.join('?' * len(keys))})"
            for key, vector in self._run(query, [(self.n_bytes, *keys)]):
                found[keys[key]] = np.frombuffer(vector, np.float32)
        return found

    def write(self, vectors: dict[str, np.ndarray]) -> None:
        rows = [(hashlib.sha256(text.encode()).digest(), vector.tobytes()) for text, vector in vectors.items()]
        self._run("REPLACE INTO vectors VALUES (?, ?)", rows)

    def _run(self, query: str, rows: list[tuple]) -> list[tuple]:
        if self.failed:
            return []
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, timeout=30)) as database, database:
                database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
                return [result for row in rows for result in database.execute(query, row)]
        except (OSError, sqlite3.Error) as error:
            self.failed = True
            message = f"Going on without the cache {self.path}: {error}. Delete it, or set MMREG_CACHE_DIR."
            warnings.warn(message, MmregWarning, stacklevel=2)
            return []


@functools.lru_cache
def _digest(path: Path, *stamp: int) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


class _Model:
    """A sentence-transformers folder. Its weights are loaded only when some text isn't in the cache."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        paths = [folder.resolve() / file for file in _FILES]
        if missing := [file for file in _FILES if not os.path.isfile(folder / file)]:
            raise InputError(f"{folder} is no sentence-transformers model: it lacks {', '.join(missing)}.")
        try:
            modules, self.config, own, tokenizer, pooling = (
                json.loads(path.read_bytes()) for path in paths[: len(_SETTINGS)]
            )
            steps = [module["type"].rpartition(".")[2] for module in modules]
            # Older folders have a flag for each pooling, such as pooling_mode_mean_tokens.
            flags = [key for key, chosen in pooling.items() if key.startswith("pooling_mode_") and chosen]
            self.pooling = pooling.get("pooling_mode") or "+".join(
                re.sub("pooling_mode_|_tokens?", "", f) for f in flags
            )
            for what, value, known in [
                ("architecture", self.config["model_type"], _FAMILIES),
                ("activation", self.config["hidden_act"], ["gelu"]),
                ("positions", self.config.get("position_embedding_type", "absolute"), ["absolute"]),
                ("pooling", self.pooling, list(_POOLINGS)),
                ("layers", "+".join(steps), ["Transformer+Pooling", "Transformer+Pooling+Normalize"]),
            ]:
                if value not in known:
                    raise ValueError(f"its {what} must be {' or '.join(known)}, not {value}")
            # All but BERT count positions from after the padding token's id.
            self.first_position = 0 if self.config["model_type"] == "bert" else self.config["pad_token_id"] + 1
            longest = self.config["max_position_embeddings"] - self.first_position
            self.window = min(own.get("max_seq_length") or tokenizer.get("model_max_length", longest), longest)
            self.width = self.config["hidden_size"]
            self.lower = own.get("do_lower_case")
            self.unit = len(steps) == 3
            digests = [_digest(path, path.stat().st_size, path.stat().st_mtime_ns) for path in paths]
        except (AttributeError, KeyError, OSError, TypeError, ValueError) as error:
            cause = f"its settings lack {error}" if isinstance(error, KeyError) else error
            raise InputError(f"Can't use the encoder in {folder}: {cause}. {_OTHERWISE}") from error
        self.fingerprint = hashlib.sha256(b"".join(digests)).hexdigest()[:32]

    def load(self, n_threads: int) -> None:
        import ctranslate2
        from tokenizers import Tokenizer

        try:
            settings = json.loads((self.folder / "tokenizer.json").read_bytes())
            tokenizer: Any = Tokenizer.from_str(json.dumps(settings | {"padding": None, "truncation": None}))
            self.tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer  # new in 1.0
            with tempfile.TemporaryDirectory() as converted:
                self._specification().save(converted)
                self.network = ctranslate2.Encoder(converted, inter_threads=n_threads, intra_threads=1)
        except Exception as error:  # tokenizers raises a bare Exception
            raise InputError(f"Can't load the encoder in {self.folder}: {error!r}. {_OTHERWISE}") from error

    def vector(self, text: str) -> np.ndarray:
        """One window at a time on one thread: in a batch, rounding would depend on the other texts."""
        start, *tokens, end = self.tokenizer.encode(text.lower() if self.lower else text).ids
        if not tokens:
            return np.zeros(self.width)
        windows = np.array_split(tokens, -(-len(tokens) // (self.window - 2)))
        pooled = [self._pooled([start, *window.tolist(), end]) for window in windows]
        return self._scaled(np.average(pooled, axis=0, weights=[len(window) for window in windows]))

    def _pooled(self, ids: list[int]) -> np.ndarray:
        output = self.network.forward_batch([ids], token_type_ids=[list(range(len(ids)))])
        return self._scaled(_POOLINGS[self.pooling](np.array(output.last_hidden_state)[0]))

    def _scaled(self, vector: np.ndarray) -> np.ndarray:
        return vector / np.sqrt(np.square(vector).sum()) if self.unit else vector

    def _specification(self) -> Any:
        """The weights under CTranslate2's names. Its own converter would need PyTorch."""
        from ctranslate2 import specs
        from safetensors.numpy import load_file

        weights = {name: w.astype(np.float32) for name, w in load_file(self.folder / "model.safetensors").items()}
        mpnet = self.config["model_type"] == "mpnet"

        def fill(part: Any, prefix: str, *names: str) -> None:
            fields = ("gamma", "beta") if names[0].endswith("LayerNorm") else ("weight", "bias")
            for field, kind in zip(fields, ("weight", "bias"), strict=True):
                setattr(part, field, np.concatenate([weights[f"{prefix}.{name}.{kind}"] for name in names]))

        encoder = specs.TransformerEncoderSpec(
            self.config["num_hidden_layers"],
            self.config["num_attention_heads"],
            pre_norm=False,
            activation=specs.Activation.GELU,
            num_source_embeddings=2,
            embeddings_merge=specs.EmbeddingsMerge.ADD,
            layernorm_embedding=True,
            relative_attention_bias=mpnet,
        )
        encoder.scale_embeddings = False
        encoder.embeddings[0].weight = words = weights["embeddings.word_embeddings.weight"]
        positions = weights["embeddings.position_embeddings.weight"][self.first_position :]
        # A single text is all of token type 0.
        token_type = 0 if mpnet else weights["embeddings.token_type_embeddings.weight"][0]
        # Positions go in as token types, since CTranslate2 ignores its own table beside MPNet's relative bias.
        encoder.embeddings[1].weight = positions + token_type
        if not mpnet:
            encoder.position_encodings.encodings = np.zeros_like(positions)
        fill(encoder.layernorm_embedding, "embeddings", "LayerNorm")
        *query_key_value, output, norm = (
            ("attn.q", "attn.k", "attn.v", "attn.o", "LayerNorm")
            if mpnet
            else ("self.query", "self.key", "self.value", "output.dense", "output.LayerNorm")
        )
        for number, layer in enumerate(encoder.layer):
            prefix = f"encoder.layer.{number}"
            attention = layer.self_attention
            fill(attention.linear[0], f"{prefix}.attention", *query_key_value)
            fill(attention.linear[1], f"{prefix}.attention", output)
            fill(attention.layer_norm, f"{prefix}.attention", norm)
            fill(layer.ffn.linear_0, prefix, "intermediate.dense")
            fill(layer.ffn.linear_1, prefix, "output.dense")
            fill(layer.ffn.layer_norm, prefix, "output.LayerNorm")
            if mpnet:
                attention.relative_attention_bias = weights["encoder.relative_attention_bias.weight"]
                attention.relative_attention_max_distance = np.int32(128)
        specification = specs.TransformerEncoderModelSpec(encoder)
        specification.config.layer_norm_epsilon = self.config["layer_norm_eps"]
        specification.register_vocabulary([str(token) for token in range(len(words))])
        specification.validate()
        return specification
