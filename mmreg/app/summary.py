"""What the terminal shows of a fit."""

import os
import re
import shlex
from pathlib import Path
from typing import Any, cast

import pandas as pd
from rich.padding import Padding
from rich.text import Text

from mmreg.app import code_sentences, files, findings, scores
from mmreg.app.columns import likely_ids
from mmreg.app.report.views.topics import effect_decimals
from mmreg.app.result import Result
from mmreg.app.terminal import (
    console,
    facts,
    heading,
    number_or_blank,
    plain,
    show_places,
    show_warnings,
    table,
)
from mmreg.data.corpus import Corpus
from mmreg.data.graph import Graph
from mmreg.evaluation.shares import SMALL_GROUP
from mmreg.topics.model import TopicModel
from mmreg.topics.themes.assignment import Assignment

_MOST_ROWS = 30
_OF_MANY_TOPICS = 15  # each takes up to three lines
_MOST_GROUPS = 6
_MOST_FINDINGS = 5
_TYPICAL_LETTERS = 70
_TOP_WORDS = 8
_OF_TOPICS = (
    "Each document is counted once, under its strongest topic. Size is the share of all the counted words, with no "
    "prior in it."
)
_OF_SHARES = "Shares are of a document's words, and not counts of documents."
_OF_CLUSTERS = (
    "Copies and near-copies, the passages of a text, and rows with one value of data.cluster_by each make one cluster, "
    "which the intervals count once."
)


def show_start(name: str, data: str) -> None:
    console.print(Text.assemble(("mmreg ", "bold cyan"), plain(name, "bold"), "\n", plain(data), "\n"))


def show_result(result: Result, directions: dict[str, str]) -> None:
    heading("Data")
    facts(result.facts)
    show_id_hint(result.data)
    if "label_shares" in result.tables:
        _show_free_topics(cast(TopicModel, result.model), code_sentences.of_free_topics(result.tables["topics"]))
    elif "topics" in result.tables:
        show_topics(cast(TopicModel, result.model), result.tables["topics"])
    if "changes" in result.tables:
        _show_changes(result.tables["changes"], result.tables["topics"], len(result.tables["unfit"]))
    if "roles" in result.tables:
        _show_roles(result.tables["roles"])
        _show_bridges_and_labels(result.tables)
    if "classes" in result.tables:
        _show_classes(result.tables["classes"])
    show_covariates(result.tables)
    _show_held_out(result)
    _show_fit(result)
    if any("mean" in each or "variance" in each for each in result.model.reached_.values()):
        _show_regularizers(result.model.reached_)
    if "label_shares" in result.tables:  # last, where it stays in view
        _show_codes(result)
    show_warnings(result.warnings)
    names = ", ".join(path.name for path in files.written(result))
    show_places({"Folder": shown_path(result.folder), "Files": names} | directions)


def show_id_hint(data: Corpus | Graph) -> None:
    """Ids may be personal, and the report shows them, so a column is only suggested."""
    if isinstance(data, Corpus) and (name := likely_ids(data)):
        value = name if re.fullmatch(r"[A-Za-z][A-Za-z0-9_ ]*", name) else f'"{name}"'
        setting = shlex.quote(f"data.id={value}")
        hint = f"The outputs number the rows from 1. To have the column {name!r} there instead, add {setting}"
        console.print(Padding.indent(plain(hint, "dim"), 2))


def shown_path(path: Path) -> str:
    return os.path.relpath(path) if path.absolute().is_relative_to(Path.cwd()) else str(path)


def show_topics(model: TopicModel, topics: pd.DataFrame) -> None:
    _show_top_of_tree(model.topic_tree())
    ranked = topics.sort_values("documents", ascending=False, kind="stable")
    shown = _first_rows("Topics", ranked, "topics.csv", _MOST_ROWS if len(topics) <= _MOST_ROWS else _OF_MANY_TOPICS)
    columns: dict[str, Any] = {"#": shown["topic"], "documents": _counted(shown["documents"], shown["document_share"])}
    columns["size"] = [f"{size:.1%}" for size in shown["size"]]
    has_effects = "effect" in shown and shown["effect"].notna().any()
    if has_effects:
        columns["effect"] = _effects(shown)
    if "favors" in shown:
        columns["favors"] = shown["favors"]
    if "stability" in shown:
        columns["stability"] = [f"{value:.2f}" for value in shown["stability"]]
    columns["top words"] = _named_words(model, shown)
    table(columns, words=["favors", "top words"])
    console.print(Padding.indent(plain(_OF_TOPICS, "dim"), 2))
    if has_effects:
        _explain_effects(model, shown)
    _show_without_topic(model.assignment())


