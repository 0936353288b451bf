"""The figures that Balasubramanyan and Cohen (2013) print, by corpus."""

_COLUMNS = ("books", "dvd", "kitchen", "electronics", "movies")


def _row(*figures: float) -> dict[str, float]:
    return dict(zip(_COLUMNS, figures, strict=True))


DOCUMENTS = _row(5501, 5118, 5149, 5901, 2000)
WORDS = _row(13743, 14548, 10857, 8377, 12639)
_SLDA = _row(2.169, 2.042, 1.986, 1.885, 0.218)
MSE = {
    ("table2", "none"): _SLDA,
    ("table2", "word 0.5"): _row(2.136, 2.003, 1.761, 1.874, 0.208),
    ("table3", "words alone"): _row(1.643, 1.773, 1.506, 1.732, 0.158),
    ("table3", "none"): _row(1.614, 1.757, 1.373, 1.456, 0.145),
    ("table3", "word 0.5"): _row(1.592, 1.748, 1.356, 1.456, 0.142),
    ("table4", "none"): _SLDA,
    ("table4", "doc 0.2"): _row(2.121, 2.031, 1.784, 1.743, 0.210),
}
