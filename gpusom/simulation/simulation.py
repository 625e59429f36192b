"""A batch of runs, advanced step by step."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
import torch

from gpusom.agents.concepts import Concepts
from gpusom.agents.lexicon.lexicon import Lexicon
from gpusom.agents.population.start import speller
from gpusom.errors import GpusomError, describe
from gpusom.games.catalogue import game_of
from gpusom.games.game import Game
from gpusom.games.scenes import STIMULI
from gpusom.io import held_data
from gpusom.io.files import AnyPath, Pieces, as_path
from gpusom.kernels import cap
from gpusom.kernels.engine import Engine, Progress
from gpusom.maps.minds.minds import Minds
from gpusom.measures import colour, glossary
from gpusom.measures.catalogue import ask_the_survey, check_names, column_of, expand
from gpusom.measures.naming_table import NamingTable
from gpusom.measures.taking import take
from gpusom.runtime.batch import Games
from gpusom.runtime.declared import declared_by
from gpusom.settings import Experiment
from gpusom.settings.experiment import parse_bytes
from gpusom.settings.fields import Spec
from gpusom.settings.plan import Plan, as_experiment
from gpusom.settings.revisions import REVISION, change_since
from gpusom.settings.runs import Runs
from gpusom.simulation import display, events
from gpusom.simulation.given_weights import checked_weights
from gpusom.simulation.history import History
from gpusom.simulation.initial_lexicon import first_entries
from gpusom.simulation.inputs import ROLES, Inputs, with_paths
from gpusom.simulation.read_only import read_only
from gpusom.simulation.snapshot import Snapshot
from gpusom.simulation.state import games_from, history_from, load_state, tensors_of
from gpusom.simulation.validation import check_inputs
from gpusom.simulation.workload import engine_for
from gpusom.stimuli import stimulus_set_of

# Games per kernel call, over all runs. Between calls, Ctrl-C is heard.
CHUNK = {"numba": 1 << 24, "triton": 1 << 30, "torch": 1 << 20, "python": 1 << 16}
LANE_CHUNK = {"numba": 1 << 22, "triton": 1 << 17, "torch": 1 << 8, "python": 1 << 16}  # and for any one lane
SHORTEST_CHUNK = 100


class Simulation:
    """All repetitions of an experiment, as a batch of runs that can be played step by step and inspected.

    `experiment` is an `Experiment`, or a dictionary of changes to the defaults, such as `{"games": 500}`.
    Making a simulation trains the agents' maps, unless `weights` [run, agent, node, feature] gives them.
    No game is played until `advance` is called. Nothing is written to disk, except by `save`.

        simulation = Simulation({"population.size": 4, "repetitions": 10}).advance(1000)
        print(simulation.cs.mean(), simulation.measure(["coherence"]))
    """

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
        self._halted = ""  # why it stopped in the middle of a chunk of games
        # A plan's batches are under their worker's cap.
        self._cap = None if isinstance(experiment, Runs) else cap_of(runs.points[0], engine.device.type == "cuda")
        with cap.capped(self._cap):
            game = game_of(runs.points[0])
            self.games = Games(runs, _concepts_for(game, runs, weights, engine, progress))
            names = expand(runs.points[0].measures.curves, game) if game.play else []
            self._history = History.blank(runs.points[0], len(runs), map(column_of, names), engine.device)
            if len(entries := first_entries(runs, self._concepts)):
                self.lexicon.restore(entries)
            self.games.start_agents()

    def __repr__(self) -> str:
        return f"<{display.headline(self)}>"

    def _repr_html_(self) -> str:
        return display.simulation_html(self)

    @property
    def runs(self) -> Runs:
        """Which runs these are. `len` counts them, and `settings_of(run)` gives one's `Experiment`."""
        return self.games.runs

    @property
    def engine(self) -> Engine:
        """What plays the games: see its `name` and `device`."""
        return self.games.engine

    @property
    def played(self) -> int:
        """Games so far, in each run."""
        return self.games.played

    @property
    def weights(self) -> torch.Tensor:
        """[run, agent, node, feature]: the agents' maps, read-only. To play with others, pass a changed `clone()`."""
        return read_only(self._concepts.weights[self._concepts.map_set])

    def map_of(self, run: int) -> torch.Tensor:
        """[agent, node, feature]: the weights of one run, without a copy."""
        run = Spec(int, 0, "", -len(self.runs), len(self.runs) - 1).check("run", run)
        return read_only(self._concepts.weights[self._concepts.map_set[run]])

    @property
    def topics(self) -> torch.Tensor:
        """[run, topic, feature]: what the games are about, in the units of `weights`. Read-only."""
        return read_only(self._concepts.topics[self._concepts.map_set])

    @property
    def categories(self) -> torch.Tensor:
        """[run, topic]: each topic's true category, such as its corner of the colour cube. Read-only."""
        return read_only(self._concepts.categories[self._concepts.map_set])

    @property
    def lexicon(self) -> Lexicon:
        """The words that each agent holds at each node: see its `entries`, `counts`, `words` and `fill`."""
        return self.games.lexicon

    @property
    def cs(self) -> torch.Tensor:
        """[run]: the share of successes among the last `measures.window` games, or all while there are fewer."""
        return self._history.cs(self.games)

    @property
    def times(self) -> torch.Tensor:
        """[time]: after how many games the runs have been measured so far."""
        return self._history.times[self._history.times <= self.played]

    @property
    def curves(self) -> dict[str, torch.Tensor]:
        """[run, time] for CS and for each of `measures.curves`, at the `times` so far."""
        return {name: curve[:, : len(self.times)] for name, curve in self._history.curves.items()}

    @property
    def chunk(self) -> int:
        """How many games are played between two looks at the clock or the keyboard."""
        cost = max(1, self._game.cost)
        name = self.engine.name
        games = min(CHUNK[name] // len(self.runs), LANE_CHUNK[name] * self.lexicon.lanes, 1 << 24)
        return max(SHORTEST_CHUNK, int(games / cost))

    def array(self, name: str) -> torch.Tensor:
        """[run, ...]: a read-only copy of an array that the game or its rule declares with `own_array`."""
        self._load_game()
        return read_only(self.games.arrays.in_use(name).clone())

    def advance(self, games: int | None = None) -> Self:
        """Play so many further games in every run; by default, the rest of the experiment's. Gives the simulation.

        How the games are divided among calls changes no result. Play may go on past the experiment's end,
        though the curves stop there.
        """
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
                    self._play_towards(end)
        except BaseException as error:  # Ctrl-C too: the games, the clock and the curves are then out of step
            self._halted = describe(error).removesuffix(": ")
            raise
        return self

    def names(self) -> torch.Tensor:
        """[run, agent, topic]: the word that each agent would say now, or -1. `spell` makes text of one."""
        self._load_game()
        return NamingTable(self.games).names()

    def words_for(self, stimuli: Any) -> torch.Tensor:
        """[run, agent, stimulus]: the word, or -1, for each of stimuli [stimulus, feature], in a game with `word_for`.

        They are in the data's own units, which for colours are CIELAB's unless `stimuli.space` is chosen.
        """
        self._load_game()
        values = _as_table(stimuli, self._concepts.views.shape[-1])
        if values.ndim != 2 or not (abs(values) <= 1e15).all():
            raise GpusomError("stimuli must be a table of finite numbers, within ±1e15")
        return self.games.words_for(torch.tensor(values).expand(len(self.runs), -1, -1)).cpu()

    def minds(self, run: int = 0) -> Minds:
        """Under the learning rule: a copy of one run's agents, to put questions to. They know each other by number."""
        if (minds := self._game.concept_model.minds) is None:
            raise GpusomError("only game.rule=learning has maps that can be asked questions")
        return minds(self, run)

    def as_seen(self, stimuli: Any, run: int = 0) -> np.ndarray:
        """[stimulus, feature] in the units of `weights` and `topics`, from sRGB or from the table's own."""
        self.find_files("stimuli")
        stimulus_set = stimulus_set_of(self.runs.settings_of(run).stimuli)
        return stimulus_set.as_seen(_as_table(stimuli, stimulus_set.table.shape[1]))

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

    def lexicon_of(self, agent: int = 0, run: int = 0) -> pd.DataFrame:
        """A row for each word that an agent holds at a node: its spelling, its count, and its share of the node's."""
        self._need_given_words()
        return display.lexicon_table(self, agent, run)

    def spell(self, word: int, run: int = 0) -> str:
        """A word's number, as `names` and the lexicon give it, as text. Within a run, no two words are spelt alike."""
        self._need_given_words()
        return speller(self.runs.settings_of(run))(Spec(int, 0, "", -1, 2**63 - 1).check("word", word))

    def measure(self, names: Iterable[str] | None = None) -> dict[str, torch.Tensor]:
        """[run] for CS and for each of these measures, by name, as the runs stand now. Measuring changes no run.

        `names` are as in `measures.final`, such as `["coherence", "mine.py:entries"]`. By default they are those of
        `measures.curves` and `measures.final`.
        """
        self._load_game()
        self._need_given_words()
        self.find_files("measure")
        names = expand(self._measure_names(names), self._game)
        check_names(names, self._game)
        if ask_the_survey(names):
            self.find_files("stimuli", "survey")
        with cap.capped(self._cap):
            return take(self, names)

    def find_files(self, *roles: str) -> None:
        """Make the settings lead to the files that the runs began with, or refuse. By default, to all of them."""
        if paths := self.inputs.find(self.runs.points, roles or ROLES):
            self.inputs = self.inputs.renamed(paths)
            self.games.runs = replace(self.runs, points=with_paths(self.runs.points, paths))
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
    def _concepts(self) -> Concepts:
        return self.games.concepts

    @property
    def _game(self) -> Game:
        return self._load_game()

    def _load_game(self) -> Game:
        """Its file and the network are read once, for the first game or question."""
        if "launcher" not in vars(self.games):
            self.find_files("rule", "edges")
            if STIMULI in declared_by(game_of(self.runs.points[0])).tables:
                self.find_files("stimuli")
            self._need_given_words()  # coined words are numbered after them
            self.games.refresh_concepts()  # a stored state has no table of categories
        return self.games.game

    def _need_given_words(self) -> None:
        if any(point.population.starts_with_words for point in self.runs.points):
            self.find_files("stimuli", "survey", "lexicon")

    def _refuse_if_halted(self) -> None:
        self.games.check_intact()
        if self._halted:
            raise GpusomError(f"this simulation stopped in the middle of its games ({self._halted}): load a saved one")

    def _play_towards(self, end: int) -> None:
        """Play up to the next event, or for one chunk."""
        games = self.games
        history = self._history
        first = self.played
        pause = events.next_pause(games, history, end)
        if events.newcomers_are_due(games):
            self.find_files("stimuli")
            events.admit_newcomers(games)
        if games.stopped.all():
            successes = history.recent[:, :0]
            games.played = pause
        else:
            successes = games.play(min(pause - first, self.chunk))
        history.add_outcomes(successes, first, games)
        if history.needs_pauses and (due := history.due(first, self.played)).any():
            history.add_measures(self.measure(self.runs.points[0].measures.curves), due)

    def snapshot(self) -> Snapshot:
        """A copy of the whole state on the CPU, for `restore`."""
        state = self._state()
        per_run = {name: tensor.to("cpu", copy=True) for name, tensor in state.per_run.items()}
        return replace(state, per_run=per_run, entries=self.lexicon.as_stored().cpu())

    def _state(self) -> Snapshot:
        """Without the lexicons, and sharing memory with the simulation."""
        self._refuse_if_halted()
        per_run = tensors_of(self.games, self._history)
        return Snapshot(self.runs, self.played, per_run, torch.empty(0), self.inputs, self._revision)

    @classmethod
    def restore(cls, snapshot: Snapshot, device: str = "auto", engine: str = "auto") -> Self:
        """A simulation that goes on from a snapshot. `device` and `engine` are as in the settings."""
        self = cls.__new__(cls)
        self.inputs = snapshot.inputs
        self._revision = snapshot.revision
        self._halted = ""
        self._cap = None  # the one that it was saved under was meant for another process
        self.games = games_from(snapshot, engine_for(snapshot.runs, device, engine))
        self._history = history_from(snapshot, self.engine.device)
        return self

    def save(self, path: AnyPath) -> None:
        """Write the whole state to a safetensors file for `load`, with any arrays that the experiment was given."""
        entries = Pieces(torch.int64, (int(self.lexicon.held.sum()), 5), self.lexicon.pieces())
        self._state().save(as_path(path, "path"), entries)

    @classmethod
    def load(cls, path: AnyPath, device: str = "auto", engine: str = "auto") -> Self:
        """Open a file that `save` wrote, on any `device` and `engine`, which are as in the settings.

        Playing on gives the same result as if the simulation had never stopped. Opening runs no code from any file;
        playing and measuring run the files that the settings name.
        """
        return cls.restore(load_state(as_path(path, "path")), device, engine)

    def __reduce__(self) -> tuple[Any, ...]:
        """Copies and pickles go by a snapshot, as compiled kernels can be neither."""
        snapshot = self.snapshot()
        arrays = list(snapshot.arrays().values())
        return _restored, (type(self), snapshot, arrays, str(self.engine.device), self.engine.name)


def _concepts_for(game: Game, runs: Runs, weights: Any, engine: Engine, progress: Progress) -> Concepts:
    runs = runs if game.concepts else runs.with_points(game.as_played)
    given = None if weights is None else checked_weights(weights, runs, engine.device)
    concepts = Concepts.form(runs, engine, progress, given)
    return concepts if game.concept_model.frozen else concepts.for_each_run(runs)


def _as_table(stimuli: Any, features: int) -> np.ndarray:
    try:
        on_host = stimuli.detach().cpu() if isinstance(stimuli, torch.Tensor) else stimuli
        values = np.atleast_2d(np.asarray(on_host, float))
    except (TypeError, ValueError) as error:
        raise GpusomError(f"stimuli must be a table of numbers: {error}") from error
    if values.shape[-1] != features:
        raise GpusomError(f"stimuli must be [stimulus, feature] with {features} features, not {values.shape}")
    return values


def cap_of(experiment: Experiment, on_gpu: bool) -> cap.Cap | None:
    return None if experiment.memory is None else cap.Cap(parse_bytes(experiment.memory), experiment.memory, on_gpu)


def _restored(kind: type[Simulation], snapshot: Snapshot, arrays: list[Any], device: str, engine: str) -> Simulation:
    for array in arrays:
        held_data.hold(array)
    return kind.restore(snapshot, device, engine)
