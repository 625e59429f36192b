"""Each setting in turn: two points that differ only in it give the same in one sweep as each does alone.

They play under `engine=python`, so that no game is compiled. Batches and map sets are formed as for any other engine.
"""

from contextlib import chdir, contextmanager
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from support import public_data

import gpusom
from gpusom import Experiment, Simulation
from gpusom.settings import keys
from gpusom.settings.experiment import EXECUTION
from gpusom.settings.plan import Plan
from gpusom.settings.tags import Scope
from gpusom.simulation.validation import own_shaping
from gpusom.sweeps.order import Order

BASE = {
    "engine": "python",
    "device": "cpu",
    "repetitions": 1,
    "games": 40,
    "population.size": 4,
    "stimuli.topics": 12,
    "map": {"rows": 4, "cols": 3, "steps": 12, "sigma_start": 1.5, "sigma_end": 0.5, "epochs": 2},
    "measures": {"times": 3, "final": ["agreement_within"]},
}
OWN_GAME = """
from gpusom.rules import FREE_DRAWS, Game, array, below, draw, own_array, own_setting, setting

SLOTS = own_setting("slots", 3)
NEEDED = own_setting("needed", 2)
VISITS = own_array("visits", int, SLOTS)


def play(world):
    visits = array(world, VISITS)
    slot = below(draw(world, FREE_DRAWS), len(visits))
    visits[slot] += 1
    return visits[slot] > setting(world, NEEDED)


game = Game(play)
"""
LEARNING = {"game.rule": "learning", "channels.word_width": 4, "games": 16}
TABLE = {"stimuli": "table", "stimuli.path": "table.csv"}
PICTURES = {"stimuli": "image", "stimuli.path": "pictures"}
OBJECTS = {key: spec.default for key, spec in Experiment.specs().items() if key.startswith(("map.", "stimuli."))}
OBJECTS |= {"game.kind": "objects", "game.objects": 3, "game.words": 3, "measures.final": ["links"]}
SURVEY = "the survey's folder"
TO_TARGET = {"stimuli": "wcs", "stimuli.path": SURVEY, "measures.wcs_target": 1}
TO_TARGET |= {"measures.final": ["wcs_target_distance", "wcs_people_distance"]}

