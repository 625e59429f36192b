"""Count the pairs of agents who would say the same word for a topic."""

from typing import NamedTuple

from gpusom.kernels.lanes import Buffer, Lane, Mask, any_lane, load, store, where


class Census(NamedTuple):
    said: Buffer  # [run, agent, node]: a word below `words`, or -1
    bmus: Buffer  # [map set, agent, topic]
    runs: Buffer  # [run, 2]: its map set, and its number of communities
    met: Buffer  # [lane, word, 3] of zeros: when a word was last said; by how many, in all and in that community
    pairs: Buffer  # [lane, 2]: in all, and within a community
    agents: int
    nodes: int
    topics: int
    words: int
    first: int  # of the topics to count
    end: int
    lanes: int  # per run


def count_pairs(census: Census, lane: Lane, live: Mask) -> None:
    """A lane takes some of a run's topics, and hears the agents one by one."""
    run, topic = lane // census.lanes, census.first + lane % census.lanes
    maps, communities = load(census.runs, 2 * run, live) * census.agents, load(census.runs, 2 * run + 1, live)
    overall, within, now = lane * 0, lane * 0, lane * 0
    while any_lane(live & (topic < census.end)):
        on, topic_began, community_began, progress = live & (topic < census.end), now, now, lane * 0
        for agent in range(census.agents):
            # `progress` is agent * communities % agents, which wraps as a new community begins.
            community_began, now = where(progress < communities, now, community_began), now + 1
            progress = progress + communities - where(progress + communities < census.agents, 0, census.agents)
            node = load(census.bmus, (maps + agent) * census.topics + topic, on)
            word = load(census.said, (run * census.agents + agent) * census.nodes + node, on)
            at, speaks = 3 * (lane * census.words + word), on & (word >= 0)
            last = load(census.met, at, speaks)
            others = where(last > topic_began, load(census.met, at + 1, speaks), 0)
            fellows = where(last > community_began, load(census.met, at + 2, speaks), 0)
            store(census.met, at, now, speaks)
            store(census.met, at + 1, others + 1, speaks)
            store(census.met, at + 2, fellows + 1, speaks)
            overall, within = overall + others, within + fellows
        topic = topic + census.lanes
    store(census.pairs, 2 * lane, overall, live)
    store(census.pairs, 2 * lane + 1, within, live)
