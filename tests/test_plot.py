"""`Result.plot`, and what a notebook shows."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from support import small

import gpusom
from gpusom import Experiment, GpusomError
from gpusom.games.catalogue import game_of
from gpusom.measures.catalogue import BUILT_IN
from gpusom.reports import fonts, views
from gpusom.reports.meanings import meanings_of
from gpusom.reports.page import write_report
from gpusom.settings.plan import Plan
from gpusom.settings.registry import GAMES, RULES, TASKS

GRID = {"stimuli.noise": [0, 0.1, 0.2, 0.4], "game.radius": [0, 1, 2], "game.ties": ["random", "oldest"]}


@pytest.fixture(scope="module")
def result():
    return gpusom.sweep(small(), GRID)


def test_a_heat_map_has_each_points_number(result):
    figure = result.plot("cs")
    for axes, ties in zip(figure.axes, GRID["game.ties"], strict=False):
        rows = result.summary[result.summary["game.ties"] == ties]
        cells = rows.pivot(index="game.radius", columns="stimuli.noise", values="cs").to_numpy()
        assert axes.get_title() == f"game.ties={ties}" and axes.get_xlabel() == "stimuli.noise"
        assert (axes.images[0].get_array() == cells).all()
        assert [text.get_text() for text in axes.texts] == [f"{value:.2f}" for value in cells.flat]
    assert figure._repr_png_().startswith(b"\x89PNG")
    turned = result.plot("synonymy", x="game.ties", y="stimuli.noise", where={"game.radius": 2}).axes[0]
    rows = result.summary[result.summary["game.radius"] == 2]
    assert turned.images[0].get_array().flatten().tolist() == rows["synonymy"].tolist()


def test_curves_lines_and_dots_are_those_of_the_tables(result):
    axes = result.plot(where={"point": [3, 20]}).axes[0]
    for line, band, point in zip(axes.lines, axes.collections, [3, 20], strict=True):
        rows = result.curves.query(f"point == {point}")
        assert line.get_xydata().tolist() == rows[["game", "cs"]].to_numpy().tolist()
        assert set(band.get_paths()[0].vertices[:, 1]) == {*rows["cs_low"], *rows["cs_high"]}
    lines = result.plot("coherence", x="game.radius", where={"stimuli.noise": 0.2}).axes[0].lines
    rows = result.summary[result.summary["stimuli.noise"] == 0.2]
    assert [line.get_ydata().tolist() for line in lines] == [rows["coherence"][k::2].tolist() for k in (0, 1)]
    assert result.plot("cs", "dots").axes[0].lines[0].get_xdata().tolist() == result.summary["cs"].tolist()


def test_a_continuous_design_gets_scatter_plots():
    design = pd.DataFrame(np.random.default_rng(0).random((16, 2)), columns=["game.radius", "stimuli.noise"])
    result = gpusom.sweep(small(), points=design)
    panels = {axes.get_xlabel(): axes.collections[-1].get_offsets() for axes in result.plot("cs").axes}
    assert {key: dots.tolist() for key, dots in panels.items()} == {
        key: result.summary[[key, "cs"]].to_numpy().tolist() for key in design
    }
    dots = result.plot("cs", x="game.radius", y="stimuli.noise").axes[0].collections[-1]
    assert (dots.get_offsets() == design).all(axis=None) and (dots.get_array() == result.summary["cs"]).all()


@pytest.mark.parametrize(
    ("columns", "kind"),
    [
        ({"a": np.arange(50) / 50, "b": ["x", "y"] * 25}, "scatter"),
        ({"a": np.arange(50) // 2, "b": ["x", "y"] * 25}, "lines"),
        ({"a": np.arange(50) // 5, "b": np.arange(50) % 5}, "heat"),
        ({"a": list("abc"), "b": list("xyz")}, "heat"),
        ({"a": [1, None, 2]}, "dots"),
    ],
)
def test_the_chart_suits_the_design(columns, kind):
    assert views.best_kind(pd.DataFrame(columns), list(columns)) == kind


def test_a_result_without_a_complete_point_gets_a_page(result, tmp_path):
    tables = {name: getattr(result, name)[:0] for name in ("runs", "curves", "summary", "maps", "point_maps")}
    write_report(replace(result, **tables), tmp_path)
    assert "0 points, 0 runs" in (tmp_path / "report.html").read_text("utf-8")


def test_the_maps_of_a_later_point_are_those_of_its_own_run(result):
    alone = gpusom.run(result.plan.points[17]).maps
    assert result.point_maps.query("point == 17")["word"].tolist() == alone["word"].tolist()
    figure = result.plot(kind="maps", where={"point": 17})
    assert [text.get_text() for axes in figure.axes for text in axes.texts] == list(filter(None, alone["word"]))
    colours = np.concatenate([axes.collections[0].get_facecolor()[:, :3] for axes in figure.axes])
    assert colours == pytest.approx(alone[["red", "green", "blue"]].to_numpy(), abs=1 / 255)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"measure": "coherance"}, "coherance was not measured: choose from cs, coherence"),
        ({"kind": "pie"}, "kind must be one of curves"),
        ({"measure": "synonymy", "kind": "curves"}, r"needs measures.curves=\[synonymy\]"),
        ({"x": "games"}, "x must be stimuli.noise or game.radius or game.ties"),
        ({"x": "game.ties", "y": "game.ties"}, "must differ"),
        ({"kind": "curves", "x": "game.ties"}, "takes no x"),
        ({"where": {"game.radius": 7}}, "no point has game.radius=7"),
        ({"where": {"radius": 1}}, "where can name point, stimuli.noise"),
        ({"where": 3}, "where must map keys"),
        ({"where": {"point": 0, "game.radius": 2}}, "no point has all"),
        ({"where": {"point": [0, 1]}, "kind": "heat"}, "two keys that vary"),
        ({"measure": "agreement_within"}, "has no value"),
    ],
)
def test_what_cannot_be_drawn_is_refused(result, arguments, cause):
    blank = replace(result, summary=result.summary.assign(agreement_within=np.nan))
    with pytest.raises(GpusomError, match=cause):
        blank.plot(**arguments)


@pytest.mark.slow
@pytest.mark.filterwarnings("error")  # as of a missing glyph
@pytest.mark.parametrize("kind", ["heat", "dots", "curves"])
def test_users_text_stays_text_whoever_saves_the_figure(result, kind):
    odd = {"random": "$x^$ _红", "oldest": "أحمر \U0010fffd"}
    tables = {name: getattr(result, name).replace({"game.ties": odd}) for name in ("summary", "curves")}
    axes = {"x": "game.ties"} if kind == "heat" else {}
    figure = replace(result, **tables).plot("cs", kind, where={"point": range(4)}, **axes)
    figure.savefig(io.BytesIO(), format="png", dpi=30)
    shown = " ".join(text.get_text() for text in figure.findobj(Text))
    assert fonts.writable("$x^$ _红") in shown and "أحمر [10FFFD]" in shown


def test_every_built_in_measure_is_explained():
    settings = [{"game": name} for name in GAMES] + [{"game.rule": name} for name in RULES]
    points = [Experiment().replace(each) for each in (*settings, *({"task": name} for name in TASKS))]
    names = [*BUILT_IN, *(name for point in points for name in game_of(point).measure_names)]
    assert [name for name, text in meanings_of(Plan(points), names).items() if "your own" in text] == []


def test_an_experiment_shows_what_differs_from_the_defaults():
    experiment = small({"game.own.rate": 0.5, "measures.curves": ["coherence"], "out": "<b>"})
    assert eval(repr(experiment)) == experiment and repr(Experiment()) == "Experiment()"
    assert "map.rows" not in repr(experiment)
    first, _, rest = experiment._repr_html_().partition("<details>")
    assert "game.own.rate" in first and "default 10000" in first and "map.rows" not in first
    assert "map.rows" in rest and "&lt;b&gt;" in rest


def test_a_simulation_and_a_result_show_how_they_stand(result):
    simulation = gpusom.Simulation(small())
    assert "4 runs of 3 agents, 0 of 300 games played (" in simulation._repr_html_()
    simulation.advance(100)
    assert f"100 of 300 games played, CS {simulation.cs.mean():.3f}" in repr(simulation)
    assert f">{simulation.curves['cs'][:, 0].mean():.3f}<" in simulation._repr_html_()
    html = result._repr_html_()
    assert "24 points, 96 runs" in html and "<img" in html and f"{result.summary['cs'].iloc[-1]:.3f} ±" in html


def test_an_agents_lexicon_is_a_table_of_spelled_words():
    given = pd.DataFrame({"agent": [2], "word": ["rosé"], "r": 1, "g": 0, "b": 0})
    simulation = gpusom.Simulation(small({"population.lexicon": given})).advance()
    table = simulation.lexicon_of(agent=2, run=1)
    entries = [entry[2:] for entry in simulation.lexicon.entries().tolist() if entry[:2] == [1, 2]]
    expected = {(node, simulation.spell(word, 1), count) for node, word, count in entries}
    assert set(table[["node", "word", "count"]].itertuples(index=False, name=None)) == expected
    assert "rosé" in set(table["word"]) and table.groupby("node")["share"].sum().to_numpy() == pytest.approx(1)
    assert table.equals(simulation.lexicon_of(-1, -3)) and gpusom.Simulation(small()).lexicon_of().empty
    with pytest.raises(GpusomError, match="agent must be a whole number from -3 to 2"):
        simulation.lexicon_of(3)
