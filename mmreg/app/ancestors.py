"""Keeps an edit or an update from replacing a model that it descends from."""

from collections.abc import Iterator
from pathlib import Path

from mmreg.app import files
from mmreg.app.request import Request, load_trusting
from mmreg.errors import InputError
from mmreg.topics.model import TopicModel


def refuse_to_replace(request: Request, parent: TopicModel, load: str) -> None:
    """Refuse the run's folder if it holds `parent`, whose file is `load`, or any model that `parent` came from."""
    held = request.folder / files.MODEL
    if not held.is_file():
        return
    if any(map(held.samefile, _loaded_in_turn(load))) or _is_in_lineage(held, parent, request):
        raise InputError(f"{request.folder} holds a model that this run descends from. Set hydra.run.dir to another.")


def _is_in_lineage(path: Path, parent: TopicModel, request: Request) -> bool:
    try:
        model = load_trusting(request.trusted_functions(), path)
    except InputError:
        return False  # an ancestor would need no code that its descendant doesn't
    return model.digest_ in (parent.digest_, *parent.lineage_.ancestors)


def _loaded_in_turn(load: str) -> Iterator[Path]:
    """The model file, the file that its run loaded, and so on. A model of an earlier release has no other lineage."""
    seen = set()
    path = Path(load)
    while path not in seen and path.is_file():
        yield path
        seen.add(path)
        path = Path(str(files.read_config(path.with_name(files.CONFIG)).get("load")))
