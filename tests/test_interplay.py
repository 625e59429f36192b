"""Where one feature meets another."""

from pathlib import Path

import pytest
import torch
from support import small

import gpusom
from gpusom import GpusomError, Simulation

TINY = {"engine": "python", "repetitions": 1, "games": 60, "map.rows": 2, "map.cols": 2, "stimuli.topics": 12}
CHAIN = TINY | {"population.generations": 2, "population.bottleneck": 100}
DELTA_RULE = Path(__file__).parents[1] / "examples/delta_rule.py"
BY_PARITY = """
from gpusom.rules import ConceptModel, Rule, add, highest_count

def parity(world, number, topic, key):
    return topic % 2

def count(world, agent, word):
    add(world.lexicon, agent.bmu, word, 1)

rule = Rule(highest_count, count, count, count, radius=0, concepts=ConceptModel(parity))
"""


def test_a_loaded_state_has_its_own_categories(tmp_path):
    (tmp_path / "mine.py").write_text(BY_PARITY)
    experiment = small(CHAIN | {"game.rule": tmp_path / "mine.py"})
    live = Simulation(experiment).advance(30)
    live.save(tmp_path / "state")
    assert torch.equal(Simulation.load(tmp_path / "state", engine="python").names(), live.names())
    loaded = Simulation.load(tmp_path / "state", engine="python").advance()
    assert torch.equal(loaded.lexicon.entries(), live.advance().lexicon.entries())


@pytest.mark.parametrize(
    ("rule", "highest"), [("inhibition", 10), ("association", 10), ("minimal", 1), (DELTA_RULE, 1)]
)
def test_examples_keep_to_a_rules_own_scores(rule, highest):
    simulation = Simulation(small(CHAIN | {"game.rule": rule})).advance(31)
    assert simulation.lexicon.entries()[:, 4].max() == highest


def test_a_chain_is_refused_if_its_examples_would_miss_the_rules_arrays(tmp_path):
    (tmp_path / "mine.py").write_text(DELTA_RULE.read_text().replace("learn_example=delta_rule,", ""))
    with pytest.raises(GpusomError, match="needs `learn_example`"):
        Simulation(small(CHAIN | {"game.rule": tmp_path / "mine.py"}))


def test_empty_memories_are_no_words():
    with pytest.raises(GpusomError, match="nobody would ever have a word"):
        Simulation(small(TINY | {"game.rule": "memory", "population.communication": "none"}))


@pytest.mark.parametrize("key", ["game.memory", "game.min_distance", "game.objects", "population.bottleneck"])
def test_a_sweep_that_would_be_flat_is_refused(key):
    with pytest.raises(GpusomError, match=f"{key} has no meaning"):
        gpusom.sweep(small(TINY), {key: [1, 2]})


SQUARE = """
from gpusom.rules import Game, array, from_settings, own_array, own_setting

SIDE = own_setting("side", 2)
CELLS = own_array("cells", int, from_settings(lambda point: SIDE.read(point) ** 2))

def play(world):
    return len(array(world, CELLS)) == 9

game = Game(play)
"""


def test_an_own_setting_can_size_an_array_through_a_formula(tmp_path):
    (tmp_path / "mine.py").write_text(SQUARE)
    result = gpusom.sweep(small(TINY | {"game.kind": tmp_path / "mine.py"}), {"game.own.side": [2, 3, 4]})
    assert result.summary["cs"].tolist() == [0, 1, 0] and result.record["shaping"] == ["side"]


def test_a_setting_may_be_given_the_value_that_its_default_stands_for():
    memory = TINY | {"game.rule": "memory"}
    given, usual = (Simulation(small(changes)).advance() for changes in (memory | {"game.memory": 12}, memory))
    assert torch.equal(given.lexicon.entries(), usual.lexicon.entries())
