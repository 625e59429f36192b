"""The figures of `study.figures` are drawn from tables that are stored beside them."""

import pandas as pd
import pytest
from support import SMALL_ARGUMENTS, public_data

import gpusom
from gpusom.cli.main import main
from gpusom.reports.run_plots import RUN_PLOTS, drawn


def assert_redrawn_without_playing(out, monkeypatch):
    monkeypatch.setattr(gpusom.Simulation, "advance", None)
    result = gpusom.load(out)
    for name in result.plan.study.figures:
        assert drawn(name, result, out) == (out / "figures" / RUN_PLOTS[name].file).read_bytes()


@pytest.mark.slow
def test_a_runs_figures_come_from_stored_tables(tmp_path, monkeypatch):
    settings = ["games=3", "map.rows=2", "map.cols=2", "population.network=ring", "population.size=5"]
    main(["run", *SMALL_ARGUMENTS, *settings, "study.figures=[shares,network,animation]", f"out={tmp_path}"])
    simulation = gpusom.Simulation(gpusom.load(tmp_path).plan.base).advance()
    said = pd.DataFrame(gpusom.spell(simulation.names()[0]))

    shares = pd.read_parquet(tmp_path / "figures/shares.parquet").query("game == 3 and word != '' and share > 0")
    expected = said.stack().value_counts(normalize=True).drop("").to_dict()
    assert dict(zip(shares["word"], shares["share"], strict=True)) == pytest.approx(expected)
    for topic, agents in pd.read_parquet(tmp_path / "figures/network.parquet").groupby("topic"):
        assert agents["word"].tolist() == said[topic].tolist()
        assert sorted(agents["neighbours"].iloc[0]) == [1, 4]
    assert_redrawn_without_playing(tmp_path, monkeypatch)
    main(["report", str(tmp_path), "--format", "pdf"])
    assert {file.stem for file in tmp_path.glob("figures/*.pdf")} == {"cs", "maps", "shares", "network"}
    assert (tmp_path / "report.html").read_text("utf-8").count("<figure>") == 3


@pytest.mark.slow
def test_the_surveys_figures_come_from_stored_tables(tmp_path, monkeypatch):
    survey = ["stimuli=wcs", f"stimuli.path={public_data('wcs')}", "measures.final=[wcs]"]
    small = ["game=adaptive", "games=300", "repetitions=1", "device=cpu"]
    main(["run", *survey, *small, "study.figures=[modes,plane]", f"out={tmp_path}"])
    assert_redrawn_without_playing(tmp_path, monkeypatch)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("game=category study.figures=[shares]", "needs agents with maps"),
        ("study.figures=[modes]", "needs stimuli=wcs"),
        ("population.size=3000 study.figures=[network]", "up to 2,500 agents"),
    ],
)
def test_a_figure_that_cannot_be_drawn_is_refused_before_any_game(line, cause, tmp_path, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["run", *line.split(), f"out={tmp_path / 'out'}"])
    assert cause in capsys.readouterr().err and not (tmp_path / "out").exists()
