"""Play the games of a batch of runs on an engine."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, get_type_hints

import torch

from gpusom.agents.concepts import Concepts
from gpusom.agents.lexicon.lexicon import Lexicon
from gpusom.agents.population.start import words_given
from gpusom.errors import GpusomError
from gpusom.games.declarations import DTYPES
from gpusom.games.game import Game
from gpusom.games.perception import nothing_to_do
from gpusom.kernels import cap, memory
from gpusom.kernels.compiler.state import Array
from gpusom.kernels.streams import Purpose, mix
from gpusom.runtime import loop, visits, waves
from gpusom.runtime.launcher import Launcher
from gpusom.runtime.loop import CONSENSUS, HELD, PEAK, PLAYED, SKIPPED, WITNESS
from gpusom.runtime.own_arrays import OwnArrays
from gpusom.settings.runs import Runs


class Games:
    """The lexicons and arrays of a batch of runs, and the games that change them."""

    def __init__(self, runs: Runs, concepts: Concepts, arrays: Mapping[str, torch.Tensor] | None = None) -> None:
        self.runs = runs
        self.concepts = concepts
        self.engine = concepts.engine
        self.played = 0
        _, agents, nodes, _ = concepts.weights.shape
        lanes = waves.lanes_for(runs.points[0], self.engine) if len(runs) == 1 else 1
        self.lexicon = Lexicon(len(runs), agents, nodes, self.engine.device, lanes=lanes)
        self.arrays = OwnArrays(len(runs), self.engine.model_device, arrays)
        self.status = torch.zeros(len(runs), 8, dtype=torch.int64, device=self.engine.device)
        self.status[:, CONSENSUS] = -1
        self.record: list[dict[str, torch.Tensor]] | None = None  # if a list, each chunk adds its outcomes [run, game]
        self._failure: str | None = None

    @cached_property
    def launcher(self) -> Launcher:
        """Made on first use, so that opening a stored simulation runs nobody's code."""
        return Launcher(self.runs, self.concepts, self.lexicon, self.arrays)

    @property
    def game(self) -> Game:
        return self.launcher.game

    @property
    def last_game(self) -> torch.Tensor:
        """[run]: how many games each has played, which is fewer if it stopped at consensus."""
        return torch.where(self.stopped, self.status[:, CONSENSUS], self.played)

    @property
    def stopped(self) -> torch.Tensor:
        return self._stops & (self.status[:, CONSENSUS] >= 0)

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
        self.launcher.skip_words(self.status[:, SKIPPED])
        successes = torch.zeros(len(self.runs), games, dtype=torch.uint8, device=self.engine.device)
        if self.lexicon.lanes > 1 and self.record is None:
            self._play_in_waves(successes)
        else:
            self._play_in_order(successes)
        self.refresh_concepts()
        return successes

    def skip_filled_words(self) -> None:
        """Make the next word that is coined come after all that `Lexicon.fill` has been given."""
        if self.lexicon.unused.any():
            given = self.runs.each(words_given).to(self.engine.device)
            self.status[:, SKIPPED].clamp_(min=self.lexicon.unused - given - self.played)
            self.lexicon.unused.zero_()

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
        self.check_intact()
        try:
            self.engine.launch(kernel, state, lanes)
            self.lexicon.check()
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
        self.status[:, PLAYED] = self.played
        self.status[:, HELD] = self.lexicon.held
        self.status[:, PEAK].clamp_(min=self.status[:, HELD])
        while ((self.status[:, PLAYED] < end) & ~self.stopped).any():
            self.launcher.make_room(self.played, end)
            columns = tuple(map(Array, record.values()))
            chunk = loop.Chunk(self.launcher.batch(), Array(self.status, 1), self.played, Array(successes), columns)
            self.change(loop.play_chunk, chunk, len(self.runs))
        self.played = end
        if self.record is not None:
            self.record.append(record | {"success": successes.bool()})

    def _blank_record(self, successes: torch.Tensor) -> dict[str, torch.Tensor]:
        """A column for each field of the record that `play` is annotated to give."""
        outcome = get_type_hints(self.game.play).get("return")
        kinds = get_type_hints(outcome) if hasattr(outcome, "_fields") else {}
        if odd := [name for name, kind in kinds.items() if kind not in DTYPES]:
            raise GpusomError(f"to be listed, the outcome's field {odd[0]} must be a bool, an int or a float")
        blank = torch.zeros_like(successes, device=self.engine.model_device)
        return {name: blank.to(DTYPES[kind]) for name, kind in kinds.items()}

    def _play_in_waves(self, successes: torch.Tensor) -> None:
        """Consensus can begin only in a game of agent 0 or of the witness, so those are played in order."""
        first = self.played
        games = successes.shape[1]
        agents = self.lexicon.agents
        pairs = torch.empty(games, 2, dtype=torch.int64, device=self.engine.device)
        scratch = pairs.new_empty(agents)
        self.engine.launch(waves.draw_pairs, waves.Pairs(self.launcher.batch(), first, Array(pairs, 1)), games)
        window = waves.window_for(agents)
        at = 0
        while at < games and not self.stopped.all():
            self._play_in_order(successes[:, at : at + 1])
            consensus, witness = self.status[0, CONSENSUS : WITNESS + 1].tolist()
            if self.stopped.all():
                break
            watched = consensus < 0 and self.game.compares_lexicons
            end = waves.next_game_of(pairs, at + 1, witness % agents) if watched else games
            for start in range(at + 1, end, window):
                some = slice(start, min(start + window, end))
                self._play_window(pairs[some], scratch, successes[0, some], first + games)
            at = end
        self.played = first + games

    def _play_window(self, pairs: torch.Tensor, scratch: torch.Tensor, successes: torch.Tensor, end: int) -> None:
        lanes = self.lexicon.lanes
        held = self.lexicon.held
        gains = pairs.new_empty(len(pairs))
        for places, edges in self.engine.schedule(pairs, scratch, lanes):
            shares = torch.stack([edges[:-1], edges[1:]])
            while not torch.equal(shares[0], shares[1]):
                self.launcher.make_room(self.played, end)
                arrays = map(Array, (places, shares, successes, gains))
                self.change(waves.play_wave, waves.Wave(self.launcher.batch(), self.played, *arrays), lanes)
        self.status[:, PEAK] = self.status[:, PEAK].maximum(held + gains.cumsum(0).cummax(0).values[-1])
        self.played += len(pairs)

    @cached_property
    def _poll_keys(self) -> torch.Tensor:
        return self.runs.keys(Purpose.POLL).to(self.engine.device)

    @cached_property
    def _stops(self) -> torch.Tensor:
        return self.runs.each(lambda point: point.game.stop_at_consensus, torch.bool).to(self.engine.device)
