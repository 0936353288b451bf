"""Renames the topics in a written page.

Wherever the page shows a topic's name, the name is the whole text of an element whose `data-topic` is the topic's
number, or a branch's. The `name` macro writes those elements, and the page's script renames them as this module does.
One list of names wouldn't do, since the page must also be readable with no script.
"""

import html
from collections.abc import Mapping
from html.parser import HTMLParser
from itertools import accumulate
from typing import NamedTuple

from markupsafe import escape


class _Mention(NamedTuple):
    """The page's source has this topic's name from `start` to `end`."""

    topic: int
    start: int
    end: int


def renamed(page: str, before: Mapping[int, str], after: Mapping[int, str]) -> str | None:
    """The page with the names of `after`, and otherwise unchanged. None if it doesn't show those of `before`."""
    mentions = _MentionFinder(page).mentions
    shown = {(topic, html.unescape(page[start:end])) for topic, start, end in mentions}
    if not shown or not shown <= before.items():
        return None
    pieces = []
    copied_to = 0
    for topic, start, end in mentions:
        pieces += [page[copied_to:start], str(escape(after[topic]))]
        copied_to = end
    return "".join(pieces) + page[copied_to:]


class _MentionFinder(HTMLParser):
    def __init__(self, page: str) -> None:
        super().__init__()
        self.mentions: list[_Mention] = []
        self._line_starts = [0, *accumulate(len(line) + 1 for line in page.split("\n"))]
        self._unclosed: _Mention | None = None
        self.feed(page)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        topic = dict(attrs).get("data-topic")
        if topic is not None:
            start = self._position() + len(self.get_starttag_text() or "")
            self._unclosed = _Mention(int(topic), start, start)

    def handle_endtag(self, tag: str) -> None:
        if self._unclosed is not None:
            self.mentions.append(self._unclosed._replace(end=self._position()))
            self._unclosed = None

    def _position(self) -> int:
        line, column = self.getpos()
        return self._line_starts[line - 1] + column
