"""Find the two ends of each edge in a table."""

import itertools
import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from gpusom.errors import GpusomError
from gpusom.io.spreadsheets.columns import FORMULA_ERROR, MISSING, NUMBER, SAMPLE, as_text, mostly
from gpusom.io.spreadsheets.delimited import Sheet
from gpusom.io.spreadsheets.headers import counts_rows, is_counted, with_names
from gpusom.io.spreadsheets.tables import tidy
from gpusom.io.spreadsheets.text import column_name, plain_name

ENDS = [("source", "target"), ("from", "to"), ("speaker", "hearer"), ("src", "dst"), ("ego", "alter")]
ATTRIBUTES = r"unnamed.*|weight|value|count|type"
ROW_NAMES = r"index|id|(edge|link)[ _]?id|row|no\.?|nr\.?|#|key|label"
FRACTION = r"[-+]?[0-9]*[.,][0-9]*[1-9]0*|[-+]?[0-9.]+[eE]-[0-9]+"
ADVICE = "Start the file with a header that calls the two agents source and target"


def without_python(text: str) -> str:
    """networkx writes an edge's attributes as a dictionary, and a grid's nodes as tuples, all without quotes."""
    if "{" in text:
        text = re.sub(r"""(?m)[ \t,;|]\{(?:['"0-9].*)?\}[ \t]*$""", "", text)
    if re.search(r"(?m)^\([^()\n]*,", text):
        text = re.sub(r'(?<![^\s,;|])\((?:[^()"\n]|\([^()"\n]*\))*\)(?![^\s,;|])', r'"\g<0>"', text)
    return text


def edge_table(sheet: Sheet, path: Path) -> pd.DataFrame:
    has_header = _top_is_header(sheet.cells, path)
    if not has_header and any(sheet.above):
        _check_above(sheet, path)
    elif not has_header and _has_quoted_row_names(sheet):
        sheet = Sheet(sheet.cells.iloc[:, 1:])
    return tidy(with_names(sheet, has_header, lambda names: bool(named_ends(names)), path), path)


