"""A slip in a user's game names its line, and leaves no wrong result."""

import pytest
import torch
from small_models import line_of
from support import small

import gpusom
from gpusom import GpusomError
from gpusom.runtime import waves

pytestmark = pytest.mark.slow

GAME = """
import numpy as np
from gpusom import rules
from gpusom.rules import *

SLIP = own_setting("slip", -1)
MARKS = own_array("marks", int, "agent")
PLACES = growing_axis("places", 1)
LIST = own_array("list", int, PLACES)
TABLE = own_table(lambda point: np.arange(3))

def meet(world):
    speaker = draw_speaker(world)
    hearer = draw_hearer(world, speaker)
    {meet}
    return Meeting(speaker, hearer, draw_topic(world, speaker, hearer))

def choose(world, agent):
    {choose}
    return highest_count(world, agent)

def play(world):
    one, other, topic = meet(world)
    agent = as_speaker(world, one, topic, other)
    rows = world.lexicon
    slip = setting(world, SLIP)
    add(rows, agent.bmu, world.game % 3, 1)
    array(world, MARKS)[one] += array(world, MARKS)[other] % 7 + 1
    {play}
    return array(world, MARKS)[one] % 2 == 0

def start(world, number):
    {start}
    return

def agreed(world):
    {agreed}
    return False

def level(world):
    {level}
    return 0

game = Game(play, FROZEN_MAPS, choose, start=start, measures=[level], {more})
"""
IN_PLAY = {
    "array(world, MARKS)[world.model.agents] = 1": "index 3 is out of range",
    "array(world, MARKS)[one - 9] = 1": "out of range",
    "add(rows, row_of(rows, one, world.model.nodes), 0, 1)": "padding",
    "add(rows, row_of(rows, world.model.agents, 0), 0, 1)": "no such row",
    "size(rows, -1)": "no such row",
    "word_at(rows, agent.bmu, size(rows, agent.bmu))": "no word at this place",
    "add(rows, agent.bmu, NO_WORD, 1)": "that is no word",
    "add(rows, agent.bmu, 2**40, 1)": "that is no word",
    "add(rows, agent.bmu, 0, 2**40)": "`step`",
    "weaken_others(rows, agent.bmu, 0, -1)": "0 or more",
    "for word in range(10**5): add(rows, nearby(world, agent, 0), word, 1)": "`stores`",
    "new_word(world, 1)": "`coins`",
    "totals_of(rows, one)": "totals=True",
    "grow(world, PLACES, 99); array(world, LIST)[98] = 1": "index 98 is out of range",
    "nearby(world, agent, world.model.width)": "k below",
    "highest_count(world, agent._replace(number=3))": "no such row",
    "looking_at(world, -1, topic, 0)": "no such agent",
    "looking_at(world, one, world.model.topics, 0)": "no such topic",
    "neighbour(world, one, 2)": "k below",
    "below(agent.key, 0)": "n from 1",
    "happens(world, FREE_DRAWS, 1.5)": "from 0 to 1",
}
THIRD = "(max(one, other) + 1 if max(one, other) < 39 else int(min(one, other) == 0))"


def game_with(folder, changes=None, more="", **lines):
    hooks = dict.fromkeys(("meet", "choose", "play", "start", "agreed", "level"), "pass") | lines
    source = GAME.format(**hooks, more=more)
    (folder / "mine.py").write_text(source)
    return small({"game.kind": folder / "mine.py", "games": 20} | (changes or {})), source


def one_of(slips):
    return "\n    ".join(f"if slip == {k} and world.game > 4:\n        {slip}" for k, slip in enumerate(slips))


@pytest.mark.parametrize("engine", ["numba", "python"])
def test_a_slip_names_its_line_and_ends_the_simulation(engine, tmp_path):
    base, source = game_with(tmp_path, {"engine": engine, "repetitions": 1}, play=one_of(IN_PLAY))
    for k, (slip, cause) in enumerate(IN_PLAY.items()):
        simulation = gpusom.Simulation(base.replace({"game.own.slip": k}))
        with pytest.raises(GpusomError, match=f"mine.py, line {line_of(slip, source)}: .*{cause}"):
            simulation.advance()
        for use in (simulation.advance, simulation.measure, simulation.snapshot):
            with pytest.raises(GpusomError, match=f"in the middle.*{cause}"):
                use()


def test_a_sweep_keeps_only_the_points_without_a_slip(tmp_path):
    base, _ = game_with(tmp_path, {"engine": "python"}, play=one_of(IN_PLAY))
    result = gpusom.sweep(base, {"game.own.slip": [0, -1, 2]}, out=tmp_path / "out")
    for each in (result, gpusom.load(tmp_path / "out")):
        assert sorted(each.failures) == [0, 2] and each.runs["point"].unique().tolist() == [1]
        assert each.runs["cs"].tolist() == gpusom.run(base).runs["cs"].tolist()


@pytest.mark.parametrize("engine", ["torch", "python"])
@pytest.mark.parametrize(
    ("hook", "slip", "cause"),
    [
        ("play", "table(world, TABLE)[0] = 1", "cannot be written"),
        ("play", "world.model.weights[0, 0, 0] = 1.0", "cannot be written"),
        ("play", "world.model.bmus[0, 0] = 1", "cannot be written"),
        ("play", "add(rows, agent.bmu, 0, 0.5)", "float"),
        ("play", "add(rows, agent.bmu, 0, SLIP)", "setting|Parameter"),
        ("play", "array(world, SLIP)", "own_array|Parameter"),
        ("start", "new_word(world)", "only in a game"),
        ("level", "array(world, MARKS)[0] = 1", "cannot be written"),
        ("choose", "add(world.lexicon, agent.bmu, 0, 1)", "while it is measured"),
        ("agreed", "array(world, MARKS)[0] += 1", "cannot be written"),
        ("agreed", "add(world.lexicon, 0, 0, 1)", "while it is measured"),
    ],
)
def test_only_what_is_open_can_be_changed(hook, slip, cause, engine, tmp_path):
    changes = {"engine": engine, "games": 2, "measures.final": ["level", "coherence"]}
    base, source = game_with(tmp_path, changes, "consensus=agreed", **{hook: slip})
    with pytest.raises(GpusomError, match=f"mine.py, line {line_of(slip, source)}: .*({cause})"):
        gpusom.Simulation(base).advance().measure()


