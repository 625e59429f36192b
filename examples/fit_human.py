"""Fit agents to the odd-numbered half of the World Color Survey. This is the search behind `experiment=human`.

    python examples/fit_human.py SURVEY_FOLDER OUT_FOLDER

The even-numbered languages are never looked at.
"""

import sys

import gpusom

MEASURES = ["agreement", "terms", "complexity", "shortfall"]
SPACE = {
    "game.rule": ["likelihood", "association", "inhibition", "minimal"],
    "game.likelihood": ["node", "pooled"],
    "game.success": ["best", "any"],
    "game.radius": [0, 1],
    "games": (3000, 100_000, "log"),
    "stimuli.space": ["lab", "oklab", "rgb"],
    "map.rows": (2, 6),
    "map.cols": (2, 4),
    "map.steps": (30, 1000, "log"),
    "map.sigma_start": (0.3, 3, "log"),
    "map.sigma_end": (0.1, 1, "log"),
    "map.rate_end": (0.05, 1, "log"),
}


def main(survey: str, out: str) -> None:
    people = gpusom.Yardstick(survey, "odd").measure()[MEASURES]
    # The middle 80%, and not 95%: a fit that is just inside the range of these languages may be outside that of others.
    low = people.quantile(0.1)
    high = people.quantile(0.9)

    def loss(trial: gpusom.Trial) -> float:
        """The distance to the nearest human language, plus a tenth of how many deviations the runs lie outside."""
        runs = trial.runs.rename(columns=lambda name: name.removeprefix("wcs_"))
        outside = (runs[MEASURES] - runs[MEASURES].clip(low, high, axis=1)).abs() / people.std()
        return (runs["distance"] + 0.1 * outside.sum(axis=1, skipna=False)).mean(skipna=False)

    experiment = {
        "stimuli": {"kind": "wcs", "path": survey, "topics": 330},
        "population.size": 25,
        "repetitions": 6,
        "measures.times": 1,
        "measures.final": [f"wcs_{name}" for name in (*MEASURES, "distance", "human_range")],
        "measures.wcs_languages": "odd",
    }
    found = gpusom.fit(experiment, SPACE, loss, trials=1500, round_size=50, finalists=20, out=out, progress=True)
    print(found)


if __name__ == "__main__":
    main(*sys.argv[1:])
