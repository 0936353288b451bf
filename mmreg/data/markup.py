"""Takes the HTML out of a text, and leaves what only looks like it, as in "price<value and size>weight".

Saved models depend on these rules: a change here changes how they read new text. Every pattern gives up at the next
opening of its own kind, so that time stays linear in a text whose markup is never closed.
"""

import html

import regex

_ENTITY = regex.compile(r"&(?:amp;){0,3}(#?\w{1,32};)")  # exports often escape an entity again: "&amp;quot;"
_TERMINAL_CODE = regex.compile(r"\x1b\[[0-9;]*+[A-Za-z]")  # the colours in a pasted log
_INLINE_TAGS = frozenset({"a", "b", "em", "font", "i", "span", "strong", "u"})

# What a browser doesn't show. Outlook ends some comments with "<!-->", and mail often leaves out "</head>".
_COMMENT = r"<!--(?:[^<-]++|<(?!!--)|-(?!->))*+(?:<!)?-->"
_CODE = r"<(?P<code>style|script)(?:\s[^<>]*+)?>(?:[^<]++|<(?!/?(?P=code)[\s>]))*+</(?P=code)\s*+>"
_HEAD = r"<head(?:\s[^<>]*+)?>(?:[^<]++|<(?!/?head[\s>]|body[\s>]))*+(?:</head\s*+>|(?=<body))"
_CUT_OFF_STYLE = r"<style(?:\s[^<>]*+)?>(?:\s*+<!--)?[^<{]*+\{[^<]*+\Z"
_DECLARATION = r"<!doctype[^<>]*+>|<\?xml[^<>]*+>|<!\[(?:if|endif)[^<>]*+>|<!\[CDATA\["
_HIDDEN = "|".join([_COMMENT, _CODE, _HEAD, _CUT_OFF_STYLE, _DECLARATION])

_VALUE = r"""(?:"[^"<]*+"|'[^'<]*+'|[^\s<>]++)"""
# An attribute without a value must be a known one, or any words between < and > would be a tag.
_SWITCH = (
    r"(?:allowfullscreen|async|autofocus|autoplay|checked|controls|defer|disabled|download|hidden|itemscope|loop"
    r"|multiple|muted|noshade|novalidate|nowrap|open|readonly|required|selected|(?:data|aria)-[\w-]++)"
)
_TAG = rf"</?(?P<tag>[a-z][a-z0-9]*+(?:[:-][a-z0-9]++)*+)(?:\s++(?:[\w:-]++\s*+=\s*+{_VALUE}|{_SWITCH}))*+\s*+/?>"
MARKUP = regex.compile(f"{_HIDDEN}|{_TAG}", regex.IGNORECASE)

_SIMPLE_TAG = regex.compile(
    r"""</?(?P<tag>[a-z][a-z0-9]*+)(?:\s++[\w-]++=(?:"[^"<>]*+"|'[^'<>]*+'|[^\s<>]++))*+\s*+/?>""", regex.IGNORECASE
)


def visible_text(text: str) -> str:
    """The text as a browser would show it. A tag that parts sentences becomes a full stop."""
    if "\x1b" in text:
        text = _TERMINAL_CODE.sub("", text)
    if "<" in text:
        text = MARKUP.sub(_separator, text)
    if "&" in text:
        text = _unescape(text)
        if "<" in text:  # feeds and exports often escape the markup itself
            text = MARKUP.sub(_separator, text)
    return text


def without_simple_tags(text: str) -> str:
    """What version 1 of the tokenizer's rules has in place of `visible_text`."""
    return _SIMPLE_TAG.sub(_separator, _unescape(text))


def _unescape(text: str) -> str:
    return _ENTITY.sub(lambda entity: html.unescape("&" + entity[1]), text)


def _separator(markup: regex.Match[str]) -> str:
    tag = markup["tag"] or ""
    return " " if tag.lower() in _INLINE_TAGS else " . "
