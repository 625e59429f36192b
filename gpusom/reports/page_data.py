"""A result's tables, packed for the page's scripts. A very large sweep is thinned, and the page is told how."""

import base64
import zlib
from typing import Any

import numpy as np
import pandas as pd

from gpusom.kernels.lattice import Lattice
from gpusom.maps.training import lattice_of
from gpusom.measures.catalogue import LABELS
from gpusom.reports import nodes, tables, views
from gpusom.reports.labels import short_keys, short_texts, shorten, text_of, title_of
from gpusom.reports.meanings import meanings_of
from gpusom.settings import Experiment
from gpusom.sweeps.result import Result

# These keep a page within about 40 MB.
MOST_CELLS = 1_000_000  # points times their keys and measures
MOST_CURVE_CELLS = 1_000_000  # points times the measures that have curves, times the times
MOST_TIMES = 2000
MOST_RANKED = 10_000
LONGEST_TEXT = 400
BLOCK = 100  # points, whose curves are packed together: the page unpacks only those that it draws


def data_of(result: Result) -> dict[str, Any]:
    plan = result.plan
    keys = list(dict.fromkeys(key for key in (*plan.swept, *plan.derived) if key in result.summary))
    notices: list[str] = []
    summary = _rows_that_fit(result, len(keys), notices)
    shown = tables.shown_measures(result)
    measure = next(name for name in (*shown, *result.measures) if name not in LABELS)
    varying = views.varying(result, summary)
    influential = views.by_influence(summary, varying, measure)
    short = short_keys(keys)
    meanings = meanings_of(plan, result.measures)
    maps, lattices = _maps(result, set(summary["point"]))
    return {
        "points": summary["point"].tolist(),
        "allPoints": len(result.summary),
        "runs": summary["runs"].tolist(),
        "keys": [
            _key(summary[key])
            | {
                "short": short[key],
                "swept": key in plan.swept,
                "meaning": spec.meaning if (spec := Experiment.specs().get(key)) else "",
                "rank": influential.index(key) if key in varying else len(keys),
            }
            for key in keys
        ],
        "measures": [
            _measure(result, summary, name) | {"meaning": meanings[name], "shown": name in shown}
            for name in dict.fromkeys((*shown, *result.measures))
        ],
        "curves": _curves(result, summary, notices),
        "maps": maps,
        "lattices": lattices,
        "ranking": _ranking(result, notices) if plan.study.rank else None,
        "opening": {"measure": measure, "scatter": influential[:2], **_opening_view(result, summary, varying)},
        "limits": {"lines": views.MOST_LINES, "panels": views.MOST_PANELS, "dots": views.MOST_DOTS},
        "notices": notices,
    }


