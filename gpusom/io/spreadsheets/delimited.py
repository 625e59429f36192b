"""Split delimited text into cells, and find where the table starts."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from gpusom.errors import GpusomError
from gpusom.io.spreadsheets.columns import FORMULA_ERROR, HEX_COLOUR, NUMBER, as_text
from gpusom.io.spreadsheets.text import reading

SAMPLE = 200  # lines that show a file's layout
MOST_COLUMNS = 50_000
# Not "#ff0000", "#N/A" or the "#" over a column of row numbers, which are cells.
COMMENT = r" *(?:[#%](?: |$|##|%|[-=*]{2}|# )|sep=.$|```|\"[#%] ).*"
REMARK = rf" *(?!{HEX_COLOUR}\b|{FORMULA_ERROR})[#%]"  # a comment too, if it does not fit the table
QUOTED = r'"[^"\n]*"'


@dataclass(frozen=True)
class Sheet:
    cells: pd.DataFrame  # text, under the numbers of its columns; a header may be its first row
    above: Sequence[str] = ()  # the cells of the line just above: a title, or an incomplete header
    comment: str = ""  # the last comment above, which may be a header
    first_line: str = ""


def sheet_of_cells(cells: pd.DataFrame) -> Sheet:
    """Of a workbook."""
    rows = cells.head(SAMPLE).to_numpy().tolist()
    first = _first_row(rows, exact=False)
    return Sheet(_tidy(cells[first:]), rows[first - 1] if first else ())


def sheet_of_text(text: str, path: Path) -> Sheet:
    written = _head(text)
    if "#" in text or "%" in text or text.startswith(("sep=", "```")):
        text = re.sub(f"(?m)\n{COMMENT}", "\n", "\n" + text)[1:]
    if " # " in text:
        text = re.sub(rf'(?m)([,;\t]{NUMBER}) +# [^"\n,;\t]*+$', r"\1", text)  # a comment after a row's last number
    separator = _separator([line for line in _head(text) if line.strip()])
    if separator == " ":
        text = _single_spaced(text)
    lines = _head(text)
    with reading(path, "a table"):
        rows = [next(_split(line, separator), []) for line in lines]
        first = _first_row(rows, exact=separator == " ")
        first += _is_quoted_and_short(lines[first], rows[first:])
        if not _filled(rows[first]):
            raise GpusomError(f"{path} has no rows")
        if len(rows[first]) > MOST_COLUMNS:
            raise GpusomError(f"{path} has {len(rows[first]):,} columns, and {MOST_COLUMNS:,} are read")
        cells = _parse(text[sum(map(len, lines[:first])) + first :], separator, len(rows[first]), path)
    comments = [line for line in written[:first] if re.match(REMARK, line) and line.strip("#%-=* ")]
    # In a file with a blank line after every row, such a line sets no title apart.
    gap = 1 if any(map(_filled, rows[first + 1 :: 2])) else 2
    above = rows[first - gap] if first >= gap and not re.match(REMARK, lines[first - gap]) else ()
    if (cells := _tidy(cells)).empty:
        raise GpusomError(f"{path} has no rows")
    return Sheet(cells, above, comments[-1].lstrip("#% ") if comments else "", lines[first])


def _head(text: str) -> list[str]:
    """The first lines: so many that SAMPLE of them are neither blank nor comments."""
    found = re.match(rf"(?m)(?:(?:\s*+{COMMENT})*+\s*+[^\n]*+){{0,{SAMPLE}}}+", text)
    return (found[0] if found else "").split("\n")


def _separator(lines: Sequence[str]) -> str:
    """A mark that most lines have, or else a space. Decimal commas give way to any other mark."""
    lines = [line for line in lines if not re.match(REMARK, line)] or lines
    lines = [re.sub(QUOTED, "text", line).strip() for line in lines]
    lines = lines[len(lines) // 2 :] + lines[:1] if len(lines) > 8 else lines  # titles may fill the first half
    lines = [re.sub(r"(?<=[,;|])\t+", "", line) for line in lines]
    count = {mark: sum(mark in line for line in lines) for mark in ";\t|,"}
    best = max(";\t|", key=count.__getitem__)
    if best == "\t" and sum(map(_has_spaces_and_tabs, lines)) > len(lines) / 2:
        return " "
    if count[best] >= len(lines) / 2:
        has_plain_commas = any(re.search(r"[^0-9],|,[^0-9]", line) for line in lines if best in line)
        return "," if count[","] > count[best] and has_plain_commas else best
    spaced_decimals = sum(map(_has_spaced_decimals, lines))
    if count[","] >= len(lines) / 2 and spaced_decimals <= len(lines) / 2:
        return ","
    return " " if sum(len(line.split()) > 1 for line in lines) >= len(lines) / 2 else ";"


def _has_spaces_and_tabs(line: str) -> bool:
    """Between numbers, and not as in `12 500`, where a space may group thousands."""
    is_spaced = "\t" in line and re.search(r"[0-9] +(?![0-9]{3}\b)[-+.0-9]", line)
    return bool(is_spaced) and all(re.fullmatch(NUMBER, word) for word in line.split())


def _has_spaced_decimals(line: str) -> bool:
    """As in `1,5 2,25 red`."""
    with_commas = [word for word in line.split() if "," in word]
    return len(with_commas) > 1 and all(re.fullmatch(r"-?[0-9]+,[0-9]+", word) for word in with_commas)


def _single_spaced(text: str) -> str:
    text = text.replace("\t", " ")
    while "  " in text:
        text = text.replace("  ", " ")
    text = re.sub(r'(?m) # [^"\n]*+$', "", text)  # a comment at the end of a row
    return text.replace(" \n", "\n").replace("\n ", "\n").strip(" ")


def _split(text: str, separator: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)


def _filled(row: Sequence[str]) -> list[str]:
    return [cell.strip() for cell in row if cell.strip()]


def _first_row(rows: Sequence[Sequence[str]], exact: bool) -> int:
    """The row under any titles: the first that is as full as most, or that holds a number.

    Where spaces separate cells, a title can have more of them, so the count must be `exact`.
    """
    filled = [_filled(row) for row in rows]
    counts = Counter(len(cells) for cells in reversed(filled) if cells)
    usual = max(counts, key=counts.__getitem__, default=0)
    for number, cells in enumerate(filled):
        if not cells:
            continue
        is_remark = re.match(REMARK, cells[0]) and len(cells) != usual
        has_number = any(re.fullmatch(rf"{NUMBER}([\s,;|]+{NUMBER})*+", cell) for cell in cells)
        width = len(cells) + (not rows[number][0].strip())  # a column of row names has no name itself
        if not is_remark and (has_number or width == usual or (width > usual and not exact)):
            return number
    return 0


def _is_quoted_and_short(line: str, rows: Sequence[Sequence[str]]) -> bool:
    """As is R's header above row names, even if its names are numbers."""
    widths = {len(row) for row in rows[1:] if row}
    return widths == {len(rows[0]) + 1} and line.count('"') == 2 * len(rows[0]) > 0


