"""Stores small models, runs and checkpoints with a release, and the answers that the release gives from them.

Run it once for each release, from tests/, with that release's code. A released folder's files must stay as they are.

    PYTHONPATH=<a checkout of the release> python -m stored.make_fixtures <the release's name>
"""

import contextlib
import json
import os
import pickle
import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from stored import questions
from stored.questions import COMMANDS, STORED_FOLDER, run_command

import mmreg
from mmreg.data.demo import generate_reviews

IS_FIRST_RELEASE = not hasattr(mmreg.LDA, "update")
"""The first release had no edits, updates, classes, stems, `labels`, `neighbors` or `dmr`."""

NOT_CARRIED_ON = {"own_sum", "own_sum_left_out", "regularized", "slda", "neighbors_links", "sparse_mmsb", "mmsb"}
"""Graphs can't be edited. The others would each compile a kernel, or need their groupings or links again."""

SMALL = "data.path=reviews.csv data.text=body model.n_components=4 model.n_sweeps=30 tokenizer.max_words=50"
SLDA_JOB = f"model=slda {SMALL} data.target=label"
EDITS = "- merge: [0, 1]\n  name: both\n- split: 2\n- ban: [grip]\n- rename: {3: last}\n"


def write_data(folder):
    rng = np.random.default_rng(0)
    for seed, (name, size) in enumerate({"reviews": 60, "later": 30, "latest": 30, "new": 3}.items()):
        reviews = generate_reviews(size, seed=seed).rename(columns={"text": "body"})
        reviews["id"] = [f"{name}{row}" for row in range(size)]
        reviews["product"] = rng.permutation(np.resize(["kettle", "lamp", "radio"], size))
        reviews["day"] = rng.integers(1, 100, size)
        mentions = questions.word_counts(reviews)[["battery", "sound", "grip"]].to_numpy()
        reviews[["x", "y", "z"]] = (mentions + rng.normal(0, 0.3, mentions.shape)).round(2)
        if name == "reviews":
            reviews["code"] = reviews["label"].head(12).gt(3).map({True: "good", False: "bad"})
        reviews.to_csv(folder / f"{name}.csv", index=False)
    if not IS_FIRST_RELEASE:
        (folder / "links.tsv").write_text("".join(f"reviews{row}\treviews{row + 3}\n" for row in range(57)))
        (folder / "new_links.tsv").write_text("new0\treviews7\nnew0\treviews41\nnew2\treviews12\n")
        (folder / "edits.yaml").write_text(EDITS)


def small(model_class, *regularizers, tokenizer=None, **settings):
    tokenizer = tokenizer or mmreg.Tokenizer(max_words=50, extra_stop_words=["really"])
    return model_class(n_components=4, n_sweeps=30, regularizers=list(regularizers), tokenizer=tokenizer, **settings)


def two_cliques():
    import networkx

    return networkx.relabel_nodes(networkx.barbell_graph(6, 0), lambda node: f"n{node}")


def fit_first_models(reviews):
    texts = reviews["body"].tolist()
    stars = reviews["label"].tolist()
    seeds = mmreg.Seeds({"power": ["battery"], "audio": ["sound"]})
    own = mmreg.Aggregate(questions.gini, over="product", target=0.5)
    regularized = small(mmreg.LDA, mmreg.WordEntropy(), mmreg.DocEntropy(), mmreg.Balance(), own)
    slda = small(mmreg.SLDA, mmreg.WordEntropy(), mmreg.DocEntropy(), n_chains=2)
    sparse_mmsb = mmreg.SparseMMSB(n_components=2, n_sweeps=30, regularizers=[mmreg.NodeEntropy()])
    own_sum = small(mmreg.LDA, mmreg.Aggregate(questions.GINI_AS_SUM, over="word")).fit(texts)
    own_sum.save("own_sum.npz")
    return {
        "own_sum": own_sum,
        "own_sum_left_out": mmreg.load("own_sum.npz"),
        "lda": small(mmreg.LDA).fit(texts),
        "regularized": regularized.fit(texts, groupings={"product": reviews["product"].tolist()}),
        "seeds": small(mmreg.LDA, seeds).fit(texts),
        "counts": mmreg.LDA(4, n_sweeps=30).fit(questions.word_counts(reviews)),
        "slda": slda.fit(texts, stars).rename_topics({1: "renamed"}),
        "words_and_topics": small(mmreg.WordsAndTopics).fit(texts, stars),
        "sparse_mmsb": sparse_mmsb.fit(two_cliques()),
        "mmsb": mmreg.MMSB(n_components=2, n_sweeps=30).fit(two_cliques()),
    }


def edit(texts):
    model = small(mmreg.LDA).fit(texts).merge_topics([0, 1], name="both").split_topic(2, texts)
    model = model.ban_words(["battery"], texts, topics=[0, 1]).ban_words(["grip"], texts)
    return model.rename_topics({1: "renamed"})


def fit_later_models(reviews, later):
    texts = reviews["body"].tolist()
    labels = small(mmreg.LDA, mmreg.Labels()).fit(texts, **questions.inputs("labels", reviews))
    slda = small(mmreg.SLDA).fit(texts, reviews["label"].tolist())
    stems = mmreg.Tokenizer(stem="english", phrases=True, max_words=80)
    dmr = small(mmreg.DMR, formula="product + bs(day, df=4)")
    vectors = questions.inputs("neighbors_vectors", reviews)
    later_texts = later["body"].tolist()
    return {
        "slda_classes": small(mmreg.SLDA).fit(texts, reviews["product"].tolist()),
        "slda_updated": slda.update(later_texts, later["label"].tolist()),
        "edited": edit(texts),
        "edited_updated": edit(texts).update(later_texts, past_weight=0.5),
        "updated": small(mmreg.LDA).fit(texts).update(later_texts, n_new_components=1),
        "labels": labels,
        "labels_updated": labels.update(later_texts),
        "neighbors_words": small(mmreg.LDA, mmreg.Neighbors()).fit(texts),
        "neighbors_vectors": small(mmreg.LDA, mmreg.Neighbors()).fit(texts, **vectors),
        "neighbors_links": mmreg.load("linked/model.npz"),
        "dmr": dmr.fit(texts, **questions.inputs("dmr", reviews)),
        "stems": small(mmreg.LDA, tokenizer=stems).fit(texts),
    }


