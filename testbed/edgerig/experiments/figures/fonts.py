"""Fonts for the letters of a user's labels. Matplotlib's own has no Chinese, for one."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

FAMILY = "DejaVu Sans"  # it comes with Matplotlib, so a figure looks the same on every machine


@cache
def families_for(text: str) -> tuple[list[str], str]:
    """The families that draw `text` between them, and the letters that no installed font has."""
    families, missing = [], {letter for letter in text if letter.isprintable()}
    for path in _font_files():
        with suppress(OSError, RuntimeError):  # a font that FreeType cannot draw
            font = FT2Font(path)
            if found := {letter for letter in missing if font.get_char_index(ord(letter))}:
                if font.family_name not in font_manager.get_font_names():
                    font_manager.fontManager.addfont(path)  # newer than Matplotlib's cache
                families.append(font.family_name)
                missing -= found
        if not missing:
            break
    return list(dict.fromkeys([FAMILY, *families])), "".join(sorted(missing))


def _font_files() -> Iterator[str]:
    yield font_manager.findfont(FAMILY)
    # TrueType first, since a PDF embeds those most portably.
    installed = font_manager.findSystemFonts()
    yield from sorted(installed, key=lambda path: (not path.lower().endswith(".ttf"), path))
