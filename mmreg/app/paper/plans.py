"""The runs that the files in conf/experiment ask for, under each recipe."""

from dataclasses import dataclass
from typing import Any

from hydra import compose
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import OmegaConf

from mmreg.app.options import Config

_SECTIONS = ("model", "regularizer", "tokenizer", "evaluation")
_QUICK_SWEEPS, _QUICK_FOLDS, _QUICK_COMPONENTS = 15, 2, "5,10"


@dataclass(frozen=True)
class Plan:
    experiment: str
    recipe: str
    config: Config


def plans_of(experiment: str, recipe: str, quick: bool) -> list[Plan]:
    chosen = [f"+experiment={experiment}"]
    if recipe == "paper":
        chosen.append("model=paper_words_and_topics" if experiment == "table3" else "model=paper_slda")
    whole = compose("config", chosen, return_hydra_config=True)
    swept = dict(whole.hydra.sweeper.params or {})
    if quick:
        chosen += [f"model.n_sweeps={_QUICK_SWEEPS}", f"evaluation.folds={min(whole.evaluation.folds, _QUICK_FOLDS)}"]
        swept |= {"model.n_components": _QUICK_COMPONENTS} if "model.n_components" in swept else {}
    overrides = OverridesParser.create().parse_overrides([f"{key}={values}" for key, values in swept.items()])
    [jobs] = BasicSweeper.split_arguments(overrides, None)
    if experiment == "table3":
        jobs.insert(0, ["model.topic_weight=0"])
    configs: list[Any] = [OmegaConf.to_container(compose("config", [*chosen, *job]), resolve=True) for job in jobs]
    return [Plan(experiment, recipe, {name: config[name] for name in _SECTIONS}) for config in configs]
