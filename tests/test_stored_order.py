"""A sweep that release 0.1.0 left unfinished names its parts by their places in the order of runs, which must stay."""

import random
from contextlib import suppress

import pytest

from gpusom import Experiment, GpusomError
from gpusom.settings.plan import Plan
from gpusom.sweeps.order import Order

CHANGES = [
    *({"stimuli": kind, "stimuli.path": path} for kind, path in [("image", "a"), ("table", "b"), ("wcs", "c")]),
    *({"stimuli.kind": kind} for kind in ("uniform", "size")),
    *({"stimuli.colour_blind": share} for share in (0.2, 0.21, 0.5)),
    *({"population.laymen": share} for share in (0.2, 0.21, 0.5)),
    *({"population.committed": share} for share in (0.2, 0.21, 0.5)),
    *({"stimuli": "image", "stimuli.path": "a", "stimuli.split": split} for split in ("agent", "community")),
    *({"game.rule": rule} for rule in ("minimal", "learning")),
    *({key: 4} for key in Experiment.specs() if key.startswith(("map.", "channels."))),
    *({key: 4} for key in ("seed", "repetitions", "first_repetition", "games")),
    *({f"population.{name}": 4} for name in ("size", "communities", "turnover", "lay_side", "languages", "degree")),
    *({f"stimuli.{name}": "d"} for name in ("path", "columns", "label", "frequency")),
    {"channels.agent_width": 16},
    {"population.maps": "shared"},
    {"population.network": "ring"},
    {"stimuli.domains": ["size"]},
    {"stimuli.topics": 4},
    {"stimuli.noise": 0.1},
    {"stimuli.scale": "none"},
    {"map.kind": "gtm"},
    {"map.topology": "rect"},
    {"map.torus": True},
    {"measures.times": 4},
    {"game.radius": 2},
    {"lesson.terms": 4},
    {"task": "interval"},
    {"save_state": True},
]


def first_shape(point):
    stimuli = point.stimuli
    lattice = point.map.rows, point.map.cols, point.map.topology, point.map.torus
    widths = point.game.rule == "learning" and (point.channels.word_width, point.agent_width)
    data = stimuli.kind in ("table", "wcs") and (stimuli.path, stimuli.columns, stimuli.label, stimuli.frequency)
    sight = stimuli.domains, stimuli.colour_blind > 0, stimuli.kind == "size", data
    sizes = point.population.size, lattice, stimuli.topics, widths, sight
    return point.task, sizes, point.games, point.measures, point.game.rule, point.population.turnover


def first_block(point):
    population = point.population
    training = point.map, population.maps, point.stimuli.split == "community" and population.communities
    density = population.lay and (population.lay, population.lay_side)
    replaced = population.turnover and population.free
    return point.seed, point.stimuli, training, density, replaced, point.first_repetition, point.repetitions


def first_order(points):
    """The point of each run, shape by shape."""
    shapes = {}
    for number, point in enumerate(points):
        shapes.setdefault(first_shape(point), {}).setdefault(first_block(point), []).append(number)
    return [
        [k for block in blocks.values() for k in block * points[block[0]].repetitions] for blocks in shapes.values()
    ]


def changed(point, changes):
    for change in changes:
        with suppress(GpusomError):
            point = point.replace(change)
    return point


@pytest.mark.parametrize("context", [[], *([change] for change in CHANGES)], ids=str)
def test_runs_are_in_the_first_releases_order(context):
    draws = random.Random(0)
    base = changed(Experiment(repetitions=2), context)
    points = [changed(base, draws.sample(CHANGES, 2)) for _ in range(60)] + [changed(base, [one]) for one in CHANGES]
    order = Order(Plan([Experiment(), *points]))
    assert [order.locate(shape)[0].tolist() for shape in order.shapes] == first_order(order.plan.points)