# Settings under which others are read, and another value for each of those.
TRIALS = [
    ({}, {"task": "interval", "seed": 1, "repetitions": 2, "first_repetition": 1, "games": 30}),
    ({}, {"measures.times": 2, "measures.spacing": "log", "measures.curves": ["coherence"]}),
    ({}, {"measures.final": ["coherence"]}),
    ({}, {"population.size": 5, "population.network": "ring", "population.maps": "shared", "population.turnover": 15}),
    ({}, {"population.languages": 2, "population.committed": 0.25, "population.laymen": 0.5}),
    ({}, {"population.lexicon": "words.csv"}),
    ({"population.size": 6}, {"population.communities": 3}),
    ({"population.size": 6, "population.network": "small_world"}, {"population.degree": 2, "population.rewiring": 1}),
    (
        {"population.network": "communities", "population.mixing": 0.5},
        {"population.mixing": 0, "population.contact": 30},
    ),
    ({"population.network": "file", "population.edges": "line.csv"}, {"population.edges": "star.csv"}),
    ({"population.turnover": 9}, {"population.committed": 0.5}),
    ({"population.laymen": 0.5}, {"population.laymen": 0.25, "population.lay_side": 2}),
    ({"stimuli": "wcs", "stimuli.path": SURVEY, "population.wcs_language": 16}, {"population.wcs_language": 17}),
    (TO_TARGET, {"measures.wcs_target": "Buglere", "measures.wcs_languages": "even"}),
    ({}, {"stimuli.kind": "uniform", "stimuli.noise": 0.1, "stimuli.clip": False, "stimuli.topics": 9}),
    ({}, {"stimuli.kind": "size", "stimuli.space": "hsv", "stimuli.colour_blind": 0.5, "stimuli.domains": ["size"]}),
    ({"stimuli.colour_blind": 0.5}, {"stimuli.colour_blind": 0.25, "stimuli.deficiency": "tritanopia"}),
    (PICTURES, {"stimuli.path": "pictures/0.png", "stimuli.holdout": 0.01, "stimuli.split": "agent"}),
    (PICTURES | {"stimuli.split": "community", "population.size": 6}, {"population.communities": 3}),
    (TABLE, {"stimuli.path": "narrow.csv", "stimuli.columns": ["x", "y"], "stimuli.label": "kind"}),
    (TABLE, {"stimuli.frequency": "kind", "stimuli.scale": "none"}),
    ({}, {"map.kind": "gtm", "map.rows": 2, "map.cols": 4, "map.topology": "rect", "map.torus": True}),
    ({}, {"map.start": "pca", "map.training": "batch", "map.neighbourhood": "bubble", "map.steps": 9}),
    ({}, {"map.sigma_start": 1, "map.sigma_end": 1, "map.sigma_decay": "inverse"}),
    ({}, {"map.rate_start": 0.2, "map.rate_end": 0.2, "map.rate_decay": "linear"}),
    ({"map.kind": "gtm"}, {"map.epochs": 1, "map.basis": 2, "map.basis_width": 1, "map.penalty": 1}),
    ({"games": 120}, {"game.likelihood": "pooled", "game.ties": "oldest", "game.unknown": "lexicon"}),
    ({}, {"game.rule": "minimal", "game.success": "any", "game.radius": 0}),
    ({}, {"game.distractors": 2, "game.perception_noise": 0.5, "game.transmission_noise": 0.5}),
    ({"game.rule": "inhibition"}, {"game.first_score": 3, "game.top_score": 5, "game.gain": 2, "game.loss": 1}),
    ({"game.rule": "inhibition"}, {"game.inhibition": 1}),
    ({"game.likelihood": "pooled", "games": 120}, {"game.credit": "source"}),
    ({"game.rule": "minimal"}, {"game.beta": 0.2}),
    ({"game.rule": "remembering.py", "games": 120}, {"game.memory": 1}),
    (OBJECTS, {"game.objects": 4, "game.words": 4, "game.topic_choice": "laps"}),
    ({"game.distractors": 2, "games": 120}, {"game.min_distance": 1.2}),
    ({}, {"measures.window": 7, "population.generations": 2}),
    ({"population.generations": 2}, {"population.bottleneck": 3, "population.communication": "founders"}),
    ({"population.languages": 1, "stimuli.topics": 1}, {"game.stop_at_consensus": True}),
    ({"measures.final": []}, {"game.kind": "own.py"}),
    ({"measures.final": [], "game.kind": "own.py"}, {"game.own.slots": 7, "game.own.needed": 5}),
    (LEARNING, {"channels.context": 0.1, "channels.expression": 3, "channels.identity": 3, "channels.autonomy": 0}),
    (LEARNING, {"channels.word_width": 8, "channels.rate": 0.5, "channels.sigma": 2}),
    (LEARNING | {"channels.identity": 3, "games": 30}, {"channels.tailor": True, "channels.allow": False}),
    (LEARNING | {"channels.identity": 3, "games": 30}, {"channels.agent_width": 2}),
    ({"task": "learners"}, {"lesson.learner": "dowman", "lesson.terms": 3, "lesson.examples": 4, "lesson.errors": 0.5}),
]
CHANGE_NO_RUN = {
    "save_state",
    "measures.per_run",
    "map.order",  # it is for maps that are fitted to stored data
    "stimuli.missing",  # a table with a missing value is refused under the other choice
    *EXECUTION,
}
CASES = [(trial, key) for trial, (_, changes) in enumerate(TRIALS) for key in changes]
SPECS = Experiment.specs()


@pytest.fixture(scope="module", autouse=True)
def files(tmp_path_factory):
    random = np.random.default_rng(0)
    with chdir(folder := tmp_path_factory.mktemp("inputs")):
        (folder / "own.py").write_text(OWN_GAME)
        (folder / "remembering.py").write_text("from gpusom.games.rules.memory import rule")
        (folder / "words.csv").write_text("agent,word,colour\n0,red,#ff0000\n")
        (folder / "line.csv").write_text("0,1\n1,2\n2,3\n")
        (folder / "star.csv").write_text("0,1\n0,2\n0,3\n")
        table = pd.DataFrame(random.random((40, 3)) * [1, 5, 9], columns=["x", "y", "z"])
        table.assign(kind=random.integers(1, 4, 40)).to_csv("table.csv", index=False)
        table[["x", "y"]].to_csv("narrow.csv", index=False)
        (folder / "pictures").mkdir()
        for number in range(3):
            Image.fromarray(random.integers(0, 256, (8, 8, 3), np.uint8)).save(f"pictures/{number}.png")
        yield


