"""Measure naming systems, human or simulated, and find the human language nearest to each."""

from collections.abc import Hashable, Iterable
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from gpusom.errors import GpusomError
from gpusom.io.files import AnyPath
from gpusom.settings.fields import Spec
from gpusom.stimuli.wcs import CONTROL_MEASURES, CONTROLS, MEASURES
from gpusom.stimuli.wcs.archive import CHIPS, LAB, read_chips, read_prior, read_wcs, survey_stamp
from gpusom.stimuli.wcs.bottleneck import Bottleneck, information, p_log_p
from gpusom.stimuli.wcs.controls import kmeans_clusters, private_categories, rotated, soft_prototypes

ROTATIONS = range(5, 40, 5)  # columns of the chart, for the control
DRAWS = 5  # of each random control
RANGED = ["agreement", "terms", "complexity", "shortfall", "distance"]  # the measures of the human range


def counts_of(chip: np.ndarray, term: np.ndarray) -> np.ndarray:
    """[chip, term] from answers, with chips counted from 0."""
    terms, which = np.unique(term, return_inverse=True)
    return np.bincount(chip * len(terms) + which, minlength=CHIPS * len(terms)).reshape(CHIPS, -1)


def encoder_of(counts: np.ndarray) -> np.ndarray:
    """A chip with no answers takes the language's overall frequencies."""
    counts = np.where(counts.any(1, keepdims=True), counts, counts.sum(0))
    return counts / counts.sum(1, keepdims=True)


def agreement_of(counts: np.ndarray) -> float:
    """The chance that two different answers for a chip are the same, over the chips that have two."""
    answers = counts.sum(1)
    paired = answers > 1
    if not paired.any():
        return np.nan
    return float(((counts * (counts - 1)).sum(1)[paired] / (answers * (answers - 1))[paired]).mean())


def terms_of(counts: np.ndarray) -> int:
    """How many terms are the commonest answer for some chip."""
    return len(np.unique(counts[counts.any(1)].argmax(1)))


def languages_in(answers: pd.DataFrame) -> dict[int, np.ndarray]:
    """The counts of each language in a table like that of `read_wcs`."""
    if not {"language", "chip", "term"} <= set(answers) or not answers["chip"].between(1, CHIPS).all():
        raise GpusomError(f"answers need the columns language, chip and term, with chips from 1 to {CHIPS}")
    answers = answers.dropna(subset="term")
    chip = answers["chip"].to_numpy() - 1
    term = pd.factorize(answers["term"], sort=True)[0]
    return {
        language: counts_of(chip[rows], term[rows]) for language, rows in answers.groupby("language").indices.items()
    }  # type: ignore[misc]


