import importlib
import inspect
import re
import runpy
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image
from support import SMALL_ARGUMENTS, public_data, small

import gpusom
from gpusom.cli import console
from gpusom.cli.main import _parser, main
from gpusom.games.naming import naming_game
from gpusom.simulation.unread import settings_read
from gpusom.simulation.validation import check_inputs

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def save_files(page):
    """A block of a model names its file in its first line, and may continue an earlier block."""
    for block in blocks(page, "py"):
        if named := re.match(r"# (\w+\.py)(, continued)?\n", block):
            with Path(named[1]).open("a" if named[2] else "w") as file:
                file.write(block)


def commands():
    """Each `gpusom ...` in a block or in the text, and each list of settings that uses Hydra's grammar."""
    text = "\n".join(page.read_text("utf-8") for page in PAGES)
    in_blocks = re.findall(r"^gpusom (?:run|report|repeat|bench|check)\b.*", text, re.MULTILINE)
    spans = re.findall(r"`([^`]+)`", re.sub(r"```.*?```", "", text, flags=re.DOTALL))
    in_text = [
        span for span in spans if re.match(r"gpusom (?!run$|report$|repeat$)[a-z]+\b", span) and "[M" not in span
    ]
    settings = [span for span in spans if re.match(r"""['"+]*(-cd |[a-z][\w./]*=)(?!"|\{")""", span)]
    with_grammar = [span for span in settings if re.search(r"""['"+,\[$]|^hydra|^-cd""", span)]
    return sorted({*in_blocks, *in_text, *(f"gpusom run {span}" for span in with_grammar)})


# What the docs' words in capitals stand for, and what a list of settings takes for granted.
STAND_INS = {"experiment=NAME": "experiment=paper", "mine experiment=paper": "mine experiment=noise", "FOLDER": "out"}
GRANTED = {
    "'my photos'": "stimuli=image",
    "stimuli.columns=": "stimuli=table stimuli.path=birds.csv",
    "+hydra.launcher.ray.": "hydra/launcher=ray",
    "hydra.launcher.gpus_per_node": "hydra/launcher=submitit_slurm",
    "run +game.own.rate=": "game.rule=moving.py",
    ",wcs]": "stimuli=wcs stimuli.path=FOLDER",
}


@pytest.fixture
def readers_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    noise = np.random.default_rng(0).integers(0, 256, (20, 20, 3), np.uint8)
    for name in ("photo.jpg", "holiday/a.png", "my photos/a.png"):
        Path(name).parent.mkdir(exist_ok=True)
        Image.fromarray(noise).save(name)
    np.savetxt("birds.csv", noise[0], "%d", ",", header="a,b,c", comments="")
    shutil.copytree(ROOT / "examples", "examples")
    for page in PAGES:
        save_files(page)
    Path("mine.py").write_text("def entries(simulation):\n    return simulation.lexicon.held\n")
    Path("mine/experiment").mkdir(parents=True)
    Path("mine/experiment/noise.yaml").write_text(blocks(ROOT / "docs/extending.md", "yaml")[0])


def play_briefly(plan, *_, paths=None):
    """The first point, small, on this machine and without figures."""
    brief = {"repetitions": 1, "games": 50, "map.steps": 50, "measures.times": 2, "device": "cpu", "out": None}
    brief = {key: value for key, value in brief.items() if key in settings_read(plan.base)}
    assert len(gpusom.run(plan.base.replace(brief)).runs) == 1
    print("played")


@pytest.mark.slow
@pytest.mark.parametrize("line", commands())
def test_every_command_runs(line, readers_files, monkeypatch, capsys):
    for granted in (settings for sign, settings in GRANTED.items() if sign in line):
        line = line.replace("gpusom run", f"gpusom run {granted}")
    if "stimuli.path=FOLDER" in line:
        line = line.replace("FOLDER", shlex.quote(str(public_data("wcs"))))
    for name, stand_in in STAND_INS.items():
        line = line.replace(name, stand_in)
    for launcher in re.findall(r"hydra/launcher=([a-z]+)", line):
        pytest.importorskip(f"hydra_plugins.hydra_{launcher}_launcher")
    arguments = shlex.split(line, comments=True)[1:]
    if arguments[0] in ("report", "repeat"):
        gpusom.run(small(), out="out")
    monkeypatch.setattr(console, "carry_out", play_briefly)
    if arguments[0] in ("bench", "check"):  # these take minutes, or a GPU, and have tests of their own
        assert _parser().parse_args(arguments).command
        return
    try:
        main(arguments)
    except SystemExit as stopped:
        assert stopped.code == 0, capsys.readouterr().err
    assert capsys.readouterr().out