def test_a_slip_in_a_curve_ends_the_simulation(tmp_path):
    base, _ = game_with(tmp_path, {"engine": "python", "measures.curves": ["level"]}, level="assert world.game > 9")
    simulation = gpusom.Simulation(base)
    for cause in ("mine.py", "in the middle"):
        with pytest.raises(GpusomError, match=cause):
            simulation.advance()


def test_an_interrupted_game_is_not_played_twice(tmp_path):
    base, _ = game_with(tmp_path, {"engine": "python"}, play="if world.game == 5: raise KeyboardInterrupt")
    simulation = gpusom.Simulation(base)
    with pytest.raises(KeyboardInterrupt):
        simulation.advance()
    with pytest.raises(GpusomError, match=r"in the middle.*KeyboardInterrupt"):
        simulation.advance()


RULE = """
from gpusom.rules import *
def count(world, agent, word):
    add(world.lexicon, agent.bmu, word, 1)
{definition}
rule = Rule(**dict(choose=highest_count, coin=count, succeed=count, hearer_fails=count) | dict({hook}=mine))
"""


@pytest.mark.parametrize("engine", ["torch", "python"])
@pytest.mark.parametrize(
    ("hook", "definition", "cause"),
    [
        ("choose_partner", "def mine(world, speaker): return speaker", "another agent"),
        ("choose_partner", "def mine(world, speaker): return -1", "another agent"),
        ("choose_topic", "def mine(world, speaker, hearer): return world.model.topics", "a topic from 0"),
        ("choose_topic", "def mine(world, speaker, hearer): return 0.0", "an int"),
        ("choose", "def mine(world, agent): return -2", "a word, or -1"),
        ("choose", "def mine(world, agent): pass", "an int"),
        ("coin", "def mine(world, agent): pass", r"as `coin`, mine must take \(World, Agent, int\)"),
        ("coin", "def mine(world, agent, word): highest_count(world, agent._replace(number=0))", "two players"),
    ],
)
def test_a_faulty_hook_is_named(hook, definition, cause, engine, tmp_path):
    (tmp_path / "mine.py").write_text(RULE.format(hook=hook, definition=definition))
    with pytest.raises(GpusomError, match=f"mine.py, line 5: .*{cause}"):
        gpusom.Simulation(small({"game.rule": tmp_path / "mine.py", "engine": engine})).advance(5)


def test_waves_give_the_games_of_playing_in_order_or_an_error(tmp_path, monkeypatch):
    slips = [f"array(world, MARKS)[{THIRD}] += 1", f"slip += size(rows, row_of(rows, {THIRD}, 0))"]
    changes = {"population.size": 40, "repetitions": 1, "games": 500}
    base, source = game_with(tmp_path, changes, "meet=meet", play=one_of(slips))
    played = []
    for lanes in (1, 5):
        monkeypatch.setattr(waves, "lanes_for", lambda *_, lanes=lanes: lanes)
        played.append(gpusom.Simulation(base).advance())
        assert played[-1].lexicon.lanes == lanes
        for k, slip in enumerate(slips):
            with pytest.raises(GpusomError, match=f"line {line_of(slip, source)}: .*`meet`"):
                gpusom.Simulation(base.replace({"game.own.slip": k})).advance()
    assert torch.equal(*(each.array("marks") for each in played))
    assert torch.equal(*(each.lexicon.entries() for each in played))


@pytest.mark.parametrize("engine", ["torch", "python"])
@pytest.mark.parametrize(
    ("slip", "cause"),
    [
        ("array(world, MARKS)[speaker]", "no state"),
        ("size(world.lexicon, 0)", "can read none"),
        ("hearer = 10**9", "two different agents"),
        ("hearer = speaker", "two different agents"),
    ],
)
def test_meet_depends_on_no_state_and_gives_two_agents(slip, cause, engine, tmp_path):
    base, _ = game_with(tmp_path, {"engine": engine}, "meet=meet", meet=slip)
    with pytest.raises(GpusomError, match=f"mine.py, line .*{cause}"):
        gpusom.Simulation(base).advance()


@pytest.mark.parametrize(
    ("declaration", "cause"),
    [
        ("Game(lambda: True)", r"line 2: as `play`, <lambda> must take \(World\)"),
        ("Game(lambda world: True)", "line 2: a lambda cannot be compiled"),
        ("Game(draw_speaker, measures=[draw_speaker, draw_speaker])", "must differ"),
        ("Game(draw_speaker, measures=[draw_hearer])", "as `measures`, draw_hearer must take"),
        ("Game(draw_speaker, ConceptModel(lambda *_: 0, frozen=True, measured_by_search=True))", "cannot be `frozen`"),
        ("own_setting('switch', True)", "line 2: .*0 or 1 for a switch"),
        ("own_setting('learning rate', 0.1)", "line 2: .*needs a name"),
    ],
)
def test_a_faulty_declaration_is_refused(declaration, cause, tmp_path):
    (tmp_path / "mine.py").write_text(f"from gpusom.rules import *\ngame = {declaration}")
    with pytest.raises(GpusomError, match=cause):
        gpusom.Simulation(small({"game.kind": tmp_path / "mine.py"})).advance()
