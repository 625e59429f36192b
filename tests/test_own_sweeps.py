"""Sweeps of a user's game that has no maps, of one whose categories move, and of one in which nobody plays."""

import pandas as pd
import pytest
from support import assert_same_tables, small

import gpusom
from gpusom import GpusomError
from gpusom.kernels.engine import choose_engine
from gpusom.settings.plan import Plan
from gpusom.simulation.workload import work
from gpusom.sweeps import sizing
from gpusom.sweeps.footprint import needs_of, results_need, total
from gpusom.sweeps.worker import Worker

VOTERS = """
from gpusom.rules import FREE_DRAWS, Game, array, draw_hearer, draw_speaker, happens, is_committed
from gpusom.rules import own_array, own_setting

OPINION = own_array("opinion", int, "agent")
OPENNESS = own_setting("openness", 1.0, is_probability=True)


def start(world, number):
    array(world, OPINION)[number] = number


def play(world):
    opinion = array(world, OPINION)
    speaker = draw_speaker(world)
    hearer = draw_hearer(world, speaker)
    agreed = opinion[speaker] == opinion[hearer]
    if happens(world, FREE_DRAWS, OPENNESS) and not is_committed(world, hearer):
        opinion[hearer] = opinion[speaker]
    return agreed


def first_opinion(world):
    return float(array(world, OPINION)[0])


game = Game(play, start=start, measures=[first_opinion], stores=0, cost=3)
"""
DRIFTING = """
from dataclasses import replace

from gpusom.games.rules.minimal import rule
from gpusom.rules import ConceptModel, own_setting, seen, setting

RATE = own_setting("rate", 0.0)


def adapt(world, agent, word):
    node = world.model.weights[agent.number, agent.node]
    for feature in range(world.model.features):
        target = seen(world, agent.number, agent.topic, feature, agent.key)
        node[feature] += setting(world, RATE) * (target - node[feature])


rule = replace(rule, concepts=ConceptModel(adapt=adapt))
"""
UNPLAYED = """
from gpusom.rules import BatchMeasures, Game

game = Game(None, measures=[BatchMeasures(("number",), lambda simulation: {"number": simulation.runs.repetition})])
"""
BRIEF = {"engine": "python", "games": 60, "repetitions": 2, "map.rows": 3, "map.cols": 2, "stimuli.topics": 10}


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, source in {"voters": VOTERS, "drifting": DRIFTING, "unplayed": UNPLAYED}.items():
        (tmp_path / f"{name}.py").write_text(source)


pytestmark = pytest.mark.usefixtures("files")


def test_a_game_without_maps_has_its_own_measures_and_no_table_of_maps():
    experiment = small(BRIEF | {"game": "voters.py", "measures.curves": ["first_opinion"], "save_state": True})
    result = gpusom.sweep(experiment, {"game.own.openness": [0, 1]}, out="out")
    assert result.measures == ["cs", "first_opinion"] and result.maps.empty
    assert result.summary["cs"][0] == 0 and result.summary["cs"][1] > 0.8
    assert result.curves.query("point == 0")["first_opinion"].tolist() == [0] * 6
    assert_same_tables(gpusom.load("out"), result)
    assert result.simulation(0).array("opinion").tolist() == [[0, 1, 2]] * 2
    assert "first opinion" in (result.folder / "report.html").read_text()


def test_games_with_and_without_maps_can_share_a_sweep():
    result = gpusom.sweep(small(BRIEF), {"game.kind": ["naming", "voters.py"]}, out="out")
    assert_same_tables(gpusom.load("out"), result)
    assert len(result.maps) == 12
    for point, kind in enumerate(["naming", "voters.py"]):
        alone = gpusom.run(small(BRIEF | {"game": kind})).runs.drop(columns="point")
        rows = result.runs.query(f"point == {point}").reset_index()
        pd.testing.assert_frame_equal(rows[alone.columns], alone)
    assert result.summary["coherence"].isna().tolist() == [False, True]
    assert result.summary["first_opinion"].isna().tolist() == [True, False]


def test_the_table_of_maps_shows_categories_where_they_have_moved_to():
    experiment = small(BRIEF | {"game.rule": "drifting.py", "save_state": True})
    result = gpusom.sweep(experiment, {"game.own.rate": [0.5, 0]}, out="out")
    moved, still = (result.simulation(point).weights[0, :2].flatten(0, 1).numpy() for point in (0, 1))
    assert result.maps.filter(like="weight_").to_numpy() == pytest.approx(moved)
    assert abs(moved - still).max() > 0.05
    assert (still == gpusom.Simulation(small(BRIEF)).weights[0, :2].flatten(0, 1).numpy()).all()


@pytest.mark.parametrize(
    "changes", [{"game": "voters.py"}, {"game.rule": "drifting.py", "game.own.rate": 0.5}, {"game": "unplayed.py"}]
)
def test_an_interrupted_sweep_goes_on_from_its_parts_and_checkpoints(changes, monkeypatch):
    experiment = small(BRIEF | changes | {"checkpoint_seconds": 0})
    grid = {"population.size": [3, 4]}
    whole = gpusom.sweep(experiment, grid)
    play_games = Worker._play_games

    def interrupt_the_second(worker, simulation, checkpoints):
        if simulation.lexicon.agents == 4:
            if simulation.advance(25).played:
                checkpoints.save(simulation)
            raise KeyboardInterrupt
        play_games(worker, simulation, checkpoints)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Worker, "_play_games", interrupt_the_second)
        gpusom.sweep(experiment, grid, out="out")
    assert_same_tables(gpusom.sweep(experiment, grid, out="out"), whole)
    assert_same_tables(gpusom.load("out"), whole)


def test_a_game_without_maps_is_charged_for_none():
    engine = choose_engine("cpu")
    usual = small({"game": "voters.py", "games": 10**6})
    huge = usual.replace({"map.rows": 150, "map.cols": 150, "map.steps": 10**9, "map.training": "batch"})
    assert work(huge) == 3 * 10**6
    assert total(needs_of(huge, engine)).size == total(needs_of(usual, engine)).size
    assert sizing.batch_size(huge, 10**8, engine) == sizing.batch_size(usual, 10**8, engine)
    named = usual.replace({"measures.curves": ["first_opinion"], "measures.final": []})
    assert results_need(Plan([usual.replace({"measures.curves": ["all"]})]), True) == results_need(Plan([named]), True)


def test_a_game_without_maps_can_have_committed_agents(tmp_path):
    committed = BRIEF | {"population.committed": 0.3, "games": 200}
    simulation = gpusom.Simulation(small(committed | {"game": "voters.py"})).advance()
    assert simulation.array("opinion").tolist() == [[2, 2, 2]] * 2
    assert len(simulation.lexicon.as_stored()) == 0
    (tmp_path / "heedless.py").write_text(VOTERS.replace(" and not is_committed(world, hearer)", ""))
    with pytest.raises(GpusomError, match="needs a game that asks `is_committed`"):
        gpusom.run(small(committed | {"game": "heedless.py"}))
    with pytest.raises(GpusomError, match="need a game with `choose`"):
        gpusom.run(small(BRIEF | {"game": "voters.py", "population.languages": 2}))


def test_the_state_of_a_game_in_which_nobody_plays_can_be_opened():
    result = gpusom.run(small(BRIEF | {"game": "unplayed.py", "save_state": True}), out="out")
    assert result.simulation().measure()["number"].tolist() == [0, 1]
