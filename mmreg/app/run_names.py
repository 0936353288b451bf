"""A run's default name. What tells it from its neighbors comes first, since MLflow's table shows only the start."""

from collections.abc import Collection
from pathlib import PurePath
from textwrap import shorten

from mmreg.app import sharing
from mmreg.app.config import Config, file_settings, flatten

_SHOWN = 18  # characters that fit in the column of names at its default width
_LONGEST = 100


def default_name(config: Config, overrides: list[str], swept: Collection[str] = ()) -> str:
    """Such as "slda K=20 word+doc word.variance=0.2". `swept` are the keys that a multirun varies."""
    model = config["model"]
    words = {
        "model": model["name"],
        "model.n_components": f"K={model['n_components']}",
        "regularizer": "+".join(config["regularizer"]) or "unregularized",
    }
    sections = ("model.", "tokenizer.", *(f"regularizer.{name}." for name in config["regularizer"]))
    paths = {f"data.{name}": PurePath(path).name for name, path in file_settings(config["data"]).items()}
    for override in overrides:
        key, _, value = override.lstrip("+").partition("=")
        is_wanted = key.startswith(sections) or (key in swept and key in flatten(config))
        if is_wanted and key not in words and sharing.may_show(key, config):
            words[key] = f"{key.split('.', 1)[-1]}={paths.get(key) or sharing.without_folders(value)}"
    if "load" in config:
        words["task"] = config["task"]
    name = " ".join(words.values())
    varied = [word for key, word in words.items() if key in swept]
    if not set(varied) <= set(name[: _SHOWN + 1].split(" ")) | {"unregularized"}:
        name = _led_by(varied, name)
    return shorten(name, _LONGEST, placeholder=" …")


def told_apart(name: str, others: Collection[str]) -> str:
    """The name, or if its start is that of another and different one, the name with the difference first."""
    alike = _starting_like(name, others)
    if not alike:
        return name
    shared = set.intersection(*(set(other.split()) for other in alike))
    reordered = _led_by([word for word in name.split() if word not in shared], name)
    if not _starting_like(reordered, others):
        return reordered
    return f"#{len(others) + 1} {name}"


def _starting_like(name: str, others: Collection[str]) -> list[str]:
    return [other for other in others if other != name and other[:_SHOWN] == name[:_SHOWN]]


def _led_by(leading: list[str], name: str) -> str:
    """The name with these of its words moved to the front. If they wouldn't fit, their values alone go before it."""
    if len(" ".join(leading)) <= _SHOWN:
        return " ".join([*leading, *(word for word in name.split() if word not in leading)])
    values = [word if word.startswith("K=") else word.split("=", 1)[-1] for word in leading]
    return f"{' '.join(values)} · {name}"
