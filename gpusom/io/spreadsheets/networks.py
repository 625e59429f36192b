"""Read a network: an edge list, an adjacency matrix, or a file in a graph format."""

import re
from decimal import Decimal
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gpusom.errors import GpusomError
from gpusom.io.spreadsheets.columns import NUMBER, as_text, is_numeric, names_in, numbers
from gpusom.io.spreadsheets.delimited import Sheet, sheet_of_text
from gpusom.io.spreadsheets.edge_lists import edge_table, ends_of, named_ends, without_python
from gpusom.io.spreadsheets.graph_formats import graph_by_content, graph_by_suffix
from gpusom.io.spreadsheets.headers import counts_rows
from gpusom.io.spreadsheets.stamps import stamp_of
from gpusom.io.spreadsheets.tables import ARRAYS, WORKBOOKS, read_array, read_workbook, tidy
from gpusom.io.spreadsheets.text import read_text, suffix_of

WHOLE = re.compile(r"\+?[0-9]+(\.[0-9]*)?([eE][-+]?[0-9]{1,2})?")


class Network(NamedTuple):
    """Agents are numbered in the order of their names: by value if all are whole numbers, else as text."""

    agents: list[str]
    edges: np.ndarray  # [edge, 2] int32, without self-loops
    directed: bool


def read_network(file: str) -> Network:
    return _read(Path(file).expanduser(), stamp_of(file))


@lru_cache(maxsize=4)
def _read(path: Path, stamp: object) -> Network:
    if (graph := graph_by_suffix(path)) is not None:
        return _of_graph(graph, path)
    if suffix_of(path) in ARRAYS:
        table = tidy(read_array(path), path)
        has_names = not all(name.isdecimal() for name in table.columns)
        return (not has_names and _of_matrix(Sheet(table.apply(as_text)), path)) or _of_table(table, path)
    if suffix_of(path) in WORKBOOKS:
        sheet = read_workbook(path)
    elif (graph := graph_by_content(text := read_text(path), path)) is not None:
        return _of_graph(graph, path)
    elif re.match(r'\s*(\{\s*"|\[\s*[\[{]|<[?!]|(strict\s+)?(di)?graph\b[^\n]*\{)', text):
        raise GpusomError(f"{path} looks like JSON, XML or DOT; save it as an edge list, GraphML, GML, GEXF or Pajek")
    else:
        sheet = sheet_of_text(without_python(text), path)
    return _of_matrix(sheet, path) or _of_table(edge_table(sheet, path), path)


def _of_table(table: pd.DataFrame, path: Path) -> Network:
    ends = ends_of(table, path)
    which, agents = _numbered(pd.concat([ends[name] for name in ends]), path)
    return _checked(agents, which.reshape(2, -1).T, False, path)


def _of_graph(graph: Any, path: Path) -> Network:
    place = {node: number for number, node in enumerate(graph)}
    edges = np.array([(place[one], place[other]) for one, other in graph.edges()], int).reshape(-1, 2)
    which, agents = _numbered(pd.Series(list(map(str, graph)), dtype=object), path)
    return _checked(agents, which[edges], graph.is_directed(), path)


def _of_matrix(sheet: Sheet, path: Path) -> Network | None:
    """If it is a square of numbers, with or without the agents' names above and beside it."""
    cells = sheet.cells
    rows, columns = cells.shape
    if abs(rows - columns) > 1 or named_ends(cells.iloc[0].tolist() + list(sheet.above)):
        return None
    top = cells.iloc[0]
    side = cells.iloc[:, 0]
    above = [name for name in sheet.above if name.strip()]
    has_corner = rows == columns > 2 and not re.fullmatch(NUMBER, top.iloc[0])
    if has_corner and set(top.iloc[1:]) == set(side.iloc[1:]) and side.iloc[1:].is_unique:
        square = cells.iloc[1:, 1:].set_axis(top.iloc[1:], axis=1)[side.iloc[1:].tolist()]
        names = side.iloc[1:]
    elif has_corner and top.iloc[0] == "" and counts_rows(side.iloc[1:]) and not is_numeric(top):  # R's
        square = cells.iloc[1:, 1:]
        names = side.iloc[1:]
    elif rows == columns + 1 > 3 and top.is_unique:
        square = cells.iloc[1:]
        names = top
    elif rows == columns - 1 > 2 and side.is_unique and (len(above) == rows or not is_numeric(side)):
        square = cells.iloc[:, 1:]
        names = side
    elif rows == columns > 2:
        square = cells
        names = pd.Series(range(rows))
    else:
        return None
    if square.iloc[0].str.lower().isin(["true", "false"]).all():
        square = square.apply(lambda column: column.str.lower().replace({"true": "1", "false": "0"}))
    if not all(is_numeric(column) or (column == "").all() for _, column in square.items()):
        return None
    weights = np.nan_to_num(numbers(square.reset_index(drop=True), path))
    # A few edges with their weights make a square too, but hardly one like these.
    is_plain = not weights.diagonal().any() or np.isin(weights, (0, 1)).all() or (weights == weights.T).all()
    is_labelled = square.shape < cells.shape and top.iloc[0] == ""
    if not is_plain and not is_labelled and len(weights) < 6:
        return None
    if (weights < 0).any():
        raise GpusomError(f"{path} is square like an adjacency matrix, but holds the negative number {weights.min():g}")
    which, agents = _numbered(names, path)
    is_triangle = not np.triu(weights, 1).any() or not np.tril(weights, -1).any()
    return _checked(agents, which[np.argwhere(weights)], not is_triangle, path)


def _numbered(column: pd.Series, path: Path) -> tuple[np.ndarray, list[str]]:
    """[cell]: each one's agent; and the agents' names."""
    which, names = names_in(column)
    if not all(map(WHOLE.fullmatch, names)):
        return which, names
    values = list(map(Decimal, names))
    if any(value != value.to_integral_value() for value in values):
        return which, names
    for name, value in zip(names, values, strict=True):
        # A spreadsheet shortens long numbers, and a float holds only those up to 2**53.
        if "e" in name.lower() and value > (10**11 if int(value.as_tuple().exponent) > 0 else 2**53):
            raise GpusomError(f"{path}: the agent {name} may have lost digits; save such names as text")
    agents, merged = np.unique(np.array(values, object), return_inverse=True)
    return merged[which], [f"{agent:.0f}" for agent in agents]


def _checked(agents: list[str], edges: np.ndarray, directed: bool, path: Path) -> Network:
    if not agents:
        raise GpusomError(f"{path} names no agents")
    edges = edges[edges[:, 0] != edges[:, 1]].astype(np.int32)
    speaks = np.zeros(len(agents), bool)
    speaks[edges[:, 0] if directed else edges] = True
    if not speaks.all():
        hint = "; in a directed network, agents speak along the arrows" if speaks.argmin() in edges else ""
        raise GpusomError(f"{path}: agent {agents[speaks.argmin()][:80]!r} has nobody to talk to{hint}")
    return Network(agents, edges, directed)
