"""Charts of a sweep: curves over time, and final values as lines, dots or scatter plots."""

from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

from gpusom.reports import views
from gpusom.reports.fonts import writable
from gpusom.reports.labels import point_names, short_texts, shorten, title_of
from gpusom.reports.style import panels

MOST_TICKS = 12
MOST_TIMES = 2000  # on a line: more than it has pixels for, and a jagged one takes kilobytes for each
MOST_BARS = 64  # in a scatter plot, which more would hide
MOST_SHAPES = 5000  # more dots than this go into a PDF or an SVG as one image


def curves_figure(
    curves: pd.DataFrame, keys: Sequence[str], measure: str, log: bool, most: int = views.MOST_LINES
) -> Figure:
    """A measure over time, with its bands: the paper's Figure 2. Long sweeps show an even choice of points."""
    points = curves["point"].unique()
    chosen = points[views.even_choice(len(points), most)]
    with panels(1, 1, 8, 4.2) as (figure, (axes,)):
        lines = [rows for _, rows in curves[curves["point"].isin(chosen)].groupby("point")]
        lines = [rows.iloc[views.even_choice(len(rows), MOST_TIMES)] for rows in lines]
        _draw_lines(axes, lines, "game", measure, marker="o" if len(lines[0]) == 1 else "")
        axes.set(xlabel="games", ylabel=title_of(measure), xscale="log" if log else "linear")
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        if not log:
            axes.locator_params("x", nbins=5)
        if len(chosen) < len(points):
            axes.set_title(f"{len(chosen)} of {len(points):,} points", loc="right")
        _legend(figure, axes, lines, keys)
    return figure


def lines_figure(summary: pd.DataFrame, x: str, keys: Sequence[str], measure: str) -> Figure:
    """A final measure against one key, with a line for each value of the other keys."""
    with panels(1, 1, 8, 4.2) as (figure, (axes,)):
        placed = summary.assign(_place=_place_on(axes, "x", summary, x))
        lines = [rows.sort_values("_place") for rows in views.groups_of(placed, keys)]
        drawn = lines
        if _is_categorical(summary, x):  # a line must not pass over a name that it lacks
            places = placed[["_place"]].drop_duplicates().sort_values("_place")
            drawn = [places.merge(rows, how="left") for rows in lines]
        _draw_lines(axes, drawn, "_place", measure, marker="o" if len(lines[0]) <= 40 else "")
        _place_on(axes, "y", summary, measure)
        _legend(figure, axes, lines, keys)
    return figure


def dots_figure(summary: pd.DataFrame, keys: Sequence[str], measure: str, published: pd.Series) -> Figure:
    """A final measure for each of a few points, beside any published values."""
    with panels(1, 1, 8, 1.2 + 0.3 * len(summary)) as (figure, (axes,)):
        place = np.arange(len(summary))
        axes.errorbar(summary[measure], place, xerr=_margins(summary, measure), fmt="o", capsize=4, label="gpusom")
        if published.notna().any():
            axes.plot(published, place, "x", color="C3", markersize=10, label="published")
            figure.legend(loc="outside right upper")
        axes.set_yticks(place, list(map(writable, point_names(summary, keys))))
        axes.set(ylabel=",\n".join(keys), ylim=(len(summary) - 0.5, -0.5))
        axes.grid(alpha=0.25)
        _place_on(axes, "x", summary, measure)
    return figure


def scatter_figure(summary: pd.DataFrame, xs: Sequence[str], y: str, colour: str | None = None) -> Figure:
    """A dot for each point, in a panel for each of `xs`. Those, `y` and `colour` are keys or measures."""
    width, height = (7, 4.6) if len(xs) == 1 else (3.4, 3.3)
    style = {"s": float(np.clip(4000 / len(summary), 2, 30)), "lw": 0, "rasterized": len(summary) > MOST_SHAPES}
    with panels(len(xs), 2 if len(xs) == 4 else 3, width, height, sharey=True) as (figure, all_axes):
        for axes, x in zip(all_axes, xs, strict=True):
            across = _place_on(axes, "x", summary, x, MOST_TICKS if len(xs) == 1 else 4)
            up = _place_on(axes, "y", summary, y)
            if len(summary) <= MOST_BARS:
                bars = {"xerr": _margins(summary, x), "yerr": _margins(summary, y)}
                axes.errorbar(across, up, **bars, fmt="none", ecolor="0.75", elinewidth=0.8, zorder=0)
            dots = axes.scatter(across, up, **style, **_colouring(summary, colour))
            axes.grid(alpha=0.25)
            if not axes.get_subplotspec().is_first_col():
                axes.set_ylabel("")
        if colour:
            bar = figure.colorbar(dots, ax=all_axes, label=_title(summary, colour), aspect=30, fraction=0.04)
            if _is_categorical(summary, colour):
                name_ticks(bar.ax.yaxis, views.levels_of(summary[colour])[1])
    return figure


