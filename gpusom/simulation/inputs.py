"""The files that experiments read: where each lay, and what was in it.

Settings name a file as it was typed. That name may later lead to another file, or to none.
"""

import hashlib
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, Self

import pandas as pd

from gpusom.errors import GpusomError
from gpusom.io import files, held_data
from gpusom.io.plugins import digest_of
from gpusom.measures.catalogue import ask_the_survey
from gpusom.settings import Experiment, Stimuli
from gpusom.stimuli import stimulus_set_of
from gpusom.stimuli.wcs.archive import read_prior, read_wcs, survey_stamp

ROLES = ("stimuli", "survey", "edges", "lexicon", "rule", "measure")
SURVEY = "survey:"  # starts the digest of the survey's tables


class Reading(NamedTuple):
    """One use of a file."""

    role: str
    name: str
    stimuli: Stimuli | None = None  # which decide what is taken from a table or a picture


class Source(NamedTuple):
    path: str  # absolute
    digests: list[str]  # one for each different reading


@dataclass(frozen=True)
class Inputs:
    sources: Mapping[str, Source] = field(default_factory=dict)  # by the name in the settings
    stored_at: Path | None = None  # where this record lies; files that moved with it are found from there

    @classmethod
    def of(cls, points: Sequence[Experiment], paths: Mapping[str, str] | None = None) -> Self:
        """The files as they are now: under their names, or at `paths`."""
        sources: dict[str, Source] = {}
        for reading in readings_of(points):
            path = (paths or {}).get(reading.name, reading.name)
            others = sources[reading.name].digests if reading.name in sources else []
            sources[reading.name] = Source(_absolute(path), sorted({*others, _digest(reading, path)}))
        return cls(dict(sorted(sources.items())))

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any], stored_at: Path) -> Self:
        sources = {name: Source(str(each["path"]), list(map(str, each["digests"]))) for name, each in stored.items()}
        return cls(sources, stored_at.resolve())

    @classmethod
    def from_digests(cls, digests: Sequence[str], points: Sequence[Experiment], stored_at: Path) -> Self:
        """From a folder of release 0.1.0, which does not say which digest is of which file, or where that lay."""
        names = {reading.name for reading in readings_of(points)}
        return cls.from_dict({name: {"path": name, "digests": digests} for name in names}, stored_at)

    def to_dict(self) -> dict[str, Any]:
        return {name: source._asdict() for name, source in self.sources.items()}

    def changed_in(self, now: "Inputs") -> str | None:
        """The name of a file that `now` has with other content, if there is one."""
        for path, source in now.sources.items():
            before = self.sources.get(self.name_of(path))
            if before and not all(_is_among(digest, before.digests) for digest in source.digests):
                return path
        return None

    def find(self, points: Sequence[Experiment], roles: Collection[str] = ROLES) -> dict[str, str]:
        """A path for each name that does not lead to its file from here. A file that is gone or changed is refused."""
        by_name: dict[str, list[Reading]] = {}
        for reading in readings_of(points):
            if reading.role in roles and reading.name in self.sources:
                by_name.setdefault(reading.name, []).append(reading)
        paths = {name: self._find(name, readings) for name, readings in by_name.items()}
        return {name: path for name, path in paths.items() if path != _absolute(name)}

    def elsewhere(self) -> dict[str, str]:
        """As `find`, but without reading anything: the recorded paths, where they still exist."""
        paths = {name: source.path for name, source in self.sources.items() if Path(source.path).is_absolute()}
        return {name: path for name, path in paths.items() if path != _absolute(name) and Path(path).exists()}

    def renamed(self, paths: Mapping[str, str]) -> Self:
        """The record that goes with the points of `with_paths`."""
        kept = {name: source for name, source in self.sources.items() if name not in paths}
        moved = {path: Source(path, self.sources[name].digests) for name, path in paths.items()}
        return replace(self, sources=kept | moved)

    def name_of(self, path: str) -> str:
        """The name as it was typed, for a path that `with_paths` may have put in its place."""
        if path in self.sources:
            return path
        same = [name for name, source in self.sources.items() if source.path == path]
        endings = [name for name in self.sources if path.endswith(str(Path("/", name.removeprefix("~"))))]
        return max(same or endings, key=len, default=path)

    def _find(self, name: str, readings: Sequence[Reading]) -> str:
        source = self.sources[name]
        above = self.stored_at.parents if self.stored_at else ()
        places = [source.path, name, *(str(folder / name) for folder in above)]
        places = [name] if held_data.is_held(name) else list(dict.fromkeys(map(_absolute, places)))
        existing = [place for place in places if held_data.is_held(place) or Path(place).exists()]
        for place in existing:
            # The name itself is preferred to its absolute path, as what was read under it is still cached.
            path = name if place == _absolute(name) else place
            with suppress(GpusomError):
                if all(_is_among(_digest(reading, path), source.digests) for reading in readings):
                    return place
        if existing:
            by_first_release = not Path(source.path).is_absolute() and readings[0].role == "stimuli"
            or_else = ", or release 0.1.0 read it differently" if by_first_release else ""
            raise GpusomError(f"{existing[0]} is not the {name} that these runs read: its content has changed{or_else}")
        raise GpusomError(f"these runs read {name}, which is neither at {source.path} nor in the current directory")


