import gzip

import networkx as nx
import pytest

from mmreg.data.readers import GraphFile
from mmreg.errors import InputError, MmregWarning


def read(folder, content, name="g.txt", **options):
    (folder / name).write_bytes(gzip.compress(content.encode()) if name.endswith(".gz") else content.encode())
    return GraphFile(path=folder / name, **options).read()


def edges(graph):
    listed = zip(graph.sources, graph.targets, graph.weights, strict=True)
    return {(graph.nodes[source], graph.nodes[target]): weight for source, target, weight in listed}


@pytest.mark.parametrize(
    "content",
    [
        "1\t2\n2\t3\n1\t3",
        "\ufeff#from,to\r\n% note\r\n\r\n1  2 # note\r\n 2\t3\r\n#4 5\r\n1 3\r\n",
        "1\t2\n2\t3\n1 3\n",
        "a,b\n1, 2\n,\n2,3\n1,3\n",
        'My network\n\n;Target;Source;Type\n0;2;1;x\n1;"3";2;x\n2;3;1;x\n',
        "1 2 {}\n2 3 {'weight': 1, 'kind': 'a b'}\n1 3 {}\n",
        "1 2 1.0\n2 3\n1 3 1\n",
    ],
)
def test_edge_lists_as_people_have_them(tmp_path, content):
    graph = read(tmp_path, content, "g.txt.gz")
    assert edges(graph) == {("1", "2"): 1, ("2", "3"): 1, ("1", "3"): 1}
    assert not graph.directed


def test_ids_stay_as_written(tmp_path):
    huge = "9" * 30
    graph = read(tmp_path, f'007,7\nNA,C#\n"Lee, Ann",{huge}\n')
    assert graph.nodes == ["007", "7", "NA", "C#", "Lee, Ann", huge]
    with pytest.warns(MmregWarning, match="'1' and '1.0' look alike"):
        read(tmp_path, "1,2\n2,1.0\n")


@pytest.mark.parametrize(
    ("content", "message", "options", "expected"),
    [
        ("a,b\nc,d\n", "header=true or header=false", {"header": True}, {("c", "d"): 1}),
        ("a,b\nc,d\n", "header=true or header=false", {"header": False}, {("a", "b"): 1, ("c", "d"): 1}),
        ("1 2 0.5\n", "line 1: the weight '0.5'.*weight=null", {"weight": None}, {("1", "2"): 1}),
        ("1;2;1.000\n", "the weight '1.000'", {"weight": None}, {("1", "2"): 1}),
        ("1 2 1700000000\n", "weight=null", {"weight": None}, {("1", "2"): 1}),
        ("from,to,value,n\n1,2,-1,4\n", "the weight '-1'", {"weight": "n"}, {("1", "2"): 4}),
        ("1,2\n#x,2\n", "comments=false", {"comments": False}, {("1", "2"): 1, ("2", "#x"): 1}),
        ("1:2\n", "Set delimiter", {"delimiter": ":"}, {("1", "2"): 1}),
        ("1 2 2 2 2\n", "format=adjlist", {"format": "adjlist"}, {("1", "2"): 4}),
    ],
)
def test_a_refusal_names_the_setting_that_settles_it(tmp_path, content, message, options, expected):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)
    assert edges(read(tmp_path, content, **options)) == expected


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("g.txt", "# note\n1 2\n\n3\n", "line 4: an edge needs two nodes"),
        ("g.txt", "source,target\n", "no edge"),
        ("g.txt", "target,weight\na,1\n", "two columns of nodes"),
        ("g.txt", "", "empty"),
        ("g.gml", "graph [ node [", "as gml"),
        ("g.graphml", "<graphml", "as graphml"),
        ("g.net", "*Vertices 99999999999\n*Edges\n1 2\n", "claims 99,999,999,999 vertices"),
        ("g.net", "*Vertices 2\n*Edges\n1 3\n", "line 3"),
    ],
)
def test_broken_files(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content, name)


def test_labels_may_overlap_be_absent_or_add_isolated_nodes(tmp_path):
    labels = tmp_path / "labels.tsv"
    labels.write_text("node\tgroup\n1\tred\n1\tdark blue\n1\tred\n9\tred\n")
    graph = read(tmp_path, "1 2\n2 1\n", labels=labels)
    assert (graph.nodes, graph.labels) == (["1", "2", "9"], [("red", "dark blue"), (), ("red",)])
    assert (graph.summary.edges, graph.summary.both_ways, graph.summary.isolated) == (1, 1, 1)
    with pytest.raises(InputError, match="names none of the graph's nodes"):
        read(tmp_path, "5 6\n", labels=labels)
    labels.write_text("person,team\nAnn,red\n")
    with pytest.raises(InputError, match="'person' seems to be a header"):
        read(tmp_path, "Ann Bo\n", labels=labels)


@pytest.mark.parametrize(
    ("name", "write"), [("g.gml", nx.write_gml), ("g.graphml.gz", nx.write_graphml), ("g.net", nx.write_pajek)]
)
def test_files_that_networkx_writes(tmp_path, name, write):
    network = nx.MultiDiGraph([("a", "é b", {"weight": 2}), ("a", "é b"), ("é b", "a")])
    network.add_node("alone")
    write(network, tmp_path / name)
    graph = GraphFile(path=tmp_path / name).read()
    assert (graph.nodes, edges(graph)) == (["a", "é b", "alone"], {("a", "é b"): 3, ("é b", "a"): 1})
    assert edges(GraphFile(path=tmp_path / name, directed=False, weight=None).read()) == {("a", "é b"): 2}


def test_gml_with_unannounced_repeats_and_labels_in_an_attribute(tmp_path):
    content = "graph [ node [ id 4 club 1 ] node [ id 5 ] edge [ source 4 target 5 ] edge [ source 4 target 5 ] ]"
    graph = read(tmp_path, content, "g.gml", labels="club")
    assert (edges(graph), graph.labels, graph.summary.repeats) == ({("4", "5"): 2}, [("1",), ()], 1)
    with pytest.raises(InputError, match="They have: club"):
        read(tmp_path, content, "g.gml", labels="team")


def test_pajek_with_shared_names_and_both_kinds_of_line(tmp_path):
    graph = read(tmp_path, '*Vertices 3\n1 "x"\n2 "x"\n*Arcs\n1 2 4\n*Edgeslist\n2 3\n', "g.net", labels="label")
    assert edges(graph) == {("1", "2"): 4, ("2", "3"): 1, ("3", "2"): 1}
    assert graph.labels == [("x",), ("x",), ()]