def store_model(case, model, folder):
    """Stores the model in both forms, which must answer alike."""
    pickled = pickle.dumps(model, protocol=5)
    Path(f"models/{case}.pickle").write_bytes(pickled)
    model.save(f"models/{case}.npz")
    asked = {"answers": questions.ask}
    if not IS_FIRST_RELEASE and case not in NOT_CARRIED_ON:
        asked["carried_on"] = questions.carry_on
    answers = {}
    for kind, ask in asked.items():
        answers[kind] = ask(case, questions.load(case, f"models/{case}.npz"), folder)
        assert answers[kind] == ask(case, pickle.loads(pickled), folder), case
    return answers


def store_logged_model(folder):
    run_command(f"{SLDA_JOB} evaluation.folds=0 tracking.enabled=true", "tracked")
    (logged,) = [path.parent for path in Path("mlruns").rglob("MLmodel")]
    shutil.rmtree(logged / "wheels", ignore_errors=True)  # a whole copy of mmreg, which loading doesn't read
    description = logged / "MLmodel"
    description.write_text(description.read_text().replace(str(Path.cwd()), STORED_FOLDER))
    shutil.make_archive(folder / "logged_model", "zip", logged)
    return questions.ask_logged_model(logged, folder)


def with_relative_paths(config):
    return json.loads(json.dumps(config).replace(f"{Path.cwd()}/", ""))


def run_and_keep_checkpoint(line, name, n_folds, sweep):
    """Runs to the end, and keeps the checkpoint of one sweep of the fit that follows `n_folds` finished folds."""
    from mmreg.app.tasks.checkpoints import Checkpoint

    write = Checkpoint.write
    Path(name).mkdir()

    def keep_one(checkpoint, _):
        if len(checkpoint.folds) == n_folds and checkpoint.snapshot.get("chain0/sweep") == sweep:
            write(replace(checkpoint, config=with_relative_paths(checkpoint.config)), Path(name, "checkpoint.npz"))

    Checkpoint.write = keep_one
    run_command(f"{line} checkpoint_seconds=0", f"whole_{name}")
    Checkpoint.write = write
    return questions.read_run(Path(f"whole_{name}"))


def store_runs(folder):
    run_command(f"{SLDA_JOB} data.id=id data.by=product 'data.where=day > 3'", "run")
    run_command("task=edit load=run edits=edits.yaml", "edited")
    run_command(f"regularizer=neighbors {SMALL} data.id=id data.links=links.tsv evaluation.folds=0", "linked")
    commands = {}
    for name, line in COMMANDS.items():
        run_command(line, f"out_{name}")
        commands[name] = questions.read_run(Path(f"out_{name}"))
    folds = f"{SLDA_JOB} evaluation.folds=2"
    checkpoints = {
        "stopped_in_fold": run_and_keep_checkpoint(folds, "stopped_in_fold", n_folds=1, sweep=25),
        "stopped_after_trial": run_and_keep_checkpoint(folds, "stopped_after_trial", n_folds=2, sweep=17),
        "stopped_in_update": run_and_keep_checkpoint(COMMANDS["update"], "stopped_in_update", n_folds=0, sweep=25),
    }
    # One report is enough, and the pictures are large.
    shutil.copytree("run", "kept/run", ignore=shutil.ignore_patterns("*.png", "*.svg", "*.pdf", ".*"))
    for name in ["edited", "linked", *checkpoints]:
        Path("kept", name).mkdir()
        for path in [*Path(name).glob("*.npz"), *Path(name).glob("config.yaml")]:
            shutil.copy(path, Path("kept", name))
    for path in [*Path("kept").glob("*/config.yaml"), Path("kept/run/report.html")]:
        path.write_text(path.read_text().replace(str(Path.cwd()), STORED_FOLDER))
    shutil.make_archive(folder / "runs", "zip", "kept")
    return {"commands": commands, "checkpoints": checkpoints}


def write_answers(path, answers):
    """One line for each model or command."""
    lines = [f"{json.dumps(name)}: {json.dumps(answer)}" for name, answer in answers.items()]
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def store_everything(folder):
    write_data(folder)
    shutil.copytree(folder, ".", dirs_exist_ok=True)
    reviews = pd.read_csv("reviews.csv")
    models = fit_first_models(reviews)
    if not IS_FIRST_RELEASE:
        for kind, answers in store_runs(folder).items():
            write_answers(folder / f"{kind}.json", answers)
        models |= fit_later_models(reviews, pd.read_csv("later.csv"))
    Path("models").mkdir()
    write_answers(folder / "models.json", {case: store_model(case, model, folder) for case, model in models.items()})
    shutil.make_archive(folder / "models", "zip", "models")
    write_answers(folder / "logged_model.json", store_logged_model(folder))


if __name__ == "__main__":
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    release_folder = Path(__file__).resolve().with_name(sys.argv[1])
    release_folder.mkdir()
    with tempfile.TemporaryDirectory() as workplace, contextlib.chdir(workplace):
        store_everything(release_folder)
