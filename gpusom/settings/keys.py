"""Keys that are equal for points which can share a batch, or their maps. They follow from the settings' tags."""

from collections.abc import Callable, Hashable, Iterator
from functools import cache
from itertools import groupby
from operator import attrgetter

from gpusom.settings.experiment import Experiment
from gpusom.settings.tags import Scope, Tag

Reader = Callable[[Experiment], Hashable]


def stated_shape(point: Experiment) -> Hashable:
    """Equal for points that can share a batch, unless the arrays that their game declares differ in size."""
    return tuple([read(point) for read in _readers(Scope.SHAPE, ())])


def map_key(point: Experiment, apart_from: tuple[str, ...] = ()) -> Hashable:
    """Equal for the points of a batch that have the same maps and topics, or would have but for the named settings."""
    return tuple([read(point) for read in _readers(Scope.MAPS, apart_from)])


@cache
def _readers(scope: Scope, left_out: tuple[str, ...]) -> list[Reader]:
    readers: list[Reader] = []
    specs = Experiment.specs()
    for group, names in groupby(specs, lambda name: name.rpartition(".")[0]):
        tags = {name: [tag for tag in specs[name].affects if tag.scope >= scope] for name in names}
        whole = [name for name in tags if name not in left_out and any(map(_is_plain, tags[name]))]
        if group and len(whole) == len(tags):
            readers.append(attrgetter(group))  # points share the object, which keeps a million keys small
            continue
        if whole:
            readers.append(attrgetter(*whole))
        for name in tags:
            if name not in (*whole, *left_out):
                readers.extend(_partial_readers(name, tags[name]))
    return readers


def _is_plain(tag: Tag) -> bool:
    return tag.condition is None and tag.derived is None


def _partial_readers(name: str, tags: list[Tag]) -> Iterator[Reader]:
    for tag in tags:
        read = tag.derived or attrgetter(name)
        yield _only_if(tag.condition, read) if tag.condition else read


def _only_if(condition: Callable[[Experiment], object], read: Reader) -> Reader:
    return lambda point: (read(point),) if condition(point) else ()
