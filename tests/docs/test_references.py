"""What the manual points to exists, and what mmreg offers is in the manual."""

import re
from collections import Counter

import pytest
from sklearn import base

import mmreg
from docs.pages import PAGES, ROOT, blocks_of, name_of, prose_of
from mmreg.data.demo import generate_reviews
from mmreg.data.graph import karate_club

MODELS = [mmreg.LDA, mmreg.SLDA, mmreg.DMR, mmreg.WordsAndTopics, mmreg.MMSB, mmreg.SparseMMSB]


def anchors_of(page):
    """The addresses that GitHub gives to the page's headings."""
    seen = Counter()
    anchors = set()
    for heading in re.findall(r"^#+ (.+)", prose_of(page), re.MULTILINE):
        anchor = re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")
        anchors.add(f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor)
        seen[anchor] += 1
    return anchors


def links_of(page):
    """The file and the anchor of each relative link."""
    for target in re.findall(r"\]\(([^)\s]+)\)", prose_of(page)):
        if "://" not in target:
            path, _, anchor = target.partition("#")
            file = (page.parent / path).resolve() if path else page
            yield file, anchor


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_resolve(page):
    for file, anchor in links_of(page):
        assert file.exists(), file
        assert not anchor or anchor in anchors_of(file), f"{file}#{anchor}"


def test_the_readme_leads_to_every_page():
    linked = {file for file, _ in links_of(ROOT / "README.md")}
    assert set(PAGES) - linked == {ROOT / "README.md"}


def test_every_picture_is_shown():
    shown = {file for page in PAGES for file, _ in links_of(page)}
    assert set(ROOT.glob("docs/images/*")) - shown == set()


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_source_files_that_a_page_names_exist(page):
    paths = re.findall(r"(?<![\w/.])(?:mmreg|benchmarks|tests|examples|conf)/[\w/.-]*[\w/]", page.read_text("utf-8"))
    absent = [path for path in paths if "__pycache__" not in path and not (ROOT / path).exists()]
    assert absent == []


def test_the_pages_that_the_source_names_exist():
    folders = ("mmreg", "benchmarks", "examples", "conf", "tests")
    files = [
        file for folder in folders for file in (ROOT / folder).rglob("*") if file.suffix in (".py", ".js", ".yaml")
    ]
    named = {
        (name_of(file), path) for file in files for path in re.findall(r"docs/[\w/-]+\.md", file.read_text("utf-8"))
    }
    assert named
    assert {(file, path) for file, path in named if not (ROOT / path).exists()} == set()


def names_in_the_manual():
    """Every word that the pages set as code. A word of the prose, such as "read", doesn't document a method."""
    code = []
    for page in PAGES:
        code += re.findall(r"`([^`\n]+)`", prose_of(page))
        code += [block.code for block in blocks_of(page)]
    return set(re.findall(r"\w+", " ".join(code)))


def fitted(model_class):
    """Some attributes exist only after a fit."""
    model = model_class(n_components=2, n_sweeps=6)
    if model.reads == "graph":
        return model.fit(karate_club())
    reviews = generate_reviews(60)
    inputs = {"covariates": reviews[["label"]]} if model_class is mmreg.DMR else {}
    return model.fit(reviews["text"], reviews["label"], **inputs)


@pytest.mark.filterwarnings("ignore::mmreg.MmregWarning")
@pytest.mark.parametrize("model_class", MODELS)
def test_every_public_member_is_named(model_class):
    of_scikit_learn = {*dir(base.BaseEstimator), *dir(base.TransformerMixin)}
    public = {name for name in dir(fitted(model_class)) if not name.startswith("_")}
    own = {name for name in public - of_scikit_learn if not re.fullmatch(r"set_\w+_request", name)}
    unnamed = sorted(own - names_in_the_manual())
    assert not unnamed, f"Document these, or make them private: {', '.join(unnamed)}"
