"""Draw a result's figures, and write the self-contained page that shows them."""

import base64
import shlex
from pathlib import Path

import jinja2

from gpusom.io import files
from gpusom.reports import tables, tensorboard
from gpusom.reports.figures import exhibits
from gpusom.reports.run_plots import RUN_PLOTS, drawn
from gpusom.reports.style import as_png, shorten
from gpusom.settings import Experiment
from gpusom.settings.plan import Plan, show
from gpusom.sweeps.result import Result, write_csv

MOST_ROWS = 50


def write_run_plots(result: Result, out: Path) -> None:
    """These are slow or need the survey's files, so `gpusom report` keeps them as they are."""
    for name in result.plan.study.figures if 0 not in result.failures else ():
        files.write(out / "figures" / RUN_PLOTS[name].file, drawn(name, result, out))


def write_report(result: Result, out: Path) -> None:
    plan = result.plan
    images = {}
    figures = []
    for name, caption, figure in exhibits(result):
        images[name] = as_png(figure)
        files.write(out / "figures" / f"{name}.png", images[name])
        figures.append((caption, "png", base64.b64encode(images[name]).decode()))
    for file, caption, _ in (RUN_PLOTS[name] for name in plan.study.figures):
        if (path := out / "figures" / file).exists():
            figures.append((caption, path.suffix[1:], base64.b64encode(path.read_bytes()).decode()))
    if plan.study.rank and len(result.summary):
        write_csv(out / "ranking.csv", tables.ranking(result))
    tensorboard.write_overview(out, plan, result.summary, result.curves, images)
    table = tables.headline(result)
    template = jinja2.Template(Path(__file__).with_name("page.html").read_text("utf-8"), autoescape=True)
    page = template.render(
        result=result,
        title=plan.study.title or "gpusom report",
        table=table.head(MOST_ROWS),
        more=len(table) - MOST_ROWS,
        figures=figures,
        settings=[(key, _values(plan, key), spec.meaning) for key, spec in Experiment.specs().items()],
        repeat=shlex.join(["gpusom", "repeat", str(out)]),
    )
    files.write(out / "report.html", page)


def _values(plan: Plan, key: str) -> str:
    values = [show(value) for value in dict.fromkeys(plan.varied.get(key, [plan.base[key]]))]
    values = [shorten(value, 400) for value in values]
    return (
        ", ".join(values) if len(values) <= 12 else f"{', '.join(values[:3])} … {values[-1]} ({len(values):,} values)"
    )
