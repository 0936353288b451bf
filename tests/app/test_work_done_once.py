from pathlib import Path

from mmreg.data import words
from mmreg.data.demo import generate_reviews
from mmreg.data.readers import CorpusFile


def test_a_multirun_with_folds_reads_and_tokenizes_once(mmreg, monkeypatch):
    reviews = generate_reviews(120)
    reads = []
    cleaned = []
    read = CorpusFile.read
    clean = words.clean
    reviews.to_csv(Path("reviews.csv"), index=False)
    monkeypatch.setattr(CorpusFile, "read", lambda source: reads.append(source) or read(source))
    monkeypatch.setattr(words, "clean", lambda text: cleaned.append(text) or clean(text))
    monkeypatch.setattr("mmreg.app.report.write", lambda result: None)  # it looks for words in its examples
    monkeypatch.setattr("mmreg.topics.model.source_of", lambda X: None)  # names come from a sample of texts
    mmreg("-m data.path=reviews.csv model.n_sweeps=6 model.n_components=2,3 evaluation.folds=2")
    assert len(reads) == 1
    assert cleaned == reviews["text"].tolist()
