"""The last touches to a result's tables: the values of interpolations, and labels in place of their means."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from gpusom.measures.catalogue import LABELS
from gpusom.settings.plan import Plan


def with_derived_settings(tables: Mapping[str, pd.DataFrame], plan: Plan) -> dict[str, pd.DataFrame]:
    """Their columns follow those of the swept keys."""
    tables = {name: table.copy(deep=False) for name, table in tables.items()}
    for place, (key, values) in enumerate(plan.derived_columns.items(), 1 + len(plan.swept)):
        for name in ("runs", "curves", "summary"):
            tables[name].insert(place, key, pd.Series(values).array.take(np.asarray(tables[name]["point"])))
    return tables


def without_means_of_labels(tables: Mapping[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """The summary gets each point's commonest label, the lowest on a tie. Curves get none."""
    tables = dict(tables)
    for label in LABELS:
        statistics = [f"{label}_low", f"{label}_high", f"{label}_sd"]
        if statistics[0] in tables["curves"]:
            tables["curves"] = tables["curves"].drop(columns=[label, *statistics], errors="ignore")
        if statistics[0] in tables["summary"]:
            commonest = tables["runs"].groupby("point")[label].agg(lambda values: values.mode().min())
            summary = tables["summary"].drop(columns=statistics)
            tables["summary"] = summary.assign(**{label: summary["point"].map(commonest)})
    return tables
