"""What the terminal shows of a fit."""

import os
from pathlib import Path
from typing import Any, cast

import pandas as pd
from rich.padding import Padding
from rich.text import Text

from mmreg.app import files, findings
from mmreg.app.result import Result, as_shown
from mmreg.app.terminal import (
    console,
    facts,
    heading,
    number,
    number_or_blank,
    plain,
    show_places,
    show_warnings,
    table,
)
from mmreg.evaluation.shares import SMALL_GROUP
from mmreg.topics.model import TopicModel

_MOST_ROWS = 30
_MOST_FINDINGS = 5
HELD_OUT = {
    "mse": "Mean squared error",
    "r2": "R²",
    "coverage": "Inside the 90% interval",
    "accuracy": "Accuracy",
    "macro_f1": "Macro F1",
    "label_accuracy": "Coded documents put in their class",
    "auc": "AUC",
    "log_loss": "Log loss",
    "average_precision": "Average precision",
    "perplexity": "Perplexity",
    "fitted_perplexity": "Perplexity of fitted tokens",
}
_BASELINES = {"mean_baseline_": "the mean", "ridge_": "ridge on tf-idf", "adamic_adar_": "Adamic-Adar"}
_BASELINES |= {"majority_": "the commonest class", "logistic_": "logistic on tf-idf"}
OF_THE_FIT = {
    "npmi": "Coherence (NPMI)",
    "diversity": "Diversity",
    "nmi": "NMI with the labels",
    "overlapping_f1": "F1 with the labels",
}


def show_start(name: str, data: str) -> None:
    console.print(Text.assemble(("mmreg ", "bold cyan"), plain(name, "bold"), "\n", plain(data), "\n"))


def show_result(result: Result, directions: dict[str, str]) -> None:
    heading("Data")
    facts(result.facts)
    if "topics" in result.tables:
        show_topics(cast(TopicModel, result.model), result.tables["topics"])
    if "changes" in result.tables:
        _show_changes(result.tables["changes"], len(result.tables["unfit"]))
    if "roles" in result.tables:
        _show_roles(result.tables["roles"])
        _show_bridges_and_labels(result.tables)
    if "classes" in result.tables:
        _show_classes(result.tables["classes"])
    show_covariates(result.tables)
    if "folds" in result.tables:
        _show_held_out(result)
    _show_fit(result)
    if result.model.reached_:
        _show_regularizers(result.model.reached_)
    show_warnings(result.warnings)
    names = ", ".join(path.name for path in files.written(result))
    show_places({"Folder": shown_path(result.folder), "Files": names} | directions)


def shown_path(path: Path) -> str:
    return os.path.relpath(path) if path.absolute().is_relative_to(Path.cwd()) else str(path)


def show_topics(model: TopicModel, topics: pd.DataFrame) -> None:
    shown = _first_rows("Topics", topics, "topics.csv")
    words = model.top_words(8)
    columns: dict[str, Any] = {"#": shown["topic"], "size": [f"{size:.1%}" for size in shown["size"]]}
    if "coef" in shown:
        mean = topics["coef"].mean()
        columns["coef"] = [plain(number(value), "green" if value >= mean else "red") for value in shown["coef"]]
    if "favors" in shown:
        columns["favors"] = shown["favors"]
    if "stability" in shown:
        columns["stability"] = [f"{value:.2f}" for value in shown["stability"]]
    # A default name isn't shown, since it only repeats some of the top words.
    defaults = model.names_by_words()
    columns["top words"] = [
        Text.assemble(plain("" if name == defaults[topic] else f"{name}: ", "bold"), plain(" ".join(words[topic])))
        for topic, name in zip(shown["topic"], shown["name"], strict=True)
    ]
    table(columns, words=["favors", "top words"])
    console.print("  Size is the share of all the counted words, with no prior in it.", style="dim")


def _show_changes(changes: pd.DataFrame, n_unfit: int) -> None:
    shown = _first_rows("What changed", changes[changes["change"] != "steady"], "changes.csv")
    if shown.empty:
        console.print("  No topic is new, and none grew, shrank or drifted.")
    else:
        columns: dict[str, Any] = {"#": shown["topic"], "topic": shown["name"], "change": shown["change"]}
        for title, name in {"before": "size_before", "now": "size"}.items():
            columns[title] = ["" if pd.isna(size) else f"{size:.1%}" for size in shown[name]]
        table(columns | {"rising words": shown["rising_words"]}, words=["topic", "change", "rising words"])
    console.print(f"  Documents that fit no topic: {n_unfit:,}.{' unfit.csv lists them.' * bool(n_unfit)}")


def _show_roles(roles: pd.DataFrame) -> None:
    shown = _first_rows("Roles", roles, "roles.csv")
    columns = {"name": shown["name"], "size": [f"{size:.1%}" for size in shown["size"]], "nodes": shown["nodes"]}
    table(columns | {"best connected": shown["best_connected"]}, words=["name", "best connected"])
    console.print("  Size is the mean share of a node, with the prior in it.", style="dim")