def _show_without_topic(assignment: Assignment) -> None:
    fits_none = assignment.topics < 0
    line = f"Documents that fit no topic: {fits_none.sum():,} of {len(fits_none):,} ({fits_none.mean():.1%})."
    if assignment.n_blanks:
        line += f" Of those, blank or non-answers: {assignment.n_blanks:,}; unlike all topics: {assignment.n_strays:,}."
    console.print(Padding.indent(plain(line), 2))


def _effects(topics: pd.DataFrame) -> list[Text]:
    """Each effect with its margin, in colour if its interval leaves out zero."""
    decimals = effect_decimals(topics)
    cells = []
    for effect, margin in zip(topics["effect"], topics["effect_high"] - topics["effect"], strict=True):
        figure = "" if pd.isna(effect) else f"{effect:+z,.{decimals}f}"
        interval = "" if pd.isna(margin) else f" ±{margin:,.{decimals}f}"
        colour = "green" if effect > 0 else "red"
        cells.append(plain(figure + interval, colour if abs(effect) > margin else ""))
    return cells


def _explain_effects(model: TopicModel, topics: pd.DataFrame) -> None:
    classes = getattr(model, "classes_", [])
    outcome = f"the score for {classes[-1]}" if len(classes) else "the target"
    note = f"Effect is the change in {outcome} for ten more points of share, ± its 95% margin."
    if topics["effect_high"].isna().any():
        note += " Without a margin, it is the model's own, and untested."
    console.print(Padding.indent(plain(note, "dim"), 2))


def _show_top_of_tree(tree: pd.DataFrame) -> None:
    if tree["level"].max() == 1:
        return
    top = tree[tree["level"] == 1]
    heading("Themes", f"the first of the {tree['level'].max()} levels in tree.csv")
    columns = {"#": top["node"], "documents": _counted(top["documents"], top["share"]), "name": top["name"]}
    table(columns, words=["name"])


def _counted(counts: pd.Series, shares: pd.Series) -> list[str]:
    return [f"{count:,} ({share:.1%})" for count, share in zip(counts, shares, strict=True)]


def _named_words(model: TopicModel, topics: pd.DataFrame) -> list[Text]:
    """Each topic's name, top words and typical text, each on a line.

    A name by words is left out, since it only repeats some of them.
    """
    words = model.top_words(_TOP_WORDS)
    defaults = model.names_by_words()
    cells = []
    for topic, name in zip(topics["topic"], topics["name"], strict=True):
        label = "" if name == defaults[topic] else f"{name}\n"
        cells.append(Text.assemble(plain(label, "bold"), plain(" ".join(words[topic]))))
    for cell, text in zip(cells, topics.get("typical_text", ()), strict=False):
        if text:
            cell.append_text(plain(f"\n“{text[:_TYPICAL_LETTERS]}{'…' if text[_TYPICAL_LETTERS:] else ''}”", "dim"))
    return cells


def _show_changes(changes: pd.DataFrame, topics: pd.DataFrame, n_unfit: int) -> None:
    shown = _first_rows("What changed", changes[changes["change"] != "steady"], "changes.csv")
    if shown.empty:
        console.print("  No topic is new, and none grew, shrank or drifted.")
    else:
        columns: dict[str, Any] = {"#": shown["topic"], "topic": shown["name"], "change": shown["change"]}
        counted = topics.set_index("topic").loc[shown["topic"]]
        columns["documents"] = _counted(counted["documents"], counted["document_share"])
        for title, name in {"before": "size_before", "now": "size"}.items():
            columns[title] = ["" if pd.isna(size) else f"{size:.1%}" for size in shown[name]]
        table(columns | {"rising words": shown["rising_words"]}, words=["topic", "change", "rising words"])
        sizes = "Now is a share" if shown["size_before"].isna().all() else "Before and now are shares"
        console.print(f"  {sizes} of the words, and not of the documents.", style="dim")
    if n_unfit:
        console.print(f"  New documents that the old topics don't explain: {n_unfit:,}, in unfit.csv.")


