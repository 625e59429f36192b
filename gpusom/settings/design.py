"""A design: a table with a point in each row, and a setting in each column."""

import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pandas as pd

from gpusom.errors import GpusomError
from gpusom.io.files import as_path
from gpusom.io.spreadsheets.columns import as_text, is_numeric, numbers
from gpusom.io.spreadsheets.tables import ARRAYS, read_array, read_table, tidy
from gpusom.io.spreadsheets.text import column_name, plain_name, suffix_of
from gpusom.settings.experiment import EXECUTION, Experiment
from gpusom.settings.plan import Grid, Plan, check_size, combinations

ROW_NAMES = r"(?i)unnamed:? 0"  # the column in which pandas and R save them
TRUTH = {"true": True, "false": False, "1": True, "0": False, "1.0": True, "0.0": False}
NULL = ("", "null", "na", "nan")  # not "none", which some settings have among their choices


@dataclass(frozen=True)
class Design:
    source: str  # what messages call it
    rows: Sequence[Mapping[str, Any]]
    row_names: Sequence[Any]  # a data frame's index, or a file's rows counted from 1

    @classmethod
    def of(cls, given: Any, variables: Collection[str] = ()) -> Self:
        """From a data frame, a list of dictionaries or a file. `variables` may be columns, though no settings."""
        if isinstance(given, str | os.PathLike):
            source = str(given)
            table = _read(as_path(given, "points"), variables)
            row_names = range(1, len(table) + 1)
        else:
            source = "points"
            table = _as_frame(given)
            row_names = table.index.tolist()
        check_size(len(table))
        table = table.rename(columns=lambda name: str(name).strip()).reset_index(drop=True)
        table = table.loc[:, [not re.fullmatch(ROW_NAMES, name) for name in table.columns]]
        if table.empty:
            raise GpusomError(f"{source} has no {'columns' if len(table) else 'rows'}")
        columns = _values(table, _kinds(list(table.columns), variables, source), source)
        return cls(
            source, [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)], row_names
        )

    @property
    def keys(self) -> list[str]:
        return list(self.rows[0])

    def refuse_also_set(self, keys: Collection[str]) -> None:
        for key in self.keys:
            if not {key, f"{key}.kind", key.removesuffix(".kind")}.isdisjoint(keys):
                raise GpusomError(f"{key} is a column of {self.source}, so it cannot be set or swept beside it")

    def crossed_with(self, changes: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
        """Each row with each of these, which vary faster."""
        check_size(len(self.rows) * len(changes))
        return [{**row, **each} for row in self.rows for each in changes]

    @contextmanager
    def naming_row(self, row: int) -> Iterator[None]:
        try:
            yield
        except GpusomError as error:
            raise GpusomError(f"{self.source}, row {self.row_names[row]}: {error}") from error

    def plan(self, experiment: Experiment, grids: Sequence[Grid] = ({},)) -> Plan:
        self.refuse_also_set([key for grid in grids for key in grid])
        changes = self.crossed_with(combinations(*grids))
        per_row = len(changes) // len(self.rows)
        points = []
        for number, each in enumerate(changes):
            with self.naming_row(number // per_row):
                points.append(experiment.replace(each))
        return Plan.of_changes(points, changes)


def _spelling(header: object) -> str:
    """A spreadsheet may capitalise a setting. Names that users choose, such as `game.own.Rate`, keep their case."""
    name = column_name(header)
    return name if name in Experiment.specs() else plain_name(str(header))


def _read(path: Path, variables: Collection[str]) -> pd.DataFrame:
    if suffix_of(path) in ARRAYS:  # a Parquet file keeps a frame's index
        return tidy(_as_frame(read_array(path)), path, _spelling)
    return read_table(path, [*Experiment.specs(), *variables], _spelling)


def _as_frame(given: Any) -> pd.DataFrame:
    if isinstance(given, pd.DataFrame):
        # `set_index` and `groupby` move settings there.
        levels = [name for name in given.index.names if Experiment.knows(str(name)) and name not in given]
        return given.reset_index(levels) if levels else given
    if isinstance(given, list | tuple) and all(isinstance(row, Mapping) for row in given):
        return pd.DataFrame(list(given), dtype=object)
    raise GpusomError(
        f"points must be a data frame or a file, with a setting's name over each column, not {type(given).__name__}"
    )


def _kinds(columns: Sequence[str], variables: Collection[str], source: str) -> dict[str, type | None]:
    """The type of each column's setting; None for a variable."""
    kinds: dict[str, type | None] = {}
    seen = set()
    for column in columns:
        if column.isdecimal():
            raise GpusomError(f"{source} needs a header, with a setting's name over each column")
        try:
            name = column if column in variables else Experiment.full_name(column)
        except GpusomError as error:
            raise GpusomError(f"{source}: the column {error}") from error
        if name in seen:
            raise GpusomError(f"{source} has two columns for {name}")
        if name in EXECUTION:
            raise GpusomError(f"{source}: {name} cannot be a column, as it changes no result")
        seen.add(name)
        spec = Experiment.specs().get(name)
        kinds[column] = spec.kind if spec else float if Experiment.knows(name) else None
    return kinds


def _values(table: pd.DataFrame, kinds: Mapping[str, type | None], source: str) -> dict[str, list[Any]]:
    """Python's own values, and None for a blank cell. Text is read as its setting's type."""
    is_text = {key: pd.api.types.infer_dtype(table[key]) == "string" for key in kinds}
    is_number = {key: kind in (int, float) or (kind is None and is_numeric(table[key])) for key, kind in kinds.items()}
    written = table[[key for key in kinds if is_text[key] and is_number[key]]]
    parsed = pd.DataFrame(numbers(written, Path(source)), columns=written.columns)
    _refuse_grouped_thousands(written, [key for key in written if kinds[key] is int], source)
    columns = {}
    for key, kind in kinds.items():
        if key in parsed:
            # A seed can have more digits than a float holds.
            pairs = zip(as_text(table[key]), _cells(parsed[key]), strict=True)
            columns[key] = [int(text) if re.fullmatch("[0-9]{1,19}", text) else number for text, number in pairs]
        elif is_text[key]:
            columns[key] = [None if text.lower() in NULL else text for text in as_text(table[key])]
        else:
            columns[key] = _cells(table[key])
        if kind is bool:
            columns[key] = [TRUTH.get(str(value).lower(), value) for value in columns[key]]
    return columns


def _refuse_grouped_thousands(written: pd.DataFrame, whole: Sequence[str], source: str) -> None:
    """Where commas mark decimals, 1,000 games are saved as 1.000. Some other number must show that it is not so."""
    dotted = {key: (cells := as_text(written[key]))[cells.str.contains(".", regex=False)] for key in written}
    if all(cells.str.fullmatch(r"[1-9][0-9]{0,2}\.[0-9]{3}").all() for cells in dotted.values()):
        for key in (key for key in whole if len(dotted[key])):
            raise GpusomError(
                f"{source}: the point in {key}={dotted[key].iloc[0]} may mark decimals or thousands; "
                "save whole numbers without it"
            )


def _cells(column: pd.Series) -> list[Any]:
    return [None if missing else value for value, missing in zip(column.tolist(), column.isna(), strict=True)]
