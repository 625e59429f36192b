"""Make users' text show in any script."""

from functools import cache

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text


def make_legible(text: Text) -> None:
    """Add installed fonts for the letters that its own lacks."""
    if lacking := _lacking(text.get_text()):
        text.set_text(writable(text.get_text()))
        text.set_fontfamily([*text.get_fontfamily(), *dict.fromkeys(filter(None, map(_family_with, lacking)))])


def writable(text: str) -> str:
    """A letter that no installed font has becomes its code, since boxes would make all such words look alike."""
    return text.translate({ord(each): f"[{ord(each):04X}]" for each in _lacking(text) if not _family_with(each)})


def _lacking(text: str) -> list[str]:
    if text.isascii():
        return []
    usual = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    return [letter for letter in text if letter != "\n" and not usual.get_char_index(ord(letter))]


@cache
def _family_with(letter: str) -> str | None:
    return next((family for family, letters in _installed().items() if ord(letter) in letters), None)


@cache
def _installed() -> dict[str, frozenset[int]]:
    """The letters of each upright family, sans-serif ones first. Last Resort has a mere box for every letter."""
    upright = [font for font in font_manager.fontManager.ttflist if font.style == "normal" and font.weight == 400]
    files = {font.name: font.fname for font in upright if not font.name.startswith("Last Resort")}
    letters = {}
    for family in sorted(files, key=lambda name: ("Sans" not in name, name)):
        try:
            letters[family] = frozenset(FT2Font(files[family]).get_charmap())
        except (OSError, RuntimeError):  # matplotlib's list of fonts outlives them
            continue
    return letters
