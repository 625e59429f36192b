"""The course of a fit: rounds of trials, and then the best of them on fresh runs."""

import logging
import math
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from gpusom.agents.kept_maps import KeptMaps
from gpusom.api.execution import execute
from gpusom.api.fitting.candidates import Build, candidate, check_measure, typical_points
from gpusom.api.fitting.journal import Journal, Round
from gpusom.api.fitting.space import Space, Values
from gpusom.api.fitting.strategy import Strategy
from gpusom.api.fitting.trials import Loss, Score, mean_of, scores_in, scores_of
from gpusom.errors import GpusomError
from gpusom.io import files
from gpusom.maps.waiting import Bar
from gpusom.measures.catalogue import column_of
from gpusom.settings.experiment import EXECUTION, Experiment
from gpusom.settings.fields import flatten
from gpusom.settings.plan import Plan, Study, show
from gpusom.simulation.inputs import Inputs
from gpusom.sweeps.result import Result, write_csv
from gpusom.sweeps.sizing import host_room

log = logging.getLogger("gpusom")
SAMPLE = 100  # random values, on which the space is checked before any work
PATIENCE = 100  # trials, after which a fit that has had only failures gives up
FRESH = 4  # times as many runs as a trial has, in each stage of the confirmation
KEPT_BYTES = 500_000_000  # of trained maps, or else an eighth of the memory that is left


@dataclass(frozen=True, repr=False)
class Fit:
    """What `fit` found."""

    best: Values  # the fitted settings
    experiment: Experiment  # all settings, with those
    loss: float  # on runs that had no part in choosing them
    result: Result  # of those runs
    finalists: pd.DataFrame  # the best trials, in the order of their `fresh_loss`
    trials: pd.DataFrame  # a row for each: its values, its loss or why it failed, and its measures' means
    goal: str  # what was sought, such as "lowest loss" or "highest coherence"
    folder: Path | None = None

    def __repr__(self) -> str:
        best = " ".join(f"{key}={show(value)}" for key, value in self.best.items())
        runs = len(self.result.runs)
        found = f"Best of {len(self.trials):,} trials, for the {self.goal}: {best}"
        return f"{found}\nOn {runs:,} fresh runs it scores {self.loss:.4g}."


