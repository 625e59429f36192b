"""Fit agents to the odd-numbered half of the World Color Survey. This is the search behind `experiment=human`.

    python examples/fit_human.py SURVEY_FOLDER OUT_FOLDER [TRIALS]

The even-numbered languages are never looked at.
"""

import sys
from pathlib import Path

import gpusom

MEASURES = ["agreement", "terms", "complexity", "shortfall"]
MAPS = {
    "map.rows": (6, 10),
    "map.cols": (3, 6),
    "map.start": ["random", "pca"],
    "map.steps": (40, 600, "log"),
    "map.sigma_start": (0.3, 2, "log"),
    "map.sigma_end": (0.1, 1.5, "log"),
    "map.rate_end": (0.01, 0.2, "log"),
}
# For each rule: its fixed settings, and its part of the space.
RULES = {
    "association": (
        {"game.radius": 0, "game.first_score": 9, "game.loss": 2},
        {"games": (20_000, 80_000, "log"), "game.distractors": (1, 3), "game.top_score": (10, 40, "log")},
    ),
    "memory": ({}, {"games": (3000, 20_000, "log"), "game.memory": (6, 24, "log")}),
}


def main(survey: str, out: str, trials: str = "600") -> None:
    people = gpusom.Yardstick(survey, "odd").measure()[MEASURES]
    # The middle 90%, and not 95%: a fit that is just inside the range of these languages may be outside that of others.
    low = people.quantile(0.05).to_numpy()
    high = people.quantile(0.95).to_numpy()
    deviation = people.std().to_numpy()

    def loss(trial: gpusom.Trial) -> float:
        """The distance to the nearest human language, plus 0.15 for each deviation that a run lies outside."""
        values = trial.runs[[f"wcs_{name}" for name in MEASURES]].to_numpy()
        outside = abs(values - values.clip(low, high)) / deviation
        return (trial.runs["wcs_distance"].to_numpy() + 0.15 * outside.sum(axis=1)).mean()

    common = {
        "stimuli": {"kind": "wcs", "path": survey, "topics": 330},
        "population.size": 25,
        "repetitions": 8,
        "measures.times": 1,
        "measures.final": [f"wcs_{name}" for name in (*MEASURES, "distance", "human_range")],
        "measures.wcs_languages": "odd",
    }
    for rule, (fixed, space) in RULES.items():
        experiment = common | fixed | {"game.rule": rule}
        found = gpusom.fit(experiment, MAPS | space, loss, trials=int(trials), finalists=12, out=Path(out, rule))
        print(f"{rule}\n{found}")


if __name__ == "__main__":
    main(*sys.argv[1:])