def _rows_that_fit(result: Result, keys: int, notices: list[str]) -> pd.DataFrame:
    """A fixed random choice, since every nth point could miss whole values of a key. Points with maps are kept."""
    summary = result.summary
    most = max(1, MOST_CELLS // (keys + len(result.measures)))
    if len(summary) <= most:
        return summary
    turn = np.random.default_rng(0).permutation(len(summary))
    turn[summary["point"].isin([point for point, _ in nodes.nodes_of(result)])] = -1
    notices.append(
        f"To stay small, this page holds a random {most:,} of the {len(summary):,} points. summary.csv has them all."
    )
    return summary.iloc[np.sort(turn.argsort(kind="stable")[:most])]


def _opening_view(result: Result, summary: pd.DataFrame, keys: list[str]) -> dict[str, Any]:
    unlike_cases = len(views.cases_of(result)) > 1 and len(summary) <= views.MOST_DOTS
    kind = "dots" if unlike_cases else views.best_kind(summary, keys)
    axes = views.by_levels(summary, keys)
    if kind == "lines" and (x := views.numeric_axis(summary, keys)):
        axes = [x, *(key for key in axes if key != x)]
    return {"kind": kind, **dict(zip("xy", axes, strict=False))}


def _key(column: pd.Series) -> dict[str, Any]:
    places, levels = views.levels_of(column)
    return {
        "name": column.name,
        "numeric": views.is_numeric(column),
        "log": views.suits_log(column),
        "places": places.tolist(),
        "levels": [shorten(text_of(level), LONGEST_TEXT) for level in levels],
        "names": short_texts(levels),
    }


def _measure(result: Result, summary: pd.DataFrame, name: str) -> dict[str, Any]:
    means = summary[name].to_numpy()
    highs = np.asarray(summary.get(f"{name}_high", np.nan))
    published = tables.published(result, name).to_numpy()[summary.index]
    left_out = tables.runs_left_out(result, name).to_numpy()[summary.index]
    return {
        "name": name,
        "title": title_of(name),
        "isLabel": name in LABELS,
        "log": views.measure_suits_log(summary[name]),
        "means": _packed(means, "<f8"),
        "margins": _packed(highs - means, "<f4"),
        "leftOut": left_out.tolist() if left_out.any() and name not in LABELS else None,
        "published": _with_nulls(published) if np.isfinite(published).any() else None,
    }


def _curves(result: Result, summary: pd.DataFrame, notices: list[str]) -> dict[str, Any]:
    """Each block's curves, end to end. Points that were measured at the same times share one list of them."""
    curves = result.curves
    names = [name for name in result.measures if f"{name}_high" in curves]
    most = int(np.clip(MOST_CURVE_CELLS // (len(summary) * max(1, len(names))), 2, MOST_TIMES))
    starts = np.searchsorted(curves["point"], summary["point"], "left")
    sizes = np.searchsorted(curves["point"], summary["point"], "right") - starts
    if names and sizes.max() > most:
        notices.append(
            f"To stay small, this page holds each curve at {most:,} of up to {sizes.max():,} times. "
            "curves.parquet has them all."
        )
    choices = {size: views.even_choice(size, most) for size in set(sizes.tolist())}
    kept = [start + choices[size] for start, size in zip(starts.tolist(), sizes.tolist(), strict=True)]
    games = curves["game"].to_numpy()
    times: dict[bytes, int] = {}
    times_of = [times.setdefault(games[rows].tobytes(), len(times)) for rows in kept]
    blocks = [np.concatenate(kept[first : first + BLOCK]) for first in range(0, len(kept), BLOCK)]
    measures = {}
    for name in names:
        means = curves[name].to_numpy()
        margins = curves[f"{name}_high"].to_numpy() - means
        measures[name] = [_packed(np.r_[means[rows], margins[rows]], "<f4") for rows in blocks]
    return {
        "log": result.plan.base.measures.spacing == "log",
        "times": [np.frombuffer(each, games.dtype).tolist() for each in times],
        "timesOf": times_of,
        "starts": np.cumsum([0, *map(len, kept)]).tolist(),
        "block": BLOCK,
        "measures": measures,
    }


def _maps(result: Result, points: set[int]) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """Each point's maps, and the lattices that they refer to by number."""
    lattices: dict[Lattice, int] = {}
    maps = []
    for point, table in nodes.nodes_of(result):
        lattice = lattice_of(result.plan.points[point].map)
        if point in points and lattice.nodes > 1:
            words, colours = (table[name].to_numpy().reshape(2, -1).tolist() for name in ("word", "colour"))
            agents = [
                {"words": own, "colours": painted, "labels": list(nodes.labels_of(lattice, own).items())}
                for own, painted in zip(words, colours, strict=True)
            ]
            maps.append({"point": int(point), "lattice": lattices.setdefault(lattice, len(lattices)), "agents": agents})
    return maps, list(map(_lattice, lattices))


def _lattice(lattice: Lattice) -> dict[str, Any]:
    x, y = lattice.positions().round(3).T.tolist()
    corners = nodes.corners_of(lattice).round(3).tolist()
    return {"x": x, "y": y, "corners": corners, "wordOnEveryNode": nodes.has_word_on_every_node(lattice)}


def _ranking(result: Result, notices: list[str]) -> dict[str, Any]:
    table = tables.ranking(result)
    if len(table) > MOST_RANKED:
        notices.append(f"The ranking shows its first {MOST_RANKED:,} rows. ranking.csv has all {len(table):,}.")
        table = table[:MOST_RANKED]
    columns = [
        _key(column) if name in result.plan.swept else {"name": name, "values": _with_nulls(column)}
        for name, column in table.items()
    ]
    return {"count": len(table), "columns": columns}


def _packed(numbers: Any, dtype: str) -> str:
    """NaN is made one value, so that a stored result gives the same page as a fresh one."""
    with np.errstate(over="ignore"):
        plain = np.where(np.isnan(numbers), np.nan, numbers).astype(dtype).tobytes()
    return base64.b64encode(zlib.compress(plain, level=1)).decode()


def _with_nulls(column: Any) -> list[float | None]:
    """JSON has no NaN."""
    return [value if np.isfinite(value) else None for value in column.tolist()]
