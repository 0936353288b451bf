"""What is asked of a stored model or run: once by the release that stored it, and again by the tests.

The questions use documented names only, so that every release can answer them.
"""

import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import clone

import mmreg
from mmreg.app.cli import main

STORED_FOLDER = "/stored"
"""Stands for the working folder in a stored config.yaml, whose paths are absolute."""

COMMANDS = {
    "predict": "task=predict load=run data.path=new.csv data.text=body",
    "edit": "task=edit load=run edits=edits.yaml",
    "replay_edits": "task=edit load=run edits=edited/config.yaml",
    "update": "task=update load=run data.path=later.csv data.where=null n_new_components=1",
    "update_edited": "task=update load=edited data.path=later.csv data.where=null",
    "predict_linked": "task=predict load=linked data.path=new.csv data.text=body data.id=id data.links=new_links.tsv",
}

TABLES = ("topics", "documents", "predictions", "shares", "changes", "folds")
ROWS_KEPT = 4
"""Of a table with a row for each document. More would only make the answers larger."""


def gini(counts):
    """A user's own statistic, which a pickle refers to by name."""
    shares = counts / counts.sum()
    return 1 - (shares**2).sum()


def square(count):
    return count**2


def gini_of_squares(total, size):
    return 1 - total / size**2


GINI_AS_SUM = mmreg.Sum(each=square, finish=gini_of_squares)


def word_counts(reviews):
    words = ["battery", "charge", "sound", "noise", "grip", "screen", "shape", "quality", "the", "and", "was", "is"]
    return pd.DataFrame({word: reviews["body"].str.lower().str.count(word) for word in words})


def documents(case, reviews):
    return word_counts(reviews) if case == "counts" else reviews["body"].tolist()


def inputs(case, reviews):
    if case == "neighbors_vectors":
        return {"embeddings": reviews[["x", "y", "z"]].to_numpy()}
    if case == "dmr":
        return {"covariates": reviews[["product", "day"]]}
    if case == "labels" and "code" in reviews:
        return {"labels": reviews["code"].tolist()}
    return {}


def target(case, reviews):
    columns = {"slda": "label", "slda_updated": "label", "words_and_topics": "label", "slda_classes": "product"}
    return reviews[columns[case]].tolist() if case in columns else None


def plain(value):
    """The value as JSON holds it."""
    if isinstance(value, pd.DataFrame):
        return {str(name): plain(column) for name, column in value.items()}
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic | pd.Series | pd.Index):
        return plain(value.tolist())
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return None if np.isnan(value) else float(f"{value:.8g}")
    if hasattr(value, "get_params"):
        return {"class": type(value).__name__} | plain(value.get_params(deep=False))
    return value.__name__ if callable(value) else value


def load(case, path):
    functions = {"product_gini.statistic": gini} if case == "regularized" else {}
    return mmreg.load(path, functions=functions)


def topics(model):
    return {
        "names": model.topic_names_,
        "top_words": model.top_words(3),
        "sizes": model.topic_sizes_,
        "alpha": model.alpha_,
        "n_words": len(model.vocabulary_),
        "first_documents": model.doc_topics_[:2],
    }


def ask_graph(model):
    return {
        "nodes": model.nodes_,
        "memberships": model.memberships_[:ROWS_KEPT],
        "blocks": model.blocks_,
        "score_pairs": model.score_pairs([("n0", "n1"), ("n0", "n11"), ("n7", "n9")]),
    }


def ask_labels(model, texts):
    return {
        "doc_labels": model.doc_labels_[-ROWS_KEPT:],
        "doc_label_proba": model.doc_label_proba_[-ROWS_KEPT:],
        "predict_labels": model.predict_labels(texts),
        "predict_label_proba": model.predict_label_proba(texts),
    }