def _show_roles(roles: pd.DataFrame) -> None:
    shown = _first_rows("Roles", roles, "roles.csv")
    columns = {"name": shown["name"], "size": [f"{size:.1%}" for size in shown["size"]], "nodes": shown["nodes"]}
    table(columns | {"best connected": shown["best_connected"]}, words=["name", "best connected"])
    console.print("  Size is the mean share of a node, with the prior in it.", style="dim")


def _show_bridges_and_labels(tables: dict[str, pd.DataFrame]) -> None:
    names = tables["roles"].set_index("role")["name"]
    bridges = tables["bridges"].head(_MOST_FINDINGS)
    if len(bridges):
        heading("Between roles", f"the first {len(bridges)} of {len(tables['bridges']):,} in bridges.csv")
        columns = {"node": bridges["id"], "role": names[bridges["role"]], "and": names[bridges["other_role"]]}
        table(columns | {"neighbours": bridges["neighbours"]}, words=columns)
    if "label_roles" in tables:
        shown = _first_rows("Known labels", tables["label_roles"], "label_roles.csv")
        columns = {"label": shown["label"], "best role": names[shown["role"]]}
        table(columns | {"nodes": shown["nodes"], "F1": [f"{f1:.2f}" for f1 in shown["f1"]]}, words=columns)


def _show_classes(classes: pd.DataFrame) -> None:
    shown = _first_rows("Classes", classes, "classes.csv")
    columns = {"class": shown["class"], "coded": shown["coded"], "documents": [f"{n:,}" for n in shown["documents"]]}
    table(columns | {"mean probability": map(number_or_blank, shown["mean_probability"])}, words=["class"])
    console.print("  to_code.csv lists the documents that are most worth coding next.", style="dim")


def _show_free_topics(model: TopicModel, topics: pd.DataFrame) -> None:
    if len(topics):
        shown = _first_rows("Topics beside the codes", topics, "topics.csv")
        columns = {"#": shown["topic"], "documents": shown["documents"], "top words": _named_words(model, shown)}
        table(columns, words=["top words"])
        console.print("  These may show what the codebook lacks.", style="dim")


def _show_codes(result: Result) -> None:
    shown = _first_rows("Codes", code_sentences.overall(result), "label_shares.csv")
    columns = {"code": shown["label"], "share": [code_sentences.percent(share) for share in shown["share"]]}
    if result.metrics["coded_at_random"]:
        columns["95% interval"] = [code_sentences.interval(row) for row in shown.to_dict("records")]
    table(columns, words=["code"])
    if sentence := code_sentences.without_code(result):
        console.print(Padding.indent(plain(sentence), 2))
    console.print(Padding.indent(plain(code_sentences.meaning(result), "dim"), 2))
    if result.config["data"]["by"]:
        console.print("  label_shares.csv and the report have them for each group.", style="dim")
    console.print(Padding.indent(plain(code_sentences.next_step(result)), 2))


def show_covariates(tables: dict[str, pd.DataFrame]) -> None:
    if files.THEME_COUNTS in tables:
        _show_theme_counts(tables[files.THEME_COUNTS])
    if "shares" in tables:
        has_trends = tables["shares"]["column"].isin(findings.by_subject(tables, "trends"))
        _show_shares(tables["shares"][~has_trends])
    for title, found in list(findings.in_short(tables).items())[:_MOST_ROWS]:
        heading(title, f"{_MOST_FINDINGS} of {len(found)} findings" if len(found) > _MOST_FINDINGS else "")
        lines = [Text.assemble(plain(each.name, "bold"), " ", plain(each.predicate)) for each in found]
        for line in lines[:_MOST_FINDINGS] or [plain("No topic changes by more than chance.")]:
            console.print(Padding.indent(line, 2))
    if methods := [tables[name]["method"].iloc[0] for name in ("effects", "shares") if name in tables]:
        note = f"{_OF_SHARES} Method: {methods[0]}."
        if "clusters" in methods[0]:
            note += f" {_OF_CLUSTERS}"
        console.print(Padding.indent(plain(note, "dim"), 2))


