"""Play the games of a batch of runs on an engine."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any

import torch

from gpusom.agents.concepts import Concepts
from gpusom.agents.lexicon.lexicon import Lexicon
from gpusom.agents.population.networks import effective_size
from gpusom.agents.population.start import words_given
from gpusom.errors import GpusomError
from gpusom.games.game import Game
from gpusom.games.perception import nothing_to_do
from gpusom.kernels import cap, memory
from gpusom.kernels.compiler.state import Array
from gpusom.kernels.streams import Purpose, mix
from gpusom.runtime import loop, visits, waves
from gpusom.runtime.launcher import Launcher
from gpusom.runtime.loop import CONSENSUS, HELD, PEAK, PLAYED, SKIPPED
from gpusom.runtime.own_arrays import OwnArrays
from gpusom.runtime.records import fields_of_outcome
from gpusom.runtime.scheduling import Schedule, deal, layout_for, schedule_for, tally
from gpusom.runtime.worlds import Batch
from gpusom.settings.runs import Runs

PLACES_PER_GAME = 4  # of a pool, which few rounds of games exceed
EVEN_ENOUGH = 0.9  # a network's effective size, as a share of its agents, from which it has no hubs to speak of


class Games:
    """The lexicons and arrays of a batch of runs, and the games that change them."""

    def __init__(self, runs: Runs, concepts: Concepts, arrays: Mapping[str, torch.Tensor] | None = None) -> None:
        self.runs = runs
        self.concepts = concepts
        self.engine = concepts.engine
        self.played = 0
        _, agents, nodes, _ = concepts.weights.shape
        lanes = waves.lanes_for(agents, len(runs), nodes, self.engine)
        self.lexicon = Lexicon(len(runs), agents, nodes, self.engine.device, lanes=lanes)
        self.arrays = OwnArrays(len(runs), self.engine.model_device, arrays)
        self.status = torch.zeros(len(runs), 8, dtype=torch.int64, device=self.engine.device)
        self.status[:, CONSENSUS] = -1
        self.record: list[dict[str, torch.Tensor]] | None = None  # if a list, each chunk adds its outcomes [run, game]
        stops = runs.each(lambda point: point.game.stop_at_consensus, torch.bool)
        self._can_stop = bool(stops.any())
        self._stops = stops.to(self.engine.device)
        self._failure: str | None = None
        self._effective_size = agents
        self._schedule: Schedule | None = None

    @cached_property
    def launcher(self) -> Launcher:
        """Made on first use, so that opening a stored simulation runs nobody's code."""
        launcher = Launcher(self.runs, self.concepts, self.lexicon, self.arrays)
        launcher.skip_words(self.status[:, SKIPPED])
        if self.lexicon.lanes > 1 and any(point.population.network_kind.has_lists for point in self.runs.points):
            self._allow_for_hubs(launcher.batch(False))
        return launcher

    def _allow_for_hubs(self, batch: Batch) -> None:
        """A hub's games wait for each other, so windows must be shorter, and may be too short to pay."""
        lexicon = self.lexicon
        size = effective_size(batch.first_neighbours.tensor, batch.neighbours.tensor)
        if size < EVEN_ENOUGH * lexicon.agents:
            self._effective_size = size
            lanes = waves.lanes_for(size, lexicon.runs, lexicon.nodes, self.engine)
            lexicon.rearrange(lexicon.totals, min(lanes, lexicon.lanes))

    @property
    def game(self) -> Game:
        return self.launcher.game

    @property
    def last_game(self) -> torch.Tensor:
        """[run]: how many games each has played, which is fewer if it stopped at consensus."""
        return torch.where(self._has_stopped(), self.status[:, CONSENSUS], self.played)

    @property
    def stopped(self) -> torch.Tensor:
        """[run], on the CPU. The device is not waited for unless a run can stop."""
        if not self._can_stop:
            return torch.zeros(len(self.runs), dtype=torch.bool)
        return self._has_stopped().cpu()

    def start_agents(self, newcomer: torch.Tensor | None = None) -> None:
        """All of them before the first game, or else one [run] who has just been given a fresh map."""
        game = self.game
        if newcomer is not None:
            self.lexicon.forget(newcomer)
            self.arrays.forget(newcomer)
        if (game.start, game.concept_model.reset) != (nothing_to_do, nothing_to_do):
            first = torch.zeros(len(self.runs), dtype=torch.int64) if newcomer is None else newcomer
            agents = torch.stack([first, first + (self.lexicon.agents if newcomer is None else 1)], 1)
            agents = agents.to(self.engine.device)
            keys = Array(mix(self.runs.keys(Purpose.ARRIVAL), self.played).to(self.engine.device))
            while not torch.equal(*agents.unbind(1)):
                self.launcher.make_room(self.played, self.played)
                start = visits.Start(self.launcher.batch(), keys, self.played, Array(agents), self.lexicon.lanes)
                self.change(visits.start_agents, start, len(self.runs))
        self.refresh_concepts()

    def play(self, games: int) -> torch.Tensor:
        """[run, game]: which of the next games succeed."""
        self.skip_filled_words()
        if self.launcher.allows_waves and self.record is not None:
            self.lexicon.rearrange(self.lexicon.totals, 1)
        self.status[:, PLAYED].fill_(self.played)
        self.status[:, HELD] = self.lexicon.held
        self.status[:, PEAK].clamp_(min=self.status[:, HELD])
        successes = torch.zeros(len(self.runs), games, dtype=torch.uint8, device=self.engine.device)
        if self.lexicon.lanes > 1:
            self._play_in_waves(successes)
        else:
            self._play_in_order(successes)
        self.played += games
        self.refresh_concepts()
        return successes

    def skip_filled_words(self) -> None:
        """Make the next word that is coined come after all that `Lexicon.fill` has been given."""
        if self.lexicon.unused.any():
            after_last = self.lexicon.unused - self.runs.each(words_given) - self.played
            self.status[:, SKIPPED].clamp_(min=after_last.to(self.engine.device))
            self.lexicon.unused.zero_()
            if "launcher" in vars(self):
                self.launcher.skip_words(self.status[:, SKIPPED])

    def words_at(self, nodes: torch.Tensor) -> torch.Tensor:
        """[run, agent, node]: the word that is said with each of nodes [map set, agent, question] as BMU; else -1."""
        if self.game.choose is None:
            raise GpusomError("this game does not say which word an agent would use: its Game has no `choose`")
        inspection = self._inspection()
        shape = (len(self.runs), self.lexicon.agents, self.lexicon.nodes)
        dtype = inspection.batch.lexicon.entries.tensor.dtype
        cap.require(
            dtype.itemsize * torch.Size(shape).numel(), self.engine.device, "the words of population.size agents"
        )
        answers = memory.empty(shape, dtype, self.engine.device).fill_(-1)
        poll = visits.Poll(inspection, Array(nodes.contiguous()), Array(answers))
        self.engine.launch(visits.poll, poll, self.lexicon.pools)
        return answers

    def words_for(self, stimuli: torch.Tensor) -> torch.Tensor:
        """[run, agent, stimulus]: the word, or -1, for stimuli [run, stimulus, feature] in the data's own units."""
        if self.game.word_for is None:
            raise GpusomError("this game's agents cannot be shown stimuli: its Game has no `word_for`")
        device = self.engine.device
        shape = (len(self.runs), self.lexicon.agents, stimuli.shape[1])
        cap.require(8 * torch.Size(shape).numel(), device, "every agent's word for every stimulus")
        answers = torch.empty(shape, dtype=torch.int64, device=device)
        shown = Array(stimuli.to(device, torch.float64).contiguous(), 1)
        self.engine.launch(visits.show_stimuli, visits.Showing(self._inspection(), shown, Array(answers)), len(answers))
        return answers

    def measure(self, function: Callable[[Any], float]) -> torch.Tensor:
        """[run], on the CPU: one of the game's own measures."""
        values = torch.empty(len(self.runs), dtype=torch.float64, device=self.engine.model_device)
        self.engine.launch(visits.measure, visits.Measurement(self._inspection(), function, Array(values)), len(values))
        return values.cpu()

    def check_intact(self) -> None:
        if self._failure:
            raise GpusomError(f"these runs stopped in the middle of a game, and cannot be used: {self._failure}")

    def _inspection(self) -> visits.Inspection:
        self.check_intact()
        self.launcher.make_room(self.played, self.played)
        keys = mix(self._poll_keys, self.last_game)
        return visits.Inspection(self.launcher.batch(False), Array(keys), Array(self.last_game), self.lexicon.lanes)

    def change(self, kernel: Callable[[Any, int], None], state: Any, lanes: int) -> None:
        """Launch a kernel that writes to the runs. If it fails, they can no longer be used."""
        with self._changing():
            self.engine.launch(kernel, state, lanes)
            self.lexicon.check()

    @contextmanager
    def _changing(self) -> Iterator[None]:
        self.check_intact()
        try:
            yield
        except GpusomError as error:
            self._failure = str(error)
            raise

    def refresh_concepts(self) -> None:
        """Measures read the weights and the table of BMUs."""
        model = self.game.concept_model
        if model.frozen:
            return
        if model.publish is not nothing_to_do:
            inspection = self._inspection()
            batch = inspection.batch._replace(weights=replace(inspection.batch.weights, open=True))
            self.engine.launch(visits.publish_maps, inspection._replace(batch=batch), len(self.runs))
        if model.measured_by_search:
            self.concepts.search_again()
        else:
            self.engine.launch(visits.categorise_topics, self._inspection(), len(self.runs))

    def _play_in_order(self, successes: torch.Tensor) -> None:
        end = self.played + successes.shape[1]
        record = {} if self.record is None else self._blank_record(successes)
        columns = tuple(map(Array, record.values()))
        left = successes.shape[1]
        while left > 0:
            self._compact()
            self.launcher.make_room(self.played, end)
            chunk = loop.Chunk(self.launcher.batch(), Array(self.status, 1), self.played, Array(successes), columns)
            with self._changing():
                self.engine.launch(loop.play_chunk, chunk, len(self.runs))
                (left,) = self.lexicon.check(self._games_left(end))
        if self.record is not None:
            self.record.append(record | {"success": successes.bool()})

    def _blank_record(self, successes: torch.Tensor) -> dict[str, torch.Tensor]:
        """A column for each field of the record that `play` is annotated to give."""
        blank = torch.zeros_like(successes, device=self.engine.model_device)
        return {name: blank.to(dtype) for name, dtype in fields_of_outcome(self.game.play).items()}  # type: ignore[arg-type]

    def _play_in_waves(self, successes: torch.Tensor) -> None:
        games = successes.shape[1]
        layout = layout_for(self.lexicon.agents, self._effective_size, len(self.runs), self.lexicon.lanes, self.engine)
        for done in range(0, games, layout.games):
            round_games = min(layout.games, games - done)
            schedule = self._schedule = schedule_for(layout, self.played + done, round_games, self._schedule)
            self._play_round(schedule, self.played + games)
            tally(schedule, successes, done, self.status, self.engine)

    def _play_round(self, schedule: Schedule, end: int) -> None:
        """The host launches a wave for each window, and only then looks whether that was enough."""
        progress = waves.no_progress(len(self.runs), self.lexicon.lanes, self.engine.device)
        self._compact()
        wave = waves.Wave(self._with_room(schedule.games, end), Array(self.status, 1), schedule, progress)
        with self._changing():
            deal(schedule, wave.batch, self.engine)
            self.engine.launch(waves.watch, wave, len(self.runs))
        left = self._play_waves(wave, schedule.windows)
        while left > 0:
            wave = wave._replace(batch=self._with_room(left, end))
            left = self._play_waves(wave, waves.MOST_PER_WINDOW * -(-left // schedule.window))

    def _play_waves(self, wave: waves.Wave, count: int) -> int:
        """Gives the most games of the round that any run still has to play."""
        with self._changing():
            waves.launch_waves(wave, count, self.engine)
            (left,) = self.lexicon.check(self._games_left(wave.schedule.first + wave.schedule.games))
        return left

    def _with_room(self, games: int, end: int) -> Batch:
        """In which the lanes are unlikely to stall within so many games."""
        self.launcher.make_room(self.played, end)
        spare = PLACES_PER_GAME * games // self.lexicon.lanes if self.game.stores else 0
        self.lexicon.keep_spare(self.launcher.batch(False).reserve, spare)
        return self.launcher.batch()

    def _compact(self) -> None:
        self.check_intact()
        self._failure = "their words were being moved"  # which stays if that is interrupted
        self.lexicon.compact()
        self._failure = None

    def _has_stopped(self) -> torch.Tensor:
        return self._stops & (self.status[:, CONSENSUS] >= 0)

    def _games_left(self, end: int) -> torch.Tensor:
        """To the run that has the most to play before game number `end`."""
        return (end - self.status[:, PLAYED]).masked_fill_(self._has_stopped(), 0).max()

    @cached_property
    def _poll_keys(self) -> torch.Tensor:
        return self.runs.keys(Purpose.POLL).to(self.engine.device)
