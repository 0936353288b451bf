import re
from datetime import datetime
from zipfile import ZipFile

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


def test_a_number_has_the_digits_that_a_spreadsheet_shows(tmp_path):
    assert read(tmp_path, [["text", "label"], ["a", 4.35 * 100], ["b", 1.125]]).labels == ["435", "1.125"]


def test_escapes_are_undone_and_a_day_has_no_time(tmp_path):
    rows = [["text", "day_x000D_\nsent"], ["a_x000D_\nb_x000B_c_x0041_", datetime(2024, 1, 31)]]
    corpus = read(tmp_path, rows)
    assert corpus.documents == ["a\nb\vc_x0041_"]
    assert corpus.columns.to_dict("list") == {"day\nsent": ["2024-01-31"]}


def test_without_a_header_columns_count_from_a(tmp_path):
    corpus = read(tmp_path, [[], [None, "good", 5], [], [None, "bad"]], header=False, text=2, target=3)
    assert (corpus.documents, corpus.labels) == (["good", "", "bad"], ["5", None, None])


def rewrite(path, part, old, new):
    """Change a workbook's XML to what another program would have written."""
    with ZipFile(path) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    parts[part], n_changes = re.subn(old, new, parts[part])
    assert n_changes
    with ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)


def test_formulas_are_read_only_once_calculated(tmp_path):
    with pytest.raises(InputError, match=r"1 formula.* never calculated, such as in B3"):
        read(tmp_path, [["text", "label"], ["good", 5], ["bad", "=B2-5"]])
    file = CorpusFile(path=tmp_path / "a.xlsx")
    rewrite(file.path, "xl/worksheets/sheet1.xml", r"<v ?/>|<v></v>", "<v>0</v>")  # as XlsxWriter leaves it
    with pytest.raises(InputError, match="never calculated"):
        file.read()
    rewrite(file.path, "xl/workbook.xml", 'fullCalcOnLoad="1"', "")  # as Excel saves it
    assert file.read().labels == ["5", "0"]


def test_a_merged_cell_holds_in_all_its_rows(tmp_path):
    book = openpyxl.Workbook()
    for row in [["label", "text"], ["x", "a"], [None, "b"], [None, "c"], ["y", "d"], [], ["z", "e"]]:
        book.active.append(row)
    for cells in ("A2:A3", "A5:A6", "B5:B6"):
        book.active.merge_cells(cells)
    book.save(tmp_path / "a.xlsx")
    corpus = CorpusFile(path=tmp_path / "a.xlsx").read()
    assert (corpus.documents, corpus.labels) == (list("abcde"), ["x", "x", None, "y", "z"])


@pytest.mark.parametrize("format_id", [31, 57])
def test_east_asian_dates_and_padded_codes_are_read_as_shown(tmp_path, format_id):
    book = openpyxl.Workbook()
    for row in [["text", "day", "zip"], ["a", 45322, 2134]]:
        book.active.append(row)
    book.active["B2"].number_format = "mm-dd-yy"
    book.active["C2"].number_format = "00000"
    book.save(tmp_path / "a.xlsx")
    rewrite(tmp_path / "a.xlsx", "xl/styles.xml", 'numFmtId="14"', f'numFmtId="{format_id}"')
    columns = CorpusFile(path=tmp_path / "a.xlsx").read().columns
    assert columns.to_dict("list") == {"day": ["2024-01-31"], "zip": ["02134"]}