def ends_of(table: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Two columns of text."""
    for _, column in table.iloc[:SAMPLE, :2].items():
        if (cut := as_text(column).str.fullmatch(r"[(\[{][^)\]}]*")).mean() > 0.5:
            raise GpusomError(f"{path}: {column[cut].iloc[0][:80]!r} seems cut at a separator; put names in quotes")
    names = named_ends(table.columns) or _likely_ends(table, path)
    ends = pd.DataFrame({name: as_text(table[name]) for name in names})
    if any(ends[name].str.contains("#", regex=False).any() for name in names):
        ends = _without_remarks(ends, path)
    if ends[names[0]].str.endswith(":").all():
        raise GpusomError(f"{path} looks like lists of neighbours; save it without the colons, as an .adjlist")
    for name in names:
        blanks = MISSING if mostly(ends[name], NUMBER) else [""]
        if (blank := ends[name].str.lower().isin(blanks)).any():
            row = ",".join(ends[blank].iloc[0])[:80]
            raise GpusomError(f"{path} needs two agents in each row, not {row!r}: one alone has nobody to talk to")
    return ends


def _check_above(sheet: Sheet, path: Path) -> None:
    """The line above the edges must be neither an edge, nor a header that could lack its last name."""
    cells = sheet.cells
    above = [plain_name(cell) for cell in sheet.above if cell.strip()]
    agents = set(cells.iloc[:, :2].stack())
    if agents & set(above) or set(re.split(r"[\s,;|]+", " ".join(above))) <= agents:
        raise GpusomError(f"{path}: the row {' '.join(above)[:80]!r} has fewer or more cells than the others")
    are_row_names = counts_rows(cells.iloc[:, 0]) or sheet.first_line.startswith('"')  # as R writes them
    if 1 < len(above) == len(sheet.above) == cells.shape[1] - 1 and not are_row_names:
        raise GpusomError(
            f"{path}: {' '.join(above)[:80]!r} is one name short of its rows. "
            "Name every column, or put a blank line under a title"
        )


def _has_quoted_row_names(sheet: Sheet) -> bool:
    """R quotes those, and no other numbers."""
    only_first = sheet.first_line.startswith('"1"') and len(re.findall(f'"{NUMBER}"', sheet.first_line)) == 1
    return only_first and sheet.cells.shape[1] > 2 and counts_rows(sheet.cells.iloc[:, 0])


def _top_is_header(cells: pd.DataFrame, path: Path) -> bool:
    top = [plain_name(cell) for cell in cells.iloc[0]]
    rest = cells.iloc[1:]
    if named_ends(top, exactly=True) or (top[0] == "" and len(top) > 2 and is_counted(cells.iloc[0])):
        return True
    recurs = any(rest[place].isin(cells.iloc[0, :2]).any() for place in rest.columns[:2])
    if recurs or any(re.fullmatch(NUMBER, cell) for cell in top):
        return False
    over_numbers = [
        mostly(rest[place], NUMBER) for place, cell in zip(rest, top, strict=True) if cell.lower() not in MISSING
    ]
    if any(over_numbers) or named_ends(top):
        return True
    if len(rest) > 1 and not set(top[:2]) & {plain_name(cell) for cell in rest.iloc[:, :2].stack().unique()}:
        raise GpusomError(f"{path}: is {','.join(top)[:80]!r} a header or an edge? {ADVICE}")
    return False


def named_ends(columns: Sequence[str], exactly: bool = False) -> list[str]:
    """As in `source` and `target`, or unless `exactly`, in `FromNodeId` and `ToNodeId`."""
    names = [column_name(name).lstrip("#") for name in columns]
    for pair in ENDS if exactly else [*ENDS, ("u", "v")]:  # which could be agents' names
        if set(pair) <= set(names):
            return list(pair)
    for (one, other), name in itertools.product([] if exactly else ENDS, names):
        if one in name and name.replace(one, other, 1) in names:
            return [name, name.replace(one, other, 1)]
    return []


def _likely_ends(table: pd.DataFrame, path: Path) -> list[str]:
    """The first two columns that can hold agents, unless something speaks against them."""
    names = [name for name in table.columns if not re.fullmatch(f"{ATTRIBUTES}|{ROW_NAMES}", name)]
    if len(names) < 2:
        names = [name for name in table.columns if not re.fullmatch(ATTRIBUTES, name)]
    if len(names) < 2:
        raise GpusomError(f"{path} needs two agents in each row, and has one column for them")
    if len(names) == 2:
        return names
    sample = pd.DataFrame({name: as_text(table[name].head(50 * SAMPLE)) for name in names[:8]})
    if len(sample) > 2 and sample.stack().str.fullmatch(r"(?i)[01](\.0*(e\+00)?)?|true|false").all():
        raise GpusomError(f"{path} looks like a matrix, but is not square: it has {len(table)} rows of {len(names)}")
    if _speaks_against_first_two(sample):
        raise GpusomError(f"{path}: which two of the columns {', '.join(names[:8])[:200]} hold the agents? {ADVICE}")
    return names[:2]


def _speaks_against_first_two(sample: pd.DataFrame) -> bool:
    """An edge's two ends are of one kind, and draw on the same names."""
    first, second, third = sample.columns[:3]
    seen = {name: set(sample[name]) for name in sample}

    def overlap(one: str, other: str) -> float:
        return len(seen[one] & seen[other]) / len(seen[one] | seen[other])

    if mostly(sample[first], FRACTION) != mostly(sample[second], FRACTION):
        return True
    if not first.isdecimal():
        return any(overlap(*pair) > overlap(first, second) for pair in itertools.combinations(seen, 2))
    # Without a header a third column is usually a weight, whose values agents' numbers can share by chance.
    if not overlap(first, second) and overlap(first, third) and not mostly(sample[third], NUMBER):
        return True
    if len(seen[second]) == 1 and not mostly(sample[second], NUMBER) and overlap(first, third):  # as in `0 -- 1`
        return True
    numbers_rows = counts_rows(sample[first]) or is_counted(sample[first])
    return numbers_rows and overlap(second, third) >= 0.5 and len(sample) > len(seen[second] | seen[third])


def _without_remarks(ends: pd.DataFrame, path: Path) -> pd.DataFrame:
    """`#more edges` is a comment, but `#tag` can be a name."""
    first = ends.iloc[:, 0]
    second = ends.iloc[:, 1].str.replace(rf"^({NUMBER})\s+#.*", r"\1", regex=True)
    if len(failed := pd.concat([first, second]).loc[lambda names: names.str.fullmatch(FORMULA_ERROR)]):
        raise GpusomError(f"{path} has the spreadsheet error {failed.iloc[0]} in place of an agent")
    marked = first.str.startswith("#")
    ends = pd.DataFrame({first.name: first, second.name: second})
    if marked.all() or not marked.any() or second.str.startswith("#").any():
        return ends
    if mostly(first[~marked], NUMBER):
        return ends[~marked]
    raise GpusomError(
        f"{path}: is {','.join(ends[marked].iloc[0])[:80]!r} a comment or an edge? "
        "Put a space after the # of a comment, or drop it from the name"
    )
