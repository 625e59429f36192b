"""Count the ordered pairs of agents who would say the same word for a topic, in all and within a community."""

from typing import Any, NamedTuple

import numpy as np
import torch

from gpusom.kernels import cap, memory
from gpusom.kernels.compiler.primitives import prefetch
from gpusom.kernels.compiler.state import Array
from gpusom.kernels.engine import Engine
from gpusom.measures.blocks import MEASURING

CELLS = 1 << 22  # in the largest temporary
AHEAD = 24  # agents whose words are being fetched
TILE = 16  # topics whose words are fetched together, so that a large population's memory is read less often


class Census(NamedTuple):
    said: Any  # [run, agent, node]: a word below `words`, or -1
    bmus: Any  # [map set, agent, topic]
    map_set: Any  # [run]
    communities: Any  # [run]: how many there are
    agents: int
    nodes: int
    topics: int
    words: int


def pairs_in(census: Census, topics: range, engine: Engine) -> torch.Tensor:
    """[run, 2]"""
    if engine.name != "numba":
        return _all_at_once(census, topics)
    runs = len(census.said)
    tile = min(TILE, len(topics))
    lane_bytes = runs * (3 * 8 * census.words + 4 * tile * census.agents)
    per_thread = 4 if lane_bytes < runs * CELLS else 1  # more even the load, but each takes memory
    lanes = max(1, min(len(topics), per_thread * torch.get_num_threads() // runs))
    cap.require(lane_bytes, engine.device, MEASURING)
    lanes = max(1, cap.granted(lanes * lane_bytes, engine.device) // lane_bytes)
    heard = memory.empty((runs * lanes, tile, census.agents), torch.int32, engine.device)
    met = Array(torch.from_numpy(np.zeros((runs * lanes, census.words, 3), np.int64)), 1)
    pairs = torch.zeros(runs * lanes, 2, dtype=torch.int64)
    engine.launch(_one_by_one, Count(census, heard, met, pairs, topics.start, topics.stop, lanes), runs * lanes)
    return pairs.view(runs, lanes, 2).sum(1)


def _all_at_once(census: Census, topics: range) -> torch.Tensor:
    runs = len(census.said)
    most = int(census.communities.max())
    bins = census.words + 1
    community = torch.arange(census.agents, device=census.said.device) * census.communities[:, None] // census.agents
    pairs = community.new_zeros(runs, 2)
    step = max(1, (CELLS << 4 * pairs.is_cuda) // (runs * max(census.agents, bins * most)))
    cap.require(min(step, len(topics)) * runs * (48 * census.agents + 8 * bins * most), pairs.device, MEASURING)
    for first in topics[::step]:
        bmus = census.bmus[:, :, first : min(first + step, topics.stop)][census.map_set]
        word = census.said.gather(2, bmus.long()).long() + 1
        counts = word.new_zeros(runs, most, bins, word.shape[2], dtype=torch.int32)
        cell = community[..., None] * bins + word
        counts.flatten(1, 2).scatter_add_(1, cell, counts.new_ones(1).expand_as(cell))
        pairs[:, 0] += ((counts.sum(1, dtype=torch.int32).gather(1, word) - 1) * (word > 0)).sum((1, 2))
        pairs[:, 1] += ((counts.flatten(1, 2).gather(1, cell) - 1) * (word > 0)).sum((1, 2))
    return pairs


class Count(NamedTuple):
    census: Census
    heard: Any  # [lane, topic of a tile, agent]
    met: Any  # [lane, word, 3] of zeros: when a word was last said; by how many, in all and in that community
    pairs: Any  # [lane, 2] of zeros
    first: int  # of the topics
    end: int
    lanes: int  # per run


def _one_by_one(count: Count, lane: int) -> None:
    """The CPU's form, which is several times as fast. A lane takes some of a run's topics, a tile at a time."""
    census = count.census
    run = lane // count.lanes
    bmus = census.bmus[census.map_set[run]]
    heard = count.heard[lane]
    share = lane % count.lanes
    first = count.first + share * (count.end - count.first) // count.lanes
    end = count.first + (share + 1) * (count.end - count.first) // count.lanes
    while first < end:
        topics = min(len(heard), end - first)
        for agent in range(census.agents):
            for k in range(topics):
                heard[k, agent] = census.said[run, agent, bmus[agent, first + k]]
        for k in range(topics):
            _count_pairs(count, lane, heard[k], census.communities[run], (first + k) * census.agents)
        first += topics


def _count_pairs(count: Count, lane: int, words: Any, communities: int, began: int) -> None:
    """Among the words [agent] for one topic. Agent 0 speaks at time `began` + 1, after all of earlier topics."""
    overall = 0
    within = 0
    agent = 0
    for community in range(communities):
        community_began = began + agent
        while agent * communities < (community + 1) * len(words):
            prefetch(count.met, lane, max(0, words[min(agent + AHEAD, len(words) - 1)]), 0)
            word = words[agent]
            agent += 1
            if word >= 0:
                met = count.met[lane, word]
                others = met[1] if met[0] > began else 0
                fellows = met[2] if met[0] > community_began else 0
                met[0] = began + agent
                met[1] = others + 1
                met[2] = fellows + 1
                overall += others
                within += fellows
    count.pairs[lane, 0] += 2 * overall
    count.pairs[lane, 1] += 2 * within
