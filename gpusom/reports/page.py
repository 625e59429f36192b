"""Draw a result's figures, and write the self-contained page that explores it."""

import base64
import json
import logging
import shlex
from collections.abc import Sequence
from pathlib import Path

import jinja2
from plotly.offline import get_plotlyjs

from gpusom.errors import GpusomError
from gpusom.io import files
from gpusom.reports import heat, tables, tensorboard
from gpusom.reports.figures import exhibits, possible_names
from gpusom.reports.page_data import data_of
from gpusom.reports.run_plots import RUN_PLOTS, drawn
from gpusom.reports.style import as_file, as_png
from gpusom.settings.display import setting_rows
from gpusom.sweeps.result import Result, write_csv

WEB = Path(__file__).with_name("web")
# They share one scope.
SCRIPTS = ("data", "text", "plot", "charts", "heat", "scatter", "axes", "table", "filters", "maps", "main")
MOST_FAILURES = 100
QUICK_NUMBERS = 400  # on a heat map that nobody has asked for: the page has the others


def write_run_plots(result: Result, out: Path) -> None:
    """These are slow or need the survey's files, so `gpusom report` keeps them as they are."""
    for name in result.plan.study.figures if 0 not in result.failures else ():
        files.write(out / "figures" / RUN_PLOTS[name].file, drawn(name, result, out))


def write_report(result: Result, out: Path, measures: Sequence[str] = (), formats: Sequence[str] = ()) -> None:
    """`measures` and `formats`, "pdf" or "svg", are added to those of the folder's earlier reports."""
    measures, formats = _with_earlier_requests(out, measures, formats)
    result = result.showing([*tables.shown_measures(result), *(name for name in measures if name in result.measures)])
    plan = result.plan
    images = {}
    written = []
    figures = []
    for name, caption, figure in exhibits(result, heat.MOST_NUMBERS if formats else QUICK_NUMBERS):
        images[name] = as_png(figure)
        for kind in ("png", *formats):
            files.write(out / "figures" / f"{name}.{kind}", images[name] if kind == "png" else as_file(figure, kind))
            written.append(f"{name}.{kind}")
        if caption:
            figures.append((caption, "png", base64.b64encode(images[name]).decode()))
    for name in plan.study.figures:
        if (path := out / "figures" / RUN_PLOTS[name].file).exists():
            figures.append((RUN_PLOTS[name].caption, path.suffix[1:], base64.b64encode(path.read_bytes()).decode()))
            written += [path.name, *_convert_run_plot(name, result, out, formats if path.suffix == ".png" else ())]
    ours = {f"{name}.{kind}" for name in possible_names(result) for kind in ("png", *formats)}
    for stale in ours.difference(written):  # a sweep that has grown may get other kinds of chart
        (out / "figures" / stale).unlink(missing_ok=True)
    if plan.study.rank and len(result.summary):
        write_csv(out / "ranking.csv", tables.ranking(result))
    tensorboard.write_overview(out, plan, result.summary, result.curves, images)
    files.write(out / "report.html", _page(result, out, figures, written))


def _with_earlier_requests(out: Path, measures: Sequence[str], formats: Sequence[str]) -> tuple[list[str], list[str]]:
    path = out / "figures" / "requested.json"
    with files.reading(path):
        earlier = json.loads(path.read_bytes()) if path.exists() else {"measures": [], "formats": []}
        asked = {
            "measures": list(dict.fromkeys(map(str, (*earlier["measures"], *measures)))),
            "formats": [kind for kind in ("pdf", "svg") if kind in (*earlier["formats"], *formats)],
        }
    if asked != earlier:
        files.write(path, json.dumps(asked))
    return asked["measures"], asked["formats"]


def _convert_run_plot(name: str, result: Result, out: Path, formats: Sequence[str]) -> list[str]:
    """Gives the names of the files. The survey may be gone since the PNG was drawn, which must not cost the page."""
    try:
        for kind in formats:
            files.write(out / "figures" / f"{name}.{kind}", drawn(name, result, out, kind))
    except GpusomError as error:
        logging.getLogger("gpusom").warning("The figure `%s` stays a PNG: %s", name, error)
        return []
    return [f"{name}.{kind}" for kind in formats]


def _page(result: Result, out: Path, figures: list[tuple[str, str, str]], written: list[str]) -> str:
    plan = result.plan
    changed, others = setting_rows(plan.base, {**plan.swept, **plan.varied})
    environment = jinja2.Environment(autoescape=True, optimized=False)  # as it is used once
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment.from_string((WEB / "page.html").read_text("utf-8")).render(
        result=result,
        title=plan.study.title or "gpusom report",
        size=tables.size_of(result),
        failures=list(result.failures.items())[:MOST_FAILURES],
        changed=changed,
        others=others,
        figures=figures,
        written=written,
        folder=shlex.quote(str(out)),
        data=data_of(result) if len(result.summary) else {},
        style=(WEB / "page.css").read_text("utf-8"),
        script="\n".join((WEB / f"{name}.js").read_text("utf-8") for name in SCRIPTS),
        plotly=get_plotlyjs(),
    )
