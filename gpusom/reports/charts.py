"""Charts of a sweep: curves for one swept key, heat maps for two, small multiples beyond."""

from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

from gpusom.reports.style import panels, shorten
from gpusom.settings.plan import show

MOST_LINES = 12
MOST_PANELS = 24
MOST_TICKS = 12
MOST_TIMES = 2000  # on a line: more than it has pixels for, and a jagged one takes kilobytes for each


def title_of(measure: str) -> str:
    return "communication success (CS)" if measure == "cs" else measure.replace("_", " ")


def curves_figure(curves: pd.DataFrame, keys: Sequence[str], measure: str, log: bool) -> Figure:
    """A measure over time, with its bands: the paper's Figure 2. Long sweeps show an even choice of points."""
    points = curves["point"].unique()
    points = points[_even_choice(len(points), MOST_LINES)]
    with panels(1, 1, 8, 4.2) as (figure, (axes,)):
        lines = [rows for _, rows in curves[curves["point"].isin(points)].groupby("point")]
        lines = [rows.iloc[_even_choice(len(rows), MOST_TIMES)] for rows in lines]
        _draw_lines(axes, lines, "game", measure)
        axes.set(xlabel="games", ylabel=title_of(measure), xscale="log" if log else "linear")
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        if not log:
            axes.locator_params("x", nbins=5)
        _legend(figure, axes, lines, keys)
    return figure


def final_figure(summary: pd.DataFrame, x: str, keys: Sequence[str], measure: str) -> Figure:
    """A final measure against one numeric key, with a line for each value of the other keys."""
    lines = [rows.sort_values(x) for rows in _groups(summary, keys)]
    with panels(1, 1, 8, 4.2) as (figure, (axes,)):
        _draw_lines(axes, lines, x, measure, marker="o" if len(lines[0]) <= 40 else "")
        axes.set(xlabel=x, ylabel=f"final {title_of(measure)}")
        for name, values in (("x", summary[x]), ("y", summary[measure])):
            if values.min() > 0 and values.max() > max(30 * values.min(), 2 if name == "y" else 0):
                axes.set(**{f"{name}scale": "log"})
        _legend(figure, axes, lines, keys)
    return figure


def dots_figure(summary: pd.DataFrame, key: str, measure: str, published: pd.Series) -> Figure:
    """A final measure for each of a few values of one key, beside any published values."""
    with panels(1, 1, 8, 1.2 + 0.4 * len(summary)) as (figure, (axes,)):
        place = np.arange(len(summary))
        margin = summary[f"{measure}_high"] - summary[measure]
        axes.errorbar(summary[measure], place, xerr=margin, fmt="o", capsize=4, label="gpusom")
        if published.notna().any():
            axes.plot(published, place, "x", color="C3", markersize=10, label="published")
            figure.legend(loc="outside right upper")
        axes.set_yticks(place, [shorten(show(value)) for value in summary[key]])
        axes.set(xlabel=f"final {title_of(measure)}", ylabel=key, ylim=(len(summary) - 0.5, -0.5))
        axes.grid(alpha=0.25)
        if summary[measure].min() > 0 and summary[measure].max() > 100 * summary[measure].min():
            axes.set_xscale("log")
    return figure


def heat_figure(summary: pd.DataFrame, keys: Sequence[str], measure: str) -> tuple[Figure, list[str]]:
    """Heat maps over the two keys with the most values, a panel for each value of the others.

    Also returns the keys that had to be averaged over, to keep the panels few: those that matter least.
    """
    x, y, *rest = sorted(keys, key=lambda key: -summary[key].nunique(dropna=False))
    outer: list[str] = []
    for key in sorted(rest, key=lambda key: -summary.groupby(key, dropna=False)[measure].mean().var()):
        if len(summary[[*outer, key]].drop_duplicates()) <= MOST_PANELS:
            outer.append(key)
    groups = _groups(summary, outer)
    xs = _levels(summary[x])
    ys = _levels(summary[y])
    means = summary.groupby([*outer, y, x], dropna=False)[measure].mean()
    size = (7.5, 4.6) if len(groups) == 1 else (3.3, 2.6 + 0.15 * len(outer))
    with panels(len(groups), 2 if len(groups) == 4 else 4, *size, sharey=True) as (figure, all_axes):
        for axes, rows in zip(all_axes, groups, strict=True):
            cells = rows.groupby([y, x], dropna=False)[measure].mean().unstack().reindex(index=ys, columns=xs)
            image = axes.imshow(
                cells.to_numpy(float), origin="lower", aspect="auto", vmin=means.min(), vmax=means.max()
            )
            _ticks(axes.xaxis, xs, x, MOST_TICKS if len(groups) == 1 else 5)
            _ticks(axes.yaxis, ys, y if axes.get_subplotspec().is_first_col() else "", MOST_TICKS)
            axes.set_title("\n".join(f"{key}={shorten(show(rows[key].iloc[0]))}" for key in outer))
            if cells.size <= (120 if len(groups) == 1 else 20):
                _annotate(axes, image, cells.to_numpy(float))
        figure.colorbar(image, ax=all_axes, label=f"final {title_of(measure)}", aspect=30, fraction=0.04)
    return figure, [key for key in rest if key not in outer]


def _even_choice(count: int, most: int) -> np.ndarray:
    """Places from the first to the last."""
    return np.unique(np.linspace(0, count - 1, most).round().astype(int))


def _groups(table: pd.DataFrame, keys: Sequence[str]) -> list[pd.DataFrame]:
    return [rows for _, rows in table.groupby(list(keys), sort=False, dropna=False)] if keys else [table]


def _levels(column: pd.Series) -> list[Any]:
    return sorted(column.unique()) if column.dtype.kind in "if" else list(column.unique())


def _draw_lines(axes: Any, lines: Sequence[pd.DataFrame], x: str, measure: str, **options: Any) -> None:
    many = matplotlib.colormaps["turbo"](np.linspace(0.05, 0.95, len(lines)))
    for k, rows in enumerate(lines):
        colour = f"C{k}" if len(lines) <= 10 else many[k]
        axes.plot(rows[x], rows[measure], color=colour, linewidth=1.6, markersize=4, **options)
        axes.fill_between(rows[x], rows[f"{measure}_low"], rows[f"{measure}_high"], color=colour, alpha=0.2, lw=0)
    axes.grid(alpha=0.25)
    if all(rows[measure].dropna().between(0, 1).all() for rows in lines):
        axes.set_ylim(-0.01, 1.01)


def _legend(figure: Figure, axes: Any, lines: Sequence[pd.DataFrame], keys: Sequence[str]) -> None:
    if keys:
        names = [", ".join(shorten(show(rows[key].iloc[0])) for key in keys) for rows in lines]
        figure.legend(axes.lines, names, title=",\n".join(keys), loc="outside right upper", alignment="left")


def _ticks(axis: Any, levels: Sequence[Any], label: str, most: int) -> None:
    places = range(0, len(levels), -(-len(levels) // most))
    axis.set_ticks(places, [shorten(show(levels[k]), 14) for k in places])
    axis.set_label_text(label)


def _annotate(axes: Any, image: Any, cells: np.ndarray) -> None:
    for (row, col), value in np.ndenumerate(cells):
        if not np.isnan(value):
            text = f"{value:.2f}" if abs(value) < 10 else f"{value:,.0f}"
            colour = "black" if image.norm(value) > 0.6 else "white"
            axes.text(col, row, text, ha="center", va="center", size=8, color=colour, in_layout=False)
