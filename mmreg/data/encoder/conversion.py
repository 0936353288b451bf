"""A sentence-transformers model's weights under CTranslate2's names. Its own converter would need PyTorch."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mmreg.data.encoder.recipe import Recipe

Weights = dict[str, np.ndarray]

_NUMPY_TYPES = {"F16": "<f2", "F32": "<f4", "F64": "<f8"}
_FARTHEST_BUCKET = 128  # tokens apart, beyond which MPNet's relative bias stays the same


class _AttentionNames(NamedTuple):
    query_key_value: tuple[str, ...]
    output: str
    norm: str


_BERT_NAMES = _AttentionNames(("self.query", "self.key", "self.value"), "output.dense", "output.LayerNorm")
_MPNET_NAMES = _AttentionNames(("attn.q", "attn.k", "attn.v"), "attn.o", "LayerNorm")


def specification(folder: Path, recipe: Recipe) -> Any:
    from ctranslate2 import specs

    config = recipe.config
    weights = _read_weights(folder / "model.safetensors")
    is_mpnet = config["model_type"] == "mpnet"
    encoder = specs.TransformerEncoderSpec(
        config["num_hidden_layers"],
        config["num_attention_heads"],
        pre_norm=False,
        activation=specs.Activation.GELU,
        num_source_embeddings=2,
        embeddings_merge=specs.EmbeddingsMerge.ADD,
        layernorm_embedding=True,
        relative_attention_bias=is_mpnet,
    )
    _fill_embeddings(encoder, weights, recipe.first_position, is_mpnet)
    for number, layer in enumerate(encoder.layer):
        _fill_layer(layer, weights, f"encoder.layer.{number}", is_mpnet)
    model = specs.TransformerEncoderModelSpec(encoder)
    model.config.layer_norm_epsilon = config["layer_norm_eps"]
    n_tokens = len(weights["embeddings.word_embeddings.weight"])
    model.register_vocabulary([str(token) for token in range(n_tokens)])
    model.validate()
    return model


def _read_weights(path: Path) -> Weights:
    """In float32. Tensors of other kinds than floats, such as a list of positions, are no weights."""
    from safetensors import deserialize

    weights = {}
    for name, tensor in deserialize(path.read_bytes()):
        if tensor["dtype"] == "BF16":  # NumPy lacks bfloat16, which is the upper half of a float32
            upper_halves = np.frombuffer(tensor["data"], "<u2").astype(np.uint32)
            values = (upper_halves << 16).view(np.float32)
        elif tensor["dtype"] in _NUMPY_TYPES:
            values = np.frombuffer(tensor["data"], _NUMPY_TYPES[tensor["dtype"]]).astype(np.float32, copy=False)
        elif name.endswith(".weight"):
            raise ValueError(f"its weights must be floats of 16 bits or more, not {tensor['dtype']}")
        else:
            continue
        weights[name] = values.reshape(tensor["shape"])
    return weights


def _fill_embeddings(encoder: Any, weights: Weights, first_position: int, is_mpnet: bool) -> None:
    """Positions go in as token types, since CTranslate2 ignores its own table beside MPNet's relative bias."""
    positions = weights["embeddings.position_embeddings.weight"][first_position:]
    if not is_mpnet:
        positions = positions + weights["embeddings.token_type_embeddings.weight"][0]  # a single text is all type 0
        encoder.position_encodings.encodings = np.zeros_like(positions)
    encoder.scale_embeddings = False
    encoder.embeddings[0].weight = weights["embeddings.word_embeddings.weight"]
    encoder.embeddings[1].weight = positions
    _fill_norm(encoder.layernorm_embedding, weights, "embeddings.LayerNorm")


def _fill_layer(layer: Any, weights: Weights, prefix: str, is_mpnet: bool) -> None:
    names = _MPNET_NAMES if is_mpnet else _BERT_NAMES
    attention = layer.self_attention
    query_key_value = [f"{prefix}.attention.{name}" for name in names.query_key_value]
    _fill_linear(attention.linear[0], weights, *query_key_value)
    _fill_linear(attention.linear[1], weights, f"{prefix}.attention.{names.output}")
    _fill_norm(attention.layer_norm, weights, f"{prefix}.attention.{names.norm}")
    _fill_linear(layer.ffn.linear_0, weights, f"{prefix}.intermediate.dense")
    _fill_linear(layer.ffn.linear_1, weights, f"{prefix}.output.dense")
    _fill_norm(layer.ffn.layer_norm, weights, f"{prefix}.output.LayerNorm")
    if is_mpnet:
        attention.relative_attention_bias = weights["encoder.relative_attention_bias.weight"]
        attention.relative_attention_max_distance = np.int32(_FARTHEST_BUCKET)


def _fill_linear(linear: Any, weights: Weights, *names: str) -> None:
    """Several layers are stacked into one."""
    linear.weight = np.concatenate([weights[f"{name}.weight"] for name in names])
    linear.bias = np.concatenate([weights[f"{name}.bias"] for name in names])


def _fill_norm(norm: Any, weights: Weights, name: str) -> None:
    norm.gamma = weights[f"{name}.weight"]
    norm.beta = weights[f"{name}.bias"]