class Yardstick:
    """The survey in a folder, as `read_wcs` and `read_chips` find it.

    With `languages="odd"` or `"even"`, the human range and the nearest language come only from the half of the survey
    that has such numbers.
    """

    def __init__(self, path: AnyPath, languages: str = "all") -> None:
        self.path = path
        self.languages = Spec(str, "all", "", choices=("all", "odd", "even")).check("languages", languages)
        self.chips = read_chips(path)
        self.bottleneck = Bottleneck(self.chips[LAB].to_numpy(), read_prior(path))
        self._controls_by_terms: dict[int, dict[str, float]] = {}

    @cached_property
    def survey(self) -> dict[int, np.ndarray]:
        """The counts [chip, term] of every language, by its number."""
        return languages_in(read_wcs(self.path))

    @cached_property
    def human(self) -> dict[int, np.ndarray]:
        """Those of the languages that others are judged by."""
        remainders = {"all": (0, 1), "odd": (1,), "even": (0,)}[self.languages]
        chosen = {number: counts for number, counts in self.survey.items() if number % 2 in remainders}
        if not chosen:
            raise GpusomError(f"the survey in {self.path} has no language with an {self.languages} number")
        return chosen

    @cached_property
    def human_range(self) -> pd.DataFrame:
        """The rows `low` and `high`: the middle 95% of the survey's languages, on each of five measures."""
        table = pd.DataFrame([self._measures(counts, language) for language, counts in self.human.items()])
        return table[RANGED].quantile([0.025, 0.975]).set_axis(["low", "high"])

    @cached_property
    def people(self) -> dict[str, float]:
        """A control: the means for the other half's languages, or for all, each against the others."""
        others = [number for number in self.survey if number not in self.human] or list(self.survey)
        rows = pd.DataFrame([self.of_counts(self.survey[number], False, number) for number in others])
        return {f"people_{measure}": float(rows[measure].mean()) for measure in CONTROL_MEASURES}

    def measure(self, answers: pd.DataFrame | None = None, controls: bool = False) -> pd.DataFrame:
        """A row for each language in the answers. By default, the survey's own, each against the others."""
        languages = self.human if answers is None else languages_in(answers)
        rows = {k: self.of_counts(counts, controls, k if answers is None else None) for k, counts in languages.items()}
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("language").reset_index()

    def of_counts(self, counts: np.ndarray, controls: bool, itself: int | None = None) -> dict[str, float]:
        """The measures of one language. `itself` is a human language that does not count as its neighbour."""
        if not counts.any():
            return dict.fromkeys(MEASURES + CONTROLS * controls, np.nan)
        found = self._measures(counts, itself)
        low, high = self.human_range.to_numpy()
        values = np.array([found[name] for name in RANGED])
        found["human_range"] = float(((low <= values) & (values <= high)).all())
        if controls:
            found |= self._controls(counts, itself)
        return {name: found[name] for name in MEASURES + CONTROLS * controls}

    def nearest(self, encoder: np.ndarray, itself: int | None = None) -> tuple[int, float]:
        """The human language at the least gNID, and that distance."""
        numbers = np.array(list(self.human))
        distance = np.where(numbers == itself, np.inf, self.distances(encoder))
        return int(numbers[distance.argmin()]), float(distance.min())

    def distance_to(self, counts: np.ndarray, language: int) -> float:
        """The gNID between the counts [chip, term] of a language, and the human language with this number."""
        if not counts.any():
            return np.nan
        return float(self.distances(encoder_of(counts))[list(self.human).index(language)])

    def distances(self, encoder: np.ndarray) -> np.ndarray:
        """[human language]: the gNID to each, 1 - I(W;V) / max(I(W;W'), I(V;V'))."""
        side_by_side, starts, own = self._humans
        weighted = csr_array((self.bottleneck.prior[:, None] * encoder).T)  # most words are for few chips
        words = p_log_p(weighted.sum(1)).sum()
        terms = p_log_p(weighted.sum(0) @ side_by_side)
        joint = sum(p_log_p(weighted[k : k + 64] @ side_by_side).sum(0) for k in range(0, encoder.shape[1], 64))
        shared = (np.add.reduceat(joint - terms, starts) - words) / np.log(2)
        with_itself = (p_log_p((weighted @ csr_array(encoder)).data).sum() - 2 * words) / np.log(2)
        return 1 - shared / np.maximum(own, with_itself)

    @cached_property
    def _humans(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        encoders = [encoder_of(counts) for counts in self.human.values()]
        starts = np.cumsum([0, *(encoder.shape[1] for encoder in encoders[:-1])])
        own = [information((self.bottleneck.prior[:, None] * encoder).T @ encoder) for encoder in encoders]
        return np.concatenate(encoders, 1), starts, np.array(own)

    def _measures(self, counts: np.ndarray, itself: int | None) -> dict[str, float]:
        encoder = encoder_of(counts)
        complexity = self.bottleneck.complexity(encoder)
        accuracy = self.bottleneck.accuracy(encoder)
        nearest_language, distance = self.nearest(encoder, itself)
        return {
            "agreement": agreement_of(counts),
            "terms": terms_of(counts),
            "complexity": complexity,
            "accuracy": accuracy,
            "shortfall": self.bottleneck.shortfall(complexity, accuracy),
            "nearest_language": nearest_language,
            "distance": distance,
        }

    def _controls(self, counts: np.ndarray, itself: int | None) -> dict[str, float]:
        lab = self.bottleneck.lab
        terms = terms_of(counts)
        if terms not in self._controls_by_terms:
            random = np.random.default_rng(terms)
            private = self._control("private", (private_categories(lab, terms, random) for _ in range(DRAWS)))
            self._controls_by_terms[terms] = private | self._control("kmeans", [kmeans_clusters(lab, terms)])
        found = self._controls_by_terms[terms].copy()
        found |= self._control("rotated", (rotated(counts, self.chips, hues) for hues in ROTATIONS), itself)

        # Seeded by the language, so that each has draws of its own, whatever else is measured.
        random = np.random.default_rng(counts.max(1))
        agreement = agreement_of(counts)
        soft = (soft_prototypes(lab, terms, agreement, counts.sum(1), random) for _ in range(DRAWS))
        return found | self._control("soft", soft, itself)

    def _control(self, name: str, systems: Iterable[np.ndarray], itself: int | None = None) -> dict[str, float]:
        """The means over the systems, as columns of this control."""
        rows = [self.of_counts(counts, False, itself) for counts in systems]
        return {f"{name}_{measure}": float(np.mean([row[measure] for row in rows])) for measure in CONTROL_MEASURES}


def yardstick_at(path: str, languages: str = "all") -> Yardstick:
    """The same one while the files stay as they are, since the bound takes a second to find."""
    return _yardstick(path, languages, survey_stamp(path))


@lru_cache(maxsize=4)
def _yardstick(path: str, languages: str, stamp: Hashable) -> Yardstick:
    return Yardstick(path, languages)
