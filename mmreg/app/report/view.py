"""What a module of `views` gives the page."""

from typing import Any, Literal, NamedTuple


class View(NamedTuple):
    title: str | None
    """Its entry in the page's contents. With None, only links lead to it."""
    variables: dict[str, Any]
    """For its template, which also has `subject`, `model`, `metrics`, `kind`, `unit` and the macros of parts.html."""
    only: Literal["with-script", "without-script", ""] = ""
    """Whether it is shown only if the reader's browser runs the page's script, or only if it doesn't."""
    leads: bool = False
    """Whether it comes before the others, so that the page opens on it."""
