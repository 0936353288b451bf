import html
import json
import re
import sys
from html.parser import HTMLParser
from pathlib import Path
from types import SimpleNamespace

import jinja2
import numpy as np
import pandas as pd
import pytest
from markupsafe import escape
from matplotlib.figure import Figure
from scipy import io, sparse

from mmreg import LDA, load
from mmreg.app.report import names, ticks, topic_map, views
from mmreg.app.report.charts import Chart
from mmreg.app.report.page import _templates
from mmreg.app.report.style import told_apart
from mmreg.app.report.view import View
from mmreg.app.tasks.checkpoints import Checkpoint
from mmreg.evaluation.matching import STABLE

SLDA = "model=slda model.response_variance=0.5"
MARKUP = '<script>x("&")</script>'
VOID = {"meta", "link", "input"}
PARTS = {"shares-1", "explanations", "regularizers", "ambiguous", "memberships", "blocks"}


@pytest.fixture(autouse=True)
def no_pictures_unless_marked(request, monkeypatch):
    """Drawing them takes longer than a short fit."""
    if not request.node.get_closest_marker("pictures"):
        monkeypatch.setattr("mmreg.app.files.PICTURED", ())


class Page(HTMLParser):
    """Parses a report into texts and table rows by view, and checks that it is well formed and fetches nothing."""

    def __init__(self, folder="out"):
        super().__init__()
        self.source = Path(folder, "report.html").read_text("utf-8")
        self.open = []
        self.texts = {}
        self.rows = {}
        self.scripts = []
        self.ids = []
        self.links = set()
        self.columns = {}
        self.feed(self.source)
        data, _ = self.scripts
        self.data = json.loads(data, parse_constant=pytest.fail)
        assert not self.open
        assert len(set(self.ids)) == len(self.ids)
        assert self.links <= {"data:,", *(f"#{name}" for name in self.ids)}
        markup = self.source.partition("<script")[0]
        assert not re.search(r"url\(|@import|\bnan\b|\binf\b", markup, re.IGNORECASE)

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        assert tag not in {"img", "iframe"}
        assert not any(name.startswith("on") or name == "src" for name in attributes)
        self.links |= {attributes["href"].partition("?")[0]} if "href" in attributes else set()
        self.ids += [attributes["id"]] if "id" in attributes else []
        if "data-column" in attributes:
            self.columns[attributes["data-column"]] = attributes["data-kind"]
        if tag not in VOID:
            is_part = tag == "section" or attributes.get("id") in PARTS
            self.open.append((tag, attributes["id"] if is_part else self.part if self.open else None))
        if tag == "tr":
            self.rows.setdefault(self.part, []).append([])
        if tag in {"td", "th"}:
            self.rows[self.part][-1].append("")

    def handle_endtag(self, tag):
        assert self.open.pop()[0] == tag

    def handle_data(self, data):
        if self.open and self.open[-1][0] == "script":
            self.scripts.append(data)
        elif self.open:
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
    page = Page()
    topics = run.table("topics")
    assert "couldn't" not in run.out
    for (name, documents, size, effect, mean, coherence, stability), topic in zip(
        page.rows["topics"][1:], topics.itertuples(), strict=True
    ):
        assert name.startswith(f"{topic.topic} {topic.name}")
        assert figure(documents) == topic.documents
        assert ("doesn't recur" in name) == (topic.stability < STABLE)
        shown = [figure(size) / 100, *map(figure, (effect, coherence, stability))]
        assert shown == pytest.approx([topic.size, topic.effect, topic.npmi, topic.stability], abs=0.0051)
        assert topic.distinctive_words in page.texts["examples"]
        shares = run.table("documents")[f"share: {topic.name}"]
        assert figure(mean) / 100 == pytest.approx(shares.mean(), abs=0.00051)
        assert f"Document {reviews['id'][shares.idxmax()]}" in page.texts["examples"]
    assert sorted(record[:2] for record in page.data["documents"]) == reviews[["id", "text"]].to_numpy().tolist()
    assert "holds all 200 documents" in page.texts["findings"]
    errors = [run.metrics[name] for name in ("mse", "mean_baseline_mse", "ridge_mse")]
    cells = " ".join(page.rows["scores"][1][1:])
    assert list(map(float, re.findall(r"[\d.]+", cells))) == pytest.approx(errors, rel=0.01)
    shares = run.table("shares").pivot(index="name", columns="group", values="share").loc[topics["name"]]
    shown = [[figure(cell) / 100 for cell in row[1:]] for row in page.rows["shares-1"][1:]]
    are_rough = [heading.endswith("few") for heading in page.rows["shares-1"][0][1:]]
    assert (np.abs(shown - shares.to_numpy()) < np.where(are_rough, 0.0051, 0.00051)).all()
    assert [row[0] for row in page.rows["regularizers"][1:]] == ["word", "doc"]
    assert "40 documents hidden" in page.texts["predictions"]
    assert load("out/model.npz").ambiguous_words().most["word"][0] == page.rows["ambiguous"][1][0]
    total = 0
    checked = 0
    for label, amount in page.rows["explanations"]:
        if label == "Prediction":
            assert figure(amount) == pytest.approx(total, abs=0.04)
            total = 0
            checked += 1
        elif label != "True label":
            total += figure(amount)
    assert checked == 2
    assert str(Path.cwd()) not in page.source