def readings_of(points: Sequence[Experiment]) -> set[Reading]:
    return {reading for point in points for reading in _readings(point)}


def with_paths(points: Sequence[Experiment], paths: Mapping[str, str]) -> Sequence[Experiment]:
    """The points, with these paths in place of their files' names."""
    if not paths:
        return points

    def measure(name: str) -> str:
        file, colon, function = name.rpartition(":")
        return paths.get(file, file) + colon + function

    def changes(point: Experiment) -> dict[str, Any]:
        keys = ("stimuli.path", "population.edges", "population.lexicon", "game.rule", "game.kind")
        named = {key: paths[point[key]] for key in keys if point[key] in paths}
        return named | {key: list(map(measure, point[key])) for key in ("measures.curves", "measures.final")}

    return [point.replace(changes(point)) for point in points]


def _readings(point: Experiment) -> Iterator[Reading]:
    stimuli = point.stimuli
    population = point.population
    measures = (*point.measures.curves, *point.measures.final)
    if not stimuli.source.is_generated:
        yield Reading("stimuli", str(stimuli.path), stimuli)
    if stimuli.source.is_survey and (population.wcs_language or ask_the_survey(measures)):
        yield Reading("survey", str(stimuli.path))
    if population.network_kind.reads_file or held_data.is_held(population.edges):
        yield Reading("edges", str(population.edges))
    if population.lexicon:
        yield Reading("lexicon", population.lexicon)
    for name in point.game.files:
        yield Reading("rule", name)
    for name in measures:
        if ":" in name:
            yield Reading("measure", name.rpartition(":")[0])


def _digest(reading: Reading, path: str) -> str:
    """Stimuli are digested as they were read, so that other files in a folder of pictures do not count."""
    with files.reading(path):
        if reading.stimuli:
            stimulus_set = stimulus_set_of(replace(reading.stimuli, path=path))
            units = [f"{value:.9g}" for value in (*stimulus_set.centre, *stimulus_set.side)]
            meaning = [*stimulus_set.features, *stimulus_set.names, *map(str, stimulus_set.places), *units]
            return f"{stimulus_set.digest}-{_digest_of_text(meaning)}"
        if reading.role == "survey":
            return _digest_of_answers(path, survey_stamp(path))
        return _digest_of_table(held_data.held(path)) if held_data.is_held(path) else digest_of(path)


@lru_cache(maxsize=4)
def _digest_of_answers(path: str, stamp: Hashable) -> str:
    tables = (read_wcs(path), pd.DataFrame(read_prior(path).round(12)))
    return SURVEY + _digest_of_text(list(map(_digest_of_table, tables)))


def _is_among(digest: str, known: Sequence[str]) -> bool:
    """Release 0.1.0 kept only the part before a "-", and nothing of the survey's answers."""
    if digest.startswith(SURVEY) and not any(other.startswith(SURVEY) for other in known):
        return True
    return digest in known or digest.partition("-")[0] in known


def _digest_of_table(table: pd.DataFrame) -> str:
    return hashlib.sha256(pd.util.hash_pandas_object(table, index=False).to_numpy().tobytes()).hexdigest()[:16]


def _digest_of_text(texts: Sequence[str]) -> str:
    return hashlib.sha256("\n".join(texts).encode(errors="backslashreplace")).hexdigest()[:16]


def _absolute(name: str) -> str:
    return name if held_data.is_held(name) else str(Path(name).expanduser().absolute())
