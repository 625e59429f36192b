"""The fit to half of the survey."""

import runpy
from pathlib import Path

import pytest
from support import public_data

import gpusom
from gpusom.cli import console
from gpusom.cli.main import main
from gpusom.stimuli.wcs.yardstick import Yardstick

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.mark.slow
def test_the_fitted_memory_rule_is_near_the_held_out_languages(monkeypatch):
    plans = []
    monkeypatch.setattr(console, "carry_out", lambda plan, *_: plans.append(plan))
    typed = ["repetitions=20", "measures.final=[wcs_distance,wcs_human_range,wcs_nearest_language]"]
    main(["run", "experiment=human", f"stimuli.path='{public_data('wcs')}'", *typed])
    (memory,) = [point for point in plans[0].points if point.game.rule == "memory"]
    runs = gpusom.run(memory).runs
    assert (runs["wcs_nearest_language"] % 2 == 0).all()
    # The docs' figures, within three standard errors for 20 runs.
    assert runs["wcs_distance"].mean() == pytest.approx(0.104, abs=0.012)
    assert runs["wcs_human_range"].mean() == pytest.approx(0.83, abs=0.25)


@pytest.mark.slow
def test_the_search_looks_only_at_the_odd_languages(tmp_path, monkeypatch, capsys):
    pytest.importorskip("optuna")
    halves = set()
    original = Yardstick.distances

    def noted(self, encoder):
        halves.add(self.languages)
        return original(self, encoder)

    monkeypatch.setattr(Yardstick, "distances", noted)
    script = runpy.run_path(str(EXAMPLES / "fit_human.py"))
    del script["RULES"]["association"]  # it would only add a compilation
    script["main"](str(public_data("wcs")), tmp_path, "1")
    assert "Best of 1 trials" in capsys.readouterr().out
    assert halves == {"odd"}
