"""A loaded sentence-transformers model: from texts to tokens, through the network in batches, to vectors."""

import ctypes
import json
import math
import os
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mmreg.data.encoder.conversion import specification
from mmreg.data.encoder.recipe import INT8, OTHERWISE, Recipe, has_int8
from mmreg.errors import InputError

_N_MARKS = 2  # tokens that the tokenizer adds: one before a text, and one after
_TOKENS_IN_BATCH = 320  # more are slower, as they overflow the CPU's cache
_CHARACTERS_FOR_TOKEN = 32  # far more than prose takes. It bounds the time of tokenizing


class _Window(NamedTuple):
    ids: list[int]
    """With the marks and the prompt."""
    weight: int


class Network:
    """Any thread may call `vectors`, and `n_threads` of them compute at once."""

    def __init__(self, folder: Path, recipe: Recipe, n_threads: int) -> None:
        import ctranslate2

        if recipe.method.is_int8 and not has_int8():
            raise InputError(
                "The model's vectors were computed in int8, which this CPU can't do. Use another machine, or fit the "
                "model again on this one, with the encoder's plain name."
            )
        self.n_threads = n_threads
        self.process = os.getpid()
        self._recipe = recipe
        try:
            self._tokenizer = _tokenizer(folder, recipe)
            if len(self._ids("")) != _N_MARKS:
                raise ValueError("its tokenizer must add one token before a text and one after")
            self._n_prompt_tokens = len(self._ids(recipe.prompt.strip())) - _N_MARKS
            self._room = recipe.window - _N_MARKS - self._n_prompt_tokens
            if self._room < 1:
                raise ValueError(f"its window of {recipe.window} tokens leaves no room for a text")
            with tempfile.TemporaryDirectory() as converted:
                specification(folder, recipe).save(converted)
                # A batch stays on one thread, or its rounding would depend on how many there are.
                self._encoder = ctranslate2.Encoder(
                    converted,
                    compute_type=INT8 if recipe.method.is_int8 else "float32",
                    inter_threads=n_threads,
                    intra_threads=1,
                )
        except Exception as error:  # tokenizers raises a bare Exception
            raise InputError(f"Can't load the encoder in {folder}: {error!r}. {OTHERWISE}") from error

    def __del__(self) -> None:
        """In a forked process, freeing the encoder would wait for ever for threads that weren't copied."""
        if hasattr(self, "_encoder") and self.process != os.getpid():
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._encoder))

    def vectors(self, texts: list[str]) -> np.ndarray:
        """A row for each text: the mean of its windows' vectors, or zeros if it has no token."""
        by_text = [self._windows(text) for text in texts]
        pooled = iter(self._pooled([window.ids for windows in by_text for window in windows]))
        vectors = np.zeros((len(texts), self._recipe.width), np.float32)
        for vector, windows in zip(vectors, by_text, strict=True):
            if windows:
                mean = np.average([next(pooled) for _ in windows], axis=0, weights=[each.weight for each in windows])
                vector[:] = self._scaled(mean)[: self._recipe.width]
        if not np.isfinite(vectors).all():
            raise InputError("The encoder returned NaN or infinite values.")
        return vectors

    def _windows(self, text: str) -> list[_Window]:
        """A long text is cut into equal windows, each after the prompt."""
        most_tokens = self._recipe.method.most_tokens
        if most_tokens is not None:
            text = text[: most_tokens * _CHARACTERS_FOR_TOKEN]
        start, *tokens, end = self._ids((self._recipe.prompt + text).strip())
        if not tokens:
            return []
        prompt = tokens[: self._n_prompt_tokens]
        own = tokens[self._n_prompt_tokens :][:most_tokens]
        # A prompt that ends in a letter can fuse with a text of one word, and leave it no token of its own.
        parts = np.array_split(own, max(math.ceil(len(own) / self._room), 1))
        return [_Window([start, *prompt, *part.tolist(), end], max(len(part), 1)) for part in parts]

    def _ids(self, text: str) -> list[int]:
        return self._tokenizer.encode(text.lower() if self._recipe.lowers_case else text).ids

    def _pooled(self, windows: list[list[int]]) -> list[np.ndarray]:
        """Each window's vector."""
        pooled = {}
        for batch in self._batches(windows):
            ids = [windows[number] for number in batch]
            positions = [list(range(len(ids[0])))] * len(ids)
            output = self._encoder.forward_batch(ids, token_type_ids=positions)  # see `conversion` for why
            for number, states in zip(batch, np.array(output.last_hidden_state), strict=True):
                pooled[number] = self._pool(states)
        return [pooled[number] for number in range(len(windows))]

    def _batches(self, windows: list[list[int]]) -> Iterator[list[int]]:
        """The windows' numbers, in batches that give each window the very bits that it has alone.

        So a batch has windows of one length, with no padding. In int8, each token has its own scale, and sums are
        exact. In float32, the order of a sum depends on the matrix's shape, so windows go one at a time.
        """
        by_length = defaultdict(list)
        for number, window in enumerate(windows):
            by_length[len(window)].append(number)
        for length, numbers in by_length.items():
            size = max(_TOKENS_IN_BATCH // length, 1) if self._recipe.method.is_int8 else 1
            for first in range(0, len(numbers), size):
                yield numbers[first : first + size]

    def _pool(self, states: np.ndarray) -> np.ndarray:
        if self._recipe.pooling == "cls":
            return self._scaled(states[0])
        if self._recipe.prompt and not self._recipe.pools_prompt:
            states = states[1 + self._n_prompt_tokens :]  # the first mark counts as the prompt's
        return self._scaled(states.mean(axis=0))

    def _scaled(self, vector: np.ndarray) -> np.ndarray:
        if self._recipe.has_unit_length:
            return vector / np.sqrt(np.square(vector).sum())
        return vector


def _tokenizer(folder: Path, recipe: Recipe) -> Any:
    from tokenizers import Tokenizer

    settings = json.loads((folder / "tokenizer.json").read_bytes())
    settings |= {"padding": None, "truncation": None}
    normalizer = settings.get("normalizer")
    if normalizer and normalizer["type"] == "BertNormalizer":
        normalizer.update(recipe.normalizer)
    tokenizer: Any = Tokenizer.from_str(json.dumps(settings))
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer  # new in tokenizers 1.0
