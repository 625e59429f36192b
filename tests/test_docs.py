import re
import runpy
from pathlib import Path

import pytest
from support import SMALL_ARGUMENTS

import gpusom
from gpusom.cli import console
from gpusom.cli.main import main
from gpusom.preflight import check_inputs

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def test_the_settings_page_is_current():
    assert runpy.run_path(str(ROOT / "docs/settings.py"))["reference"]() == (ROOT / "docs/settings.md").read_text(
        "utf-8"
    )


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_the_python_on_a_page_runs(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for block in blocks(page, "python"):
        exec(block, {})
        assert capsys.readouterr().out


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


def test_the_rule_in_the_docs_is_the_example():
    assert blocks(ROOT / "docs/extending.md", "py")[0] in (ROOT / "examples/imitation.py").read_text()


def test_the_study_in_the_docs_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine/experiment").mkdir(parents=True)
    Path("mine/experiment/noise.yaml").write_text(blocks(ROOT / "docs/extending.md", "yaml")[0])
    main(["run", "-cd", "mine", "experiment=noise", *SMALL_ARGUMENTS[1:], "out=out"])
    assert [point.population.size for point in gpusom.load("out").plan.points] == [2, 2, 2, 30, 30, 30]
    assert Path("out/figures/shares.png").exists()


@pytest.mark.parametrize("study", [path.stem for path in sorted(ROOT.glob("conf/experiment/*.yaml"))])
def test_every_study_makes_a_plan_and_has_a_section(study, monkeypatch):
    plans = []
    monkeypatch.setattr(console, "carry_out", lambda plan, *_: plans.append(plan))
    main(["run", f"experiment={study}", *["stimuli.path=wcs"] * (study == "wcs")])
    assert len(plans[0].points) > 1 and (study == "wcs" or check_inputs(plans[0].points) == [])
    assert f"experiment={study}" in (ROOT / "docs/studies.md").read_text("utf-8")
