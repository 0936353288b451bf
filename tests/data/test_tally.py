from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mmreg
from mmreg.data import tally as tallying
from mmreg.data import words
from mmreg.data.demo import generate_reviews
from mmreg.data.tally import Texts, tally

PIECES = [
    *("not", "no", "Never", "isn't", "don ' t", "but", "only", "very", "super", "the", "a", "good", "Good", "fit"),
    *("not_good", "well-made", "7", "x", ".", ",", "good,bad", "(not)", '"', "\n\n", "<br>", "很好吃", "❤", ""),
    *("none", "comment", "N/A"),
]
TEXTS = st.lists(st.lists(st.sampled_from(PIECES), max_size=9).map(" ".join), max_size=7)
RULES = st.fixed_dictionaries(
    {
        "bind_negations": st.booleans(),
        "lowercase": st.booleans(),
        "stop_words": st.sampled_from(["english", None]),
        "extra_stop_words": st.sampled_from([(), ("not",), ("good",)]),
        "keep_words": st.sampled_from([(), ("the", "7")]),
    }
)


def bags(names, counts):
    return [Counter(dict(zip(np.array(names)[row.indices], row.data, strict=True))) for row in counts]


@settings(max_examples=200, derandomize=True, deadline=None)
@given(TEXTS, RULES)
def test_counting_by_arrays_equals_reading_each_text_in_turn(texts, rules):
    analyzer = mmreg.Tokenizer(**rules).analyzer()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tallying, "_DOCUMENTS_AT_ONCE", 3)
        found = tally(texts, analyzer)
    in_turn = list(analyzer.analyze(texts))
    assert bags(found.tokens, found.counts) == [Counter(tokens) for tokens, _ in in_turn]
    assert bags(found.stop_words, found.stop_counts) == [Counter(stopped) for _, stopped in in_turn]
    assert sorted(found.tokens) == sorted({token for tokens, _ in in_turn for token in tokens})


@pytest.mark.parametrize("rules", [{}, {"min_df": 1}, {"stem": "english"}, {"phrases": True}, {"bigrams": True}])
def test_a_part_of_shared_texts_knows_nothing_of_the_rest(rules):
    texts = Texts([*generate_reviews(150)["text"], "zebra zebra", "zebra", "zebras"])
    rows = np.arange(149, 20, -1)
    mmreg.Tokenizer(**rules).fit(texts)
    shared = mmreg.Tokenizer(**rules)
    alone = mmreg.Tokenizer(**rules)
    assert (shared.fit_transform(texts.take(rows)) != alone.fit_transform([texts[row] for row in rows])).nnz == 0
    assert shared.vocabulary_.tolist() == alone.vocabulary_.tolist()
    assert shared.summary_.words_dropped == alone.summary_.words_dropped
    assert shared.summary_.tokens_dropped == alone.summary_.tokens_dropped


def test_shared_texts_are_read_once_unless_they_change(monkeypatch):
    read = []
    clean = words.clean
    monkeypatch.setattr(words, "clean", lambda text: read.append(text) or clean(text))
    texts = Texts(["red apple", "green pear", "red pear"])
    part = texts.take(np.array([0, 2]))
    mmreg.Tokenizer().fit(part).transform(texts)
    assert read == texts
    part[0] = "plum"
    assert mmreg.Tokenizer().fit(part).vocabulary_.tolist() == ["pear", "plum", "red"]
