import sys
from functools import cache

import pytest
from sklearn.feature_extraction.text import HashingVectorizer

from docs import example_files
from docs.reader import Reader
from mmreg.data.demo import generate_reviews
from mmreg.data.encoder import encode, open_encoder, pin_encoder


def hashed_words(texts, encoder, **options):
    """Stands in for an encoder that would have to be downloaded."""
    return HashingVectorizer(n_features=256).transform(texts).toarray().astype("float32")


@cache
def few_reviews():
    return generate_reviews(example_files.N_ROWS)


def replace_in(package, function, stand_in, monkeypatch):
    """Replace a function in every module of the package that has imported it."""
    users = [module for name, module in list(sys.modules.items()) if name.startswith(package)]
    for module in users:
        if vars(module).get(function.__name__) is function:
            monkeypatch.setattr(module, function.__name__, stand_in)


@pytest.fixture
def reader(tmp_path, monkeypatch, capsys, request):
    """Follows a page in a new folder that holds the examples' files. Nothing is downloaded."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr("mmreg.app.terminal.console._width", 200)
    monkeypatch.setenv("MLFLOW_MODEL_CATALOG_URI", "")
    replace_in("mmreg.regularizers", encode, hashed_words, monkeypatch)
    for finds_the_model in (pin_encoder, open_encoder):
        replace_in("mmreg.regularizers", finds_the_model, str, monkeypatch)
    replace_in("mmreg.app", generate_reviews, lambda *_, **__: few_reviews().copy(), monkeypatch)
    # Hydra would compose each config once more, only to read hydra.mode.
    monkeypatch.setattr("hydra._internal.hydra.Hydra.get_mode", lambda *_, **__: None)
    if not request.node.get_closest_marker("pictures"):  # a picture takes longer than a short fit
        monkeypatch.setattr("mmreg.app.files.PICTURED", ())
        monkeypatch.setattr("mmreg.app.report.document_map.laid_out", lambda likeness: likeness[:, :2])
        monkeypatch.setattr("mmreg.app.report.pictures.PICTURE_FORMATS", ["png"])
    example_files.write_all()
    yield Reader(monkeypatch, capsys)
    sys.modules.pop("my_module", None)
