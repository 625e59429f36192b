"""A batch of runs, advanced step by step."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import torch

from gpusom.agents.concepts import Concepts
from gpusom.agents.domains import form_domains
from gpusom.agents.lexicon.lexicon import Lexicon
from gpusom.agents.population.start import speller
from gpusom.errors import GpusomError
from gpusom.games.catalogue import game_of
from gpusom.games.game import Game
from gpusom.io import held_data
from gpusom.io.files import AnyPath, Pieces, as_path, check_tensor, reading
from gpusom.kernels import cap
from gpusom.kernels.engine import Engine, Progress
from gpusom.maps.arrays import as_batch
from gpusom.maps.minds.minds import Minds
from gpusom.measures import colour, glossary
from gpusom.measures.catalogue import check_names, column_of, expand, known_measures
from gpusom.measures.naming_table import NamingTable
from gpusom.measures.success import WINDOW, success_at, times_of, windows_at
from gpusom.measures.taking import take
from gpusom.runtime.batch import Games
from gpusom.settings import Experiment
from gpusom.settings.experiment import parse_bytes
from gpusom.settings.fields import Spec
from gpusom.settings.plan import Plan, as_experiment
from gpusom.settings.revisions import FIRST_REVISION, REVISION, change_since
from gpusom.settings.runs import Runs
from gpusom.simulation.initial_lexicon import first_entries
from gpusom.simulation.inputs import ROLES, Inputs, with_paths
from gpusom.simulation.read_only import read_only
from gpusom.simulation.snapshot import CURVE, Snapshot
from gpusom.simulation.validation import check_inputs
from gpusom.simulation.workload import engine_for
from gpusom.stimuli import stimulus_set_of

# Games per kernel call, over all runs. Between calls, Ctrl-C is heard.
CHUNK = {"numba": 1 << 24, "triton": 1 << 30, "torch": 1 << 20, "python": 1 << 16}
LANE_CHUNK = {"numba": 1 << 22, "triton": 1 << 17, "torch": 1 << 8, "python": 1 << 16}  # and for any one lane


class Simulation:
    """All repetitions of an experiment. Making one trains the maps, unless `weights` gives them."""

    def __init__(
        self,
        experiment: Experiment | Mapping[str, Any] | Runs | None = None,
        weights: Any = None,
        progress: Progress = lambda _: None,
        engine: Engine | None = None,
    ) -> None:
        if isinstance(experiment, Runs):
            runs = experiment  # a batch of a plan, which was checked as a whole
        else:
            runs = Runs.of(Plan([as_experiment(experiment)]).base)
            check_inputs(runs.points)
        engine = engine or engine_for(runs, runs.points[0].device, runs.points[0].engine)
        self.inputs = Inputs.of(runs.points)
        self._revision = REVISION
        # A plan's batches are under their worker's cap.
        self._cap = None if isinstance(experiment, Runs) else cap_of(runs.points[0], engine.device.type == "cuda")
        with cap.capped(self._cap):
            game = game_of(runs.points[0])
            self._begin(runs, _concepts_for(game, runs, weights, engine, progress))
            blank = torch.full((len(runs), len(self._times)), torch.nan, dtype=torch.float64)
            names = expand(runs.points[0].measures.curves, game) if game.play else []
            self._curves = {column_of(name): blank.clone() for name in names}
            if len(entries := first_entries(runs, self._concepts)):
                self.lexicon.restore(entries)
            self.games.start_agents()

    def _begin(self, runs: Runs, concepts: Concepts, arrays: Mapping[str, torch.Tensor] | None = None) -> None:
        self.runs = runs
        self.engine = concepts.engine
        self._concepts = concepts
        self._halted = False  # in the middle of a chunk of games
        self.games = Games(runs, concepts, arrays)
        self._times = torch.from_numpy(times_of(runs.points[0]))
        self._recent = torch.zeros(len(runs), WINDOW, dtype=torch.uint8, device=self.engine.device)

    @property
    def played(self) -> int:
        """Games so far, in each run."""
        return self.games.played

    @property
    def weights(self) -> torch.Tensor:
        """[run, agent, node, feature]: a read-only copy, as `topics` and `categories` are."""
        return read_only(self._concepts.weights[self._concepts.map_set])

    def map_of(self, run: int) -> torch.Tensor:
        """[agent, node, feature]: the weights of one run, without a copy."""
        run = Spec(int, 0, "", -len(self.runs), len(self.runs) - 1).check("run", run)
        return read_only(self._concepts.weights[self._concepts.map_set[run]])

    @property
    def topics(self) -> torch.Tensor:
        """[run, topic, feature]"""
        return read_only(self._concepts.topics[self._concepts.map_set])

    @property
    def categories(self) -> torch.Tensor:
        """[run, topic]"""
        return read_only(self._concepts.categories[self._concepts.map_set])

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
    def chunk(self) -> int:
        """How many games are played between two looks at the clock or the keyboard."""
        cost = max(1, self._game.cost)
        name = self.engine.name
        games = min(CHUNK[name] // len(self.runs), LANE_CHUNK[name] * self.lexicon.lanes, 1 << 24)
        return max(WINDOW, int(games / cost))

    def array(self, name: str) -> torch.Tensor:
        """[run, ...]: a read-only copy of an array that the game or its rule declares with `own_array`."""
        self._load_game()
        return read_only(self.games.arrays.in_use(name).clone())

    def advance(self, games: int | None = None) -> Self:
        """Play so many further games in every run; by default, the rest of the experiment's."""
        rest = max(0, self.runs.points[0].games - self.played)
        end = self.played + (rest if games is None else Spec(int, 0, "", 0, 10**15).check("games", games))
        if change := change_since(self._revision, self.runs.points):
            raise GpusomError(f"this release cannot play these runs on, as it gives other results: {change}")
        if self._game.play is None:
            return self
        self._refuse_if_halted()
        try:
            with cap.capped(self._cap):
                while self.played < end:
                    self._play_until(self._next_pause(end))
        except (MemoryError, torch.OutOfMemoryError):
            self._halted = True
            raise
        return self

    def names(self) -> torch.Tensor:
        """[run, agent, topic]: the word that each agent would say now, or -1."""
        self._load_game()
        return NamingTable(self.games).names()

    def minds(self, run: int = 0) -> Minds:
        """Under the learning rule: a copy of one run's agents, to put questions to. They know each other by number."""
        if (minds := self._game.concept_model.minds) is None:
            raise GpusomError("only game.rule=learning has maps that can be asked questions")
        return minds(self, run)

    def as_seen(self, stimuli: Any, run: int = 0) -> np.ndarray:
        """[stimulus, feature] in the units of `weights` and `topics`, from sRGB or from the table's own."""
        self.find_files("stimuli")
        stimulus_set = stimulus_set_of(self.runs.settings_of(run).stimuli)
        features = stimulus_set.table.shape[1]
        try:
            on_host = stimuli.detach().cpu() if isinstance(stimuli, torch.Tensor) else stimuli
            values = np.atleast_2d(np.asarray(on_host, float))
        except (TypeError, ValueError) as error:
            raise GpusomError(f"stimuli must be a table of numbers: {error}") from error
        if values.shape[-1] != features:
            raise GpusomError(f"stimuli must be [stimulus, feature] with {features} features, not {values.shape}")
        return stimulus_set.as_seen(values)

    def take_survey(self, path: AnyPath) -> pd.DataFrame:
        """Every agent names the chips of the survey at `path`. The table is like `read_wcs`'s, a language per run."""
        self._load_game()
        self.find_files("stimuli", "survey", "lexicon")
        return colour.take_survey(self.games, as_path(path, "path"))

    def gloss(self, run: int = 0) -> pd.DataFrame:
        """A row for each word in use: its share, the mean stimulus that it is said for, and a name for that."""
        self._load_game()
        self.find_files("stimuli", "survey", "lexicon")
        return glossary.gloss(self.games, run)

    def spell(self, word: int, run: int = 0) -> str:
        self._need_given_words()
        return speller(self.runs.settings_of(run))(Spec(int, 0, "", -1, 2**63 - 1).check("word", word))

    def measure(self, names: Iterable[str] | None = None) -> dict[str, torch.Tensor]:
        """[run] for CS and for each of these measures, as they stand now; by default, the final ones."""
        self._load_game()
        self._need_given_words()
        self.find_files("measure")
        names = expand(self._measure_names(names), self._game)
        check_names(names, self._game)
        if set(names) & set(colour.WCS_MEASURES):
            self.find_files("stimuli", "survey")
        with cap.capped(self._cap):
            return take(self, names)

    def find_files(self, *roles: str) -> None:
        """Make the settings lead to the files that the runs began with, or refuse. By default, to all of them."""
        if paths := self.inputs.find(self.runs.points, roles or ROLES):
            self.inputs = self.inputs.renamed(paths)
            self.runs = self.games.runs = replace(self.runs, points=with_paths(self.runs.points, paths))
            sets = self._concepts.sets
            self._concepts.sets = replace(sets, points=with_paths(sets.points, paths))

    def _measure_names(self, names: Any) -> list[str]:
        settings = self.runs.points[0].measures
        if names is None:
            return [*settings.curves, *settings.final]
        listed = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
        if not all(isinstance(name, str) for name in listed):
            raise GpusomError(f"names must be those of measures, such as ['coherence'], not {names!r}")
        return listed

    @property
    def _game(self) -> Game:
        return self._load_game()

    def _load_game(self) -> Game:
        """Its file and the network are read once, for the first game or question."""
        if "launcher" not in vars(self.games):
            self.find_files("rule", "edges")
            self._need_given_words()  # coined words are numbered after them
        return self.games.game

    def _need_given_words(self) -> None:
        if any(point.population.starts_with_words for point in self.runs.points):
            self.find_files("stimuli", "survey", "lexicon")

    def _refuse_if_halted(self) -> None:
        self.games.check_intact()
        if self._halted:
            raise GpusomError("this simulation ran out of memory in the middle of its games: load one that was saved")

    def _next_pause(self, end: int) -> int:
        settings = self.runs.points[0]
        pauses = [end] if self.games.stopped.all() else [end, self.played + self.chunk]
        if every := settings.population.turnover:
            pauses.append((self.played // every + 1) * every)
        if len(self._curves) > 1:
            pauses += self._times[self._times > self.played][:1].tolist()
        return min(pauses)

    def _play_until(self, end: int) -> None:
        first = self.played
        if first and (every := self.runs.points[0].population.turnover) and first % every == 0:
            self._replace_oldest(first // every - 1)
        if self.games.stopped.all():
            outcomes = self._recent
            self.games.played = end
        else:
            outcomes = torch.cat([self._recent, self.games.play(end - first)], 1)
        last = self.games.last_game[:, None]
        self._recent = windows_at(outcomes, first, last)[:, 0]
        if (due := (self._times > first) & (self._times <= end)).any():
            self._curves["cs"][:, due] = success_at(outcomes, first, self._times[due].to(last.device).minimum(last))
            if len(self._curves) > 1:
                for name, values in self.measure(self.runs.points[0].measures.curves).items():
                    self._curves[name][:, due] = values[:, None]

    def _replace_oldest(self, newcomer: int) -> None:
        self.find_files("stimuli")
        self._concepts.replace_agent(newcomer)
        self.games.start_agents(newcomer % self.runs.each(lambda point: point.population.free))

    def snapshot(self) -> Snapshot:
        state = self._state()
        per_run = {name: tensor.to("cpu", copy=True) for name, tensor in state.per_run.items()}
        return replace(state, per_run=per_run, entries=self.lexicon.as_stored().cpu())

    def _state(self) -> Snapshot:
        """Without the lexicons, and sharing memory with the simulation."""
        self._refuse_if_halted()
        self.games.skip_filled_words()
        concepts = self._concepts
        per_run = {name: getattr(concepts, name) for name in ("weights", "views", "categories")}
        if not torch.equal(concepts.map_set, torch.arange(len(self.runs))):
            size = len(self.runs) * sum(tensor[0].nbytes for tensor in per_run.values())
            cap.require(size, self.engine.device, "a copy of the maps for each run")
            per_run = {name: tensor[concepts.map_set] for name, tensor in per_run.items()}
        per_run |= {"recent": self._recent, "status": self.games.status}
        per_run |= self.games.arrays.to_store()
        per_run |= {CURVE + name: curve for name, curve in self._curves.items()}
        return Snapshot(self.runs, self.played, per_run, torch.empty(0), self.inputs, self._revision)

    @classmethod
    def restore(cls, snapshot: Snapshot, device: str = "auto", engine: str = "auto") -> Self:
        runner = engine_for(snapshot.runs, device, engine)
        saved = snapshot.per_run
        self = cls.__new__(cls)
        self.inputs = snapshot.inputs
        self._revision = snapshot.revision
        self._cap = None  # the one that it was saved under was meant for another process
        tensors = (saved[name].to(runner.device, copy=True) for name in ("weights", "views", "categories"))
        concepts = Concepts(runner, snapshot.runs, torch.arange(len(snapshot.runs)), *tensors)
        self._begin(snapshot.runs, concepts, snapshot.own_arrays)
        self.games.status.copy_(saved["status"])
        self.games.played = snapshot.played
        self._recent = saved["recent"].to(runner.device)
        self._curves = {name: curve.clone() for name, curve in snapshot.curves.items()}
        self.lexicon.restore(snapshot.entries)
        return self

    def save(self, path: AnyPath) -> None:
        """Write the whole state to a safetensors file."""
        entries = Pieces(torch.int64, (int(self.lexicon.held.sum()), 5), self.lexicon.pieces())
        self._state().save(as_path(path, "path"), entries)

    @classmethod
    def load(cls, path: AnyPath, device: str = "auto", engine: str = "auto") -> Self:
        """Playing on gives the same result as if the simulation had never stopped."""
        return cls.restore(load_state(as_path(path, "path")), device, engine)

    def __reduce__(self) -> tuple[Any, ...]:
        """Copies and pickles go by a snapshot, as compiled kernels can be neither."""
        snapshot = self.snapshot()
        arrays = list(snapshot.arrays().values())
        return _restored, (type(self), snapshot, arrays, str(self.engine.device), self.engine.name)


def _concepts_for(game: Game, runs: Runs, weights: Any, engine: Engine, progress: Progress) -> Concepts:
    runs = runs if game.concepts else runs.with_points(game.as_played)
    given = None if weights is None else _checked(weights, runs, engine)
    several = runs.points[0].stimuli.domains
    concepts = form_domains(runs, engine, progress) if several else Concepts.form(runs, engine, progress, given)
    return concepts if game.concept_model.frozen else concepts.for_each_run(runs)


def cap_of(experiment: Experiment, on_gpu: bool) -> cap.Cap | None:
    return None if experiment.memory is None else cap.Cap(parse_bytes(experiment.memory), experiment.memory, on_gpu)


def load_state(path: Path) -> Snapshot:
    """A state file or a checkpoint, with everything in it checked."""
    snapshot = Snapshot.load(path)
    saved = snapshot.per_run
    runs = len(snapshot.runs)
    point = snapshot.runs.points[0]
    times = torch.from_numpy(times_of(point))
    with reading(path):
        check_tensor("recent", saved["recent"], torch.uint8, [runs, WINDOW], (0, 1))
        for name in map(column_of, known_measures(point, point.measures.curves)):
            if name in colour.LATER_MEASURES and snapshot.revision == FIRST_REVISION:
                saved[CURVE + name] = torch.full((runs, len(times)), torch.nan, dtype=torch.float64)
            if CURVE + name not in saved:
                raise GpusomError(f"it lacks `{CURVE}{name}`")
        for name, curve in snapshot.curves.items():
            check_tensor(CURVE + name, curve, torch.float64, [runs, len(times)])
            if name == "cs":
                so_far = curve[:, times <= snapshot.played]
                check_tensor("curve.cs", so_far, torch.float64, so_far.shape, (0, 1))
    return snapshot


def _restored(kind: type[Simulation], snapshot: Snapshot, arrays: list[Any], device: str, engine: str) -> Simulation:
    for array in arrays:
        held_data.hold(array)
    return kind.restore(snapshot, device, engine)


def _checked(weights: Any, runs: Runs, engine: Engine) -> torch.Tensor:
    first = runs.points[0]
    try:
        weights = torch.as_tensor(weights.copy() if isinstance(weights, np.ndarray) else weights)
    except (TypeError, ValueError, RuntimeError) as error:
        raise GpusomError(f"weights must be numbers, as [run, agent, node, feature]: {error}") from error
    if first.stimuli.domains:
        raise GpusomError("weights cannot be given with stimuli.domains")
    features = stimulus_set_of(first.stimuli).table.shape[1]
    shape = (len(runs), first.population.size, first.map.rows * first.map.cols, features)
    if weights.shape != shape:
        raise GpusomError(f"weights must be [run, agent, node, feature] = {shape}, not {tuple(weights.shape)}")
    return as_batch(weights.flatten(0, 1), "weights", engine.device)[0].view(shape).clone()
