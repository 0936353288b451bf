"""Texts as vectors: by a user's object, or by a sentence-transformers model that CTranslate2 runs."""

import os
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any, Protocol

import numpy as np
import pandas as pd

from mmreg.data.encoder.pins import locate
from mmreg.data.encoder.pretrained import Pretrained
from mmreg.data.encoder.suitable import suitable_name
from mmreg.errors import InputError

_EXTRA = ("ctranslate2", "huggingface_hub", "safetensors", "tokenizers", "tqdm")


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
        vectors = Pretrained(encoder, download=download).encode_with_cache(distinct)
    elif callable(getattr(encoder, "encode", None)):
        asked = distinct or ["text"]  # even rows of zeros need the width
        vectors = _checked(encoder.encode(asked), len(asked))
    else:
        raise InputError(f"encoder must be a hub name, a folder or an object with encode(), not {encoder!r}.")
    after_a_row_of_zeros = np.concatenate([np.zeros((1, vectors.shape[1]), np.float32), vectors])
    rows = {text: row for row, text in enumerate(distinct, 1)}
    return after_a_row_of_zeros[[rows.get(text, 0) for text in cleaned]]


def pin_encoder(encoder: str | os.PathLike) -> str:
    """A name for just the model that a hub name or a folder stands for now. The model is downloaded if need be.

    Given the pin, `encode` gives the same vectors from any working directory at any later time, or else refuses.
    """
    _require_extra()
    return str(locate(encoder, download=True).pin)


def suitable_encoder(texts: Sequence[str]) -> str:
    """The hub's name of an encoder for these texts: one for English, or one for other and mixed languages."""
    _require_extra("py3langid")
    return suitable_name([text for text in map(_cleaned, texts) if text])


def open_encoder(encoder: str | os.PathLike) -> Encoder:
    """A model on this machine, as an object for `encode` that stays loaded. It is for many calls with few texts."""
    _require_extra()
    return Pretrained(encoder, download=False)


def _require_extra(*more: str) -> None:
    missing = [name for name in (*_EXTRA, *more) if not find_spec(name)]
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
