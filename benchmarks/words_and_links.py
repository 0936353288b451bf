"""NMI with the papers' fields on cora_abstracts: from the words, from the citations, and from both.

pip install examples/mmreg-block-lda; python benchmarks/words_and_links.py DATA_FOLDER
"""

import sys
from pathlib import Path

import numpy as np
from mmreg_block_lda import BlockLDA
from scipy import sparse

import mmreg
from mmreg.data.readers import CorpusFile, GraphFile
from mmreg.evaluation.communities import nmi


def near(seed: int, **settings: bool) -> mmreg.LDA:
    return mmreg.LDA(7, regularizers=[mmreg.Neighbors(**settings)], random_state=seed)


if __name__ == "__main__":
    stem = Path(sys.argv[1], "graphs/cora_abstracts")
    papers = CorpusFile(path=f"{stem}.jsonl.gz").read()
    graph = GraphFile(path=f"{stem}.edges.tsv", directed=True).read()
    rows = np.array([papers.ids.index(node) for node in graph.nodes])
    links = sparse.csr_array((graph.weights, (rows[graph.sources], rows[graph.targets])), (len(papers),) * 2)
    texts = papers.documents
    undirected = links.maximum(links.T)
    fits = {
        "LDA": lambda seed: mmreg.LDA(7, random_state=seed).fit(texts).doc_topics_,
        "sparse_mmsb": lambda seed: mmreg.SparseMMSB(7, random_state=seed).fit(undirected).memberships_,
        "LDA with neighbors by the words": lambda seed: near(seed).fit(texts).doc_topics_,
        "LDA with neighbors by the citations": lambda seed: near(seed).fit(texts, links=links).doc_topics_,
        "LDA with neighbors by both": lambda seed: near(seed, words=True).fit(texts, links=links).doc_topics_,
        "Block-LDA": lambda seed: BlockLDA(7, random_state=seed).fit(texts, links=links).doc_topics_,
        "Block-LDA with word": lambda seed: (
            BlockLDA(7, regularizers=[mmreg.WordEntropy()], random_state=seed).fit(texts, links=links).doc_topics_
        ),
    }
    for name, fit in fits.items():
        scores = [nmi(fit(seed), papers.labels) for seed in range(3)]
        print(f"| {name} | {np.mean(scores):.3f} | {min(scores):.3f} to {max(scores):.3f} |", flush=True)
