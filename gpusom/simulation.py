"""A batch of runs, advanced step by step."""

from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import torch

from gpusom.concepts import Concepts
from gpusom.domains import form_domains
from gpusom.errors import GpusomError
from gpusom.files import Place
from gpusom.games.batch import Games
from gpusom.games.beginning import first_entries
from gpusom.games.plasticity import with_given_maps
from gpusom.kernels.engine import Engine, Progress, choose_engine
from gpusom.lexicon.lexicon import Lexicon
from gpusom.maps.arrays import as_batch
from gpusom.measures import colour, glossary
from gpusom.measures.catalogue import BUILT_IN, column_of, expand, users_measure
from gpusom.measures.success import WINDOW, success_at, times_of, windows_at
from gpusom.measures.survey import Survey
from gpusom.minds.minds import Minds
from gpusom.population.start import speller
from gpusom.preflight import check_inputs
from gpusom.runs import Runs
from gpusom.settings import Experiment, Stimuli
from gpusom.settings.fields import Spec
from gpusom.settings.plan import Plan
from gpusom.snapshot import Snapshot
from gpusom.stimuli import palette_of

# Games per kernel call, over all runs. Between calls, Ctrl-C is heard.
STRETCH = {"numba": 1 << 24, "triton": 1 << 30, "torch": 1 << 20}
LANE_STRETCH = {"numba": 1 << 22, "triton": 1 << 17, "torch": 1 << 8}  # and for any one lane


def shape_key(point: Experiment) -> Hashable:
    """Equal for points whose runs can share a batch."""
    lattice = point.map.rows, point.map.cols, point.map.topology, point.map.torus
    widths = point.game.plastic and (point.channels.word_width, point.agent_width)
    sizes = point.population.size, lattice, point.stimuli.topics, widths, _sight(point.stimuli)
    return point.task, sizes, point.games, point.measures, point.game.rule, point.population.turnover


def _sight(stimuli: Stimuli) -> Hashable:
    """What fixes the number of features and of views."""
    data = stimuli.kind in ("table", "wcs") and (stimuli.path, stimuli.columns, stimuli.label, stimuli.frequency)
    return stimuli.domains, stimuli.colour_blind > 0, stimuli.kind == "size", data


