"""task=edit and task=update: a whole run, whose model goes on from a saved one."""

from mmreg.app.config import Config
from mmreg.app.edit_list import read_edits
from mmreg.app.parent import data_settings, report_settings, typed_keys
from mmreg.app.request import Request
from mmreg.app.tasks import fit
from mmreg.errors import InputError
from mmreg.topics.editing.origin import RUN_SETTINGS


def edit(request: Request) -> None:
    """Merge, split or drop topics of load=<a run's folder>, or ban words, as edits=<a YAML list> says."""
    edits = read_edits(request.config["edits"])
    if (data := data_settings(request, same_files=True)) is None:
        raise InputError("Set data.path to the documents that the model was last fitted on.")
    # The model has seen every document, so none can be held out.
    _run(request, {"edits": edits, "data": data, "evaluation": request.config["evaluation"] | {"folds": 0}})


def update(request: Request) -> None:
    """Fit the new documents in data.path with the topics of load=<model.npz> as the prior, and say what changed."""
    if request.config["data"]["path"] is None:
        raise InputError("Set data.path to the new documents.")
    settings = {name: request.config[name] for name in ("n_new_components", "past_weight", "evaluation")}
    _run(request, settings | {"data": data_settings(request, same_files=False)})


def _run(request: Request, config: Config) -> None:
    load = f"runs:/{run}" if (run := request.mlflow_run()) else str(request.model_file().resolve())
    if not run and request.folder.resolve() in (
        request.model_file().parent.resolve(),
        request.model_file().resolve().parent,
    ):
        raise InputError(
            f"{request.folder} holds the model that this run starts from. Set hydra.run.dir to another folder."
        )
    changed = {name: request.config["model"][name] for name in RUN_SETTINGS if f"model.{name}" in typed_keys(request)}
    config = config | {"report": report_settings(request)}
    fit.run(request, {"task": request.command.task, "load": load, "model": changed} | config, None)
