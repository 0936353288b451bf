import gzip
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from scipy import io, sparse

from mmreg.data.readers import GraphFile
from mmreg.data.readers.edge_lists import listed_pairs
from mmreg.data.readers.node_tables import read_node_table
from mmreg.errors import InputError, MmregWarning

FILES = Path(__file__).parent / "files"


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
    with pytest.warns(MmregWarning, match="'aB' and 'ab' look alike"):
        assert read(tmp_path, "aB,2\n2,ab\n").nodes == ["aB", "2", "ab"]
    with pytest.warns(MmregWarning, match="'Bob.' and 'Bob' look alike"):
        read(tmp_path, "Bob.,2\n2,Bob\n")


def test_a_node_that_is_stored_in_two_ways_is_one(tmp_path):
    assert edges(read(tmp_path, "1,2.0\n2,é\ne\u0301,1.0\n")) == {("1", "2"): 1, ("2", "é"): 1, ("1", "é"): 1}


def test_labels_have_one_spelling(tmp_path):
    (tmp_path / "labels.tsv").write_text("1\tRed\n1\tRED\n2\tRed\n3\tNone\n")
    assert read(tmp_path, "1 2\n2 3\n", labels=tmp_path / "labels.tsv").labels == [("Red",), ("Red",), ("None",)]


def test_a_number_is_one_node_however_it_is_written(tmp_path):
    assert read(tmp_path, "1e+05 ２\n100000 3\n2 3.0\n").nodes == ["100000", "2", "3"]


def test_na_is_no_node_among_numbers(tmp_path):
    with pytest.raises(InputError, match="line 2: an edge needs two nodes"):
        read(tmp_path, "1 2\n2 NA\n")
    assert read(tmp_path, "DE ZA\nZA NA\n").nodes == ["DE", "ZA", "NA"]


def test_a_file_of_labels_finds_a_node_however_it_is_stored(tmp_path):
    (tmp_path / "labels.tsv").write_text("1.0\tred\ne\u0301\tblue\n", encoding="utf-8")
    assert read(tmp_path, "1 é\n", labels=tmp_path / "labels.tsv").labels == [("red",), ("blue",)]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("98,99\n1,2\n", [["98", "99"], ["1", "2"]]),
        ("new,other\nnew,ann\n", [["new", "other"], ["new", "ann"]]),
        ("ann,new\n1,2\n", [["ann", "new"], ["1", "2"]]),
        ("target,source\n1,2\n", [["2", "1"]]),
        ("user,friend\n1,2\n", [["1", "2"]]),
    ],
)
def test_a_first_pair_of_unknown_nodes_is_no_header(tmp_path, content, expected):
    (tmp_path / "a.csv").write_text(content)
    table = read_node_table(tmp_path / "a.csv", "utf-8", None, True, "auto")
    assert listed_pairs(tmp_path / "a.csv", table, "auto", {"1", "2", "ann"}).tolist() == expected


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
        ("g.net", "*Vertices 2\n*Edges\n1 2 -1\n", "has weight -1"),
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
    labels.write_text("team,node\nred,2\n")
    assert read(tmp_path, "1 2\n", labels=labels).labels == [(), ("red",)]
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


def test_matrix_market_is_known_by_its_name_or_its_banner(tmp_path):
    for graph in (GraphFile(path=FILES / "graph.mtx").read(), read(tmp_path, (FILES / "graph.mtx").read_text())):
        assert (graph.nodes, graph.directed) == ([str(number) for number in range(1, 11)], False)
        assert (graph.summary.edges, graph.summary.self_loops, graph.summary.both_ways) == (20, 0, 0)
    with pytest.raises(InputError, match="format=mm"):
        GraphFile(path=FILES / "graph.mtx", format="edgelist").read()


@pytest.mark.parametrize(("name", "write"), [("g.mtx", io.mmwrite), ("g.npz", sparse.save_npz)])
def test_adjacency_matrices(tmp_path, name, write):
    write(path := tmp_path / name, sparse.coo_array(np.array([[0, 3, 0], [1, 0, 0], [0, 0, 0]], np.uint32)))
    graph = GraphFile(path=path).read()
    assert (graph.nodes, edges(graph)) == (["1", "2", "3"], {("1", "2"): 3, ("2", "1"): 1})
    assert edges(GraphFile(path=path, directed=False, weight=None).read()) == {("1", "2"): 1}
    write(path, sparse.coo_array(np.ones((2, 3))))
    with pytest.raises(InputError, match="must be square"):
        GraphFile(path=path).read()


@pytest.mark.filterwarnings("error")
def test_a_sharp_inside_a_name_starts_no_comment(tmp_path):
    graph = GraphFile(path=FILES / "languages.adjlist").read()
    assert graph.nodes == ["C", "C#", "C++", "Rust", "F#", "Java", "Kotlin", "Scala"]
    nx.write_adjlist(nx.Graph([("C#", "F#")]), tmp_path / "g.adjlist")
    assert GraphFile(path=tmp_path / "g.adjlist").read().nodes == ["C#", "F#"]
    assert read(tmp_path, "a b\t# note\n", "g.adjlist").nodes == ["a", "b"]
    assert read(tmp_path, "#a,b c, #d\n", "g.adjlist", comments=False, delimiter=",").nodes == ["#a", "b c", "#d"]
    assert read(tmp_path, '"Flat # 5",1\n1,"#x"\n').nodes == ["Flat # 5", "1", "#x"]


