"""Naming systems as channels, after Zaslavsky, Kemp, Regier and Tishby (2018). An encoder is p(word | chip)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import softmax

BETAS = 1 + np.concatenate([np.geomspace(50, 0.6, 8), np.geomspace(0.5, 0.03, 32)])  # the trade-offs along the bound


def p_log_p(p: np.ndarray) -> np.ndarray:
    """0 at 0."""
    return p * np.log(np.maximum(p, 1e-300))


def information(joint: np.ndarray) -> float:
    """In bits, between the two axes."""
    rows = joint.sum(1)
    columns = joint.sum(0)
    return float(p_log_p(joint).sum() - p_log_p(rows).sum() - p_log_p(columns).sum()) / np.log(2)


@dataclass(frozen=True, eq=False)
class Bottleneck:
    lab: np.ndarray  # [chip, 3]
    prior: np.ndarray  # [chip]

    @cached_property
    def meanings(self) -> np.ndarray:
        """[chip, chip]: what a speaker who sees a chip has in mind."""
        return softmax(((self.lab[:, None] - self.lab) ** 2).sum(2) / -128, 1).clip(min=1e-100)  # not denormal

    def complexity(self, encoder: np.ndarray) -> float:
        """I(M;W)"""
        return information(self.prior[:, None] * encoder)

    def accuracy(self, encoder: np.ndarray) -> float:
        """I(W;U)"""
        return information((self.prior[:, None] * encoder).T @ self.meanings)

    @cached_property
    def bound(self) -> np.ndarray:
        """[point, 2]: the highest accuracy found for each complexity, by annealing from a word for each chip."""
        encoder = np.eye(len(self.prior))
        points = [(0.0, 0.0)]
        points.append((self.complexity(encoder), self.accuracy(encoder)))
        for beta in BETAS:
            before = -np.inf
            for _ in range(500):
                joint = self.prior[:, None] * encoder
                decoder = joint.T @ self.meanings / joint.sum(0)[:, None] + 1e-200  # [word, chip]
                merit = np.log(joint.sum(0)) + beta * self.meanings @ np.log(decoder).T
                top = merit.max(1, keepdims=True)
                encoder = np.exp((merit - top).clip(min=-60))
                totals = encoder.sum(1, keepdims=True)
                encoder /= totals
                if (gain := self.prior @ (top + np.log(totals))[:, 0]) - before < 2e-5:  # the objective, in nats
                    break
                before = gain
            encoder = _merged(encoder, decoder, self.prior)
            points.append((self.complexity(encoder), self.accuracy(encoder)))
        complexity, accuracy = np.array(sorted(points)).T
        return np.stack([complexity, np.maximum.accumulate(accuracy)], 1)

    def shortfall(self, complexity: float, accuracy: float) -> float:
        """How many bits of accuracy lie between a system and the bound at its complexity."""
        return float(np.interp(complexity, *self.bound.T)) - accuracy


def _merged(encoder: np.ndarray, decoder: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Words that mean the same become one, and unused ones go, which makes the later steps cheap."""
    roots = np.sqrt(decoder)
    twin = (roots @ roots.T > 1 - 1e-3).argmax(1)
    encoder = encoder @ (twin[:, None] == np.unique(twin))
    return encoder[:, prior @ encoder > 1e-9]
