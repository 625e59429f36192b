"""Measure naming systems, human or simulated, and find the human language nearest to each."""

from collections.abc import Hashable
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from gpusom.errors import GpusomError
from gpusom.files import Place
from gpusom.wcs import CONTROLS, MEASURES
from gpusom.wcs.archive import CHIPS, LAB, read_chips, read_prior, read_wcs, survey_stamp
from gpusom.wcs.bottleneck import Bottleneck, information, p_log_p

ROTATIONS = range(5, 40, 5)  # columns of the chart, for the control


def counts_of(chip: np.ndarray, term: np.ndarray) -> np.ndarray:
    """[chip, term] from answers, with chips counted from 0."""
    terms, which = np.unique(term, return_inverse=True)
    return np.bincount(chip * len(terms) + which, minlength=CHIPS * len(terms)).reshape(CHIPS, -1)


def encoder_of(counts: np.ndarray) -> np.ndarray:
    """A chip with no answers takes the language's overall frequencies."""
    counts = np.where(counts.any(1, keepdims=True), counts, counts.sum(0))
    return counts / counts.sum(1, keepdims=True)


def languages_in(answers: pd.DataFrame) -> dict[int, np.ndarray]:
    """The counts of each language in a table like that of `read_wcs`."""
    if not {"language", "chip", "term"} <= set(answers) or not answers["chip"].between(1, CHIPS).all():
        raise GpusomError(f"answers need the columns language, chip and term, with chips from 1 to {CHIPS}")
    answers = answers.dropna(subset="term")
    chip, term = answers["chip"].to_numpy() - 1, pd.factorize(answers["term"], sort=True)[0]
    return {
        language: counts_of(chip[rows], term[rows]) for language, rows in answers.groupby("language").indices.items()
    }  # type: ignore[misc]


class Yardstick:
    """The survey in a folder, as `read_wcs` and `read_chips` find it."""

    def __init__(self, path: Place) -> None:
        self.path, self.chips = path, read_chips(path)
        self.bottleneck = Bottleneck(self.chips[LAB].to_numpy(), read_prior(path))
        self._clusterings: dict[int, tuple[float, float]] = {}

    @cached_property
    def human(self) -> dict[int, np.ndarray]:
        return languages_in(read_wcs(self.path))

    def measure(self, answers: pd.DataFrame | None = None, controls: bool = False) -> pd.DataFrame:
        """A row for each language in the answers. By default, the survey's own, each against the others."""
        languages = self.human if answers is None else languages_in(answers)
        rows = {k: self.of_counts(counts, controls, k if answers is None else None) for k, counts in languages.items()}
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("language").reset_index()

    def of_counts(self, counts: np.ndarray, controls: bool, itself: int | None = None) -> dict[str, float]:
        if not counts.any():
            return dict.fromkeys(MEASURES + CONTROLS * controls, np.nan)
        encoder, answers = encoder_of(counts), counts.sum(1)
        agreement = ((counts * (counts - 1)).sum(1)[answers > 1] / (answers * (answers - 1))[answers > 1]).mean()
        terms = len(np.unique(counts[answers > 0].argmax(1)))
        plane = self.bottleneck.complexity(encoder), self.bottleneck.accuracy(encoder)
        values = [agreement, terms, *plane, self.bottleneck.shortfall(*plane), *self.nearest(encoder, itself)]
        if controls:
            values += list(np.mean([self._control(encoder[self._rotated(by)], itself) for by in ROTATIONS], 0))
            values += self._clustering(terms)
        return dict(zip(MEASURES + CONTROLS, values, strict=False))

    def nearest(self, encoder: np.ndarray, itself: int | None = None) -> tuple[int, float]:
        """The human language at the least gNID, 1 - I(W;V) / max(I(W;W'), I(V;V')), and that distance."""
        numbers, side_by_side, starts, own = self._humans
        weighted = csr_array((self.bottleneck.prior[:, None] * encoder).T)  # most words are for few chips
        words, terms = p_log_p(weighted.sum(1)).sum(), p_log_p(weighted.sum(0) @ side_by_side)
        joint = sum(p_log_p(weighted[k : k + 64] @ side_by_side).sum(0) for k in range(0, encoder.shape[1], 64))
        shared = (np.add.reduceat(joint - terms, starts) - words) / np.log(2)
        with_itself = (p_log_p((weighted @ csr_array(encoder)).data).sum() - 2 * words) / np.log(2)
        distance = np.where(numbers == itself, np.inf, 1 - shared / np.maximum(own, with_itself))
        return int(numbers[distance.argmin()]), float(distance.min())

    @cached_property
    def _humans(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        encoders = [encoder_of(counts) for counts in self.human.values()]
        starts = np.cumsum([0, *(encoder.shape[1] for encoder in encoders[:-1])])
        own = [information((self.bottleneck.prior[:, None] * encoder).T @ encoder) for encoder in encoders]
        return np.array(list(self.human)), np.concatenate(encoders, 1), starts, np.array(own)

    def _control(self, encoder: np.ndarray, itself: int | None) -> tuple[float, float]:
        plane = self.bottleneck.complexity(encoder), self.bottleneck.accuracy(encoder)
        return self.bottleneck.shortfall(*plane), self.nearest(encoder, itself)[1]

    def _rotated(self, by: int) -> np.ndarray:
        """[chip]: the one so many hues further on. Greys stay."""
        row, col = self.chips["row"].to_numpy(), self.chips["col"].to_numpy()
        chart = np.zeros((10, 41), int)
        chart[row, col] = np.arange(CHIPS)
        return chart[row, np.where(col > 0, (col - 1 + by) % 40 + 1, 0)]

    def _clustering(self, terms: int) -> tuple[float, float]:
        from scipy.cluster.vq import kmeans, vq  # slow to import

        if terms not in self._clusterings:
            centres = kmeans(self.bottleneck.lab, terms, iter=10, seed=0)[0]
            self._clusterings[terms] = self._control(np.eye(len(centres))[vq(self.bottleneck.lab, centres)[0]], None)
        return self._clusterings[terms]


def yardstick_at(path: str) -> Yardstick:
    """The same one while the files stay as they are, since the bound takes a second to find."""
    return _yardstick(path, survey_stamp(path))


@lru_cache(maxsize=2)
def _yardstick(path: str, stamp: Hashable) -> Yardstick:
    return Yardstick(path)