@pytest.mark.pictures
def test_markup_stays_text_and_renaming_rewrites_the_report(fit, mmreg, reviews):
    column = "<i>shop"
    reviews.assign(
        id=MARKUP,
        text=MARKUP + " 电池 " + reviews["text"],
        label=np.where(reviews["label"] > 3, MARKUP, "<b>bad"),
        **{column: np.where(reviews.index % 2, MARKUP, "=$\\frac$ 电池")},
    ).to_csv("reviews.csv", index=False)
    run = fit(f"""{SLDA} 'data.by=["{column}"]' 'tracking.run_name="</title><script>"' tracking.enabled=false""")
    before = Page()
    picture = Path("out/shares.png").read_bytes()
    assert picture.startswith(b"\x89PNG")
    assert before.data["documents"][0][1].startswith(f"{MARKUP} 电池")
    assert f"Document {MARKUP}" in before.texts["examples"]
    assert before.rows["shares-1"][0][1].startswith(MARKUP)
    assert {row[0] for row in before.rows["predictions"][1:]} == {"<b>bad", MARKUP}
    assert "prediction" in mmreg("task=explain load=out text=battery", "other").out

    old = run.table("topics").set_index("topic")["name"][0]
    new = f'</bdi>{MARKUP}<bdi data-topic="1">\\1 $^$'
    Path("names.yaml").write_text(f"0: '{new}'")
    updated = mmreg("task=rename load=out names=names.yaml", "other").out.partition("Updated")[2]
    assert {"report.html,", "shares.png,"} <= set(updated.split())
    after = Page()
    assert before.texts == {part: text.replace(new, old) for part, text in after.texts.items()} != after.texts
    assert Path("out/shares.png").read_bytes() != picture
    Path("names.yaml").write_text(json.dumps({0: old}))
    mmreg("task=rename load=out names=names.yaml", "other")
    assert html.unescape(Page().source) == html.unescape(before.source)
    assert Path("out/shares.png").read_bytes() == picture


def test_renaming_leaves_another_models_report_alone(fit, mmreg, reviews):
    fit("evaluation.folds=0")
    before = Page().source
    LDA(2, n_sweeps=5).fit(reviews["text"]).save("out/model.npz")
    assert "report.html" not in mmreg("task=rename load=out 'names={0: mine}'", "other").out
    assert Page().source == before


@pytest.mark.pictures
def test_a_failed_report_is_a_warning_and_leaves_no_stale_page(fit, monkeypatch):
    fit("evaluation.folds=0 data.by=product")
    monkeypatch.setattr("mmreg.app.report.views.topics.describe", lambda *_: 1 / 0)
    run = fit("evaluation.folds=0")
    assert "Warning: report.html couldn't be written (ZeroDivisionError" in run.out
    kept = {"model.npz", "metrics.json", "config.yaml", "topics.csv", "topic_words.csv", "documents.csv"}
    kept |= {"tree.csv", "tree.png", "tree.svg", "tree.pdf"}
    assert {path.name for path in run.folder.glob("[!.]*")} == kept


