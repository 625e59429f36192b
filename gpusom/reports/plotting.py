"""`Result.plot`: one figure, of the caller's choice."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from gpusom.errors import GpusomError
from gpusom.maps.training import lattice_of
from gpusom.measures.catalogue import LABELS
from gpusom.reports import charts, figures, heat, views
from gpusom.reports.labels import text_of
from gpusom.reports.nodes import maps_figure, nodes_of
from gpusom.reports.tables import shown_measures
from gpusom.reports.tiles import tiles_figure
from gpusom.sweeps.result import Result

# Each kind of figure, and the axes that it lets one choose.
KINDS = {"curves": (), "lines": ("x",), "dots": (), "heat": ("x", "y"), "scatter": ("x", "y", "colour"), "maps": ()}
MOST_LINES = 24


def plot(
    result: Result,
    measure: str | None = None,
    kind: str | None = None,
    x: str | None = None,
    y: str | None = None,
    colour: str | None = None,
    where: Mapping[str, Any] | None = None,
) -> Figure:
    summary = _rows_where(result, {} if where is None else where)
    if kind == "maps" or (measure == "maps" and measure not in result.measures):
        _check_axes(result, "maps", x=x, y=y, colour=colour)
        return _maps(result, summary)
    measure = _checked_measure(result, measure)
    kind = kind or _kind_for(result, summary, measure, x, y, colour)
    _check_axes(result, kind, x=x, y=y, colour=colour)
    figure = _chart(result, summary, measure, kind, x, y, colour, chosen=bool(where))
    drawn = [name for name in (measure, x, y, colour) if name is not None and name in result.measures]
    figures.note_runs_left_out(figure, result, summary, drawn)
    return figure


def _chart(
    result: Result,
    summary: pd.DataFrame,
    measure: str,
    kind: str,
    x: str | None,
    y: str | None,
    colour: str | None,
    chosen: bool,
) -> Figure:
    """`chosen` says whether the caller has picked these points."""
    keys = views.varying(result, summary)
    if kind == "curves":
        if measure not in result.curves:
            raise GpusomError(f"{measure} was measured only at the end: its curve needs measures.curves=[{measure}]")
        return figures.curves_of(result, summary, measure, MOST_LINES if chosen else views.MOST_LINES)
    if not views.has_values(summary[measure]):
        raise GpusomError(f"{measure} has no value at any of these points")
    if kind == "dots":
        if len(summary) > views.MOST_DOTS:
            raise GpusomError(f"dots show up to {views.MOST_DOTS} points, not {len(summary):,}: choose with where=")
        return figures.dots_of(result, summary, measure)
    free = [key for key in views.by_levels(summary, keys) if key not in (x, y)]
    if len(free) < [x, y].count(None) - (kind != "heat") or (x is None and not free):
        raise GpusomError(f"kind={kind!r} needs {'two keys that vary' if kind == 'heat' else 'a key that varies'}")
    if kind == "scatter" and x is None and y is None:
        return figures.scatter_of(result, summary, measure, colour)
    x = x or free.pop(0)
    if kind == "scatter":
        colour = colour or (measure if y and measure not in (x, y) and y not in result.measures else None)
        return charts.scatter_figure(summary, [x], y or measure, colour)
    if kind == "heat":
        y = y or free.pop(0)
        if summary[x].nunique() * summary[y].nunique() > max(heat.MOST_NUMBERS, 100 * len(summary)):
            raise GpusomError(f"these points lie on no grid of {x} and {y}: use kind='scatter'")
        return heat.heat_figure(summary, x, y, free, measure)
    if (lines := views.count_of(summary, free)) > MOST_LINES:
        raise GpusomError(f"that would be {lines:,} lines: hold some of {', '.join(free)} fixed with where=")
    return charts.lines_figure(summary, x, free, measure)


def _rows_where(result: Result, where: Mapping[str, Any]) -> pd.DataFrame:
    if not isinstance(where, Mapping):
        raise GpusomError("where must map keys to a value or a list, as {'point': [0, 3]} does")
    summary = result.summary
    known = ["point", *result.plan.swept, *result.plan.derived_columns]
    for key, wanted in where.items():
        if key not in known:
            raise GpusomError(f"where can name {', '.join(known)}, not {key}")
        is_list = isinstance(wanted, Iterable) and not isinstance(wanted, str)
        texts = [text_of(value) for value in (wanted if is_list else [wanted])]
        if absent := set(texts) - set(result.summary[key].map(text_of)):
            raise GpusomError(f"no point has {key}={min(absent)}")
        summary = summary[summary[key].map(text_of).isin(texts)]
    if summary.empty:
        raise GpusomError("no point has all of these values")
    return summary


def _checked_measure(result: Result, measure: str | None) -> str:
    drawable = [name for name in result.measures if name not in LABELS]
    if measure is None:
        return next(name for name in (*shown_measures(result), *drawable) if name in drawable)
    if measure not in drawable:
        cause = "is a label, and has no mean" if measure in result.measures else "was not measured"
        raise GpusomError(f"{measure} {cause}: choose from {', '.join(drawable)}")
    return measure


def _kind_for(
    result: Result, summary: pd.DataFrame, measure: str, x: str | None, y: str | None, colour: str | None
) -> str:
    keys = views.varying(result, summary)
    if not (x or y or colour):
        return "curves" if figures.curves_suit(result, summary, measure) else views.best_kind(summary, keys)
    if colour or x in result.measures or y in result.measures or views.is_scattered(summary, keys):
        return "scatter"
    return "heat" if y else "lines"


def _check_axes(result: Result, kind: str, **axes: str | None) -> None:
    if kind not in list(KINDS):
        raise GpusomError(f"kind must be one of {', '.join(KINDS)}, not {kind!r}")
    allowed = [*result.plan.swept, *result.plan.derived_columns]
    if kind == "scatter":
        allowed += [name for name in result.measures if name not in LABELS]
    for axis, name in axes.items():
        if name is not None and axis not in KINDS[kind]:
            raise GpusomError(f"kind={kind!r} takes no {axis}")
        if name is not None and name not in allowed:
            raise GpusomError(f"{axis} must be {' or '.join(allowed) or 'a swept key'}, not {name!r}")
    if axes["x"] is not None and axes["x"] == axes["y"]:
        raise GpusomError("x and y must differ")


def _maps(result: Result, summary: pd.DataFrame) -> Figure:
    """Of the first of these points that has any: its maps, or else its game's picture."""
    nodes = dict(nodes_of(result))
    tiles = dict(iter(result.pictures.groupby("point"))) if len(result.pictures) else {}
    for point in summary["point"]:
        if point in tiles:
            return tiles_figure(tiles[point])
        if point in nodes:
            return maps_figure(nodes[point], lattice_of(result.plan.points[point].map))
    kept = ", ".join(map(str, sorted({*nodes, *tiles})))
    raise GpusomError(f"maps are kept only for the points {kept}" if kept else "this result has no maps")
