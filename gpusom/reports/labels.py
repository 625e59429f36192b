"""Short names for measures, keys and values, which still tell them apart."""

from collections import Counter
from collections.abc import Iterable, Sequence
from os.path import commonprefix
from typing import Any

import pandas as pd

from gpusom.settings.display import rounded
from gpusom.settings.plan import show

MOST_TOLD_APART = 100  # numbers: among more, such as random ones, some would need all of their digits


def title_of(measure: str) -> str:
    return "communication success (CS)" if measure == "cs" else measure.replace("_", " ")


def text_of(value: Any) -> str:
    """A value from a table, where null has become NaN."""
    return "null" if value is pd.NA or value != value else show(value)


def short_keys(keys: Iterable[str]) -> dict[str, str]:
    """`size` for `population.size` and `map` for `map.kind`, unless two keys would then share a name."""
    ends = {key: key.removesuffix(".kind").rpartition(".")[2] for key in keys}
    counts = Counter(ends.values())
    return {key: end if counts[end] == 1 else key for key, end in ends.items()}


def short_texts(values: Iterable[Any], length: int = 28) -> list[str]:
    """Fractions are rounded, and text is cut to about this length, where that leaves the values apart."""
    values = list(values)
    texts = list(map(text_of, values))
    distinct = dict(zip(texts, values, strict=True))
    if all(isinstance(value, float) for value in values):
        if len(distinct) > MOST_TOLD_APART:
            return [text_of(rounded(value)) for value in values]
        tries = ([text_of(rounded(value, digits)) for value in distinct.values()] for digits in range(4, 11))
    else:
        tries = (cut for cut in _cuts(list(distinct), length))
    short = next((each for each in tries if len(set(each)) == len(each)), list(distinct))
    names = dict(zip(distinct, short, strict=True))
    return [names[text] for text in texts]


def point_names(table: pd.DataFrame, keys: Sequence[str]) -> list[str]:
    """For each row, its values of these keys."""
    columns = [short_texts(table[key]) for key in keys]
    return [", ".join(values) for values in zip(*columns, strict=True)] if keys else [""] * len(table)


def shorten(text: str, length: int = 28) -> str:
    """The end is kept, as that is what tells one path from another."""
    return text if len(text) <= length else "…" + text[1 - length :]


def _cuts(texts: list[str], length: int) -> Iterable[list[str]]:
    """The usual part of each; or what follows the start that they share; or the usual part with a number."""
    usual = [shorten(text, length) if "/" in text else _start(text, length) for text in texts]
    yield usual
    shared = len(commonprefix([text for text in texts if len(text) > length]))  # noqa: RUF071
    yield [_start("…" * (shared > 0) + text[shared:], length) if len(text) > length else text for text in texts]
    yield [f"{text} ({number})" for number, text in enumerate(usual, 1)]


def _start(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
