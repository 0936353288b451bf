import pytest

from mmreg.app.terminal import table

COLUMNS = {
    "job": [0, 11],
    "setting": ["tokenizer.min_df=2 response_variance=0.25", "K=20"],
    "regularizers": ["neighbors(strength=0.5)+word(variance=0.2)", "none"],
    "held-out perplexity": ["1,234", "987.6"],
    "95% interval": ["-0.0123 to +0.0456", ""],
    "gained": ["internationalization, 电池, responsibilities", "a"],
}


@pytest.mark.parametrize("width", [60, 80, 200])
def test_a_table_breaks_no_word_and_fits(capsys, monkeypatch, width):
    monkeypatch.setattr("mmreg.app.terminal.console._width", width)
    table(COLUMNS, words=["setting", "regularizers", "gained"])
    shown = capsys.readouterr().out
    wanted = " ".join(str(cell) for name, cells in COLUMNS.items() for cell in [name, *cells])
    assert {word for word in shown.split() if "─" not in word} == set(wanted.split())
    assert "-0.0123 to +0.0456" in shown
    assert max(map(len, shown.splitlines())) <= width
    assert (shown.count("job") == 1) == (width == 200)


def test_a_word_longer_than_a_line_is_kept_whole_over_several(capsys, monkeypatch):
    monkeypatch.setattr("mmreg.app.terminal.console._width", 80)
    table({"#": [1], "words": ["x" * 200]}, words=["words"])
    assert capsys.readouterr().out.count("x") == 200
