"""Everything that a rule or a game of your own is written with. See docs/extending.md.

There are four constants. `NO_WORD`, which is -1, is the choice of an agent without a word. `FREE_DRAWS` is the first
number that a model can give its own random draws. `FROZEN_MAPS` is the concept model of maps that never change.
`STIMULI` is the table of `stimulus_rows`.
"""

from gpusom.agents.lexicon.rows import (
    add,
    count_at,
    count_of,
    keep_only,
    row_of,
    size,
    store_if_new,
    total,
    totals_of,
    weaken_others,
    word_at,
)
from gpusom.errors import GpusomError
from gpusom.games.choice import (
    any_at_bmu,
    has_nearby,
    highest_count,
    highest_pooled,
    highest_share,
    no_choice,
    prefer,
    ratio,
)
from gpusom.games.declarations import (
    from_settings,
    growing_axis,
    is_chosen,
    own_array,
    own_setting,
    own_table,
    parameter,
)
from gpusom.games.game import BatchMeasures, Game, Picture
from gpusom.games.meetings import Meeting, draw_hearer, draw_speaker, draw_topic, neighbour, neighbour_count, other_than
from gpusom.games.perception import FROZEN_MAPS, ConceptModel, as_hearer, as_speaker, looking_at, nearest_node, seen
from gpusom.games.rule import Rule
from gpusom.games.scenes import STIMULI, check_scenes, draw_scene, squared_distance, stimulus_colours, stimulus_rows
from gpusom.games.steps import is_committed
from gpusom.games.world import (
    FREE_DRAWS,
    NO_WORD,
    Agent,
    World,
    array,
    below,
    draw,
    grow,
    happens,
    nearby,
    new_word,
    setting,
    table,
    uniform,
    weighted,
)
from gpusom.kernels.compiler.state import Array
from gpusom.kernels.streams import mix
from gpusom.settings import Experiment
from gpusom.simulation.conformance import check_rule