def points_of(trial, key):
    context, changes = TRIALS[trial]
    context = {name: public_data("wcs") if value == SURVEY else value for name, value in context.items()}
    first = Experiment().replace(BASE).replace(context)
    return first, first.replace({key: changes[key]})


@cache
def alone(point):
    simulation = Simulation(point).advance()
    return list(outcomes_of(simulation))


def outcomes_of(simulation):
    """For each run, all that it comes to, as text so that NaNs are equal."""
    tensors = [simulation.weights, simulation.topics, simulation.categories]
    tensors += [*simulation.measure().values(), *simulation.curves.values()]
    entries = simulation.lexicon.as_stored()
    for run in range(len(simulation.runs)):
        yield str([*(tensor[run].tolist() for tensor in tensors), entries[entries[:, 0] == run, 1:].tolist()])


def together(points):
    """In the largest batches that a sweep forms. A sweep itself would part the points of one that fails."""
    order = Order(Plan(points), own_shaping(points))
    found = [[] for _ in points]
    for shape in order.shapes:
        simulation = Simulation(order.runs(shape)).advance()
        for point, outcome in zip(order.locate(shape)[0], outcomes_of(simulation), strict=True):
            found[point].append(outcome)
    return found


def setting_of(key):
    return key if key in SPECS else key.rpartition(".")[0]


def test_every_setting_is_tried():
    assert sorted({setting_of(key) for _, key in CASES} ^ CHANGE_NO_RUN) == sorted(SPECS)


@pytest.mark.slow
@pytest.mark.parametrize(("trial", "key"), CASES)
def test_a_point_among_others_is_as_it_is_alone(trial, key):
    points = points_of(trial, key)
    expected = list(map(alone, points))
    assert expected[0] != expected[1], "the setting is not read in this trial"
    assert together(points) == expected


@contextmanager
def understated(name):
    """The setting's widest tag, one scope too narrow."""
    spec = SPECS[name]
    widest = max(tag.scope for tag in spec.affects)
    tags = tuple(replace(tag, scope=Scope(widest - 1)) if tag.scope == widest else tag for tag in spec.affects)
    SPECS[name] = replace(spec, affects=tags)
    keys._readers.cache_clear()
    try:
        yield
    finally:
        SPECS[name] = spec
        keys._readers.cache_clear()


def is_noticed(name, points):
    expected = list(map(alone, points))
    with understated(name):
        try:
            return together(points) != expected
        except (gpusom.GpusomError, RuntimeError, IndexError):  # tensors of two shapes
            return True


SHARING = [name for name, spec in SPECS.items() if any(tag.scope > Scope.RUN for tag in spec.affects)]


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in SHARING if name not in CHANGE_NO_RUN])
def test_a_wrong_tag_is_noticed(name):
    assert any(is_noticed(name, points_of(trial, key)) for trial, key in CASES if key == name)


def test_points_that_differ_only_in_their_games_share_a_batch_and_their_maps():
    changes = [{}, {"game.radius": 2}, {"population.network": "ring"}, {"population.lay_side": 2}, {"seed": 1}]
    order = Order(Plan([Experiment().replace(BASE).replace(each) for each in changes]))
    assert order.shapes == [range(5)]
    assert Simulation(order.runs(range(5))).games.concepts.map_set.tolist() == [0, 0, 0, 0, 1]


@pytest.mark.parametrize("saved", [[True, False], [False, True]])
def test_a_point_keeps_its_state_whatever_its_neighbours_do(tmp_path, saved):
    result = gpusom.sweep(Experiment().replace(BASE), {"save_state": saved}, out=tmp_path)
    assert result.simulation(saved.index(True)).played == BASE["games"]
    with pytest.raises(gpusom.GpusomError, match="no saved state"):
        result.simulation(saved.index(False))
