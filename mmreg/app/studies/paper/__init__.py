"""task=paper: reruns the experiments of Balasubramanyan and Cohen (2013), and writes their tables and figures."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from mmreg.app import files, run_folder, terminal
from mmreg.app.config import Paper, as_list, section
from mmreg.app.manifest import Kind, Manifest
from mmreg.app.request import Request
from mmreg.app.studies.paper import corpora
from mmreg.app.studies.paper.results import draw_figures, figure_files, tables_of
from mmreg.app.studies.paper.runs import Runner, plans_of
from mmreg.data.demo import generate_reviews
from mmreg.errors import InputError
from mmreg.settings import require_choice

_QUICK_DOCUMENTS = 200
_QUICK_NOTE = "Quick mode only shows that everything runs. Its figures mean nothing."


def rerun(request: Request) -> None:
    """Rerun the paper's experiments on the corpora in paper.data."""
    for override in request.overrides:
        if not override.lstrip("+").startswith(("task=", "paper.", "tracking.enabled=")):
            raise InputError(f"{override} would do nothing: task=paper takes its settings from paper.*. Leave it out.")
    settings = section(Paper, request.config["paper"])
    experiments = _chosen(settings, "experiments")
    presets = _chosen(settings, "recipes")
    reviews = _reviews(settings, _chosen(settings, "corpora"))
    # The usual folder is new each time, so a restart wouldn't find the finished runs.
    lasting = Path("outputs", "paper-quick" if settings.quick else "paper")
    folder = request.folder if request.folder_was_named else lasting
    # The folder is claimed only at the end, so that several commands can share its finished runs.
    Manifest(folder).require_replaceable(["scores.csv", "tables.md", *figure_files(experiments, presets)])
    runner = Runner(request.registry, folder / "runs")
    terminal.heading("The paper's experiments")
    terminal.facts({name: f"{len(each.targets):,} reviews, {each.source}" for name, each in reviews.items()})

    plans = [plan for preset in presets for name in experiments for plan in plans_of(name, preset, settings.quick)]
    rows = [row for name, each in reviews.items() for row in runner.scores(name, each, plans)]
    scores = pd.DataFrame(rows).sort_values("recipe", key=lambda column: column.map(presets.index), kind="stable")
    with run_folder.claimed(folder) as claim:
        written = _write(scores, claim.draft, settings.quick)
        claim.publish(Kind.PAPER)
    terminal.show_warnings(request.warnings)
    if settings.quick:
        terminal.show_warnings([_QUICK_NOTE])
    runs = f"{runner.fitted:,} new, {runner.reused:,} already done"
    terminal.show_places({"Runs": runs, "Folder": str(folder), "Files": " ".join(written)})


def _chosen(settings: Paper, name: str) -> list[str]:
    """The checked entries of the list paper.<name>, in the order of its default, which has every choice."""
    choices = getattr(Paper, name)
    chosen = as_list(getattr(settings, name))
    for each in chosen or [""]:
        require_choice(f"paper.{name}", each, choices)
    return [choice for choice in choices if choice in chosen]


def _reviews(settings: Paper, names: Sequence[str]) -> dict[str, corpora.Reviews]:
    if settings.data is not None:
        found = corpora.find_reviews(settings.data, names)
        return {name: each.sample(_QUICK_DOCUMENTS) for name, each in found.items()} if settings.quick else found
    if not settings.quick:
        raise InputError(
            "Set paper.data to the folder that holds the corpora; docs/measurements/paper.md says where to get "
            "them. paper.quick=true tries the command on generated reviews."
        )
    made = generate_reviews(_QUICK_DOCUMENTS)
    return {"generated": corpora.Reviews("made up by a program", made["text"].tolist(), made["label"].to_numpy(float))}


def _write(scores: pd.DataFrame, folder: Path, quick: bool) -> list[str]:
    files.write_table(scores, folder / "scores.csv")
    written = ["scores.csv"]
    tables = list(tables_of(scores))
    for title, note, cells in tables:
        terminal.heading(title, note)
        terminal.table({name: cells[name] for name in cells}, words=cells.columns)  # a wide table wraps
    if tables:
        with files.replacing(folder / "tables.md") as stream:
            if quick:
                stream.write(f"{_QUICK_NOTE}\n\n")
            stream.write("\n".join(table.markdown() for table in tables))
        written.append("tables.md")
    return written + [path.name for path in draw_figures(scores, folder)]
