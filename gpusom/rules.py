"""Everything that a rule of your own is written with. See docs/extending.md."""

from gpusom.agents.lexicon.rows import (
    add,
    count_at,
    count_of,
    keep_only,
    size,
    store_if_new,
    total,
    totals_of,
    weaken_others,
    word_at,
)
from gpusom.games.choice import any_at_bmu, has_nearby, highest_count, highest_pooled, highest_share, no_choice, prefer
from gpusom.games.rule import Rule
from gpusom.games.world import FREE_DRAWS, Agent, World, draw, happens, nearby, own_setting, setting
from gpusom.kernels.lanes import Lane, Mask, any_lane, ratio, where
from gpusom.kernels.streams import below
from gpusom.simulation.conformance import check_rule
