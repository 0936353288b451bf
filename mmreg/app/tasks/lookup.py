"""task=word_topics and task=top_documents: look things up in a saved model."""

import re
from typing import Any

from mmreg.app import recipes
from mmreg.app.datasets.inputs import InputFiles
from mmreg.app.datasets.passages import in_passages
from mmreg.app.datasets.reading import chosen_rows, corpus_file, read_corpus
from mmreg.app.datasets.word_columns import in_model_words
from mmreg.app.parent import load_topics
from mmreg.app.request import Request
from mmreg.app.terminal import console, heading, plain, show_warnings, table
from mmreg.data.corpus import Corpus
from mmreg.data.inputs import Documents
from mmreg.errors import InputError
from mmreg.settings import require_whole
from mmreg.topics.model import TopicModel
from mmreg.topics.names import other_names, topic_number
from mmreg.topics.training import training_counts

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
    topic = topic_number(request.command.topic, model.topic_names_, other_names(model))
    corpus = training_corpus(request, model)
    ids = None if corpus is None else corpus.ids
    texts = corpus.documents if corpus is not None and isinstance(corpus.documents, list) else None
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


def training_corpus(request: Request, model: TopicModel) -> Corpus | None:
    """The model's own documents, or None if their file is unknown."""
    settings = recipes.for_same_documents(request, model, needs_inputs=False)
    if settings is None:
        return None
    config = request.config | {"data": settings}
    files = InputFiles(settings, model.all_inputs())
    corpus = read_corpus(config, files)
    files.finish()
    if settings["where"] is not None:
        corpus = corpus.take(chosen_rows(corpus, settings["where"]))
    corpus = in_model_words(corpus, corpus_file(config, files), model)
    corpus, _ = in_passages(corpus, Documents(corpus.documents), settings["passage_words"])
    training_counts(model, corpus.documents)
    return corpus
