import gzip

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from mmreg.data.readers import CorpusFile, GraphFile, files
from mmreg.errors import InputError


@pytest.mark.parametrize(
    ("source", "ending"),
    [(CorpusFile, ending) for ending in ("txt", "csv", "jsonl", "mallet", "svmlight", "mm")]
    + [(GraphFile, ending) for ending in ("txt", "gml", "net", "adjlist", "mtx")],
)
def test_a_line_past_the_limit_is_refused(tmp_path, monkeypatch, source, ending):
    monkeypatch.setattr(files, "MAX_LINE", 100_000)
    (path := tmp_path / f"a.{ending}.gz").write_bytes(gzip.compress(b"a" * 300_000))
    with pytest.raises(InputError, match="longer than the limit of 100,000 bytes"):
        source(path=path).read()


def test_the_limit_is_on_a_line_and_spares_a_json_array(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_LINE", 100_000)
    (tmp_path / "a.txt").write_bytes((b"a" * 90_000 + b"\r") * 4)
    (tmp_path / "a.json").write_text("[" + '"a",' * 70_000 + '"a"]')
    assert [len(CorpusFile(path=tmp_path / name).read()) for name in ("a.txt", "a.json")] == [4, 70_001]


def test_a_file_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "FREELY_UNPACKED", 0)
    monkeypatch.setattr(files, "MAX_PACKING", 2)
    (tmp_path / "a.json.gz").write_bytes(gzip.compress(b'["' + b"a" * 10**6))
    (tmp_path / "a.graphml.gz").write_bytes(gzip.compress(b"<graphml>" + b" " * 10**6))
    (tmp_path / "a.parquet.gz").write_bytes(gzip.compress(b"a" * 10**6))
    pd.DataFrame({"text": ["a"] * 1000}).to_excel(tmp_path / "a.xlsx")
    sparse.save_npz(tmp_path / "a.npz", sparse.csr_array(np.ones((100, 100))))
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match="unpacks to more than the limit"):
            (GraphFile if "graphml" in path.name else CorpusFile)(path=path).read()
