"""Which figures a result gets."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from gpusom.maps.training import lattice_of
from gpusom.reports import charts
from gpusom.reports.nodes import maps_figure
from gpusom.reports.tables import shown_measures
from gpusom.sweeps.result import Result


class Exhibit(NamedTuple):
    name: str
    caption: str
    figure: Figure


def exhibits(result: Result) -> Iterator[Exhibit]:
    plan = result.plan
    if len(result.summary):
        for measure in shown_measures(result):
            yield from _charts(result, measure)
    if len(result.maps):
        where = f" of {plan.label(0)}" if plan.swept else ""
        caption = f"Two agents' maps at the end of the first run{where}. Each node shows its colour and likeliest word."
        yield Exhibit("maps", caption, maps_figure(result.maps, lattice_of(plan.base.map)))


def _charts(result: Result, measure: str) -> Iterator[Exhibit]:
    summary, name = result.summary, charts.title_of(measure)
    keys = [key for key in result.plan.swept if summary[key].nunique(dropna=False) > 1]
    if measure in result.curves and (len(keys) <= 1 or len(summary) <= charts.MOST_LINES):
        some = f", for {charts.MOST_LINES} of the points" if len(summary) > charts.MOST_LINES else ""
        figure = charts.curves_figure(result.curves, keys, measure, result.plan.base.measures.spacing == "log")
        yield Exhibit(measure, f"Mean {name} over time, with 95% confidence bands{some}.", figure)
    if summary[measure].isna().all():
        return
    if len(keys) >= 2:
        figure, averaged = charts.heat_figure(summary, keys, measure)
        over = f", averaged over {', '.join(averaged)}" if averaged else ""
        yield Exhibit(f"{measure}_heat", f"Mean final {name}{over}.", figure)
    if x := _numeric_axis(summary, keys):
        figure = charts.final_figure(summary, x, [key for key in keys if key != x], measure)
        yield Exhibit(f"{measure}_final", f"Mean final {name}, with 95% confidence bands.", figure)


def _numeric_axis(summary: pd.DataFrame, keys: list[str]) -> str | None:
    """The numeric key with the most values, if it has enough and the other keys make few lines."""
    numeric = [key for key in keys if summary[key].dtype.kind in "if" and summary[key].nunique() >= 4]
    x = max(numeric, key=lambda key: summary[key].nunique(), default=None)
    others = [key for key in keys if key != x]
    return x if len(summary[others].drop_duplicates()) <= charts.MOST_LINES or not others else None