class Fitter:
    """Everything is checked when it is made, before anything is written."""

    def __init__(self, build: Build, space: Space, loss: str | Loss, strategy: Strategy) -> None:
        from gpusom.api.fitting.search import Search  # only now is Optuna needed

        if not isinstance(loss, str) and not callable(loss):
            raise GpusomError(f"loss must be a measure's name or a function of a trial, not a {type(loss).__name__}")
        self._build = build
        self._space = space
        self._strategy = strategy
        self._measure = loss if isinstance(loss, str) else None
        self._loss = mean_of(loss, strategy.target) if isinstance(loss, str) else loss
        check_measure(self._measure)
        self._search = Search(space, strategy.sampler, strategy.seed, strategy.options)
        self._typical = typical_points(build, Search(space, "random", 0).ask(SAMPLE), self._measure)
        self._base = self._typical[0]
        self._inputs = self._read_inputs()
        self._journal = None if self._base.out is None else Journal(files.as_path(self._base.out, "out"))
        if self._base.save_state and not self._journal:
            raise GpusomError("save_state=true needs an out folder")
        self._trials: Round = []
        self._scores: dict[str, Score] = {}  # by a trial's values, as the same ones always score the same

    def run(self, progress: bool = False, command: str = "") -> Fit:
        strategy = self._strategy
        journal = self._journal
        repetitions = self._base.repetitions
        maps = KeptMaps(min(KEPT_BYTES, host_room(self._base).size // 8))
        with journal.claimed(self._identity(), self._typical, self._inputs) if journal else nullcontext():
            sizes = (strategy.trials, repetitions, strategy.round_size)
            log.info("Fit: %d trials of %d runs, in rounds of %d, for the %s.", *sizes, self._goal())
            with maps.in_use(), Bar(total=strategy.trials, disable=not progress, unit=" trials", leave=False) as bar:
                self._check_stored_losses()
                for number, first in enumerate(range(0, strategy.trials, strategy.round_size)):
                    count = min(strategy.round_size, strategy.trials - first)
                    self._play_round(number, count)
                    bar.update(count)
            del maps  # fresh runs have other maps
            found = self._confirm(progress, command)
            if journal:
                _write(found, journal.path)
            return found

    def _play_round(self, number: int, count: int) -> None:
        """A stored round is proposed again, which brings the sampler to where it was, but is not played again."""
        asked = self._search.ask(count)
        stored = self._journal.read(number)[:count] if self._journal else []
        if self._journal and [values for values, _ in stored] != asked[: len(stored)]:
            raise self._journal.refusal("the trials that its release of Optuna proposed")
        self._scores |= {repr(values): score for values, score in stored}
        new = {repr(values): values for values in asked if repr(values) not in self._scores}
        self._scores |= zip(new, self._score(list(new.values())), strict=True)
        trials = [(values, self._scores[repr(values)]) for values in asked]
        self._trials += trials
        self._check_failures(trials)
        # While all fail, the cause may be the machine's, such as too little memory.
        if self._journal and len(stored) < count and self._any_success():
            self._journal.write(number, trials)
        self._search.tell([self._strategy.sign * score.loss for _, score in trials])

    def _score(self, asked: Sequence[Values], stage: int = 0) -> list[Score]:
        points = {}
        scores = {}
        for place, values in enumerate(asked):
            try:
                points[place] = self._point(values, stage).replace({"save_state": False})
            except GpusomError as error:
                scores[place] = Score(math.nan, str(error))
        scores |= zip(points, scores_of(list(points.values()), self._loss), strict=True)
        if name := self._inputs.changed_in(self._read_inputs()):
            raise GpusomError(f"{name} has changed since the fit began")
        return [scores[place] for place in range(len(asked))]

    def _point(self, values: Values, stage: int = 0) -> Experiment:
        """Stage 0 is the search. The later ones have further repetitions, which share no random draw with it."""
        point = candidate(self._build(values), self._measure)
        if stage == 0:
            return point
        first = point.first_repetition + point.repetitions * (1 + FRESH * (stage - 1))
        return point.replace({"first_repetition": first, "repetitions": FRESH * point.repetitions})

    def _check_failures(self, latest: Round) -> None:
        causes = [score.failure for _, score in latest if score.failure]
        if len(causes) > self._strategy.most_failures * len(latest):
            raise GpusomError(f"{len(causes)} of a round's {len(latest)} trials failed: {causes[0]}")
        if len(self._trials) >= min(PATIENCE, self._strategy.trials) and not self._any_success():
            raise GpusomError(f"all of {len(self._trials):,} trials failed: {causes[0]}")

    def _any_success(self) -> bool:
        return any(score.failure is None for _, score in self._trials)

    def _check_stored_losses(self) -> None:
        """A function cannot be stored or compared. So the first, best and worst stored trials are played again."""
        if not self._journal:
            return
        stored = [trial for trial in self._journal.read_all() if trial[1].means]
        ranked = sorted((trial for trial in stored if not trial[1].failure), key=lambda trial: trial[1].loss)
        tried = [*stored[:1], *ranked[:1], *ranked[-1:]]
        for (_, before), now in zip(tried, self._score([values for values, _ in tried]), strict=True):
            if not now.means:
                raise GpusomError(f"a stored trial cannot be played again: {now.failure}")
            if before.failure != now.failure or not (now.failure or math.isclose(before.loss, now.loss, abs_tol=1e-12)):
                raise self._journal.refusal(f"its loss: a trial that had {before.loss:.9g} now has {now.loss:.9g}")

    def _confirm(self, progress: bool, command: str) -> Fit:
        """The best of many noisy losses is too good. So fresh runs choose the winner, and yet others measure it."""
        trials = self._table()
        failed = trials["failure"].dropna()
        if len(failed):
            log.warning("%s of %s trials failed, the first as %s.", len(failed), len(trials), failed.iloc[0])
        ascending = self._strategy.sign > 0
        # Trials with the very same outcomes, such as radii that take in the same nodes, count as one. Final values
        # alone would not tell: many settings can end at a CS of 1.
        outcomes = trials.drop(columns=["trial", "round", *self._space])
        outcomes["CS curve"] = [score.course for _, score in self._trials]
        distinct = trials[trials["failure"].isna() & ~outcomes.duplicated()]
        finalists = distinct.sort_values("loss", ascending=ascending, kind="stable").head(self._strategy.finalists)
        fresh = self._score([self._trials[number][0] for number in finalists["trial"]], stage=1)
        finalists = finalists[["trial", *self._space, "loss"]].assign(fresh_loss=[score.loss for score in fresh])
        finalists = finalists.sort_values("fresh_loss", ascending=ascending, kind="stable", ignore_index=True)
        best = self._trials[finalists["trial"][0]][0]

        folder = self._journal.path if self._journal else None
        out = str(folder / f"trial-{finalists['trial'][0]}") if folder else None
        study = Study(show=(column_of(self._measure or "cs"),))
        result = execute(Plan([self._point(best, stage=2).replace({"out": out})], study=study), progress, command)
        (score,) = scores_in(result, self._loss)
        if score.failure:
            log.warning("The best settings did not hold on fresh runs: %s.", score.failure)
        return Fit(best, self._point(best), score.loss, result, finalists, trials, self._goal(), folder)

    def _goal(self) -> str:
        end = "lowest" if self._strategy.sign > 0 else "highest"
        if self._measure and self._strategy.target is not None:
            return f"{end} distance of {self._measure} from {show(self._strategy.target)}"
        return f"{end} {self._measure or 'loss'}"

    def _table(self) -> pd.DataFrame:
        rows = []
        for number, (values, score) in enumerate(self._trials):
            row = {"trial": number, "round": number // self._strategy.round_size, **values}
            row |= {"loss": score.loss, "failure": score.failure}
            rows.append(row | {name: mean for name, mean in score.means.items() if name not in row})
        return pd.DataFrame(rows)

    def _identity(self) -> dict[str, Any]:
        """What decides which trials there are, and how they score. The settings are those of a typical trial."""
        search = {name: getattr(self._strategy, name) for name in ("round_size", "direction", "sampler", "seed")}
        defaults = dict(flatten(Experiment().to_dict()))
        changed = {key: value for key, value in flatten(self._base.to_dict()) if value != defaults.get(key)}
        return {
            "space": {key: asdict(allowed) for key, allowed in self._space.items()},
            "measure": self._measure,
            "target": self._strategy.target,
            **search,
            "options": dict(self._strategy.options),
            "settings": {key: value for key, value in changed.items() if key not in (*EXECUTION, *self._space)},
        }

    def _read_inputs(self) -> Inputs:
        return Inputs.of([candidate(point, self._measure) for point in self._typical])


def _write(found: Fit, folder: Path) -> None:
    write_csv(folder / "trials.csv", found.trials)
    write_csv(folder / "finalists.csv", found.finalists)
    best = {"name": "optuna", "best_params": found.best, "best_value": found.loss}  # as Hydra's own plugin has it
    files.write(folder / "optimization_results.yaml", yaml.safe_dump(best, sort_keys=False, allow_unicode=True))
