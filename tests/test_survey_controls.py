"""The human range, and the null models that a simulated language is held against."""

from dataclasses import replace

import numpy as np
import pytest
from support import public_data, small

import gpusom
from gpusom.settings.revisions import FIRST_REVISION
from gpusom.stimuli.wcs import CONTROLS, MEASURES
from gpusom.stimuli.wcs.controls import private_categories, soft_prototypes
from gpusom.stimuli.wcs.yardstick import agreement_of, terms_of

LAB = np.random.default_rng(0).uniform(-50, 50, (330, 3))


@pytest.fixture(scope="module")
def yardstick():
    return gpusom.Yardstick(public_data("wcs"))


def test_private_speakers_name_every_chip_and_agree_on_none():
    counts = private_categories(LAB, 6, np.random.default_rng(0))
    by_speaker = counts.reshape(330, 25, 6)
    assert agreement_of(counts) == 0
    assert (by_speaker.sum(2) == 1).all() and by_speaker.any(0).all()
    assert len({tuple(sorted(sizes)) for sizes in by_speaker.sum(0)}) == 25


@pytest.mark.parametrize(("asked", "expected"), [(0.3, 0.3), (0.6, 0.6), (0.9, 0.9), (1, 1), (0, 1 / 8)])
def test_soft_prototypes_agree_as_asked_or_as_near_as_they_can(asked, expected):
    answers = np.arange(330) % 20 + 15
    counts = soft_prototypes(LAB, 8, asked, answers, np.random.default_rng(0))
    assert agreement_of(counts) == pytest.approx(expected, abs=0.015)
    assert terms_of(counts) == 8 and (counts.sum(1) == answers).all()


@pytest.mark.slow
def test_the_human_range_is_that_of_an_independent_implementation(yardstick):
    found = yardstick.human_range.to_dict("list")
    assert found.pop("terms") == pytest.approx([3.7, 14], abs=0.05)
    assert found == {
        "agreement": pytest.approx([0.286, 0.815], abs=5e-4),
        "complexity": pytest.approx([1.164, 2.634], abs=5e-4),
        "shortfall": pytest.approx([0.085, 0.376], abs=5e-4),
        "distance": pytest.approx([0.032, 0.257], abs=5e-4),
    }
    assert yardstick.measure()["human_range"].mean() == pytest.approx(0.82, abs=0.005)


@pytest.mark.slow
def test_private_categories_are_near_human_languages_and_outside_their_range(yardstick):
    random = np.random.default_rng(0)
    rows = [yardstick.of_counts(private_categories(yardstick.bottleneck.lab, 7, random), False) for _ in range(20)]
    assert np.mean([row["distance"] for row in rows]) == pytest.approx(0.116, abs=0.015)
    assert not any(row["human_range"] for row in rows)


@pytest.mark.slow
def test_controls_depend_on_the_language_alone(yardstick):
    counts = yardstick.human[17]
    alone = gpusom.Yardstick(yardstick.path).of_counts(counts, True, 17)
    for language in (1, 2, 3):
        yardstick.of_counts(yardstick.human[language], True, language)
    assert yardstick.of_counts(counts, True, 17) == alone
    assert list(alone) == MEASURES + CONTROLS


@pytest.mark.parametrize("games", [0, 1, 300])
@pytest.mark.slow
def test_young_languages_can_be_measured(yardstick, games):
    simulation = gpusom.Simulation(small({"stimuli": {"kind": "wcs", "path": yardstick.path, "topics": 330}}))
    found = simulation.advance(games).measure(["wcs"])
    for name in ("wcs_human_range", "wcs_private_distance", "wcs_soft_distance"):
        assert found[name].isnan().all() if games == 0 else found[name].isfinite().all()


def test_a_state_from_before_these_controls_opens(yardstick, tmp_path):
    stimuli = {"kind": "wcs", "path": yardstick.path, "topics": 330}
    experiment = small({"stimuli": stimuli, "measures.curves": ["wcs"], "measures.times": 1, "repetitions": 1})
    snapshot = gpusom.Simulation(experiment).advance().snapshot()
    later = ("human_range", "private", "soft")
    stored = {name: tensor for name, tensor in snapshot.per_run.items() if not any(part in name for part in later)}
    replace(snapshot, per_run=stored, revision=FIRST_REVISION).save(tmp_path / "state")

    curves = gpusom.Simulation.load(tmp_path / "state").curves
    assert curves["wcs_distance"] == stored["curve.wcs_distance"] and curves["wcs_soft_distance"].isnan().all()
