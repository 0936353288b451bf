from pathlib import Path

import networkx
import pytest

from mmreg.estimator.storage import load

SPARSE = "model=sparse_mmsb regularizer=node model.n_components=2 model.n_sweeps=60"


@pytest.fixture
def cliques():
    ids = ["007", "=A1", *(f"n{number}" for number in range(2, 16))]
    edges = networkx.barbell_graph(8, 0).edges
    Path("edges.tsv").write_text("".join(f"{ids[a]}\t{ids[b]}\n" for a, b in edges))
    Path("labels.tsv").write_text("".join(f"{node}\t{'ab'[number // 8]}\n" for number, node in enumerate(ids)))
    return ids


def test_the_karate_club_is_the_default(mmreg):
    run = mmreg(SPARSE)
    assert "karate" in run.out
    assert {"auc", "average_precision", "adamic_adar_auc", "node_entropy", "nmi"} < {*run.metrics}
    assert run.table("nodes")["id"].tolist() == list(range(34))


def test_nodes_keep_their_ids_and_links_are_predicted(mmreg, cliques):
    run = mmreg(f"{SPARSE} data.path=edges.tsv data.labels=labels.tsv evaluation.folds=3")
    assert run.cells("nodes")["id"].tolist() == ["007", "'=A1", *cliques[2:]]
    assert run.metrics["nmi"] == pytest.approx(1)
    assert run.metrics["auc"] > 0.9
    assert len(run.table("folds")) == 3
    edges_in_blocks = 57 * run.table("blocks", index_col=0).to_numpy()
    assert edges_in_blocks.ravel() == pytest.approx([28, 1, 1, 28])  # one edge joins the cliques

    Path("pairs.csv").write_text("source,target\n007,n2\n007,stranger\n007,n15\n")
    scored = mmreg("task=predict load=out data.path=pairs.csv batch_size=2", "new").table("predictions")
    expected = load("out/model.npz").score_pairs([("007", "n2"), ("007", "n15")])
    assert scored["score"].tolist() == pytest.approx([expected[0], float("nan"), expected[1]], nan_ok=True)


def test_overlapping_labels_get_the_overlapping_score(mmreg, cliques):
    with open("labels.tsv", "a") as labels:
        labels.write("n7\tb\n")
    found = mmreg(f"{SPARSE} data.path=edges.tsv data.labels=labels.tsv").metrics
    assert found["overlapping_f1"] > 0.9
    assert "nmi" not in found


def test_a_node_with_no_links_has_no_role(mmreg, cliques):
    with open("labels.tsv", "a") as labels:
        labels.write("hermit\ta\n")
    run = mmreg(f"{SPARSE} data.path=edges.tsv data.labels=labels.tsv evaluation.folds=0")
    roles = run.cells("nodes").set_index("id")["role"]
    assert (roles["hermit"], set(roles.drop("hermit"))) == ("", {"0", "1"})
    assert run.table("roles")["nodes"].tolist() == run.table("label_roles")["nodes"].tolist() == [8, 8]
    page = Path("out/report.html").read_text()
    assert "but for 1 node with no links" in page
    assert '["hermit","",[],' in page
