"""Which figures a result gets."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from gpusom.maps.training import lattice_of
from gpusom.measures.catalogue import LABELS
from gpusom.reports import charts
from gpusom.reports.nodes import maps_figure
from gpusom.reports.tables import published, shown_measures
from gpusom.reports.tiles import tiles_figure
from gpusom.sweeps.result import Result


class Exhibit(NamedTuple):
    name: str
    caption: str
    figure: Figure


def exhibits(result: Result) -> Iterator[Exhibit]:
    plan = result.plan
    for case, summary in _cases(result):
        for measure in (name for name in shown_measures(result) if name not in LABELS):
            for name, caption, figure in _charts(result, summary, measure):
                yield Exhibit(
                    re.sub(r"\W", "_", f"{case} {name}".strip()), f"{case}: {caption}" if case else caption, figure
                )
    if len(result.maps) > 2:
        where = f" of {plan.label(0)}" if plan.swept else ""
        caption = f"Two agents' maps at the end of the first run{where}. Each node shows its colour and likeliest word."
        yield Exhibit("maps", caption, maps_figure(result.maps, lattice_of(plan.base.map)))
    for point in result.pictures["point"].unique() if len(result.pictures) else ():
        tiles = result.pictures[result.pictures["point"] == point]
        where = f" of {plan.label(point)}" if plan.swept else ""
        caption = f"{tiles['caption'].iloc[0]} These are the first agents, at the end of the first run{where}."
        yield Exhibit(f"learnt_{point}", caption, tiles_figure(tiles))


def _cases(result: Result) -> list[tuple[str, pd.DataFrame]]:
    """Cases that sweep different keys are drawn apart."""
    summary = result.summary
    if "case" in summary:
        cases = [(str(case), rows) for case, rows in summary.groupby("case", sort=False)]
        if len({tuple(_varying(result, rows)) for _, rows in cases}) > 1:
            return cases
    return [("", summary)] if len(summary) else []


def _varying(result: Result, summary: pd.DataFrame) -> list[str]:
    return [key for key in result.plan.swept if summary[key].nunique(dropna=False) > 1]


def _charts(result: Result, summary: pd.DataFrame, measure: str) -> Iterator[Exhibit]:
    name = charts.title_of(measure)
    keys = _varying(result, summary)
    curves = result.curves[result.curves["point"].isin(summary["point"])] if measure in result.curves else None
    if curves is not None and (len(keys) <= 1 or len(summary) <= charts.MOST_LINES):
        some = f", for {charts.MOST_LINES} of the points" if len(summary) > charts.MOST_LINES else ""
        figure = charts.curves_figure(curves, keys, measure, result.plan.base.measures.spacing == "log")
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
    elif (
        len(keys) == 1
        and len(summary) <= charts.MOST_PANELS
        and (curves is None or published(result, measure).notna().any())
    ):
        figure = charts.dots_figure(summary, keys[0], measure, published(result, measure)[summary.index])
        yield Exhibit(f"{measure}_final", f"Mean final {name}, with 95% confidence intervals.", figure)


def _numeric_axis(summary: pd.DataFrame, keys: list[str]) -> str | None:
    """The numeric key with the most values, if it has enough and the other keys make few lines."""
    numeric = [key for key in keys if summary[key].dtype.kind in "if" and summary[key].nunique() >= 4]
    x = max(numeric, key=lambda key: summary[key].nunique(), default=None)
    others = [key for key in keys if key != x]
    return x if len(summary[others].drop_duplicates()) <= charts.MOST_LINES or not others else None
