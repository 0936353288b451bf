"""Following a network's nodes and roles."""

from itertools import combinations

import pandas as pd
from browser.reader import PHONE


def test_a_nodes_name_leads_to_its_neighbors(reader, network, club):
    reader.open(network, "#bridges")
    name = reader.texts("#bridges tbody th")[0]
    reader.click("#bridges tbody th a")
    for _ in range(2):
        assert reader.texts("h2") == [name]
        assert reader.texts("#browser-head h3")[0].startswith(f"Its {club.degree(name)} neighbor")
        listed = reader.texts("#documents b")
        if club.degree(name) > 10:
            reader.activate("#pager .next")
            listed += reader.texts("#documents b")
        assert sorted(listed) == sorted(club[name])
        name = reader.texts("#documents b")[0]
        reader.click("#documents b a")
    reader.search("Member 33, of")
    assert reader.texts("#documents b") == ["Member 33, of Smith & Sons?"]


def test_the_drawings_names_are_legible_and_apart_on_a_phone(reader, network, club):
    reader.open(network, "#roles", PHONE)
    labels = reader.run("""
        return [...document.querySelectorAll(".node-names a")].map((label) => (
            {...label.getBoundingClientRect().toJSON(), size: parseFloat(getComputedStyle(label).fontSize)}
        ));
    """)
    assert len(labels) == 6
    assert min(label["size"] for label in labels) >= 12
    assert reader.texts(".network text") == []
    for one, other in combinations(labels, 2):
        assert one["right"] <= other["left"] or one["bottom"] <= other["top"]
    title = reader.one(".network title").get_property("textContent")
    reader.activate(".network a")
    assert reader.texts("h2") == [title]
    assert title in club


def test_a_role_has_one_count_and_examples(reader, network):
    nodes = pd.read_csv(network.with_name("nodes.csv"))
    for role, own in nodes.groupby("role"):
        reader.open(network)
        entry = f"#findings .effects li:has([href='#topic-{role}'])"
        assert reader.texts(f"{entry} > span") == [f"{len(own)} nodes"]
        assert reader.texts(f"{entry} small a") == own.nlargest(3, "degree")["id"].tolist()
        reader.click(f"{entry} a")
        assert reader.texts("#tally")[0].startswith(f"{len(own)} nodes")
        assert reader.texts("#topic-head dd")[-1] == str(len(own))


def test_known_labels_lead_to_their_roles_and_filter_the_nodes(reader, network):
    first = pd.read_csv(network.with_name("label_roles.csv")).iloc[0]
    reader.open(network, "#labels")
    assert reader.texts("#labels tbody th")[0] == first["label"]
    reader.click("#labels tbody a")
    reader.activate(f"[data-column=label] [value='{first['label']}']")
    assert reader.texts("#tally")[0].startswith(f"{round(first['recall'] * first['nodes'])} nodes")
