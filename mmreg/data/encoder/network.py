"""A loaded sentence-transformers model: from a text to tokens, through the network, to one vector."""

import json
import math
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from mmreg.data.encoder.conversion import specification
from mmreg.data.encoder.recipe import OTHERWISE, Recipe
from mmreg.errors import InputError

_N_MARKS = 2  # tokens that the tokenizer adds: one before a text, and one after


class Network:
    """`n_threads` threads may call `vector` at once."""

    def __init__(self, folder: Path, recipe: Recipe, n_threads: int) -> None:
        import ctranslate2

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
                self._encoder = ctranslate2.Encoder(converted, inter_threads=n_threads, intra_threads=1)
        except Exception as error:  # tokenizers raises a bare Exception
            raise InputError(f"Can't load the encoder in {folder}: {error!r}. {OTHERWISE}") from error

    def vector(self, text: str) -> np.ndarray:
        """A long text is cut into equal windows, each after the prompt, and their vectors are averaged.

        Windows go one at a time, on one thread: in a batch, rounding would depend on the other texts.
        """
        start, *tokens, end = self._ids((self._recipe.prompt + text).strip())
        prompt = tokens[: self._n_prompt_tokens]
        own = tokens[self._n_prompt_tokens :]
        if not tokens:
            return np.zeros(self._recipe.width)
        # A prompt that ends in a letter can fuse with a text of one word, and leave it no token of its own.
        windows = np.array_split(own, max(math.ceil(len(own) / self._room), 1))
        pooled = [self._pooled([start, *prompt, *window.tolist(), end]) for window in windows]
        mean = np.average(pooled, axis=0, weights=[max(len(window), 1) for window in windows])
        return self._scaled(mean)[: self._recipe.width]

    def _ids(self, text: str) -> list[int]:
        return self._tokenizer.encode(text.lower() if self._recipe.lowers_case else text).ids

    def _pooled(self, ids: list[int]) -> np.ndarray:
        positions = list(range(len(ids)))
        output = self._encoder.forward_batch([ids], token_type_ids=[positions])  # see `conversion` for why
        [states] = np.array(output.last_hidden_state)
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
