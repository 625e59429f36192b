"""Count the ordered pairs of agents who would say the same word for a topic, in all and within a community."""

from typing import NamedTuple

import numpy as np
import torch

from gpusom.kernels import cap
from gpusom.kernels.engine import Engine
from gpusom.kernels.lanes import Buffer
from gpusom.kernels.link import Program
from gpusom.measures.blocks import MEASURING

CELLS = 1 << 22  # in the largest temporary


class Census(NamedTuple):
    said: Buffer  # [run, agent, node]: a word below `words`, or -1
    bmus: Buffer  # [map set, agent, topic]
    map_set: Buffer  # [run]
    communities: Buffer  # [run]: how many there are
    agents: int
    nodes: int
    topics: int
    words: int


def pairs_in(census: Census, topics: range, engine: Engine) -> torch.Tensor:
    """[run, 2]"""
    if engine.name != "numba":
        return _all_at_once(census, topics)
    runs = len(census.said)
    lanes = max(1, min(len(topics), 4 * torch.get_num_threads() // runs))
    lane_bytes = 3 * 8 * runs * census.words
    cap.require(lane_bytes, engine.device, MEASURING)
    lanes = max(1, cap.granted(lanes * lane_bytes, engine.device) // lane_bytes)
    met = np.zeros(runs * lanes * census.words * 3, np.int64)
    pairs = torch.empty(runs, lanes, 2, dtype=torch.int64)
    engine.launch(Program(_one_by_one), Count(census, met, pairs, topics.start, topics.stop, lanes), runs * lanes)
    return pairs.sum(1)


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
    met: Buffer  # [lane, word, 3] of zeros: when a word was last said; by how many, in all and in that community
    pairs: Buffer  # [lane, 2]
    first: int  # of the topics
    end: int
    lanes: int  # per run


def _one_by_one(count: Count, lane: int, live: bool) -> None:
    """The CPU's form, which is several times as fast. A lane takes some of a run's topics."""
    census = count.census
    met = count.met
    run = lane // count.lanes
    maps = census.map_set[run] * census.agents
    communities = census.communities[run]
    agents = census.agents
    overall = within = now = 0
    for topic in range(count.first + lane % count.lanes, count.end, count.lanes):
        topic_began = now
        for community in range(communities):
            community_began = now
            for agent in range(-(-community * agents // communities), -(-(community + 1) * agents // communities)):
                node = census.bmus[(maps + agent) * census.topics + topic]
                word = census.said[(run * agents + agent) * census.nodes + node]
                now = now + 1
                if word >= 0:
                    at = 3 * (lane * census.words + word)
                    others = met[at + 1] if met[at] > topic_began else 0
                    fellows = met[at + 2] if met[at] > community_began else 0
                    met[at] = now
                    met[at + 1] = others + 1
                    met[at + 2] = fellows + 1
                    overall = overall + others
                    within = within + fellows
    count.pairs[2 * lane] = 2 * overall
    count.pairs[2 * lane + 1] = 2 * within