@pytest.mark.parametrize(("content", "node"), [("1,2\n2,Flat # 5\n", "Flat # 5"), ("1 2\n#nodejs 2\n", "#nodejs")])
def test_a_comment_that_could_be_a_name_is_refused(tmp_path, content, node):
    with pytest.raises(InputError, match=r"line 2.*comments=false"):
        read(tmp_path, content)
    assert node in read(tmp_path, content, comments=False).nodes


def test_quotes_in_an_edge_list_may_be_ordinary(tmp_path):
    with pytest.raises(InputError, match="quote=none"):
        read(tmp_path, content := '1\t"a\n1\tb"\n')
    assert read(tmp_path, content, quote="none").nodes == ["1", '"a', 'b"']


def graphml(body):
    keys = (
        '<key id="w" for="edge" attr.name="weight" attr.type="double"><default>3</default></key>'
        '<key id="c" attr.name="club" attr.type="string"><default>red</default></key>'
    )
    return f'<graphml xmlns="http://graphml.graphdrawing.org/xmlns">{keys}{body}</graphml>'


ONE_EDGE = '<graph edgedefault="undirected"><edge source="1" target="2"/></graph>'
WEIGHTED_EDGE = '<edge source="{}" target="{}"><data key="w">{}</data></edge>'


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("g.csv", "source,target,weight\n1,2,4\n2,3,n/a\n"),
        ("g.csv", "a,b,weight\n1,2,4\n2,3,#DIV/0!\n"),
        ("g.txt", "1 2 {'weight': 4}\n2 3 {'weight': nan}\n"),
        ("g.net", "*Vertices 3\n*Edges\n1 2 4\n2 3 NA\n"),
        ("g.mtx", "%%MatrixMarket matrix coordinate real symmetric\n3 3 2\n2 1 4\n3 2 nan\n"),
        ("g.graphml", graphml(f"<graph>{WEIGHTED_EDGE.format(1, 2, 4)}{WEIGHTED_EDGE.format(2, 3, 'NaN')}</graph>")),
    ],
)
def test_a_missing_weight_is_named_and_then_kept_or_dropped(tmp_path, name, content):
    with pytest.raises(InputError, match=r"the weight is missing.*missing_weights=keep.*missing_weights=drop"):
        read(tmp_path, content, name)
    assert edges(read(tmp_path, content, name, missing_weights="keep")) == {("1", "2"): 4, ("2", "3"): 1}
    dropped = read(tmp_path, content, name, missing_weights="drop")
    assert (dropped.nodes, edges(dropped)) == (["1", "2", "3"], {("1", "2"): 4})


def test_a_blank_weight_is_dropped_only_on_request(tmp_path):
    assert edges(read(tmp_path, "1,2,4\n2,3,\n", missing_weights="drop")) == {("1", "2"): 4}
    with pytest.warns(MmregWarning, match="missing_weights has no effect"):
        assert edges(read(tmp_path, "1,2\n", missing_weights="drop")) == {("1", "2"): 1}


def test_graphml_with_defaults_and_nested_graphs(tmp_path):
    inner = (
        '<graph edgedefault="directed"><node id="b"><data key="c">blue</data></node><node id="c"/>'
        '<edge id="e" source="b" target="c"/><edge id="e" source="b" target="c"/></graph>'
    )
    body = f'<graph edgedefault="undirected"><node id="a">{inner}</node>{WEIGHTED_EDGE.format("a", "b", 2)}</graph>'
    graph = read(tmp_path, graphml(body), "g.graphml", labels="club")
    assert edges(graph) == {("a", "b"): 2, ("b", "a"): 2, ("b", "c"): 6}
    assert graph.labels == [("red",), ("blue",), ("red",)]
    graph = read(tmp_path, graphml(ONE_EDGE), "g.graphml", labels="club")
    assert (edges(graph), graph.labels) == ({("1", "2"): 3}, [("red",), ("red",)])


PROJECT = """*Network work
*Vertices 2
*Edges
1 2
*Partition teams.clu
*Vertices 3
1
1
2
*Network play
*Vertices 3
*Edges
2 3 3
*Vector ages.vec
*Vertices 2
30.5
41
"""


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("g.paj", PROJECT),
        ("g.graphml", graphml(f'{ONE_EDGE}<graph id="play"><edge source="2" target="3"/></graph>')),
    ],
)
def test_one_of_several_networks_must_be_chosen(tmp_path, name, content):
    with pytest.raises(InputError, match=r"holds 2 network.*Set which_network.*2 play"):
        read(tmp_path, content, name)
    for network in ("play", 2):
        assert edges(read(tmp_path, content, name, which_network=network)) == {("2", "3"): 3}


def test_a_pajek_partition_gives_labels(tmp_path):
    assert read(tmp_path, PROJECT, "g.paj", which_network="play", labels="teams.clu").labels == [("1",), ("1",), ("2",)]
