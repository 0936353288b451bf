"""Writes a run's settings into its model, and hands them on to the later tasks. What the user types always wins."""

import shlex
import warnings
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

from mmreg.app import files
from mmreg.app.columns import columns_compared, columns_of
from mmreg.app.config import Config, as_list, file_settings, input_settings, section, section_defaults
from mmreg.app.datasets.reading import with_text_found
from mmreg.app.request import Request
from mmreg.app.terminal import console, plain
from mmreg.app.word_numbers import is_zero_based
from mmreg.data.corpus import Corpus
from mmreg.data.inputs import Column, Links
from mmreg.data.readers import CorpusFile
from mmreg.data.readers.files import suffix
from mmreg.data.readers.table import find_column, folded
from mmreg.errors import InputError, MmregWarning
from mmreg.estimator.recipe import Recipe
from mmreg.topics.model import TopicModel

_OF_FORMAT = ("format", "delimiter", "decimal", "quoted", "quote", "header", "sheet", "zero_based")
"""The `data` settings that hold only for another file of the same kind."""
_OF_ONE_FILE = ("encoding", "which_network")
"""Never handed on to another file. UTF-8 that is read in another encoding is garbled without an error."""
_OF_LINKS = ("directed", "weight", "comments", "missing_weights")
_OF_PREDICTION = ("text", "id", "metadata_id", "passage_words", *_OF_LINKS, *_OF_FORMAT)
"""With the plugins' inputs, all that `predict` takes over. It scores every row, and makes no table unasked."""
_SERVES = {
    "period": ("by",),
    "cluster_by": ("by", "formula"),
    "cross_fit": ("by", "formula"),
    "tree_level": ("by", "formula"),
}
"""`data` settings that aren't handed on if the ones that they serve are turned off."""


def with_settings(recipe: Recipe, config: Config) -> Recipe:
    """The recipe with a run's `data` and `report` settings."""
    data = config["data"]
    # A run's config has absolute paths. The other values of these settings are columns.
    withheld = [name for name, value in file_settings(data).items() if name == "path" or Path(value).is_absolute()]
    if isinstance(data.get("checked"), list):
        withheld.append("checked")
    sharing = config.get("report") or {}
    if data.get("where") and _is_private(data, sharing):
        withheld.append("where")
    reading = {name: value for name, value in data.items() if name not in withheld}
    return replace(recipe, reading=reading, withheld=withheld, ending=_ending(data), sharing=dict(sharing))


def _is_private(data: Config, sharing: Config) -> bool:
    """Whether the filter may not be shared. One on ids or texts would tell of the very rows that it leaves out."""
    personal = {folded(name) for name in ("id", "text", data.get("id"), data.get("text")) if name}
    return sharing.get("texts") is False or not personal.isdisjoint(map(folded, columns_compared(data["where"])))


def _ending(data: Config) -> str:
    path = data.get("path")
    return "" if path is None or Path(path).is_dir() else suffix(Path(path))


def config_beside(request: Request) -> Config:
    """The run's config.yaml beside the model that `load` names. It is empty if there is none."""
    config = {} if request.mlflow_run() else files.read_config(request.model_file().with_name(files.CONFIG))
    return config if isinstance(config.get("data"), Mapping) else {}


def for_same_documents(request: Request, model: TopicModel, needs_inputs: bool = True) -> Config | None:
    """The `data` settings that read the model's own documents again. None if their file is unknown."""
    known = _known_settings(request, model.recipe_)
    if request.config["data"]["path"] is None and "path" not in known:
        return None
    needed = [name for name in (*model.recipe_.withheld, *_optional_inputs(model)) if known.get(name) is None]
    _require_typed(request, [name for name in needed if needs_inputs or name not in model.all_inputs()], "")
    if request.config["data"]["path"] is not None and not _is_same_kind(request, model.recipe_):
        known = _without(known, _OF_FORMAT)
    if not needs_inputs:
        known = _without(known, [*model.all_inputs(), *_OF_LINKS])
    return _with_numbering(request, model, _under_typed(request, known))


def for_update(request: Request, model: TopicModel) -> Config:
    """The `data` settings that read more documents as the model's own were read."""
    recipe = model.recipe_
    known = _without(_known_settings(request, recipe), [name for name in recipe.withheld if name != "where"])
    needed = [name for name in recipe.withheld if name in ("where", *model.all_inputs()) and name not in known]
    needed += [name for name in _optional_inputs(model) if known.get(name) is None]
    _require_typed(request, needed, " for the new documents")
    return _for_new_file(request, model, known)


def for_prediction(request: Request, model: TopicModel) -> Config:
    """The `data` settings that read documents to be scored."""
    recipe = model.recipe_
    inputs = [name for name, kind in model.all_inputs().items() if kind.required != "fit"]
    known = {name: value for name, value in recipe.reading.items() if name in (*_OF_PREDICTION, *inputs)}
    return _for_new_file(request, model, known, optional=inputs)


def report_settings(request: Request, kept: Mapping[str, object] | None) -> Config:
    """`report` as typed, and otherwise as `kept` from the run that this one goes on from."""
    given = request.config["report"]
    typed = _typed(request, "report")
    if not kept or typed.get("texts") is False:
        return given
    return {name: kept.get(name, value) for name, value in given.items()} | typed


