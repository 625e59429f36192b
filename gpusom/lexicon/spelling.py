"""Pronounceable spellings for word numbers."""

SYLLABLES = [consonant + vowel for consonant in "bcdfghklmnprstvz" for vowel in "aeiou"]
_TWO = len(SYLLABLES) ** 2
_STRIDE = 2_654_435_761  # a prime, so multiplying by it shuffles the spellings of a length


def spell(word: int) -> str:
    """Two or three syllables, and more once those have run out. No two words share a spelling."""
    word = int(word)
    if word < 0:
        return ""
    if word < 2 * _TWO:
        length, index = 2 + word % 2, word // 2
    else:
        length, index = 3, word - _TWO
        while index >= len(SYLLABLES) ** length:
            length, index = length + 1, index - len(SYLLABLES) ** length
    index, spelling = (index + 1) * _STRIDE, ""
    for _ in range(length):
        index, syllable = divmod(index, len(SYLLABLES))
        spelling = SYLLABLES[syllable] + spelling
    return spelling
