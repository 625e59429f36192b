"""Judging by half of the survey, and by one of its languages."""

import numpy as np
import pytest
from support import public_data, small

import gpusom
from gpusom import GpusomError
from gpusom.stimuli.wcs.archive import language_number, read_languages
from gpusom.stimuli.wcs.bottleneck import information
from gpusom.stimuli.wcs.yardstick import RANGED, encoder_of, languages_in, yardstick_at


@pytest.fixture
def path():
    return str(public_data("wcs"))


def on_chips(path, changes):
    return small({"stimuli": "wcs", "stimuli.path": path, "repetitions": 2} | changes)


def gnid(prior, one, other):
    def shared(first, second):
        return information((prior[:, None] * encoder_of(first)).T @ encoder_of(second))

    return 1 - shared(one, other) / max(shared(one, one), shared(other, other))


@pytest.mark.parametrize(
    ("given", "number"), [("16", 16), ("Buglere", 16), (" eastern CREE", 31), ("Cofán", 29), ("Mura Piraha", 74)]
)
def test_a_language_is_found_by_number_or_name(path, given, number):
    assert language_number(path, given) == number


def test_names_have_their_accents(path):
    assert read_languages(path)[[21, 74]].tolist() == ["Cavineña", "Múra Pirahã"]


@pytest.mark.parametrize(
    ("target", "message"),
    [
        (None, "needs measures.wcs_target"),
        (111, "a number from 1 to 110"),
        ("Buglare", "did you mean Buglere"),
        ("Tarahumara", "Central Tarahumara or W. Tarahumara"),
    ],
)
def test_a_bad_target_is_refused_before_any_work(path, tmp_path, target, message):
    experiment = on_chips(path, {"measures.final": ["wcs_target_distance"], "measures.wcs_target": target})
    with pytest.raises(GpusomError, match=message):
        gpusom.run(experiment, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_the_target_distance_is_the_gnid_to_that_language(path):
    experiment = on_chips(path, {"measures.final": ["wcs_target_distance"], "measures.wcs_languages": "even"})
    runs = gpusom.sweep(experiment, {"measures.wcs_target": ["Buglere", 77]}).runs
    spoken = languages_in(gpusom.Simulation(on_chips(path, {})).advance().take_survey(path))
    yardstick = yardstick_at(path)
    prior = yardstick.bottleneck.prior
    expected = [gnid(prior, spoken[run], yardstick.human[language]) for language in (16, 77) for run in (1, 2)]
    assert runs["wcs_target_distance"].tolist() == pytest.approx(expected, abs=1e-7)


@pytest.mark.slow
def test_a_half_knows_nothing_of_the_other(path):
    half = yardstick_at(path, "even")
    prior = half.bottleneck.prior
    own = half.measure()
    assert own["language"].tolist() == list(range(2, 111, 2))
    assert (own["nearest_language"] % 2 == 0).all()
    assert np.allclose(half.human_range, own[RANGED].quantile([0.025, 0.975]))

    others = half.measure(gpusom.read_wcs(path).query("language % 2 == 1"))
    nearest_to_first = min(gnid(prior, half.survey[1], counts) for counts in half.human.values())
    assert others["distance"][0] == pytest.approx(nearest_to_first)

    names = ["wcs_nearest_language", "wcs_people_distance", "wcs_people_human_range"]
    runs = gpusom.run(on_chips(path, {"measures.final": names, "measures.wcs_languages": "even"})).runs
    assert (runs["wcs_nearest_language"] % 2 == 0).all()
    assert runs["wcs_people_distance"][0] == pytest.approx(others["distance"].mean())
    assert runs["wcs_people_human_range"][0] == pytest.approx(others["human_range"].mean())
