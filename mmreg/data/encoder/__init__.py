"""Texts as vectors: by a user's object, or by a sentence-transformers model that CTranslate2 runs."""

import os
import random
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from typing import Any, Protocol

import joblib
import numpy as np
import pandas as pd

from mmreg.data.encoder.cache import TEXTS_AT_ONCE, VectorCache
from mmreg.data.encoder.network import Network
from mmreg.data.encoder.pins import Located, locate
from mmreg.data.encoder.recipe import read_recipe
from mmreg.errors import InputError

_EXTRA = ("ctranslate2", "huggingface_hub", "platformdirs", "safetensors", "tokenizers", "tqdm")


class Encoder(Protocol):
    def encode(self, texts: list[str], /) -> Any: ...


def encode(texts: Sequence[str], encoder: str | os.PathLike | Encoder, *, download: bool = True) -> np.ndarray:
    """A float32 row for each text, of zeros where the text is blank or missing.

    `encoder` is a model's name on the Hugging Face hub, its folder, a pin from `pin_encoder`, or an object with
    `encode(list_of_texts)`. All but an object need mmreg[embed], and their vectors are cached in MMREG_CACHE_DIR or
    the user's cache folder. With `download=False`, a hub's model must be on this machine already.
    """
    if isinstance(texts, str):
        raise InputError("The encoder takes a list of texts, not one string.")
    cleaned = [_cleaned(text) for text in texts]
    distinct = [text for text in dict.fromkeys(cleaned) if text]
    if isinstance(encoder, str | os.PathLike):
        _require_extra()
        vectors = _by_model(distinct, locate(encoder, download=download))
    elif callable(getattr(encoder, "encode", None)):
        asked = distinct or ["text"]  # even rows of zeros need the width
        vectors = _checked(encoder.encode(asked), len(asked))
    else:
        raise InputError(f"encoder must be a hub name, a folder or an object with encode(), not {encoder!r}.")
    after_a_row_of_zeros = np.pad(vectors, ((1, 0), (0, 0)))
    rows = {text: row for row, text in enumerate(distinct, 1)}
    return after_a_row_of_zeros[[rows.get(text, 0) for text in cleaned]]


def pin_encoder(encoder: str | os.PathLike) -> str:
    """A name for just the model that a hub name or a folder stands for now. The model is downloaded if need be.

    Given the pin, `encode` gives the same vectors from any working directory at any later time, or else refuses.
    """
    _require_extra()
    return str(locate(encoder, download=True).pin)


def _require_extra() -> None:
    missing = [name for name in _EXTRA if not find_spec(name)]
    if missing:
        raise InputError(f"An encoder needs {', '.join(missing)}. Install mmreg with its extra: mmreg[embed].")


def _cleaned(text: Any) -> str:
    if pd.isna(text) is True:
        return ""
    without_lone_surrogates = str(text).encode(errors="replace").decode()  # tokenizers refuse them
    return without_lone_surrogates.strip()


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


def _by_model(texts: list[str], model: Located) -> np.ndarray:
    """The weights are loaded only if some text isn't in the cache."""
    recipe = read_recipe(model.folder, model.pin.method)
    cache = VectorCache(model.pin, recipe.width)
    found = cache.read(texts)
    missing = [text for text in texts if text not in found]
    if missing:
        n_threads = min(len(missing), _allowed_threads())
        found |= _computed(missing, Network(model.folder, recipe, n_threads), cache, n_threads)
    return np.array([found[text] for text in texts], np.float32).reshape(len(texts), recipe.width)


def _allowed_threads() -> int:
    asked = os.environ.get("OMP_NUM_THREADS", "")
    if asked.isdecimal() and int(asked) > 0:
        return int(asked)
    return joblib.cpu_count()


def _computed(texts: list[str], network: Network, cache: VectorCache, n_threads: int) -> dict[str, np.ndarray]:
    from tqdm import tqdm

    # Each job takes its own order, so that parallel jobs share the work through the cache.
    shuffled = random.Random().sample(texts, len(texts))
    found = {}
    progress = tqdm(desc="Encoding", total=len(texts), unit=" texts", delay=2, mininterval=1)
    with progress, ThreadPoolExecutor(n_threads) as pool:
        for first in range(0, len(texts), TEXTS_AT_ONCE):
            chunk = shuffled[first : first + TEXTS_AT_ONCE]
            by_other_jobs = cache.read(chunk)
            progress.update(len(by_other_jobs))
            wanted = [text for text in chunk if text not in by_other_jobs]
            new = {}
            for text, vector in zip(wanted, pool.map(network.vector, wanted), strict=True):
                [new[text]] = _checked([vector], 1)
                progress.update()
            cache.write(new)
            found |= by_other_jobs | new
    return found
