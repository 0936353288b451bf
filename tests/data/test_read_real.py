"""Public files, against the sizes that their collection states."""

import gzip
import json

import pytest

from mmreg.data.readers import CorpusFile, GraphFile

pytestmark = pytest.mark.filterwarnings("ignore::mmreg.errors.MmregWarning")


@pytest.mark.parametrize(
    ("name", "documents", "words", "tokens"),
    [
        ("corpora/ap.ldac.gz", 2246, 10473, 435838),
        ("corpora/docword.kos.txt.gz", 3430, 6906, 467714),
        ("corpora/amazon_books_processed_stars.train.gz", 1101, None, 334858),
        ("corpora/clothing_reviews_4k.jsonl.gz", 4000, None, 243745),
        ("graphs/cora.words.ldac.gz", 2708, 1433, 49216),
        ("formats/reuters.ldac", 395, 4258, 84010),
        ("formats/deerwester_bigartm.mm", 9, 12, 29),
        *[(f"formats/testcorpus.{ending}", 9, 12, 29) for ending in ("blei", "uci", "mm", "svmlight")],
        ("formats/testcorpus.mallet", 9, None, 29),
    ],
)
def test_corpora(data_folder, name, documents, words, tokens):
    corpus = CorpusFile(path=data_folder / name).read()
    counted = corpus.documents.sum() if corpus.vocabulary else sum(len(text.split()) for text in corpus.documents)
    assert (len(corpus), counted) == (documents, tokens)
    assert words is None or len(corpus.vocabulary) == corpus.documents.shape[1] == words


def test_polarity_reads_as_plain_json_does(data_folder):
    path = data_folder / "corpora/polarity_v2.jsonl.gz"
    corpus = CorpusFile(path=path).read()
    assert corpus.documents == [json.loads(line)["text"] for line in gzip.decompress(path.read_bytes()).splitlines()]
    assert (len(corpus), corpus.numeric_target().sum()) == (2000, 1000)


@pytest.mark.parametrize(("ending", "encoding"), [("mallet.tsv", "utf-8"), ("svmlight", "latin-1")])
def test_mallets_own_samples(data_folder, ending, encoding):
    corpus = CorpusFile(path=data_folder / f"formats/stackexchange.{ending}", encoding=encoding).read()
    assert sorted(corpus.labels) == ["physics"] * 100 + ["stats"] * 100


@pytest.mark.parametrize(
    ("name", "nodes", "lines", "classes"),
    [
        ("sampson", 18, 88, 3),
        ("karate", 34, 78, 2),
        ("dolphins", 62, 159, 2),
        ("polbooks", 105, 441, 3),
        ("football", 115, 613, 12),
        ("polblogs", 1490, 19090, 2),
        ("email_eu_core", 1005, 25571, 42),
        ("cora", 2708, 5429, 7),
        ("citeseer", 3312, 4715, 6),
        ("cora_abstracts", 2211, 5214, 7),
        ("facebook_ego_348", 226, 3192, 14),
        ("facebook_ego_414", 155, 1693, 7),
        ("facebook_ego_1684", 792, 14024, 17),
        ("facebook_ego_1912", 751, 30025, 46),
        ("blogcatalog", 10312, 333983, 39),
        ("facebook_pages", 22470, 171002, 4),
    ],
)
def test_labelled_graphs(data_folder, name, nodes, lines, classes):
    [path] = data_folder.glob(f"graphs/{name}.edges.*")
    graph = GraphFile(path=path, labels=data_folder / f"graphs/{name}.labels.tsv", directed=True).read()
    assert (len(graph.nodes), graph.weights.sum(), len(set().union(*graph.labels))) == (nodes, lines, classes)


@pytest.mark.parametrize(
    ("name", "nodes", "lines", "directed"),
    [
        ("CA-GrQc.txt", 5242, 28980, False),
        ("football.gml", 115, 613, False),
        ("polbooks.gml", 105, 441, False),
        ("celegansneural.gml", 297, 2359, True),
        ("political-books.graphml", 105, 441, False),
        ("zachary.net", 34, 80, False),
        ("polblogs.net", 1490, 19090, False),
        ("links.net", 4, 7, True),
        ("karate.adjlist", 34, 156, False),
    ],
)
def test_graph_formats(data_folder, name, nodes, lines, directed):
    graph = GraphFile(path=data_folder / "formats" / name).read()
    summary = graph.summary
    listed = summary.edges + summary.repeats + (0 if directed else summary.both_ways)
    assert (summary.nodes, listed, graph.directed) == (nodes, lines, directed)
