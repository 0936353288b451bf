"""The pieces that the terminal's output is made of. Users' text is never read as markup or as control codes."""

import math
import os
import re
import traceback
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from rich import box, progress
from rich.console import Console
from rich.measure import Measurement
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from mmreg.errors import InputError

if TYPE_CHECKING:
    from mmreg.estimator.chains import Progress

# The usual control codes, and those that reverse the direction of the text after them.
_CONTROL_CODES = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_INDENT = 2
_GAP = 3
_NARROWEST_WORDS = 12


class _ForgivingStream:
    """No fit is lost to a terminal that lacks a character, or to a pipe that was closed."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> None:
        encoding = getattr(self._stream, "encoding", None) or "utf-8"
        try:
            self._stream.write(text.encode(encoding, "replace").decode(encoding))
            self._stream.flush()
        except OSError:
            with suppress(OSError), open(os.devnull, "w") as nowhere:  # or Python would try again as it exits
                os.dup2(nowhere.fileno(), self._stream.fileno())

    def flush(self) -> None:
        pass


class _Console(Console):
    @property
    def file(self) -> Any:
        return _ForgivingStream(super().file)

    @file.setter
    def file(self, stream: Any) -> None:
        self._file = stream

    def render_str(self, text: str, **options: Any) -> Text:
        return super().render_str(_CONTROL_CODES.sub(" ", text), **options)


console = _Console(markup=False, emoji=False, highlight=False)
_errors = _Console(stderr=True, markup=False, emoji=False, highlight=False)


def plain(value: Any, style: str = "") -> Text:
    return Text(_CONTROL_CODES.sub(" ", str(value)), style)


def number(value: float) -> str:
    if abs(value) >= 1000:
        return f"{value:,.0f}"
    return f"{value:#.4g}" if abs(value) >= 1 else f"{value:#.3g}"


def number_or_blank(value: float) -> str:
    return "" if math.isnan(value) else number(value)


def heading(title: str, note: str = "") -> None:
    console.print(Text.assemble("\n", plain(title, "bold cyan"), "  " if note else "", plain(note, "dim")))


def facts(lines: Mapping[str, str]) -> None:
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="bold", no_wrap=True)
    grid.add_column(overflow="fold")
    for name, value in lines.items():
        grid.add_row(plain(name), plain(value))
    console.print(Padding.indent(grid, _INDENT))


def table(columns: Mapping[str, Iterable[Any]], words: Iterable[str] = ()) -> None:
    """Print the columns that aren't blank. Those named in `words` wrap between words, and the others align as numbers.

    Columns that don't fit go in a further table, which repeats the first column.
    """
    words = set(words)
    room = console.width - _INDENT + _GAP
    listed = [_Column.of(name, cells, name in words) for name, cells in columns.items()]
    shown = [column for column in listed if any(column.cells)]
    for at, part in enumerate(_parts_that_fit(shown, room)):
        drawn = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, header_style="dim")
        for column, width in zip(part, _widths(part, room - _GAP * len(part)), strict=True):
            side: Any = "left" if column.are_words else "right"
            drawn.add_column(column.title, justify=side, width=width, overflow="fold")
        for row in zip(*(column.cells for column in part), strict=True):
            drawn.add_row(*row)
        lines_above = 1 if at else 0
        console.print(Padding(drawn, (lines_above, 0, 0, _INDENT), expand=False))


class _Column(NamedTuple):
    title: Text
    cells: list[Text]
    are_words: bool
    least: int
    """The width at which no word or figure is broken."""
    most: int

    @classmethod
    def of(cls, name: str, values: Iterable[Any], are_words: bool) -> "_Column":
        title = plain(name)
        cells = [value if isinstance(value, Text) else plain(value) for value in values]
        heading, *sizes = (Measurement.get(console, console.options, text) for text in [title, *cells])
        longest = max((size.minimum for size in sizes), default=0)
        widest = max((size.maximum for size in sizes), default=0)
        least = max(longest, min(widest, _NARROWEST_WORDS)) if are_words else widest
        return cls(title, cells, are_words, max(least, heading.minimum), max(widest, heading.maximum))


def _parts_that_fit(columns: list[_Column], room: int) -> list[list[_Column]]:
    """The columns of each table that is needed. Each has the first column, and at least one more."""
    parts = [columns[:2]] if columns else []
    for column in columns[2:]:
        if sum(each.least + _GAP for each in [*parts[-1], column]) > room:
            parts.append(columns[:1])
        parts[-1].append(column)
    return parts


def _widths(columns: list[_Column], room: int) -> list[int]:
    """Each column gets its least width. Spare room goes to the narrowest columns that can use it."""
    widths = [column.least for column in columns]
    while sum(widths) > max(room, len(widths)):  # a word that is longer than a line has to break
        widths[widths.index(max(widths))] -= 1
    while sum(widths) < room:
        wanting = [at for at, column in enumerate(columns) if widths[at] < column.most]
        if not wanting:
            break
        widths[min(wanting, key=lambda at: widths[at])] += 1
    return widths


def show_places(places: Mapping[str, str]) -> None:
    """Paths, commands and links, unbroken so that they can be copied."""
    console.print()
    for name, place in places.items():
        console.print(Text.assemble((f"{name:8}", "bold cyan"), plain(place)), soft_wrap=True)


def show_warnings(messages: Iterable[str]) -> None:
    for message in messages:
        console.print(Text.assemble("\n", ("Warning: ", "bold yellow"), plain(message)), soft_wrap=True)


def show_error(message: str) -> None:
    _errors.print(Text.assemble(("Error: ", "bold red"), plain(message)), soft_wrap=True)


def show_failure(error: Exception) -> None:
    """A message if the fault is in the input or the system, and a traceback if it is in the code."""
    if isinstance(error, InputError | OSError):
        show_error(str(error))
    elif isinstance(error, MemoryError):
        show_error(f"The memory ran out. Lower n_components or n_chains, or use less data. {error}")
    else:
        _errors.print("".join(traceback.format_exception(error)), soft_wrap=True)


class ProgressBars(progress.Progress):
    """A bar for each fit."""

    def __init__(self) -> None:
        super().__init__(
            progress.SpinnerColumn(finished_text="[green]✓"),
            progress.TextColumn("{task.description}"),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeElapsedColumn(),
            progress.TextColumn("{task.fields[stage]}", style="dim"),
            console=console,
            refresh_per_second=4,
        )

    def start_fit(self, title: str) -> Callable[["Progress"], None]:
        bar = self.add_task(title, total=None, stage="preparing")

        def show(state: "Progress") -> None:
            if state.stage in ("compiling", "rehearsing"):
                self.update(bar, stage=f"{state.stage}, sweep {state.sweep}" if state.sweep else state.stage)
            else:
                stage = "" if state.sweep == state.n_sweeps else state.stage
                self.update(bar, total=state.n_sweeps, completed=state.sweep, stage=stage)

        return show

    def drop_unfinished(self) -> None:
        for task in self.tasks:
            self.update(task.id, visible=task.finished)

    def __exit__(self, *failure: Any) -> None:
        self.drop_unfinished()
        super().__exit__(*failure)
