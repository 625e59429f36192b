"""The rules of the category, adaptive and objects games, step by step and against independent implementations."""

import itertools
import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from support import public_data

import gpusom
from gpusom import GpusomError
from gpusom.bench.plain import adaptive, category, objects
from gpusom.rules import stimulus_rows
from gpusom.stimuli import colours
from gpusom.stimuli.wcs.archive import chip_colours
from gpusom.stimuli.wcs.yardstick import yardstick_at


def simulation_of(game, agents, games, runs, changes=None):
    settings = {"game": game, "population.size": agents, "games": games, "repetitions": runs, "device": "cpu"}
    return gpusom.Simulation(settings | (changes or {}))


def assert_near(values, mean, deviation, runs):
    """Within three standard errors of the difference."""
    assert abs(values.mean() - mean) < 3 * (values.var() / len(values) + deviation**2 / runs) ** 0.5


def recorded(simulation, games):
    """The first run's next games, with words as numbers."""
    record = simulation.games.record = []
    simulation.advance(games)
    return pd.DataFrame({name: torch.cat([chunk[name][0] for chunk in record]) for name in record[0]})


# The category game


@pytest.mark.parametrize(
    ("least", "each", "runs", "success", "perceptual", "linguistic"),
    [
        (0.02, 100, 100, (0.047, 0.009), (18.58, 0.38), (18.57, 0.38)),
        (0.02, 1000, 100, (0.749, 0.032), (38.64, 0.38), (17.25, 1.9)),
        (0.02, 10_000, 100, (0.894, 0.006), (57.35, 0.31), (12.80, 1.6)),
        (0.1, 10_000, 50, (0.858, 0.007), (13.91, 0.11), (4.92, 0.62)),
    ],
)
def test_category_values(least, each, runs, success, perceptual, linguistic):
    simulation = simulation_of("category", 50, 50 * each, 20, {"game.min_distance": least}).advance(45 * each)
    assert_near(simulation.games.play(5 * each).double().mean(1), *success, runs)
    assert_near(simulation.measure()["perceptual_categories"], *perceptual, runs)
    assert_near(simulation.measure()["linguistic_categories"], *linguistic, runs)


def test_category_agents_learn_as_plain_ones_who_play_the_same_games():
    simulation = simulation_of("category", 12, 5000, 1, {"game.min_distance": 0.005})
    agents = [category.Agent() for _ in range(12)]
    for game in recorded(simulation, 5000).itertuples():
        speaker = agents[game.speaker]
        hearer = agents[game.hearer]
        assert game.topic < 1 and game.other < 1 and abs(game.topic - game.other) >= 0.005
        speaker.discriminate(game.topic, game.other, itertools.count(4 * game.Index))
        assert game.said == speaker.category_of(game.topic).preferred
        fits_topic, fits_other = (game.said in hearer.category_of(x).words for x in (game.topic, game.other))
        assert game.success == fits_topic or (fits_topic and fits_other)
        hearer.discriminate(game.topic, game.other, itertools.count(4 * game.Index + 2))
        hearer.category_of(game.topic).words.add(game.said)
        for agent in (speaker, hearer) if game.success else ():
            agent.category_of(game.topic).words = {game.said}
            agent.category_of(game.topic).preferred = game.said
    starts, sizes, words = (simulation.array(name)[0].tolist() for name in ("starts", "sizes", "words"))
    for number, agent in enumerate(agents):
        assert len(agent.categories) == simulation.array("cuts")[0, number] + 1 > 30
        for k, expected in enumerate(agent.categories):
            assert starts[number][k] == expected.start
            assert sorted(words[number][k][: sizes[number][k]]) == sorted(expected.words)


def test_a_sweep_of_least_distances_equals_its_points_alone():
    settings = {"game": "category", "repetitions": 2, "games": 2000, "device": "cpu"}
    swept = gpusom.sweep(settings, {"game.min_distance": [None, 0.02, 0, 0.999]}).summary["perceptual_categories"]
    assert swept[0] == swept[1] == gpusom.run(settings).summary["perceptual_categories"][0] < swept[2]
    assert swept[3] == 2


# The adaptive game


def chips():
    return {"stimuli": "table", "stimuli.path": public_data("munsell/chips_635.csv")}


@pytest.mark.slow
def test_adaptive_values():
    simulation = simulation_of("adaptive", 16, 10_000, 60, chips())
    for game, cs, speaker in [(1000, 0.438, 0.976), (2000, 0.551, 0.974), (5000, 0.63, 0.981), (10_000, 0.688, 0.978)]:
        measures = simulation.advance(game - simulation.played).measure()
        assert_near(measures["cs"], cs, 0.055, 60)
        assert_near(measures["discriminative_success"], speaker, (speaker * (1 - speaker) / 100) ** 0.5, 60)


