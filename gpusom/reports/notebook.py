"""What a result shows in a notebook."""

import base64
from html import escape

from gpusom.errors import GpusomError
from gpusom.reports import tables
from gpusom.reports.plotting import plot
from gpusom.reports.style import as_png
from gpusom.settings.display import card, settings_html
from gpusom.sweeps.result import Result

MOST_ROWS = 12


def result_html(result: Result) -> str:
    """Its size, its main figure, some rows of its table, and the settings that differ from the defaults."""
    plan = result.plan
    failed = f", and {len(result.failures):,} failed: see .failures" if result.failures else ""
    report = f" The full report is {result.folder / 'report.html'}." if result.folder else ""
    return card(
        f"{plan.study.title or 'Result'}: {tables.size_of(result)}{failed}",
        _figure(result),
        tables.headline(result).to_html(index=False, max_rows=MOST_ROWS, border=0),
        settings_html(plan.base, {**plan.swept, **plan.varied}),
        f"<p>{escape(f'The tables are .summary, .runs and .curves, and .plot(measure) draws.{report}')}</p>",
    )


def _figure(result: Result) -> str:
    try:
        png = as_png(plot(result), dpi=80)
    except GpusomError:  # the measure has no values
        return ""
    return f'<img src="data:image/png;base64,{base64.b64encode(png).decode()}" alt="The figure of result.plot()">'
