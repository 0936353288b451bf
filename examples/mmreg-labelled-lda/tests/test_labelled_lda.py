from mmreg_labelled_lda import LabelledLDA

from mmreg.plugins import check_plugin

LABELS = {"label": ["sport", "news", None]}


def test_it_keeps_the_contract():
    check_plugin(LabelledLDA(n_components=3, alpha=0.5, gamma=0.5), groupings=LABELS)


def test_a_document_uses_no_other_label_s_topic():
    model = LabelledLDA(n_components=3, n_sweeps=50).fit([[5, 1], [1, 5], [3, 3]], groupings=LABELS)
    sport, news, _ = model.best_chain_.counts["doc"]
    assert sport[0] == news[1] == 0
