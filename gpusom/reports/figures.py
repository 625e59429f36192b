"""Which figures a result gets."""

import re
from collections.abc import Iterable, Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from gpusom.maps.training import lattice_of
from gpusom.measures.catalogue import LABELS
from gpusom.reports import charts, heat, views
from gpusom.reports.nodes import maps_figure, with_hex_colours
from gpusom.reports.tables import published, runs_left_out, shown_measures
from gpusom.reports.tiles import tiles_figure
from gpusom.sweeps.pictures import MOST_POINTS
from gpusom.sweeps.result import Result

MOST_SCATTERED_KEYS = 12
CHART_ENDINGS = ("", "_scatter", "_heat", "_final")  # of the names that `_charts` gives


class Exhibit(NamedTuple):
    name: str
    caption: str | None  # None if the page draws the like for itself
    figure: Figure


def exhibits(result: Result, most_numbers: int = heat.MOST_NUMBERS) -> Iterator[Exhibit]:
    """`most_numbers` is for heat maps, whose numbers take most of their time."""
    plan = result.plan
    for case, summary in views.cases_of(result):
        for measure in (name for name in shown_measures(result) if name not in LABELS):
            for name, figure in _charts(result, summary, measure, most_numbers):
                note_runs_left_out(figure, result, summary, [measure])
                yield Exhibit(_name_in(case, name), None, figure)
    if len(result.maps) > 2:
        yield Exhibit("maps", None, maps_figure(with_hex_colours(result.maps), lattice_of(plan.base.map)))
    for point in result.pictures["point"].unique() if len(result.pictures) else ():
        tiles = result.pictures[result.pictures["point"] == point]
        where = f" of {plan.label(point)}" if plan.swept else ""
        caption = f"{tiles['caption'].iloc[0]} These are the first agents, at the end of the first run{where}."
        yield Exhibit(f"learnt_{point}", caption, tiles_figure(tiles))


def note_runs_left_out(figure: Figure, result: Result, summary: pd.DataFrame, measures: Iterable[str]) -> None:
    """A mean time to consensus, say, is too short where only some runs got there."""
    points = sum(runs_left_out(result, measure)[summary.index] for measure in measures)
    if count := np.count_nonzero(points):
        note = f"At {count:,} of {len(summary):,} points, some runs have no final value and are left out of the mean."
        figure.supxlabel(note, size=9, color="0.35")


def possible_names(result: Result) -> list[str]:
    """Any that `exhibits` gives for these measures, or gave while the sweep had fewer points."""
    cases = ["", *map(str, result.summary["case"].unique() if "case" in result.summary else ())]
    endings = product(cases, shown_measures(result), CHART_ENDINGS)
    names = [_name_in(case, measure + ending) for case, measure, ending in endings]
    return [*names, "maps", *(f"learnt_{point}" for point in range(MOST_POINTS))]


def _name_in(case: str, name: str) -> str:
    return re.sub(r"\W", "_", f"{case} {name}".strip())


def curves_suit(result: Result, summary: pd.DataFrame, measure: str) -> bool:
    """Whether a few curves give a fair picture of these points."""
    few = len(views.varying(result, summary)) <= 1 or len(summary) <= views.MOST_LINES
    return few and measure in result.curves


def curves_of(result: Result, summary: pd.DataFrame, measure: str, most: int = views.MOST_LINES) -> Figure:
    curves = result.curves[result.curves["point"].isin(summary["point"])]
    log = result.plan.base.measures.spacing == "log"
    return charts.curves_figure(curves, views.varying(result, summary), measure, log, most)


def dots_of(result: Result, summary: pd.DataFrame, measure: str) -> Figure:
    keys = views.varying(result, summary)
    return charts.dots_figure(summary, keys, measure, published(result, measure)[summary.index])


def scatter_of(result: Result, summary: pd.DataFrame, measure: str, colour: str | None = None) -> Figure:
    """The measure against each key, the most influential first."""
    keys = views.by_influence(summary, views.varying(result, summary), measure)
    return charts.scatter_figure(summary, keys[:MOST_SCATTERED_KEYS], measure, colour)


def _charts(result: Result, summary: pd.DataFrame, measure: str, most_numbers: int) -> Iterator[tuple[str, Figure]]:
    keys = views.varying(result, summary)
    if curves_suit(result, summary, measure):
        yield measure, curves_of(result, summary, measure)
    if not views.has_values(summary[measure]):
        return
    if views.is_scattered(summary, keys):
        yield f"{measure}_scatter", scatter_of(result, summary, measure)
        return
    if len(keys) >= 2:
        x, y, *others = views.by_levels(summary, keys)
        yield f"{measure}_heat", heat.heat_figure(summary, x, y, others, measure, most_numbers)
    if axis := views.numeric_axis(summary, keys):
        yield f"{measure}_final", charts.lines_figure(summary, axis, [key for key in keys if key != axis], measure)
    elif (
        len(keys) == 1
        and len(summary) <= views.MOST_DOTS
        and (measure not in result.curves or published(result, measure).notna().any())
    ):
        yield f"{measure}_final", dots_of(result, summary, measure)
