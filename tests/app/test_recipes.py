"""A model is used as it was made, wherever it is loaded from."""

import shutil
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import mmwrite
from sklearn.datasets import dump_svmlight_file

from mmreg import LDA, Neighbors
from mmreg.app.pyfunc import _load_pyfunc
from mmreg.estimator.storage import load

ONCE = "evaluation.folds=0"
CONSENT = "'data.where=consent == given'"


@pytest.fixture
def survey(reviews):
    """The columns that the defaults would read, `text` and `id`, are the wrong ones."""
    table = pd.DataFrame({"respondent": [f"person-{row}" for row in range(80)], "body": reviews["text"][:80]})
    table = table.assign(id=range(80), text="battery battery", consent=["given", "refused"] * 40)
    table.to_csv("reviews.csv", index=False)
    return table


def bytes_in(path):
    with ZipFile(path) as archive:
        return b"".join(map(archive.read, archive.namelist()))


def run_of(outcome):
    return "runs:/" + outcome.out.partition("runs:/")[2][:32]


@pytest.mark.parametrize("seed", range(2))
def test_every_task_reads_as_the_fit_did_from_every_place(fit, mmreg, survey, seed):
    random = np.random.default_rng(seed)
    delimiter = random.choice([";", "|"])
    survey.sample(frac=1, random_state=seed).to_csv("reviews.csv", index=False, sep=delimiter)
    cut = f"data.passage_words={random.integers(8, 14)}" if seed else ""
    reading = f"data.text=body data.id=respondent 'data.delimiter={delimiter}' {cut}"
    tracking = f"tracking.enabled={'false' if seed else 'true'}"
    fitted = fit(f"{ONCE} {reading} {CONSENT} {tracking}")
    rows = fitted.cells("documents")[["id", "tokens"]]
    expected = mmreg(f"task=predict load=out data.path=reviews.csv {reading}", "typed").cells("predictions")
    assert len(expected) > len(rows)

    shutil.copy("out/model.npz", "copy.npz")
    Path("config.yaml").write_text("data: {path: /elsewhere.csv, text: text}")
    for place in ["copy.npz", "out" if seed else run_of(fitted)]:
        given = f"load={place} data.path=reviews.csv"
        assert mmreg(f"task=predict {given}", "next").cells("predictions").equals(expected)
        assert "person-" in mmreg(f"task=top_documents topic=0 {given}", None).out
        for task in ("edit edits=[{merge:[0,1]}]", f"update {ONCE}"):
            assert mmreg(f"task={task} {given}", "next").cells("documents")[["id", "tokens"]].equals(rows)
            assert load("next/model.npz").recipe_ == load("out/model.npz").recipe_
    assert "Set data.path" in mmreg("task=edit edits=[{drop:0}] load=copy.npz", "next", status=1).err


def test_what_is_typed_wins_and_a_decoy_never_stands_in(fit, mmreg, survey):
    fit(f"{ONCE} data.text=body data.id=respondent {CONSENT}")
    scored = mmreg("task=predict load=out data.path=reviews.csv data.text=text data.id=id", "new").table("predictions")
    assert (scored["id"].tolist(), set(scored["tokens"])) == (list(range(80)), {2})
    assert (
        len(mmreg(f"task=update load=out data.path=reviews.csv data.where=null {ONCE}", "new").table("documents")) == 80
    )
    survey.drop(columns="body").to_csv("new.csv")
    assert "no column 'body'" in mmreg("task=predict load=out data.path=new.csv", "new", status=1).err

    logged = _load_pyfunc("out/model.npz")
    assert logged.predict(survey).equals(logged.predict(survey["body"].tolist()))
    with pytest.raises(ValueError, match="column named body"):
        logged.predict(survey.drop(columns="body"))


def test_a_file_of_another_kind_or_with_the_usual_columns_is_read_by_the_defaults(fit, mmreg, survey):
    survey[["respondent", "body"]].to_csv("reviews.csv", index=False, header=True, sep="|", encoding="utf-16")
    tokens = fit(f"{ONCE} data.text=body data.id=respondent 'data.delimiter=|' data.encoding=utf-16").table("documents")
    survey[["body"]].set_axis(["text"], axis=1).to_csv("new.tsv", index=False, sep="\t")
    run = mmreg("task=predict load=out data.path=new.tsv", "new")
    assert run.table("predictions")["tokens"].equals(tokens["tokens"])
    assert "lacks the model's column 'body'" in run.out


def test_an_update_needs_vectors_if_the_fit_had_them(fit, mmreg, reviews):
    np.save("secret-project.npy", np.eye(4)[reviews["product"].factorize()[0]])
    fit(f"{ONCE} regularizer=neighbors regularizer.neighbors.check_order=false data.embeddings=secret-project.npy")
    for secret in ("secret-project", "generated-0001", str(Path.cwd())):
        assert secret.encode() not in bytes_in("out/model.npz")
    update = f"task=update load=out data.path=reviews.csv {ONCE}"
    assert "Set data.embeddings for the new documents" in mmreg(update, "new", status=1).err
    mmreg(f"{update} data.embeddings=secret-project.npy", "new")
    assert list(load("new/model.npz").fitted_regularizers()["neighbors"].indexes_) == ["embeddings"]


