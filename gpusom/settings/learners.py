"""How the learners of colour terms are taught."""

from dataclasses import dataclass

from gpusom.settings.fields import Group, choice, setting
from gpusom.settings.tags import RUN


@dataclass(frozen=True, slots=True)
class LearnerSettings(Group):
    prefix = "lesson."
    learner: str = choice("For task=learners: who is taught.", "som", "tenenbaum", "dowman", affects=RUN)
    terms: int = setting(5, "How many colour terms share the hue circle.", 2, 16, affects=RUN)
    examples: int = setting(10, "Of each term.", 1, 10_000, affects=RUN)
    errors: float = setting(0.0, "The share of examples that come from anywhere on the circle.", 0, 1, affects=RUN)
