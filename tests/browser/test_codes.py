"""Coding the random sample in the page, and the percentages that the saved file leads to."""

import pandas as pd
import pytest
from selenium.webdriver import Keys

from mmreg.app.datasets import checked
from mmreg.data.demo import generate_reviews
from mmreg.data.readers import CorpusFile

CODES = 'battery: battery life\nscreen: the display\n"=<i>odd": <script>alert(1)</script>\n'
HOSTILE = '=1+1 <img src=x onerror="document.title=1"> "é", '
RUN = (
    "preset=codebook regularizer.labels.codebook=codes.yaml regularizer.neighbors.encoder=null data.path=to_tally.csv "
    "model.n_components=5 model.n_sweeps=12 model.n_jobs=1 data.to_check=5 data.by=product data.checked=round.csv"
)


@pytest.fixture(scope="module")
def report(mmreg, folder):
    reviews = generate_reviews(120)
    reviews.assign(text=HOSTILE + reviews["text"]).to_csv(folder / "to_tally.csv", index=False)
    (folder / "codes.yaml").write_text(CODES)
    corpus = CorpusFile(path=str(folder / "to_tally.csv")).read()
    sheet = checked.sheet(corpus, checked.keys_of(corpus), range(120), {}).sort_values("key").head(30)
    sheet["codes"] = [";".join(code for code in ("battery", "screen") if code in text) or "none" for text in sheet.text]
    sheet.to_csv(folder / "round.csv", index=False)
    return mmreg(RUN, "tallied")


def test_the_views_fit_and_are_accessible(reader, report):
    reader.load(report, "#check", reader.own_width)
    reader.run("document.getElementById('codes').classList.add('current')")
    assert not reader.scrolls_sideways()
    assert not reader.faults("#codes, #check")
    assert not reader.run("return document.querySelector('main img')")


def test_the_percentages_go_to_a_slide(reader, report):
    reader.open(report, "#codes")
    shown = reader.texts("#codes tbody tr:first-child td")[:2]
    saved = pd.read_csv(reader.download("#codes-csv", "codes.csv"))
    assert list(saved) == ["Code", "Share", "95% from", "95% to"]
    assert saved["Share"][0] == shown[0]
    assert "'=<i>odd" in saved["Code"].tolist()
    assert f"{shown[0]} ({shown[1]})" in reader.download("#codes-svg", "codes.svg").read_text("utf-8")


def test_the_saved_file_has_the_ticked_codes_and_the_earlier_round(reader, report, folder):
    reader.open(report, "#check")
    assert reader.texts("#check-text")[0].startswith(HOSTILE)
    assert reader.texts("#check-codes label:has(:checked)") == []
    reader.click("[value='screen']")
    reader.click("[value='battery']")
    reader.press(Keys.ENTER)
    reader.click("[value='screen']")
    reader.click("#check-none")
    reader.click("#check-next")
    reader.click("#check-next")
    reader.click("[value^='=']")
    reader.load(report, "#check")
    assert reader.texts("#check-place") == ["Text 3 of 5"]
    assert reader.texts("#check-progress") == ["3 of 5 coded. You passed over 1, starting with text 3."]
    saved = reader.download("#save-check", "to_check.csv")

    cells = pd.read_csv(saved, dtype=str, na_filter=False)
    assert cells["codebook"].tolist() == pd.read_csv(report.parent / "to_check.csv")["codebook"].tolist()
    assert cells["codes"][:5].tolist() == ["battery;screen", "none", "", "'=<i>odd", ""]
    assert cells["text"].str.startswith(f"'{HOSTILE}").all()
    corpus = CorpusFile(path=str(folder / "to_tally.csv")).read()
    answers = checked.CheckedFiles(corpus, checked.keys_of(corpus), ()).read([str(saved)])
    assert len(answers) == 33
    assert answers[corpus.ids.index(cells["id"][3])].codes == "=<i>odd"