def test_a_model_from_python_goes_without_its_vectors_only_when_told_to(mmreg, reviews):
    vectors = np.eye(4)[reviews["product"].factorize()[0]]
    model = LDA(4, n_sweeps=20, regularizers=[Neighbors(check_order=False)]).fit(reviews["text"], embeddings=vectors)
    with pytest.raises(ValueError, match="fitted with embeddings"):
        model.update(reviews["text"])
    with pytest.raises(ValueError, match="fitted with embeddings"):
        model.drop_topics(0, reviews["text"])
    assert model.update(reviews["text"], embeddings=None).given_inputs_ == []
    model.save("model.npz")
    update = f"task=update load=model.npz data.path=reviews.csv {ONCE}"
    assert "Set data.embeddings" in mmreg(update, status=1).err
    mmreg(f"{update} data.embeddings=null")
    assert list(load("out/model.npz").fitted_regularizers()["neighbors"].indexes_) == ["words"]


@pytest.mark.parametrize("settings", [f"{CONSENT} report.texts=false", "'data.where=id != given'"])
def test_a_private_filter_stays_out_of_the_model_but_is_never_dropped(fit, mmreg, survey, settings):
    n_rows = len(fit(f"{ONCE} data.text=body {settings}").table("documents"))
    assert b"= given" not in bytes_in("out/model.npz")
    update = f"task=update data.path=reviews.csv {ONCE}"
    assert len(mmreg(f"{update} load=out", "new").table("documents")) == n_rows
    shutil.copy("out/model.npz", "copy.npz")
    assert "Set data.where" in mmreg(f"{update} load=copy.npz", "new", status=1).err


COUNTS = sparse.csr_matrix(np.random.default_rng(0).poisson(3 * np.tile(np.eye(3), (10, 4))))
COUNT_FILES = ["x.npz", "x.mtx", "x.uci", "x.ldac", "one.svm", "zero.svm"]


@pytest.fixture
def count_files():
    sparse.save_npz("x.npz", COUNTS)
    mmwrite("x.mtx", COUNTS)
    entries = COUNTS.tocoo()
    lines = [f"{row + 1} {word + 1} {n}" for row, word, n in zip(entries.row, entries.col, entries.data, strict=True)]
    Path("x.uci").write_text("\n".join(["30", "12", str(entries.nnz), *lines]))
    pairs = [[f"{word}:{n}" for word, n in zip(row.indices, row.data, strict=True)] for row in COUNTS]
    Path("x.ldac").write_text("".join(f"{len(row)} {' '.join(row)}\n" for row in pairs))
    dump_svmlight_file(COUNTS, np.ones(30), "one.svm", zero_based=False)
    dump_svmlight_file(COUNTS, np.ones(30), "zero.svm")


@pytest.mark.usefixtures("count_files")
@pytest.mark.parametrize("origin", ["python", "x.npz", "zero.svm"])
def test_numbered_words_keep_their_columns_in_every_format(mmreg, origin):
    if origin == "python":
        LDA(3, n_sweeps=30).fit(COUNTS).save("model.npz")
    else:
        mmreg(f"model.n_components=3 model.n_sweeps=30 {ONCE} data.path={origin}")
        shutil.copy("out/model.npz", "model.npz")
    model = load("model.npz")
    expected = model.transform(COUNTS)[:, model.topic_order_]
    for name in COUNT_FILES:
        line = f"task=predict load=model.npz data.path={name}"
        if (origin, name) == ("x.npz", "zero.svm"):
            assert "zero_based=true" in mmreg(line, "new", status=1).err
            line += " data.zero_based=true"
        np.testing.assert_allclose(
            mmreg(line, "new").table("predictions").filter(like="share: "), expected, err_msg=name
        )
    mmreg(f"task=update load=model.npz data.path=x.mtx {ONCE}", "later")
    assert list(load("later/model.npz").vocabulary_) == list(model.vocabulary_)


@pytest.mark.usefixtures("count_files")
def test_named_and_numbered_words_meet_only_where_that_is_plain(mmreg):
    model = LDA(3, n_sweeps=30).fit(COUNTS, vocabulary=list("abcdefghijkl"))
    model.save("named.npz")
    scored = mmreg("task=predict load=named.npz data.path=x.npz").table("predictions")
    assert scored["topic"].tolist() == model.transform(COUNTS).argmax(axis=1).tolist()
    assert "Set data.vocabulary" in mmreg("task=predict load=named.npz data.path=x.ldac", status=1).err
    LDA(3, n_sweeps=30).fit(COUNTS).save("numbered.npz")
    Path("unclear.svm").write_text("1 3:2 5:1\n")
    assert "from 0 or from 1" in mmreg("task=predict load=numbered.npz data.path=unclear.svm", status=1).err