def _show_theme_counts(counts: pd.DataFrame) -> None:
    for column, top in counts[counts["level"] == 1].groupby("column", sort=False):
        groups = dict(list(top.groupby("group", sort=False)))
        heading(f"Documents by theme and {column}", f"{files.THEME_COUNTS}.csv has every level")
        if len(groups) > _MOST_GROUPS:
            console.print(f"  That file has the {len(groups):,} groups, which are too many to show here.")
            continue
        cells = {f"{group} ": _counted(rows["documents"], rows["share"]) for group, rows in groups.items()}
        table({"theme": next(iter(groups.values()))["name"]} | cells, words=["theme"])  # a group may be "theme" too


def _show_shares(shares: pd.DataFrame) -> None:
    for column, part in shares.groupby("column", sort=False):
        raised = part[part["differs"] & (part["difference"] > 0)].sort_values("difference", ascending=False)
        shown = _first_rows(f"Most raised topic by {column}", raised.drop_duplicates("group"), "shares.csv")
        if shown.empty:
            console.print("  No group's share of any topic differs by more than chance.")
            continue
        columns = {
            "group": shown["group"],
            "n": [f"only {size:,}" if size < SMALL_GROUP else f"{size:,}" for size in shown["size"]],
            "topic": shown["name"],
            "share": [f"{share:.1%}" for share in shown["share"]],
            "95% interval": [f"{low:.1%} to {high:.1%}" for low, high in shown[["lower", "upper"]].to_numpy()],
            "elsewhere": [f"{share:.1%}" for share in shown["share"] - shown["difference"]],
        }
        table(columns, words=["group", "topic"])


def _first_rows(title: str, rows: pd.DataFrame, file: str, most: int = _MOST_ROWS) -> pd.DataFrame:
    heading(title, f"the first {most} of {len(rows):,}; {file} has them all" if len(rows) > most else "")
    return rows.head(most)


def _show_held_out(result: Result) -> None:
    held_out = scores.held_out(result)
    if held_out is None:
        return
    n_folds = held_out.n_folds
    heading("Held out", "a fifth of the data" if n_folds == 1 else f"mean ± deviation over {n_folds} folds")
    columns: dict[str, Any] = {
        "": [score.title for score in held_out.scores],
        result.model.name: [plain(cell, "bold") for cell in held_out.of_model],
    }
    table(columns | held_out.of_baselines, words=[""])
    if n_coded := scores.n_labels_held_out(result):
        console.print(f"  {n_coded:,} coded documents were held out.", style="dim")


def _show_fit(result: Result) -> None:
    metrics = result.metrics
    lines = {score.title: cell for score, cell in scores.of_last_fit(result).items()}
    entropies = result.model.entropy_
    if entropies:
        lines["Mean entropy"] = ", ".join(f"{bits:.2f} bits per {axis}" for axis, bits in entropies.items())
    if "rhat" in metrics:
        lines["Settling"] = (
            f"R-hat {metrics['rhat']:.2f}, which is 1 if the fit's probability had stopped changing. It usually creeps "
            f"on, so more is no fault. Effective sample size of the averaged sweeps: {metrics['ess']:.0f}."
        )
    heading("Fitted on all the data")
    facts(lines)


def _show_regularizers(reached: dict[str, dict[str, float]]) -> None:
    heading("Regularizers")
    figures = pd.DataFrame(list(reached.values()), columns=["mean", "variance"])
    columns = {
        "mean reached": map(number_or_blank, figures["mean"]),
        "variance": map(number_or_blank, figures["variance"]),
    }
    table({"": list(reached), **columns}, words=[""])
