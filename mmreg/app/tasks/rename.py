"""task=rename: renames the topics of a saved model, and of the tables and the report beside it."""

import re
from pathlib import Path
from typing import cast

import pandas as pd

from mmreg.app import files, report, run_folder
from mmreg.app.config import import_function, read_yaml
from mmreg.app.datasets.document_tables import share_column
from mmreg.app.request import Request
from mmreg.app.summary import show_topics, shown_path
from mmreg.app.tasks.lookup import training_corpus
from mmreg.app.terminal import show_places, show_warnings
from mmreg.errors import InputError
from mmreg.topics.model import TopicModel
from mmreg.topics.themes import counting

_NAME_COLUMNS = {
    **dict.fromkeys(
        ["topics", "tree", "topic_words", "changes", files.STORED_GROUPED_SHARES, *files.BY_COVARIATES], "name"
    ),
    **dict.fromkeys(["documents", "predictions", "to_code"], "topic_name"),
}
"""By table, its column of topics' names."""
_OF_NO_TOPIC = ("", counting.STRAYS, counting.BLANKS)


def rename(request: Request) -> None:
    """Give the topics of load=<model.npz> your names={3: shipping}, there and in the files beside it."""
    names = request.config["names"]
    if names is None and request.command.namer is None:
        raise InputError("Set names to the new names by number or old name, as in 'names={3: shipping, 5: sizing}'.")
    if isinstance(names, str):
        names = read_yaml(names, "names")
    path = request.model_file().resolve()  # a link stays a link to the renamed model
    model = cast(TopicModel, request.load_model())
    if "rename_topics" not in model.offers():
        raise InputError(f"{model.name} has no topics to rename. To name a network's roles, use regularizer=seeds.")
    before = model.tree().names
    if names is not None:
        model.rename_topics(names)
    if request.command.namer is not None:
        _apply_namer(request, model, request.command.namer)
    elif any(key.startswith("data.") for key in request.typed_keys()):
        raise InputError("The data's settings would do nothing: task=rename reads the texts only for a namer.")
    renamed = {before[node]: name for node, name in model.tree().names.items()}
    folder = path.parent
    with run_folder.claimed(folder) as claim:
        model.save(claim.draft / path.name)
        for name, column in _NAME_COLUMNS.items():
            if claim.may_revise(f"{name}.csv"):
                _rename_in(folder / f"{name}.csv", column, renamed, claim.draft)
        report.rename(folder, claim.draft, before, model.tree().names)
        rewritten = claim.publish_revisions(path.name)
    topics = model.topic_table()
    if "topics.csv" in rewritten:
        topics = _with_typical_texts(topics, folder / "topics.csv")
    show_topics(model, topics)
    show_warnings(request.warnings)
    show_places({"Folder": shown_path(path.parent), "Updated": ", ".join(rewritten)})


def _with_typical_texts(topics: pd.DataFrame, written: Path) -> pd.DataFrame:
    """A model keeps no texts, but its run's table may have them."""
    table = pd.read_csv(written, dtype=str, na_filter=False).map(files.from_text)
    if "typical_text" not in table:
        return topics
    texts = dict(zip(table["name"], table["typical_text"], strict=True))
    return topics.assign(typical_text=[texts.get(name, "") for name in topics["name"]])


def _apply_namer(request: Request, model: TopicModel, import_path: str) -> None:
    namer = import_function(import_path)
    corpus = training_corpus(request, model)
    if corpus is None or not isinstance(corpus.documents, list):
        raise InputError("A namer needs texts. Set data.path to those that the model was last fitted on.")
    model.name_topics(namer, texts=corpus.documents)


def _rename_in(path: Path, name_column: str, renamed: dict[str, str], draft: Path) -> None:
    """Draft the table at `path` with the new names, unless it is another model's."""
    try:
        table = pd.read_csv(path, dtype=str, na_filter=False, skip_blank_lines=False)
    except ValueError as error:
        raise InputError(f"{path} is no longer as mmreg wrote it, so it can't be updated: {error}") from None
    table = table.map(files.from_text).rename(columns=files.from_text)
    if name_column not in table or not table[name_column].isin([*_OF_NO_TOPIC, *renamed]).all():
        return
    of_branches = [name for name in table if re.fullmatch(r"level_\d_name", name)]
    for name in [name_column, *of_branches]:
        table[name] = table[name].map(lambda old: renamed.get(old, old))
    table = table.rename(columns={share_column(old): share_column(new) for old, new in renamed.items()})
    files.write_table(table, draft / path.name)
