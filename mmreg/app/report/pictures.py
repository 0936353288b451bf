"""Figures by matplotlib, saved for a screen and for a paper in fonts that have their characters."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any

from mmreg.app.files import PICTURE_FORMATS
from mmreg.errors import MmregWarning

_FIRST_FONT = "DejaVu Sans"
_STYLE: Any = {
    "svg.fonttype": "none",  # text stays text, so the reader's fonts show any script
    "text.parse_math": False,  # a $ in a user's text is a dollar
    "axes.formatter.useoffset": False,
    "font.sans-serif": [_FIRST_FONT],
}
_PICTURE_STYLE = {"axes.titlesize": 10, "axes.spines.top": False, "axes.spines.right": False, "legend.frameon": False}
_MOST_INCHES = 100


@contextmanager
def new_figure(inches: tuple[float, float], font_size: float, more_style: Any = None) -> Iterator[Any]:
    """A matplotlib figure that ignores the user's matplotlibrc. Save it before the block ends."""
    from matplotlib import figure, style  # slow to import, and most tasks draw nothing

    with style.context(["default", _STYLE, {"font.size": font_size}, more_style or {}]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        yield figure.Figure(inches)


@contextmanager
def drawing(path: Path, width: float, height: float) -> Iterator[Any]:
    """A figure of this size in inches, which is saved to `path`, in every format, when the block ends."""
    with new_figure((width, min(height, _MOST_INCHES)), 9, _PICTURE_STYLE) as figure:
        figure.set_layout_engine("constrained")
        yield figure
        save(figure, path)


def save(figure: Any, path: Path, **options: Any) -> None:
    """Write the figure in each format, with `path`'s name."""
    from matplotlib import rc_context, text

    labels = figure.findobj(text.Text)
    signs = {sign for label in labels for sign in label.get_text()}
    fallbacks, lacking = _fonts_for(set(filter(str.isprintable, signs)))
    for label in labels:
        label.set_fontfamily([_FIRST_FONT, *fallbacks, "sans-serif"])
    if lacking:
        message = (
            f"No installed font has {' '.join(sorted(lacking)[:5])}, so the PNG and PDF pictures show boxes there. "
            "Install one that does, such as Noto Sans. The SVG pictures and the report use the reader's fonts."
        )
        warnings.warn(message, MmregWarning, stacklevel=2)
    # Journals ask for TrueType, but many fonts for other scripts can be embedded only as Type 3.
    with rc_context({"pdf.fonttype": 3 if fallbacks else 42}):
        for ending in PICTURE_FORMATS:
            picture = BytesIO()  # so that a failure leaves no part of a file
            figure.savefig(picture, format=ending, **options)
            path.with_suffix(f".{ending}").write_bytes(picture.getvalue())
            figure.set_layout_engine("none")  # once is enough


def _fonts_for(signs: set[str]) -> tuple[list[str], set[str]]:
    """The installed families that supply what the first font lacks, and the characters that none has."""
    from matplotlib import font_manager, ft2font

    def covered(file: str) -> set[str]:
        font = ft2font.FT2Font(file)
        return {sign for sign in signs if font.get_char_index(ord(sign))} if font.scalable else set()

    signs = signs - covered(font_manager.findfont(_FIRST_FONT))
    if not signs:
        return [], set()
    coverage = {}
    for file in sorted(font_manager.findSystemFonts(), key=lambda name: ("Regular" not in name, name)):
        try:
            coverage[file] = covered(file)
        except (OSError, RuntimeError):  # a file that FreeType can't read
            continue
    families = []
    while any(signs & supplied for supplied in coverage.values()):
        file = max(coverage, key=lambda each: len(coverage[each] & signs))
        font_manager.fontManager.addfont(file)  # matplotlib's own list may be older than the font
        families.append(ft2font.FT2Font(file).family_name)
        signs -= coverage[file]
    return families, signs
