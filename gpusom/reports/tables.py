"""The small tables that the terminal and the page show."""

import numpy as np
import pandas as pd

from gpusom.games.catalogue import built_in_game_of
from gpusom.measures.catalogue import LABELS, column_of, expand
from gpusom.settings import Experiment
from gpusom.settings.plan import show
from gpusom.sweeps.result import Result


def shown_measures(result: Result) -> list[str]:
    """Those that the study names. Or else those that the settings name one by one, and all of a game without maps."""
    study = result.plan.study
    named: list[str] = []
    if not study.title and list(study.show) == ["cs"]:
        measures = result.plan.base.measures
        named += map(column_of, (*measures.curves, *measures.final))
        games = map(built_in_game_of, {point.game.kind: point for point in result.plan.points}.values())
        named += [name for game in games if game and game.play and not game.concepts for name in expand(["all"], game)]
    return [name for name in dict.fromkeys((*study.show, *named)) if name in result.measures]


def size_of(result: Result) -> str:
    counts = {"point": len(result.summary), "run": len(result.runs)}
    return ", ".join(f"{count:,} {noun}{'s' * (count != 1)}" for noun, count in counts.items())


def runs_left_out(result: Result, measure: str) -> pd.Series:
    """For each row of the summary, how many runs have no value of the measure, and so no part in its mean."""
    lacking = result.runs.loc[result.runs[measure].isna(), "point"].value_counts()
    counts = result.summary["point"].map(lacking).fillna(0).astype(int)
    return counts.where(result.summary[measure].notna(), 0)


def published(result: Result, measure: str) -> pd.Series:
    """For each row of the summary, the study's published value of the measure, or NaN."""
    plan = result.plan
    values = pd.Series(np.nan, result.summary.index)
    for entry in plan.study.published:
        if measure in entry:
            conditions = {key: value for key, value in entry.items() if Experiment.knows(key) or key in plan.swept}
            holds = [
                all(
                    (plan.swept[key][k] if key in plan.swept else plan.points[k][key]) == v
                    for key, v in conditions.items()
                )
                for k in result.summary["point"]
            ]
            values[holds] = entry[measure]
    return values


def overview(result: Result) -> pd.DataFrame:
    """A row per point, as text: each measure with its interval, beside the published value."""
    summary = result.summary
    derived = [key for key in result.plan.derived if key in summary and key not in result.plan.swept]
    table = pd.DataFrame({key: summary[key].map(show) for key in (*result.plan.swept, *derived, "runs")})
    for name in shown_measures(result):
        if name in LABELS:
            table[f"{name} (commonest)"] = ["none" if np.isnan(value) else show(value) for value in summary[name]]
            continue
        margins = summary[f"{name}_high"] - summary[name]
        cells = zip(summary[name], margins, summary["runs"], runs_left_out(result, name), strict=True)
        table[f"{name} (95%)"] = [
            _with_margin(mean, margin) + (f" ({runs - left_out:,} of {runs:,} runs)" if left_out else "")
            for mean, margin, runs, left_out in cells
        ]
        if (values := published(result, name)).notna().any():
            table[f"published {name}"] = ["" if np.isnan(value) else show(value) for value in values]
    return table


def ranking(result: Result) -> pd.DataFrame:
    """The swept settings, nearest first, by their largest distance from the published values."""
    measure = result.plan.study.show[0]
    entries = result.plan.study.published
    across = [key for key in result.plan.swept if any(key in entry for entry in entries)]
    others = [key for key in result.plan.swept if key not in across]
    table = result.summary.assign(distance=(result.summary[measure] - published(result, measure)).abs())
    if not across or not others:
        return table[[*result.plan.swept, measure, "distance"]].sort_values("distance", kind="stable")
    table["where"] = [f"{measure} at {' '.join(map(show, row))}" for row in table[across].itertuples(index=False)]
    values = table.pivot(index=others, columns="where", values=measure)[table["where"].unique()]
    distance = table.groupby(others, dropna=False)["distance"].max()
    return (
        values.assign(distance=distance).sort_values("distance", kind="stable").rename_axis(columns=None).reset_index()
    )


def headline(result: Result) -> pd.DataFrame:
    return ranking(result).round(3) if result.plan.study.rank else overview(result)


def _with_margin(value: float, margin: float) -> str:
    if np.isnan(value):
        return "none"
    digits = 3 if abs(value) < 10 else 1 if abs(value) < 1000 else 0
    return f"{value:,.{digits}f}" + ("" if np.isnan(margin) else f" ± {margin:,.{digits}f}")