@pytest.mark.slow
def test_adaptive_agents_learn_as_plain_ones_who_see_the_same_scenes():
    """The stimuli lie so close that a category's units add up, and are so few that units are reused."""
    stimuli = np.random.default_rng(0).uniform(0, 14, (30, 2))
    simulation = simulation_of("adaptive", 3, 600, 1, {"stimuli": stimuli, "game.min_distance": 8})
    rows = stimulus_rows(simulation.runs.settings_of(0)).tolist()
    agents = [adaptive.Agent() for _ in range(3)]
    for number in range(600):
        (game,) = recorded(simulation, 1).itertuples()
        scene = [rows[row] for row in simulation.games.arrays.tensors["scene"][0]]
        assert min(np.linalg.norm(np.subtract(*pair)) for pair in itertools.combinations(scene, 2)) > 8
        players = agents[game.speaker], agents[game.hearer]
        assert game.success == adaptive.one_game(*players, rows[game.topic], scene, iter([number]))
    for number, agent in enumerate(agents):
        units, links = (int(simulation.array(name)[0, number]) for name in ("units", "links"))
        weights = sorted(unit.log_weight for unit in itertools.chain(*agent.categories))
        assert sorted(simulation.array("log_weights")[0, number, :units].tolist()) == pytest.approx(weights)
        assert units > len(agent.categories) > 4
        held = (simulation.array(name)[0, number, :links].tolist() for name in ("words", "meanings", "scores"))
        assert {(word, meaning): score for word, meaning, score in zip(*held, strict=True)} == agent.scores


def test_a_scene_is_found_where_few_stimuli_are_far_from_the_rest():
    stimuli = np.concatenate([np.linspace(0, 1, 2000), [100, 200, 300]])[:, None]
    settings = {"game": "adaptive", "stimuli": stimuli, "games": 400, "device": "cpu"}
    topics = stimulus_rows(gpusom.Experiment().replace(settings))[gpusom.list_games(settings)["topic"], 0]
    assert np.bincount((topics / 100).round().astype(int)) == pytest.approx([100] * 4, abs=30)


def test_the_rows_of_a_lab_table_are_played_as_they_stand():
    rows = stimulus_rows(gpusom.Experiment().replace(chips()))
    assert np.sort(rows, 0) == pytest.approx(np.sort(pd.read_csv(chips()["stimuli.path"]), 0), abs=0.01)


def test_saved_adaptive_agents_refuse_a_table_that_has_changed(tmp_path):
    table = shutil.copy(chips()["stimuli.path"], tmp_path / "chips.csv")
    simulation_of("adaptive", 3, 100, 1, {"stimuli": "table", "stimuli.path": table}).advance(50).save(tmp_path / "s")
    table.write_text(table.read_text() + "50,0,0\n")
    with pytest.raises(GpusomError, match="its content has changed"):
        gpusom.Simulation.load(tmp_path / "s").advance()


@pytest.mark.slow
def test_adaptive_agents_take_the_survey_by_their_categories():
    simulation = simulation_of("adaptive", 2, 20, 1, chips()).advance()
    answers = simulation.take_survey(public_data("wcs"))
    lab = colours.from_rgb(chip_colours(public_data("wcs")), "lab")
    names = ("units", "links", "centres", "log_weights", "unit_categories", "words", "meanings", "scores")
    units, links, centres, weights, owners, *held = (simulation.array(name)[0, 1].cpu().numpy() for name in names)
    responses = weights[:units] - ((lab[:, None] - centres[:units]) ** 2).sum(2) / 2
    sums = [np.logaddexp.reduce(responses[:, owners[:units] == k], 1) for k in range(owners.max() + 1)]
    ranked = sorted(zip(*(column[:links] for column in held), strict=True), key=lambda link: (link[2], -link[0]))
    best = {meaning: gpusom.spell(word) for word, meaning, _ in ranked}
    expected = [best.get(meaning, "") for meaning in np.argmax(sums, 0)]
    assert answers.query("speaker == 2")["term"].fillna("").tolist() == expected and len(set(expected)) > 2


@pytest.mark.slow
def test_every_engine_gives_the_same_words_for_stimuli(on):
    simulation = simulation_of("adaptive", 2, 40, 2, {"stimuli": "uniform"}).advance()
    stimuli = stimulus_rows(simulation.runs.settings_of(0))[:6]
    words = gpusom.Simulation.restore(simulation.snapshot(), **on).words_for(stimuli)
    assert torch.equal(words, simulation.words_for(stimuli)) and len(words.unique()) > 4


