import zipfile

import numpy as np
import pytest
import torch
from PIL import Image
from support import public_data, small

import gpusom
from gpusom import plots
from gpusom.reports.style import as_png
from gpusom.stimuli import colours
from gpusom.stimuli.wcs.yardstick import encoder_of

RGB = np.random.default_rng(0).random((200, 3))


@pytest.mark.parametrize("space", ["rgb", "lab", "oklab", "hsv"])
def test_spaces_fit_the_cube_and_plots_show_true_colours(space):
    np.testing.assert_allclose(colours.to_rgb(colours.from_rgb(RGB, space), space), RGB, atol=2e-3)
    assert abs(colours.in_cube(RGB, space) - 0.5).max() <= 0.5
    nodes = gpusom.run(small({"stimuli.space": space, "map.steps": 3000})).maps[["red", "green", "blue"]].to_numpy()
    assert all(abs(nodes - corner).max(1).min() < 0.35 for corner in ([1, 0, 0], [0, 0, 1], [1, 1, 0], [0, 0, 0]))


def test_known_colours():
    assert colours.from_rgb(np.eye(3), "lab")[0] == pytest.approx([53.24, 80.09, 67.20], abs=0.05)
    assert colours.from_rgb(np.eye(3), "oklab")[0] == pytest.approx([0.628, 0.225, 0.126], abs=0.002)
    either_side_of_red = colours.from_rgb(np.array([[1, 0.01, 0], [1, 0, 0.01]]), "hsv")
    assert np.linalg.norm(np.subtract(*either_side_of_red)) < 0.02
    assert colours.nearest_names(np.array([[0, 0, 0], [0.9, 0, 0]])) == ["black", "red"]


def test_the_colour_blind_confuse_red_and_green():
    simulation = gpusom.Simulation(small({"population.size": 4, "stimuli.colour_blind": 0.5, "stimuli": "uniform"}))
    red_green = (simulation.weights[0, ..., 0] - simulation.weights[0, ..., 1]).std(1)
    assert red_green[:2].max() < red_green[2:].min() / 2
    seen = colours.as_seen_with(simulation.topics[0].numpy(), "deuteranopia")
    assert (simulation.games.concepts.bmus[0, 1] == gpusom.bmu(simulation.weights[0, 1], seen)).float().mean() > 0.99


@pytest.mark.parametrize(("split", "reds"), [("agent", [1, 0, 1, 0]), ("community", [1, 1, 0, 0])])
def test_agents_can_live_among_different_pictures(tmp_path, split, reds):
    (tmp_path / "b").mkdir()
    Image.new("RGB", (20, 20), "red").save(tmp_path / "a.png")
    Image.new("RGB", (50, 50), "blue").save(tmp_path / "b/c.png")
    changes = {"stimuli": {"kind": "image", "path": tmp_path, "split": split}, "population.size": 4}
    simulation = gpusom.Simulation(small(changes))
    assert simulation.weights[0, ..., 0].mean(1).round().tolist() == reds and simulation.topics[..., 0].mean() == 0.5


def test_words_are_glossed():
    table = (
        gpusom.Simulation(small({"game.rule": "inhibition", "games": 5000, "stimuli.noise": 0.02})).advance().gloss()
    )
    assert {"black", "red", "yellow"} <= {name.split()[-1] for name in table["gloss"]} and table[
        "share"
    ].sum() == pytest.approx(1)


@pytest.fixture(scope="module")
def yardstick():
    return gpusom.Yardstick(public_data("wcs"))


def test_the_archive_zipped_or_not(tmp_path):
    archive = public_data("wcs") / "WCS-Data-20110316.zip"
    answers = gpusom.read_wcs(archive)
    zipfile.ZipFile(archive).extractall(tmp_path)
    assert answers.equals(gpusom.read_wcs(tmp_path)) and answers.equals(gpusom.read_wcs(archive.parent))
    assert list(answers) == ["language", "speaker", "chip", "term"] and len(answers) == 863_280
    assert (answers["language"].nunique(), answers["chip"].nunique()) == (110, 330)
    assert len(answers[["language", "speaker"]].drop_duplicates()) == 2616
    assert ((answers["term"] == "NA").sum(), answers["term"].isna().sum()) == (6187, 24_037)


@pytest.mark.slow
def test_the_surveys_check_values(yardstick):
    table = yardstick.measure()
    assert table["agreement"].mean() == pytest.approx(0.5418, abs=5e-5)
    assert list(table["agreement"][:2]) == pytest.approx([0.4168, 0.3721], abs=5e-5)
    assert (table["agreement"].min(), table["agreement"].max()) == pytest.approx((0.243, 0.881), abs=5e-4)
    assert table["terms"].median() == 7
    assert yardstick.bottleneck.accuracy(np.eye(330)) == pytest.approx(4.37120, abs=5e-6)
    assert (table["complexity"].mean(), table["accuracy"].mean()) == pytest.approx((1.965, 1.737), abs=5e-4)
    assert table["shortfall"].min() > 0 and (table["nearest_language"] != table["language"]).all()
    assert yardstick.nearest(encoder_of(yardstick.human[17])) == pytest.approx((17, 0), abs=1e-9)


@pytest.mark.slow
def test_agents_who_start_from_a_language_answer_like_it(yardstick):
    stimuli = {"kind": "wcs", "path": yardstick.path, "topics": 330}
    changes = {"stimuli": stimuli, "population": {"size": 25, "wcs_language": 1}, "map.steps": 5000, "game.radius": 0}
    simulation = gpusom.Simulation(small(changes | {"repetitions": 2}))
    answers = simulation.take_survey(yardstick.path)
    human = gpusom.read_wcs(yardstick.path)
    assert (
        answers.dtypes.equals(human.dtypes)
        and len(answers) == 2 * 25 * 330
        and len(simulation.topics[0].unique(dim=0)) == 330
    )
    assert set(answers["term"].dropna()) <= set(human.query("language == 1")["term"])
    table = yardstick.measure(answers)
    measured = simulation.measure(["wcs"])
    assert list(table["nearest_language"]) == [1, 1]
    torch.testing.assert_close(measured["wcs_accuracy"], torch.tensor(table["accuracy"].to_numpy()))
    assert (measured["wcs_distance"] < measured["wcs_rotated_distance"]).all()
    assert as_png(plots.mode_maps(yardstick, {"$x^$": answers}))


def test_agents_in_any_space_can_take_the_survey(yardstick):
    simulation = gpusom.Simulation(small({"stimuli": "uniform", "stimuli.space": "hsv", "games": 3000})).advance()
    assert yardstick.measure(simulation.take_survey(yardstick.path))["accuracy"].min() > 0.5
