"""Deal games out to a few threads. Games that are linked through shared agents go to the same one."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from gpusom.kernels.cpu.compiler import as_arrays, compiled
from gpusom.kernels.link import Program


def schedule(pairs: torch.Tensor, scratch: torch.Tensor, lanes: int) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
    places = np.empty(len(pairs), np.int64)
    edges = np.zeros(lanes + 1, np.int64)
    compiled(Program(_schedule))(as_arrays(pairs), as_arrays(scratch), places, edges)
    yield torch.from_numpy(places), torch.from_numpy(edges)


def _schedule(pairs: Any, latest: Any, places: Any, edges: Any) -> None:
    games = len(places)
    lanes = len(edges) - 1
    elder = np.arange(games)  # an earlier game that each is linked to, if any
    for seat in range(2 * games):
        agent = np.uint64(pairs[seat])
        before = latest[agent]
        latest[agent] = seat
        if 0 <= before < seat and pairs[before] == pairs[seat]:  # else it is left from other games
            one = _eldest(elder, before // 2)
            other = _eldest(elder, seat // 2)
            elder[max(one, other)] = min(one, other)
    lane = np.empty(games, np.int64)
    turn = 0
    for game in range(games):
        turn = turn + 1 if turn + 1 < lanes else 0
        lane[game] = turn
        lane[game] = lane[np.uint64(elder[game])]
        edges[np.uint64(lane[game] + 1)] += 1
    for k in range(lanes):
        edges[k + 1] += edges[k]
    ends = edges.copy()
    for game in range(games):
        own = np.uint64(lane[game])
        places[np.uint64(ends[own])] = game
        ends[own] += 1


def _eldest(elder: Any, game: int) -> int:
    while elder[game] != game:
        elder[game] = elder[elder[game]]
        game = elder[game]
    return game
