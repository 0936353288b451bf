"""How a sentence-transformers folder says that its vectors are made. Each setting is followed, or else refused."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from mmreg.errors import InputError


class Method(NamedTuple):
    is_int8: bool
    most_tokens: int | None
    """How much of a long text is read. None is all of it."""


_MOST_TOKENS = 500  # later ones find no better neighbors (docs/measurements/encoding.md)
METHODS = {1: Method(False, None), 2: Method(False, _MOST_TOKENS), 3: Method(True, _MOST_TOKENS)}
"""Any change to how a vector is computed takes a new number, and a saved model keeps the method that it was made by.

Method 1 doesn't read OPTIONAL_FILE, and so knows no prompt and no truncation. It also makes fewer checks.
"""
INT8 = "int8_float32"  # CTranslate2's name for products in int8, with all else in float32

# Data only, never code or pickles. The weights come last, so that a repository that is no encoder fails early.
REQUIRED_FILES = (
    "modules.json",
    "config.json",
    "sentence_bert_config.json",
    "tokenizer_config.json",
    "1_Pooling/config.json",
    "tokenizer.json",
    "model.safetensors",
)
OPTIONAL_FILE = "config_sentence_transformers.json"
OTHERWISE = "For any other model, pass an object with encode(), such as a SentenceTransformer."

_FAMILIES = ("bert", "camembert", "mpnet", "roberta", "xlm-roberta")
_LAYERS = ("Transformer+Pooling", "Transformer+Pooling+Normalize")
# What sentence_bert_config.json may say, besides the two settings that we follow.
_PLAIN_TRANSFORMER = {
    "transformer_task": "feature-extraction",
    "modality_config": {"text": {"method": "forward", "method_output_name": "last_hidden_state"}},
    "module_output_name": "token_embeddings",
}
# Settings in tokenizer_config.json that overrule a BertNormalizer in tokenizer.json, with their names there.
_NORMALIZER_SETTINGS = {
    "do_lower_case": "lowercase",
    "strip_accents": "strip_accents",
    "tokenize_chinese_chars": "handle_chinese_chars",
}


class Recipe(NamedTuple):
    method: Method
    config: Mapping[str, Any]
    """The network's config.json."""
    first_position: int
    window: int
    """The most tokens that the network takes at once, with the two that mark the ends."""
    prompt: str
    """What goes before every text."""
    lowers_case: bool
    normalizer: Mapping[str, Any]
    """What to change in the tokenizer's BertNormalizer, if it has one."""
    pooling: str
    pools_prompt: bool
    has_unit_length: bool
    width: int
    """How many of a vector's leading numbers are kept."""


def has_int8() -> bool:
    import ctranslate2

    return INT8 in ctranslate2.get_supported_compute_types("cpu")


def best_method() -> int:
    """The method for an encoder that isn't pinned to one."""
    return 3 if has_int8() else 2


def files_read(method: int) -> tuple[str, ...]:
    return REQUIRED_FILES if method == 1 else (*REQUIRED_FILES, OPTIONAL_FILE)


def read_recipe(folder: Path, method: int) -> Recipe:
    try:
        return _read_recipe(folder, method)
    except (AttributeError, KeyError, OSError, TypeError, ValueError) as error:
        cause = f"its settings lack {error}" if isinstance(error, KeyError) else error
        raise InputError(f"Can't use the encoder in {folder}: {cause}. {OTHERWISE}") from error


