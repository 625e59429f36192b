"""Figures and tables do not hide what a result lacks."""

from dataclasses import replace

import numpy as np
import pytest
from support import small

import gpusom
from gpusom.reports import tables


def test_a_line_is_broken_at_a_name_that_it_lacks():
    result = gpusom.sweep(small({"games": 10}), {"stimuli.space": ["rgb", "hsv", "oklab"], "seed": [0, 1]})
    lacking = replace(result, summary=result.summary.drop(index=3))
    whole, broken = lacking.plot(x="stimuli.space").axes[0].lines
    assert whole.get_ydata() == pytest.approx(result.summary["cs"][::2])
    assert broken.get_ydata() == pytest.approx([result.summary["cs"][1], np.nan, result.summary["cs"][5]], nan_ok=True)


@pytest.mark.slow
def test_a_mean_of_some_runs_says_so():
    objects = {"game": "objects", "game.objects": 4, "game.words": 10, "device": "cpu"}
    result = gpusom.sweep(objects, {"games": [100, 400, 3000]})
    none, some, every = result.runs.groupby("point")["consensus_game"].count()
    assert none == 0 < some < every == 10
    cells = tables.overview(result)["consensus_game (95%)"]
    assert cells[0] == "none" and cells[1].endswith(f" ({some} of 10 runs)") and "runs" not in cells[2]
    assert result.plot("consensus_game").get_supxlabel().startswith("At 1 of 3 points, some runs have no final value")
    assert not result.plot("consensus_game", where={"games": 3000}).get_supxlabel()
    assert not result.plot("cs").get_supxlabel()
