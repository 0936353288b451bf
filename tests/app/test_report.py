import html
import re
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

from mmreg import LDA, load
from mmreg.app.report.charts import finish, new_axes
from mmreg.evaluation.matching import STABLE

SLDA = "model=slda model.response_variance=0.5"
MARKUP = '<script>x("&")</script>'
VOID = {"meta", "br"}


class Page(HTMLParser):
    """Parses a report, and checks that it is well formed and inert."""

    def __init__(self, folder="out"):
        super().__init__()
        self.source, self.open, self.texts, self.rows = Path(folder, "report.html").read_text("utf-8"), [], {}, {}
        self.feed(self.source)
        assert not self.open
        assert not re.search(r"url\(|@import|\bnan\b|\binf\b", self.source, re.IGNORECASE)

    def handle_starttag(self, tag, attributes):
        assert tag not in {"script", "img", "link", "iframe", "a"}
        assert not any(name.startswith("on") or name in {"src", "href"} for name, _ in attributes)
        if tag not in VOID:
            self.open.append((tag, dict(attributes).get("id") or (self.part if self.open else None)))
        if tag == "tr":
            self.rows.setdefault(self.part, []).append([])
        if tag in {"td", "th"}:
            self.rows[self.part][-1].append("")

    def handle_endtag(self, tag):
        assert self.open.pop()[0] == tag

    def handle_data(self, data):
        if self.open:
            self.texts[self.part] = self.texts.get(self.part, "") + data
        if any(tag in {"td", "th"} for tag, _ in self.open):
            self.rows[self.part][-1][-1] += data

    @property
    def part(self):
        return self.open[-1][1]


def figure(cell):
    return float(re.search(r"-?[\d.]+", cell.replace("−", "-"))[0])


def test_the_page_shows_the_runs_own_figures(fit, reviews):
    run = fit(f"{SLDA} regularizer=[word,doc] model.n_chains=2 data.by=product")
    page, topics = Page(), run.table("topics")
    assert "couldn't" not in run.out
    for (number, name, size, _, effect, _, coherence, stability), topic in zip(
        page.rows["topics"][1:], topics.itertuples(), strict=True
    ):
        assert (int(number), name.startswith(topic.name)) == (topic.topic, True)
        assert ("doesn't recur" in name) == (topic.stability < STABLE)
        shown = [figure(size) / 100, *map(figure, (effect, coherence, stability))]
        assert shown == pytest.approx([topic.size, topic.effect, topic.npmi, topic.stability], abs=0.0051)
        assert topic.distinctive_words in page.texts["examples"]
        best = run.table("documents")[f"share: {topic.name}"].idxmax()
        assert reviews["text"][best][:200] in page.texts["examples"]
    errors = [run.metrics[name] for name in ("mse", "mean_baseline_mse", "ridge_mse")]
    assert [figure(cell) for cell in page.rows["scores"][1][1:]] == pytest.approx(errors, rel=0.01)
    shares = run.table("shares").pivot(index="name", columns="group", values="share").loc[topics["name"]]
    shown = [[figure(cell) / 100 for cell in row[1:]] for row in page.rows["shares-1"][1:]]
    assert shown == pytest.approx(shares.to_numpy(), abs=0.00051)
    assert Path("out/shares.png").read_bytes().startswith(b"\x89PNG")
    assert [row[0] for row in page.rows["fit"][1:]] == ["word", "doc"]
    assert "40 documents hidden" in page.texts["predictions"]
    assert load("out/model.npz").ambiguous_words().most["word"][0] == page.rows["words"][1][0]
    total, checked = 0, 0
    for label, amount in page.rows["explanations"]:
        if label == "Prediction":
            assert figure(amount) == pytest.approx(total, abs=0.04)
            total, checked = 0, checked + 1
        else:
            total += figure(amount)
    assert checked == 2
    assert str(Path.cwd()) not in page.source


def test_markup_stays_text_and_renaming_rewrites_the_report(fit, mmreg, reviews):
    column = "<i>shop"
    reviews.assign(
        id=MARKUP,
        text=MARKUP + " 电池 " + reviews["text"],
        label=np.where(reviews["label"] > 3, MARKUP, "<b>bad"),
        **{column: np.where(reviews.index % 2, MARKUP, "=$\\frac$ 电池")},
    ).to_csv("reviews.csv", index=False)
    run = fit(f"""{SLDA} 'data.by=["{column}"]' 'tracking.run_name="</title><script>"' tracking.enabled=false""")
    before, picture = Page(), Path("out/shares.png").read_bytes()
    assert f"{MARKUP} 电池" in before.texts["examples"]
    assert f"Document {MARKUP} · label " in before.texts["examples"]
    assert before.rows["shares-1"][0][1].startswith(MARKUP)
    assert [row[0] for row in before.rows["predictions"][1:]] == ["Truly <b>bad", f"Truly {MARKUP}"]
    assert "prediction" in mmreg("task=explain load=out text=battery", "other").out

    old, new = run.table("topics").set_index("topic")["name"][0], f'</bdi>{MARKUP}<bdi data-topic="1">\\1 $^$'
    Path("names.yaml").write_text(f"0: '{new}'")
    assert "report.html, shares.png" in mmreg("task=rename load=out names=names.yaml", "other").out
    after = Page()
    assert after.texts == {part: text.replace(old, new) for part, text in before.texts.items()} != before.texts
    assert Path("out/shares.png").read_bytes() != picture
    mmreg(f"task=rename load=out 'names={{0: {old}}}'", "other")
    assert html.unescape(Page().source) == html.unescape(before.source)
    assert Path("out/shares.png").read_bytes() == picture