class Simulation:
    """All repetitions of an experiment. Making one trains the maps, unless `weights` gives them."""

    def __init__(
        self, experiment: Experiment | Runs | None = None, weights: Any = None, progress: Progress = lambda _: None
    ) -> None:
        if isinstance(experiment, Runs):
            runs = experiment  # a batch of a plan, which was checked as a whole
        else:
            runs = Runs.of(Plan([experiment or Experiment()]).base)
            check_inputs(runs.points)
        engine = choose_engine(runs.points[0].device, runs.points[0].engine)
        if runs.points[0].task != "game":
            raise GpusomError(f"task={runs.points[0].task} has no games to step through: use gpusom.run")
        given = None if weights is None else _checked(weights, runs, engine)
        several = runs.points[0].stimuli.domains
        concepts = form_domains(runs, engine, progress) if several else Concepts.form(runs, engine, progress, given)
        self._begin(runs, with_given_maps(runs, concepts) if runs.points[0].game.plastic else concepts)
        if len(entries := first_entries(runs, self._concepts)):
            self.lexicon.fill(entries)

    def _begin(self, runs: Runs, concepts: Concepts) -> None:
        self.runs, self.engine, self._concepts = runs, concepts.engine, concepts
        self.games = Games(runs, concepts)
        self._times = torch.from_numpy(times_of(runs.points[0]))
        self._recent = torch.zeros(len(runs), WINDOW, dtype=torch.uint8, device=self.engine.device)
        blank = torch.full((len(runs), len(self._times)), torch.nan, dtype=torch.float64)
        self._curves = {column_of(name): blank.clone() for name in expand(runs.points[0].measures.curves)}

    @property
    def played(self) -> int:
        """Games so far, in each run."""
        return self.games.played

    @property
    def weights(self) -> torch.Tensor:
        """[run, agent, node, feature]"""
        return self._concepts.weights[self._concepts.map_set]

    def map_of(self, run: int) -> torch.Tensor:
        """[agent, node, feature]: the weights of one run, without a copy."""
        return self._concepts.weights[self._concepts.map_set[run]]

    @property
    def topics(self) -> torch.Tensor:
        """[run, topic, feature]"""
        return self._concepts.topics[self._concepts.map_set]

    @property
    def categories(self) -> torch.Tensor:
        """[run, topic]"""
        return self._concepts.categories[self._concepts.map_set]

    @property
    def lexicon(self) -> Lexicon:
        return self.games.lexicon

    @property
    def cs(self) -> torch.Tensor:
        """[run]: the share of successes among the last 100 games, or among all while there are fewer."""
        return success_at(self._recent, self.played, self.games.last_game[:, None])[:, 0]

    @property
    def times(self) -> torch.Tensor:
        """[time]: after how many games the runs have been measured so far."""
        return self._times[self._times <= self.played]

    @property
    def curves(self) -> dict[str, torch.Tensor]:
        """[run, time] for each measure."""
        return {name: curve[:, : len(self.times)] for name, curve in self._curves.items()}

    @property
    def stretch(self) -> int:
        """How many games are played between two looks at the clock or the keyboard."""
        lanes = self.lexicon.lanes
        games = min(STRETCH[self.engine.name] // len(self.runs), LANE_STRETCH[self.engine.name] * lanes, 1 << 24)
        return max(WINDOW, games // (32 if self.games.plasticity else 1))

    def advance(self, games: int | None = None) -> Self:
        """Play so many further games in every run; by default, the rest of the experiment's."""
        rest = max(0, self.runs.points[0].games - self.played)
        end = self.played + (rest if games is None else Spec(int, 0, "", 0, 10**15).check("games", games))
        while self.played < end:
            self._play_until(self._next_pause(end))
        return self

    def names(self) -> torch.Tensor:
        """[run, agent, topic]: the word that each agent would say now, or -1."""
        return Survey(self.games).names()

    def minds(self, run: int = 0) -> Minds:
        """Under the learning rule: a copy of one run's agents, to put questions to. They know each other by number."""
        if not self.games.plasticity:
            raise GpusomError("only game.rule=learning has maps that can be asked questions")
        point, entries = self.runs.settings_of(run), self.lexicon.as_stored()
        _, agent, _, word, _ = entries[entries[:, 0] == run].unbind(1)
        (words, place), agents = word.unique(return_inverse=True), point.population.size
        minds = Minds.like(point, self.games.plasticity.context, agents, self.engine)
        minds.weights, minds.lessons = self.games.plasticity.maps[run, ..., : minds.lattice.nodes].mT.contiguous(), 1
        minds.words.add(list(map(speller(point), words.tolist())), words)
        minds.agents.add(list(range(agents)))
        minds.words.known[agent, place] = minds.agents.known[:] = True
        return minds

    def as_seen(self, stimuli: Any, run: int = 0) -> np.ndarray:
        """[stimulus, feature] in the units of `weights` and `topics`, from sRGB or from the table's own."""
        return palette_of(self.runs.settings_of(run).stimuli).as_seen(np.atleast_2d(np.asarray(stimuli, float)))

    def take_survey(self, path: Place) -> pd.DataFrame:
        """Every agent names the chips of the survey at `path`. The table is like `read_wcs`'s, a language per run."""
        return colour.take_survey(self.games, path)

    def gloss(self, run: int = 0) -> pd.DataFrame:
        """A row for each word in use: its share, the mean stimulus that it is said for, and a name for that."""
        return glossary.gloss(self.games, run)

    def spell(self, word: int, run: int = 0) -> str:
        return speller(self.runs.settings_of(run))(int(word))

    def measure(self, names: Iterable[str] | None = None) -> dict[str, torch.Tensor]:
        """[run] for CS and for each of these measures, as they stand now; by default, the final ones."""
        settings, survey, found = self.runs.points[0].measures, Survey(self.games), {}
        names = (*settings.curves, *settings.final) if names is None else names
        for name in expand([names] if isinstance(names, str) else names):
            values = (
                self.cs if name == "cs" else BUILT_IN[name](survey) if name in BUILT_IN else users_measure(name)(self)
            )
            found[column_of(name)] = values = torch.as_tensor(values).cpu().double()
            if values.shape != (len(self.runs),):
                raise GpusomError(f"the measure {name} must give one number per run, not shape {tuple(values.shape)}")
        return found

    def _next_pause(self, end: int) -> int:
        settings = self.runs.points[0]
        pauses = [end] if self.games.stopped.all() else [end, self.played + self.stretch]
        if every := settings.population.turnover:
            pauses.append((self.played // every + 1) * every)
        if len(self._curves) > 1:
            pauses += self._times[self._times > self.played][:1].tolist()
        return min(pauses)

    def _play_until(self, end: int) -> None:
        first, settings = self.played, self.runs.points[0]
        if first and (every := settings.population.turnover) and first % every == 0:
            self._replace_oldest(first // every - 1)
        if self.games.stopped.all():
            outcomes, self.games.played = self._recent, end
        else:
            outcomes = torch.cat([self._recent, self.games.play(end - first)], 1)
        last = self.games.last_game[:, None]
        self._recent = windows_at(outcomes, first, last)[:, 0]
        if (due := (self._times > first) & (self._times <= end)).any():
            self._curves["cs"][:, due] = success_at(outcomes, first, self._times[due].to(last.device).minimum(last))
            if len(self._curves) > 1:
                for name, values in self.measure(settings.measures.curves).items():
                    self._curves[name][:, due] = values[:, None]

    def _replace_oldest(self, newcomer: int) -> None:
        self._concepts.welcome(newcomer)
        self.lexicon.forget(agent := newcomer % self.runs.each(lambda point: point.population.free))
        if self.games.plasticity:
            self.games.plasticity.welcome(agent)

    def snapshot(self) -> Snapshot:
        per_run = {
            "weights": self.weights,
            "views": self._concepts.views[self._concepts.map_set],
            "categories": self.categories,
        }
        per_run |= {"recent": self._recent, "status": self.games.status.clone()}
        per_run |= {"minds": self.games.plasticity.maps.clone()} if self.games.plasticity else {}
        per_run |= {f"curve.{name}": curve.clone() for name, curve in self._curves.items()}
        return Snapshot(
            self.runs, self.played, {n: t.cpu() for n, t in per_run.items()}, self.lexicon.as_stored().cpu()
        )

    @classmethod
    def restore(cls, snapshot: Snapshot, device: str = "auto", engine: str = "auto") -> Self:
        self, runner, saved = cls.__new__(cls), choose_engine(device, engine), snapshot.per_run
        tensors = (saved[name].to(runner.device, copy=True) for name in ("weights", "views", "categories"))
        self._begin(snapshot.runs, Concepts(runner, snapshot.runs, torch.arange(len(snapshot.runs)), *tensors))
        self.games.status.copy_(saved["status"])
        if self.games.plasticity:
            self.games.plasticity.maps.copy_(saved["minds"])
        self.games.played, self._recent = snapshot.played, saved["recent"].to(runner.device)
        self._curves = {name: saved[f"curve.{name}"].clone() for name in self._curves}
        self.lexicon.fill(snapshot.entries)
        return self

    def save(self, path: Place) -> None:
        """Write the whole state to a safetensors file."""
        self.snapshot().save(Path(path))

    @classmethod
    def load(cls, path: Place, device: str = "auto", engine: str = "auto") -> Self:
        """Playing on gives the same result as if the simulation had never stopped."""
        return cls.restore(Snapshot.load(Path(path)), device, engine)


def _checked(weights: Any, runs: Runs, engine: Engine) -> torch.Tensor:
    first, weights = runs.points[0], torch.as_tensor(weights)
    if first.stimuli.domains:
        raise GpusomError("weights cannot be given with stimuli.domains")
    features = palette_of(first.stimuli).table.shape[1]
    shape = (len(runs), first.population.size, first.map.rows * first.map.cols, features)
    if weights.shape != shape:
        raise GpusomError(f"weights must be [run, agent, node, feature] = {shape}, not {tuple(weights.shape)}")
    return as_batch(weights.flatten(0, 1), "weights", engine.device)[0].view(shape).clone()
