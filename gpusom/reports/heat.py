"""Heat maps of a final measure over two keys, with a panel for each value of the others."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from gpusom.reports import views
from gpusom.reports.charts import name_ticks
from gpusom.reports.labels import short_texts, shorten, title_of
from gpusom.reports.style import panels

MOST_NUMBERS = 2500
MOST_NUMBERED_LEVELS = 50  # along either axis
WIDEST = 14  # inches, of a row of panels
LETTER = 0.075  # inches
ROW = 0.24  # inches


def split_keys(summary: pd.DataFrame, keys: Sequence[str], measure: str) -> tuple[list[str], list[str]]:
    """Those that get panels, and those that are averaged over to keep the panels few, which matter least."""
    panelled: list[str] = []
    for key in views.by_influence(summary, keys, measure):
        if views.count_of(summary, [*panelled, key]) <= views.MOST_PANELS:
            panelled.append(key)
    return panelled, [key for key in keys if key not in panelled]


def heat_figure(
    summary: pd.DataFrame, x: str, y: str, others: Sequence[str], measure: str, most_numbers: int = MOST_NUMBERS
) -> Figure:
    """The figure grows until each cell has room for its number, unless there are too many cells."""
    panelled, averaged = split_keys(summary, others, measure)
    column, xs = views.levels_of(summary[x])
    row, ys = views.levels_of(summary[y])
    titles = pd.DataFrame({key: short_texts(summary[key]) for key in panelled}, summary.index)
    groups = views.groups_of(summary.assign(_cell=row * len(xs) + column), panelled)
    means = [rows.groupby("_cell")[measure].mean().reindex(range(len(ys) * len(xs))) for rows in groups]
    cells = np.reshape(means, (len(groups), len(ys), len(xs)))
    known = cells[np.isfinite(cells)]
    numbered = cells.size <= most_numbers and max(len(xs), len(ys)) <= MOST_NUMBERED_LEVELS
    layout = _number_format(known)
    width, height = (7.5, 4.6) if len(groups) == 1 else (3.3, 2.4)
    if numbered:
        letters = max(len(f"{value:{layout}}") for value in (known.min(), known.max()))
        width = max(width, 1.2 + len(xs) * (letters + 0.6) * LETTER)
        height = max(height, 0.8 + len(ys) * ROW)
    across = 2 if len(groups) == 4 else int(np.clip(WIDEST // width, 1, 4))
    with panels(len(groups), across, width, height + 0.17 * len(panelled), sharey=True) as (figure, all_axes):
        for axes, rows, values in zip(all_axes, groups, cells, strict=True):
            image = axes.imshow(values, origin="lower", aspect="auto", vmin=known.min(), vmax=known.max())
            name_ticks(axes.xaxis, xs, int(2 * width))
            name_ticks(axes.yaxis, ys, int(4 * height))
            axes.set(xlabel=shorten(x, 40), ylabel=shorten(y, 40) if axes.get_subplotspec().is_first_col() else "")
            axes.set_title("\n".join(f"{shorten(key)}={titles.at[rows.index[0], key]}" for key in panelled))
            if numbered:
                _write_numbers(axes, image, values, layout, 11 if width / len(xs) > 0.9 else 8)
        label = f"final {title_of(measure)}" + (f",\naveraged over {', '.join(averaged)}" if averaged else "")
        figure.colorbar(image, ax=all_axes, label=label, aspect=30, fraction=0.04)
    return figure


def _number_format(values: np.ndarray) -> str:
    """About three digits, and one more if the values lie close together."""
    largest = abs(values).max()
    decimals = 2 if largest < 10 else 1 if largest < 100 else 0
    return f",.{decimals + (0 < np.ptp(values) < 5 * 10.0**-decimals)}f"


def _write_numbers(axes: Any, image: Any, cells: np.ndarray, layout: str, size: int) -> None:
    light = np.asarray(image.norm(cells)) > 0.6
    for (row, col), value in np.ndenumerate(cells):
        if np.isfinite(value):
            colour = "black" if light[row, col] else "white"
            axes.text(col, row, f"{value:{layout}}", ha="center", va="center", size=size, color=colour, in_layout=False)