@pytest.mark.parametrize(
    ("line", "change"),
    [
        pytest.param(f"{SLDA} model.n_components=1 data.by=product", {}, marks=pytest.mark.pictures),
        (f"{SLDA} model.n_sweeps=1", {"label": 3}),
        (f"{SLDA} model.trace_every=0", {"label": np.r_[np.nan, np.linspace(-1e9, 1e9, 199)]}),
        pytest.param(
            f"{SLDA} data.by=id model.n_chains=2 data.where='id == one'",
            {"id": ["one", *range(199)]},
            marks=pytest.mark.pictures,
        ),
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


def test_the_size_is_capped_by_a_sample_that_has_every_topics_best(fit, reviews):
    texts = (reviews["text"] + " 电池<\n") * 20
    reviews.assign(text=texts, shop=[f"s{n % 50}" for n in range(200)]).to_csv("reviews.csv", index=False)
    run = fit("model.n_components=30 model.n_sweeps=2 evaluation.folds=0 data.by=shop report.megabytes=1")
    page = Page()
    documents = run.table("documents", index_col="id")
    held = [record[0] for record in page.data["documents"]]
    assert 980_000 < Path("out/report.html").stat().st_size <= 1_000_000
    assert f"a sample of {len(held)} of the 200 documents" in page.texts["findings"]
    best = documents.filter(like="share: ")
    assert best.loc[held].max().tolist() == best.max().tolist()
    assert "40 of 50 groups" in page.texts["shares-1"]
    assert "larger than report.megabytes=0.01" in fit("evaluation.folds=0 report.megabytes=0.01").out


def test_the_columns_to_filter_by(fit, reviews):
    more = {"email": reviews["id"] + "@example.org", "age": reviews.index % 40, "tags": ["a; b", "b"] * 100}
    reviews.assign(**more).to_csv("reviews.csv", index=False)
    fit("evaluation.folds=0 data.keep=age data.by=tags report.documents=50")
    page = Page()
    assert page.columns == {"label": "choice", "tags": "choice", "age": "number"}
    assert (len(page.data["documents"]), "example.org" in page.source) == (50, False)
    assert {str(record[4]) for record in page.data["documents"]} == {"[0, 1]", "1"}
    fit("evaluation.folds=0 report.columns=[Email]")
    assert list(Page().columns) == ["email"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("report.columns=[shop]", "report.columns"),
        ("report.megabytes=0", "report.megabytes must be a number above 0"),
        ("report.documents=0", "report.documents must be a whole number"),
        ("report.texts=false report.columns=[product]", "report.columns doesn't apply"),
        ("model=sparse_mmsb report.texts=false", "report.texts doesn't apply"),
    ],
)
def test_bad_settings_are_refused_before_the_fit(mmreg, line, message):
    run = mmreg(line, status=1)
    assert (message in run.err, "All the data" in run.out) == (True, False)


def test_texts_that_were_left_out_stay_out(fit, mmreg, reviews, monkeypatch):
    reviews.loc[:2, "text"] += " Quigley"
    reviews.to_csv("reviews.csv", index=False)
    write = Checkpoint.write
    monkeypatch.setattr(Checkpoint, "write", lambda checkpoint, _: write(checkpoint, Path("kept.npz")))
    fit(f"{SLDA} evaluation.folds=0 report.texts=false checkpoint_seconds=0")
    mmreg("task=resume load=kept.npz", "resumed")
    mmreg("task=update load=out data.path=reviews.csv evaluation.folds=0", "updated")
    for page in map(Page, ["out", "resumed", "updated"]):
        assert (page.data["documents"], "left out of this file" in page.texts["findings"]) == ([], True)
        assert not any(text[:40] in page.source for text in [*reviews["text"].map(escape), "generated-"])
        assert {"battery", "quigley"} & {word for word, *_ in page.data["words"]} == {"battery"}
    mmreg("task=edit load=out 'edits=[{merge: [0, 1]}]' report.texts=true", "edited")
    assert len(Page("edited").data["documents"]) == 200


def test_a_small_group_looks_uncertain_and_makes_no_headline(fit, reviews):
    is_few = reviews.index.isin(reviews.index[reviews["text"].str.contains("battery")][:10])
    reviews.loc[is_few, "text"] = ["battery " * n + "charge " * 2 * n for n in range(8, 18)]  # not copies
    reviews.assign(shop=np.where(is_few, "kiosk", "mall")).to_csv("reviews.csv", index=False)
    run = fit("evaluation.folds=0 data.by=shop")
    page = Page()
    assert page.rows["shares-1"][0][1:] == ["kiosk n = 10 few", "mall n = 190"]
    assert {(kiosk[0] == "~", mall[0] == "~") for _, kiosk, mall in page.rows["shares-1"][1:]} == {(True, False)}
    assert ("only 10" in run.out, "kiosk" in page.texts["findings"]) == (True, False)


def test_long_names_are_told_apart():
    groups = [f"{'North ' * 9}{end}" for end in ("A", "B", f"C {'South ' * 9}", "A ")] + ["short", "x" * 50]
    labels = told_apart(groups, 24)
    assert (len(set(labels)), labels[1][-1], labels[4]) == (6, "B", "short")
    assert "C South" in labels[2]
    assert max(map(len, labels)) <= 24 + len(" (1)")


def test_the_map_keeps_like_topics_together_and_none_on_another():
    families = np.arange(12) % 3
    words = np.kron(np.eye(3)[families], np.ones(20)) * np.random.default_rng(0).random((12, 60)) + 1e-3
    places = np.array(topic_map.describe(topic_map.overlaps(words / words.sum(axis=1, keepdims=True))).places)
    distances = np.linalg.norm(places[:, None] - places, axis=2)
    are_kin = families[:, None] == families
    assert np.count_nonzero(distances < 10) == 12
    assert distances[are_kin & (distances > 0)].mean() < 0.6 * distances[~are_kin].mean()


def test_renaming_changes_the_names_and_nothing_else():
    page = (
        '<p title="a">电池\r\n\u2028 a &amp; b <bdi data-topic="0">{0}</bdi>\n'
        "<b class=x data-topic='1'>{1}</b><bdi data-topic=\"0\">{0}</bdi>&lt;bdi data-topic=&#34;0&#34;&gt;a"
        """<script>'<bdi data-topic="0">a &amp; b</bdi>'</script>"""
    )
    before = page.format("a &amp; b", "two\nlines")
    assert names.renamed(before, {0: "a & b", 1: "two\nlines"}, {0: "<i>", 1: "\\1"}) == page.format("&lt;i&gt;", "\\1")
    assert names.renamed(before, {0: "a & b", 1: "other"}, {0: "x", 1: "y"}) is None
    assert names.renamed(before, {0: "a & b"}, {0: "x"}) is None
    assert names.renamed("<p>No names.</p>", {0: "a"}, {0: "x"}) is None


def test_the_log_joint_that_is_drawn_leaves_the_regularizers_out(fit):
    fit(f"{SLDA} regularizer=[word,doc] evaluation.folds=0")
    trace = load("out/model.npz").trace_
    readings = json.loads(re.search(r"""Log joint against sweep" data-readings='(.*?)'""", Page().source)[1])
    last = float(readings[-1][1].partition(": ")[2].replace(",", ""))
    assert last == pytest.approx(trace["model_log_joint"][-1], abs=1)
    assert last != pytest.approx(trace["log_joint"][-1], abs=1)


def test_a_run_that_was_too_short_is_still_told_of_after_two_merges(fit, mmreg):
    fit("evaluation.folds=0 model.n_components=4 model.n_sweeps=4")
    mmreg("task=edit load=out 'edits=[{merge: [0, 1]}]'", "once")
    mmreg("task=edit load=once 'edits=[{merge: [0, 1]}]'", "twice")
    told = Page("twice").texts["findings"]
    assert "The run before the edits was too short" in told
    assert "some topics may be chance" in told


def test_the_page_needs_no_matplotlib(fit, monkeypatch):
    for name in [name for name in sys.modules if name.partition(".")[0] == "matplotlib"]:
        monkeypatch.setitem(sys.modules, name, None)  # importing it now fails
    fit("evaluation.folds=0")
    assert "Log joint" in Page().texts["fit"]


def test_a_new_view_needs_only_its_module_its_template_and_its_name(fit, monkeypatch):
    module = SimpleNamespace(describe=lambda subject: View("Mine", {"n": subject.n_units}))
    template = jinja2.DictLoader({"views/mine.html": "<h2>{{ count(n, unit) }}</h2>"})
    monkeypatch.setitem(sys.modules, f"{views.__name__}.mine", module)
    monkeypatch.setattr(_templates(), "loader", jinja2.ChoiceLoader([_templates().loader, template]))
    monkeypatch.setattr(views, "NAMES", [*views.NAMES, "mine"])
    fit("evaluation.folds=0")
    page = Page()
    assert "200 documents" in page.texts["mine"]
    assert "#mine" in page.links


@pytest.mark.parametrize("n_roles", [1, 3, 25])
def test_a_network_gets_its_blocks_and_memberships(mmreg, n_roles):
    pairs = np.random.default_rng(0).integers(300, size=(900, 2))
    pd.DataFrame(pairs).map("<script>{}".format).to_csv("edges.csv", header=["source", "target"], index=False)
    run = mmreg(f"model=sparse_mmsb data.path=edges.csv model.n_components={n_roles} model.n_sweeps=20")
    page = Page()
    order = run.table("roles")["role"][:20]
    blocks = run.table("blocks").iloc[:, 1:].to_numpy()[np.ix_(order, order)]
    shown = [[figure(cell) / 100 for cell in row[1:]] for row in page.rows["blocks"][1:]]
    assert shown == pytest.approx(blocks, abs=0.00051)
    assert 100 < page.texts["memberships"].count("<script>") <= 150 + 6
    assert [row[0] for row in page.rows.get("bridges", [])[1:]] == run.table("bridges")["id"][:25].tolist()


def test_a_networks_labels_are_matched_to_its_roles(mmreg):
    run = mmreg("model=sparse_mmsb model.n_components=2 evaluation.folds=0")
    nodes = run.table("nodes")
    page = Page()
    commonest = nodes.groupby("labels")["role"].agg(lambda roles: f"role {roles.mode()[0]}")
    assert {label: role for label, role, *_ in page.rows["labels"][1:]} == commonest.to_dict()
    assert f"lie most between roles: {run.table('bridges')['id'][0]} (" in page.texts["findings"]
    assert "Known labels" in run.out


def tick_labels(xs, ys, **options):
    chart = Chart("title", "", **options)
    chart.line(xs, ys)
    shapes = chart.shapes()
    return list(shapes.x_labels.values()), list(shapes.y_labels.values())


def test_the_page_and_a_picture_show_the_same_chart():
    chart = Chart("title", "", y_ticks=ticks.percents, from_zero=True)
    chart.line([0, 1, 2, 3, 4], [0.1, 0.2, np.nan, 0.3, 0.4])
    shapes = chart.shapes()
    x_of = {label: x for x, label in shapes.x_labels.items()}
    y_of = {label: y for y, label in shapes.y_labels.items()}
    assert x_of["0"] < x_of["4"]
    assert y_of["40%"] < y_of["0%"]
    assert shapes.layers[0].pieces() == [
        [[x_of["0"], y_of["10%"]], [x_of["1"], y_of["20%"]]],
        [[x_of["3"], y_of["30%"]], [x_of["4"], y_of["40%"]]],
    ]
    axes = Figure().subplots()
    chart.draw(axes)
    np.testing.assert_array_equal(axes.lines[0].get_ydata(), [0.1, 0.2, np.nan, 0.3, 0.4])
    assert [label.get_text() for label in axes.get_yticklabels()] == list(y_of)
    assert axes.get_yticks() == pytest.approx([0, 0.1, 0.2, 0.3, 0.4])


def test_a_wide_band_is_cut_off_so_that_the_line_keeps_its_shape():
    chart = Chart("title", "", y_ticks=ticks.percents, from_zero=True)
    chart.band(np.arange(3), np.zeros(3), np.array([0.06, 0.12, 0.9]))
    chart.line(np.arange(3), [0.05, 0.1, 0.08])
    shapes = chart.shapes()
    assert list(shapes.y_labels.values())[-1] == "10%"
    assert shapes.layers[0].points[:, 1].min() == shapes.top


def test_long_labels_are_thinned_out():
    labels, _ = tick_labels([1e7, 7e7], [0, 1])
    assert labels == ["10,000,000", "30,000,000", "50,000,000", "70,000,000"]


@pytest.mark.parametrize("values", [[0, 0], [3, 3], [-1e-9, 2e-9], [-2.41e6, -2.4e6], [0, 4500], [0, 1e300]])
def test_ticks_are_distinct(values):
    _, labels = tick_labels([0, 1], values)
    assert 2 <= len(set(labels)) == len(labels) <= 7


@pytest.mark.parametrize(
    ("first", "last", "wanted"),
    [
        ("1651-03-01", "2021-01-01", ["1700", "1800", "1900", "2000"]),
        ("2022-02-10", "2023-12-01", ["Jul 2022", "Jan 2023", "Jul 2023"]),
        ("2024-02-27", "2024-03-01", ["27 Feb", "28 Feb", "29 Feb", "01 Mar"]),
        ("2024-02-27 09:20", "2024-02-27 12:10", ["10:00", "11:00", "12:00"]),
    ],
)
def test_dates_are_ticked_at_round_ones(first, last, wanted):
    assert tick_labels(ticks.seconds(pd.Series([first, last])), [0, 1], x_ticks=ticks.dates)[0] == wanted


def test_a_charts_label_stays_text(fit, reviews):
    target = "<b>$\\frac$ 电池"
    reviews.assign(**{target: np.linspace(0, 1, len(reviews))}).to_csv("reviews.csv", index=False)
    run = fit(f"""{SLDA} 'data.target="{target}"' tracking.enabled=false""")
    page = Page()
    assert f"true {target}" in page.texts["predictions"]
    assert page.source.rpartition("<script")[0].count("<circle") == 40  # a dot for each held-out document
    assert "Glyph" not in run.out