@pytest.mark.parametrize("name", ["settings", "api"])
def test_a_generated_page_is_current(name):
    made = runpy.run_path(str(ROOT / f"docs/{name}.py"))["reference"]()
    assert made == (ROOT / f"docs/{name}.md").read_text("utf-8"), f"run python docs/{name}.py"


def test_every_public_function_has_a_docstring():
    script = runpy.run_path(str(ROOT / "docs/api.py"))
    modules = map(importlib.import_module, script["MODULES"])
    names = {name: value for module in modules for name, value in script["public_names"](module).items()}
    assert {"run", "Rule", "u_matrix", "read_cod"} <= set(names)
    assert [name for name, value in names.items() if inspect.isfunction(value) and not value.__doc__] == []


def test_the_models_page_shows_the_game_as_it_is():
    assert blocks(ROOT / "docs/model.md", "py") == [inspect.getsource(naming_game)]


def test_the_architecture_matches_the_folders():
    text = (ROOT / "docs/architecture.md").read_text("utf-8")
    table = text[text.index("| In `gpusom/`") :].partition("\n\n")[0]
    listed = [name for row in table.splitlines()[2:] for name in re.findall("`(.+?)`", row.split("|")[1])]
    parts = (ROOT / "gpusom").glob("[a-z]*")
    assert sorted(listed) == sorted(part.name + "/" * part.is_dir() for part in parts if part.name != "py.typed")
    for path in re.findall(r"`(\w+/(?:\w+/)*(?:\w+\.py)?)`", text):
        assert (ROOT / "gpusom" / path).exists() or (ROOT / path).exists(), path


def test_the_citation_is_of_this_version():
    assert yaml.safe_load((ROOT / "CITATION.cff").read_text("utf-8"))["version"] == gpusom.__version__


@pytest.mark.slow
def test_the_tutorials_model_does_what_it_says(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_files(ROOT / "docs/tutorial.md")
    names = {}
    exec(blocks(ROOT / "docs/tutorial.md", "python")[0], names)
    words = names["result"].summary.set_index(["population.network", "game.own.gain"])["words_alive"]
    assert words["ring", 1] > 3
    assert words.drop(("ring", 1)).max() < 1.3

    source = Path("stubborn.py").read_text()
    Path("slip.py").write_text(source.replace("1 + confidence[hearer.number]", "1 + confidence[hearer.number + 1]"))
    message = blocks(ROOT / "docs/language.md", "text")[0].strip().partition("stubborn.py")[2]
    with pytest.raises(gpusom.GpusomError, match=re.escape(message)):
        gpusom.run(names["settings"] | {"game.rule": "slip.py", "repetitions": 1})


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
@pytest.mark.slow
def test_the_python_on_a_page_runs(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    save_files(page)
    for block in blocks(page, "python"):
        exec(block, {})
        assert capsys.readouterr().out


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    for page in PAGES:
        prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name}: {file}"
            assert not anchor or anchor in anchors(target), f"{page.name}: {file}#{anchor}"


def test_the_rule_in_the_docs_is_the_example():
    assert blocks(ROOT / "docs/extending.md", "py")[0] in (ROOT / "examples/imitation.py").read_text()


@pytest.mark.slow
def test_the_study_in_the_docs_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine/experiment").mkdir(parents=True)
    Path("mine/experiment/noise.yaml").write_text(blocks(ROOT / "docs/extending.md", "yaml")[0])
    main(["run", "-cd", "mine", "experiment=noise", *SMALL_ARGUMENTS[1:], "out=out"])
    assert [point.population.size for point in gpusom.load("out").plan.points] == [2, 2, 2, 30, 30, 30]
    assert Path("out/figures/shares.png").exists()


@pytest.mark.parametrize("study", [path.stem for path in sorted(ROOT.glob("conf/experiment/*.yaml"))])
@pytest.mark.slow
def test_every_study_makes_a_plan_and_has_a_section(study, monkeypatch):
    plans = []
    monkeypatch.setattr(console, "carry_out", lambda plan, *_: plans.append(plan))
    of_the_survey = study in ("wcs", "chains", "human")
    main(["run", f"experiment={study}", *["stimuli.path=wcs"] * of_the_survey])
    assert len(plans[0].points) > 1 and (of_the_survey or check_inputs(plans[0].points) == [])
    assert f"experiment={study}" in (ROOT / "docs/studies.md").read_text("utf-8")
