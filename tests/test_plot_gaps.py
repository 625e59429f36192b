"""Figures and tables do not hide what a result lacks."""

from dataclasses import replace

import numpy as np
import pytest
from support import small

import gpusom


def test_a_line_is_broken_at_a_name_that_it_lacks():
    result = gpusom.sweep(small({"games": 10}), {"stimuli.space": ["rgb", "hsv", "oklab"], "seed": [0, 1]})
    lacking = replace(result, summary=result.summary.drop(index=3))
    whole, broken = lacking.plot(x="stimuli.space").axes[0].lines
    assert whole.get_ydata() == pytest.approx(result.summary["cs"][::2])
    assert broken.get_ydata() == pytest.approx([result.summary["cs"][1], np.nan, result.summary["cs"][5]], nan_ok=True)
