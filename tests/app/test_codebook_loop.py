"""preset=codebook: to_check.csv goes out, comes back with a person's codes, and gives percentages."""

import csv
import shutil
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from mmreg import load
from mmreg.app import files
from mmreg.app.datasets import checked, codebook_stamps
from mmreg.data.readers import CorpusFile
from mmreg.errors import InputError, MmregWarning

RUN = (
    "preset=codebook regularizer.labels.codebook=codes.yaml regularizer.neighbors.encoder=null data.path=answers.csv "
    "model.n_components=5 model.n_sweeps=12 model.n_jobs=1 data.to_check=40"
)
WORDS = {"price": "price cost expensive", "Qualität": "broken seam torn", "speed": "late slow delivery"}
OTHER_WORDS = ["shop", "order", "monday", "blue", "jacket", "friend", "window", "garden", "café", "parcel"]


@pytest.fixture(autouse=True)
def answers(workplace):
    rng = np.random.default_rng(0)
    rows = []
    for number in range(1, 241):
        codes = [code for code, rate in zip(WORDS, [0.4, 0.25, 0.1], strict=True) if rng.random() < rate]
        text = " ".join([*rng.choice(OTHER_WORDS, 4), *(WORDS[code] for code in codes)])
        weight = 3 if "price" in codes else 1
        rows.append((f"{number:04}", f"={text}", ";".join(codes) or "none", "ab"[number % 2], weight, number % 6))
    table = pd.DataFrame(rows, columns=["id", "text", "truth", "region", "wt", "day"])
    table.loc[0, "region"] = "tiny"
    table.to_csv("answers.csv", index=False)
    Path("codes.yaml").write_text(yaml.safe_dump(WORDS))
    return table.set_index("id")


def code(sheet, answers, path, skip=()):
    codes = answers.loc[sheet["id"], "truth"].to_numpy()
    sheet.assign(codes=np.where(sheet.index.isin(skip), "", codes)).to_csv(path, index=False)


def overall(run):
    table = run.table("label_shares")
    return table[table["column"].isna()].set_index("label")


def said(run):
    return " ".join((run.out + run.err).split())


