"""A user's game gets all that a built-in one has."""

import pytest
import torch
from support import assert_same_tables, interrupt_chunk, small
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import gpusom
from gpusom import GpusomError

pytestmark = pytest.mark.slow

# Agents keep a score for every pair of words ever coined. A topic's prestige comes from a table.
MARKET = """
import math
from typing import NamedTuple

import numpy as np
from gpusom import rules
from gpusom.rules import FREE_DRAWS, array, below, draw, setting, table, uniform

import market_constants


class Settings:
    RATE = rules.own_setting("rate", 0.25)


SHARPNESS = rules.own_setting("sharpness", 1.0)
MEMORY = rules.own_setting("memory", 2, low=1)
PAIRS = rules.growing_axis("pairs", spare=1)
SCORES = rules.own_array("scores", float, "agent", PAIRS)
WORDS = rules.own_array("words", int, PAIRS, 2)
COINED = rules.own_array("coined", int, 1)
BORN = rules.own_array("born", int, "agent", initial=-1)
FRIENDS = rules.own_array("friends", bool, "agent", "agent")
LAST = rules.own_array("last", int, "agent", MEMORY, initial=-1)
PRESTIGE = rules.own_table(lambda point: np.outer([1, SHARPNESS.read(point)], np.arange(point.stimuli.topics)).T)


class Outcome(NamedTuple):
    speaker: int
    pair: int
    gain: float
    success: bool


def favourite(world, number):
    best = -1
    top = 0
    for pair in range(array(world, COINED)[0]):
        if array(world, SCORES)[number, pair] > top:
            best = pair
            top = array(world, SCORES)[number, pair]
    return best


def play(world) -> Outcome:
    speaker = rules.draw_speaker(world)
    hearer = rules.draw_hearer(world, speaker)
    topic = rules.draw_topic(world, speaker, hearer)
    pair = favourite(world, speaker)
    if pair < 0 or rules.happens(world, FREE_DRAWS, 0.05):
        pair = array(world, COINED)[0]
        array(world, COINED)[0] += 1
        rules.grow(world, PAIRS, pair + 1)
        for k in range(2):
            array(world, WORDS)[pair, k] = rules.new_word(world, k)
    success = favourite(world, hearer) == pair
    gain = setting(world, Settings.RATE) * math.exp(-table(world, PRESTIGE)[topic, 1] / market_constants.SCALE)
    for number in (speaker, hearer):
        array(world, SCORES)[number, pair] += gain
    array(world, FRIENDS)[speaker, hearer] = success
    array(world, LAST)[speaker, world.game % setting(world, MEMORY)] = pair
    return Outcome(speaker, pair, gain, success)


def start(world, number):
    array(world, BORN)[number] = world.game


def agreed(world):
    for number in range(world.model.agents):
        if not 0 <= favourite(world, number) == favourite(world, 0):
            return False
    return True


def wealth(world):
    total = 0
    for scores in array(world, SCORES):
        for score in scores:
            total += score
    return total


def pairs(world):
    return len(array(world, WORDS)) + array(world, SCORES).shape[1]


game = rules.Game(play, consensus=agreed, start=start, measures=[wealth, pairs], coins=2, stores=0)
"""
# Nodes drift towards what they are used for. The speaker picks its successor, and the one topic of two with no word.
DRIFT = """
from gpusom import rules
from gpusom.rules import add, array, setting

PULL = rules.own_setting("pull", 0.1)
USES = rules.own_array("uses", int, "agent", "node")


def adapt(world, agent, word):
    weights = world.model.weights[agent.number, agent.node]
    for feature in range(world.model.features):
        seen = rules.seen(world, agent.number, agent.topic, feature, agent.key)
        weights[feature] += setting(world, PULL) * (seen - weights[feature])
    array(world, USES)[agent.number, agent.node] += 1


def count(world, agent, word):
    add(world.lexicon, agent.bmu, word, 1)


def successor(world, speaker):
    return (speaker + 1) % world.model.agents


def nameless(world, speaker, hearer):
    return int(rules.size(world.lexicon, rules.looking_at(world, speaker, 0, 0).bmu) > 0)


concepts = rules.ConceptModel(adapt=adapt)
rule = rules.Rule(
    rules.highest_count, count, count, count, choose_partner=successor, choose_topic=nameless, concepts=concepts
)
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    (folder / "market.py").write_text(MARKET)
    (folder / "market_constants.py").write_text("SCALE = 100")
    (folder / "drift.py").write_text(DRIFT)
    return folder


@pytest.fixture
def market(folder):
    return small({"game.kind": folder / "market.py", "measures.curves": ["wealth"]})


def test_own_settings_sweep_in_one_batch_and_each_point_is_as_alone(market, tmp_path, monkeypatch):
    advance = gpusom.Simulation.advance
    batches = set()

    def watched(self, games=None):
        batches.add(len(self.runs))
        return advance(self, games)

    monkeypatch.setattr(gpusom.Simulation, "advance", watched)
    grid = {"game.own.rate": [0.25, 0.5], "game.own.sharpness": [0.0, 2.5]}
    result = gpusom.sweep(market, grid, out=tmp_path)
    assert batches == {4 * 4}
    assert result.summary["wealth"][[0, 2]].tolist() == [2 * 300 * 0.25, 2 * 300 * 0.5]
    for point, settings in enumerate(result.plan.points):
        alone = gpusom.run(settings.replace({"out": None})).runs["wealth"]
        assert result.runs.query(f"point == {point}")["wealth"].tolist() == alone.tolist()
    curve = result.curves.query("point == 0")
    assert curve["wealth"].tolist() == (curve["game"] / 2).tolist()
    assert_same_tables(gpusom.load(tmp_path), result)
    boards = [EventAccumulator(str(path)).Reload() for path in tmp_path.rglob("events.out*")]
    assert any("wealth" in tag for board in boards for tag in board.Tags()["scalars"])


def test_a_setting_that_sizes_an_array_can_be_swept(market):
    result = gpusom.sweep(market, {"game.own.memory": [1, 3]})
    assert not result.failures and result.summary["wealth"].nunique() == 1


def test_an_axis_grows_and_each_coin_is_a_new_word(market):
    simulation = gpusom.Simulation(market).advance()
    assert simulation.measure(["pairs"])["pairs"].tolist() == (2 * simulation.array("coined")[:, 0]).tolist()
    for words, (coined,) in zip(simulation.array("words"), simulation.array("coined").tolist(), strict=True):
        assert coined > 5 and len(words[:coined].unique()) == 2 * coined


def test_a_newcomer_starts_afresh(market):
    simulation = gpusom.Simulation(market.replace({"population.turnover": 100})).advance(201)
    assert simulation.array("born").tolist() == [[100, 200, 0]] * 4
    assert ((simulation.array("scores")[:, 1] > 0).sum(1) <= 1).all()
    friends = simulation.array("friends")
    assert friends.any() and not friends[:, 1].any() and not friends[:, :, 1].any()


def test_its_own_consensus_is_found_at_the_very_game(market):
    base = market.replace({"repetitions": 1, "population.size": 4, "seed": 1})
    game = int(gpusom.Simulation(base).advance().measure(["consensus_game"])["consensus_game"])
    stepping = gpusom.Simulation(base)
    favourites = [stepping.advance(1).array("scores")[0].max(1) for _ in range(game)]
    agreed = [bool((top > 0).all()) and len(pair.unique()) == 1 for top, pair in favourites]
    assert game > 3 and agreed == [False] * (game - 1) + [True]
    stopped = gpusom.Simulation(base.replace({"game.stop_at_consensus": True})).advance()
    assert torch.equal(stopped.array("scores"), stepping.array("scores"))


def test_a_saved_state_plays_on(market, tmp_path):
    market = market.replace({"population.turnover": 70})
    whole = gpusom.Simulation(market).advance()
    gpusom.Simulation(market).advance(140).save(tmp_path / "state")
    resumed = gpusom.Simulation.load(tmp_path / "state").advance()
    assert torch.equal(resumed.array("scores"), whole.array("scores"))
    assert torch.equal(resumed.curves["wealth"], whole.curves["wealth"])


def test_a_run_resumes_from_its_checkpoint_unless_a_constant_was_edited(market, folder, tmp_path, monkeypatch):
    market = market.replace({"repetitions": 1, "checkpoint_seconds": 0})
    expected = gpusom.run(market)
    starts = interrupt_chunk(3, monkeypatch)
    with pytest.raises(KeyboardInterrupt):
        gpusom.run(market, out=tmp_path)
    (folder / "market_constants.py").write_text("SCALE = 200")
    try:
        with pytest.raises(GpusomError, match="another experiment"):
            gpusom.run(market, out=tmp_path)
    finally:
        (folder / "market_constants.py").write_text("SCALE = 100")
    assert_same_tables(gpusom.run(market, out=tmp_path), expected)
    assert starts[2] == starts[3] > 0


def test_its_outcomes_are_listed(market):
    games = gpusom.list_games(market, 1)
    assert list(games) == ["game", "speaker", "pair", "gain", "success"] and len(games) == 300
    simulation = gpusom.Simulation(market).advance()
    assert 2 * games["gain"].sum() == pytest.approx(simulation.measure(["wealth"])["wealth"][1].item())
    assert games["success"][-100:].mean() == simulation.cs[1]


def test_it_plays_the_same_on_a_gpu(market, cuda):
    market = market.replace({"games": 60, "population.turnover": 25})
    assert_same_tables(gpusom.run(market.replace({"device": "cuda"})), gpusom.run(market))


def test_categories_move_and_a_rule_chooses_partner_and_topic(folder):
    drift = small({"game.rule": folder / "drift.py"})
    games = gpusom.list_games(drift)
    assert (games["hearer"] == (games["speaker"] + 1) % 3).all() and games["topic"].unique().tolist() == [0, 1]
    simulation = gpusom.Simulation(drift)

    def gaps():
        return (simulation.weights - simulation.topics[:, None, 1:2]).norm(dim=3).amin(2)

    assert gaps().min() > 1e-3
    simulation.advance()
    assert gaps().max() < 1e-5 and simulation.array("uses").sum() == 4 * 2 * 300


@pytest.mark.parametrize(("name", "engines"), [("market.py", ["python", "torch"]), ("drift.py", ["python"])])
def test_it_passes_the_check(folder, name, engines):
    assert gpusom.check_rule(folder / name, 50, engines) == ["numba", *engines]


def test_the_check_catches_a_game_that_depends_on_its_batch(folder):
    (folder / "bad.py").write_text(MARKET.replace("= world.game\n", "= world.run\n"))
    with pytest.raises(GpusomError, match="alone than in a batch"):
        gpusom.check_rule(folder / "bad.py", 50)


def test_print_works_under_the_python_engine(market, folder, capsys):
    (folder / "loud.py").write_text(MARKET.replace("    return Outcome", "    print(world.game)\n    return Outcome"))
    loud = market.replace({"game.kind": folder / "loud.py", "repetitions": 1})
    spoken = gpusom.Simulation(loud.replace({"engine": "python"})).advance(3)
    assert capsys.readouterr().out == "0\n1\n2\n" and spoken.array("scores").any()
    with pytest.raises(GpusomError, match="print needs engine=python"):
        gpusom.Simulation(loud).advance(3)
