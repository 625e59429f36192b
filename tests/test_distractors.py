import numpy as np
import pytest
import torch
from support import one_run_each, small

import gpusom
from gpusom import GpusomError, Simulation

# Its hearer is given every word, and notes which topics it is asked to score.
WATCHFUL = """
from gpusom.rules import Rule, array, own_array

SCENES = own_array("scenes", int, "topic", "topic")
TOPIC = own_array("topic", int, 1)

def choose(world, agent):
    if world.playing:
        array(world, TOPIC)[0] = agent.topic
    return 0

def ignore(world, agent, word):
    pass

def score(world, agent, word):
    topic = array(world, TOPIC)[0]
    if agent.topic != topic:
        array(world, SCENES)[topic, agent.topic] += 1
    return 2 if agent.topic == topic else 1

rule = Rule(choose, ignore, ignore, ignore, score=score)
"""
LINE = np.stack([10.0 * np.arange(40), np.zeros(40)], 1)
ON_A_LINE = {"stimuli": LINE, "stimuli.scale": "none", "stimuli.holdout": 0, "stimuli.topics": 40}


@pytest.mark.slow
def test_distractors_are_drawn_evenly_from_those_far_enough_or_else_are_the_farthest(tmp_path):
    (tmp_path / "watchful.py").write_text(WATCHFUL)
    changes = {"game.rule": str(tmp_path / "watchful.py"), "game.distractors": 5, "games": 40_000}
    distances = [50, 200, 380]
    runs = one_run_each([small(ON_A_LINE | changes | {"game.min_distance": distance}) for distance in distances])
    simulation = Simulation(runs).advance()
    for run, distance in enumerate(distances):
        place = (simulation.topics[run, :, 0] * 39).round() * 10
        gaps = (place[:, None] - place).abs()
        allowed = gaps >= gaps.amax(1, keepdim=True).clamp(max=distance)
        scenes = simulation.array("scenes")[run]
        expected = allowed * scenes.sum(1, keepdim=True) / allowed.sum(1, keepdim=True)
        assert scenes.sum() == 200_000
        assert ((scenes - expected).abs() <= 4.5 * expected.sqrt()).all()


def test_distractors_from_other_corners_let_a_guessing_game_succeed():
    changes = {"game.distractors": 3, "game.rule": "inhibition", "stimuli.noise": 0.05, "games": 5000}
    cs = gpusom.sweep(small(changes), {"game.min_distance": [None, 0, 0.5]}).summary["cs"]
    assert cs[0] == cs[1] < 0.9
    assert cs[2] > 0.99


@pytest.mark.slow
def test_engines_agree(on):
    changes = {"game.distractors": 2, "games": 40, "stimuli.topics": 10, "stimuli": "uniform", "map.steps": 20}
    start = Simulation(one_run_each([small(changes | {"game.min_distance": d}) for d in (None, 0.5, 1.2)])).snapshot()
    one = Simulation.restore(start, **on).advance()
    other = Simulation.restore(start, "cpu", "python").advance()
    assert torch.equal(one.lexicon.entries().cpu(), other.lexicon.entries())


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"game.min_distance": 50}, "no two are more than 1.73 apart"),
        (ON_A_LINE | {"game.min_distance": 400}, "no two are more than 390 apart"),
        ({"stimuli": np.random.default_rng(0).random((30, 2)), "game.min_distance": 0.1}, "stimuli.scale=none"),
        ({"stimuli.domains": ["size"], "game.min_distance": 0.1}, "stimuli.domains"),
    ],
)
def test_a_distance_without_meaning_is_refused(changes, message):
    with pytest.raises(GpusomError, match=message):
        Simulation(small(changes | {"game.distractors": 1}))