def name_ticks(axis: Any, levels: Sequence[Any], most: int = MOST_TICKS) -> None:
    """For an axis on which these values lie at 0, 1, 2 and so on."""
    places = range(0, len(levels), -(-len(levels) // most))
    names = list(map(writable, short_texts([levels[k] for k in places], 20)))
    slanted = axis.axis_name == "x" and len(names) * max(map(len, names)) > 6 * most
    axis.set_ticks(places, names, **({"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if slanted else {}))


def _is_measure(summary: pd.DataFrame, name: str) -> bool:
    return f"{name}_high" in summary


def _is_categorical(summary: pd.DataFrame, name: str) -> bool:
    return not (_is_measure(summary, name) or views.is_numeric(summary[name]))


def _suits_log(summary: pd.DataFrame, name: str) -> bool:
    return (views.measure_suits_log if _is_measure(summary, name) else views.suits_log)(summary[name])


def _title(summary: pd.DataFrame, name: str) -> str:
    return f"final {title_of(name)}" if _is_measure(summary, name) else shorten(name, 60)


def _margins(summary: pd.DataFrame, name: str) -> pd.Series | None:
    return summary[f"{name}_high"] - summary[name] if _is_measure(summary, name) else None


def _place_on(axes: Any, side: str, summary: pd.DataFrame, name: str, most_ticks: int = MOST_TICKS) -> np.ndarray:
    """Prepare the "x" or the "y" axis for a key or a measure. Gives each row's place on it."""
    axes.set(**{f"{side}label": _title(summary, name)})
    if _is_categorical(summary, name):
        places, levels = views.levels_of(summary[name])
        name_ticks(getattr(axes, f"{side}axis"), levels, most_ticks)
        axes.set(**{f"{side}lim": (-0.5, len(levels) - 0.5)})
        return places
    if _suits_log(summary, name):
        axes.set(**{f"{side}scale": "log"})
    return summary[name].to_numpy()


def _colouring(summary: pd.DataFrame, name: str | None) -> dict[str, Any]:
    if name is None:
        return {"color": "C0"}
    if _is_categorical(summary, name):
        places, levels = views.levels_of(summary[name])
        colours = matplotlib.colors.ListedColormap(_line_colours(len(levels)))
        return {"c": places, "cmap": colours, "vmin": -0.5, "vmax": len(levels) - 0.5}
    return {"c": summary[name], "norm": LogNorm() if _suits_log(summary, name) else None}


def _line_colours(count: int) -> list[Any]:
    if count <= 10:
        return [f"C{k}" for k in range(count)]
    return list(matplotlib.colormaps["turbo"](np.linspace(0.05, 0.95, count)))


def _draw_lines(axes: Any, lines: Sequence[pd.DataFrame], x: str, measure: str, **options: Any) -> None:
    alpha = min(0.2, 0.7 / len(lines))
    for rows, colour in zip(lines, _line_colours(len(lines)), strict=True):
        axes.plot(rows[x], rows[measure], color=colour, linewidth=1.6, markersize=4, **options)
        axes.fill_between(rows[x], rows[f"{measure}_low"], rows[f"{measure}_high"], color=colour, alpha=alpha, lw=0)
    axes.grid(alpha=0.25)
    if all(rows[measure].dropna().between(0, 1).all() for rows in lines):
        axes.set_ylim(-0.01, 1.01)


def _legend(figure: Figure, axes: Any, lines: Sequence[pd.DataFrame], keys: Sequence[str]) -> None:
    if keys:
        names = point_names(pd.concat([rows[:1] for rows in lines]), keys)
        title = ",\n".join(map(shorten, keys))
        figure.legend(axes.lines, names, title=title, loc="outside right upper", alignment="left", fontsize=9)