def _parse(text: str, separator: str, width: int, path: Path) -> pd.DataFrame:
    """Arrow is fast, but takes only rows of one width, with their quotes next to the separators."""
    if text.count('"') % 2 and (opened := re.search(rf'(?<![^\n{separator}])"(?![\n{separator}])[^"]*\Z', text)):
        raise GpusomError(f"{path} has a quotation mark that is never closed: {opened[0][:40]!r}")
    if separator == " " or f'{separator} "' not in text:
        names = [str(place) for place in range(width)]
        try:
            table = pyarrow.csv.read_csv(
                io.BytesIO(text.encode() + b"\n"),
                pyarrow.csv.ReadOptions(column_names=names),
                pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            )
            return table.to_pandas(types_mapper={pa.string(): pd.StringDtype("pyarrow")}.get)
        except pa.ArrowInvalid:
            pass
    return pd.DataFrame(_evened(list(filter(_filled, _split(text, separator))), separator, path))


def _evened(rows: list[list[str]], separator: str, path: Path) -> list[list[str]]:
    """Rows as wide as the first. Blank cells may be missing or spare at their ends, and tabs may align them."""
    width = len(rows[0])
    rows = rows[:1] + [row for row in rows[1:] if len(row) == width or not re.match(REMARK, row[0])]
    if separator == "\t":
        for cells_of in (_filled, lambda row: " ".join(row).split()):
            aligned = [cells_of(row) for row in rows]
            if len(set(map(len, aligned))) == 1:
                return aligned
    for row in rows:
        if _filled(row[width:]) or (len(row) < width and separator == " "):
            raise GpusomError(
                f"{path}: the row {separator.join(row)[:80]!r} has {len(row)} cells, "
                f"but {separator.join(rows[0])[:80]!r} has {width}"
            )
        row[:] = row[:width] + [""] * (width - len(row))
    return rows


def _tidy(cells: pd.DataFrame) -> pd.DataFrame:
    """Without blank rows and columns. The other columns keep their numbers."""
    cells = pd.DataFrame({place: as_text(column) for place, (_, column) in enumerate(cells.items())})
    filled = cells != ""
    rows = filled.to_numpy(bool).any(1)
    return cells.loc[slice(None) if rows.all() else rows, filled.any(axis=0)]
