"""task=edit and task=update: a whole run, whose model goes on from a saved one."""

from mmreg.app import recipes
from mmreg.app.config import Config
from mmreg.app.edit_list import read_edits
from mmreg.app.parent import load_parent
from mmreg.app.request import Request
from mmreg.app.tasks import fit
from mmreg.errors import InputError
from mmreg.topics.editing.origin import RUN_SETTINGS


def edit(request: Request) -> None:
    """Merge, split or drop topics of load=<a run's folder>, or ban words, as edits=<a YAML list> says."""
    edits = read_edits(request.config["edits"])
    config = _start_of_config(request) | {"edits": edits}
    parent = load_parent(request, config)
    config["data"] = recipes.for_same_documents(request, parent)
    if config["data"] is None:
        raise InputError("Set data.path to the documents that the model was last fitted on.")
    config["evaluation"] = request.config["evaluation"] | {"folds": 0}  # the model has seen every document
    config["report"] = recipes.report_settings(request, parent.recipe_.sharing)
    fit.run(request, config, parent)


def update(request: Request) -> None:
    """Fit the new documents in data.path with the topics of load=<model.npz> as the prior, and say what changed."""
    if request.config["data"]["path"] is None:
        raise InputError("Set data.path to the new documents.")
    config = _start_of_config(request)
    config |= {name: request.config[name] for name in ("n_new_components", "past_weight", "evaluation")}
    parent = load_parent(request, config)
    config["data"] = recipes.for_update(request, parent)
    config["report"] = recipes.report_settings(request, parent.recipe_.sharing)
    fit.run(request, config, parent)


def _start_of_config(request: Request) -> Config:
    """The task, the model that it loads, and the changes to that model's settings."""
    typed = request.typed_keys()
    changed = {name: request.config["model"][name] for name in RUN_SETTINGS if f"model.{name}" in typed}
    return {"task": request.command.task, "load": _place_of_parent(request), "model": changed}


def _place_of_parent(request: Request) -> str:
    if run := request.mlflow_run():
        return f"runs:/{run}"
    path = request.model_file()
    if request.folder.resolve() in (path.parent.resolve(), path.resolve().parent):
        raise InputError(
            f"{request.folder} holds the model that this run starts from. Set hydra.run.dir to another folder."
        )
    return str(path.resolve())
