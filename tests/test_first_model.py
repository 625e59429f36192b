"""What trips somebody who writes a first model."""

import math
import random

import pytest
import torch
from small_models import floats, launched, written
from support import small

import gpusom
from gpusom import GpusomError
from gpusom.kernels.engine import choose_engine

THREE_PLAYERS = """
from typing import NamedTuple
from gpusom.rules import Game, draw_hearer, draw_speaker

class Outcome(NamedTuple):
    sender: int
    first: int
    second: int
    success: bool

def play(world) -> Outcome:
    sender = draw_speaker(world)
    first = draw_hearer(world, sender)
    second = draw_hearer(world, sender, 1)
    return Outcome(sender, first, second, first == second)

game = Game(play)
"""


def model(tmp_path, source, changes=None):
    (tmp_path / "mine.py").write_text(source)
    return small({"game.kind": tmp_path / "mine.py", "engine": "python"} | (changes or {}))


@pytest.mark.parametrize(
    ("network", "chance"), [({}, 1 / 5), ({"network": "ring"}, 1 / 2), ({"network": "communities", "mixing": 0}, 1 / 2)]
)
def test_a_further_hearer_is_drawn_independently(tmp_path, network, chance):
    games = gpusom.list_games(model(tmp_path, THREE_PLAYERS, {"population": {"size": 6, **network}, "games": 2000}))
    assert games["success"].mean() == pytest.approx(chance, abs=0.04)
    assert (games["second"] != games["sender"]).all()


def test_a_folder_in_which_everything_failed_takes_the_mended_model(tmp_path):
    out = tmp_path / "out"
    with pytest.raises(GpusomError, match="line"):
        gpusom.run(model(tmp_path, THREE_PLAYERS.replace("sender, 1)", "sender, one)")), out=out)
    assert gpusom.run(model(tmp_path, THREE_PLAYERS), out=out).runs["cs"].notna().all()
    with pytest.raises(GpusomError, match="holds another experiment"):
        gpusom.run(model(tmp_path, THREE_PLAYERS + "\n# edited"), out=out)


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        ("while second == first:\n        second = draw_hearer(world, sender)", "this loop has not ended"),
        ("first += uniform(FREE_DRAWS + 1) < 0.5", "these are no random bits"),
    ],
    ids=["endless loop", "no draw"],
)
def test_a_slip_with_draws_names_its_line(tmp_path, slip, message):
    source = THREE_PLAYERS.replace("import Game", "import FREE_DRAWS, uniform, Game")
    source = source.replace("    return Outcome", f"    {slip}\n    return Outcome")
    with pytest.raises(GpusomError, match=f"mine.py, line 15: {message}"):
        gpusom.Simulation(model(tmp_path, source, {"engine": "numba", "repetitions": 1})).advance()


def test_a_game_given_as_a_rule_is_pointed_to_its_setting(tmp_path):
    (tmp_path / "mine.py").write_text(THREE_PLAYERS)
    with pytest.raises(GpusomError, match=r"run it with game\.kind="):
        gpusom.run(small({"game.rule": tmp_path / "mine.py"}))


def test_a_weighted_draw_follows_its_weights(tmp_path):
    source = "from gpusom.rules import mix, weighted\ndef entry(state, lane):\n"
    source += "    state[0][lane] = weighted(mix(1, lane), state[1])\n"
    entry = written(tmp_path / "urn.py", source).entry
    places, _ = launched(choose_engine("cpu"), entry, torch.zeros(40_000, dtype=torch.int64), floats([0, 1, 0, 3, 0]))
    assert places.unique().tolist() == [1, 3]
    assert (places == 1).double().mean() == pytest.approx(0.25, abs=0.01)
    with pytest.raises(GpusomError, match="line 3: weighted needs"):
        launched(choose_engine("cpu"), entry, torch.zeros(1, dtype=torch.int64), floats([0, 0]))


def test_angles_and_bits_are_within_two_units_of_the_last_place(tmp_path, on):
    source = "import math\ndef entry(state, lane):\n    x = state[0][lane]\n    out = state[1][lane]\n"
    source += "    out[0] = math.sin(x)\n    out[1] = math.cos(x)\n    out[2] = math.log2(abs(x) or 1)\n"
    entry = written(tmp_path / "angles.py", source).entry
    draws = random.Random(0)
    values = [draws.uniform(-1, 1) * 10 ** draws.uniform(-3, 6) for _ in range(2000)]
    values += [k * math.pi / 4 for k in range(-40, 40)] + [2.0**k for k in range(-40, 19)]
    given = floats(values), torch.zeros(len(values), 3, dtype=torch.float64)
    found = launched(choose_engine(on["device"], on["engine"]), entry, *given)[1]
    assert torch.equal(found, launched(choose_engine("cpu", "python"), entry, *given)[1])
    for x, ours in zip(values, found.tolist(), strict=True):
        for value, exact in zip(ours, (math.sin(x), math.cos(x), math.log2(abs(x) or 1)), strict=True):
            assert abs(value - exact) <= 2 * math.ulp(exact), x
    assert found[-59:, 2].tolist() == list(range(-40, 19))


@pytest.mark.parametrize("changes", [{"game.distractors": 2}, {"game.transmission_noise": 0.3}, {"game.beta": 0.5}])
def test_an_option_that_a_game_would_ignore_is_refused(tmp_path, changes):
    with pytest.raises(GpusomError, match=f"{next(iter(changes))} has no meaning"):
        gpusom.Simulation(model(tmp_path, THREE_PLAYERS, changes))


def test_a_network_is_refused_by_a_game_that_never_asks_it(tmp_path):
    alone = "from gpusom.rules import Game\ndef play(world):\n    return True\ngame = Game(play)\n"
    with pytest.raises(GpusomError, match=r"population\.network has no meaning"):
        gpusom.Simulation(model(tmp_path, alone, {"population.network": "ring"}))


def test_a_game_without_maps_has_the_measures_of_language(tmp_path):
    source = """
from gpusom.rules import *

def play(world):
    for number in range(world.model.agents):
        store_if_new(world.lexicon, row_of(world.lexicon, number, 0), 7, 1)
    return True

game = Game(play, choose=any_at_bmu, stores=3)
"""
    found = gpusom.Simulation(model(tmp_path, source, {"games": 2})).advance().measure()
    assert [found[name].unique().tolist() for name in ("coherence", "consensus", "words_alive")] == [[1], [1], [1]]
