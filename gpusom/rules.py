"""Everything that a rule of your own is written with. See docs/extending.md."""

from gpusom.conformance import check_rule
from gpusom.games.choice import any_at_bmu, has_nearby, highest_at_a_node, highest_pooled, no_choice, prefer
from gpusom.games.rule import Rule
from gpusom.games.world import FREE_DRAWS, Agent, World, draw, happens, nearby, own_setting, setting
from gpusom.kernels.lanes import Lane, Mask, any_lane, ratio, where
from gpusom.kernels.streams import below
from gpusom.lexicon.rows import add, count_at, count_of, size, store_if_new, total, totals_of, weaken_others, word_at

__all__ = [
    "FREE_DRAWS", "Agent", "Lane", "Mask", "Rule", "World", "add", "any_at_bmu", "any_lane", "below", "check_rule",
    "count_at", "count_of", "draw", "happens", "has_nearby", "highest_at_a_node", "highest_pooled", "nearby",
    "no_choice", "own_setting", "prefer", "ratio", "setting", "size", "store_if_new", "total", "totals_of",
    "weaken_others", "where", "word_at",
]  # fmt: skip
