"""Every engine gives the tables of release 0.1.0."""

import pandas as pd
import pytest
from pinned_cases import CASES, LONG, SHORT, pinned, table_of

from gpusom.agents.lexicon import lexicon, packing
from gpusom.runtime import waves

pytestmark = pytest.mark.slow


def assert_as_pinned(case, on):
    games = SHORT if on["engine"] in ("torch", "python") and case != "paper" else LONG
    pd.testing.assert_frame_equal(table_of(case, games, **on), pinned(case, games), rtol=1e-10, atol=1e-11)


@pytest.mark.parametrize("case", CASES)
def test_a_case_gives_its_pinned_table(case, on):
    assert_as_pinned(case, on)


@pytest.mark.parametrize("case", CASES)
def test_the_source_as_it_stands_gives_the_pinned_table(case):
    assert_as_pinned(case, {"engine": "python", "device": "cpu"})


def test_waves_give_the_pinned_table(on, monkeypatch):
    monkeypatch.setattr(waves, "lanes_for", lambda *_: 5)
    assert_as_pinned("crowd", on)


@pytest.mark.parametrize("narrow", [1, 300], ids=["from the start", "in mid-run"])
def test_64_bit_lexicons_give_the_pinned_table(on, narrow, monkeypatch):
    monkeypatch.setattr(lexicon, "NARROW", narrow)
    monkeypatch.setattr(packing, "NARROW", narrow)
    assert_as_pinned("readings", on)