def _known_settings(request: Request, recipe: Recipe) -> Config:
    """The recipe's `data` settings, and the withheld ones too if the model is still beside its run's config."""
    config = config_beside(request)
    is_own = bool(config) and with_settings(recipe, config).reading == recipe.reading
    found = config["data"] if is_own else {}
    return {**recipe.reading, **{name: found[name] for name in recipe.withheld if found.get(name) is not None}}


def _optional_inputs(model: TopicModel) -> list[str]:
    """The inputs that the model was given, and whose absence nothing else would notice."""
    given = {name: kind for name, kind in model.all_inputs().items() if name in model.given_inputs_}
    if "checked" in model.recipe_.withheld:  # which is where its codes came from, and is asked for in their place
        given = {name: kind for name, kind in given.items() if not isinstance(kind, Column)}
    return [name for name, kind in given.items() if not kind.required]


def _require_typed(request: Request, names: Collection[str], purpose: str) -> None:
    typed = _typed(request, "data")
    for name in names:
        if name not in typed:
            raise InputError(
                f"The model was fitted with data.{name}, whose value its file doesn't keep. Set data.{name}{purpose}, "
                f"or data.{name}=null to go without."
            )


def _for_new_file(request: Request, model: TopicModel, known: Config, optional: Collection[str] = ()) -> Config:
    """`optional` are the inputs that aren't handed on if the new file lacks their columns."""
    known = _without(known, _OF_ONE_FILE)
    if request.config["data"]["metadata"] is None:
        known = _without(known, ["metadata_id"])
    if not _is_same_kind(request, model.recipe_):
        known = _without(known, _OF_FORMAT)
    inputs = input_settings(_under_typed(request, known))
    if not any(isinstance(kind, Links) and name in inputs for name, kind in model.all_inputs().items()):
        known = _without(known, _OF_LINKS)
    defaults = section_defaults(request.config, "data")
    handed_on = _without(known, _typed(request, "data"))
    handed_on = {name: value for name, value in handed_on.items() if value != defaults.get(name, value)}
    replaceable = [name for name in ("text", "id") if name not in model.recipe_.passed_over]
    may_lack = [name for name in (*replaceable, *optional) if handed_on.get(name)]
    handed_on = _without(handed_on, _without_a_column(_under_typed(request, handed_on), may_lack))
    if handed_on:
        shown = shlex.join(f"data.{name}={_as_typed(value)}" for name, value in handed_on.items())
        console.print(plain(f"As in the model's fit: {shown}"), style="dim", soft_wrap=True)
    data = _under_typed(request, handed_on)
    if known.get("text", CorpusFile.text) == CorpusFile.text:  # or another question's answers could pass for them
        data = with_text_found(data, request.typed_keys())
    return _with_numbering(request, model, data)


def _with_numbering(request: Request, model: TopicModel, data: Config) -> Config:
    if data["path"] is None or data["zero_based"] or "data.zero_based" in request.typed_keys():
        return data
    return data | {"zero_based": is_zero_based(replace(section(CorpusFile, data), id=None, target=None), model)}


def _without_a_column(data: Config, names: list[str]) -> list[str]:
    """Those of the settings `names` whose columns the new file lacks, and which so go back to their defaults."""
    if not names:
        return []
    source = replace(section(CorpusFile, data), id=None, target=None)
    lacking = []
    first = _first_row(source)
    if first is None and "text" in names:
        first = _first_row(replace(source, text=CorpusFile.text))
        lacking.append("text")
    if first is None:
        return []  # reading the file will say what is wrong
    if data["metadata"] is None:  # which could have the columns
        columns = list(columns_of(first))
        for name in names:
            if name != "text" and any(find_column(columns, each) is None for each in as_list(data[name])):
                lacking.append(name)
    for name in lacking:
        message = f"{first.name} lacks the model's column {data[name]!r}, so data.{name} has its default."
        warnings.warn(message, MmregWarning, stacklevel=2)
    return lacking


def _first_row(source: CorpusFile) -> Corpus | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return next(source.batches(1))
    except InputError:
        return None


def _is_same_kind(request: Request, recipe: Recipe) -> bool:
    data = request.config["data"]
    is_same_format = data["format"] in ("auto", recipe.reading.get("format"))
    return is_same_format and _ending(data) == recipe.ending


def _under_typed(request: Request, known: Config) -> Config:
    given = request.config["data"]
    typed = _typed(request, "data")
    data = given | {name: value for name, value in known.items() if name in given} | typed
    defaults = section_defaults(request.config, "data")
    idle = [name for name, served in _SERVES.items() if typed.keys() & served and not any(map(data.get, served))]
    return data | {name: defaults[name] for name in idle} | typed


def _typed(request: Request, name: str) -> Config:
    """The settings of a section that the user chose, on the command line or in a config of their own."""
    defaults = section_defaults(request.config, name)
    keys = request.typed_keys()
    return {
        key: value for key, value in request.config[name].items() if value != defaults[key] or f"{name}.{key}" in keys
    }


def _without(settings: Config, names: Collection[str]) -> Config:
    return {name: value for name, value in settings.items() if name not in names}


def _as_typed(value: object) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(str, value))}]"
    return "null" if value is None else str(value)