def ask_topic_model(case, model, folder):
    new = pd.read_csv(folder / "new.csv")
    X = documents(case, new)
    answers = topics(model)
    answers["vocabulary"] = " ".join(model.vocabulary_)
    answers["gamma"] = model.gamma_
    answers["last_log_joint"] = list(model.trace_["log_joint"])[-1]
    answers["transform"] = model.transform(X, **inputs(case, new))
    if target(case, new):
        answers["predict"] = model.predict(X)
    if case == "slda":
        answers["predict_interval"] = model.predict_interval(X, level=0.5)
        answers["stability"] = model.stability_
    if case == "slda_classes":
        answers["classes"] = model.classes_
        answers["predict_proba"] = model.predict_proba(X)
        answers["topic_effects"] = model.topic_effects(of_class="lamp")
    if case in ("slda", "slda_updated"):
        answers["topic_effects"] = model.topic_effects()
    if case == "dmr":
        answers["coef"] = model.coef_
    if case == "stems":
        answers["tokens"] = [model.tokenizer_.tokens(text) for text in X]
    if case.startswith("labels"):
        answers |= ask_labels(model, X)
    if case.startswith("edited"):
        answers["banned_in_some_topics"] = model.components_[:, list(model.vocabulary_).index("battery")]
        answers["banned_everywhere"] = model.count_words(["grip grip battery"]).sum()
    if case.endswith("updated"):
        answers["topic_changes"] = model.topic_changes()
        answers["unfit_documents"] = model.unfit_documents()
    return answers


def ask(case, model, folder):
    """What the model holds, and what it says of new inputs."""
    answers = ask_graph(model) if case.endswith("mmsb") else ask_topic_model(case, model, folder)
    if not case.startswith("own_sum"):  # loaded without its statistic, it has a stand-in for the regularizer
        answers["settings"] = clone(model)
    return plain(answers | {"entropy": model.entropy_, "reached": model.reached_})


def carry_on(case, model, folder):
    """What the model becomes in a merge, in an edit that samples again, and in an update."""
    was_updated = case.endswith("updated")
    training = pd.read_csv(folder / ("later.csv" if was_updated else "reviews.csv"))
    latest = pd.read_csv(folder / "latest.csv")
    X = documents(case, training)
    last_two = [len(model.topic_names_) - 2, len(model.topic_names_) - 1]
    results = {}
    if case != "words_and_topics":  # its merge needs the texts
        results["merge"] = model.merge_topics(last_two, name="last two")
    results["ban"] = model.ban_words(["sound"], X, topics=last_two[:1], **inputs(case, training))
    results["update"] = model.update(documents(case, latest), target(case, latest), **inputs(case, latest))
    answers = {step: topics(result) for step, result in results.items()}
    answers["update"]["topic_changes"] = results["update"].topic_changes()
    new = pd.read_csv(folder / "new.csv")["body"].tolist()
    for step, result in results.items():
        if target(case, latest):
            answers[step]["predict"] = result.predict(new)
        if case.startswith("labels"):
            answers[step]["predict_label_proba"] = result.predict_label_proba(new)
        if case.startswith("edited"):
            answers[step]["banned_in_some_topics"] = result.components_[:, list(result.vocabulary_).index("battery")]
            answers[step]["banned_everywhere"] = result.count_words(["grip grip battery"]).sum()
    return plain(answers)


def run_command(line, out=None):
    place = [f"hydra.run.dir={out}"] if out else []
    tracking = [] if "tracking." in line else ["tracking.enabled=false"]
    assert main([*shlex.split(line), *place, *tracking]) == 0


def read_run(folder):
    """The scores, the topics and the first rows of the tables that a run wrote."""
    tables = [folder / f"{name}.csv" for name in TABLES]
    answers = {path.name: pd.read_csv(path).head(ROWS_KEPT) for path in tables if path.exists()}
    if (folder / "metrics.json").exists():
        answers["metrics"] = json.loads((folder / "metrics.json").read_text())
    if (folder / "model.npz").exists():
        answers["model"] = topics(mmreg.load(folder / "model.npz"))
    assert answers, f"{folder} holds no result"
    return plain(answers)


def ask_logged_model(path, folder):
    import mlflow.pyfunc

    texts = pd.read_csv(folder / "new.csv")["body"].tolist()
    return plain(mlflow.pyfunc.load_model(str(path)).predict(texts))


def unpack_runs(folder, workplace):
    """Lays out the stored data and runs as if they had been made in `workplace`."""
    for path in [*folder.glob("*.?sv"), folder / "edits.yaml"]:
        shutil.copy(path, workplace)
    shutil.unpack_archive(folder / "runs.zip", workplace)
    for config in Path(workplace).glob("*/config.yaml"):
        config.write_text(config.read_text().replace(STORED_FOLDER, str(workplace)))
