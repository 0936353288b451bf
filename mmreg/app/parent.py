"""The saved model that a task works on."""

from dataclasses import replace

from mmreg.app import migrations, recipes
from mmreg.app.config import Config
from mmreg.app.request import Request
from mmreg.app.tracking import Tracker
from mmreg.errors import InputError
from mmreg.estimator.model import Model
from mmreg.topics.editing.origin import RUN_SETTINGS
from mmreg.topics.model import TopicModel


def load_model(request: Request) -> Model:
    """The model that `load` names, with a recipe even if its release wrote none."""
    model = request.load_model()
    if model.recipe_.reading:
        return model
    run = request.mlflow_run()
    config = Tracker(request.tracking).download_config(run) if run else recipes.config_beside(request)
    return model.set_recipe(migrations.recipe_of(model, config))


def load_topics(request: Request, load: str | None, allowed: tuple[str, ...] = ()) -> TopicModel:
    """The topic model at `load`. Overrides of its settings are refused, but for those that start as `allowed`."""
    overrides = [each for each in request.overrides if not each.lstrip("+").startswith(allowed)]
    model = load_model(replace(request, config=request.config | {"load": load}, overrides=overrides))
    if not isinstance(model, TopicModel):
        raise InputError(f"{model.name} has no topics, and task={request.command.task} is for a model of documents.")
    return model


def load_parent(request: Request, config: Config) -> TopicModel:
    """The model that an edit or an update goes on from, with the config's settings for the run."""
    allowed = tuple(f"model.{name}=" for name in RUN_SETTINGS)
    if "edits" not in config:
        allowed += ("evaluation.",)
    model = load_topics(request, config["load"], allowed)
    model.set_params(**{name: value for name, value in config["model"].items() if name in RUN_SETTINGS})
    model.check_settings()
    return model
