"""From a table's cells to numbers and names."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from gpusom.errors import GpusomError
from gpusom.io.spreadsheets.text import plain_name

SAMPLE = 2000  # cells that show a column's kind
MISSING = ["", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?"]
NUMBER = r"[-+−]?([0-9]+([.,][0-9]*)?|[.,][0-9]+)([eE][-+]?[0-9]+)?"
# Also with signs of percent, currency or thousands. Such a column is refused, which is better than left out.
NUMBER_LIKE = "[-+−(\\s$€£]*[.,]?[0-9][0-9\\s.,'’\u00a0\u202f]*([eE][-+]?[0-9]+)?[%)\\s$€£\u00a0\u202f-]*"
FORMULA_ERROR = r"#(N/A|NAME\?|[A-Z/0]+!)"  # what a spreadsheet writes where a formula fails
HEX_COLOUR = "#([0-9a-fA-F]{3}|[0-9a-fA-F]{6}([fF]{2})?)"
_AS_TYPED = {ord("’"): ord("'")} | {0xFEE0 + code: code for code in range(ord("!"), ord("~") + 1)}


def as_text(column: pd.Series) -> pd.Series:
    """Without spaces at the ends, and "" for a missing cell."""
    if column.dtype == object:  # it may hold anything
        column = column.map(str, na_action="ignore")
    return column.astype("string[pyarrow]").fillna("").str.strip()


def mostly(column: pd.Series, pattern: str) -> bool:
    """Whether most of its first filled cells match."""
    cells = as_text(column.head(SAMPLE))
    cells = cells[~cells.str.lower().isin(MISSING)]
    return bool(len(cells) and cells.str.fullmatch(pattern).mean() > 0.5)


def is_numeric(column: pd.Series) -> bool:
    return column.dtype.kind in "iufb" or mostly(column, NUMBER_LIKE)


def numbers(table: pd.DataFrame, path: Path) -> np.ndarray:
    """[row, column] float64, with NaN for a missing cell. A decimal mark must be the same throughout."""
    values = np.empty(table.shape)
    has_point = False
    comma = None  # a number that has one
    comma_is_decimal = False  # in some number, it cannot group thousands
    for place, (_, column) in enumerate(table.items()):
        if column.dtype.kind in "iufb":
            values[:, place] = column.to_numpy(float, na_value=np.nan)
            continue
        if (plain := _plain_numbers(column)) is not None:
            values[:, place] = plain
            has_point = has_point or bool(as_text(column).str.contains(".", regex=False).any())
            continue
        cells = matching(column, NUMBER, "a plain number", path).str.replace("−", "-", regex=False)
        has_point |= bool(cells.str.contains(".", regex=False).any())
        if len(with_comma := cells[cells.str.contains(",", regex=False, na=False)]):
            comma = comma or with_comma.iloc[0]
            comma_is_decimal |= not with_comma.str.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}").all()
            cells = cells.str.replace(",", ".", regex=False)
        values[:, place] = cells.astype("float64[pyarrow]").to_numpy(float, na_value=np.nan)
    if comma and (has_point or not comma_is_decimal):
        raise GpusomError(f"{path}: the comma in {comma!r} may mark decimals or thousands; save it with plain numbers")
    return values


def _plain_numbers(column: pd.Series) -> np.ndarray | None:
    """If every cell is a finite number as programs write it. That is seen several times as fast as a pattern."""
    if not isinstance(column.dtype, pd.StringDtype):
        return None
    try:
        values = pa.array(column).cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
    return values if np.isfinite(values).all() else None


def matching(column: pd.Series, pattern: str, meaning: str, path: Path) -> pd.Series:
    """Its text, with NA for a missing cell. Any other cell must match."""
    cells = as_text(column)
    odd = ~cells.str.fullmatch(pattern)
    if len(bad := cells[odd][~cells[odd].str.lower().isin(MISSING)]):
        raise GpusomError(
            f"{path}: {bad.iloc[0][:80]!r} in column {column.name!r}, row {bad.index[0] + 1}, is not {meaning}"
        )
    return cells.mask(odd)


def names_in(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    """[row]: which of the sorted names each cell holds; and those names. A blank cell has the name "".

    `1.0`, and a name with a curly apostrophe or full-width letters, join their plain forms where those occur.
    """
    which, found = pd.factorize(as_text(column))
    spellings = [plain_name(text) for text in found.tolist()]
    present = set(spellings)
    for place, text in enumerate(spellings):
        plain = re.sub(r"^(-?[0-9]+)\.0+$", r"\1", text.translate(_AS_TYPED))
        if plain in present:
            spellings[place] = plain
    names, merged = np.unique(np.array(spellings, object), return_inverse=True)
    return merged[which], names.tolist()
