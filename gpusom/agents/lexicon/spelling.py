"""Pronounceable spellings for word numbers."""

from typing import Any

from gpusom.errors import GpusomError

SYLLABLES = [consonant + vowel for consonant in "bcdfghklmnprstvz" for vowel in "aeiou"]
_TWO = len(SYLLABLES) ** 2
_STRIDE = 2_654_435_761  # a prime, so multiplying by it shuffles the spellings of a length


def spell(word: Any) -> Any:
    """Two or three syllables, and more once those have run out. No two words share a spelling, and -1 has "".

    A tensor, an array or a list of word numbers gives lists of spellings in the same shape.
    """
    word = word.tolist() if hasattr(word, "tolist") else word
    if isinstance(word, list | tuple | range):
        return [spell(each) for each in word]
    if not isinstance(word, int | float) or word % 1 != 0:
        raise GpusomError(f"spell takes a word's number, or a tensor, array or list of them, not {word!r:.60}")
    return _spelling(int(word)) if word >= 0 else ""


def _spelling(word: int) -> str:
    if word < 2 * _TWO:
        length = 2 + word % 2
        index = word // 2
    else:
        length = 3
        index = word - _TWO
        while index >= len(SYLLABLES) ** length:
            index -= len(SYLLABLES) ** length
            length += 1
    index = (index + 1) * _STRIDE
    spelling = ""
    for _ in range(length):
        index, syllable = divmod(index, len(SYLLABLES))
        spelling = SYLLABLES[syllable] + spelling
    return spelling
