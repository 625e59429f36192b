"""Small experiments for each rule and kind of option. `pinned/` holds the tables that release 0.1.0 gave for them.

A table changes only when a release means to change results, and says so. `python tests/pinned_cases.py NAME` writes
one, for a new case.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import gpusom

FOLDER = Path(__file__).with_name("pinned")
EXAMPLE = str(Path(__file__).parents[1] / "examples/imitation.py")
SHORT, LONG = 100, 1000  # games
BASE = {
    "population.size": 9,
    "repetitions": 2,
    "map": {"rows": 4, "cols": 3, "steps": 150, "sigma_start": 2, "epochs": 4},
    "stimuli.topics": 24,
    "channels.word_width": 8,
    "measures.times": 4,
}
READINGS = [
    {"game.likelihood": "pooled"},
    {"game.ties": "oldest"},
    {"game.unknown": "lexicon"},
    {"game.credit": "source"},
    {"game.likelihood": "pooled", "game.credit": "source"},
    {"game.success": "any"},
    {"game.radius": 0},
    {"game.radius": 2},
]
SOCIETIES = [
    {"population.network": "ring"},
    {"population.network": "lattice"},
    {"population.network": "communities", "population.mixing": 0.2, "population.contact": 50},
    {"game.distractors": 2},
    {"game.perception_noise": 0.3},
    {"game.transmission_noise": 0.1},
]
GIVEN_WORDS = [{"population.languages": 2}, {"population.committed": 0.2}]
SCORES = [{"game.first_score": 2, "game.top_score": 7, "game.gain": 3, "game.loss": 1, "game.inhibition": 1}]
CHANNELS = [
    {"channels.tailor": True},
    {"channels.allow": False},
    {"channels.autonomy": 1},
    {"channels.autonomy": 0.25, "channels.sigma": 1.5},
    {"population.laymen": 0.5, "population.lay_side": 2},
]
EVERYTHING = [{}, *READINGS, *SOCIETIES, *GIVEN_WORDS]
ONE_OBJECT = {"game.rule": "minimal", "stimuli.topics": 1, "map.rows": 1, "map.cols": 1, "map.steps": 0}
TABLE = np.sin(np.arange(600.0).reshape(120, 5) ** 1.5).round(3)

# For each case: what all of its points share, and what each has of its own.
CASES = {
    "paper": ({}, [{}]),
    "readings": ({}, READINGS),
    "societies": ({}, SOCIETIES + GIVEN_WORDS),
    "posterior": ({"game.rule": "posterior"}, EVERYTHING),
    "association": ({"game.rule": "association"}, EVERYTHING + SCORES),
    "inhibition": ({"game.rule": "inhibition"}, EVERYTHING + SCORES),
    "minimal": ({"game.rule": "minimal"}, [*EVERYTHING, {"game.beta": 0.4}]),
    "learning": ({"game.rule": "learning"}, [{}, *CHANNELS, *SOCIETIES]),
    "own_rule": ({"game.rule": EXAMPLE}, [{}, {"game.own.openness": 0.5}, *SOCIETIES]),
    "consensus": (ONE_OBJECT, [{"game.stop_at_consensus": True}, {"population.network": "ring"}]),
    "turnover": ({"population.turnover": 70}, [{}, {"game.unknown": "lexicon"}]),
    "crowd": ({"population.size": 60, "repetitions": 1}, [{}]),
    "maps": (
        {},
        [
            {"map.kind": "gtm", "map.steps": 600},
            {"map.training": "batch"},
            {"map.training": "batch", "map.neighbourhood": "bubble", "map.sigma_start": 1.5},
            {"map.start": "pca"},
            {"map.start": "sample", "map.sigma_decay": "geometric", "map.rate_decay": "inverse"},
            {"map.neighbourhood": "bubble"},
            {"population.maps": "shared"},
            {"population.laymen": 0.5, "population.lay_side": 2},
        ],
    ),
    "torus": ({"map.torus": True, "map.topology": "rect", "map.cols": 4, "game.radius": 1.5}, [{}]),
    "stimuli": (
        {},
        [{"stimuli.kind": "uniform"}, {"stimuli.noise": 0.4, "stimuli.clip": False}, {"stimuli.space": "lab"}],
    ),
    "colour_blind": ({"stimuli.colour_blind": 0.3}, [{}]),
    "domains": ({"stimuli.domains": ["size"]}, [{}]),
    "table": ({"stimuli": TABLE}, [{}]),
    "interval": ({"task": "interval"}, [{}]),
    "learners": ({"task": "learners", "lesson.terms": 3}, [{}]),
}


def table_of(case, games, **execution):
    """A row for each run, with its final measures and its point's mean CS at each time."""
    shared, points = CASES[case]
    base = gpusom.Experiment().replace(BASE).replace(shared).replace({"games": games, **execution})
    result = gpusom.sweep(base, [{key: [value] for key, value in point.items()} for point in points])
    assert not result.failures, result.failures
    table = result.runs[["point", "repetition", *result.measures]]
    if "cs" in result.curves:
        curves = result.curves.pivot(index="point", columns="game", values="cs")
        table = table.join(curves.set_axis([f"cs_{k}" for k in range(curves.shape[1])], axis=1), on="point")
    return table.astype(float)


def pinned(case, games):
    table = pd.read_csv(FOLDER / f"{case}.csv")
    return table[table.pop("games") == games].reset_index(drop=True).astype(float)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        tables = [table_of(name, games, device="cpu").assign(games=games) for games in (SHORT, LONG)]
        pd.concat(tables).to_csv(FOLDER / f"{name}.csv", index=False, float_format="%.12g")
