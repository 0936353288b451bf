"""task=word_topics and task=top_documents: look things up in a saved model."""

import re
from typing import Any

from mmreg.app import recipes
from mmreg.app.config import section_defaults
from mmreg.app.datasets.documents import DocumentDataset
from mmreg.app.parent import load_topics, sections_of
from mmreg.app.request import Request
from mmreg.app.terminal import console, heading, plain, show_warnings, table
from mmreg.errors import InputError
from mmreg.settings import require_whole
from mmreg.topics.names import topic_number

_MOST_ROWS = 50


def word_topics(request: Request) -> None:
    """Show which topics of load=<model.npz> hold word=zipper, which may be a phrase or a pattern."""
    if request.command.word is None:
        raise InputError("Set word to the word to look up, as in word=zipper or 'word=deliver*'.")
    found = load_topics(request, request.command.load).word_topics(str(request.command.word))
    shown = found.head(_MOST_ROWS)
    heading("Topics that hold it", f"the first {_MOST_ROWS} of {len(found):,}" if len(found) > _MOST_ROWS else "")
    columns = {"word": shown["word"], "#": shown["topic"], "topic": shown["name"]}
    columns |= {
        "tokens": shown["count"].map("{:,.0f}".format),
        "share of the word": shown["share"].map("{:.0%}".format),
    }
    table(columns | {"rank in the topic": shown["rank"]}, words=["word", "topic"])
    show_warnings(request.warnings)


def top_documents(request: Request) -> None:
    """Show the best documents of topic=3 in load=<a run's folder>, each with the passage that shows it."""
    if request.command.topic is None:
        raise InputError("Set topic to a topic's number or name, as in topic=3.")
    require_whole("n_documents", request.command.n_documents, 1)
    model = load_topics(request, request.command.load)
    topic = topic_number(request.command.topic, model.topic_names_)
    ids = None
    texts = None
    data = recipes.for_same_documents(request, model)
    if data is not None:
        defaults = section_defaults(request.config, "data")
        data |= {name: defaults[name] for name in ("keep", "by", "period", "formula", "cluster_by", "cross_fit")}
        corpus = DocumentDataset(sections_of(model) | {"data": data}, model).data
        ids = corpus.ids
        texts = corpus.documents if isinstance(corpus.documents, list) else None
        if len(ids) != len(model.doc_topics_):
            raise InputError(f"{corpus.name} has {len(ids):,} documents, and the model had {len(model.doc_topics_):,}.")
    found = model.top_documents(topic, request.command.n_documents, texts=texts)
    heading(f"Topic {topic}: {model.topic_names_[topic]}")
    columns: dict[str, Any] = {"id": [ids[row] for row in found["row"]]} if ids else {"row": found["row"] + 1}
    columns["share"] = [f"{share:.0%}" for share in found["share"]]
    if texts is not None:
        columns["passage"] = [plain(passage) for passage in found["passage"]]
        for passage, words in zip(columns["passage"], found["words"], strict=True):
            passage.highlight_regex(rf"(?i)\b({'|'.join(map(re.escape, words.split(', ')))})\b", "bold")
    table(columns, words=["id", "passage"])
    if ids is None:
        console.print("  Set data.path to the model's documents to see their ids and passages.", style="dim")
    show_warnings(request.warnings)
