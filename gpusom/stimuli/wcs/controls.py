"""Null models: naming systems that no game has shaped. Each is a table of counts, [chip, term]."""

import numpy as np
import pandas as pd
from scipy.special import softmax

SPEAKERS = 25  # as in most of the survey's languages


def rotated(counts: np.ndarray, chips: pd.DataFrame, hues: int) -> np.ndarray:
    """Each chip takes the answers of the one so many hues further on. Greys stay."""
    row = chips["row"].to_numpy()
    col = chips["col"].to_numpy()
    chart = np.zeros((10, 41), int)
    chart[row, col] = np.arange(len(chips))
    return counts[chart[row, np.where(col > 0, (col - 1 + hues) % 40 + 1, 0)]]


def kmeans_clusters(lab: np.ndarray, terms: int) -> np.ndarray:
    """All speakers name a chip by its cluster."""
    from scipy.cluster.vq import kmeans, vq  # slow to import

    centres = kmeans(lab, terms, iter=10, seed=0)[0]
    return SPEAKERS * np.eye(len(centres), dtype=int)[vq(lab, centres)[0]]


def private_categories(lab: np.ndarray, terms: int, random: np.random.Generator) -> np.ndarray:
    """Each speaker names a chip by the nearest of its own random prototypes, in words that nobody else has."""
    nearest = [_distances_to_random_chips(lab, terms, random).argmin(1) for _ in range(SPEAKERS)]
    return np.concatenate([np.eye(terms, dtype=int)[category] for category in nearest], 1)


def soft_prototypes(
    lab: np.ndarray, terms: int, agreement: float, answers: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """All share random prototypes, and name a chip by one drawn in proportion to exp(-sharpness * distance²).

    The sharpness gives the agreement that is asked for, or as near as can be. `answers` is how many each chip gets.
    """
    distances = _distances_to_random_chips(lab, terms, random)
    # Bisection, as agreement rises with sharpness, from 1 / terms to 1.
    low = 1e-7
    high = 1e2
    for _ in range(16):
        sharpness = np.sqrt(low * high)
        chances = softmax(-sharpness * distances, 1)
        if (chances**2).sum(1).mean() < agreement:
            low = sharpness
        else:
            high = sharpness
    return random.multinomial(answers, chances)


def _distances_to_random_chips(lab: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """[chip, prototype], squared"""
    prototypes = lab[random.choice(len(lab), count, replace=False)]
    return ((lab[:, None] - prototypes) ** 2).sum(2)
