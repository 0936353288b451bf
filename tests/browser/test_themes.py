"""The first view: the tree, the map, a theme's texts, and what goes to a slide."""

import io
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread
from selenium.webdriver import ActionChains

from mmreg import load

FORMULA = "=1+1 <b>& a name so long that a slide must use smaller type for it"
ROWS = "#themes-tree tbody tr"


@pytest.fixture(scope="module")
def texts():
    """Three families of four topics, which share their family's words, and then six blanks."""
    random = np.random.default_rng(0)
    made = []
    for row in range(360):
        family, topic = "bcd"[row % 3], "fghj"[row // 3 % 4]
        own = [f"{family}a{topic}o{letter}" for letter in random.choice(list("klmnp"), 8)]
        shared = [f"{family}uru{letter}" for letter in random.choice(list("klmnp"), 3)]
        made.append(" ".join(own + shared))
    return [*made, *[""] * 6]


@pytest.fixture(scope="module")
def report(mmreg, folder, texts):
    pd.DataFrame({"id": range(len(texts)), "Message": texts}).to_csv(folder / "tickets.csv", index=False)
    settings = "regularizer.neighbors.encoder=null model.n_components=12 model.n_sweeps=30"
    path = mmreg(f"preset=themes {settings} data.path=tickets.csv", "themes")
    first = pd.read_csv(path.with_name("tree.csv"))["node"][0]
    mmreg(f"task=rename load=themes 'names={{{int(first)}: \"{FORMULA}\"}}'", "unused")
    return path


@pytest.fixture(scope="module")
def model(report):
    return load(report.with_name("model.npz"))


def shown_rows(reader):
    counts = [int(cell) for cell in reader.texts(f"{ROWS} td:nth-child(2)")]
    return list(zip(reader.texts(f"{ROWS} b"), counts, strict=True))


def rows_of(nodes):
    return list(zip(nodes["name"], nodes["documents"], strict=True))


def test_from_the_tree_down_to_the_texts_and_back(reader, report, model, texts):
    tree = model.topic_tree()
    top = tree[tree["level"] == 1]
    assigned = model.assign()["topic"]
    reader.open(report, width=reader.own_width)
    assert reader.texts("h2") == [f"{len(top)} themes in 366 documents"]
    assert shown_rows(reader) == [*rows_of(top), ("Fit no theme", assigned.isna().sum())]
    assert sum(n for _, n in shown_rows(reader)) == len(texts)
    assert any(name.startswith(FORMULA[:12]) for name in reader.texts("#themes-map text"))
    assert not reader.scrolls_sideways()

    reader.click(f"{ROWS} a")
    children = tree[tree["parent"] == top["node"].iloc[0]]
    assert reader.texts("h2") == [FORMULA]
    assert shown_rows(reader) == rows_of(children)
    assert reader.faults("#themes") == []

    reader.click(f"{ROWS} a")
    reader.click("#pager .next")
    reader.reload()
    assert reader.texts("#page")[0].startswith("Page 2 of")
    rows = [int(each) for each in reader.shown_ids()]
    assert set(assigned[rows]) == {children["node"].iloc[0]}
    assert reader.texts("#themes .text") == [texts[row] for row in rows]
    reader.back()
    assert shown_rows(reader) == rows_of(children)


def test_a_dot_of_the_map_tells_its_text_and_topic(reader, report, model, texts):
    reader.open(report)
    reader.wait_for(lambda: reader.texts("#themes-map text"))
    dot = """
        const svg = document.querySelector('#themes-map svg');
        const {x, y} = svg.querySelectorAll('path')[1].getPointAtLength(0).matrixTransform(svg.getScreenCTM());
        return [Math.round(x), Math.round(y)];
    """
    reader.run("document.querySelector('#themes-map').scrollIntoView()")
    actions = ActionChains(reader.driver, duration=0)
    actions.w3c_actions.pointer_action.move_to_location(*reader.run(dot))
    actions.perform()
    [name] = reader.texts("#themes-pointed a")
    text = reader.texts("#themes-pointed")[0].removeprefix(name)
    assert model.assign()["name"][texts.index(text)] == name


def test_the_table_and_the_pictures_go_to_a_slide(reader, report, model):
    def saved(button, name):
        return reader.download(button, name).read_bytes()

    tree = model.topic_tree()
    topics = tree[tree["level"] == 2]
    reader.open(report, "#themes?level=2")
    table = pd.read_csv(io.BytesIO(saved("#themes-csv", "themes.csv")))
    assert table.columns.tolist() == ["Theme", "Topic", "Documents", "Of all"]
    assert set(zip(table["Topic"][:-1], table["Documents"], strict=False)) == set(rows_of(topics))
    assert table["Of all"].tolist() == [f"{n / 366:.1%}" for n in table["Documents"]]
    assert f"'{FORMULA}" in table["Theme"].tolist()

    reader.run("addEventListener('copy', (event) => (window.copied = event.clipboardData.getData('text/plain')))")
    reader.click("#themes-copy")
    assert pd.read_csv(io.StringIO(reader.run("return window.copied")), sep="\t").equals(table)

    reader.click("#themes-levels a")
    assert FORMULA in ElementTree.fromstring(saved("#themes-svg", "themes.svg")).itertext()
    picture = imread(io.BytesIO(saved("#themes-map-png", "map.png")))
    assert picture.shape[:2] == (1440, 2560)
    assert picture.std() > 0.02


def test_a_theme_is_renamed_on_its_page_and_the_saved_file_runs(reader, report, model, mmreg, folder):
    tree = model.topic_tree()
    top = tree[tree["level"] == 1]
    node = int(top["node"].iloc[1])
    reader.open(report, f"#themes?node={node}", width=reader.own_width)
    reader.click("#themes-edit summary")
    reader.fill("#themes-name input", FORMULA)
    assert "Each needs a name of its own" in reader.texts("#themes-name-problem")[0]
    reader.click("#themes .undo")
    assert reader.texts("h2") == [top["name"].iloc[1]]
    reader.one("#themes-name input").send_keys("Cards")
    assert reader.texts("h2") == ["Cards"]
    assert reader.faults("#themes") == []
    reader.reload()
    reader.click("#themes-path a")
    assert shown_rows(reader)[1] == ("Cards", top["documents"].iloc[1])
    assert not reader.texts("#themes-edit summary")

    (folder / "named.yaml").write_text(reader.run("return document.getElementById('edit-file').value"))
    edited = mmreg("task=edit load=themes edits=named.yaml", f"named_themes_{reader.own_width}")
    assert pd.read_csv(edited.with_name("tree.csv"), index_col="node")["name"][node] == "Cards"
