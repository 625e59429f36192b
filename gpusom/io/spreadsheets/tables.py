"""Read a table from a file of any format."""

import io
import logging
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from gpusom.errors import GpusomError
from gpusom.io.spreadsheets import som_pak
from gpusom.io.spreadsheets.columns import HEX_COLOUR, NUMBER, mostly
from gpusom.io.spreadsheets.delimited import Sheet, sheet_of_cells, sheet_of_text
from gpusom.io.spreadsheets.headers import top_is_header, with_names
from gpusom.io.spreadsheets.text import column_name, read_bytes, read_text, reading, suffix_of

log = logging.getLogger("gpusom")
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
ARRAYS = (".parquet", ".pq", ".npy")  # their columns have types, and names or none
Spelling = Callable[[object], str]


def read_table(path: Path, known: Sequence[str] = (), spelling: Spelling = column_name) -> pd.DataFrame:
    """Text or numbers under lower-case names, without a title, comments, or blank rows and columns.

    `known` names help to tell a header from data. Without a header, the columns are "0", "1" and so on.
    `spelling` makes a column's name, where lower case will not do.
    """
    if suffix_of(path) in ARRAYS:
        return tidy(read_array(path), path, spelling)
    if suffix_of(path) in WORKBOOKS:
        sheet = read_workbook(path)
    elif som_pak.is_som_pak(text := read_text(path)):
        return tidy(_of_som_pak(som_pak.parse(text, path)), path)
    else:
        sheet = sheet_of_text(text, path)
        del text
    by_number = any(name.isdecimal() for name in known)
    named = with_names(sheet, top_is_header(sheet.cells, known, path), lambda _: not by_number, path)
    table = tidy(named, path, spelling)
    if _ends_in_totals(table):
        log.info("%s: the last row holds totals, and is left out.", path)
        return table.iloc[:-1]
    return table


def read_array(path: Path) -> pd.DataFrame:
    content = io.BytesIO(read_bytes(path))
    if suffix_of(path) != ".npy":
        with reading(path, "Parquet"):
            return pd.read_parquet(content)
    with reading(path, "a NumPy array of one or two axes"):
        return pd.DataFrame(np.load(content, allow_pickle=False))


def read_workbook(path: Path) -> Sheet:
    with reading(path, "a workbook"):
        content = io.BytesIO(read_bytes(path))
        sheets = pd.read_excel(content, None, header=None, dtype=str, na_filter=False, engine="calamine")
    filled = {name: sheet for name, cells in sheets.items() if not (sheet := sheet_of_cells(cells)).cells.empty}
    tables = {name: sheet for name, sheet in filled.items() if not _is_notes(sheet)}
    filled = tables or filled
    if len(filled) > 1:
        raise GpusomError(f"{path} has several sheets ({', '.join(filled)}); save the one to read on its own")
    if not filled:
        raise GpusomError(f"{path} has no rows")
    return filled.popitem()[1]


def tidy(table: pd.DataFrame, source: object, spelling: Spelling = column_name) -> pd.DataFrame:
    """With plain names, and rows numbered from 0."""
    if table.empty:
        raise GpusomError(f"{source} has no rows")
    table = table.set_axis([spelling(name) for name in table.columns], axis=1)
    if table.columns.has_duplicates:
        raise GpusomError(f"{source} has two columns named {table.columns[table.columns.duplicated()][0]!r}")
    return table.reset_index(drop=True)


def _is_notes(sheet: Sheet) -> bool:
    return sheet.cells.shape[1] == 1 and not mostly(sheet.cells.iloc[:, 0], f"{NUMBER}|{HEX_COLOUR}")


def _ends_in_totals(table: pd.DataFrame) -> bool:
    """Whether the last row says so, and some number in it is the sum of those above."""
    if len(table) < 3 or not table.iloc[-1].str.fullmatch("(grand )?totals?:?|sum:?", case=False).any():
        return False
    for _, column in table.items():
        values = pd.to_numeric(column.str.replace(",", "."), errors="coerce").to_numpy(float, na_value=np.nan)
        if values[-1] and np.isclose(values[-1], np.nansum(values[:-1]), rtol=1e-3):
            return True
    return False


def _of_som_pak(entries: som_pak.Entries) -> pd.DataFrame:
    """Its files often label only some rows."""
    table = pd.DataFrame(entries.values)
    return table.assign(label=[label or "unlabelled" for label in entries.labels]) if any(entries.labels) else table
