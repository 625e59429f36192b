"""Read tables as people save them."""

import io
import itertools
import zipfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import charset_normalizer
import clevercsv
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from python_calamine import CalamineError

from gpusom.errors import GpusomError, describe

SAMPLE = 200  # lines that show a file's dialect
MISSING = ["", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?"]
NUMBER = r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?"


def read_table(path: Path, known: Sequence[str] = ()) -> pd.DataFrame:
    """Text or numbers under lower-case names, without a title or blank rows and columns.

    A first row is a header if it names a `known` column, or has text over numbers. Without one,
    the columns are "0", "1" and so on.
    """
    if not path.is_file():
        raise GpusomError(f"{path} is not a file")
    try:
        if path.suffix.lower() in (".parquet", ".pq"):
            table = pd.read_parquet(path)
        elif path.suffix.lower() == ".npy":
            table = pd.DataFrame(np.load(path, allow_pickle=False))
        else:
            is_workbook = path.suffix.lower() in (".xlsx", ".xlsm", ".xls", ".ods")
            table = _headed(_workbook(path) if is_workbook else _delimited(path), known)
    except (
        OSError,
        ValueError,
        EOFError,
        pa.ArrowException,
        clevercsv.Error,
        CalamineError,
        zipfile.BadZipFile,
    ) as error:
        raise GpusomError(f"cannot read {path} as a table: {describe(error)}") from error
    if table.empty:
        raise GpusomError(f"{path} has no rows")
    table.columns = [str(name).strip().lower() for name in table.columns]
    if table.columns.has_duplicates:
        raise GpusomError(f"{path} has two columns named {table.columns[table.columns.duplicated()][0]!r}")
    return table.reset_index(drop=True)


def is_numeric(column: pd.Series) -> bool:
    """Whether most of its first filled cells are numbers."""
    if column.dtype.kind in "iufb":
        return True
    cells = _text(column.head(10 * SAMPLE))
    cells = cells[~cells.str.lower().isin(MISSING)]
    return (
        bool(len(cells))
        and cells.str.fullmatch(r"[-+−(\s$€£]*[.,]?\d[\d\s.,'’  ]*([eE][+-]?\d+)?[%)\s$€£-]*").mean() > 0.5
    )


def numbers(table: pd.DataFrame, path: Path) -> np.ndarray:
    """[row, column] float64, with NaN for a missing cell. A decimal mark must be the same throughout."""
    values, marks = np.empty(table.shape), {".": dict[bool, str](), ",": dict[bool, str]()}
    for k, (name, column) in enumerate(table.items()):
        if column.dtype.kind in "iufb":
            values[:, k] = column.to_numpy(float, na_value=np.nan)
            continue
        cells = _text(column).str.replace("−", "-", regex=False)
        odd = ~cells.str.fullmatch(NUMBER)
        if len(bad := cells[odd][~cells[odd].str.lower().isin(MISSING)]):
            raise GpusomError(
                f"{path}: {bad.iloc[0]!r} in column {name!r}, row {bad.index[0] + 1}, is not a plain number"
            )
        for mark, examples in marks.items():
            marked = cells[cells.str.contains(mark, regex=False)]
            could_group = marked.str.fullmatch(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
            examples |= {kind: marked[could_group == kind].iloc[0] for kind in could_group.unique()}
        values[:, k] = (
            cells.mask(odd)
            .str.replace(",", ".", regex=False)
            .astype("float64[pyarrow]")
            .to_numpy(float, na_value=np.nan)
        )
    if marks[","] and (marks["."] or False not in marks[","]):
        example = next(iter(marks[","].values()))
        raise GpusomError(
            f"{path}: the comma in {example!r} may mark decimals or thousands; save it with plain numbers"
        )
    return values


def _text(column: pd.Series) -> pd.Series:
    return column.astype("string[pyarrow]").fillna("").str.strip()


def _workbook(path: Path) -> pd.DataFrame:
    sheets = pd.read_excel(path, None, header=None, dtype=str, na_filter=False, engine="calamine")
    filled = {name: sheet for name, sheet in sheets.items() if not sheet.empty}
    if len(filled) > 1:
        raise ValueError(f"it has several sheets ({', '.join(filled)}); save the one to read on its own")
    cells = next(iter(filled.values()), pd.DataFrame())
    return cells[_first_row(cells.head(SAMPLE).to_numpy().tolist()) :]


def _delimited(path: Path) -> pd.DataFrame:
    decoded = charset_normalizer.from_path(
        path, cp_isolation=["utf_8", "utf_16", "utf_32", "cp1252"], threshold=1
    ).best()
    if decoded is None:
        raise ValueError("it is not text in UTF-8, UTF-16 or Windows-1252")
    encoding = decoded.encoding
    with path.open(encoding=encoding) as file:
        lines = [line.lstrip("\ufeff") for line in itertools.islice(file, SAMPLE)]
    lines = ["\n" if line.startswith(("# ", "% ", "sep=")) else line for line in lines]
    body = [line for line in lines if line.strip()]
    if not body:
        return pd.DataFrame()
    # Titles mislead the sniffer, and so do spaces and decimal commas beside a stronger separator.
    sample = "".join(body[len(body) // 2 :] if len(body) > 8 else body)
    marks = next((some for some in (";\t|", ",", " ") if sum(map(sample.count, some)) >= sample.count("\n") / 2), ",")
    dialect = clevercsv.Sniffer().sniff(sample, delimiters=list(marks))
    delimiter = (dialect and dialect.delimiter) or marks[0]
    rows = [next(clevercsv.reader(io.StringIO(line), delimiter=delimiter, quotechar='"'), []) for line in lines]
    first = _first_row(rows)
    names = [str(k) for k in range(len(rows[first]))]

    def misfit(row: pyarrow.csv.InvalidRow) -> str:
        return "error" if row.text.replace(delimiter, "").strip() else "skip"

    cells = pyarrow.csv.read_csv(
        path,
        pyarrow.csv.ReadOptions(skip_rows=first, column_names=names, encoding=encoding),
        pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values=True, invalid_row_handler=misfit),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    return cells.to_pandas(types_mapper={pa.string(): pd.StringDtype("pyarrow")}.get)


def _first_row(rows: Sequence[Sequence[str]]) -> int:
    """The row under any titles: the first that is about as full as most, or that holds a number."""
    filled = [[cell for cell in row if cell.strip()] for row in rows]
    usual = Counter(len(row) for row in reversed(filled) if row).most_common(1)
    for k, row in enumerate(filled):
        has_index = bool(row) and not rows[k][0].strip()
        if row and (len(row) + has_index >= usual[0][0] or pd.Series(row).str.strip().str.fullmatch(NUMBER).any()):
            return k
    return 0


def _headed(cells: pd.DataFrame, known: Sequence[str]) -> pd.DataFrame:
    cells = pd.DataFrame({k: _text(column) for k, (_, column) in enumerate(cells.items())})
    filled = cells != ""
    cells = cells.loc[filled.any(axis=1), filled.any(axis=0)]
    if cells.empty:
        return cells
    top, rest = cells.iloc[0], cells.iloc[1:]
    is_text = ~top.str.fullmatch(NUMBER) & ~top.str.lower().isin(MISSING)
    text_over_numbers = any(is_text[k] and is_numeric(rest[k]) for k in cells)
    # What pandas writes over unnamed columns.
    counted = list(top[top != ""]) == [str(k) for k in range((top != "").sum())]
    counted = counted and (top.iloc[0] == "" or rest.head(SAMPLE).stack().str.contains("[.,]").any())
    if top.str.lower().isin(known).any() or text_over_numbers or counted:
        return rest.set_axis([name or f"unnamed {k}" for k, name in enumerate(top)], axis=1)
    return cells.set_axis(range(cells.shape[1]), axis=1)
