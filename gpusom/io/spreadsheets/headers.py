"""Find the names of a sheet's columns."""

import logging
import re
from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd

from gpusom.errors import GpusomError
from gpusom.io.spreadsheets.columns import HEX_COLOUR, MISSING, NUMBER, NUMBER_LIKE, SAMPLE, is_numeric, mostly
from gpusom.io.spreadsheets.delimited import Sheet
from gpusom.io.spreadsheets.text import column_name

log = logging.getLogger("gpusom")
DECIMAL = r"[-+−]?[0-9]*[.,][0-9]+([eE][-+]?[0-9]+)?"


def with_names(sheet: Sheet, top_is_header: bool, wanted: Callable[[Sequence[str]], bool], path: Path) -> pd.DataFrame:
    """The data under its header, or else under "0", "1" and so on.

    A header is the first row, or an incomplete row above it, or a comment whose names are `wanted`.
    """
    cells = sheet.cells
    if top_is_header:
        names = cells.iloc[0].tolist()
        cells = cells.iloc[1:]
        # Files that were joined repeat it.
        suspects = cells[cells.iloc[:, -1] == names[-1]]
        if any(re.search(r"[^\W\d]", name) for name in names):
            cells = cells.drop(suspects.index[(suspects == names).all(axis=1)])
        names[0] = re.sub(r"^#(?=[^\W\d])", "", names[0])  # a header that is marked as a comment
    else:
        names = _names_above(sheet, path) or _names_in_comment(sheet, wanted)
    if not names:
        return cells.set_axis([str(place) for place in range(cells.shape[1])], axis=1)
    return cells.set_axis([name.strip() or f"unnamed {place}" for place, name in enumerate(names)], axis=1)


def top_is_header(cells: pd.DataFrame, known: Sequence[str], path: Path) -> bool:
    """Whether the first row of a table names a `known` column, or has text over numbers."""
    top = cells.iloc[0]
    rest = cells.iloc[1 : SAMPLE + 1]
    places = [str(place) for place in range(len(top))]  # these name columns that have no names
    if any(column_name(cell) in known and cell not in places for cell in top):
        return True
    is_text = ~top.str.fullmatch(f"{NUMBER_LIKE}|{HEX_COLOUR}|(?i:[-+]?inf(inity)?)") & ~top.str.lower().isin(MISSING)
    if any(is_numeric(rest[place]) or mostly(rest[place], HEX_COLOUR) for place in top.index[is_text]):
        # Wavelengths or times can name columns, but they come in order.
        decimals = top[top.str.fullmatch(DECIMAL)].str.replace(",", ".").str.replace("−", "-").astype(float)
        in_order = len(decimals) > 2 and (decimals.is_monotonic_increasing or decimals.is_monotonic_decreasing)
        if len(decimals) >= is_text.sum() and not in_order:
            raise GpusomError(
                f"{path}: is {','.join(top)[:80]!r} a header, or data with text among its numbers? "
                "Give every column a name, or mend the row"
            )
        return True
    starts_a_series = counts_rows(rest.iloc[:, 0])  # as 0,1 does above 1,0.5 and 2,0.25
    if is_counted(top) and (
        top.iloc[0] == "" or (not starts_a_series and any(rest[place].str.contains("[.,]").any() for place in rest))
    ):
        log.info("%s: the first row, %s, is taken as the numbers of the columns.", path, ",".join(top)[:40])
        return True
    return False


def is_counted(row: pd.Series) -> bool:
    """Whether it is what pandas writes over unnamed columns."""
    cells = [cell for cell in row if cell]
    return cells == [str(place) for place in range(len(cells))]


def counts_rows(column: pd.Series) -> bool:
    return column.tolist() == [str(number) for number in range(1, len(column) + 1)]


def _names_above(sheet: Sheet, path: Path) -> list[str]:
    """A header in which names are blank, or R's, which has no cell over the row names."""
    cells = sheet.cells
    above = [name.strip() for name in sheet.above]
    given = [name for name in above if name]
    if not given:
        return []
    if len(given) > 1 and "" in above[: cells.columns[-1] + 1] and len(above) > cells.columns[-1]:
        return [above[place] for place in cells.columns]
    first = cells.iloc[:, 0]
    are_row_names = first.is_unique and not mostly(first, DECIMAL) and (len(given) > 1 or counts_rows(first))
    if are_row_names and len(given) == cells.columns[-1]:
        return [["", *given][place] for place in cells.columns]
    if are_row_names and len(given) == cells.shape[1] - 1:
        return ["", *given]
    could_be_one_column = len(above) == 1 and "," in sheet.first_line and re.fullmatch(NUMBER, sheet.first_line.strip())
    if len(given) > 1 or (could_be_one_column and not any(mostly(cells[place], DECIMAL) for place in cells)):
        raise GpusomError(
            f"{path}: {' '.join(given)[:80]!r} has {len(given)} names, over {cells.shape[1]} columns. "
            "Name every column, in quotes if a name has spaces, or put a blank line under a title"
        )
    return []


def _names_in_comment(sheet: Sheet, wanted: Callable[[Sequence[str]], bool]) -> list[str]:
    """As NumPy writes a header."""
    for separator in ("\t", ";", ",", r"\|", r"\s+"):
        names = [name.strip(' "') for name in re.split(separator, sheet.comment.strip())]
        are_names = all(name and not re.fullmatch(NUMBER, name) and not name.endswith(":") for name in names)
        if are_names and len(names) == sheet.cells.shape[1] == len(set(map(column_name, names))) and wanted(names):
            return names
    return []