def _read_recipe(folder: Path, method: int) -> Recipe:
    def read(file: str) -> Any:
        return json.loads((folder / file).read_bytes())

    modules = read("modules.json")
    config = read("config.json")
    transformer = read("sentence_bert_config.json")
    tokenizer = read("tokenizer_config.json")
    pooling = read("1_Pooling/config.json")
    has_overall = OPTIONAL_FILE in files_read(method) and (folder / OPTIONAL_FILE).is_file()
    overall = read(OPTIONAL_FILE) if has_overall else {}

    layers = [module["type"].split(".")[-1] for module in modules]
    _require("architecture", config["model_type"], _FAMILIES)
    _require("activation", config["hidden_act"], ["gelu"])
    _require("positions", config.get("position_embedding_type", "absolute"), ["absolute"])
    _require("pooling", _pooling_mode(pooling), ["mean", "cls"])
    _require("layers", "+".join(layers), _LAYERS)
    if method > 1:
        _require_nothing_else(folder, modules, config, transformer)

    # All but BERT count positions from after the padding token's id.
    first_position = 0 if config["model_type"] == "bert" else config["pad_token_id"] + 1
    longest = config["max_position_embeddings"] - first_position
    window = transformer.get("max_seq_length") or tokenizer.get("model_max_length", longest)
    recipe = Recipe(
        method=METHODS[method],
        config=config,
        first_position=first_position,
        window=min(window, longest),
        prompt=_default_prompt(overall),
        lowers_case=bool(transformer.get("do_lower_case")),
        normalizer=_normalizer(tokenizer) if method > 1 else {},
        pooling=_pooling_mode(pooling),
        pools_prompt=pooling.get("include_prompt", True),
        has_unit_length="Normalize" in layers,
        width=_width(config["hidden_size"], overall.get("truncate_dim")),
    )
    if recipe.prompt and not recipe.pools_prompt:
        _require("pooling, with include_prompt false,", recipe.pooling, ["mean"])
    return recipe


def _require(what: str, value: Any, known: Sequence[str]) -> None:
    if value not in known:
        raise ValueError(f"its {what} must be {' or '.join(known)}, not {value}")


def _require_nothing_else(
    folder: Path, modules: Sequence[Mapping[str, Any]], config: Mapping[str, Any], transformer: Mapping[str, Any]
) -> None:
    """Refuses what would make sentence-transformers compute other vectors than we do."""
    for module, usual in zip(modules, ("", "1_Pooling"), strict=False):
        if module.get("path", usual) != usual:
            raise ValueError(f"modules.json has a layer in {module['path']!r}, which mmreg doesn't read")
    for setting in ("auto_map", "is_decoder", "quantization_config"):
        if config.get(setting):
            raise ValueError(f"config.json sets {setting}, which mmreg can't follow")
    for setting, value in transformer.items():
        is_followed = setting in ("max_seq_length", "do_lower_case")
        if value and not is_followed and value != _PLAIN_TRANSFORMER.get(setting):
            raise ValueError(f"sentence_bert_config.json sets {setting}, which mmreg can't follow")
    if (folder / "adapter_config.json").exists():
        raise ValueError("it has an adapter, which must first be merged into the weights")


def _pooling_mode(pooling: Mapping[str, Any]) -> str:
    if pooling.get("pooling_mode"):
        return pooling["pooling_mode"]
    # Older folders have a flag for each pooling, such as pooling_mode_mean_tokens.
    flags = [key for key, is_on in pooling.items() if key.startswith("pooling_mode_") and is_on]
    return "+".join(re.sub("pooling_mode_|_tokens?", "", flag) for flag in flags)


def _default_prompt(overall: Mapping[str, Any]) -> str:
    name = overall.get("default_prompt_name")
    if name is None:
        return ""
    prompt = overall["prompts"][name]
    if not isinstance(prompt, str):
        raise ValueError(f"its prompt {name!r} must be a text, not {prompt!r}")
    return prompt


def _normalizer(tokenizer: Mapping[str, Any]) -> dict[str, Any]:
    """Only the tokenizer classes of BERT and MPNet overrule tokenizer.json. Others keep these settings unread."""
    if not str(tokenizer.get("tokenizer_class", "Bert")).startswith(("Bert", "MPNet")):
        return {}
    return {name: tokenizer[setting] for setting, name in _NORMALIZER_SETTINGS.items() if setting in tokenizer}


def _width(full_width: int, truncate_dim: Any) -> int:
    if truncate_dim is None:
        return full_width
    if not isinstance(truncate_dim, int) or truncate_dim < 1:
        raise ValueError(f"its truncate_dim must be a whole number above 0, not {truncate_dim!r}")
    return min(full_width, truncate_dim)