def test_rounds_add_up_to_one_answer_and_the_coded_file_is_never_replaced(mmreg, answers):
    first = mmreg(RUN)
    sheet = first.cells("to_check")
    assert list(sheet) == ["id", "text", "codes", "key", "codebook"]
    assert len(sheet) == 40
    assert (sheet["codes"] == "").all()
    assert sheet["text"].str.startswith("'=").all()
    assert (first.folder / "to_check.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    assert overall(first)["lower"].isna().all()
    assert "To get intervals" in said(first)
    assert not set(first.cells("to_code")["id"]) & set(sheet["id"])

    code(sheet, answers, "out/to_check.csv", skip=[5, 38, 39])
    coded = Path("out/to_check.csv").read_bytes()
    second = mmreg(f"{RUN} data.checked=out/to_check.csv")
    assert Path("out/to_check.csv").read_bytes() == coded
    assert (second.metrics["coded_at_random"], second.metrics["passed_over"]) == (37, 1)
    assert "to_check_2.csv" in said(second)
    n_without = (pd.read_csv("out/to_check.csv")["codes"] == "none").sum()
    for place in (said(second), (second.folder / "report.html").read_text("utf-8")):
        assert f"No code applied to {n_without} of the 37 texts" in place
    grown = second.cells("to_check_2")
    assert grown["id"][:3].tolist() == sheet["id"][[5, 38, 39]].tolist()
    assert (grown["codes"] != "").sum() == 37

    code(grown, answers, "second.csv")
    code(second.cells("to_code").head(15), answers, "hard.csv")
    files_and_more = "'data.checked=[out/to_check.csv,second.csv,hard.csv]' data.survey_weights=wt"
    third = mmreg(f"{RUN} {files_and_more} 'data.by=[region,day]' data.formula=wt data.cross_fit=0", "third")
    assert third.metrics["coded_at_random"] + third.metrics["coded_otherwise"] == 92
    assert third.metrics["coded_otherwise"] >= 12
    shares = overall(third)
    for name in WORDS:
        truth = np.average(answers["truth"].str.contains(name), weights=answers["wt"])
        assert shares.loc[name, "lower"] <= truth <= shares.loc[name, "upper"]
    assert set(third.table("label_shares")["group"].dropna()) == {"a", "b", "tiny", *"012345"}
    page = (third.folder / "report.html").read_text()
    for place in (page, said(third)):
        assert f"{shares.loc['price', 'share']:.1%}" in place
    assert str(Path.cwd()) not in page
    assert "The commonest codes</h2>" in page
    assert "The largest topics</h2>" not in page
    assert 'href="#themes"' not in page
    assert 'href="#tables"' not in page
    assert not (third.folder / "tree.csv").exists()
    assert not any(name.startswith("level_") for name in third.table("documents"))
    topics = third.table("topics").set_index("name")
    assert set(topics.index[topics["note"].notna()]) == {f"words on {name}" for name in WORDS}
    assert "The codes' words</h2>" in page
    assert "not counting the groups'" in said(third)
    assert "not counting the groups'" not in said(second)
    assert not (third.folder / "classes.csv").exists()
    assert not set(third.table("topics")["name"]) & set(WORDS)
    assert "words on" not in said(third)
    for name in ("shares", "effects"):
        assert set(third.table(name)["topic"]) == {3, 4}

    edited = mmreg("task=edit load=third 'edits=[{ban: [window]}]'", "edited")
    assert edited.metrics["coded_at_random"] == third.metrics["coded_at_random"]
    answers[:60].assign(text=answers["text"][:60] + " garden").to_csv("later.csv")
    later = mmreg("task=update load=third data.path=later.csv", "later")
    assert later.metrics["coded_at_random"] == 0
    assert overall(later)["lower"].isna().all()
    taught = load("third/model.npz").predict_label_proba(answers["text"])
    pd.testing.assert_frame_equal(load("later/model.npz").predict_label_proba(answers["text"]), taught, atol=0.01)


@pytest.mark.pictures
def test_python_gives_the_runs_figures_and_takes_no_uncoded_sample(mmreg, answers):
    sheet = mmreg(RUN).cells("to_check")
    code(sheet, answers, "coded.csv")
    run = mmreg(f"{RUN} data.checked=coded.csv data.by=region report.texts=false", "shared")
    page = (run.folder / "report.html").read_text()
    assert "How common each code is" in page
    assert not any(secret in page for secret in [sheet["key"][0], answers["text"].iloc[7], "tiny"])

    assert "Refitting" not in said(run)
    assert not (run.folder / "shares.csv").exists()
    price = overall(run).loc["price"]
    figure = f"{price['share']:.1%} ({100 * price['lower']:.1f} to {100 * price['upper']:.1f})"
    assert figure in (run.folder / "label_shares.svg").read_text("utf-8")

    model = load("shared/model.npz")
    rows = answers.index.get_indexer(sheet["id"])
    found = model.label_shares(sample=rows).set_index("label")
    pd.testing.assert_frame_equal(found, overall(run).loc[found.index, found.columns])
    by_region = model.label_shares(sample=rows, by=answers["region"])
    assert by_region.groupby("group")["size"].first().to_dict() == {"a": 120, "b": 119, "tiny": 1}
    assert model.documents_to_check(30)["row"][:10].tolist() == model.documents_to_check(10)["row"].tolist()
    with pytest.warns(MmregWarning, match="documents_to_check"):
        assert model.label_shares()["lower"].isna().all()
    with pytest.raises(InputError, match="weren't coded"):
        model.label_shares(sample=range(100))
    with pytest.raises(InputError, match="positions"):
        model.label_shares(sample=[-1, 3])
    with pytest.raises(InputError, match="at least 0"):
        model.label_shares(sample=rows, weights=-answers["wt"])

    filtered = mmreg(f"{RUN} data.checked=coded.csv 'data.where=region == a'", "filtered")
    assert filtered.metrics["coded_at_random"] == (answers.loc[sheet["id"], "region"] == "a").sum()


def test_texts_that_were_coded_before_a_code_was_added_must_be_looked_through(mmreg, answers):
    Path("fewer.yaml").write_text(yaml.safe_dump({name: WORDS[name] for name in ("Qualität", "speed")}))
    with_fewer = f"{RUN} regularizer.labels.codebook=fewer.yaml"
    without_price = answers.assign(truth=answers["truth"].str.replace("price;", "").replace("price", "none"))
    code(mmreg(with_fewer).cells("to_check"), without_price, "first.csv")
    assert "40 newly coded rows has 'price'" in said(mmreg(f"{RUN} data.checked=first.csv", "no", status=1))

    sheet = mmreg(f"{with_fewer} data.checked=first.csv", "second").cells("to_check")
    half_right = sheet["codes"].where(sheet["codes"] != "", answers.loc[sheet["id"], "truth"].to_numpy())
    sheet.assign(codes=half_right).to_csv("second.csv", index=False)
    assert "40 rows from earlier rounds has 'price'" in said(mmreg(f"{RUN} data.checked=second.csv", "no", status=1))

    code(sheet, answers, "second.csv")
    price = overall(mmreg(f"{RUN} data.checked=second.csv", "third")).loc["price"]
    assert price["lower"] <= answers["truth"].str.contains("price").mean() <= price["upper"]


@pytest.mark.parametrize(
    ("codes", "used", "named"),
    [("cba", "", None), ("abcd", "d", None), ("abcd", "a", "'d'."), ("abde", "ad", "'b', 'e'."), ("ab", "ab", None)],
)
def test_only_an_unused_code_that_may_be_new_is_doubted(codes, used, named):
    batch = codebook_stamps.Batch("coded.csv", codebook_stamps.stamp(list("abc")))
    with pytest.raises(InputError, match=f"rows has {named}") if named else nullcontext():
        codebook_stamps.refuse_if_codes_are_newer(batch, 9, set(used), list(codes))


def test_the_sample_goes_on_when_ids_are_named_after_the_first_round(mmreg, answers):
    answers.rename_axis("Respondent ID").to_csv("answers.csv")
    first = mmreg(RUN)
    assert "data.id=Respondent ID" in said(first)
    sheet = first.cells("to_check")
    code(sheet.assign(id=sheet["id"].str.zfill(4)), answers, "coded.csv", skip=range(30, 40))
    second = mmreg(f"{RUN} data.checked=coded.csv 'data.id=Respondent ID'", "second")
    assert (second.metrics["coded_at_random"], second.metrics["passed_over"]) == (30, 0)
    assert second.cells("to_check")["id"][:10].tolist() == sheet["id"][30:].str.zfill(4).tolist()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{RUN} data.checked=typo.csv", "the row of typo.csv with the id '0007'"),
        (f"{RUN} data.margin=3", "0.03"),
        (f"{RUN} data.survey_weights=region", "region"),
        ("data.path=answers.csv data.checked=typo.csv", "preset=codebook"),
        ("preset=codebook data.path=answers.csv", "regularizer.labels.codebook"),
    ],
)
def test_what_is_wrong_is_refused_before_the_fit(mmreg, line, message):
    Path("typo.csv").write_text("id,codes\n0003,none\n0007,prise\n0009,price\n")
    run = mmreg(line, status=1)
    assert message in said(run)
    assert not (run.folder / "model.npz").exists()


