"""Try to overturn `experiment=human`, with a fitted null model, other measures and neighbouring settings.

python examples/check_human.py SURVEY_FOLDER STUDY_OUT_FOLDER
"""

import itertools
import sys

import numpy as np
import pandas as pd
from scipy.cluster.vq import kmeans, vq

import gpusom
from gpusom.stimuli.wcs.yardstick import encoder_of, languages_in

SHOWN = ["distance", "human_range"]
RUNS = 110
SPEAKERS = 25


def blurred_clusters(yardstick: gpusom.Yardstick, terms: int, blur: float, runs: int, seed: int) -> pd.DataFrame:
    """No game: all share k-means centres and their names, and see each chip with Gaussian noise of `blur` in CIELAB."""
    random = np.random.default_rng(seed)
    lab = yardstick.bottleneck.lab
    rows = []
    for _ in range(runs):
        centres = kmeans(lab, terms, iter=1, seed=random)[0]
        answers = [vq(random.normal(lab, blur), centres)[0] for _ in range(SPEAKERS)]
        counts = np.eye(len(centres), dtype=int)[answers].sum(axis=0)
        rows.append(yardstick.of_counts(counts, controls=False))
    return pd.DataFrame(rows)


def fitted_null(odd: gpusom.Yardstick, even: gpusom.Yardstick) -> None:
    def loss(settings: tuple[int, float]) -> float:
        means = blurred_clusters(odd, *settings, runs=10, seed=0).mean()
        return means["distance"] + 0.15 * (1 - means["human_range"])

    terms, blur = min(itertools.product(range(4, 15, 2), range(8, 25, 2)), key=loss)
    judged = blurred_clusters(even, terms, blur, RUNS, seed=1)
    print(f"Blurred clusters, {terms} terms, noise {blur}:", judged[SHOWN].mean().round(3).to_dict())


def variety(name: str, languages: list[np.ndarray], even: gpusom.Yardstick) -> None:
    """The distance the other way round, from each held-out language to the nearest of these, and their spread."""
    coverage = np.min([even.distances(encoder_of(counts)) for counts in languages], axis=0).mean()
    measures = pd.DataFrame([even.of_counts(counts, controls=False) for counts in languages])
    spread = measures[["agreement", "terms", "complexity"]].agg(["mean", "std"]).round(2)
    print(f"{name}: coverage {coverage:.3f}, {measures['nearest_language'].nunique()} nearest languages\n{spread}")


def neighbours(fitted: gpusom.Experiment) -> None:
    changes = [{"games": round(fitted.games * factor)} for factor in (0.5, 0.8, 1.25, 2)]
    changes += [{"map.steps": 10_000}, {"stimuli.space": "oklab"}, {"seed": 2}]
    for change in changes:
        means = gpusom.run(fitted.replace(change)).summary.iloc[0]
        print(change, {name: round(float(means[f"wcs_{name}"]), 3) for name in SHOWN})


def main(survey: str, study: str) -> None:
    odd = gpusom.Yardstick(survey, "odd")
    even = gpusom.Yardstick(survey, "even")
    fitted_null(odd, even)
    variety("People", list(odd.human.values()), even)
    for point in gpusom.load(study).plan.points[:2]:
        brief = {"out": None, "repetitions": RUNS, "measures.final": [f"wcs_{name}" for name in SHOWN]}
        fitted = point.replace(brief)
        answers = gpusom.Simulation(fitted.replace({"repetitions": len(odd.human)})).advance().take_survey(survey)
        variety(point.game.rule, list(languages_in(answers).values()), even)
        neighbours(fitted)


if __name__ == "__main__":
    main(*sys.argv[1:])