def test_renaming_leaves_another_models_report_alone(fit, mmreg, reviews):
    fit("evaluation.folds=0")
    before = Page().source
    LDA(2, n_sweeps=5).fit(reviews["text"]).save("out/model.npz")
    assert "report.html" not in mmreg("task=rename load=out 'names={0: mine}'", "other").out
    assert Page().source == before


def test_a_failed_report_is_a_warning_and_leaves_no_stale_page(fit, monkeypatch):
    fit("evaluation.folds=0 data.by=product")
    monkeypatch.setattr("mmreg.app.report.documents.describe", lambda result, corpus: 1 / 0)
    run = fit("evaluation.folds=0")
    assert "Warning: report.html couldn't be written (ZeroDivisionError" in run.out
    kept = {"model.npz", "metrics.json", "config.yaml", "topics.csv", "topic_words.csv", "documents.csv"}
    assert {path.name for path in run.folder.iterdir()} == kept


@pytest.mark.parametrize(
    ("line", "change"),
    [
        (f"{SLDA} model.n_components=1 data.by=product", {}),
        (f"{SLDA} model.n_sweeps=1", {"label": 3}),
        (f"{SLDA} model.trace_every=0", {"label": np.r_[np.nan, np.linspace(-1e9, 1e9, 199)]}),
        (f"{SLDA} data.by=id model.n_chains=2 data.where='id == one'", {"id": ["one", *range(199)]}),
        ("", {"text": "word"}),
    ],
    ids=["one topic", "constant target", "vast target", "one document", "one word"],
)
def test_odd_fits_get_a_report(fit, reviews, line, change):
    reviews.assign(**change).to_csv("reviews.csv", index=False)
    run = fit(line)
    assert not re.search("couldn't|deprecated|layout|encountered", run.out)
    assert len(Page().rows["topics"]) == 1 + len(run.table("topics"))


def test_counts_show_their_words_as_examples(mmreg):
    io.mmwrite("counts.mtx", sparse.coo_array(np.kron(np.eye(2, dtype=int), [[3, 2, 1]] * 10)))
    Path("counts.vocab").write_text("red\ngreen\nblue\ncat\ndog\nhen\n")
    mmreg("data.path=counts.mtx model.n_components=2 model.n_sweeps=30 evaluation.folds=0")
    assert all(words in Page().texts["examples"] for words in ("red, green, blue", "cat, dog, hen"))


def test_the_page_is_bounded_however_many_topics_groups_and_words(fit, reviews):
    reviews.assign(text=reviews["text"] + " battery" * 300, shop=[f"s{n % 40}" for n in range(200)]).to_csv(
        "reviews.csv", index=False
    )
    fit("model.n_components=300 model.n_sweeps=2 model.kernel=dense evaluation.folds=0 data.by=shop")
    page = Page()
    assert len(page.rows["topics"]) == 1 + 50
    assert [cell.split("n =")[0].strip() for cell in page.rows["shares-1"][0][1:]] == [f"s{n}" for n in range(12)]
    assert "12 of 40 groups" in page.texts["shares-1"]
    assert len(page.source) < 400_000


@pytest.mark.parametrize("n_roles", [1, 3, 25])
def test_a_network_gets_its_blocks_and_memberships(mmreg, n_roles):
    pairs = np.random.default_rng(0).integers(300, size=(900, 2))
    pd.DataFrame(pairs).map("<script>{}".format).to_csv("edges.csv", header=["source", "target"], index=False)
    run = mmreg(f"model=sparse_mmsb data.path=edges.csv model.n_components={n_roles} model.n_sweeps=20")
    page, order = Page(), run.table("roles")["role"][:20]
    blocks = run.table("blocks").iloc[:, 1:].to_numpy()[np.ix_(order, order)]
    shown = [[figure(cell) / 100 for cell in row[1:]] for row in page.rows["blocks"][1:]]
    assert shown == pytest.approx(blocks, abs=0.00051)
    assert 100 < page.texts["memberships"].count("<script>") <= 150


@pytest.mark.parametrize("values", [[0, 0], [3, 3], [-1e-9, 2e-9], [-2.41e6, -2.4e6], [0, 4500], [np.nan], [0, 1e300]])
def test_ticks_are_distinct(values):
    with new_axes() as axes:
        axes.plot(values)
        axes.set_xticks([])
        labels = re.findall(r">([^<]+)</text>", finish(axes, "title", "").drawing)
    assert 2 <= len(set(labels)) == len(labels) <= 7


def test_a_charts_label_stays_text(fit, reviews):
    target = "<b>$\\frac$ 电池"
    reviews.assign(**{target: np.linspace(0, 1, len(reviews))}).to_csv("reviews.csv", index=False)
    run = fit(f"""{SLDA} 'data.target="{target}"' tracking.enabled=false""")
    page = Page()
    assert f"true {target}" in page.texts["predictions"]
    assert len(re.findall(r"M ([\d.]+ [\d.]+) L \1 ", page.source)) == 40  # a dot for each held-out document
    assert "Glyph" not in run.out
