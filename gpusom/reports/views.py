"""Which chart suits a sweep, and which keys go on its axes. The page and the figures both go by this."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from gpusom.sweeps.result import Result

MOST_LINES = 12
MOST_PANELS = 24
MOST_DOTS = 60
FEW_LINES = 4
MANY_LEVELS = 24


def varying(result: Result, summary: pd.DataFrame) -> list[str]:
    """The swept keys that have several values in these rows of the summary."""
    return [key for key in result.plan.swept if summary[key].nunique(dropna=False) > 1]


def cases_of(result: Result) -> list[tuple[str, pd.DataFrame]]:
    """The summary in one piece, or else by case, if the cases sweep different keys."""
    summary = result.summary
    if "case" in summary:
        cases = [(str(case), rows) for case, rows in summary.groupby("case", sort=False)]
        if len({tuple(varying(result, rows)) for _, rows in cases}) > 1:
            return cases
    return [("", summary)] if len(summary) else []


def is_numeric(column: pd.Series) -> bool:
    return column.dtype.kind in "iuf" and bool(column.notna().all())


def has_values(column: pd.Series) -> bool:
    return bool(np.isfinite(column).any())


def levels_of(column: pd.Series) -> tuple[np.ndarray, list[Any]]:
    """Each row's place among the different values, and those. Numbers ascend, and others come as they were given."""
    places, levels = pd.factorize(column, sort=column.dtype.kind in "iuf", use_na_sentinel=False)
    return places, levels.tolist()


def by_levels(summary: pd.DataFrame, keys: Sequence[str]) -> list[str]:
    """The key with the most values comes first."""
    return sorted(keys, key=lambda key: -summary[key].nunique(dropna=False))


def by_influence(summary: pd.DataFrame, keys: Sequence[str], measure: str) -> list[str]:
    """The key that explains most of the measure's variance comes first. Many values count as eight ranges."""

    def explained(key: str) -> float:
        places, levels = levels_of(summary[key])
        means = summary[measure].groupby(places * 8 // len(levels)).transform("mean")
        return float(np.nan_to_num(means.var()))

    return sorted(keys, key=explained, reverse=True)


def is_scattered(summary: pd.DataFrame, keys: Sequence[str]) -> bool:
    """Whether the points lie on no grid, as in a Sobol design, so that a heat map would be mostly empty."""
    pair = by_levels(summary, keys)[:2]
    if len(pair) < 2:
        return False
    levels = summary[pair].nunique(dropna=False)
    filled = count_of(summary, pair) / levels.prod()
    if levels.max() > MANY_LEVELS:
        return bool(filled <= 1 / 2)
    return bool(filled <= 1 / 3) and all(is_numeric(summary[key]) for key in pair)


def count_of(summary: pd.DataFrame, keys: Sequence[str]) -> int:
    """How many combinations of these keys' values there are."""
    return len(summary[list(keys)].drop_duplicates()) if keys else 1


def numeric_axis(summary: pd.DataFrame, keys: Sequence[str], most_lines: int = MOST_LINES) -> str | None:
    """The numeric key with the most values, if it has enough and the other keys make few lines."""
    x = next((key for key in by_levels(summary, keys) if is_numeric(summary[key])), None)
    if x is None or summary[x].nunique() < 4:
        return None
    return x if count_of(summary, [key for key in keys if key != x]) <= most_lines else None


def best_kind(summary: pd.DataFrame, keys: Sequence[str]) -> str:
    """For final values, if there is room for only one chart."""
    if is_scattered(summary, keys):
        return "scatter"
    if numeric_axis(summary, keys, FEW_LINES):
        return "lines"
    if len(keys) >= 2:
        return "heat"
    return "dots" if len(summary) <= MOST_DOTS else "lines"


def suits_log(column: pd.Series) -> bool:
    """Whether the values span a wide range, and lie more evenly on a logarithmic scale."""
    values = np.unique(column.to_numpy()) if column.dtype.kind in "iuf" else np.zeros(0)
    values = values[np.isfinite(values)]
    if len(values) < 3 or values[0] <= 0 or values[-1] <= 30 * values[0]:
        return False
    linear, logarithmic = ((np.median(v) - v[0]) / (v[-1] - v[0]) for v in (values, np.log(values)))
    return bool(abs(logarithmic - 0.5) < abs(linear - 0.5))


def measure_suits_log(column: pd.Series) -> bool:
    """Shares stay on a linear scale."""
    return suits_log(column) and bool(column.max() > 2)


def even_choice(count: int, most: int) -> np.ndarray:
    """Places from the first to the last."""
    return np.unique(np.linspace(0, count - 1, min(count, most)).round().astype(int))


def groups_of(table: pd.DataFrame, keys: Sequence[str]) -> list[pd.DataFrame]:
    return [rows for _, rows in table.groupby(list(keys), sort=False, dropna=False)] if keys else [table]