class TestReading:
    @pytest.fixture
    def sheet(self, answers):
        corpus = CorpusFile(path="answers.csv").read()
        files.write_table(checked.sheet(corpus, checked.keys_of(corpus), range(20), {}), Path("blank.csv"))
        return pd.read_csv("blank.csv", dtype=str).assign(codes=answers["truth"].to_numpy()[:20])

    def read(self, *paths, data="answers.csv"):
        corpus = CorpusFile(path=data).read()
        found = checked.CheckedFiles(corpus, checked.keys_of(corpus), ()).read(paths)
        return {corpus.ids[row]: answer.codes for row, answer in found.items()}

    @pytest.mark.parametrize("columns", [["id", "text", "codes", "key"], ["codes", "id"]])
    def test_as_spreadsheets_save_it(self, sheet, columns):
        wanted = dict(zip(sheet["id"], sheet["codes"], strict=True))
        saved = sheet.assign(id=sheet["id"].astype(float), notes="").sort_values("text")[[*columns, "notes"]]
        saved.to_csv("ansi.csv", sep=";", decimal=",", encoding="cp1252", index=False)
        saved.to_csv("european.csv", sep=";", decimal=",", encoding="utf-8-sig", index=False)
        saved.to_csv("bom.csv", encoding="utf-8-sig", quoting=csv.QUOTE_ALL, index=False)
        saved.to_csv("unicode.txt", sep="\t", encoding="utf-16", index=False)
        saved.to_excel("book.xlsx", index=False)
        for path in ("european.csv", "bom.csv", "book.xlsx"):
            assert self.read(path) == wanted
        in_ascii = saved.assign(codes=saved["codes"].str.replace("ä", "ae"), notes="Größe")
        for encoding in ("cp1252", "mac_roman", "gb18030"):
            in_ascii.to_csv("plain.csv", sep=";", decimal=",", encoding=encoding, index=False)
            assert self.read("plain.csv") == {name: codes.replace("ä", "ae") for name, codes in wanted.items()}
        for path in ("ansi.csv", "unicode.txt"):
            with pytest.raises(InputError, match="Save it as CSV UTF-8"):
                self.read(path)

    def test_after_the_data_was_sorted_and_its_ids_were_rounded_in_the_sheet(self, sheet, answers):
        sheet.assign(id="1.23457E+17").to_csv("coded.csv", index=False)
        answers[::-1].to_csv("reversed.csv")
        assert self.read("coded.csv", data="reversed.csv") == answers["truth"][:20].to_dict()

    def test_a_file_of_other_data_or_with_shifted_or_contradictory_rows_is_refused(self, sheet, answers):
        sheet.to_csv("coded.csv", index=False)
        answers.assign(text=answers["text"].to_numpy()[::-1]).to_csv("other.csv")
        with pytest.raises(InputError, match="made from other data"):
            self.read("coded.csv", data="other.csv")
        sheet.assign(text=sorted(sheet["text"])).to_csv("shifted.csv", index=False)
        with pytest.raises(InputError, match="only some of its columns sorted"):
            self.read("shifted.csv")
        sheet.assign(codes="speed").to_csv("again.csv", index=False)
        with pytest.raises(InputError, match="Keep one"):
            self.read("coded.csv", "again.csv")
        shutil.copy("answers.csv", "data.csv")
        with pytest.raises(InputError, match="needs the columns"):
            self.read("data.csv")


def test_the_report_names_no_folder_of_its_maker(mmreg):
    codebook = Path("codes.yaml").resolve()
    mmreg(f"{RUN} regularizer.labels.codebook={codebook}")
    assert str(codebook.parent) not in Path("out/report.html").read_text("utf-8")