@pytest.mark.slow
def test_adaptive_agents_have_the_surveys_measures():
    changes = {"stimuli": "wcs", "stimuli.path": public_data("wcs"), "stimuli.topics": 330}
    simulation = simulation_of("adaptive", 5, 1000, 1, changes).advance()
    expected = yardstick_at(str(public_data("wcs"))).measure(simulation.take_survey(public_data("wcs")))
    for name in ("agreement", "complexity", "distance"):
        assert simulation.measure([f"wcs_{name}"])[f"wcs_{name}"].item() == pytest.approx(expected[name].item())


def test_only_colours_can_take_the_survey_and_only_numbers_be_named():
    simulation = simulation_of("adaptive", 2, 20, 1, {"stimuli": 100 * np.eye(8)}).advance()
    with pytest.raises(GpusomError, match="only agents who see colours"):
        simulation.take_survey(public_data("wcs"))
    with pytest.raises(GpusomError, match="8 features"):
        simulation.words_for([[1, 2, 3]])
    with pytest.raises(GpusomError, match="finite"):
        simulation.words_for(np.full((1, 8), np.nan))
    with pytest.raises(GpusomError, match="word_for"):
        simulation_of("category", 2, 20, 1).words_for([[1, 2, 3]])


# The objects game


@pytest.mark.parametrize(
    ("choice", "memory", "runs", "consensus", "peak"),
    [
        ("random", None, 40, (49_400, 5800), (105.1, 2.7)),
        ("laps", 1, 20, (18_720, 1400), (54.9, 2.4)),
        ("laps", 2, 40, (13_760, 1300), (40.7, 0.35)),
        ("laps", 10, 20, (29_820, 2200), (40.05, 0.08)),
    ],
)
def test_objects_values(choice, memory, runs, consensus, peak):
    changes = {"game.topic_choice": choice, "game.memory": memory, "game.stop_at_consensus": True}
    measures = simulation_of("objects", 40, 200_000, 30, changes).advance().measure()
    assert_near(measures["consensus_game"], *consensus, runs)
    assert_near(measures["peak_links"], *peak, runs)


@pytest.mark.parametrize(("words", "turnover"), [(7, 0), (4, 0), (7, 150)])
def test_objects_agents_learn_as_plain_ones_who_play_the_same_games(words, turnover):
    game = {"game.objects": 6, "game.words": words, "game.topic_choice": "laps", "game.memory": 3}
    simulation = simulation_of("objects", 5, 1500, 1, game | {"population.turnover": turnover})
    agents = [objects.Agent(6, 3) for _ in range(5)]
    held = []
    agreed = []
    for game in recorded(simulation, 1500).itertuples():
        if turnover and game.Index and game.Index % turnover == 0:
            agents[(game.Index // turnover - 1) % 5] = objects.Agent(6, 3)
        guesses = {meaning for meaning, word in agents[game.hearer].links if word == game.said}
        assert game.success == (game.topic in guesses) or (game.topic in guesses and len(guesses) > 1)
        for agent in (agents[game.speaker], agents[game.hearer]):
            agent.learn(game.topic, game.said, game.success)
            agent.take_stock(game.topic, game.said)
        held.append(sum(len(agent.links) for agent in agents) / 5)
        agreed.append(objects.in_consensus(agents))
    measures = simulation.measure()
    assert (measures["links"], measures["peak_links"]) == (held[-1], max(held))
    assert measures["consensus_game"].nan_to_num(-1) == (agreed.index(True) + 1 if any(agreed) else -1)
    assert turnover or any(agreed) == (words >= 6)
    promises = [[agent.promises.get(meaning, -1) for meaning in range(6)] for agent in agents]
    assert simulation.array("promises")[0].numpy() == pytest.approx(np.array(promises))


def test_committed_agents_bring_all_to_their_own_words():
    changes = {"game.objects": 4, "game.words": 9, "population.committed": 0.3, "game.stop_at_consensus": True}
    simulation = simulation_of("objects", 10, 100_000, 5, changes).advance()
    assert simulation.measure()["consensus"].all()
    assert (simulation.array("partners")[:, :, :4, 0] - 4 == torch.arange(4)).all()
    with pytest.raises(GpusomError, match=r"game\.words is below game\.objects"):
        simulation_of("objects", 10, 100, 1, changes | {"game.words": 3})


def test_a_memory_may_be_given_if_any_point_of_the_sweep_reads_it():
    settings = {"game": "objects", "game.memory": 3, "repetitions": 1, "games": 100, "device": "cpu"}
    assert len(gpusom.sweep(settings, {"game.topic_choice": ["random", "laps"]}).summary) == 2