def _show_bridges_and_labels(tables: dict[str, pd.DataFrame]) -> None:
    names = tables["roles"].set_index("role")["name"]
    if len(bridges := tables["bridges"].head(_MOST_FINDINGS)):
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


def show_covariates(tables: dict[str, pd.DataFrame]) -> None:
    if "shares" in (tables := as_shown(tables)):
        _show_shares(tables["shares"][~tables["shares"]["column"].isin(findings.by_subject(tables, "trends"))])
    for title, found in list(findings.in_short(tables).items())[:_MOST_ROWS]:
        heading(title, f"the {_MOST_FINDINGS} largest of {len(found)}" * (len(found) > _MOST_FINDINGS))
        lines = [Text.assemble(plain(each.name, "bold"), " ", plain(each.predicate)) for each in found]
        for line in lines[:_MOST_FINDINGS] or [plain("No topic changes by more than chance.")]:
            console.print(Padding.indent(line, 2))
    if "effects" in tables:
        console.print(f"  Method: {tables['effects']['method'].iloc[0]}.", style="dim")


def _show_shares(shares: pd.DataFrame) -> None:
    for column, part in shares.groupby("column", sort=False):
        raised = part[part["differs"] & (part["difference"] > 0)].sort_values("difference", ascending=False)
        shown = _first_rows(f"Most raised topic by {column}", raised.drop_duplicates("group"), "shares.csv")
        if "tested on" in (method := part["method"].iloc[0]):
            console.print(f"  Method: {method}.", style="dim")
        if shown.empty:
            console.print("  No group's share of any topic differs by more than chance.")
            continue
        columns = {
            "group": shown["group"],
            "n": [f"{'only ' * (size < SMALL_GROUP)}{size:,}" for size in shown["size"]],
            "topic": shown["name"],
            "share": [f"{share:.1%}" for share in shown["share"]],
            "95% interval": [f"{low:.0%} to {high:.0%}" for low, high in shown[["lower", "upper"]].to_numpy()],
            "elsewhere": [f"{share:.1%}" for share in shown["share"] - shown["difference"]],
        }
        table(columns, words=["group", "topic"])


def _first_rows(title: str, rows: pd.DataFrame, file: str) -> pd.DataFrame:
    heading(title, f"the first {_MOST_ROWS} of {len(rows):,}; {file} has them all" if len(rows) > _MOST_ROWS else "")
    return rows.head(_MOST_ROWS)


def held_out_scores(result: Result) -> dict[str, dict[str, str]]:
    """The model's scores by measure, and then each baseline's."""
    if (folds := result.tables.get("folds")) is None:
        return {}

    def cell(name: str) -> str:
        if name not in folds:
            return ""
        return number(folds[name].mean()) + (f" ± {number(folds[name].std())}" if len(folds) > 1 else "")

    measures = [name for name in HELD_OUT if name in folds]
    baselines = {title: {name: cell(prefix + name) for name in measures} for prefix, title in _BASELINES.items()}
    scored = {title: cells for title, cells in baselines.items() if any(cells.values())}
    return {result.model.name: {name: cell(name) for name in measures}} | scored


def _show_held_out(result: Result) -> None:
    n_folds = len(result.tables["folds"])
    scores = held_out_scores(result)
    heading("Held out", "a fifth of the data" if n_folds == 1 else f"mean ± deviation over {n_folds} folds")
    own = scores.pop(result.model.name)
    columns: dict[str, Any] = {
        "": [HELD_OUT[name] for name in own],
        result.model.name: [plain(cell, "bold") for cell in own.values()],
    }
    table(columns | {title: cells.values() for title, cells in scores.items()}, words=[""])
    if n_coded := n_labels_held_out(result):
        console.print(f"  {n_coded:,} coded documents were held out.", style="dim")


def n_labels_held_out(result: Result) -> int:
    folds = result.tables.get("folds", pd.DataFrame())
    return int(folds["labels_held_out"].sum()) if "labels_held_out" in folds else 0


def _show_fit(result: Result) -> None:
    metrics = result.metrics
    lines = {title: number(metrics[name]) for name, title in OF_THE_FIT.items() if name in metrics}
    lines["Mean entropy"] = ", ".join(f"{bits:.2f} bits per {axis}" for axis, bits in result.model.entropy_.items())
    if "rhat" in metrics:
        lines["Log joint"] = f"R-hat {metrics['rhat']:.2f}, effective sample size {metrics['ess']:.0f}"
    heading("Fitted on all the data")
    facts(lines)


def _show_regularizers(reached: dict[str, dict[str, float]]) -> None:
    heading("Regularizers")
    figures = {
        title: [number(report[key]) if key in report else "" for report in reached.values()]
        for key, title in {"mean": "mean reached", "variance": "variance"}.items()
    }
    table({"": reached} | figures, words=[""])
