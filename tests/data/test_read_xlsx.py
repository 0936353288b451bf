from datetime import datetime

import openpyxl
import pytest

from mmreg.data.readers import CorpusFile
from mmreg.errors import InputError

ROWS = [["text", "label"], ["good", 5], ["bad", 1.0]]


def read(folder, rows, stray=None, stray_sheet="Sheet", **options):
    book = openpyxl.Workbook()
    book.create_sheet("Notes")
    for row in rows:
        book["Sheet"].append(row)
    if stray:
        book[stray_sheet][stray] = "x"
    book.save(folder / "a.xlsx")
    return CorpusFile(path=folder / "a.xlsx", **options).read()


@pytest.mark.parametrize("sheet", ["Sheet", "Notes"])
@pytest.mark.parametrize("stray", ["XFD1048576", "XFD1", "XFD3"])
def test_a_far_cell_changes_nothing(tmp_path, stray, sheet):
    corpus = read(tmp_path, ROWS, stray, sheet)
    assert (corpus.documents, corpus.labels) == (["good", "bad"], ["5", "1"])


def test_a_far_cell_that_would_stretch_the_table_is_refused(tmp_path):
    with pytest.raises(InputError, match="row 1,048,576 follows 1,048,572 empty rows"):
        read(tmp_path, ROWS, "A1048576")
    with pytest.raises(InputError, match="row 1,048,576 and column 16,384"):
        read(tmp_path, ROWS, "XFD1048576", header=False, text=1)


def test_escapes_are_undone_and_a_day_has_no_time(tmp_path):
    rows = [["text", "day_x000D_\nsent"], ["a_x000D_\nb_x000B_c_x0041_", datetime(2024, 1, 31)]]
    corpus = read(tmp_path, rows)
    assert corpus.documents == ["a\nb\vc_x0041_"]
    assert corpus.columns.to_dict("list") == {"day\nsent": ["2024-01-31"]}


def test_without_a_header_columns_count_from_a(tmp_path):
    corpus = read(tmp_path, [[], [None, "good", 5], [], [None, "bad"]], header=False, text=2, target=3)
    assert (corpus.documents, corpus.labels) == (["good", "", "bad"], ["5", None, None])
